package vector

// Slice returns rows lo to hi of v without copying them.
func (v *Vector) Slice(lo, hi int) *Vector {
	s := *v
	s.Len, s.Shared = hi-lo, 0
	if v.Dict != nil {
		s.Codes = cut(v.Codes, lo, hi)
		return &s
	}
	s.Nulls = cut(v.Nulls, lo, hi)
	s.Ints = cut(v.Ints, lo, hi)
	s.Floats = cut(v.Floats, lo, hi)
	s.Spans = cut(v.Spans, lo, hi)
	s.Wide = cut(v.Wide, lo, hi)
	s.Offsets = cut(v.Offsets, lo, hi+1)
	if v.Type.Kind == Bitmap {
		s.Sets = v.Sets.Slice(lo, hi)
	}
	return &s
}

func cut[T any](values []T, lo, hi int) []T {
	if values == nil {
		return nil
	}
	return values[lo:hi]
}

// Take returns the given rows of v. Values of varying size are not copied: the
// result is then coded, and keeps both v and rows.
func (v *Vector) Take(rows []uint32, arena *Arena) *Vector {
	out := &Vector{Type: v.Type, Len: len(rows), Dict: v.Dict, Scale: v.Scale}
	switch {
	case v.IsConst():
		return out
	case v.Dict != nil:
		out.Codes = Gather(arena.Codes(len(rows)), v.Codes, rows)
		return out
	case v.Holder() == InInts:
		out.Ints = Gather(arena.Ints(len(rows)), v.Ints, rows)
	case v.Holder() == InFloats:
		out.Floats = Gather(arena.Floats(len(rows)), v.Floats, rows)
	default:
		return Coded(v, rows)
	}
	if v.Nulls != nil {
		out.Nulls = Gather(arena.Bools(len(rows)), v.Nulls, rows)
	}
	return out
}

// Gather sets dst[i] to src[rows[i]] and returns dst.
func Gather[T any](dst, src []T, rows []uint32) []T {
	dst = dst[:len(rows)]
	for i, row := range rows {
		dst[i] = src[row]
	}
	return dst
}

// NullRows marks the NULL rows of v, in any form, or returns nil if there are none.
func (v *Vector) NullRows(arena *Arena) []bool {
	switch {
	case v.IsFlat():
		return v.Nulls
	case v.Dict.Nulls == nil || v.IsConst() && !v.Dict.Nulls[0]:
		return nil
	case !v.IsConst() && !v.IsIDs():
		return Gather(arena.Bools(v.Len), v.Dict.Nulls, v.Codes)
	}
	nulls := arena.Bools(v.Len)
	for i := range nulls {
		nulls[i] = v.Codes == nil || v.Codes[i] == 0 // an id dictionary is too large to look in
	}
	return nulls
}

// Flatten returns v in flat form, which is v itself if it is flat.
func (v *Vector) Flatten(arena *Arena) *Vector {
	if v.Dict == nil {
		return v
	}
	if holder := v.Dict.Holder(); holder != InInts && holder != InFloats {
		return v.Clone()
	}
	codes := v.Codes
	if codes == nil {
		codes = arena.Codes(v.Len)
		clear(codes)
	}
	flat := v.Dict.Take(codes, arena)
	flat.Type = v.Type
	return flat
}

// Clone returns a flat copy of v that shares no arena's memory.
func (v *Vector) Clone() *Vector {
	clone := New(v.Type, v.Len)
	clone.AppendAll(v)
	return clone
}

// Batch is a run of rows. Cols is indexed by the column numbers that
// expressions use, and is nil where a column is not needed.
type Batch struct {
	Len  int
	Cols []*Vector
}

// Take returns the given rows of every column, as Vector.Take does.
func (b *Batch) Take(rows []uint32, arena *Arena) *Batch {
	return b.mapped(len(rows), func(v *Vector) *Vector { return v.Take(rows, arena) })
}

// Slice returns rows lo to hi of every column without copying them.
func (b *Batch) Slice(lo, hi int) *Batch {
	return b.mapped(hi-lo, func(v *Vector) *Vector { return v.Slice(lo, hi) })
}

func (b *Batch) mapped(rows int, f func(*Vector) *Vector) *Batch {
	out := &Batch{Len: rows, Cols: make([]*Vector, len(b.Cols))}
	for i, col := range b.Cols {
		if col != nil {
			out.Cols[i] = f(col)
		}
	}
	return out
}

// Size estimates the bytes that b keeps alive.
func (b *Batch) Size() int {
	size := 0
	for _, col := range b.Cols {
		size += col.Size()
	}
	return size
}
