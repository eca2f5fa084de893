package builtin

import (
	"github.com/cockroachdb/apd/v3"

	"livecube/cubing/calendar"
	"livecube/cubing/numeric"
	"livecube/cubing/vector"
)

func init() {
	decimal2("+", numeric.Add).trying(aligned(sum)).trending(monotone)
	decimal2("-", numeric.Sub).trying(aligned(difference)).trending(monotone)
	decimal2("*", numeric.Mul).trying(narrowProduct).trending(monotone)
	decimal2("/", numeric.Div).trending(inFirst(offZero))
	decimal2("%", numeric.Mod).trying(aligned(narrowRemainder))
	decimal2("div", numeric.Quo)
	decimal2("power", numeric.Pow)
	decimal2("log", numeric.Log)
	decimal2("floor of quotient", func(dst, x, y *apd.Decimal) error {
		err := numeric.Div(dst, x, y)
		numeric.Floor(dst, dst)
		return err
	}).trying(narrowFloorDiv).trending(inFirst(exactFloorDiv))

	decimal1("sqrt", numeric.Sqrt)
	decimal1("exp", numeric.Exp)
	decimal1("ln", numeric.Ln)
	decimal1("log10", func(dst, x *apd.Decimal) error { return numeric.Log(dst, apd.New(10, 0), x) })
	totalDecimal("+", func(dst, x *apd.Decimal) { dst.Set(x) }).trending(monotone)
	totalDecimal("-", negate).trying(sameScale(func(x int64) (int64, bool) { return difference(0, x) })).trending(monotone)
	totalDecimal("abs", func(dst, x *apd.Decimal) { dst.Abs(x) }).
		trying(sameScale(func(x int64) (int64, bool) { return max(x, -x), max(x, -x) >= 0 })).trending(offZero)
	totalDecimal("sign", func(dst, x *apd.Decimal) {
		if dst.Set(x).Form != apd.NaN {
			dst.SetInt64(int64(x.Sign()))
		}
	}).trending(monotone)
	totalDecimal("floor", numeric.Floor).trying(toWhole(calendar.FloorDiv)).trending(monotone)
	totalDecimal("ceil", numeric.Ceil).trying(toWhole(func(x, unit int64) int64 {
		return x/unit + int64(vector.Bit(x%unit > 0))
	})).trending(monotone)
	defineRounding("round", numeric.Round, roundDiv)
	defineRounding("trunc", numeric.Trunc, func(x, unit int64) int64 { return x / unit })
	fn4("width_bucket", decimal, decimal, decimal, integer, integer, (*call).decimalBucket).trending(inFirst(monotone))
	fn1("scale", decimal, integer, func(c *call, x *apd.Decimal) int64 {
		c.gaveNull = x.Form != apd.Finite
		return -int64(x.Exponent)
	}).total()
	totalDecimal("trim_scale", func(dst, x *apd.Decimal) {
		dst.Reduce(x)
		numeric.Round(dst, dst, max(0, -int(dst.Exponent)))
	})
}

// costlyDecimal is charged for each digit of a large result, whose cost grows
// faster than its length.
const costlyDecimal = 64

// decimalResult returns the scratch for a row's result.
func (c *call) decimalResult() *apd.Decimal { return &c.decimals[len(c.decimals)-1] }

// metered takes the work on a huge number from the allowance.
func (c *call) metered(x *apd.Decimal) *apd.Decimal {
	if digits := max(x.Coeff.BitLen()/3, -int(x.Exponent)); digits > 4*vector.MaxPrecision {
		c.spend(digits * costlyDecimal)
	}
	return x
}

func decimal1(name string, f func(dst, x *apd.Decimal) error) *Func {
	return fn1(name, decimal, decimal, func(c *call, x *apd.Decimal) *apd.Decimal {
		c.ok(f(c.decimalResult(), c.metered(x)))
		return c.metered(c.decimalResult())
	})
}

func totalDecimal(name string, f func(dst, x *apd.Decimal)) *Func {
	return decimal1(name, func(dst, x *apd.Decimal) error { f(dst, x); return nil }).total()
}

func decimal2(name string, f func(dst, x, y *apd.Decimal) error) *Func {
	return fn2(name, decimal, decimal, decimal, func(c *call, x, y *apd.Decimal) *apd.Decimal {
		c.ok(f(c.decimalResult(), c.metered(x), c.metered(y)))
		return c.metered(c.decimalResult())
	})
}

func negate(dst, x *apd.Decimal) {
	if dst.Set(x).Form != apd.NaN {
		dst.Neg(x)
	}
}

func defineRounding(name string, round func(dst, x *apd.Decimal, scale int), divide func(x, unit int64) int64) {
	totalDecimal(name, func(dst, x *apd.Decimal) { round(dst, x, 0) }).trying(toWhole(divide)).trending(monotone)
	fn2(name, decimal, integer, decimal, func(c *call, x *apd.Decimal, scale int64) *apd.Decimal {
		round(c.decimalResult(), x, int(scale))
		return c.metered(c.decimalResult())
	}).trying(func(c *call) *vector.Vector {
		if scale := c.args[1]; scale.IsConst() && scale.Int(0) >= 0 && scale.Int(0) <= vector.NarrowPrecision {
			return c.rescale(uint8(scale.Int(0)), divide)
		}
		return nil
	}).trending(inFirst(monotone))
}

