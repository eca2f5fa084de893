// Package vector holds typed columns of values, the currency of every layer
// from the decoders to the query results.
package vector

import (
	"cmp"
	"unsafe"

	"github.com/cockroachdb/apd/v3"

	"livecube/cubing/idset"
)

// Vector is a column of Len values, in one of three forms:
//
//   - flat: Dict is nil, and the field that the Kind names holds the values;
//   - coded: row i is row Codes[i] of Dict;
//   - constant: Codes is nil, and every row is the only row of Dict.
//
// Dict is flat. It may hold NULLs, repeated values and values that no row uses.
//
// A vector is immutable once its maker has handed it on, so vectors share
// their slices freely.
type Vector struct {
	Type Type
	Len  int

	Dict  *Vector
	Codes []uint32

	// Nulls marks the NULL rows of a flat vector; nil means that there are
	// none. A NULL row still has a slot, whose value is arbitrary.
	Nulls  []bool
	Ints   []int64
	Floats []float64
	Spans  []Span
	// A Numeric is Ints[i] / 10^Scale, shown with Scale digits after the point,
	// unless Wide is not nil. A wide value's exponent is never positive, and
	// gives the digits shown.
	Scale uint8
	Wide  []apd.Decimal
	// Row i spans Offsets[i]:Offsets[i+1] of Bytes or Elems. Offsets[0] need
	// not be 0.
	Offsets []uint32
	Bytes   []byte
	Elems   *Vector
	Sets    idset.Column

	// Shared, if not 0, names the id dictionary of which this flat vector is a
	// prefix: row 0 is NULL, the others are distinct, and a row's number means
	// the same in every vector with that name.
	Shared uint64

	recoder *recoder // of a Bitmap being built from several dictionaries
}

// Coded returns the vector whose row i is dict's row codes[i].
func Coded(dict *Vector, codes []uint32) *Vector {
	if codes == nil {
		codes = []uint32{}
	}
	return &Vector{Type: dict.Type, Len: len(codes), Dict: dict, Codes: codes}
}

// Const returns n rows of the value in one, a flat vector of one row.
func Const(one *Vector, n int) *Vector {
	return &Vector{Type: one.Type, Len: n, Dict: one}
}

// OfInts wraps values of a kind that is held in Ints.
func OfInts(t Type, values ...int64) *Vector {
	return &Vector{Type: t, Len: len(values), Ints: values, Scale: t.Scale}
}

// OfText copies strings into a text vector.
func OfText(values ...string) *Vector {
	v := New(Text.Type(), len(values))
	for _, s := range values {
		v.AppendString(s)
	}
	return v
}

// Null returns a flat vector of one NULL.
func Null(t Type) *Vector {
	v := New(t, 1)
	v.AppendNull()
	return v
}

// IsFlat reports whether v holds its values itself.
func (v *Vector) IsFlat() bool { return v.Dict == nil }

// IsConst reports whether v is in constant form.
func (v *Vector) IsConst() bool { return v.Dict != nil && v.Codes == nil }

// IsIDs reports whether v's codes are those of an id dictionary.
func (v *Vector) IsIDs() bool { return v.Codes != nil && v.Dict.Shared != 0 }

// Resolve returns the flat vector and the row in it that hold row i.
func (v *Vector) Resolve(i int) (flat *Vector, row int) {
	switch {
	case v.Dict == nil:
		return v, i
	case v.Codes == nil:
		return v.Dict, 0
	}
	return v.Dict, int(v.Codes[i])
}

// IsNull reports whether row i is NULL, in any form.
func (v *Vector) IsNull(i int) bool {
	v, i = v.Resolve(i)
	return v.Nulls != nil && v.Nulls[i]
}

// Int returns row i of a vector, in any form, whose values are in Ints.
func (v *Vector) Int(i int) int64 {
	v, i = v.Resolve(i)
	return v.Ints[i]
}

// Text returns row i of a flat text vector. The bytes belong to v.
func (v *Vector) Text(i int) []byte { return v.Bytes[v.Offsets[i]:v.Offsets[i+1]] }

// Str returns a copy of row i of a text vector in any form.
func (v *Vector) Str(i int) string {
	v, i = v.Resolve(i)
	return string(v.Text(i))
}

// Decimal returns row i of a flat numeric or integer vector. The result is
// scratch or belongs to v; either way it is read-only.
func (v *Vector) Decimal(i int, scratch *apd.Decimal) *apd.Decimal {
	if v.Wide != nil {
		return &v.Wide[i]
	}
	return scratch.SetFinite(v.Ints[i], -int32(v.Scale))
}

// Size estimates the bytes that v keeps alive, apart from an id dictionary.
func (v *Vector) Size() int {
	if v == nil || v.Shared != 0 {
		return 0
	}
	return int(unsafe.Sizeof(*v)) + v.Dict.Size() + v.Elems.Size() + v.Sets.Size() + v.recoder.size() +
		cap(v.Nulls) + cap(v.Bytes) + 4*(cap(v.Codes)+cap(v.Offsets)) + 8*(cap(v.Ints)+cap(v.Floats)) +
		cap(v.Spans)*int(unsafe.Sizeof(Span{})) + cap(v.Wide)*int(unsafe.Sizeof(apd.Decimal{}))
}

// FlatSize estimates the bytes that a flat copy of some rows would take. That can
// be far more than Size, as coded rows share their values.
func (v *Vector) FlatSize(from, to int) int {
	flat, size := cmp.Or(v.Dict, v), 8*(to-from)
	switch {
	case flat.Offsets == nil:
	case !v.IsFlat():
		for i := from; i < to; i++ {
			_, row := v.Resolve(i)
			size += flat.FlatSize(row, row+1) - 8
		}
	case v.Elems != nil:
		size += v.Elems.FlatSize(int(v.Offsets[from]), int(v.Offsets[to]))
	default:
		size += int(v.Offsets[to] - v.Offsets[from])
	}
	return size
}

// Holder names the field of a flat vector that holds its values.
type Holder uint8

// The holders.
const (
	InInts Holder = iota
	InFloats
	InWide
	InSpans
	InBytes
	InElems
	InSets
)

// Holder says where a flat vector keeps its values.
func (v *Vector) Holder() Holder {
	switch v.Type.Kind {
	case Float8:
		return InFloats
	case Text, Unknown, Blob:
		return InBytes
	case Interval:
		return InSpans
	case Array:
		return InElems
	case Bitmap:
		return InSets
	}
	if v.Wide != nil {
		return InWide
	}
	return InInts
}
