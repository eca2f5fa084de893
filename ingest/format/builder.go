package format

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"livecube/cubing/calendar"
	"livecube/cubing/expr"
	"livecube/cubing/model"
	"livecube/cubing/value"
	"livecube/cubing/vector"
)

const (
	// blockRows is how many records are split into cells before the cells are
	// converted, a column at a time. A block stays in the first-level cache.
	blockRows = 32
	// maxReasonBytes keeps a reason that quotes a huge value readable.
	maxReasonBytes = 400
)

// splitter is the part of decoding that depends on the format.
type splitter interface {
	// split sets cells[i] to the text of the record's field i, which must be
	// valid UTF-8 without NUL. A cell left nil is NULL.
	split(record []byte, cells [][]byte) error
	// release says that the cells split so far are no longer in use.
	release()
}

// field is a place in a record that one or more columns read.
type field struct {
	path   string // its names, joined by dots
	column string // the first column that reads it
}

// input is a column that is read from a field.
type input struct {
	column, field int
	parser        *value.Parser // nil for text, which needs no conversion
}

// builder is the part of decoding that all formats share. Until finish, row i
// is record i, with NULLs standing in for the values that were refused.
type builder struct {
	cube   *model.Cube
	fields []field
	inputs []input
	direct bool // whether a cell may be one of schema.Direct

	cells   [][]byte // a block of rows, each with a cell for every field
	columns []buffer
	spares  []buffer // take the surviving rows of a batch that has rejects
	batch   vector.Batch
	arena   vector.Arena
	reasons map[int]string // by row
	digits  [20]byte

	filter *expr.Expr // the source's, or nil
	// judgeable marks the refused rows that have all that the filter uses.
	judgeable map[int]bool
	filtered  []int
}

func newBuilder(cube *model.Cube) (*builder, error) {
	b := &builder{cube: cube, reasons: map[int]string{}}
	if cube.Source != nil {
		b.filter, b.judgeable = cube.Source.Filter, map[int]bool{}
	}
	b.batch.Cols = make([]*vector.Vector, len(cube.Columns))
	for i, column := range cube.Columns {
		b.columns = append(b.columns, newBuffer(column.Type))
		b.spares = append(b.spares, newBuffer(column.Type))
		if column.Computed != nil {
			continue
		}
		in := input{column: i, field: b.fieldOf(column)}
		if column.Type.Kind != vector.Text {
			var err error
			in.parser, err = value.NewParser(column.Type, value.Options{Zone: cube.Zone, Lenient: true, Format: column.Format})
			if err != nil {
				return nil, inColumn(column.Name, err)
			}
		}
		b.inputs = append(b.inputs, in)
	}
	b.cells = make([][]byte, blockRows*len(b.fields))
	return b, nil
}

func (b *builder) fieldOf(column model.Column) int {
	path := strings.Join(column.Path, ".")
	if i := slices.IndexFunc(b.fields, func(f field) bool { return f.path == path }); i >= 0 {
		return i
	}
	b.fields = append(b.fields, field{path: path, column: column.Name})
	return len(b.fields) - 1
}

// decode does the work of Decoder.Decode.
func (b *builder) decode(records []Record, s splitter) (*vector.Batch, []Reject) {
	b.begin()
	for block, first := records, 0; len(block) > 0; first += blockRows {
		rows := min(len(block), blockRows)
		b.splitBlock(block[:rows], first, s)
		for _, in := range b.inputs {
			if b.cube.Columns[in.column].Part != "" && block[0].Envelope != nil {
				b.convertParts(in, block[:rows], first)
			} else {
				b.convert(in, first, rows)
			}
		}
		clear(b.cells)
		s.release()
		block = block[rows:]
	}
	return b.end(records)
}

// begin starts a batch.
func (b *builder) begin() {
	clear(b.reasons)
	for i := range b.columns {
		b.columns[i].reset()
	}
}

// end completes a batch whose input columns have a row for each record.
func (b *builder) end(records []Record) (*vector.Batch, []Reject) {
	b.computeColumns(len(records))
	b.applyFilter(records)
	b.checkEventTimes()
	return b.finish(records)
}

func (b *builder) splitBlock(block []Record, first int, s splitter) {
	width := len(b.fields)
	for i := range block {
		record, cells := block[i].Value, b.cells[i*width:(i+1)*width]
		if len(record) > MaxRecordBytes {
			b.refuse(first+i, errTooLarge)
		} else if err := s.split(record, cells); err != nil {
			clear(cells)
			b.refuse(first+i, err)
		}
	}
}

var errTooLarge = fmt.Errorf("the record is larger than the limit of %d MiB", MaxRecordBytes>>20)

// convert appends one column of the block, whose first row is given.
func (b *builder) convert(in input, first, rows int) {
	column, cells, width := b.columns[in.column].Vector, b.cells[in.field:], len(b.fields)
	if in.parser == nil {
		appendTexts(column, cells, width, rows)
		return
	}
	for i := range rows {
		cell := cells[i*width]
		if cell == nil {
			column.AppendNull()
		} else if b.direct && appendDirect(column, cell) {
			continue
		} else if err := in.parser.Append(column, cell); err != nil {
			column.AppendNull()
			b.refuseValue(first+i, in.column, err)
		}
	}
}

// refuse turns a row into a reject. The first cause found is the one reported.
func (b *builder) refuse(row int, cause error) {
	if _, refused := b.reasons[row]; refused {
		return
	}
	reason := cause.Error()
	if half := maxReasonBytes / 2; len(reason) > maxReasonBytes {
		reason = strings.ToValidUTF8(reason[:half]+" ... "+reason[len(reason)-half:], "")
	}
	b.reasons[row] = reason
}

func inColumn(name string, err error) error {
	return fmt.Errorf("column %q: %w", name, err)
}

// The years between which an event time must lie, inclusive. A time outside
// them is a mistake, and would cost a segment of its own.
const firstYear, lastYear = 1900, 2200

func (b *builder) checkEventTimes() {
	if b.cube.Time == model.NoTime {
		return
	}
	name, times := b.cube.Columns[b.cube.Time].Name, b.columns[b.cube.Time].Vector
	from, to := calendar.Days(firstYear, 1, 1), calendar.Days(lastYear+1, 1, 1)
	if times.Type.Kind != vector.Date {
		from, to = from*calendar.Day, to*calendar.Day
	}
	for row, t := range times.Ints {
		switch {
		case times.Nulls[row]:
			b.refuse(row, fmt.Errorf("column %q: the event time is missing", name))
		case t < from || t >= to:
			b.refuse(row, fmt.Errorf("column %q: the event time %s is outside the years %d to %d",
				name, value.AppendText(nil, times, row, b.cube.Zone), firstYear, lastYear))
		}
	}
}

// finish takes the refused and the filtered rows out of the columns.
func (b *builder) finish(records []Record) (*vector.Batch, []Reject) {
	refused, dropped := b.withoutFiltered(records, slices.Sorted(maps.Keys(b.reasons)))
	var rejects []Reject
	for _, row := range refused {
		record := records[row]
		record.Value = record.Value[:min(len(record.Value), MaxRecordBytes)]
		rejects = append(rejects, Reject{Record: record, Reason: b.reasons[row]})
	}
	b.batch.Len = len(records) - len(dropped)
	for i := range b.columns {
		column := &b.columns[i]
		if len(dropped) > 0 {
			b.spares[i].copyWithout(column.Vector, dropped)
			column = &b.spares[i]
		}
		b.batch.Cols[i] = column.finished()
	}
	return &b.batch, rejects
}
