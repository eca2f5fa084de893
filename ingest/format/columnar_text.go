package format

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// appendText appends a value that is not NULL, with all its digits. A nested one
// is written as JSON. Once dst is longer than limit, the rest may be left out.
func appendText(dst []byte, values arrow.Array, i, limit int) []byte {
	room := max(0, limit+1-len(dst))
	switch values := values.(type) {
	case array.StringLike:
		text := values.Value(i)
		return append(dst, text[:min(len(text), room)]...)
	case interface{ Value(int) []byte }:
		text := values.Value(i)
		return append(dst, text[:min(len(text), room)]...)
	case *array.Int32:
		return strconv.AppendInt(dst, int64(values.Value(i)), 10)
	case *array.Int64:
		return strconv.AppendInt(dst, values.Value(i), 10)
	case *array.Uint64:
		return strconv.AppendUint(dst, values.Value(i), 10)
	case *array.Float32:
		return appendFloat(dst, float64(values.Value(i)), 32)
	case *array.Float64:
		return appendFloat(dst, values.Value(i), 64)
	case *array.Struct, array.ListLike, array.Union:
		return appendJSON(dst, values, i, limit)
	}
	if t, ok := values.DataType().(arrow.DecimalType); ok {
		var digits [24]byte
		return appendDecimal(dst, appendUnscaled(digits[:0], values, i), int(t.GetScale()))
	}
	if read := timesOf(values); read != nil {
		return read(i).appendText(dst)
	}
	return append(dst, values.ValueStr(i)...)
}

func floatAt(values arrow.Array, i int) (x float64, ok bool) {
	switch values := values.(type) {
	case *array.Float32:
		return float64(values.Value(i)), true
	case *array.Float64:
		return values.Value(i), true
	}
	return 0, false
}

// appendFloat appends the fewest digits that identify a float, so that 0.1 is
// 0.1 in any width. It uses an exponent where PostgreSQL does.
func appendFloat(dst []byte, x float64, bits int) []byte {
	if size := math.Abs(x); size == 0 || size >= 1e-4 && size < 1e15 {
		return strconv.AppendFloat(dst, x, 'f', -1, bits)
	}
	return strconv.AppendFloat(dst, x, 'e', -1, bits)
}

// appendUnscaled appends a decimal's digits.
func appendUnscaled(dst []byte, values arrow.Array, i int) []byte {
	switch values := values.(type) {
	case *array.Decimal32:
		return strconv.AppendInt(dst, int64(values.Value(i)), 10)
	case *array.Decimal64:
		return strconv.AppendInt(dst, int64(values.Value(i)), 10)
	case *array.Decimal128:
		n := values.Value(i)
		if low := int64(n.LowBits()); n.HighBits() == low>>63 {
			return strconv.AppendInt(dst, low, 10)
		}
		return append(dst, n.BigInt().String()...)
	}
	return append(dst, values.(*array.Decimal256).Value(i).BigInt().String()...)
}

// widestDecimal is the number of digits in 256 bits.
const widestDecimal = 77

// appendDecimal appends digits / 10^scale.
func appendDecimal(dst, digits []byte, scale int) []byte {
	if scale < 0 || scale > widestDecimal {
		return strconv.AppendInt(append(append(dst, digits...), 'e'), int64(-scale), 10)
	}
	if digits[0] == '-' {
		dst, digits = append(dst, '-'), digits[1:]
	}
	whole := len(digits) - scale
	if whole <= 0 {
		return append(append(append(dst, "0."...), strings.Repeat("0", -whole)...), digits...)
	}
	if dst = append(dst, digits[:whole]...); scale > 0 {
		dst = append(append(dst, '.'), digits[whole:]...)
	}
	return dst
}

func (t arrowTime) appendText(dst []byte) []byte {
	layout := "2006-01-02T15:04:05.999999"
	switch {
	case !t.inRange():
		return append(dst, "a time out of range"...)
	case t.date:
		layout = time.DateOnly
	case t.instant:
		layout += "Z"
	}
	return time.UnixMicro(t.micros).UTC().AppendFormat(dst, layout)
}

// appendJSON appends any value. Once dst is longer than limit, the rest is left out.
func appendJSON(dst []byte, values arrow.Array, i, limit int) []byte {
	at := [1]int{i}
	if values = unwrap(values, at[:]); at[0] == null {
		return append(dst, "null"...)
	}
	i = at[0]
	switch values := values.(type) {
	case *array.Struct:
		t := values.DataType().(*arrow.StructType)
		return appendAll(dst, "{}", 0, values.NumField(), limit, func(dst []byte, field int) []byte {
			return appendJSON(append(appendQuoted(dst, t.Field(field).Name), ':'), values.Field(field), i, limit)
		})
	case *array.Map:
		start, end := values.ValueOffsets(i)
		return appendAll(dst, "{}", int(start), int(end), limit, func(dst []byte, entry int) []byte {
			key := appendText(nil, values.Keys(), entry, limit-len(dst))
			return appendJSON(append(appendQuoted(dst, string(key)), ':'), values.Items(), entry, limit)
		})
	case array.ListLike:
		start, end := values.ValueOffsets(i)
		return appendAll(dst, "[]", int(start), int(end), limit, func(dst []byte, element int) []byte {
			return appendJSON(dst, values.ListValues(), element, limit)
		})
	case *array.DenseUnion:
		return appendJSON(dst, values.Field(values.ChildID(i)), int(values.ValueOffset(i)), limit)
	case *array.SparseUnion:
		return appendJSON(dst, values.Field(values.ChildID(i)), i, limit)
	}
	text, id := appendText(nil, values, i, limit-len(dst)), values.DataType().ID()
	if (id == arrow.BOOL || arrow.IsInteger(id) || arrow.IsFloating(id) || arrow.IsDecimal(id)) && json.Valid(text) {
		return append(dst, text...)
	}
	return appendQuoted(dst, string(text))
}

// appendAll appends items from to to, with commas between them and brackets round them.
func appendAll(dst []byte, brackets string, from, to, limit int, appendItem func([]byte, int) []byte) []byte {
	dst = append(dst, brackets[0])
	for i := from; i < to && len(dst) <= limit; i++ {
		if i > from {
			dst = append(dst, ',')
		}
		dst = appendItem(dst, i)
	}
	return append(dst, brackets[1])
}

// appendQuoted appends a JSON string. Bytes that are not UTF-8 stay as they are,
// so that they make their row bad.
func appendQuoted(dst []byte, text string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	for _, c := range []byte(text) {
		switch {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}

// rowAsJSON returns a row as an object, cut to limit bytes.
func rowAsJSON(batch arrow.RecordBatch, row, limit int) []byte {
	text := appendAll(nil, "{}", 0, int(batch.NumCols()), limit, func(dst []byte, column int) []byte {
		return appendJSON(append(appendQuoted(dst, batch.ColumnName(column)), ':'), batch.Column(column), row, limit)
	})
	return text[:min(len(text), limit)]
}
