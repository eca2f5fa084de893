package columnar

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/apache/thrift/lib/go/thrift"

	"livecube/cubing/vector"
)

const (
	// maxPageBytes and maxPageValues bound a page. Most writers stop at 1 MiB, and
	// DuckDB at 100 MB.
	maxPageBytes  = 256 << 20
	maxPageValues = 32 << 20
	// maxFixedBytes bounds the width of a fixed-size type, which costs memory even when NULL.
	maxFixedBytes = 4 << 10
)

// The ids of the fields that are checked, from parquet.thrift.
const (
	footerSchema                                            = 2
	elementLength, elementChildren                          = 2, 5
	pageKind, pageSize, pageStoredSize, pageCRC             = 1, 2, 3, 4
	pageData, pageDictionary, pageDataV2                    = 5, 7, 8
	headerValues, dataEncoding, dataDefinition, dataRepeats = 1, 2, 3, 4
	v2Encoding, v2DefinitionBytes, v2RepeatBytes, v2Packed  = 4, 5, 6, 7
)

// The kinds of page.
const dataPage, dictionaryPage, dataPageV2 = 0, 2, 3

// thriftStruct has the numbers, booleans and structs of a Thrift struct, by id.
type thriftStruct struct {
	numbers map[int16]int
	structs map[int16]thriftStruct
}

func newProtocol(transport thrift.TTransport) thrift.TProtocol {
	return thrift.NewTCompactProtocolConf(transport, &thrift.TConfiguration{MaxMessageSize: maxMetadataBytes})
}

// readStruct keeps structs to the given depth. onList, if not nil, reads the lists.
func readStruct(p thrift.TProtocol, depth int, onList func(id int16) error) (s thriftStruct, err error) {
	ctx := context.Background()
	s = thriftStruct{map[int16]int{}, map[int16]thriftStruct{}}
	for _, err = p.ReadStructBegin(ctx); err == nil; {
		var kind thrift.TType
		var id int16
		switch _, kind, id, err = p.ReadFieldBegin(ctx); {
		case err != nil:
		case kind == thrift.STOP:
			return s, p.ReadStructEnd(ctx)
		case kind == thrift.I32:
			var n int32
			n, err = p.ReadI32(ctx)
			s.numbers[id] = int(n)
		case kind == thrift.BOOL:
			var yes bool
			yes, err = p.ReadBool(ctx)
			s.numbers[id] = vector.Bit(yes)
		case kind == thrift.STRUCT && depth > 0:
			s.structs[id], err = readStruct(p, depth-1, nil)
		case kind == thrift.LIST && onList != nil:
			err = onList(id)
		default:
			err = p.Skip(ctx, kind)
		}
	}
	return s, err
}

// checkFooter checks the shape of the schema.
func checkFooter(file *io.SectionReader) error {
	footer, _, err := readFooter(file, ParquetMagic)
	if err != nil {
		return err
	}
	p := newProtocol(&thrift.TMemoryBuffer{Buffer: bytes.NewBuffer(footer)})
	_, err = readStruct(p, 0, func(id int16) error {
		if id == footerSchema {
			return checkSchema(p)
		}
		return p.Skip(context.Background(), thrift.LIST)
	})
	return err
}

// checkSchema reads a schema, which is a tree listed parents first.
func checkSchema(p thrift.TProtocol) error {
	_, count, err := p.ReadListBegin(context.Background())
	if err != nil {
		return err
	}
	var owed []int // for each open group, the children that it still lacks
	for range count {
		element, err := readStruct(p, 0, nil)
		if err != nil {
			return err
		}
		children := element.numbers[elementChildren]
		switch {
		case count > maxFields || len(owed) > maxDepth:
			return schemaTooLarge()
		case children < 0 || children >= count:
			return errors.New("a group has more fields than the schema")
		case element.numbers[elementLength] > maxFixedBytes:
			return pastLimit("a fixed-size type is wider than the limit of %d bytes", maxFixedBytes)
		case len(owed) > 0:
			owed[len(owed)-1]--
		}
		for owed = append(owed, children); len(owed) > 0 && owed[len(owed)-1] == 0; {
			owed = owed[:len(owed)-1]
		}
	}
	return nil
}

// pages is what a look at a column chunk's pages finds.
type pages struct {
	bytes int64 // when decompressed
	// keepCoded says to read the values as a dictionary array.
	keepCoded bool
}

