package parquetfile

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/zeebo/xxh3"

	"livecube/cubing/vector"
	"livecube/internal/fault"
)

const (
	magic       = "PAR1"
	trailerSize = 4 + len(magic) // the footer's length, and the magic again

	// versionKey names the version of this package's format in a file's metadata.
	versionKey = "livecube.format"
	version    = "1"
	// Keys in a column chunk's metadata, for the XXH3-64 in hexadecimal of its
	// pages, headers included, and of its bloom filter.
	pagesSumKey = "xxh3"
	bloomSumKey = "bloom.xxh3"
)

var protocol = new(thrift.CompactProtocol)

// encoder holds the buffers for writing one file at a time.
type encoder struct {
	compressor
	file []byte

	// For the column being written.
	present []byte
	ints    []int64
	codes   []uint32
	uses    []int32
	indexes []int32
	text    byteArrays
	seen    []uint64 // all zero between columns

	// For the page being written.
	narrow                []int32
	levels, values, extra []byte
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

// Encode returns a file that holds the columns, and the checksum that Open
// needs. The columns have any form and equal lengths. It is goroutine-safe.
func Encode(fields []Field, columns []*vector.Vector, metadata map[string]string) (data []byte, footerSum uint64, err error) {
	if err := checkTable(fields, columns); err != nil {
		return nil, 0, err
	}
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	e.file = append(e.file[:0], magic...)

	footer := newFooter(len(fields), columns[0].Len, metadata)
	for i, field := range fields {
		if err := e.addColumn(footer, field, columns[i]); err != nil {
			return nil, 0, fmt.Errorf("cannot store column %s: %w", field.Name, err)
		}
	}
	start := len(e.file)
	if err := e.appendThrift(footer); err != nil {
		return nil, 0, err
	}
	e.file = binary.LittleEndian.AppendUint32(e.file, uint32(len(e.file)-start))
	e.file = append(e.file, magic...)
	return slices.Clone(e.file), xxh3.Hash(e.file[start:]), nil
}

func checkTable(fields []Field, columns []*vector.Vector) error {
	if len(fields) == 0 || len(fields) != len(columns) {
		return fault.New(fault.Internal, "cannot store %d columns as %d fields", len(columns), len(fields))
	}
	taken := make(map[uint32]bool, len(fields))
	for i, field := range fields {
		switch v := columns[i]; {
		case taken[field.ID]:
			return fault.New(fault.Internal, "two fields have the id %d", field.ID)
		case v.Len != columns[0].Len:
			return fault.New(fault.Internal, "column %s has %d rows, not %d", field.Name, v.Len, columns[0].Len)
		case v.Type.Kind != field.Type.Kind:
			return fault.New(fault.Internal, "column %s has type %s, not %s", field.Name, v.Type, field.Type)
		}
		taken[field.ID] = true
	}
	return nil
}

// newFooter describes a file that has no columns yet. One without rows has no
// row group either.
func newFooter(columns, rows int, metadata map[string]string) *format.FileMetaData {
	footer := &format.FileMetaData{
		Version: 2, CreatedBy: "livecube", NumRows: int64(rows),
		Schema:           []format.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(columns))}},
		RowGroups:        []format.RowGroup{},
		KeyValueMetadata: []format.KeyValue{{Key: versionKey, Value: version}},
	}
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		footer.KeyValueMetadata = append(footer.KeyValueMetadata, format.KeyValue{Key: key, Value: metadata[key]})
	}
	if rows > 0 {
		footer.RowGroups = append(footer.RowGroups, format.RowGroup{NumRows: int64(rows), Columns: make([]format.ColumnChunk, 0, columns)})
	}
	return footer
}

// addColumn writes v's pages and bloom filter, and enters them in the footer.
func (e *encoder) addColumn(footer *format.FileMetaData, field Field, v *vector.Vector) error {
	element, err := field.element()
	if err != nil {
		return err
	}
	footer.Schema = append(footer.Schema, element)
	footer.ColumnOrders = append(footer.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
	if v.Len == 0 {
		return nil
	}
	c, err := e.prepare(field, v)
	if err != nil {
		return err
	}
	chunk := format.ColumnMetaData{
		Type: element.Type.V, PathInSchema: []string{field.Name}, Codec: format.Zstd, NumValues: int64(v.Len),
		Statistics: format.Statistics{NullCount: int64(v.Len - c.count), MinValue: c.min, MaxValue: c.max},
	}
	start := len(e.file)
	if err := e.appendPages(&chunk, c, v.Len); err != nil {
		return err
	}
	chunk.TotalCompressedSize = int64(len(e.file) - start)
	noteSum(&chunk, pagesSumKey, e.file[start:])
	if field.Bloom && field.class() == idCodes && v.Codes != nil {
		if err := e.appendBloom(&chunk, v.Codes); err != nil {
			return err
		}
	}
	group := &footer.RowGroups[0]
	group.Columns = append(group.Columns, format.ColumnChunk{MetaData: chunk})
	group.TotalByteSize += chunk.TotalUncompressedSize
	return nil
}

// prepare converts a vector to Parquet's values. The result borrows from v and e.
func (e *encoder) prepare(field Field, v *vector.Vector) (*column, error) {
	switch class := field.class(); class {
	case idCodes:
		return e.prepareIDs(v, field.IDs)
	case texts:
		return e.prepareText(v)
	case numerics:
		return e.prepareText(numericsToText(v))
	case blobs:
		return e.prepareArrays(v, appendBytes)
	case sets:
		return e.prepareSets(v)
	case decimals64, decimals128:
		return e.prepareDecimals(v.Flatten(nil), field.Type, physicalTypes[class])
	case doubles:
		return e.prepareDoubles(v.Flatten(nil)), nil
	case booleans:
		return e.prepareBooleans(v.Flatten(nil)), nil
	default:
		return e.prepareIntegers(v.Flatten(nil), physicalTypes[class])
	}
}

func noteSum(chunk *format.ColumnMetaData, key string, data []byte) {
	chunk.KeyValueMetadata = append(chunk.KeyValueMetadata, format.KeyValue{Key: key, Value: checksum(data)})
}

func checksum(data []byte) string { return strconv.FormatUint(xxh3.Hash(data), 16) }

func (e *encoder) appendThrift(structure any) error {
	data, err := thrift.Marshal(protocol, structure)
	e.file = append(e.file, data...)
	return err
}

// resize gives a reused buffer n elements, whose values are arbitrary.
func resize[T any](buffer *[]T, n int) []T {
	*buffer = slices.Grow((*buffer)[:0], n)[:n]
	return *buffer
}
