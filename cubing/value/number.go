package value

import (
	"errors"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"livecube/cubing/numeric"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// plainNumber reads the usual spelling of a number, digits / 10^scale, if the
// digits fit an int64. Other spellings take the general way.
func plainNumber(text []byte) (digits int64, scale int, ok bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	for i, c := range text {
		switch {
		case isDigit(c):
			digits = digits*10 + int64(c-'0')
		case c == '.' && scale == 0 && i > 0 && i < len(text)-1:
			scale = len(text) - i - 1
		default:
			return 0, 0, false
		}
	}
	// Up to 19 digits cannot wrap round twice, so too many show as a minus.
	ok = len(text) > 0 && len(text) <= 19+vector.Bit(scale > 0) && digits >= 0
	if negative {
		digits = -digits
	}
	return digits, scale, ok
}

// shifted returns digits * 10^shift, with halves rounded away from zero, if
// that has at most precision digits. precision is at most 18.
func shifted(digits int64, shift, precision int) (n int64, ok bool) {
	if shift >= 0 {
		if shift > precision {
			return 0, digits == 0
		}
		return digits * numeric.Pow10[shift], max(digits, -digits) < numeric.Pow10[precision-shift]
	}
	if -shift > len(numeric.Pow10) {
		return 0, true
	}
	tenths := digits / numeric.Pow10[-shift-1]
	n = tenths/10 + tenths%10/5
	return n, max(n, -n) < numeric.Pow10[precision]
}

// decimal reads any spelling of a numeric.
func (p *Parser) decimal(dst *apd.Decimal, text []byte) error {
	number := strings.ToLower(string(trim(text)))
	unsigned := strings.TrimPrefix(strings.TrimPrefix(number, "-"), "+")
	word := number == "nan" || unsigned == "inf" || unsigned == "infinity"
	mantissa, _, _ := strings.Cut(unsigned, "e")
	if !word && (strings.Trim(mantissa, "0123456789.") != "" || strings.ContainsAny(mantissa, "+-") || len(number)-len(unsigned) > 1) {
		return p.invalid(text)
	}
	ok, err := numeric.Parse(dst, number)
	if !ok {
		return p.invalid(text)
	}
	if err != nil {
		return fault.New(fault.NumericOutOfRange, "%w: %s", err, quoted(text))
	}
	return nil
}

func (p *Parser) appendInteger(dst *vector.Vector, text []byte) error {
	n, scale, ok := plainNumber(text)
	if ok && scale > 0 {
		ok, n = p.lenient && n%numeric.Pow10[scale] == 0, n/numeric.Pow10[scale]
	}
	if !ok {
		var err error
		if n, err = p.oddInteger(text); err != nil {
			return err
		}
	}
	if low, high := numeric.IntRange(p.typ.Kind); n < low || n > high {
		return p.outOfRange(text)
	}
	dst.AppendInt(n)
	return nil
}

// oddInteger reads the spellings that plainNumber leaves.
func (p *Parser) oddInteger(text []byte) (int64, error) {
	n, err := strconv.ParseInt(string(trim(text)), 10, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		var exact, whole apd.Decimal
		if !p.lenient || p.decimal(&exact, text) != nil || exact.Form != apd.Finite {
			return 0, p.invalid(text)
		}
		if numeric.Trunc(&whole, &exact, 0); whole.Cmp(&exact) != 0 {
			return 0, p.invalid(text)
		}
		n, err = numeric.ToInt(&whole, vector.Int8)
	}
	if err != nil {
		return 0, p.outOfRange(text)
	}
	return n, nil
}

func (p *Parser) outOfRange(text []byte) error {
	return fault.New(fault.NumericOutOfRange, "value %s is out of range for type %s", quoted(text), p.typ.Kind)
}

func (p *Parser) appendNumeric(dst *vector.Vector, text []byte) error {
	digits, scale, ok := plainNumber(text)
	if ok && p.typ.Precision > 0 {
		digits, ok = shifted(digits, int(p.typ.Scale)-scale, min(int(p.typ.Precision), vector.NarrowPrecision))
		scale = int(p.typ.Scale)
	}
	if !ok {
		return p.appendOddNumeric(dst, text)
	}
	dst.AppendScaled(digits, uint8(scale))
	return nil
}

func (p *Parser) appendOddNumeric(dst *vector.Vector, text []byte) error {
	var x apd.Decimal
	if err := p.decimal(&x, text); err != nil {
		return err
	}
	if p.lenient && p.typ.Precision > 0 && x.Form == apd.NaN { // Parquet's decimals have no NaN
		return p.invalid(text)
	}
	if err := numeric.Fit(&x, &x, p.typ); err != nil {
		return fault.New(fault.NumericOutOfRange, "%w, and %s is not", err, quoted(text))
	}
	dst.AppendDecimal(&x)
	return nil
}

func (p *Parser) appendFloat(dst *vector.Vector, text []byte) error {
	// Both sides of the division are exact floats, so it rounds correctly.
	if digits, scale, ok := plainNumber(text); ok && max(digits, -digits) <= 1<<53 && (digits != 0 || text[0] != '-') {
		dst.AppendFloat(float64(digits) / float64(numeric.Pow10[scale]))
		return nil
	}
	number := string(trim(text))
	x, err := strconv.ParseFloat(number, 64)
	if errors.Is(err, strconv.ErrSyntax) || strings.ContainsAny(number, "_xX") {
		return p.invalid(text)
	}
	if x == 0 {
		if mantissa, _, _ := strings.Cut(strings.ToLower(number), "e"); strings.ContainsAny(mantissa, "123456789") {
			err = strconv.ErrRange
		}
	}
	if err != nil {
		return p.outOfRange(text)
	}
	dst.AppendFloat(x)
	return nil
}
