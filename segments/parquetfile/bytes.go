package parquetfile

import (
	"bytes"
	"math"
	"unsafe"

	"github.com/parquet-go/parquet-go/encoding/plain"
	"github.com/parquet-go/parquet-go/format"

	"livecube/cubing/vector"
	"livecube/internal/fault"
)

const (
	// maxBoundBytes keeps long texts out of the footer's statistics.
	maxBoundBytes = 128
	// If the first uniqueTexts values met all occur once, the column counts as
	// one of unique values, whose rest is not worth hashing.
	uniqueTexts = 4096
)

// byteArrays is a list of values, of which number i is data[offsets[i]:offsets[i+1]].
type byteArrays struct {
	data    []byte
	offsets []uint32
}

func (a *byteArrays) at(i int) []byte { return a.data[a.offsets[i]:a.offsets[i+1]] }

// prepareArrays lays out v's rows one after another; appendRow gives the
// bytes of a row of a flat vector.
func (e *encoder) prepareArrays(v *vector.Vector, appendRow func(dst []byte, flat *vector.Vector, row int) ([]byte, error)) (c *column, err error) {
	a, present := &e.text, resize(&e.present, v.Len)
	a.data, a.offsets = a.data[:0], append(a.offsets[:0], 0)
	for i := range present {
		if present[i] = bit(!v.IsNull(i)); present[i] == 0 {
			continue
		}
		flat, row := v.Resolve(i)
		if a.data, err = appendRow(a.data, flat, row); err != nil {
			return nil, err
		}
		if len(a.data) > math.MaxUint32 {
			return nil, fault.New(fault.LimitExceeded, "its values take more than 4 GiB")
		}
		a.offsets = append(a.offsets, uint32(len(a.data)))
	}
	encode := func(dst []byte, lo, hi int) ([]byte, error) {
		return lengthsEncoding.EncodeByteArray(dst, a.data[a.offsets[lo]:a.offsets[hi]], a.offsets[lo:hi+1])
	}
	layouts := []layout{{encoding: format.DeltaLengthByteArray, encode: encode}}
	return &column{present: present, count: len(a.offsets) - 1, bytes: len(a.data), layouts: layouts}, nil
}

func appendBytes(dst []byte, flat *vector.Vector, row int) ([]byte, error) {
	return append(dst, flat.Text(row)...), nil
}

func (e *encoder) prepareSets(v *vector.Vector) (*column, error) {
	return e.prepareArrays(v, func(dst []byte, flat *vector.Vector, row int) ([]byte, error) {
		return flat.Sets.At(row).AppendBinary(dst)
	})
}

// prepareText gives text a dictionary, unless most of its values differ.
func (e *encoder) prepareText(v *vector.Vector) (*column, error) {
	if c := e.prepareCodedText(v); c != nil {
		return c, nil
	}
	c, err := e.prepareArrays(v, appendBytes)
	if err == nil {
		c.boundTexts(c.count, e.text.at)
	}
	return c, err
}

// prepareCodedText hashes each row in use of v's Dict once, and returns nil if
// a dictionary would not pay.
func (e *encoder) prepareCodedText(v *vector.Vector) *column {
	dict, codes := e.codesOf(v)
	table := resize(&e.uses, dict.Len)
	clear(table)
	for _, code := range codes {
		table[code]++
	}
	rows := rankTexts(dict, table, len(codes))
	if len(rows) == 0 {
		return nil
	}
	present, indexes := resize(&e.present, len(codes)), resize(&e.indexes, len(codes))
	n := 0
	for i, code := range codes {
		index := table[code]
		present[i], indexes[n] = bit(index >= 0), index
		n += int(bit(index >= 0))
	}
	var page []byte
	for _, row := range rows {
		page = plain.AppendByteArray(page, dict.Text(int(row)))
	}
	c := &column{present: present, count: n}
	c.layouts = e.dictionaryLayouts(page, len(rows), func(lo, hi int) []int32 { return indexes[lo:hi] })
	c.boundTexts(len(rows), func(i int) []byte { return dict.Text(int(rows[i])) })
	return c
}

// codesOf views a vector of any form as coded, with a dictionary that is not
// so long that a pass over it would outweigh one over the rows.
func (e *encoder) codesOf(v *vector.Vector) (dict *vector.Vector, codes []uint32) {
	const rowsPerHash = 32 // dictionary rows that can be skipped in the time of hashing one
	if v.Codes != nil && v.Dict.Len <= rowsPerHash*v.Len {
		return v.Dict, v.Codes
	}
	codes = resize(&e.codes, v.Len)
	if v.IsConst() {
		clear(codes)
		return v.Dict, codes
	}
	for i := range codes {
		codes[i] = uint32(i)
	}
	return v.Flatten(nil), codes
}

// rankTexts makes a Parquet dictionary from the uses of dict's rows by total
// rows. It returns a row for each entry, and replaces each count of uses by an
// index, or -1 for NULL. It returns nothing if over half of the rows differ.
func rankTexts(dict *vector.Vector, table []int32, total int) []int32 {
	var rows, uses []int32
	slots, used := map[string]int32{}, 0
	for row, n := range table {
		if table[row] = -1; n == 0 || dict.IsNull(row) {
			continue
		}
		text := dict.Text(row)
		key := unsafe.String(unsafe.SliceData(text), len(text))
		slot, known := slots[key]
		if !known {
			slot = int32(len(rows))
			slots[key], rows, uses = slot, append(rows, int32(row)), append(uses, 0)
		}
		table[row], uses[slot], used = slot, uses[slot]+n, used+int(n)
		if len(rows) > total/2 || len(rows) == uniqueTexts && used == uniqueTexts {
			return nil
		}
	}
	order := rank(uses)
	for row, slot := range table {
		if slot >= 0 {
			table[row] = uses[slot]
		}
	}
	for index, slot := range order {
		order[index] = rows[slot]
	}
	return order
}

// boundTexts sets the statistics from n texts.
func (c *column) boundTexts(n int, at func(int) []byte) {
	var least, greatest []byte
	for i := range n {
		text := at(i)
		if i == 0 || bytes.Compare(text, least) < 0 {
			least = text
		}
		if bytes.Compare(text, greatest) > 0 {
			greatest = text
		}
	}
	if n > 0 && max(len(least), len(greatest)) <= maxBoundBytes {
		c.min, c.max = append([]byte{}, least...), append([]byte{}, greatest...)
	}
}
