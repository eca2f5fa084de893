package builtin

import (
	"math"
	"math/bits"

	"livecube/cubing/numeric"
)

func init() {
	for _, t := range integers {
		fn2("+", t, t, t, (*call).add).trending(monotone)
		fn2("-", t, t, t, (*call).subtract).trending(monotone)
		fn2("*", t, t, t, (*call).multiply).trending(monotone)
		fn2("/", t, t, t, (*call).divide).trending(inFirst(monotone))
		fn2("%", t, t, t, (*call).remainder).trending(inFirst(oneQuotient))
		fn1("+", t, t, func(_ *call, x int64) int64 { return x }).total().trending(monotone)
		fn1("-", t, t, func(c *call, x int64) int64 { return c.subtract(0, x) }).trending(monotone)
		fn1("abs", t, t, (*call).absolute).trending(offZero)
		fn2("&", t, t, t, func(_ *call, x, y int64) int64 { return x & y }).total()
		fn2("|", t, t, t, func(_ *call, x, y int64) int64 { return x | y }).total()
		fn2("#", t, t, t, func(_ *call, x, y int64) int64 { return x ^ y }).total()
		fn1("~", t, t, func(_ *call, x int64) int64 { return ^x }).total()
	}
	// The count wraps round, and a smallint is shifted as an integer.
	fn2("<<", smallint, integer, smallint, func(_ *call, x, n int64) int64 { return int64(int16(x << (n & 31))) }).total()
	fn2("<<", integer, integer, integer, func(_ *call, x, n int64) int64 { return int64(int32(x << (n & 31))) }).total()
	fn2("<<", bigint, integer, bigint, func(_ *call, x, n int64) int64 { return x << (n & 63) }).total()
	fn2(">>", smallint, integer, smallint, func(_ *call, x, n int64) int64 { return x >> (n & 31) }).total()
	fn2(">>", integer, integer, integer, func(_ *call, x, n int64) int64 { return x >> (n & 31) }).total()
	fn2(">>", bigint, integer, bigint, func(_ *call, x, n int64) int64 { return x >> (n & 63) }).total()
	for _, t := range integers[1:] {
		fn2("gcd", t, t, t, (*call).gcd)
		fn2("lcm", t, t, t, func(c *call, x, y int64) int64 {
			if x == 0 || y == 0 {
				return 0
			}
			return c.absolute(c.multiply(c.divide(x, c.gcd(x, y)), y))
		})
	}
}

// checked returns x, after failing if it has overflowed.
func (c *call) checked(x int64, ok bool) int64 {
	if !ok {
		c.overflow()
	}
	return x
}

func (c *call) add(x, y int64) int64 { return c.checked(sum(x, y)) }

func (c *call) subtract(x, y int64) int64 { return c.checked(difference(x, y)) }

func (c *call) multiply(x, y int64) int64 { return c.checked(product(x, y)) }

func (c *call) absolute(x int64) int64 { return c.checked(max(x, -x), x != math.MinInt64) }

func (c *call) divide(x, y int64) int64 {
	if y == 0 {
		c.divisionByZero()
		return 0
	}
	return c.checked(x/y, x != math.MinInt64 || y != -1)
}

func (c *call) remainder(x, y int64) int64 {
	if y == 0 {
		c.divisionByZero()
		return 0
	}
	return x % y
}

func (c *call) gcd(x, y int64) int64 {
	for y != 0 {
		x, y = y, x%y
	}
	return c.absolute(x)
}

// oneQuotient is the trend of a remainder, which rises between multiples.
func oneQuotient(s *Stretch) bool {
	low, high := s.ints()
	divisor := s.Args[1].Int(s.Row)
	return divisor != 0 && low/divisor == high/divisor
}

func sum(x, y int64) (int64, bool) {
	z := x + y
	return z, (z^x)&(z^y) >= 0
}

func difference(x, y int64) (int64, bool) {
	z := x - y
	return z, (x^y)&(z^x) >= 0
}

func product(x, y int64) (int64, bool) {
	high, low := bits.Mul64(uint64(x), uint64(y))
	return int64(low), int64(high)-x>>63&y-y>>63&x == int64(low)>>63
}

// scaleUp returns x * 10^digits.
func scaleUp(x int64, digits int) (int64, bool) {
	if digits >= len(numeric.Pow10) {
		return 0, x == 0
	}
	return product(x, numeric.Pow10[digits])
}

// roundDiv returns x / unit, with halves rounded away from zero.
func roundDiv(x, unit int64) int64 {
	quotient, rest := x/unit, x%unit
	if max(rest, -rest) >= unit-unit/2 {
		return quotient + (rest>>63 | 1)
	}
	return quotient
}
