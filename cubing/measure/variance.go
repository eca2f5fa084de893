package measure

import (
	"math"
	"slices"

	"github.com/cockroachdb/apd/v3"

	"livecube/cubing/expr"
	"livecube/cubing/numeric"
	"livecube/cubing/vector"
)

// sumOfSquares adds the squares of integers or decimals exactly.
var sumOfSquares = &Func{
	format:         "sum_of_squares(%s)",
	result:         squaresType,
	newAccumulator: func(arg vector.Type) Accumulator { return &squareSum{exactSum{typ: squaresType(arg)}} },
}

// maxSquaredDigits leaves a sum of squares 14 digits for the number of rows.
const maxSquaredDigits = 12

func squaresType(arg vector.Type) vector.Type {
	if arg.Kind == vector.Int2 || arg.Kind == vector.Int4 || arg.Precision > 0 && arg.Precision <= maxSquaredDigits {
		return vector.Decimal(vector.MaxPrecision, 2*arg.Scale)
	}
	return vector.Numeric.Type()
}

func init() {
	for _, name := range []string{"var_pop", "var_samp", "stddev_pop", "stddev_samp"} {
		define(defineVariance(name), name)
	}
	define(defineVariance("var_samp"), "variance")
	define(defineVariance("stddev_samp"), "stddev")
}

func defineVariance(name string) definition {
	return func(args arguments) (*Call, error) {
		if arg := args.only(vector.Int2, vector.Int4, vector.Int8, vector.Numeric); arg != nil {
			return args.finishedBy(name+" of", args.part(Count, arg), args.part(Sum, arg), args.part(sumOfSquares, arg)), nil
		}
		if len(args.values) != 1 {
			return nil, nil
		}
		arg, err := args.float(0)
		if arg == nil {
			return nil, err
		}
		return args.finishedBy(name+" of", args.part(moments, arg)), nil
	}
}

// finishedBy makes a call whose value is a function of its parts' results.
func (a arguments) finishedBy(function string, parts ...Aggregate) *Call {
	return &Call{Parts: parts, finish: func(parts []*expr.Expr) (*expr.Expr, error) { return expr.Call(a.zone, function, parts...) }}
}

// squareSum merges states as the sum that it is, and squares only raw values.
type squareSum struct{ exactSum }

func (s *squareSum) Add(groups []uint32, in Input) error {
	v := in.Values.Flatten(in.Arena)
	if v.Wide != nil || 2*v.Scale > vector.MaxPrecision || slices.ContainsFunc(v.Ints, hasWideSquare) {
		return s.addWideSquares(groups, v, in.Weights)
	}
	squares := &vector.Vector{Type: s.typ, Len: v.Len, Nulls: v.Nulls, Scale: 2 * v.Scale, Ints: in.Arena.Ints(v.Len)}
	for i, x := range v.Ints {
		squares.Ints[i] = x * x
	}
	return s.exactSum.Add(groups, Input{Values: squares, Weights: in.Weights})
}

func hasWideSquare(x int64) bool { return x > math.MaxInt32 || x < math.MinInt32 }

func (s *squareSum) addWideSquares(groups []uint32, v *vector.Vector, weights []int64) error {
	squares := &vector.Vector{Type: s.typ, Len: v.Len, Nulls: v.Nulls, Wide: make([]apd.Decimal, v.Len)}
	var scratch apd.Decimal
	for i := range squares.Wide {
		x := v.Decimal(i, &scratch)
		if err := numeric.Mul(&squares.Wide[i], x, x); err != nil && !v.IsNull(i) {
			return err
		}
	}
	return s.addWide(groups, squares, weights)
}