func (c *call) decimalBucket(x, low, high *apd.Decimal, count int64) int64 {
	anyNaN := x.Form == apd.NaN || low.Form == apd.NaN || high.Form == apd.NaN
	direction := high.Cmp(low)
	switch {
	case !c.checkBuckets(count, anyNaN, low.Form != apd.Finite || high.Form != apd.Finite, direction == 0):
		return 0
	case x.Cmp(low) == -direction:
		return 0
	case x.Cmp(high) != -direction:
		return count + 1
	}
	var bucket, width apd.Decimal
	c.ok(numeric.Sub(&bucket, x, low))
	c.ok(numeric.Sub(&width, high, low))
	c.ok(numeric.Mul(&bucket, &bucket, apd.New(count, 0)))
	c.ok(numeric.Quo(&bucket, &bucket, &width))
	return bucket.Coeff.Int64() + 1
}

// trying puts a fast kernel before f's own. It is given arguments that are all
// held in Ints, and returns nil if the result does not fit there too.
func (f *Func) trying(narrow kernel) *Func {
	general := f.run
	f.run = func(c *call) *vector.Vector {
		for _, arg := range c.args {
			if flatUnder(arg).Holder() != vector.InInts {
				return general(c)
			}
		}
		if out := narrow(c); out != nil {
			return out
		}
		return general(c)
	}
	return f
}

func (c *call) scale(arg int) uint8 { return flatUnder(c.args[arg]).Scale }

// mapNarrow applies f to the first argument's digits.
func (c *call) mapNarrow(scale uint8, f func(x int64) (int64, bool)) *vector.Vector {
	xs := bigint.operand(c, 0)
	out, values := c.lendInts()
	for i := range values {
		var ok bool
		if values[i], ok = f(xs.at(i)); !ok && !c.isNull(i) {
			return nil
		}
	}
	out.Scale = scale
	return out
}

// zipNarrow applies f to the digits of two arguments, after appending zeros to them.
func (c *call) zipNarrow(scale uint8, xZeros, yZeros int, f func(x, y int64) (int64, bool)) *vector.Vector {
	xs, xOK := c.shifted(0, xZeros)
	ys, yOK := c.shifted(1, yZeros)
	if !xOK || !yOK {
		return nil
	}
	out, values := c.lendInts()
	for i := range values {
		var ok bool
		if values[i], ok = f(xs.at(i), ys.at(i)); !ok && !c.isNull(i) {
			return nil
		}
	}
	out.Scale = scale
	return out
}

// shifted returns an argument's digits with zeros appended.
func (c *call) shifted(arg, zeros int) (operand[int64], bool) {
	in := bigint.operand(c, arg)
	if zeros == 0 {
		return in, true
	}
	out := operand[int64]{c.Arena.Ints(len(in.values)), in.mask}
	for i, x := range in.values {
		var ok bool
		if out.values[i], ok = scaleUp(x, zeros); !ok && (in.mask == 0 || !c.isNull(i)) {
			return out, false
		}
	}
	return out, true
}

func sameScale(f func(x int64) (int64, bool)) kernel {
	return func(c *call) *vector.Vector { return c.mapNarrow(c.scale(0), f) }
}

// aligned applies f at the larger of two scales.
func aligned(f func(x, y int64) (int64, bool)) kernel {
	return func(c *call) *vector.Vector {
		scale := max(c.scale(0), c.scale(1))
		return c.zipNarrow(scale, int(scale-c.scale(0)), int(scale-c.scale(1)), f)
	}
}

func narrowProduct(c *call) *vector.Vector {
	if scale := int(c.scale(0)) + int(c.scale(1)); scale <= vector.MaxPrecision {
		return c.zipNarrow(uint8(scale), 0, 0, product)
	}
	return nil
}

func narrowRemainder(x, y int64) (int64, bool) {
	if y == 0 {
		return 0, false
	}
	return x % y, true
}

// exactDividend bounds the dividends for which rounding a quotient to its 16
// or more digits cannot carry it across a whole number.
const exactDividend = 1e16

func narrowFloorDiv(c *call) *vector.Vector {
	out := aligned(func(x, y int64) (int64, bool) {
		if y <= 0 || x <= -exactDividend || x >= exactDividend {
			return 0, false
		}
		return calendar.FloorDiv(x, y), true
	})(c)
	if out != nil {
		out.Scale = 0
	}
	return out
}

// exactFloorDiv is the trend of floor(x / y) where narrowFloorDiv applies.
func exactFloorDiv(s *Stretch) bool {
	x, y := flatUnder(s.Args[0]), flatUnder(s.Args[1])
	if x.Wide != nil || y.Wide != nil {
		return false
	}
	low, high := s.ints()
	largest, ok := scaleUp(max(-max(low, -exactDividend), high), max(0, int(y.Scale)-int(x.Scale)))
	return ok && largest < exactDividend
}

func toWhole(divide func(x, unit int64) int64) kernel {
	return func(c *call) *vector.Vector { return c.rescale(0, divide) }
}

// rescale gives the first argument another scale, dropping digits by divide.
func (c *call) rescale(scale uint8, divide func(x, unit int64) int64) *vector.Vector {
	dropped := int(c.scale(0)) - int(scale)
	switch {
	case dropped <= 0:
		return c.mapNarrow(scale, func(x int64) (int64, bool) { return scaleUp(x, -dropped) })
	case dropped >= len(numeric.Pow10):
		return nil
	}
	unit := numeric.Pow10[dropped]
	return c.mapNarrow(scale, func(x int64) (int64, bool) { return divide(x, unit), true })
}
