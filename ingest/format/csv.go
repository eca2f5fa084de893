package format

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"livecube/cubing/model"
	"livecube/cubing/vector"
)

// CSV names the format of records that are each one row of comma-separated
// values, in the order of the cube's columns.
const CSV = "csv"

// CSVLayout says how the rows of a CSV file become a cube's. Its decoders share
// it, so it must not change once there is one.
type CSVLayout struct {
	Dialect
	// Nulls are the spellings of NULL, quoted or not, besides the empty field.
	Nulls []string

	cube   *model.Cube
	width  int
	places []int  // by column
	marks  []Mark // by column
	// terminated says that a record may still have its line end.
	terminated bool
}

// NewCSVLayout returns the layout of rows whose fields have the given names.
// With an error, the layout still tells how many columns were Found.
func NewCSVLayout(cube *model.Cube, dialect Dialect, names []string) (*CSVLayout, error) {
	places, err := locate(cube, names)
	return &CSVLayout{Dialect: dialect, cube: cube, width: len(names), places: places,
		marks: slices.Repeat([]Mark{usualMark}, len(places))}, err
}

// OrderedCSVLayout returns the layout of rows that have a field for each column,
// in order, but for those that are computed or come from Kafka's envelope.
func OrderedCSVLayout(cube *model.Cube, dialect Dialect) *CSVLayout {
	l, _ := NewCSVLayout(cube, dialect, nil) // no names, so none is ambiguous
	for i, column := range cube.Columns {
		if column.Computed == nil && column.Part == "" {
			l.places[i] = l.width
			l.width++
		}
	}
	return l
}

// Width is the number of fields in a row.
func (l *CSVLayout) Width() int { return l.width }

// Found counts the columns that the rows have.
func (l *CSVLayout) Found() (columns int) {
	for _, place := range l.places {
		columns += vector.Bit(place != nowhere)
	}
	return columns
}

// Presence tells which columns the rows have.
func (l *CSVLayout) Presence() *Presence { return presenceOf(l.cube, l.places) }

// SetMark gives all numbers a decimal mark.
func (l *CSVLayout) SetMark(m Mark) { l.marks = slices.Repeat([]Mark{m}, len(l.marks)) }

// LearnMarks gives each column the decimal mark that its numbers show in a
// sample of rows. If they show none, it gets that of the other columns.
func (l *CSVLayout) LearnMarks(sample []Record) {
	byColumn := make([]evidence, len(l.places))
	for _, record := range sample {
		fields := l.Fields(record.Value)
		for i, place := range l.places {
			if len(fields) == l.width && place != nowhere && isNumber(l.cube.Columns[i].Type.Kind) {
				byColumn[i].add([]byte(fields[place]))
			}
		}
	}
	var all evidence
	for _, e := range byColumn {
		all = evidence{all.point + e.point, all.comma + e.comma}
	}
	for i, e := range byColumn {
		l.marks[i] = e.mark(all.mark(l.unprovenMark()))
	}
}

// unprovenMark is the mark of numbers that show none.
func (d Dialect) unprovenMark() Mark {
	if d.Delimiter == ';' { // chosen where the comma is the decimal mark
		return EitherMark
	}
	return usualMark
}

// HidesNulls reports whether a sample of rows has "" for a text column and quotes
// every field, so that its writer could not tell NULL from the empty string.
func (l *CSVLayout) HidesNulls(sample []Record) (hides bool) {
	for _, record := range sample {
		for i, place := 0, 0; i <= len(record.Value); i, place = i+1, place+1 {
			var f csvField
			var err error
			if i, err = l.field(&f, record.Value, i); err != nil || !f.quoted {
				return false
			}
			if column := slices.Index(l.places, place); len(f.text) == 0 && column >= 0 {
				hides = hides || l.cube.Columns[column].Type.Kind == vector.Text
			}
		}
	}
	return hides && !slices.Contains(l.Nulls, "")
}

func isNumber(k vector.Kind) bool { return k.IsInteger() || k == vector.Numeric || k == vector.Float8 }

// csvTarget is a cell that a field of the row fills.
type csvTarget struct {
	place, cell, column int
	text, number        bool
}

// csvDecoder reads records that are each one row.
type csvDecoder struct {
	*CSVLayout
	rows    *builder
	targets []csvTarget // by place
	scratch []byte      // the cells that differ from the record's bytes
}

