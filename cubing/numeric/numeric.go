// Package numeric does PostgreSQL's numeric arithmetic on apd.Decimal.
//
// A decimal's exponent is never positive: it is minus the number of digits that
// the value shows after the point. A result may alias an argument.
package numeric

import (
	"github.com/cockroachdb/apd/v3"

	"livecube/internal/fault"
)

// Pow10 has the powers of ten that fit an int64.
var Pow10 = func() (powers [19]int64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = 10 * powers[i-1]
	}
	return powers
}()

const (
	// MaxWhole bounds the digits before the point. It is under PostgreSQL's
	// 131,072, so that products stay in apd's range.
	MaxWhole = 40_000
	// MaxScale bounds the digits after the point, as in PostgreSQL.
	MaxScale = 16_383
	// An inexact result has minDigits significant digits, within maxShown decimals.
	minDigits = 16
	maxShown  = 1000
)

// Errors of arithmetic.
var (
	ErrOverflow       = fault.New(fault.NumericOutOfRange, "value overflows numeric format")
	ErrDivisionByZero = fault.New(fault.DivisionByZero, "division by zero")
)

// exact never rounds, and gives NaN rather than an error for Infinity - Infinity.
var exact = apd.Context{MaxExponent: apd.MaxExponent, MinExponent: apd.MinExponent}

func scaleOf(x *apd.Decimal) int { return -int(x.Exponent) }

// weight returns the power of ten of the first digit of a finite x, or 0 for zero.
func weight(x *apd.Decimal) int {
	if x.IsZero() {
		return 0
	}
	return int(x.NumDigits()) - 1 - scaleOf(x)
}

func finite(values ...*apd.Decimal) bool {
	for _, x := range values {
		if x.Form != apd.Finite {
			return false
		}
	}
	return true
}

// settle checks a result's range, and gives it its one spelling.
func settle(dst *apd.Decimal, err error) error {
	switch {
	case err != nil || finite(dst) && weight(dst) >= MaxWhole:
		return ErrOverflow
	case dst.Form == apd.Infinite:
		dst.Set(&apd.Decimal{Form: apd.Infinite, Negative: dst.Negative})
	case !finite(dst):
		dst.Set(&apd.Decimal{Form: apd.NaN})
	case dst.Exponent > 0 || scaleOf(dst) > MaxScale:
		Round(dst, dst, min(max(scaleOf(dst), 0), MaxScale))
	case dst.IsZero():
		dst.Negative = false
	}
	return nil
}

// Add sets dst to x + y.
func Add(dst, x, y *apd.Decimal) error {
	if a, b, ok := asSmall(x, y); ok && a.add(dst, b) {
		return nil
	}
	_, err := exact.Add(dst, x, y)
	return settle(dst, err)
}

// Sub sets dst to x - y.
func Sub(dst, x, y *apd.Decimal) error {
	if a, b, ok := asSmall(x, y); ok && a.add(dst, small{b.digits, b.scale, !b.negative}) {
		return nil
	}
	_, err := exact.Sub(dst, x, y)
	return settle(dst, err)
}

// Mul sets dst to x * y.
func Mul(dst, x, y *apd.Decimal) error {
	if a, b, ok := asSmall(x, y); ok && a.mul(dst, b) {
		return nil
	}
	_, err := exact.Mul(dst, x, y)
	return settle(dst, err)
}

// Div sets dst to x / y, rounded to the scale that PostgreSQL chooses.
func Div(dst, x, y *apd.Decimal) error {
	if !finite(x, y) || y.IsZero() {
		return divideSpecial(dst, x, y)
	}
	if a, b, ok := asSmall(x, y); ok {
		xPlace, xDigit := a.firstGroup()
		yPlace, yDigit := b.firstGroup()
		if a.div(dst, b, quotientScale(x, y, xPlace-yPlace, xDigit <= yDigit)) {
			return nil
		}
	}
	xPlace, xDigit := firstGroup(x)
	yPlace, yDigit := firstGroup(y)
	divide(dst, x, y, quotientScale(x, y, xPlace-yPlace, xDigit <= yDigit), halfUp)
	return settle(dst, nil)
}

// quotientScale follows PostgreSQL, which estimates a quotient from the places
// and the values of the first digits in base 10,000.
func quotientScale(x, y *apd.Decimal, places int, noGreater bool) int {
	if noGreater {
		places--
	}
	return shownScale(4*places, x, y)
}

// Quo sets dst to the whole part of x / y.
func Quo(dst, x, y *apd.Decimal) error {
	if !finite(x, y) || y.IsZero() {
		return divideSpecial(dst, x, y)
	}
	divide(dst, x, y, 0, down)
	return settle(dst, nil)
}

// Mod sets dst to the remainder of Quo.
func Mod(dst, x, y *apd.Decimal) error {
	switch {
	case x.Form == apd.NaN || y.Form == apd.NaN || !finite(x) && !y.IsZero():
		dst.Set(&apd.Decimal{Form: apd.NaN})
		return nil
	case !finite(y):
		dst.Set(x)
		return nil
	}
	var part apd.Decimal
	err := Quo(&part, x, y)
	if err == nil {
		err = Mul(&part, &part, y)
	}
	if err != nil {
		return err
	}
	return Sub(dst, x, &part)
}

func divideSpecial(dst, x, y *apd.Decimal) error {
	switch {
	case x.Form == apd.NaN || y.Form == apd.NaN || !finite(x) && !finite(y):
		dst.Set(&apd.Decimal{Form: apd.NaN})
	case y.IsZero():
		return ErrDivisionByZero
	case finite(x):
		dst.SetInt64(0)
	default:
		dst.Set(&apd.Decimal{Form: apd.Infinite, Negative: x.Negative != y.Negative})
	}
	return nil
}

// shownScale returns the scale of an inexact result of about some weight.
func shownScale(resultWeight int, arguments ...*apd.Decimal) int {
	scale := max(minDigits-resultWeight, 0)
	for _, x := range arguments {
		scale = max(scale, scaleOf(x))
	}
	return min(scale, maxShown)
}

// firstGroup returns the place and the value of x's first digit in base 10,000.
func firstGroup(x *apd.Decimal) (place int, digit int64) {
	place = weight(x) >> 2
	var first apd.Decimal
	divide(&first, x, apd.New(1, int32(4*place)), 0, down)
	return place, first.Coeff.Int64()
}
