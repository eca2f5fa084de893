package numeric

import (
	"encoding/binary"
	"math/bits"

	"github.com/cockroachdb/apd/v3"
)

// small is a decimal whose digits fit a word, as nearly all do. Arithmetic on
// those is several times quicker than on big integers. Each operation reports
// whether it could be done that way.
type small struct {
	digits   uint64
	scale    int
	negative bool
}

// maxSmallScale keeps every result far from the limits on scale.
const maxSmallScale = 40

func asSmall(x, y *apd.Decimal) (a, b small, ok bool) {
	if !finite(x, y) || !x.Coeff.IsUint64() || !y.Coeff.IsUint64() || uint(scaleOf(x)) > maxSmallScale || uint(scaleOf(y)) > maxSmallScale {
		return a, b, false
	}
	return small{x.Coeff.Uint64(), scaleOf(x), x.Negative}, small{y.Coeff.Uint64(), scaleOf(y), y.Negative}, true
}

func setDigits(dst *apd.Decimal, high, low uint64, scale int, negative bool) bool {
	if dst.Coeff.SetUint64(low); high != 0 {
		var digits [16]byte
		binary.BigEndian.PutUint64(digits[:], high)
		binary.BigEndian.PutUint64(digits[8:], low)
		dst.Coeff.SetBytes(digits[:])
	}
	dst.Form, dst.Exponent, dst.Negative = apd.Finite, int32(-scale), negative && high|low != 0
	return true
}

// shifted returns digits * 10^places in two words.
func shifted(digits uint64, places int) (high, low uint64, ok bool) {
	for low = digits; places > 0; places -= len(Pow10) - 1 {
		factor := uint64(Pow10[min(places, len(Pow10)-1)])
		lost, upper := bits.Mul64(high, factor)
		carried, lower := bits.Mul64(low, factor)
		upper, carry := bits.Add64(upper, carried, 0)
		if lost|carry != 0 {
			return 0, 0, false
		}
		high, low = upper, lower
	}
	return high, low, true
}

func (a small) add(dst *apd.Decimal, b small) bool {
	if a.scale > b.scale {
		a, b = b, a
	}
	high, low, ok := shifted(a.digits, b.scale-a.scale)
	switch {
	case !ok || high != 0:
		return false
	case a.negative == b.negative:
		low, high = bits.Add64(low, b.digits, 0)
		return setDigits(dst, high, low, b.scale, a.negative)
	case low >= b.digits:
		return setDigits(dst, 0, low-b.digits, b.scale, a.negative)
	}
	return setDigits(dst, 0, b.digits-low, b.scale, b.negative)
}

func (a small) mul(dst *apd.Decimal, b small) bool {
	high, low := bits.Mul64(a.digits, b.digits)
	return setDigits(dst, high, low, a.scale+b.scale, a.negative != b.negative)
}

// div rounds halves up. b is not zero.
func (a small) div(dst *apd.Decimal, b small, scale int) bool {
	places := scale - a.scale + b.scale
	high, low, ok := shifted(a.digits, places)
	if !ok || places < 0 {
		return false
	}
	low, rest := bits.Div64(high%b.digits, low, b.digits)
	if high /= b.digits; rest >= b.digits-rest {
		var carry uint64
		low, carry = bits.Add64(low, 1, 0)
		high += carry
	}
	return setDigits(dst, high, low, scale, a.negative != b.negative)
}

// firstGroup is the function of that name, for a small decimal.
func (a small) firstGroup() (place int, digit int64) {
	if a.digits == 0 {
		return 0, 0
	}
	length := 1
	for length < len(Pow10) && a.digits >= uint64(Pow10[length]) {
		length++
	}
	if length == len(Pow10) && a.digits >= 1e19 {
		length++
	}
	place = (length - 1 - a.scale) >> 2
	if below := a.scale + 4*place; below <= 0 {
		return place, int64(a.digits) * Pow10[-below]
	} else if below < len(Pow10) {
		return place, int64(a.digits / uint64(Pow10[below]))
	}
	return place, 1 // of twenty digits, the first
}
