package numeric

import (
	"math"
	"math/big"

	"github.com/cockroachdb/apd/v3"

	"livecube/internal/fault"
)

// Each function here estimates its result's weight as PostgreSQL does, which
// fixes the scale, and then computes with guardDigits to spare.
const (
	guardDigits = 12
	// maxResultWeight keeps one call to milliseconds.
	maxResultWeight = 2700
	// A whole power of up to maxExactPower digits is quicker multiplied out.
	maxExactPower = 200
	// maxExponentWeight keeps an exponent within the floats that estimate the result.
	maxExponentWeight = 300
)

// compute sets dst to f's result at a scale. lost is the number of digits that
// f's arguments may cost it.
func compute(dst *apd.Decimal, resultWeight, scale, lost int, f func(precision) *big.Float) error {
	if resultWeight > maxResultWeight {
		return ErrOverflow
	}
	var result apd.Decimal
	if resultWeight >= -scale-2 {
		precision := bitsFor(max(resultWeight, 0) + scale + lost + 2*guardDigits)
		precision.toDecimal(&result, f(precision), scale+guardDigits+1)
		Round(&result, &result, scale+guardDigits) // makes an exact half exact again
	}
	Round(dst, &result, scale)
	return nil
}

// special computes a function of an infinity or NaN in floats, which agree on those.
func special(dst *apd.Decimal, x, y *apd.Decimal, f func(x, y float64) float64) error {
	xFloat, _ := x.Float64() // one too large for a float acts as an infinity
	yFloat, _ := y.Float64()
	FromFloat(dst, f(xFloat, yFloat))
	return nil
}

// Sqrt sets dst to the square root of x.
func Sqrt(dst, x *apd.Decimal) error {
	switch {
	case x.Negative:
		return fault.New(fault.InvalidPower, "cannot take square root of a negative number")
	case !finite(x):
		dst.Set(x)
		return nil
	}
	sqrt(dst, x, shownScale(weight(x)>>2*2+1, x))
	return nil
}

// sqrt rounds exactly: one more digit, cut short, is enough to round by.
func sqrt(dst, x *apd.Decimal, scale int) {
	divide(dst, x, one, 2*(scale+1), down)
	dst.Coeff.Sqrt(&dst.Coeff)
	dst.Exponent = int32(-scale - 1)
	Round(dst, dst, scale)
}

// clamped turns an estimate of a weight into an int.
func clamped(estimate float64) int { return int(min(max(estimate, -MaxWhole), MaxWhole)) }

// Exp sets dst to e to the power of x.
func Exp(dst, x *apd.Decimal) error {
	if !finite(x) {
		return special(dst, x, x, func(x, _ float64) float64 { return math.Exp(x) })
	}
	estimate, _ := x.Float64()
	resultWeight := clamped(estimate * math.Log10E)
	return compute(dst, resultWeight, shownScale(resultWeight, x), 0, func(b precision) *big.Float { return b.exp(b.signed(x)) })
}

func checkLogarithm(x *apd.Decimal) error {
	switch {
	case x.IsZero():
		return fault.New(fault.InvalidLogarithm, "cannot take logarithm of zero")
	case x.Negative:
		return fault.New(fault.InvalidLogarithm, "cannot take logarithm of a negative number")
	}
	return nil
}

// roughLn returns about ln|x|, for a finite x that is not zero.
func roughLn(x *apd.Decimal) float64 {
	var near, magnitude apd.Decimal
	_ = Sub(&near, magnitude.Abs(x), one) // cannot overflow
	if weight(&near) < 0 || near.IsZero() {
		if offset, _ := near.Float64(); offset > -0.5 {
			return math.Log1p(offset)
		}
	}
	magnitude.Exponent -= int32(weight(x))
	mantissa, _ := magnitude.Float64()
	return math.Log(mantissa) + float64(weight(x))*math.Ln10
}

// lnWeight estimates the weight of ln(x).
func lnWeight(x *apd.Decimal) int {
	var near apd.Decimal
	_ = Sub(&near, x, one) // cannot overflow
	if near.Abs(&near).Cmp(apd.New(1, -1)) <= 0 {
		return weight(&near)
	}
	return int(math.Log10(math.Abs(roughLn(x))))
}

// Ln sets dst to the natural logarithm of x.
func Ln(dst, x *apd.Decimal) error {
	if err := checkLogarithm(x); err != nil || !finite(x) {
		dst.Set(x)
		return err
	}
	resultWeight := lnWeight(x)
	return compute(dst, resultWeight, shownScale(resultWeight, x), 0, func(b precision) *big.Float { return b.ln(x) })
}

// Log sets dst to the logarithm of x to a base.
func Log(dst, base, x *apd.Decimal) error {
	if base.Form == apd.NaN || x.Form == apd.NaN {
		dst.Set(&apd.Decimal{Form: apd.NaN})
		return nil
	}
	for _, argument := range []*apd.Decimal{base, x} {
		if err := checkLogarithm(argument); err != nil {
			return err
		}
	}
	switch {
	case !finite(base, x):
		return special(dst, base, x, func(base, x float64) float64 { return math.Log(x) / math.Abs(math.Log(base)) })
	case base.Cmp(one) == 0:
		return ErrDivisionByZero
	}
	resultWeight := lnWeight(x) - lnWeight(base)
	return compute(dst, resultWeight, shownScale(resultWeight, base, x), max(0, -lnWeight(base)), func(b precision) *big.Float {
		return b.of(0).Quo(b.ln(x), b.ln(base))
	})
}

// Pow sets dst to x to the power of y.
func Pow(dst, x, y *apd.Decimal) error {
	var whole apd.Decimal
	Trunc(&whole, y, 0)
	integral := y.Form == apd.NaN || whole.Cmp(y) == 0
	switch {
	case x.IsZero() && y.Negative:
		return fault.New(fault.InvalidPower, "zero raised to a negative power is undefined")
	case x.Negative && !integral:
		return fault.New(fault.InvalidPower, "a negative number raised to a non-integer power yields a complex result")
	case !finite(x, y):
		return special(dst, x, y, math.Pow)
	case y.IsZero():
		Round(dst, one, shownScale(0, x))
		return nil
	case x.IsZero():
		Round(dst, x, shownScale(0, x))
		return nil
	}
	exponent, _ := y.Float64()
	if weight(y) > maxExponentWeight {
		return ErrOverflow
	}
	resultWeight := clamped(roughLn(x) * exponent * math.Log10E)
	scale := shownScale(resultWeight, x, y)
	if integral && math.Abs(exponent) <= math.MaxInt32 {
		scale = shownScale(0, x)
	}
	negative := x.Negative && whole.Coeff.Bit(0) == 1
	if integral && exponent > 0 && exponent*float64(x.NumDigits()) <= maxExactPower {
		whole.Coeff.Exp(&x.Coeff, apd.NewBigInt(int64(exponent)), nil)
		whole.Exponent, whole.Negative = x.Exponent*int32(exponent), negative
		Round(dst, &whole, scale)
		return nil
	}
	return compute(dst, resultWeight, scale, max(0, weight(y)), func(b precision) *big.Float {
		result := b.exp(b.of(0).Mul(b.ln(x), b.signed(y)))
		if negative {
			result.Neg(result)
		}
		return result
	})
}
