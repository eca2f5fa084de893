package measure

import (
	"livecube/cubing/expr"
	"livecube/cubing/vector"
)

// Sum adds numbers. Integers and decimals are summed exactly, as decimals.
var Sum = &Func{
	format: "sum(%s)",
	result: sumType,
	newAccumulator: func(arg vector.Type) Accumulator {
		if arg.Kind == vector.Float8 {
			return new(floatSum)
		}
		return &exactSum{typ: sumType(arg)}
	},
}

func sumType(arg vector.Type) vector.Type {
	switch {
	case arg.Kind == vector.Float8:
		return arg
	case arg.Kind.IsInteger() || arg.Precision > 0 && arg.Precision <= vector.NarrowPrecision:
		return vector.Decimal(vector.MaxPrecision, arg.Scale)
	}
	return vector.Numeric.Type()
}

var numbers = []vector.Kind{vector.Int2, vector.Int4, vector.Int8, vector.Numeric, vector.Float8}

func init() {
	define(defineSum, "sum")
	define(defineAvg, "avg")
}

func defineSum(args arguments) (*Call, error) {
	arg := args.only(numbers...)
	if arg == nil {
		return nil, nil
	}
	result := arg.Type.Kind
	switch result {
	case vector.Int2, vector.Int4:
		result = vector.Int8
	case vector.Int8:
		result = vector.Numeric
	}
	return &Call{
		Parts:  []Aggregate{args.part(Sum, arg)},
		finish: func(parts []*expr.Expr) (*expr.Expr, error) { return expr.Cast(args.zone, parts[0], result.Type()) },
	}, nil
}

// defineAvg divides as PostgreSQL's avg does. With no values the sum is NULL,
// so the count of 0 is never divided by.
func defineAvg(args arguments) (*Call, error) {
	arg := args.only(numbers...)
	if arg == nil {
		return nil, nil
	}
	return &Call{
		Parts:  []Aggregate{args.part(Sum, arg), args.part(Count, arg)},
		finish: func(parts []*expr.Expr) (*expr.Expr, error) { return expr.Call(args.zone, "/", parts...) },
	}, nil
}

type floatSum struct {
	sums []float64
	seen []bool
}

func (s *floatSum) Grow(groups int) { s.sums, s.seen = grown(s.sums, groups), grown(s.seen, groups) }

func (s *floatSum) Size() int { return 9 * cap(s.sums) }

func (s *floatSum) Add(groups []uint32, in Input) error {
	v := in.Values.Flatten(in.Arena)
	for i, x := range v.Floats {
		if v.Nulls != nil && v.Nulls[i] {
			continue
		}
		if in.Weights != nil {
			x *= float64(in.Weights[i])
		}
		s.sums[groups[i]] += x
		s.seen[groups[i]] = true
	}
	return nil
}

func (s *floatSum) Merge(groups []uint32, states *vector.Vector, arena *vector.Arena) error {
	return s.Add(groups, Input{Values: states, Arena: arena})
}

func (s *floatSum) State() (*vector.Vector, error) {
	nulls := nullsWhere(len(s.sums), func(i int) bool { return !s.seen[i] })
	return &vector.Vector{Type: vector.Float8.Type(), Len: len(s.sums), Floats: s.sums, Nulls: nulls}, nil
}
