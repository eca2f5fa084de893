package vector

import (
	"slices"

	"github.com/cockroachdb/apd/v3"

	"livecube/cubing/idset"
)

// New returns an empty flat vector, with room to append capacity rows.
func New(t Type, capacity int) *Vector {
	v := &Vector{Type: t, Scale: t.Scale}
	switch v.Holder() {
	case InInts:
		v.Ints = make([]int64, 0, capacity)
	case InFloats:
		v.Floats = make([]float64, 0, capacity)
	case InBytes:
		v.Offsets = make([]uint32, 1, capacity+1)
	case InElems:
		v.Offsets = make([]uint32, 1, capacity+1)
		v.Elems = New(t.Elem.Type(), 0)
	}
	return v
}

// grew records a new row that is not NULL.
func (v *Vector) grew() {
	v.Len++
	if v.Nulls != nil {
		v.Nulls = append(v.Nulls, false)
	}
}

// AppendInt appends to a vector whose values are in Ints.
func (v *Vector) AppendInt(x int64) {
	v.Ints = append(v.Ints, x)
	v.grew()
}

// AppendFloat appends to a Float8 vector.
func (v *Vector) AppendFloat(x float64) {
	v.Floats = append(v.Floats, x)
	v.grew()
}

// AppendSpan appends to an Interval vector.
func (v *Vector) AppendSpan(x Span) {
	v.Spans = append(v.Spans, x)
	v.grew()
}

// AppendText copies x into a text vector.
func (v *Vector) AppendText(x []byte) {
	v.Bytes = append(v.Bytes, x...)
	v.EndText()
}

// AppendString copies x into a text vector.
func (v *Vector) AppendString(x string) {
	v.Bytes = append(v.Bytes, x...)
	v.EndText()
}

// EndText makes a row of the bytes appended to v.Bytes since the last row.
func (v *Vector) EndText() {
	v.Offsets = append(v.Offsets, uint32(len(v.Bytes)))
	v.grew()
}

// EndArray makes a row of the elements appended to v.Elems since the last row.
func (v *Vector) EndArray() {
	v.Offsets = append(v.Offsets, uint32(v.Elems.Len))
	v.grew()
}

// AppendSet adds x, whose codes are rows of v.Elems, to a Bitmap vector.
func (v *Vector) AppendSet(x idset.Set) {
	v.Sets.Append(x)
	v.grew()
}

// AppendScaled appends x / 10^scale to a Numeric vector. The vector stays
// narrow while its values have one scale.
func (v *Vector) AppendScaled(x int64, scale uint8) {
	if v.Wide == nil && scale != v.Scale && v.allNull() {
		v.Scale = scale
	}
	if v.Wide == nil && scale == v.Scale {
		v.AppendInt(x)
		return
	}
	v.appendWide().SetFinite(x, -int32(scale))
}

// AppendDecimal copies x, whose exponent is not positive, into a Numeric vector.
func (v *Vector) AppendDecimal(x *apd.Decimal) {
	if x.Form != apd.Finite || x.Exponent < -MaxPrecision || !x.Coeff.IsInt64() {
		v.appendWide().Set(x)
		return
	}
	digits := x.Coeff.Int64()
	if x.Negative {
		digits = -digits
	}
	v.AppendScaled(digits, uint8(-x.Exponent))
}

func (v *Vector) allNull() bool {
	return v.Len == 0 || v.Nulls != nil && !slices.Contains(v.Nulls, false)
}

// appendWide widens v if need be, and returns the slot of a new row.
func (v *Vector) appendWide() *apd.Decimal {
	if v.Wide == nil {
		v.Wide = make([]apd.Decimal, v.Len, max(cap(v.Ints), v.Len+1))
		for i, x := range v.Ints {
			v.Wide[i].SetFinite(x, -int32(v.Scale))
		}
		v.Ints = nil
	}
	v.Wide = append(v.Wide, apd.Decimal{})
	v.grew()
	return &v.Wide[v.Len-1]
}

