package measure

import (
	"context"
	"math"
	"slices"

	"github.com/cockroachdb/apd/v3"

	"livecube/cubing/dict"
	"livecube/cubing/sorting"
	"livecube/cubing/vector"
)

// fitsKey reports whether the values of a type map to integers in their order.
func fitsKey(t vector.Type) bool {
	if t.Kind == vector.Numeric {
		return t.Precision > 0 && t.Precision <= vector.NarrowPrecision
	}
	holder := (&vector.Vector{Type: t}).Holder()
	return holder == vector.InInts || holder == vector.InFloats
}

// keyOfNaN puts NaN after all numbers, as PostgreSQL does.
const keyOfNaN = math.MaxInt64

// keysOf returns integers that sort as the values of v do, whose type fitsKey.
func keysOf(v *vector.Vector, arena *vector.Arena) (keys []int64, nulls []bool) {
	if v = v.Flatten(arena); v.Holder() == vector.InInts {
		return v.Ints, v.Nulls
	}
	keys = arena.Ints(v.Len)
	for i, x := range v.Floats {
		if keys[i] = keyOfNaN; !math.IsNaN(x) {
			keys[i] = flipNegative(int64(math.Float64bits(x + 0))) // adding 0 turns -0 into 0
		}
	}
	for i := range v.Wide {
		if keys[i] = keyOfNaN; v.Wide[i].Form == apd.Finite {
			keys[i] = v.Wide[i].Coeff.Int64() * int64(1-2*vector.Bit(v.Wide[i].Negative))
		}
	}
	return keys, v.Nulls
}

// flipNegative maps the bits of floats to integers in the same order, and back.
func flipNegative(bits int64) int64 { return bits ^ bits>>63&math.MaxInt64 }

// valuesOf undoes keysOf. It takes ownership of its arguments.
func valuesOf(t vector.Type, keys []int64, nulls []bool) *vector.Vector {
	v := vector.OfInts(t, keys...)
	switch {
	case t.Kind == vector.Float8:
		v.Ints, v.Floats = nil, make([]float64, len(keys))
		for i, key := range keys {
			v.Floats[i] = math.Float64frombits(uint64(flipNegative(key)))
		}
	case t.Kind == vector.Numeric && slices.Contains(keys, keyOfNaN):
		v.Ints, v.Wide = nil, make([]apd.Decimal, len(keys))
		for i, key := range keys {
			if v.Wide[i].Form = apd.NaN; key != keyOfNaN {
				v.Wide[i].SetFinite(key, -int32(t.Scale))
			}
		}
	}
	v.Nulls = nulls
	return v
}

// keyer gives keys to values of any type. Those that do not fit one are numbered
// as they come, and get their order from renumber.
type keyer struct {
	typ      vector.Type
	numbered *dict.Groups
	// inOrder lists the numbers by their values, after renumber.
	inOrder []uint32
}

func newKeyer(t vector.Type) keyer {
	if fitsKey(t) {
		return keyer{typ: t}
	}
	return keyer{typ: t, numbered: dict.NewGroups([]vector.Type{t})}
}

func (k *keyer) size() int {
	if k.numbered == nil {
		return 0
	}
	return k.numbered.Size() + sorting.BytesPerRow*k.numbered.Len()
}

func (k *keyer) keys(v *vector.Vector, arena *vector.Arena) (keys []int64, nulls []bool) {
	if k.numbered == nil {
		return keysOf(v, arena)
	}
	numbers := arena.Codes(v.Len)
	k.numbered.Assign([]*vector.Vector{v}, numbers)
	return widened(numbers, arena), v.NullRows(arena)
}

func widened(numbers []uint32, arena *vector.Arena) []int64 {
	wide := arena.Ints(len(numbers))
	for i, number := range numbers {
		wide[i] = int64(number)
	}
	return wide
}

// adopt changes the keys in a ledger from other's to k's.
func (k *keyer) adopt(other *keyer, l *ledger) {
	if k.numbered != nil {
		keys, _ := k.keys(other.numbered.Keys()[0], nil)
		l.rekey(keys)
	}
}

// renumber makes the keys in a ledger sort as their values do. No more keys may be given out.
func (k *keyer) renumber(ctx context.Context, l *ledger) (err error) {
	if k.numbered == nil {
		return nil
	}
	n := k.numbered.Len()
	if k.inOrder, err = (sorting.Sorter{{Values: k.numbered.Keys()[0]}}).Order(ctx, n, n); err != nil {
		return err
	}
	places := make([]int64, n)
	for place, number := range k.inOrder {
		places[number] = int64(place)
	}
	l.rekey(places)
	return nil
}

// values returns the values of renumbered keys. It takes ownership of its arguments.
func (k *keyer) values(keys []int64, nulls []bool) *vector.Vector {
	if k.numbered == nil {
		return valuesOf(k.typ, keys, nulls)
	}
	all, v := k.numbered.Keys()[0], vector.New(k.typ, len(keys))
	for i, key := range keys {
		if nulls != nil && nulls[i] {
			v.AppendNull()
		} else {
			v.AppendFrom(all, int(k.inOrder[key]))
		}
	}
	return v
}
