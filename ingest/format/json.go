package format

import (
	"encoding/json"
	"errors"
	"fmt"

	"livecube/cubing/vector"
)

// jsonDecoder reads records that are each one JSON object.
type jsonDecoder struct {
	scanner
	rows *builder
	keys keyIndex

	// cells are those of the record being read.
	cells [][]byte
	// flaw is set when a column's string is valid JSON but cannot be text.
	flaw error
	// pass numbers the passes over records, so that marks need no clearing.
	pass uint64
	// exactIn is, for each field, the last pass that met its exact name.
	exactIn []uint64
	// repeated is set once the key of an object that holds fields has occurred
	// twice. The record then gets a second pass, which skips all but the last.
	repeated, secondPass bool
}

func newJSONDecoder(rows *builder) *jsonDecoder {
	return &jsonDecoder{rows: rows, keys: newKeyIndex(rows.fields), exactIn: make([]uint64, len(rows.fields))}
}

func (d *jsonDecoder) Decode(records []Record) (*vector.Batch, []Reject) {
	return d.rows.decode(records, d)
}

func (d *jsonDecoder) release() { d.scanner = scanner{unescaped: d.unescaped[:0]} }

func (d *jsonDecoder) split(record []byte, cells [][]byte) error {
	d.keys.forgetIfFull()
	d.start(record)
	d.cells, d.flaw, d.repeated, d.secondPass = cells, nil, false, false
	first := skipSpace(record, 0)
	if first == len(record) || record[first] != '{' {
		return d.explain()
	}
	d.pass++
	end := d.object(d.keys.root, first)
	if end < 0 || skipSpace(record, end) < len(record) || d.notUTF8 {
		return d.explain()
	}
	if d.repeated {
		clear(cells)
		d.pass, d.secondPass = d.pass+1, true
		d.object(d.keys.root, first)
	}
	return d.flaw
}

// explain says why the record is not a JSON object. Wording syntax errors is
// left to the standard library, which keeps it off the scanner's hot path.
func (d *jsonDecoder) explain() error {
	switch {
	case d.depth > MaxDepth:
		return fmt.Errorf("the record is nested deeper than the limit of %d levels", MaxDepth)
	case d.notUTF8:
		return errors.New("the record is not valid UTF-8")
	case skipSpace(d.data, 0) == len(d.data):
		return errors.New("the record is empty")
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(d.data, new(json.RawMessage))); ok {
		return fmt.Errorf("invalid JSON at byte %d: %w", syntax.Offset, syntax)
	}
	return errors.New("the record is not a JSON object")
}

// object reads the object that starts at i into the cells.
func (d *jsonDecoder) object(in *level, i int) int {
	if !d.descend() {
		return ^i
	}
	data, previous := d.data, &in.opening
	if end := skipSpace(data, i+1); end < len(data) && data[end] == '}' {
		return d.ascend(end)
	}
	for {
		m := previous.next
		low, high := firstWords(data[i:])
		if m != nil && m.starts(data[i:], low, high) {
			i += len(m.lead)
		} else if m, i = d.member(in, previous, i); i < 0 {
			return i
		}

		var text []byte
		if i == len(data) || data[i] != '"' || m.inner != nil {
			text, i = d.value(m, i)
		} else if end := plainEnd(data, i+1); end < len(data) && data[end] == '"' {
			text, i = data[i+1:end], end+1
		} else {
			text, i = d.value(m, i)
		}
		if i < 0 {
			return i
		}
		d.set(m, text)

		if previous = m; i < len(data) && data[i] == ',' {
			continue
		}
		switch i = skipSpace(data, i); {
		case i < len(data) && data[i] == '}':
			return d.ascend(i)
		case i == len(data) || data[i] != ',':
			return ^i
		}
	}
}

// member reads a lead that was not predicted, from the brace or comma at i, and
// predicts it for the next time.
func (d *jsonDecoder) member(in *level, previous *member, i int) (*member, int) {
	low, high := firstWords(d.data[i:])
	recent := d.keys.slot(in, low, high)
	m := *recent
	if m == nil || m.in != in || !m.starts(d.data[i:], low, high) {
		key, end := d.lead(i)
		if end < 0 {
			return nil, end
		}
		if m = in.members[string(d.data[i:end])]; m == nil {
			m = d.keys.learn(in, d.data[i:end], d.unquote(key), !d.notUTF8)
		}
		if m.lead == "" {
			return m, end
		}
		*recent = m
	}
	previous.next = m
	return m, i + len(m.lead)
}

// value reads any value at or after i, and returns its text, or nil for null.
func (d *jsonDecoder) value(m *member, i int) (text []byte, end int) {
	data := d.data
	if i = skipSpace(data, i); i == len(data) {
		return nil, ^i
	}
	first := data[i]
	if m.inner != nil && d.isLast(m.inner, i) && first == '{' {
		end = d.object(m.inner, i)
	} else {
		end = d.skip(i)
	}
	switch {
	case end < 0 || first == 'n' || len(m.fields) == 0:
		return nil, end
	case first == '"':
		return d.text(data[i:end], m.fields[0]), end
	}
	return data[i:end], end
}

func (d *jsonDecoder) set(m *member, text []byte) {
	for _, field := range m.fields {
		if m.exact {
			d.cells[field], d.exactIn[field] = text, d.pass
		} else if d.exactIn[field] != d.pass {
			d.cells[field] = text
		}
	}
}

// isLast reports whether the value at i is the one that counts for its key, as
// far as this pass can know.
func (d *jsonDecoder) isLast(inner *level, i int) bool {
	if d.secondPass {
		return inner.at == i
	}
	d.repeated = d.repeated || inner.seenIn == d.pass
	inner.seenIn, inner.at = d.pass, i
	return true
}

// text returns the value of a string that a column reads.
func (d *jsonDecoder) text(quoted []byte, field int) []byte {
	text := d.unquote(quoted)
	if err := checkEscapes(quoted, text); err != nil && d.flaw == nil {
		d.flaw = inColumn(d.rows.fields[field].column, err)
	}
	return text
}