// checkPages checks the counts and checksums of a column chunk's pages.
func (c *cursor) checkPages(chunk *metadata.ColumnChunkMetaData, column *schema.Column) (found pages, err error) {
	start := chunk.DataPageOffset()
	if dictionary := chunk.DictionaryPageOffset(); chunk.HasDictionaryPage() && dictionary > 0 && dictionary < start {
		start = dictionary
	}
	if start < 0 || start > c.source.Size() {
		return found, errors.New("it starts outside the file")
	}
	r := bufio.NewReader(io.NewSectionReader(c.source, start, c.source.Size()-start))
	p := newProtocol(&thrift.StreamTransport{Reader: r})
	for values := int64(0); values < chunk.NumValues(); {
		header, err := readStruct(p, 1, nil)
		if err != nil {
			return found, err
		}
		size, stored := header.numbers[pageSize], header.numbers[pageStoredSize]
		if min(size, stored) < 0 || int64(stored) > c.source.Size() {
			return found, errors.New("a page is larger than the file")
		}
		if max(size, stored) > maxPageBytes {
			return found, pastLimit("a Parquet page is larger than the limit of %d MiB", maxPageBytes>>20)
		}
		c.page = slices.Grow(c.page[:0], stored)[:stored]
		if _, err := io.ReadFull(r, c.page); err != nil {
			return found, err
		}
		if sum, has := header.numbers[pageCRC]; has && uint32(sum) != crc32.ChecksumIEEE(c.page) {
			return found, errors.New("a page does not match its checksum")
		}
		count, err := checkPage(c.page, header, column, chunk.Compression())
		if err != nil {
			return found, err
		}
		if values, found.bytes = values+int64(count), found.bytes+int64(size); header.numbers[pageKind] == dictionaryPage {
			found.keepCoded = isWorthKeeping(c.page, header, column, chunk.Compression())
		}
	}
	return found, nil
}

// isWorthKeeping reports whether a dictionary of plain text is small enough to be
// copied into each batch, which halves the cost of reading its column. The library
// would renumber one that repeats an entry, so that is ruled out too.
func isWorthKeeping(page []byte, header thriftStruct, column *schema.Column, codec compress.Compression) bool {
	const mostEntries, mostBytes = 4 << 10, 256 << 10
	entries, size := header.structs[pageDictionary].numbers[headerValues], header.numbers[pageSize]
	if entries < 1 || entries > mostEntries || size > mostBytes || len(column.ColumnPath()) > 1 ||
		column.MaxRepetitionLevel() > 0 || column.ConvertedType() != schema.ConvertedTypes.UTF8 {
		return false
	}
	page, err := decompress(codec, page, size)
	if err != nil {
		return false // the library will say why
	}
	distinct := make(map[string]bool, entries)
	for text, i := string(page), 0; i < len(text); {
		end := i + 4 + int(binary.LittleEndian.Uint32(page[i:]))
		if distinct[text[i:end]] {
			return false
		}
		distinct[text[i:end]], i = true, end
	}
	return true
}

// checkPage returns how many of the column's values a page has.
func checkPage(page []byte, header thriftStruct, column *schema.Column, codec compress.Compression) (values int, err error) {
	var data map[int16]int
	var encoding parquet.Encoding
	size, kind := header.numbers[pageSize], header.numbers[pageKind]
	switch kind {
	case dictionaryPage:
		if entries := header.structs[pageDictionary].numbers[headerValues]; entries > min(size, maxPageValues) {
			return 0, errors.New("a dictionary has more entries than bytes")
		}
		return 0, nil
	case dataPage:
		data = header.structs[pageData].numbers
		encoding = parquet.Encoding(data[dataEncoding])
	case dataPageV2:
		data = header.structs[pageDataV2].numbers
		encoding = parquet.Encoding(data[v2Encoding])
	default:
		return 0, nil
	}
	if values = data[headerValues]; values < 0 || values > maxPageValues {
		return 0, pastLimit("a Parquet page has more values than the limit of %d", maxPageValues)
	}
	if !isDelta(encoding) {
		return values, nil
	}
	if kind == dataPageV2 { // its levels come first, and are never compressed
		levels := data[v2DefinitionBytes] + data[v2RepeatBytes]
		page, size = page[levels:], size-levels
		if packed, stated := data[v2Packed]; stated && packed == 0 {
			codec = compress.Codecs.Uncompressed
		}
	}
	if page, err = decompress(codec, page, size); err != nil {
		return 0, err
	}
	if kind == dataPage {
		page = skipLevels(page, column.MaxRepetitionLevel(), data[dataRepeats], values)
		page = skipLevels(page, column.MaxDefinitionLevel(), data[dataDefinition], values)
	}
	return values, checkDelta(page, encoding)
}
