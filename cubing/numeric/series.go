package numeric

import (
	"math"
	"math/big"

	"github.com/cockroachdb/apd/v3"
)

// precision is the bits at which exponentials and logarithms are summed as
// series. In binary they take a small part of the time that apd's do.
type precision uint

func bitsFor(digits int) precision { return precision(digits*10/3 + 1) }

func (b precision) of(x float64) *big.Float { return new(big.Float).SetPrec(uint(b)).SetFloat64(x) }

func (b precision) powerOfTen(n int) *big.Float {
	return b.of(0).SetInt(power(new(apd.BigInt), n).MathBigInt())
}

// magnitude returns |x|.
func (b precision) magnitude(x *apd.Decimal) *big.Float {
	f := b.of(0).SetInt(x.Coeff.MathBigInt())
	return f.Quo(f, b.powerOfTen(scaleOf(x)))
}

func (b precision) signed(x *apd.Decimal) *big.Float {
	f := b.magnitude(x)
	if x.Negative {
		f.Neg(f)
	}
	return f
}

// toDecimal sets dst to f, cut to a scale.
func (b precision) toDecimal(dst *apd.Decimal, f *big.Float, scale int) {
	digits, _ := b.of(0).Mul(f, b.powerOfTen(scale)).Int(nil)
	dst.Coeff.SetMathBigInt(digits.Abs(digits))
	dst.Form, dst.Exponent, dst.Negative = apd.Finite, int32(-scale), f.Sign() < 0
}

// negligible reports whether adding term to a number near 1 would change nothing.
func (b precision) negligible(term *big.Float) bool {
	return term.Sign() == 0 || term.MantExp(nil) < -int(b)
}

// exp halves x until Taylor's series is short, and squares the sum as often.
func (b precision) exp(x *big.Float) *big.Float {
	halvings := max(0, x.MantExp(nil)+int(math.Sqrt(float64(b))))
	b += precision(halvings) // each squaring doubles the error
	small := b.of(0).SetMantExp(x, -halvings)
	sum, term, scratch, n := b.of(1), b.of(1), b.of(0), new(big.Float)
	for i := int64(1); !b.negligible(term); i++ {
		term.Quo(scratch.Mul(term, small), n.SetInt64(i))
		sum, scratch = scratch.Add(sum, term), sum
	}
	for range halvings {
		sum, scratch = scratch.Mul(sum, sum), sum
	}
	return sum
}

// ln corrects a float's estimate of ln|x| by the logarithm of what that leaves,
// z, which is so near 1 that 2 atanh((z-1)/(z+1)) takes few terms.
func (b precision) ln(x *apd.Decimal) *big.Float {
	estimate := b.of(roughLn(x))
	z := b.of(0).Quo(b.magnitude(x), b.exp(estimate))
	odd := b.of(0).Quo(b.of(0).Sub(z, b.of(1)), b.of(0).Add(z, b.of(1)))
	square := b.of(0).Mul(odd, odd)
	for i := 0.5; !b.negligible(odd); i++ {
		estimate.Add(estimate, z.Quo(odd, big.NewFloat(i)))
		odd.Mul(odd, square)
	}
	return estimate
}
