package builtin

import (
	"bytes"
	"math"
	"slices"

	"livecube/cubing/calendar"
	"livecube/cubing/numeric"
	"livecube/cubing/vector"
)

// Comparison is the set of orderings in which a comparison is true.
type Comparison uint8

const (
	less Comparison = 1 << iota
	equal
	greater
)

var comparisonNames = [...]string{less: "<", equal: "=", less | equal: "<=", greater: ">", less | greater: "<>", greater | equal: ">="}

// ComparisonOf returns the comparison with the given operator, or else 0.
func ComparisonOf(operator string) Comparison {
	return Comparison(max(slices.Index(comparisonNames[:], operator), 0))
}

func (op Comparison) String() string { return comparisonNames[op] }

// Mirrored returns the comparison that means the same with its operands swapped.
func (op Comparison) Mirrored() Comparison { return op&equal | op&less<<2 | op&greater>>2 }

// test returns 1 if op is true of an order, which is -1, 0 or 1.
func (op Comparison) test(order int) int64 { return int64(op>>(uint(order+1)&3)) & 1 }

func init() {
	ordered := []typed{boolean, smallint, integer, bigint, decimal, float8, text, date, timestamp, timestamptz, interval, anyArray}
	for op := less; op < less|equal|greater; op++ {
		for _, t := range ordered {
			define(op.String(), op.run, boolean, t, t).total().trending(op.trend)
		}
	}
	for _, t := range ordered {
		fnRow("is distinct from", boolean, func(c *call, i int) bool { return vector.Compare(c.args[0], i, c.args[1], i) != 0 }, t, t).
			takingNulls().total().trending(equal.trend)
	}
	fn2("nullif", anyElement, anyElement, anyElement, func(c *call, x, y cell) cell {
		c.gaveNull = x.compare(y) == 0
		return x
	}).takingNulls().total().trending(equal.trend)
	defineExtreme("least", -1)
	defineExtreme("greatest", 1)

	define("is null", nullTest(1), boolean, anything).takingNulls().total().trending(monotone)
	define("is not null", nullTest(0), boolean, anything).takingNulls().total().trending(monotone)
	for name, truth := range map[string][3]int64{
		"is false": {1, 0, 0}, "is true": {0, 1, 0}, "is not false": {0, 1, 1}, "is not true": {1, 0, 1},
	} {
		define(name, truthTest(truth), boolean, boolean).takingNulls().total().trending(monotone)
	}
	define("not", truthTest([3]int64{1, 0, 0}), boolean, boolean).total().trending(monotone)
}

// trend is monotone for an inequality, and constant for = and <> while the
// other operand stays outside the stretch.
func (op Comparison) trend(s *Stretch) bool {
	return op != equal && op != less|greater || !s.holds(cell{s.Args[1-s.Arg], s.Row})
}

func (op Comparison) run(c *call) *vector.Vector {
	out, truths := c.lendInts()
	a, b := c.args[0], c.args[1]
	x, y := flatUnder(a), flatUnder(b)
	if within, ok := op.Range(x, y); ok && b.IsConst() {
		for i, value := range a.Flatten(c.Arena).Ints {
			truths[i] = int64(within.Test(value))
		}
		return out
	}
	switch holder := x.Holder(); {
	case holder == vector.InInts && y.Holder() == vector.InInts && x.Scale == y.Scale:
		xs, ys := bigint.operand(c, 0), bigint.operand(c, 1)
		for i := range truths {
			truths[i] = op.test(vector.Bit(xs.at(i) > ys.at(i)) - vector.Bit(xs.at(i) < ys.at(i)))
		}
	case holder == vector.InFloats:
		xs, ys := float8.operand(c, 0), float8.operand(c, 1)
		for i := range truths {
			truths[i] = op.test(compareFloats(xs.at(i), ys.at(i)))
		}
	case holder == vector.InBytes && (op == equal || op == less|greater):
		for i := range truths {
			truths[i] = op.test(vector.Bit(!bytes.Equal(c.text(0, i), c.text(1, i))))
		}
	default:
		for i := range truths {
			if !c.isNull(i) {
				truths[i] = op.test(vector.Compare(a, i, b, i))
			}
		}
	}
	return out
}

// compareFloats is vector.CompareFloats without branches: NaN is the greatest.
func compareFloats(x, y float64) int {
	return vector.Bit(x > y) - vector.Bit(x < y) + vector.Bit(math.IsNaN(x)) - vector.Bit(math.IsNaN(y))
}

// Range is a set of int64s that is contiguous, if need be by wrapping round.
type Range struct {
	first int64
	width uint64
}

// Test returns 1 if x is in the range, and else 0.
func (r Range) Test(x int64) int { return vector.Bit(uint64(x-r.first) <= r.width) }

// Range returns the values of flat.Ints that compare as op says with a
// flat vector of one row. It returns false if that test cannot be made on the Ints.
func (op Comparison) Range(flat, constant *vector.Vector) (Range, bool) {
	if constant.Len != 1 || flat.Holder() != vector.InInts || constant.Holder() != vector.InInts || constant.IsNull(0) {
		return Range{}, false
	}
	// below and above are the nearest values on each side of the constant.
	below, above, ok := neighbours(constant.Int(0), int(flat.Scale)-int(constant.Scale))
	var first, last int64
	switch op {
	case less:
		first, last = math.MinInt64, below
	case less | equal:
		first, last = math.MinInt64, above-1
	case greater:
		first, last = above, math.MaxInt64
	case greater | equal:
		first, last = below+1, math.MaxInt64
	case equal:
		first, last, ok = below+1, above-1, ok && below+1 < above
	default:
		first, last = above, below
	}
	return Range{first, uint64(last - first)}, ok
}

// neighbours returns the nearest integers strictly below and above x * 10^shift.
func neighbours(x int64, shift int) (below, above int64, ok bool) {
	if shift < 0 {
		if -shift >= len(numeric.Pow10) {
			return 0, 0, false
		}
		return calendar.FloorDiv(x-1, numeric.Pow10[-shift]), calendar.FloorDiv(x, numeric.Pow10[-shift]) + 1, x != math.MinInt64
	}
	x, ok = scaleUp(x, shift)
	return x - 1, x + 1, ok && x != math.MinInt64 && x != math.MaxInt64
}

func defineExtreme(name string, side int) {
	fnRow(name, anyElement, func(c *call, row int) cell {
		best := cell{c.args[0], row}
		for _, arg := range c.args[1:] {
			if x := (cell{arg, row}); best.null() || !x.null() && x.compare(best) == side {
				best = x
			}
		}
		return best
	}, anyElement).variadic().takingNulls().total().trending(func(s *Stretch) bool {
		return s.Args[0].Type.Kind != vector.Interval // equal intervals need not be Identical
	})
}

func nullTest(ifNull int64) kernel {
	return func(c *call) *vector.Vector {
		nulls := c.args[0].NullRows(c.Arena)
		if nulls == nil {
			return vector.Const(vector.OfInts(c.result, 1-ifNull), c.rows)
		}
		out, truths := c.lendInts()
		for i, null := range nulls {
			truths[i] = int64(vector.Bit(!null)) ^ ifNull
		}
		return out
	}
}

// truthTest maps false, true and NULL to the three values of truth.
func truthTest(truth [3]int64) kernel {
	return func(c *call) *vector.Vector {
		in := c.args[0].Flatten(c.Arena)
		out, truths := c.lendInts()
		for i, x := range in.Ints {
			truths[i] = truth[x&1]
		}
		for i, null := range in.Nulls {
			if null {
				truths[i] = truth[2]
			}
		}
		return out
	}
}
