package parquetfile

import (
	"encoding/binary"
	"errors"
	"sync"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
)

var errMalformed = errors.New("a page is malformed")

var (
	levelEncoding = &rle.Encoding{BitWidth: 1}
	indexEncoding = new(rle.DictionaryEncoding)
)

// decoder reads one column chunk at a time, through buffers that it reuses.
type decoder struct {
	storedColumn
	rows  int
	chunk []byte
	// present holds the definition levels read so far, if the column has NULLs.
	present []byte

	page, levels []byte
	narrow       []int32
	text         byteArrays
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// page is the values of one page, valid until the next is read.
type page struct {
	isDictionary bool
	encoding     format.Encoding
	count        int // of values, which leaves out the NULLs
	data         []byte
}

// scan visits the chunk's pages in order, and collects their definition levels.
func (d *decoder) scan(visit func(page) error) error {
	d.present = d.present[:0]
	rows, count := 0, 0
	for rest := d.chunk; len(rest) > 0; {
		var header format.PageHeader
		var err error
		if rest, err = d.decompress(rest, &header); err != nil {
			return err
		}
		p := page{isDictionary: true, count: int(header.DictionaryPageHeader.V.NumValues), data: d.page}
		if header.Type != format.DictionaryPage {
			if p, err = d.splitLevels(&header.DataPageHeader.V); err != nil {
				return err
			}
			rows, count = rows+int(header.DataPageHeader.V.NumValues), count+p.count
		}
		if rows > d.rows {
			return errMalformed
		}
		if p.count == 0 {
			continue
		}
		if err := visit(p); err != nil {
			return err
		}
	}
	if rows != d.rows || count != d.rows-d.nulls {
		return errMalformed
	}
	return nil
}

// decompress reads the first page of data into d.page, and returns the rest.
func (d *decoder) decompress(data []byte, header *format.PageHeader) (rest []byte, err error) {
	if data, err = decodeThrift(data, header); err != nil {
		return nil, err
	}
	packed, size := int(header.CompressedPageSize), int(header.UncompressedPageSize)
	if packed < 0 || packed > len(data) || size < 0 {
		return nil, errMalformed
	}
	// The spare capacity spares the bit unpacker a copy.
	d.page, err = codec.Decode(resize(&d.page, size+bitpack.PaddingInt64), data[:packed])
	if err == nil && len(d.page) != size {
		err = errMalformed
	}
	return data[packed:], err
}

// splitLevels takes the definition levels off the data page in d.page.
func (d *decoder) splitLevels(header *format.DataPageHeader) (p page, err error) {
	const lengthSize = 4
	if len(d.page) < lengthSize {
		return p, errMalformed
	}
	rows, end := int(header.NumValues), lengthSize+int(binary.LittleEndian.Uint32(d.page))
	if rows < 0 || end > len(d.page) {
		return p, errMalformed
	}
	p = page{encoding: header.Encoding, count: rows, data: d.page[end:]}
	if d.nulls == 0 {
		return p, nil
	}
	if d.levels, err = levelEncoding.DecodeLevels(d.levels, d.page[lengthSize:end]); err != nil || len(d.levels) < rows {
		return p, errMalformed
	}
	d.present = append(d.present, d.levels[:rows]...)
	p.count = countValues(d.levels[:rows])
	return p, nil
}

// indexes decodes a page of indexes into a dictionary. The result is valid
// until the next page is read.
func (d *decoder) indexes(p page) (_ []int32, err error) {
	if d.narrow, err = indexEncoding.DecodeInt32(d.narrow, p.data); err != nil || len(d.narrow) < p.count {
		return nil, errMalformed
	}
	return d.narrow[:p.count], nil
}

// nullFlags returns the Nulls of a flat vector of the rows scanned.
func (d *decoder) nullFlags() []bool {
	if d.nulls == 0 {
		return nil
	}
	nulls := make([]bool, len(d.present))
	for i, level := range d.present {
		nulls[i] = level == 0
	}
	return nulls
}

// spread moves values to the slots of their rows, in place, and gives NULL
// rows the zero value. values has the capacity for that.
func spread[T any](values []T, present []byte) []T {
	if len(present) == 0 {
		return values
	}
	next := len(values)
	values = values[:len(present)]
	var choice [2]T // picks with no branch, which scattered NULLs would mispredict
	for i := len(present) - 1; i >= 0; i-- {
		next -= int(present[i])
		choice[1] = values[next]
		values[i] = choice[present[i]&1]
	}
	return values
}
