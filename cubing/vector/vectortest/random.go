// Package vectortest makes random vectors for tests.
package vectortest

import (
	"math"
	"math/rand/v2"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"livecube/cubing/vector"
)

// Types lists a type for each way in which a cube stores values.
var Types = []vector.Type{
	vector.Bool.Type(), vector.Int8.Type(), vector.Float8.Type(), vector.Text.Type(), vector.Decimal(18, 2), vector.Numeric.Type(),
}

// Flat returns n rows, of which a random share are NULL or repeat others.
func Flat(random *rand.Rand, t vector.Type, n int) *vector.Vector {
	v, nulls, shift := vector.New(t, n), random.IntN(3)*10, 63-random.IntN(1<<random.IntN(7))
	for range n {
		switch x := int64(random.Uint64()) >> shift; {
		case random.IntN(100) < nulls:
			v.AppendNull()
		case t.Kind == vector.Bool:
			v.AppendInt(x & 1)
		case t.Kind == vector.Float8:
			v.AppendFloat([]float64{float64(x) / 4, float64(x), math.NaN(), math.Inf(-1), math.Copysign(0, -1)}[random.IntN(5)])
		case t.Kind == vector.Text:
			v.AppendString(strings.Repeat("é", int(x&3)) + strings.TrimLeft(apd.New(x, 0).String(), "0"))
		case t == vector.Numeric.Type():
			v.AppendDecimal(apd.New(x*10, -int32(random.IntN(3))))
		case t.Kind == vector.Numeric:
			v.AppendInt(x % 1e18)
		default:
			v.AppendInt(x)
		}
	}
	return v
}

// AnyForm is Flat, but may be coded or constant.
func AnyForm(random *rand.Rand, t vector.Type, n int) *vector.Vector {
	switch random.IntN(5) {
	case 0:
		return vector.Const(Flat(random, t, 1), n)
	case 1, 2:
		dict, codes := Flat(random, t, 1+random.IntN(1<<random.IntN(11))), make([]uint32, n)
		for i := range codes {
			codes[i] = uint32(random.IntN(dict.Len))
		}
		return vector.Coded(dict, codes)
	}
	return Flat(random, t, n)
}

// Equal reports whether two vectors have equal rows.
func Equal(a, b *vector.Vector) bool {
	for i := range min(a.Len, b.Len) {
		if vector.Compare(a, i, b, i) != 0 {
			return false
		}
	}
	return a.Len == b.Len
}