// NewDecoder returns a decoder of rows without their line ends.
func (l *CSVLayout) NewDecoder() (Decoder, error) {
	rows, err := newBuilder(l.cube)
	if err != nil {
		return nil, err
	}
	// Columns that read one field may see it differently, so none shares a cell.
	rows.fields, rows.cells = make([]field, len(rows.inputs)), make([][]byte, blockRows*len(rows.inputs))
	d := &csvDecoder{CSVLayout: l, rows: rows}
	for i, in := range rows.inputs {
		rows.inputs[i].field = i
		if place, kind := l.places[in.column], l.cube.Columns[in.column].Type.Kind; place != nowhere {
			d.targets = append(d.targets, csvTarget{place, i, in.column, kind == vector.Text, isNumber(kind)})
		}
	}
	slices.SortStableFunc(d.targets, func(a, b csvTarget) int { return a.place - b.place })
	return d, nil
}

// newCSVRecordDecoder returns the decoder of a topic's records.
func newCSVRecordDecoder(cube *model.Cube) (Decoder, error) {
	l := OrderedCSVLayout(cube, Dialect{Delimiter: ','})
	l.terminated = true
	return l.NewDecoder()
}

func (d *csvDecoder) Decode(records []Record) (*vector.Batch, []Reject) {
	return d.rows.decode(records, d)
}

func (d *csvDecoder) release() { d.scratch = d.scratch[:0] }

func (d *csvDecoder) split(record []byte, cells [][]byte) (flaw error) {
	if d.terminated {
		record = bytes.TrimSuffix(bytes.TrimSuffix(record, []byte{'\n'}), []byte{'\r'})
		if end, sound := d.RecordEnd(record, '\n'); sound && end < len(record) {
			return errors.New("the record holds more than one row")
		}
	}
	isText := isText(record)
	targets, place := d.targets, 0
	for i := 0; i <= len(record); i, place = i+1, place+1 {
		var f csvField
		var err error
		if i, err = d.field(&f, record, i); err != nil {
			return d.inField(place, err)
		}
		if !isText && flaw == nil {
			flaw = d.checkText(place, f.text)
		}
		for ; len(targets) > 0 && targets[0].place == place; targets = targets[1:] {
			if cells[targets[0].cell], err = d.cell(&targets[0], &f); err != nil && flaw == nil {
				flaw = inColumn(d.cube.Columns[targets[0].column].Name, err)
			}
		}
	}
	if place != d.width {
		return fmt.Errorf("the row should have %d fields separated by %q, and has %d", d.width, d.Delimiter, place)
	}
	return flaw
}

// cell returns the text that a column gets from a field, or nil for NULL.
func (d *csvDecoder) cell(t *csvTarget, f *csvField) (text []byte, err error) {
	if text = f.text; len(text) == 0 && (!f.quoted || !t.text) || len(d.Nulls) > 0 && d.isNull(text) {
		return nil, nil
	}
	if f.doubled {
		start := len(d.scratch)
		d.scratch = appendUndoubled(d.scratch, text)
		text = d.scratch[start:]
	}
	if t.number && !d.marks[t.column].isPlain(text) {
		d.scratch, text, err = d.marks[t.column].respell(d.scratch, text)
	}
	return text, err
}

func (d *csvDecoder) isNull(text []byte) bool {
	return slices.ContainsFunc(d.Nulls, func(null string) bool { return null == string(text) })
}

// isText reports whether PostgreSQL could hold the bytes as text.
func isText(text []byte) bool { return utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 }

func (d *csvDecoder) checkText(place int, text []byte) error {
	switch {
	case !utf8.Valid(text):
		return d.inField(place, fmt.Errorf("%.60q is not valid UTF-8; for a file, name its encoding, as in --encoding windows-1252", text))
	case !isText(text):
		return d.inField(place, fmt.Errorf("%.60q holds a NUL, or bytes that its encoding does not have", text))
	}
	return nil
}

// inField names a field by its column, if it has one.
func (d *csvDecoder) inField(place int, err error) error {
	if column := slices.Index(d.places, place); column >= 0 {
		return inColumn(d.cube.Columns[column].Name, err)
	}
	return fmt.Errorf("field %d: %w", place+1, err)
}
