package numeric

import (
	"cmp"

	"github.com/cockroachdb/apd/v3"
)

// Variance sets dst to the variance of n values with some degrees of freedom,
// given their sum and the sum of their squares.
func Variance(dst *apd.Decimal, n, freedom int64, sum, squares *apd.Decimal) error {
	if !finite(sum, squares) {
		dst.Set(&apd.Decimal{Form: apd.NaN})
		return nil
	}
	var count, spread, squared, divisor apd.Decimal
	count.SetInt64(n)
	err := cmp.Or(Mul(&spread, &count, squares), Mul(&squared, sum, sum), Sub(&spread, &spread, &squared),
		Mul(&divisor, &count, divisor.SetInt64(freedom)))
	if err != nil || spread.IsZero() {
		dst.SetInt64(0)
		return err
	}
	return Div(dst, &spread, &divisor)
}

// SqrtAtScale sets dst to the square root of x, which is not negative, at x's own scale.
func SqrtAtScale(dst, x *apd.Decimal) error {
	if !finite(x) {
		dst.Set(x)
		return nil
	}
	sqrt(dst, x, scaleOf(x))
	return nil
}
