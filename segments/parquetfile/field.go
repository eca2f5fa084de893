// Package parquetfile stores one table of vectors as one plain Parquet file
// with one row group, and reads it back a column at a time.
//
// It assembles pages from parquet-go's encodings and metadata types, and not
// through that library's writer, which takes values one by one and would hash
// coded text again. Any Parquet reader can read the files; this package reads
// only its own.
//
// Checksums form a chain: the caller keeps that of the footer, which holds
// those of the column chunks and bloom filters. No byte reaches a decoder
// before it is checked. Pages also carry Parquet's own CRCs, for other readers.
package parquetfile

import (
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// Field describes one column of a file.
type Field struct {
	// ID is the Parquet field_id, by which a column is found.
	ID   uint32
	Name string
	Type vector.Type
	// IDs is the id dictionary of an id column or of a Bitmap column. An id
	// column is stored as its unsigned 32-bit codes, with code 0 as a NULL.
	IDs *vector.Vector
	// Binary marks text that may be invalid UTF-8.
	Binary bool
	// Bloom asks for a bloom filter on an id column.
	Bloom bool
}

// class says how a field's values are converted to and from Parquet's.
type class uint8

const (
	unstorable  class = iota
	idCodes           // INT32, unsigned
	booleans          // BOOLEAN
	ints32            // INT32
	ints64            // INT64
	doubles           // DOUBLE
	decimals64        // INT64
	decimals128       // FIXED_LEN_BYTE_ARRAY(16)
	numerics          // BYTE_ARRAY: unconstrained numbers, as text
	texts             // BYTE_ARRAY
	sets              // BYTE_ARRAY, in idset's stored form
	blobs             // BYTE_ARRAY
)

var physicalTypes = [...]format.Type{
	idCodes: format.Int32, booleans: format.Boolean, ints32: format.Int32, ints64: format.Int64,
	doubles: format.Double, decimals64: format.Int64, decimals128: format.FixedLenByteArray,
	numerics: format.ByteArray, texts: format.ByteArray, sets: format.ByteArray, blobs: format.ByteArray,
}

var classes = map[vector.Kind]class{
	vector.Bool: booleans, vector.Int2: ints32, vector.Int4: ints32, vector.Date: ints32,
	vector.Int8: ints64, vector.Timestamp: ints64, vector.Timestamptz: ints64,
	vector.Float8: doubles, vector.Numeric: numerics, vector.Text: texts, vector.Bitmap: sets, vector.Blob: blobs,
}

func (f Field) class() class {
	switch {
	case f.IDs != nil && f.Type.Kind != vector.Bitmap:
		return idCodes
	case f.Type.Precision > vector.NarrowPrecision:
		return decimals128
	case f.Type.Precision > 0:
		return decimals64
	}
	return classes[f.Type.Kind]
}

// element returns the field's entry in the schema. Every column is optional,
// so that all the files of one table have one schema.
func (f Field) element() (format.SchemaElement, error) {
	class := f.class()
	e := format.SchemaElement{
		Name: f.Name, FieldID: int32(f.ID),
		Type: thrift.New(physicalTypes[class]), RepetitionType: thrift.New(format.Optional),
	}
	annotate := func(logical format.LogicalTypeValue, converted deprecated.ConvertedType) {
		e.LogicalType.Value, e.ConvertedType = logical, thrift.New(converted)
	}
	micros := format.TimeUnit{Value: &format.MicroSeconds{}}
	switch kind := f.Type.Kind; {
	case class == unstorable:
		return e, fault.New(fault.NotSupported, "storing values of type %s is not supported yet", f.Type)
	case class == idCodes:
		annotate(&format.IntType{BitWidth: 32}, deprecated.Uint32)
	case class == decimals64 || class == decimals128:
		precision, scale := int32(f.Type.Precision), int32(f.Type.Scale)
		annotate(&format.DecimalType{Precision: precision, Scale: scale}, deprecated.Decimal)
		e.Precision, e.Scale = thrift.New(precision), thrift.New(scale)
		e.TypeLength = thrift.Null[int32]{V: int128Size, Valid: class == decimals128}
	case class == numerics || class == texts && !f.Binary:
		annotate(&format.StringType{}, deprecated.UTF8)
	case kind == vector.Int2:
		annotate(&format.IntType{BitWidth: 16, IsSigned: true}, deprecated.Int16)
	case kind == vector.Int4:
		annotate(&format.IntType{BitWidth: 32, IsSigned: true}, deprecated.Int32)
	case kind == vector.Int8:
		annotate(&format.IntType{BitWidth: 64, IsSigned: true}, deprecated.Int64)
	case kind == vector.Date:
		annotate(&format.DateType{}, deprecated.Date)
	case kind == vector.Timestamp || kind == vector.Timestamptz:
		annotate(&format.TimestampType{IsAdjustedToUTC: kind == vector.Timestamptz, Unit: micros}, deprecated.TimestampMicros)
	}
	return e, nil
}

// storedType words a schema entry's type, for comparisons and messages.
func storedType(e format.SchemaElement) string {
	if e.LogicalType.Value == nil {
		return e.Type.V.String()
	}
	return e.Type.V.String() + " " + e.LogicalType.String()
}
