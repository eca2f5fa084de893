package parquetfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/zeebo/xxh3"

	"livecube/internal/fault"
)

// tailSize is read from a file's end at once. It holds the footer of up to
// about fifty columns; a longer one takes a second read.
const tailSize = 8 << 10

// File is an open file. It is immutable and goroutine-safe.
type File struct {
	r        io.ReaderAt
	size     int64
	rows     int
	columns  map[uint32]storedColumn
	metadata []format.KeyValue
}

// storedColumn is what a reader needs of the footer's entry for a column.
type storedColumn struct {
	typeName     string
	nulls        int
	unpackedSize int // of the pages
	pages, bloom extent
}

// extent is a part of a file, with its checksum.
type extent struct {
	offset, size int64
	sum          string
}

// Open reads the footer of a file that Encode made, and checks it against the
// footerSum that Encode returned. r must stay open while the File is in use.
// Here and in File's methods, damage is fault.Corrupt.
func Open(r io.ReaderAt, size int64, footerSum uint64) (*File, error) {
	f := &File{r: r, size: size}
	data, err := f.readFooter()
	if err != nil {
		return nil, err
	}
	if xxh3.Hash(data) != footerSum {
		return nil, damaged("its footer fails its checksum")
	}
	var footer format.FileMetaData
	if _, err := decodeThrift(data, &footer); err != nil {
		return nil, damaged("its footer is malformed: %w", err)
	}
	if found := lookUp(footer.KeyValueMetadata, versionKey); found != version {
		return nil, fault.New(fault.NotSupported, "the Parquet file has format version %q, and this program reads version %s", found, version).
			WithHint("Run the version of livecube that wrote the file, or a later one.")
	}
	if err := f.index(&footer); err != nil {
		return nil, err
	}
	return f, nil
}

// readFooter returns the footer with the trailer that follows it.
func (f *File) readFooter() ([]byte, error) {
	if f.size < int64(len(magic)+trailerSize) {
		return nil, damaged("it has only %d bytes", f.size)
	}
	tail := make([]byte, min(f.size, tailSize))
	if err := f.readAt(tail, f.size-int64(len(tail))); err != nil {
		return nil, err
	}
	trailer := tail[len(tail)-trailerSize:]
	size := int64(binary.LittleEndian.Uint32(trailer)) + int64(trailerSize)
	switch {
	case string(trailer[4:]) != magic || size > f.size:
		return nil, damaged("it does not end in a footer")
	case size <= int64(len(tail)):
		return tail[int64(len(tail))-size:], nil
	}
	tail = make([]byte, size)
	return tail, f.readAt(tail, f.size-size)
}

// index keeps what reading needs from the footer.
func (f *File) index(footer *format.FileMetaData) error {
	f.rows, f.metadata = int(footer.NumRows), footer.KeyValueMetadata
	fields := footer.Schema[min(1, len(footer.Schema)):]
	if f.rows < 0 || f.rows > 0 && (len(footer.RowGroups) != 1 || len(footer.RowGroups[0].Columns) != len(fields)) {
		return damaged("its row group does not match its schema")
	}
	f.columns = make(map[uint32]storedColumn, len(fields))
	for i, field := range fields {
		stored := storedColumn{typeName: storedType(field)}
		if f.rows > 0 {
			chunk := &footer.RowGroups[0].Columns[i].MetaData
			stored.nulls, stored.unpackedSize = int(chunk.Statistics.NullCount), int(chunk.TotalUncompressedSize)
			stored.pages = extent{chunk.DataPageOffset, chunk.TotalCompressedSize, lookUp(chunk.KeyValueMetadata, pagesSumKey)}
			stored.bloom = extent{chunk.BloomFilterOffset, int64(chunk.BloomFilterLength), lookUp(chunk.KeyValueMetadata, bloomSumKey)}
			if chunk.DictionaryPageOffset != 0 {
				stored.pages.offset = chunk.DictionaryPageOffset
			}
		}
		f.columns[uint32(field.FieldID)] = stored
	}
	return nil
}

// Rows returns the number of rows.
func (f *File) Rows() int { return f.rows }

// Has reports whether the file has a column with the field id.
func (f *File) Has(id uint32) bool {
	_, ok := f.columns[id]
	return ok
}

// Metadata returns the value that Encode was given for key, or "".
func (f *File) Metadata(key string) string { return lookUp(f.metadata, key) }

// find returns the column that has field's id, which must have its type too.
func (f *File) find(field Field) (storedColumn, error) {
	stored, ok := f.columns[field.ID]
	if !ok {
		return stored, fault.New(fault.Corrupt, "the Parquet file lacks column %s (field id %d)", field.Name, field.ID)
	}
	element, err := field.element()
	if wanted := storedType(element); err == nil && wanted != stored.typeName {
		err = fault.New(fault.Corrupt, "the Parquet file has column %s as %s, not %s", field.Name, stored.typeName, wanted)
	}
	return stored, err
}

// read returns the checked bytes of an extent, in buffer.
func (f *File) read(buffer *[]byte, part extent) ([]byte, error) {
	if part.offset < 0 || part.size < 0 || part.size > f.size-part.offset {
		return nil, damaged("its data lies past its end")
	}
	data := resize(buffer, int(part.size))
	if err := f.readAt(data, part.offset); err != nil {
		return nil, err
	}
	if checksum(data) != part.sum {
		return nil, damaged("the %d bytes at offset %d fail their checksum", part.size, part.offset)
	}
	return data, nil
}

func (f *File) readAt(dst []byte, offset int64) error {
	switch n, err := f.r.ReadAt(dst, offset); {
	case n == len(dst):
		return nil
	case errors.Is(err, io.EOF):
		return damaged("it ends before offset %d", offset+int64(len(dst)))
	case fault.Is(err, fault.IO):
		return err
	default:
		return fault.New(fault.IO, "cannot read the Parquet file: %w", err)
	}
}

// decodeThrift fills structure from the start of data, and returns the rest.
func decodeThrift(data []byte, structure any) (rest []byte, err error) {
	r := protocol.NewReaderFromBytes(data)
	if err := thrift.NewDecoder(r).Decode(structure); err != nil {
		return nil, err
	}
	return data[r.BytesRead():], nil
}

func lookUp(pairs []format.KeyValue, key string) string {
	if i := slices.IndexFunc(pairs, func(pair format.KeyValue) bool { return pair.Key == key }); i >= 0 {
		return pairs[i].Value
	}
	return ""
}

func damaged(cause string, args ...any) error {
	return fault.New(fault.Corrupt, "the Parquet file is damaged: "+cause, args...)
}

func inColumn(field Field, err error) error { return fmt.Errorf("column %s: %w", field.Name, err) }
