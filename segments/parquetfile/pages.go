package parquetfile

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"livecube/cubing/vector"
	"livecube/internal/fault"
)

const (
	// A page holds up to pageRows rows, and fewer where they would average
	// over pageBytes, so that its buffers stay in the processor's cache.
	pageRows  = 1 << 16
	pageBytes = 1 << 20
	// Layouts are tried on this fraction of a page.
	trialsPerPage = 16
	// minTrialValues is the size below which trials cost more than they save.
	minTrialValues = 64
)

// column is a vector converted to Parquet's values.
type column struct {
	// present holds the definition levels: 1 for a value, 0 for a NULL. It is
	// nil if there is no NULL.
	present []byte
	count   int // of values, which leaves out the NULLs
	bytes   int // in the values, if their sizes vary
	// layouts are the ways to encode the values, the quickest to read first.
	layouts  []layout
	min, max []byte // in plain encoding; nil if not kept
}

// layout is one way to encode a column's values.
type layout struct {
	encoding format.Encoding
	// encode overwrites dst with values lo to hi.
	encode func(dst []byte, lo, hi int) ([]byte, error)
	// dictionary is the dictionary page, of so many entries, for RLEDictionary.
	dictionary []byte
	entries    int
}

func (c *column) rowsPerPage(rows int) int {
	return max(1, min(pageRows, rows*pageBytes/max(c.bytes, 1)))
}

// choose picks a column's layout and compression, by trying each on a sample
// from its middle.
func (e *encoder) choose(c *column, sample int) (best layout, how method, err error) {
	layouts := c.layouts
	if c.count < minTrialValues {
		layouts = layouts[:1]
	}
	sample = min(max(sample, 1), c.count)
	lo, smallest := (c.count-sample)/2, math.MaxInt
	for _, l := range layouts {
		if e.values, err = l.encode(e.values, lo, lo+sample); err != nil {
			return best, how, err
		}
		m, size, err := e.estimate(e.values)
		if err != nil {
			return best, how, err
		}
		// A dictionary compresses to about half.
		if size = size*c.count/max(sample, 1) + len(l.dictionary)/2; clearlySmaller(size, smallest) {
			best, how, smallest = l, m, size
		}
	}
	return best, how, nil
}

// appendPages writes a column chunk of so many rows, and describes it.
func (e *encoder) appendPages(chunk *format.ColumnMetaData, c *column, rows int) error {
	step := c.rowsPerPage(rows)
	l, how, err := e.choose(c, step/trialsPerPage)
	if err != nil {
		return err
	}
	chunk.Encoding = []format.Encoding{format.RLE, l.encoding}
	if l.encoding == format.RLEDictionary {
		if err := e.appendDictionaryPage(chunk, l); err != nil {
			return err
		}
	}
	chunk.DataPageOffset = int64(len(e.file))
	for row, lo := 0, 0; row < rows; row += step {
		n := min(step, rows-row)
		count := e.encodeLevels(c.present, row, n)
		if e.values, err = l.encode(e.values, lo, lo+count); err != nil {
			return err
		}
		lo += count
		header := format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(format.DataPageHeader{
			NumValues: int32(n), Encoding: l.encoding, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
			Statistics: format.Statistics{NullCount: int64(n - count)},
		})}
		if err := e.appendPage(chunk, &header, how, e.levels, e.values); err != nil {
			return err
		}
	}
	return nil
}

func (e *encoder) appendDictionaryPage(chunk *format.ColumnMetaData, l layout) error {
	how, _, err := e.estimate(l.dictionary)
	if err != nil {
		return err
	}
	chunk.Encoding = append(chunk.Encoding, format.Plain)
	chunk.DictionaryPageOffset = int64(len(e.file))
	header := format.PageHeader{
		Type:                 format.DictionaryPage,
		DictionaryPageHeader: thrift.New(format.DictionaryPageHeader{NumValues: int32(l.entries), Encoding: format.Plain}),
	}
	return e.appendPage(chunk, &header, how, nil, l.dictionary)
}

func (e *encoder) appendPage(chunk *format.ColumnMetaData, header *format.PageHeader, how method, levels, values []byte) error {
	frame, err := e.compress(how, levels, values)
	if err != nil {
		return err
	}
	size := len(levels) + len(values)
	if max(size, len(frame)) > math.MaxInt32 {
		return fault.New(fault.LimitExceeded, "a page of %d bytes is past Parquet's limit of 2 GiB", size)
	}
	header.UncompressedPageSize, header.CompressedPageSize = int32(size), int32(len(frame))
	header.CRC = int32(crc32.ChecksumIEEE(frame))
	start := len(e.file)
	if err := e.appendThrift(header); err != nil {
		return err
	}
	chunk.TotalUncompressedSize += int64(len(e.file) - start + size)
	e.file = append(e.file, frame...)
	return nil
}

// encodeLevels sets e.levels to the definition levels of n rows from row on,
// and counts their values. The levels are a single run: short runs among
// scattered NULLs would be slow to read and compress badly.
func (e *encoder) encodeLevels(present []byte, row, n int) (count int) {
	count = n
	if present != nil {
		count = countValues(present[row : row+n])
	}
	const lengthSize = 4
	run := resize(&e.levels, lengthSize)
	if count == 0 || count == n {
		run = append(binary.AppendUvarint(run, uint64(n)<<1), byte(count/n))
	} else {
		run = appendBits(binary.AppendUvarint(run, uint64(n+7)/8<<1|1), present[row:row+n])
	}
	binary.LittleEndian.PutUint32(run, uint32(len(run)-lengthSize))
	e.levels = run
	return count
}

func countValues(present []byte) int { return bytes.Count(present, []byte{1}) }

// appendBits packs bytes that are 0 or 1 into bits, the lowest first.
func appendBits(dst, flags []byte) []byte {
	const gather = 0x0102040810204080 // moves bit 0 of each byte into the top byte
	for ; len(flags) >= 8; flags = flags[8:] {
		dst = append(dst, byte(binary.LittleEndian.Uint64(flags)*gather>>56))
	}
	if len(flags) == 0 {
		return dst
	}
	var padded [8]byte
	copy(padded[:], flags)
	return appendBits(dst, padded[:])
}

// bit is 1 for true, with no branch.
func bit(b bool) byte { return byte(vector.Bit(b)) }
