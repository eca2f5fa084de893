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
			values := vector.New(arg, 0)
			narrow := arg.Kind != vector.Numeric || arg.Precision > 0 && arg.Precision <= vector.NarrowPrecision
			if values.Holder() == vector.InInts && narrow {
				return &intExtreme{typ: arg, flip: int64(sign >> 1)}
			}
			values.AppendNull()
			return &anyExtreme{sign: sign, values: values}
		},
	}
}

func init() {
	ordered := append([]vector.Kind{vector.Text, vector.Date, vector.Timestamp, vector.Timestamptz, vector.Interval, vector.Array}, numbers...)
	defineExtreme(Min, ordered, "min")
	defineExtreme(Max, ordered, "max")
	defineExtreme(Min, []vector.Kind{vector.Bool}, "bool_and", "every")
	defineExtreme(Max, []vector.Kind{vector.Bool}, "bool_or")
}

func defineExtreme(f *Func, kinds []vector.Kind, names ...string) {
	define(func(args arguments) (*Call, error) {
		arg := args.only(kinds...)
		if arg == nil {
			return nil, nil
		}
		return &Call{Parts: []Aggregate{args.part(f, arg)}}, nil
	}, names...)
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
	v := in.Values.Flatten(in.Arena)
	if v.Wide != nil {
		v = v.Clone() // narrows values that fit, as these do by their type
	}
	best, seen := e.best, e.seen
	for i, x := range v.Ints[:len(groups)] {
		if v.Nulls == nil || !v.Nulls[i] {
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
	v := vector.OfInts(e.typ, e.best...)
	v.Nulls = nullsWhere(v.Len, func(group int) bool { return !e.seen[group] })
	return v, nil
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
	for i, group := range groups {
		best := int(e.best[group])
		if !in.Values.IsNull(i) && (best == 0 || vector.Compare(in.Values, i, e.values, best)*e.sign > 0) {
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
