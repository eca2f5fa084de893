// Package cuboid is the one aggregation kernel. It builds cuboids from detail,
// rolls them up from their parents, merges them across segments, and answers
// queries from whichever of them is cheapest.
//
// Its expressions and batches number a cube's fields in one series: column i of
// the cube is i, and state j follows at len(cube.Columns)+j.
package cuboid

import (
	"context"
	"sort"

	"livecube/cubing/model"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// Segment is some of a cube's events, held in full by its detail tables
// together, and again by each of its cuboids. It is immutable.
type Segment struct {
	Detail  []*Table
	Cuboids []*Table
}

// Rows returns the number of events.
func (s *Segment) Rows() int {
	rows := 0
	for _, table := range s.Detail {
		rows += table.Rows
	}
	return rows
}

// Times returns the span of the events' times. s must have events.
func (s *Segment) Times() Span {
	times := s.Detail[0].Times
	for _, table := range s.Detail[1:] {
		times = times.Join(table.Times)
	}
	return times
}

// Tables lists the detail tables and then the cuboids.
func (s *Segment) Tables() []*Table {
	return append(s.Detail[:len(s.Detail):len(s.Detail)], s.Cuboids...)
}

// Span is the values First to Last, inclusive, of a cube's time column.
type Span struct {
	First int64 `json:"first"`
	Last  int64 `json:"last"`
}

// Join returns the smallest span that holds both.
func (s Span) Join(other Span) Span {
	return Span{min(s.First, other.First), max(s.Last, other.Last)}
}

// Clip returns the part of s within other; First > Last if there is none.
func (s Span) Clip(other Span) Span {
	return Span{max(s.First, other.First), min(s.Last, other.Last)}
}

// Table is a block of detail or a whole cuboid, wherever it is stored. It has
// at least one row, and unless Unsorted its rows are in time order.
type Table struct {
	// Shape is nil for detail.
	Shape *model.Shape
	Rows  int
	// Times spans the events; it is zero in a cube with no time column.
	Times Span
	// Unsorted marks detail that is in arrival order and has no cuboids yet.
	Unsorted bool
	// Bytes is the table's size in its layer, and Memory its size when decoded.
	Bytes, Memory int64
	Columns       Columns
	// MayHold, if not nil, can tell without reading an id column that it has none
	// of some codes.
	MayHold func(ctx context.Context, id model.FieldID, codes []uint32) (bool, error)
}

// Columns reads a table's columns. It is safe for concurrent use.
type Columns interface {
	Column(ctx context.Context, id model.FieldID) (*vector.Packed, error)
}

// Held is the columns of a table in memory.
type Held map[model.FieldID]*vector.Packed

// Column implements Columns.
func (h Held) Column(_ context.Context, id model.FieldID) (*vector.Packed, error) {
	if column := h[id]; column != nil {
		return column, nil
	}
	return nil, fault.New(fault.Internal, "a table lacks field %d", id)
}

// Hold returns a table of the given columns in memory.
func Hold(shape *model.Shape, rows int, times Span, columns Held) *Table {
	var size int64
	for _, column := range columns {
		size += int64(column.Size())
	}
	return &Table{Shape: shape, Rows: rows, Times: times, Bytes: size, Memory: size, Columns: columns}
}

// Part is rows From to To of a table.
type Part struct {
	Table    *Table
	From, To int
}

// Whole returns all rows of each table.
func Whole(tables ...*Table) []Part {
	parts := make([]Part, len(tables))
	for i, table := range tables {
		parts[i] = Part{Table: table, To: table.Rows}
	}
	return parts
}

// Within returns the rows of a sorted table that lie in a span of time. For a
// cuboid, those are the cells whose buckets meet the span.
func Within(ctx context.Context, cube *model.Cube, table *Table, span Span) (Part, error) {
	switch shared := table.Times.Clip(span); {
	case shared.First > shared.Last:
		return Part{Table: table}, nil
	case shared == table.Times:
		return Part{Table: table, To: table.Rows}, nil
	}
	firsts, lasts, err := timeBounds(ctx, cube, table)
	if err != nil {
		return Part{}, err
	}
	return Part{
		Table: table,
		From:  sort.Search(table.Rows, func(row int) bool { return lasts.Int(row) >= span.First }),
		To:    sort.Search(table.Rows, func(row int) bool { return firsts.Int(row) > span.Last }),
	}, nil
}

// timeBounds returns the earliest and the latest time that each row may stand for.
func timeBounds(ctx context.Context, cube *model.Cube, table *Table) (firsts, lasts *vector.Packed, err error) {
	firstID, lastID := model.BucketFirst, model.BucketLast
	if table.Shape == nil {
		firstID, lastID = cube.Columns[cube.Time].ID, cube.Columns[cube.Time].ID
	}
	if firsts, err = table.Columns.Column(ctx, firstID); err != nil {
		return nil, nil, err
	}
	lasts, err = table.Columns.Column(ctx, lastID)
	return firsts, lasts, err
}

// fieldID returns the stored field behind a batch's column.
func fieldID(cube *model.Cube, column int) model.FieldID {
	if column < len(cube.Columns) {
		return cube.Columns[column].ID
	}
	return cube.States[column-len(cube.Columns)].ID
}

// newBatch returns a batch with room for all of a cube's fields.
func newBatch(cube *model.Cube, rows int) *vector.Batch {
	return &vector.Batch{Len: rows, Cols: make([]*vector.Vector, len(cube.Columns)+len(cube.States))}
}
