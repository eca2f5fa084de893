package builtin

import (
	"math"

	"livecube/cubing/vector"
	"livecube/internal/fault"
)

const radiansPerDegree = math.Pi / 180

func init() {
	fn2("+", float8, float8, float8, func(c *call, x, y float64) float64 { return c.finite(x+y, x, y) }).trending(monotone)
	fn2("-", float8, float8, float8, func(c *call, x, y float64) float64 { return c.finite(x-y, x, y) }).trending(monotone)
	fn2("*", float8, float8, float8, (*call).floatProduct).trending(offZero)
	fn2("/", float8, float8, float8, (*call).floatQuotient).trending(offZero)
	fn2("power", float8, float8, float8, (*call).floatPower)
	for name, f := range map[string]func(float64) float64{
		"+": func(x float64) float64 { return x }, "-": func(x float64) float64 { return -x },
		"floor": math.Floor, "ceil": math.Ceil, "round": math.RoundToEven, "trunc": math.Trunc,
		"sign": func(x float64) float64 { return float64(vector.Bit(x > 0) - vector.Bit(x < 0)) },
	} {
		totalFloat(name, f).trending(monotone)
	}
	totalFloat("abs", math.Abs).trending(offZero)
	for name, f := range map[string]func(float64) float64{
		"cbrt": math.Cbrt, "atan": math.Atan, "sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh, "asinh": math.Asinh,
	} {
		totalFloat(name, f)
	}
	for name, f := range map[string]func(float64) float64{
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "acosh": math.Acosh, "atanh": math.Atanh,
		"cot": func(x float64) float64 { return 1 / math.Tan(x) },
	} {
		fn1(name, float8, float8, func(c *call, x float64) float64 {
			y := f(x)
			if math.IsNaN(y) && !math.IsNaN(x) {
				c.fail(fault.NumericOutOfRange, "input is out of range")
			}
			return y
		})
	}
	fn2("atan2", float8, float8, float8, func(_ *call, y, x float64) float64 { return math.Atan2(y, x) }).total()
	fn1("degrees", float8, float8, func(c *call, x float64) float64 { return c.floatQuotient(x, radiansPerDegree) })
	fn1("radians", float8, float8, func(c *call, x float64) float64 { return c.floatProduct(x, radiansPerDegree) })
	fn0("pi", float8, math.Pi)
	fn1("sqrt", float8, float8, func(c *call, x float64) float64 {
		if x < 0 {
			c.fail(fault.InvalidPower, "cannot take square root of a negative number")
		}
		return math.Sqrt(x)
	})
	fn1("exp", float8, float8, func(c *call, x float64) float64 {
		return c.nonzero(c.finite(math.Exp(x), x, 0), math.IsInf(x, -1))
	})
	fn1("ln", float8, float8, func(c *call, x float64) float64 { return logarithm(c.positive(x)) })
	fn1("log10", float8, float8, func(c *call, x float64) float64 { return log10(c.positive(x)) })
	fn4("width_bucket", float8, float8, float8, integer, integer, (*call).floatBucket).trending(inFirst(monotone))
}

func totalFloat(name string, f func(float64) float64) *Func {
	return fn1(name, float8, float8, func(_ *call, x float64) float64 { return f(x) }).total()
}

func isInf(x float64) bool { return math.Abs(x) > math.MaxFloat64 }

// finite fails if z is infinite although its operands are not.
func (c *call) finite(z, x, y float64) float64 {
	if isInf(z) && !isInf(x) && !isInf(y) {
		c.fail(fault.NumericOutOfRange, "value out of range: overflow")
	}
	return z
}

// nonzero fails if z is zero without being due to be.
func (c *call) nonzero(z float64, due bool) float64 {
	if z == 0 && !due {
		c.fail(fault.NumericOutOfRange, "value out of range: underflow")
	}
	return z
}

func (c *call) floatProduct(x, y float64) float64 {
	return c.nonzero(c.finite(x*y, x, y), x == 0 || y == 0)
}

func (c *call) floatQuotient(x, y float64) float64 {
	if y == 0 && !math.IsNaN(x) {
		c.divisionByZero()
	}
	return c.nonzero(c.finite(x/y, x, 0), x == 0 || isInf(y))
}

func (c *call) floatPower(x, y float64) float64 {
	switch {
	case x == 0 && y < 0:
		c.fail(fault.InvalidPower, "zero raised to a negative power is undefined")
	case x < 0 && math.Floor(y) != y && !math.IsNaN(y):
		c.fail(fault.InvalidPower, "a negative number raised to a non-integer power yields a complex result")
	}
	return c.nonzero(c.finite(math.Pow(x, y), x, y), x == 0 || isInf(x) || isInf(y))
}

// positive checks the argument of a logarithm.
func (c *call) positive(x float64) float64 {
	if x == 0 {
		c.fail(fault.InvalidLogarithm, "cannot take logarithm of zero")
	} else if x < 0 {
		c.fail(fault.InvalidLogarithm, "cannot take logarithm of a negative number")
	}
	return x
}

// logarithm is math.Log, which on some processors is wrong for subnormal numbers.
func logarithm(x float64) float64 {
	if x < 0x1p-1022 {
		return math.Log(x*0x1p64) - 64*math.Ln2
	}
	return math.Log(x)
}

// log10 is exact for powers of ten, so that floor(log(x)) counts digits.
func log10(x float64) float64 {
	y := logarithm(x) / math.Ln10
	if whole := math.Round(y); math.Abs(y-whole) < 1e-12 && math.Pow10(int(whole)) == x {
		return whole
	}
	return y
}

// invalidBuckets is the SQLSTATE of a bad argument of width_bucket.
const invalidBuckets fault.Code = "2201G"

func (c *call) checkBuckets(count int64, anyNaN, infiniteBound, sameBounds bool) bool {
	switch {
	case count <= 0:
		c.fail(invalidBuckets, "count must be greater than zero")
	case anyNaN:
		c.fail(invalidBuckets, "operand, lower bound, and upper bound cannot be NaN")
	case infiniteBound:
		c.fail(invalidBuckets, "lower and upper bounds must be finite")
	case sameBounds:
		c.fail(invalidBuckets, "lower bound cannot equal upper bound")
	}
	return c.err == nil
}

func (c *call) floatBucket(x, low, high float64, count int64) int64 {
	if !c.checkBuckets(count, math.IsNaN(x) || math.IsNaN(low) || math.IsNaN(high), isInf(low) || isInf(high), low == high) {
		return 0
	}
	if low > high {
		x, low, high = -x, -low, -high
	}
	switch {
	case x < low:
		return 0
	case x >= high:
		return count + 1
	case isInf(high - low):
		x, low, high = x/2, low/2, high/2
	}
	return min(int64(float64(count)*((x-low)/(high-low))), count-1) + 1
}
