package measure

import (
	"math"

	"livecube/cubing/vector"
)

// Min and Max keep the least and the greatest value.
var (
	Min = extremeFunc("min(%s)", -1)
	Max = extremeFunc("max(%s)", +1)
)

func extremeFunc(format string, sign int) *Func {
	return &Func{
		format:         format,
		IgnoresRepeats: true,
		result:         sameType,
		newAccumulator: func(arg vector.Type) Accumulator {
			if fitsKey(arg) && arg.Kind != vector.Float8 { // a key has no room for the sign of zero
				return &intExtreme{typ: arg, flip: int64(sign >> 1)}
			}
			return &anyExtreme{sign: sign, values: vector.Null(arg)}
		},
	}
}

func init() {
	ordered := append([]vector.Kind{vector.Text, vector.Date, vector.Timestamp, vector.Timestamptz, vector.Interval, vector.Array}, numbers...)
	defineSimple(Min, ordered, "min")
	defineSimple(Max, ordered, "max")
	defineSimple(Min, []vector.Kind{vector.Bool}, "bool_and", "every")
	defineSimple(Max, []vector.Kind{vector.Bool}, "bool_or")
}

// intExtreme keeps maxima. For minima it flips every bit, which reverses the order.
type intExtreme struct {
	typ  vector.Type
	flip int64
	best []int64
	seen []bool
}

func (e *intExtreme) Grow(groups int) {
	from := len(e.best)
	e.best, e.seen = grown(e.best, groups), grown(e.seen, groups)
	for group := from; group < groups; group++ {
		e.best[group] = math.MinInt64
	}
}

func (e *intExtreme) Size() int { return 9 * cap(e.best) }

func (e *intExtreme) Add(groups []uint32, in Input) error {
	keys, nulls := keysOf(in.Values, in.Arena)
	best, seen := e.best, e.seen
	for i, x := range keys[:len(groups)] {
		if nulls == nil || !nulls[i] {
			group := groups[i]
			best[group], seen[group] = max(best[group], x^e.flip), true
		}
	}
	return nil
}

func (e *intExtreme) Merge(groups []uint32, states *vector.Vector, arena *vector.Arena) error {
	return e.Add(groups, Input{Values: states, Arena: arena})
}

func (e *intExtreme) State() (*vector.Vector, error) {
	for group, seen := range e.seen {
		e.best[group] = (e.best[group] ^ e.flip) * int64(vector.Bit(seen)) // 0 packs well under a NULL
	}
	return valuesOf(e.typ, e.best, unseen(e.seen)), nil
}

// anyExtreme copies each value that beats its group's best so far.
type anyExtreme struct {
	sign   int
	values *vector.Vector // row 0 is NULL
	best   []uint32       // rows of values
}

func (e *anyExtreme) Grow(groups int) { e.best = grown(e.best, groups) }

func (e *anyExtreme) Size() int { return e.values.Size() + 4*cap(e.best) }

func (e *anyExtreme) Add(groups []uint32, in Input) error {
	copied := 0
	for i, group := range groups {
		best := int(e.best[group])
		if !in.Values.IsNull(i) && (best == 0 || vector.Compare(in.Values, i, e.values, best)*e.sign > 0) {
			if copied += in.Values.FlatSize(i, i+1); copied > maxUnpacked && !in.Values.IsFlat() {
				return errUnpacked
			}
			e.best[group] = uint32(e.values.Len)
			e.values.AppendFrom(in.Values, i)
		}
	}
	if e.values.Len > 2*len(e.best)+1024 {
		e.dropBeaten()
	}
	return nil
}

func (e *anyExtreme) dropBeaten() {
	kept := vector.Null(e.values.Type)
	for group, best := range e.best {
		if best != 0 {
			e.best[group] = uint32(kept.Len)
			kept.AppendFrom(e.values, int(best))
		}
	}
	e.values = kept
}

func (e *anyExtreme) Merge(groups []uint32, states *vector.Vector, _ *vector.Arena) error {
	return e.Add(groups, Input{Values: states})
}

func (e *anyExtreme) State() (*vector.Vector, error) {
	return vector.Coded(e.values, e.best).Clone(), nil
}
