package parquetfile

import (
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/cockroachdb/apd/v3"
	"github.com/parquet-go/parquet-go/format"

	"livecube/cubing/calendar"
	"livecube/cubing/value"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

const int128Size = 16

// prepareDecimals stores a flat vector as type t, which must hold it exactly.
func (e *encoder) prepareDecimals(v *vector.Vector, t vector.Type, physical format.Type) (*column, error) {
	if v.Wide == nil && v.Scale == t.Scale {
		return e.prepareIntegers(v, physical)
	}
	present, wide, narrow := resize(&e.present, v.Len), []decimal128.Num{}, e.ints[:0]
	var scratch apd.Decimal
	for i := range present {
		if present[i] = bit(!v.IsNull(i)); present[i] == 0 {
			continue
		}
		x, err := digitsOf(v.Decimal(i, &scratch), t)
		if err != nil {
			return nil, err
		}
		if wide = append(wide, x); fitsInt64(x) {
			narrow = append(narrow, int64(x.LowBits()))
		}
	}
	if len(narrow) == len(wide) {
		least, greatest := bounds(narrow)
		return e.integerColumn(present, narrow, least, greatest, physical)
	}
	encode := func(dst []byte, lo, hi int) ([]byte, error) { return appendInt128s(dst[:0], wide[lo:hi]...), nil }
	return &column{
		present: present, count: len(wide), layouts: []layout{{encoding: format.Plain, encode: encode}},
		min: appendInt128s(nil, slices.MinFunc(wide, decimal128.Num.Cmp)),
		max: appendInt128s(nil, slices.MaxFunc(wide, decimal128.Num.Cmp)),
	}, nil
}

// digitsOf returns x in units of t's last digit.
func digitsOf(x *apd.Decimal, t vector.Type) (decimal128.Num, error) {
	var scaled apd.Decimal
	exact := apd.BaseContext.WithPrecision(uint32(t.Precision))
	flags, err := exact.Quantize(&scaled, x, -int32(t.Scale))
	if err != nil || flags.Inexact() || scaled.Form != apd.Finite {
		return decimal128.Num{}, fault.New(fault.NumericOutOfRange, "%s cannot be stored as %s", x.Text('f'), t)
	}
	digits := decimal128.FromBigInt(scaled.Coeff.MathBigInt())
	if scaled.Negative {
		digits = digits.Negate()
	}
	return digits, nil
}

func fitsInt64(x decimal128.Num) bool { return x.HighBits() == int64(x.LowBits())>>63 }

func appendInt128s(dst []byte, values ...decimal128.Num) []byte {
	for _, x := range values {
		dst = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(x.HighBits())), x.LowBits())
	}
	return dst
}

// int128At reads what appendInt128s wrote.
func int128At(data []byte) decimal128.Num {
	return decimal128.New(int64(binary.BigEndian.Uint64(data)), binary.BigEndian.Uint64(data[8:]))
}

// setDecimals gives v its values, in narrow form if they all fit it.
func setDecimals(v *vector.Vector, digits []decimal128.Num) {
	if !slices.ContainsFunc(digits, func(x decimal128.Num) bool { return !fitsInt64(x) }) {
		v.Ints = make([]int64, len(digits))
		for i, x := range digits {
			v.Ints[i] = int64(x.LowBits())
		}
		return
	}
	v.Wide = make([]apd.Decimal, len(digits))
	for i, x := range digits {
		d := &v.Wide[i]
		d.Coeff.SetMathBigInt(x.Abs().BigInt())
		d.Negative, d.Exponent = x.Sign() < 0, -int32(v.Scale)
	}
}

// numericsToText spells out numbers that each have their own scale.
func numericsToText(v *vector.Vector) *vector.Vector {
	text := vector.New(vector.Text.Type(), v.Len)
	for i := range v.Len {
		if v.IsNull(i) {
			text.AppendNull()
			continue
		}
		text.Bytes = value.AppendText(text.Bytes, v, i, calendar.UTC)
		text.EndText()
	}
	return text
}

// numericsFromText returns the flat vector that numericsToText spelled out.
func numericsFromText(text *vector.Vector) (*vector.Vector, error) {
	if !text.IsFlat() {
		dict, err := numericsFromText(text.Dict)
		if err != nil {
			return nil, err
		}
		return vector.Coded(dict, text.Codes).Flatten(nil), nil
	}
	v := vector.New(vector.Numeric.Type(), text.Len)
	parser, err := value.NewParser(v.Type, value.Options{Zone: calendar.UTC})
	for i := 0; i < text.Len && err == nil; i++ {
		if text.IsNull(i) {
			v.AppendNull()
		} else {
			err = parser.Append(v, text.Text(i))
		}
	}
	return v, err
}
