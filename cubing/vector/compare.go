package vector

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/cockroachdb/apd/v3"
)

// Compare orders row i of a and row j of b as PostgreSQL's ascending sort
// does, with NULL last. The vectors have the same kind and any form. Bitmaps
// compare as the arrays of their Members.
func Compare(a *Vector, i int, b *Vector, j int) int {
	a, i = a.Resolve(i)
	b, j = b.Resolve(j)
	if aNull, bNull := a.Nulls != nil && a.Nulls[i], b.Nulls != nil && b.Nulls[j]; aNull || bNull {
		return Bit(aNull) - Bit(bNull)
	}
	switch a.Holder() {
	case InFloats:
		return CompareFloats(a.Floats[i], b.Floats[j])
	case InBytes:
		return bytes.Compare(a.Text(i), b.Text(j))
	case InSpans:
		aDays, aMicros := a.Spans[i].normal()
		bDays, bMicros := b.Spans[j].normal()
		return cmp.Or(cmp.Compare(aDays, bDays), cmp.Compare(aMicros, bMicros))
	case InElems:
		return compareRuns(a.Elems, int(a.Offsets[i]), int(a.Offsets[i+1]), b.Elems, int(b.Offsets[j]), int(b.Offsets[j+1]))
	case InSets:
		a, b = a.Members(i), b.Members(j)
		return compareRuns(a, 0, a.Len, b, 0, b.Len)
	}
	if a.Wide == nil && b.Wide == nil && a.Scale == b.Scale {
		return cmp.Compare(a.Ints[i], b.Ints[j])
	}
	var aScratch, bScratch apd.Decimal
	x, y := a.Decimal(i, &aScratch), b.Decimal(j, &bScratch)
	if x.Form == apd.NaN || y.Form == apd.NaN {
		return Bit(x.Form == apd.NaN) - Bit(y.Form == apd.NaN)
	}
	if order, ok := compareSmall(x, y); ok {
		return order
	}
	return x.Cmp(y)
}

// compareSmall spares decimals whose digits fit a word the rescaling of big integers.
func compareSmall(x, y *apd.Decimal) (order int, ok bool) {
	sign := 1
	if x.Exponent < y.Exponent {
		x, y, sign = y, x, -1
	}
	places := x.Exponent - y.Exponent
	if x.Form != apd.Finite || y.Form != apd.Finite || places > NarrowPrecision || !x.Coeff.IsUint64() || !y.Coeff.IsUint64() ||
		x.Negative || y.Negative {
		return 0, false
	}
	high, low := bits.Mul64(x.Coeff.Uint64(), uint64(math.Pow10(int(places))))
	return sign * cmp.Or(cmp.Compare(high, 0), cmp.Compare(low, y.Coeff.Uint64())), true
}

// CompareFloats orders floats as PostgreSQL does: NaN equals itself and is
// greater than everything else.
func CompareFloats(x, y float64) int {
	if xNaN, yNaN := math.IsNaN(x), math.IsNaN(y); xNaN || yNaN {
		return Bit(xNaN) - Bit(yNaN)
	}
	return cmp.Compare(x, y)
}

// compareRuns orders two runs of rows as arrays.
func compareRuns(a *Vector, aFrom, aTo int, b *Vector, bFrom, bTo int) int {
	for e := range min(aTo-aFrom, bTo-bFrom) {
		if order := Compare(a, aFrom+e, b, bFrom+e); order != 0 {
			return order
		}
	}
	return cmp.Compare(aTo-aFrom, bTo-bFrom)
}

// Bit returns 1 for true and 0 for false. It compiles to no branch.
func Bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// AppendKey appends bytes that are equal for two rows of one kind exactly when
// Compare says that the rows are. No key is a prefix of another.
func (v *Vector) AppendKey(dst []byte, i int) []byte {
	v, i = v.Resolve(i)
	if v.Nulls != nil && v.Nulls[i] {
		return append(dst, 0)
	}
	dst = append(dst, 1)
	switch v.Type.Kind {
	case Float8:
		x := v.Floats[i] + 0 // turns -0 into 0
		if math.IsNaN(x) {
			x = math.NaN()
		}
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(x))
	case Numeric:
		var scratch, reduced apd.Decimal
		reduced.Reduce(v.Decimal(i, &scratch))
		return append(reduced.Append(dst, 'e'), 0)
	case Text, Unknown, Blob:
		return append(binary.AppendUvarint(dst, uint64(len(v.Text(i)))), v.Text(i)...)
	case Interval:
		days, micros := v.Spans[i].normal()
		return binary.AppendVarint(binary.AppendVarint(dst, days), micros)
	case Array:
		for e := v.Offsets[i]; e < v.Offsets[i+1]; e++ {
			dst = v.Elems.AppendKey(dst, int(e))
		}
		return append(dst, 2)
	case Bitmap:
		members := v.Members(i)
		for e := range members.Len {
			dst = members.AppendKey(dst, e)
		}
		return append(dst, 2)
	}
	return binary.AppendVarint(dst, v.Ints[i])
}
