package numeric

import (
	"errors"
	"math"
	"strconv"

	"github.com/cockroachdb/apd/v3"

	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// rounding says what becomes of the magnitude of an inexact quotient.
type rounding int

const (
	down rounding = iota
	halfUp
	up
)

var one = apd.New(1, 0)

func power(dst *apd.BigInt, n int) *apd.BigInt {
	if n < len(Pow10) {
		return dst.SetInt64(Pow10[n])
	}
	return dst.Exp(apd.NewBigInt(10), apd.NewBigInt(int64(n)), nil)
}

// divide sets dst to x / y at a scale. Both are finite, and y is not zero.
func divide(dst, x, y *apd.Decimal, scale int, mode rounding) {
	var top, bottom, factor, rest apd.BigInt
	top.Set(&x.Coeff)
	bottom.Set(&y.Coeff)
	if shift := scale - scaleOf(x) + scaleOf(y); shift >= 0 {
		top.Mul(&top, power(&factor, shift))
	} else {
		bottom.Mul(&bottom, power(&factor, -shift))
	}
	negative := x.Negative != y.Negative
	dst.Coeff.QuoRem(&top, &bottom, &rest)
	if rest.Sign() != 0 && (mode == up || mode == halfUp && rest.Lsh(&rest, 1).Cmp(&bottom) >= 0) {
		dst.Coeff.Add(&dst.Coeff, &one.Coeff)
	}
	if scale < 0 {
		dst.Coeff.Mul(&dst.Coeff, power(&factor, -scale))
	}
	dst.Form, dst.Exponent, dst.Negative = apd.Finite, int32(-max(scale, 0)), negative && dst.Coeff.Sign() != 0
}

func rescale(dst, x *apd.Decimal, scale int, mode rounding) {
	if finite(x) {
		divide(dst, x, one, min(max(scale, -MaxWhole-1), MaxScale), mode)
	} else {
		dst.Set(x)
	}
}

// Round sets dst to x at a scale, with halves going away from zero. A negative
// scale rounds to tens, hundreds and so on.
func Round(dst, x *apd.Decimal, scale int) { rescale(dst, x, scale, halfUp) }

// Trunc is Round toward zero.
func Trunc(dst, x *apd.Decimal, scale int) { rescale(dst, x, scale, down) }

// Floor sets dst to the greatest integer that is not above x.
func Floor(dst, x *apd.Decimal) { rescale(dst, x, 0, up*rounding(vector.Bit(x.Negative))) }

// Ceil sets dst to the least integer that is not below x.
func Ceil(dst, x *apd.Decimal) { rescale(dst, x, 0, up*rounding(vector.Bit(!x.Negative))) }

// Fit sets dst to x as a value of type t.
func Fit(dst, x *apd.Decimal, t vector.Type) error {
	if t.Precision == 0 || x.Form == apd.NaN {
		dst.Set(x)
		return nil
	}
	Round(dst, x, int(t.Scale))
	if !finite(dst) || dst.NumDigits() > int64(t.Precision) {
		return fault.New(fault.NumericOutOfRange, "numeric field overflow: a value of type %s must be less than 10^%d in magnitude",
			t, int(t.Precision)-int(t.Scale))
	}
	return nil
}

// Parse sets dst to a number in decimal or exponent notation, NaN or an
// infinity, and reports whether text is one.
func Parse(dst *apd.Decimal, text string) (ok bool, err error) {
	if len(text) > MaxWhole+MaxScale {
		return true, ErrOverflow
	}
	if _, _, err := exact.SetString(dst, text); err != nil {
		if _, floatErr := strconv.ParseFloat(text, 64); floatErr == nil || errors.Is(floatErr, strconv.ErrRange) {
			return true, ErrOverflow
		}
		return false, nil
	}
	if finite(dst) && scaleOf(dst) > MaxScale {
		return true, ErrOverflow
	}
	return true, settle(dst, nil)
}

// FromFloat sets dst to x's first 15 significant digits, as a cast does.
func FromFloat(dst *apd.Decimal, x float64) {
	_, _ = Parse(dst, strconv.FormatFloat(x, 'g', 15, 64)) // every float is in range
}

// ToFloat returns the float nearest to x.
func ToFloat(x *apd.Decimal) (float64, error) {
	f, err := x.Float64()
	if err != nil || f == 0 && !x.IsZero() {
		return 0, fault.New(fault.NumericOutOfRange, "%.40s is out of range for type double precision", x.Text('g'))
	}
	return f, nil
}

// IntRange returns the least and the greatest value of an integer kind.
func IntRange(kind vector.Kind) (low, high int64) {
	switch kind {
	case vector.Int2:
		return math.MinInt16, math.MaxInt16
	case vector.Int4:
		return math.MinInt32, math.MaxInt32
	}
	return math.MinInt64, math.MaxInt64
}

// ToInt rounds x to an integer of some kind.
func ToInt(x *apd.Decimal, kind vector.Kind) (int64, error) {
	if !finite(x) {
		return 0, fault.New(fault.NotSupported, "cannot convert %s to %s", x, kind)
	}
	var whole apd.Decimal
	Round(&whole, x, 0)
	n, err := whole.Int64()
	if low, high := IntRange(kind); err != nil || n < low || n > high {
		return 0, fault.New(fault.NumericOutOfRange, "%s out of range", kind)
	}
	return n, nil
}