// AppendNull appends a NULL to a flat vector of any kind.
func (v *Vector) AppendNull() {
	switch v.Holder() {
	case InInts:
		v.Ints = append(v.Ints, 0)
	case InFloats:
		v.Floats = append(v.Floats, 0)
	case InWide:
		v.Wide = append(v.Wide, apd.Decimal{})
	case InSpans:
		v.Spans = append(v.Spans, Span{})
	case InBytes, InElems:
		v.Offsets = append(v.Offsets, v.Offsets[v.Len])
	case InSets:
		v.Sets.Append(idset.Set{})
	}
	if v.Nulls == nil {
		v.Nulls = make([]bool, v.Len, max(cap(v.Ints), cap(v.Floats), cap(v.Offsets), v.Len+1))
	}
	v.Nulls = append(v.Nulls, true)
	v.Len++
}

// AppendFrom copies row i of src, which has v's kind and any form.
func (v *Vector) AppendFrom(src *Vector, i int) {
	src, i = src.Resolve(i)
	if src.Nulls != nil && src.Nulls[i] {
		v.AppendNull()
		return
	}
	switch src.Holder() {
	case InInts:
		v.AppendScaled(src.Ints[i], src.Scale)
	case InFloats:
		v.AppendFloat(src.Floats[i])
	case InWide:
		v.AppendDecimal(&src.Wide[i])
	case InSpans:
		v.AppendSpan(src.Spans[i])
	case InBytes:
		v.AppendText(src.Text(i))
	case InElems:
		for e := src.Offsets[i]; e < src.Offsets[i+1]; e++ {
			v.Elems.AppendFrom(src.Elems, int(e))
		}
		v.EndArray()
	case InSets:
		v.appendSetOf(src.Sets.At(i), src.Elems)
	}
}

// AppendAll copies every row of src, which has v's kind and any form.
func (v *Vector) AppendAll(src *Vector) {
	holder := v.Holder()
	inBulk := src.IsFlat() && holder == src.Holder() && v.Scale == src.Scale
	nulls := src.Nulls
	switch {
	case holder == InBytes && src.Codes != nil:
		v.appendPicked(src.Dict, src.Codes)
		nulls = src.NullRows(nil)
	case inBulk && holder == InInts:
		v.Ints = append(v.Ints, src.Ints...)
	case inBulk && holder == InFloats:
		v.Floats = append(v.Floats, src.Floats...)
	case inBulk && holder == InBytes:
		shift := uint32(len(v.Bytes)) - src.Offsets[0]
		v.Bytes = append(v.Bytes, src.Bytes[src.Offsets[0]:src.Offsets[src.Len]]...)
		for _, end := range src.Offsets[1:] {
			v.Offsets = append(v.Offsets, end+shift)
		}
	default:
		for i := range src.Len {
			v.AppendFrom(src, i)
		}
		return
	}
	switch {
	case nulls != nil && v.Nulls == nil:
		v.Nulls = append(make([]bool, v.Len, max(cap(v.Ints), v.Len+src.Len)), nulls...)
	case nulls != nil:
		v.Nulls = append(v.Nulls, nulls...)
	case v.Nulls != nil:
		v.Nulls = append(v.Nulls, make([]bool, src.Len)...)
	}
	v.Len += src.Len
}

// appendPicked appends the bytes and offsets of some rows of a text vector. It
// finds them all before it copies any, so that the cache misses overlap.
func (v *Vector) appendPicked(texts *Vector, rows []uint32) {
	starts, end := make([]uint32, len(rows)), uint32(len(v.Bytes))
	for i, row := range rows {
		starts[i] = texts.Offsets[row]
		end += texts.Offsets[row+1] - starts[i]
		v.Offsets = append(v.Offsets, end)
	}
	v.Bytes = slices.Grow(v.Bytes, int(end)-len(v.Bytes))[:end]
	offsets := v.Offsets[v.Len:]
	for i, start := range starts {
		copy(v.Bytes[offsets[i]:offsets[i+1]], texts.Bytes[start:])
	}
}

// Truncate drops the rows from n on, from a vector that is still being built
// and is not a Bitmap.
func (v *Vector) Truncate(n int) {
	nested, bytes := v.Elems, v.Bytes
	*v = *v.Slice(0, n)
	switch v.Holder() {
	case InBytes:
		v.Bytes = bytes[:v.Offsets[n]]
	case InElems:
		nested.Truncate(int(v.Offsets[n]))
	}
}
