package format

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"livecube/cubing/vector"
)

// RowAsJSON returns a row of a batch as one JSON object.
func RowAsJSON(batch arrow.RecordBatch, row int) []byte { return rowAsJSON(batch, row, MaxRecordBytes) }

// DeclareColumnar tells visit the path of each field that is no struct, and the
// column type that suits it, or the zero Type if its values must decide.
func DeclareColumnar(fields []arrow.Field, above []string, visit func(path []string, t vector.Type)) {
	for _, f := range fields {
		path := append(slices.Clip(above), f.Name)
		if inner, ok := f.Type.(*arrow.StructType); ok {
			DeclareColumnar(inner.Fields(), path, visit)
		} else {
			visit(path, columnTypeOf(f.Type))
		}
	}
}

func columnTypeOf(t arrow.DataType) vector.Type {
	switch t := t.(type) {
	case *arrow.DictionaryType:
		return columnTypeOf(t.ValueType)
	case *arrow.TimestampType:
		if t.TimeZone == "" {
			return vector.Timestamp.Type()
		}
		return vector.Timestamptz.Type()
	case arrow.DecimalType:
		return vector.Type{Kind: vector.Numeric, Precision: uint8(t.GetPrecision()), Scale: uint8(t.GetScale())}
	}
	switch id := t.ID(); {
	case id == arrow.BOOL:
		return vector.Bool.Type()
	case id == arrow.DATE32 || id == arrow.DATE64:
		return vector.Date.Type()
	case id == arrow.INT8 || id == arrow.UINT8 || id == arrow.INT16 || id == arrow.UINT16 || id == arrow.INT32:
		return vector.Int4.Type()
	case arrow.IsInteger(id):
		return vector.Int8.Type()
	case arrow.IsFloating(id):
		return vector.Float8.Type()
	case arrow.IsBaseBinary(id) || id == arrow.STRING_VIEW:
		return vector.Text.Type()
	}
	return vector.Type{}
}
