package format

import (
	"slices"

	"livecube/cubing/vector"
)

// buffer is a column that is filled again and again. Its Nulls is never nil,
// so that a batch's first NULL allocates nothing.
type buffer struct {
	*vector.Vector
	view vector.Vector
}

func newBuffer(t vector.Type) buffer {
	b := buffer{Vector: vector.New(t, 0)}
	b.Nulls = []bool{}
	return b
}

func (b *buffer) reset() {
	if b.Wide != nil { // one huge number must not slow down all later batches
		*b = newBuffer(b.Type)
	}
	b.Truncate(0)
}

// finished returns the rows as readers like them: without Nulls if none is set.
func (b *buffer) finished() *vector.Vector {
	b.view = *b.Vector
	if !slices.Contains(b.Nulls, true) {
		b.view.Nulls = nil
	}
	return &b.view
}

// copyWithout fills b with the rows of src that are not listed, in ascending
// order, in dropped.
func (b *buffer) copyWithout(src *vector.Vector, dropped []int) {
	b.reset()
	from := 0
	for _, row := range dropped {
		if from < row {
			b.AppendAll(src.Slice(from, row))
		}
		from = row + 1
	}
	b.AppendAll(src.Slice(from, src.Len))
}

// shortText is the length up to which nearly all dimensions' values fall.
const shortText = 32

// appendTexts appends every stride'th cell to a buffer's text vector.
func appendTexts(v *vector.Vector, cells [][]byte, stride, rows int) {
	bytes := v.Bytes
	v.Offsets = slices.Grow(v.Offsets, rows)[:v.Len+rows+1]
	v.Nulls = slices.Grow(v.Nulls, rows)[:v.Len+rows]
	ends, nulls := v.Offsets[v.Len+1:][:rows], v.Nulls[v.Len:][:rows]
	for i := range rows {
		cell := cells[i*stride]
		// Copying a fixed size is cheaper than choosing how to copy a varying one.
		if n := len(bytes); len(cell) <= shortText && cap(cell) >= shortText && cap(bytes)-n >= shortText {
			from, to := cell[:shortText], bytes[n:n+shortText]
			*(*[16]byte)(to) = [16]byte(from) // as two halves, each is one move
			*(*[16]byte)(to[16:]) = [16]byte(from[16:])
			bytes = bytes[:n+len(cell)]
		} else {
			bytes = append(bytes, cell...)
		}
		ends[i], nulls[i] = uint32(len(bytes)), cell == nil
	}
	v.Bytes, v.Len = bytes, v.Len+rows
}
