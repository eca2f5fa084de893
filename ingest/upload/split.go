package upload

import (
	"bytes"

	"livecube/ingest"
	"livecube/ingest/format"
	"livecube/internal/fault"
	"livecube/segments"
)

// place is where in its input a splitter stands.
type place uint8

const (
	atStart       place = iota // nothing but space so far
	betweenLines               // among records that each start a line
	inLongLine                 // in what is dropped of a line past the record limit
	beforeElement              // in an array, after its bracket or a comma
	afterElement
	afterArray
)

// splitter cuts JSON text into records: lines, objects that span lines, or the
// elements of an array.
type splitter struct {
	place place
	line  int64 // of the next byte
}

// step is what a splitter makes of the start of its text. The zero step asks
// for more text.
type step struct {
	length int    // bytes to pass
	record []byte // those of them that are a record, if any
}

var (
	newline = []byte{'\n'}
	bom     = []byte("\uFEFF")
)

func (s *splitter) cut(dst []format.Record, text []byte, last bool) (records []format.Record, rest []byte, err error) {
	for len(text) > 0 && len(dst) < ingest.TaskRecords {
		record, length := s.plainLine(text)
		lines := 1
		if record == nil {
			next, err := s.next(text, last)
			if err != nil || next.length == 0 {
				return dst, text, err
			}
			record, length, lines = next.record, next.length, bytes.Count(text[:next.length], newline)
		}
		if record != nil {
			dst = append(dst, format.Record{Value: record, Partition: segments.NoPartition, Offset: s.line})
		}
		text, s.line = text[length:], s.line+int64(lines)
	}
	if last && len(text) == 0 && (s.place == beforeElement || s.place == afterElement) {
		err = s.brokenArray("the array is not closed")
	}
	return dst, text, err
}

// plainLine recognises the usual record, a line that a brace starts and ends,
// without reading what lies between.
func (s *splitter) plainLine(text []byte) (record []byte, length int) {
	if s.place != betweenLines || text[0] != '{' {
		return nil, 0
	}
	end := bytes.IndexByte(text, '\n')
	if end < 0 {
		return nil, 0
	}
	if record = bytes.TrimSuffix(text[:end], []byte{'\r'}); record[len(record)-1] != '}' {
		return nil, 0
	}
	return record, end + 1
}

func (s *splitter) next(text []byte, last bool) (step, error) {
	if s.place == inLongLine {
		line, whole := firstLine(text)
		if whole {
			s.place = betweenLines
		}
		return step{length: len(line)}, nil
	}
	if len(text) < len(bom) && !last && bytes.HasPrefix(bom, text) {
		return step{}, nil
	}
	if bytes.HasPrefix(text, bom) { // files that were joined have one each
		return step{length: len(bom)}, nil
	}
	if s.place == atStart || s.place == betweenLines {
		return s.nextAmongLines(text, last)
	}
	if space := leadingSpace(text); space > 0 {
		return step{length: space}, nil
	}
	return s.nextInArray(text, last)
}

func (s *splitter) nextAmongLines(text []byte, last bool) (step, error) {
	indent := leadingSpace(text)
	if blank := bytes.LastIndexByte(text[:indent], '\n') + 1; blank > 0 {
		return step{length: blank}, nil
	}
	body := text[indent:]
	// final says that no more text would help.
	final := last || len(text) > format.MaxRecordBytes
	if len(body) == 0 {
		if final {
			return step{length: indent}, nil
		}
		return step{}, nil
	}
	if s.place == atStart && body[0] == '[' {
		// Only an array of objects holds records. Any other is a bad line.
		switch inside := body[1+leadingSpace(body[1:]):]; {
		case len(inside) == 0 && !final:
			return step{}, nil
		case len(inside) == 0 || inside[0] == '{':
			s.place = beforeElement
			return step{length: indent + 1}, nil
		case inside[0] == ']':
			s.place = afterElement
			return step{length: indent + 1}, nil
		}
	}
	s.place = betweenLines
	line, whole := firstLine(text)
	switch {
	case !whole && !final:
		return step{}, nil
	case !whole && !last:
		s.place = inLongLine
		return step{length: len(line), record: line}, nil
	}
	length := len(line)
	if body[0] == '{' && !bytes.HasSuffix(trimEnd(line), []byte{'}'}) && len(line) <= format.MaxRecordBytes {
		length = objectLines(text, indent, last)
		if length == 0 && final {
			return step{}, s.tooLarge()
		}
	}
	return step{length: length, record: trimEnd(text[indent:max(indent, length)])}, nil
}

// objectLines measures the record that opens an object on the first line of
// text without closing it there. It returns 0 if more text is needed to tell.
//
// A valid object ends with the line of its closing brace. A broken one must not
// swallow the records after it, nor must the objects nested in it pass for
// records, so it ends where its indentation does.
func objectLines(text []byte, indent int, last bool) int {
	length := format.JSONLength(text[indent:], last)
	if length < 0 {
		return 0
	}
	valid := length > 0
	for end := indent + length; ; {
		line, whole := firstLine(text[end:])
		if !whole && !last {
			return 0
		}
		end += len(line)
		if valid {
			return end
		}
		depth := leadingSpace(text[end:])
		if end+depth == len(text) {
			if last {
				return end
			}
			return 0
		}
		margin := depth - bytes.LastIndexByte(text[end:end+depth], '\n') - 1
		if first := text[end+depth]; margin <= indent && first != '}' && first != ']' {
			return end
		}
		end += depth
	}
}

func (s *splitter) nextInArray(text []byte, last bool) (step, error) {
	switch {
	case s.place == afterArray:
		return step{}, s.brokenArray("there is more text after the end of the array")
	case s.place == afterElement && text[0] == ',':
		s.place = beforeElement
		return step{length: 1}, nil
	case s.place == afterElement && text[0] == ']':
		s.place = afterArray
		return step{length: 1}, nil
	case s.place == afterElement:
		return step{}, s.brokenArray("an element of the array is followed by neither a comma nor a bracket")
	}
	switch length := format.JSONLength(text, last); {
	case length > 0:
		s.place = afterElement
		return step{length: length, record: text[:length]}, nil
	case length == 0:
		return step{}, s.brokenArray("the element of the array that starts here is not valid JSON, or is nested too deeply")
	case len(text) > format.MaxRecordBytes:
		return step{}, s.tooLarge()
	}
	return step{}, nil
}

// brokenArray fails the upload even if bad records are skipped, because there
// is no telling where the next one starts.
func (s *splitter) brokenArray(cause string) error {
	return fault.New(fault.BadData, "line %d: %s", s.line, cause).
		WithHint("Nothing was loaded. A JSON array must be well formed as a whole; in JSON lines, bad lines can be skipped.")
}

func (s *splitter) tooLarge() error {
	return fault.New(fault.LimitExceeded, "line %d: the record that starts here is larger than the limit of %d MiB",
		s.line, format.MaxRecordBytes>>20).WithHint("Nothing was loaded.")
}

// firstLine returns text up to and with its first line end, if it has one.
func firstLine(text []byte) (line []byte, whole bool) {
	if end := bytes.IndexByte(text, '\n'); end >= 0 {
		return text[:end+1], true
	}
	return text, false
}

const space = " \t\r\n"

func leadingSpace(text []byte) int { return len(text) - len(bytes.TrimLeft(text, space)) }

func trimEnd(text []byte) []byte { return bytes.TrimRight(text, space) }
