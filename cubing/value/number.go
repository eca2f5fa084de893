package value

import (
	"bytes"
	"errors"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"livecube/cubing/numeric"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// plainNumber reads the usual spelling of a number, digits / 10^scale, if it has
// at most 18 digits. Other spellings take the general way.
func plainNumber(text []byte) (digits int64, scale int, ok bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	point := -1
	for i, c := range text {
		switch {
		case isDigit(c):
			digits = digits*10 + int64(c-'0')
		case c == '.' && point < 0 && i > 0:
			point, scale = i, len(text)-i-1
		default:
			return 0, 0, false
		}
	}
	if negative {
		digits = -digits
	}
	return digits, scale, len(text) > 0 && len(text) <= vector.NarrowPrecision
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
	return err
}

func (p *Parser) appendInteger(dst *vector.Vector, text []byte) error {
	n, _, ok := plainNumber(text)
	var err error
	if !ok || bytes.IndexByte(text, '.') >= 0 {
		n, err = strconv.ParseInt(string(trim(text)), 10, 64)
	}
	if errors.Is(err, strconv.ErrSyntax) {
		var exact, whole apd.Decimal
		if !p.lenient || p.decimal(&exact, text) != nil || exact.Form != apd.Finite {
			return p.invalid(text)
		}
		if numeric.Trunc(&whole, &exact, 0); whole.Cmp(&exact) != 0 {
			return p.invalid(text)
		}
		n, err = whole.Int64()
	}
	if low, high := numeric.IntRange(p.typ.Kind); err != nil || n < low || n > high {
		return fault.New(fault.NumericOutOfRange, "value %s is out of range for type %s", quoted(text), p.typ.Kind)
	}
	dst.AppendInt(n)
	return nil
}

func (p *Parser) appendNumeric(dst *vector.Vector, text []byte) error {
	if digits, scale, ok := plainNumber(text); ok {
		padding := int(p.typ.Scale) - scale
		room := min(int(p.typ.Precision), vector.NarrowPrecision) - padding
		switch {
		case p.typ.Precision == 0:
			dst.AppendScaled(digits, uint8(scale))
			return nil
		case padding >= 0 && room >= 0 && max(digits, -digits) < numeric.Pow10[room]:
			dst.AppendScaled(digits*numeric.Pow10[padding], p.typ.Scale)
			return nil
		}
	}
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
		return fault.New(fault.NumericOutOfRange, "%s is out of range for type double precision", quoted(text))
	}
	dst.AppendFloat(x)
	return nil
}
