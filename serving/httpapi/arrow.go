package httpapi

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/cockroachdb/apd/v3"

	"livecube/cubing/calendar"
	"livecube/cubing/value"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/serving/api"
)

// sqlTypeKey is the field metadata that holds a column's SQL type.
const sqlTypeKey = "livecube.type"

// arrowResult writes an Arrow IPC stream, a record batch for each batch.
type arrowResult struct {
	output
	zone    *calendar.Zone
	builder *array.RecordBuilder
	writer  *ipc.Writer
	// text is scratch space for one value.
	text []byte
}

func newArrowResult(x *exchange) encoder { return &arrowResult{output: output{x, api.MediaArrow}} }

func (r *arrowResult) Begin(names []string, types []vector.Type, zone *calendar.Zone) error {
	fields := make([]arrow.Field, len(names))
	for i, t := range types {
		fields[i] = arrow.Field{
			Name: names[i], Type: arrowType(t, zone), Nullable: true,
			Metadata: arrow.NewMetadata([]string{sqlTypeKey}, []string{t.String()}),
		}
	}
	schema := arrow.NewSchema(fields, nil)
	r.zone = zone
	r.builder = array.NewRecordBuilder(memory.DefaultAllocator, schema)
	r.writer = ipc.NewWriter(&r.out, ipc.WithSchema(schema))
	return nil
}

// arrowType returns a type that holds every value of t exactly. For a numeric
// with no precision, whose values each have their own scale, only text does.
func arrowType(t vector.Type, zone *calendar.Zone) arrow.DataType {
	switch t.Kind {
	case vector.Bool:
		return arrow.FixedWidthTypes.Boolean
	case vector.Int2:
		return arrow.PrimitiveTypes.Int16
	case vector.Int4:
		return arrow.PrimitiveTypes.Int32
	case vector.Int8:
		return arrow.PrimitiveTypes.Int64
	case vector.Float8:
		return arrow.PrimitiveTypes.Float64
	case vector.Numeric:
		if t.Precision > 0 && max(t.Precision, t.Scale) <= decimal128.MaxPrecision {
			return &arrow.Decimal128Type{Precision: int32(max(t.Precision, t.Scale)), Scale: int32(t.Scale)}
		}
	case vector.Date:
		return arrow.FixedWidthTypes.Date32
	case vector.Timestamp:
		return &arrow.TimestampType{Unit: arrow.Microsecond}
	case vector.Timestamptz:
		return &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: zone.Name()}
	case vector.Interval:
		return arrow.FixedWidthTypes.MonthDayNanoInterval
	case vector.Array, vector.Bitmap:
		return arrow.ListOf(arrowType(t.Elem.Type(), zone))
	}
	return arrow.BinaryTypes.String
}

func (r *arrowResult) Write(rows *vector.Batch) error {
	if rows.Len == 0 {
		return nil
	}
	r.builder.Reserve(rows.Len)
	for i, column := range rows.Cols {
		for row := range rows.Len {
			if err := r.appendValue(r.builder.Field(i), column, row); err != nil {
				return fmt.Errorf("column %q: %w", r.builder.Schema().Field(i).Name, err)
			}
		}
	}
	batch := r.builder.NewRecordBatch()
	defer batch.Release()
	if err := r.writer.Write(batch); err != nil {
		return err
	}
	return r.spill()
}

func (r *arrowResult) appendValue(to array.Builder, v *vector.Vector, row int) error {
	v, row = v.Resolve(row)
	if v.IsNull(row) {
		to.AppendNull()
		return nil
	}
	switch to := to.(type) {
	case *array.BooleanBuilder:
		to.Append(v.Ints[row] != 0)
	case *array.Int16Builder:
		to.Append(int16(v.Ints[row]))
	case *array.Int32Builder:
		to.Append(int32(v.Ints[row]))
	case *array.Int64Builder:
		to.Append(v.Ints[row])
	case *array.Float64Builder:
		to.Append(v.Floats[row])
	case *array.TimestampBuilder:
		to.Append(arrow.Timestamp(v.Ints[row]))
	case *array.Date32Builder:
		to.Append(arrow.Date32(v.Ints[row]))
	case *array.Decimal128Builder:
		digits, ok := decimalDigits(v, row, to.Type().(*arrow.Decimal128Type).Scale)
		if !ok {
			return r.unfit(to, v, row)
		}
		to.Append(digits)
	case *array.MonthDayNanoIntervalBuilder:
		span := v.Spans[row]
		if span.Micros > math.MaxInt64/1000 || span.Micros < math.MinInt64/1000 {
			return r.unfit(to, v, row)
		}
		to.Append(arrow.MonthDayNanoInterval{Months: span.Months, Days: span.Days, Nanoseconds: span.Micros * 1000})
	case *array.StringBuilder:
		r.text = value.AppendText(r.text[:0], v, row, r.zone)
		to.BinaryBuilder.Append(r.text)
	case *array.ListBuilder:
		to.Append(true)
		return r.appendElements(to.ValueBuilder(), v, row)
	}
	return nil
}

// appendElements appends an array's elements, or a bitmap's ids.
func (r *arrowResult) appendElements(to array.Builder, v *vector.Vector, row int) error {
	elements := value.Elements(v, row)
	for i := range elements.Len {
		if err := r.appendValue(to, elements, i); err != nil {
			return err
		}
	}
	return nil
}

// decimalDigits returns a numeric times 10^scale, if that is a 128-bit integer.
func decimalDigits(v *vector.Vector, row int, scale int32) (digits decimal128.Num, ok bool) {
	if v.Wide == nil && int32(v.Scale) == scale {
		return decimal128.FromI64(v.Ints[row]), true
	}
	var scratch, scaled apd.Decimal
	condition, err := exactDecimals.Quantize(&scaled, v.Decimal(row, &scratch), -scale)
	if err != nil || condition.Inexact() || scaled.Form != apd.Finite {
		return digits, false
	}
	digits = decimal128.FromBigInt(scaled.Coeff.MathBigInt())
	if scaled.Negative {
		digits = digits.Negate()
	}
	return digits, true
}

var exactDecimals = apd.BaseContext.WithPrecision(decimal128.MaxPrecision)

func (r *arrowResult) unfit(to array.Builder, v *vector.Vector, row int) error {
	return fault.New(fault.NumericOutOfRange, "%s does not fit Arrow's %s", value.AppendText(nil, v, row, r.zone), to.Type()).
		WithHint("cast the column to text")
}

func (r *arrowResult) end(stats api.Stats) error {
	if err := r.writer.Close(); err != nil {
		return err
	}
	return r.finishWithStats(stats)
}

// abandon begins a message that never ends, because Arrow's readers take a
// stream that stops between messages for a whole one.
func (r *arrowResult) abandon() {
	const continuation, longerThanAnyError = 0xFFFFFFFF, 2 * longestRequest
	r.out = binary.LittleEndian.AppendUint32(r.out, continuation)
	r.out = binary.LittleEndian.AppendUint32(r.out, longerThanAnyError)
}
