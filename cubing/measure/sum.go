package measure

import (
	"livecube/cubing/expr"
	"livecube/cubing/vector"
)

// Sum adds numbers or intervals. Integers and decimals are summed exactly, as decimals.
var Sum = &Func{
	format: "sum(%s)",
	result: sumType,
	newAccumulator: func(arg vector.Type) Accumulator {
		switch arg.Kind {
		case vector.Float8:
			return new(floatSum)
		case vector.Interval:
			return new(spanSum)
		}
		return &exactSum{typ: sumType(arg)}
	},
}

func sumType(arg vector.Type) vector.Type {
	switch {
	case arg.Kind == vector.Float8 || arg.Kind == vector.Interval:
		return arg
	case arg.Kind.IsInteger() || arg.Precision > 0 && arg.Precision <= vector.NarrowPrecision:
		return vector.Decimal(vector.MaxPrecision, arg.Scale)
	}
	return vector.Numeric.Type()
}

var (
	numbers  = []vector.Kind{vector.Int2, vector.Int4, vector.Int8, vector.Numeric, vector.Float8}
	summable = append([]vector.Kind{vector.Interval}, numbers...)
)

func init() {
	define(defineSum, "sum")
	define(defineAvg, "avg")
}

func defineSum(args arguments) (*Call, error) {
	arg := args.only(summable...)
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
	arg := args.only(summable...)
	if arg == nil {
		return nil, nil
	}
	return args.finishedBy("/", args.part(Sum, arg), args.part(Count, arg)), nil
}
