package columnar

import (
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/parquet-go/parquet-go/encoding/delta"

	"livecube/ingest/format"
)

// maxDeltaBlock bounds a block of the delta encodings. Writers use 128 to 2,048 values.
const maxDeltaBlock = 64 << 10

var errDelta = errors.New("a delta-encoded page contradicts itself")

func isDelta(e parquet.Encoding) bool {
	return e == parquet.Encodings.DeltaBinaryPacked || e == parquet.Encodings.DeltaLengthByteArray || e == parquet.Encodings.DeltaByteArray
}

// skipLevels passes one run of levels at the start of a version 1 page.
func skipLevels(page []byte, maxLevel int16, encoding, values int) []byte {
	switch {
	case maxLevel == 0:
		return page
	case parquet.Encoding(encoding) == parquet.Encodings.RLE:
		return page[4+int(binary.LittleEndian.Uint32(page)):]
	}
	return page[(values*bits.Len16(uint16(maxLevel))+7)/8:]
}

// checkDelta checks what a page's values would take to decode: a few bytes can
// state a huge block, or repeat a long prefix millions of times.
func checkDelta(page []byte, encoding parquet.Encoding) error {
	rest, err := skipDeltas(page)
	if err != nil || encoding != parquet.Encodings.DeltaByteArray || len(page) == 0 {
		return err
	}
	if _, err := skipDeltas(rest); err != nil {
		return err
	}
	prefixes, err := new(delta.BinaryPackedEncoding).DecodeInt32(nil, page[:len(page)-len(rest)])
	total := 0
	for _, length := range prefixes {
		if total += int(uint32(length)); total > format.MaxBatchBytes {
			return batchTooLarge()
		}
	}
	return err
}

// skipDeltas passes one run of delta-encoded integers.
func skipDeltas(page []byte) (rest []byte, err error) {
	if len(page) == 0 {
		return nil, nil
	}
	number := func() uint64 {
		n, length := binary.Uvarint(page)
		if length <= 0 {
			panic(errDelta)
		}
		page = page[length:]
		return n
	}
	block, parts, count, _ := number(), number(), number(), number()
	if block > maxDeltaBlock || parts == 0 || parts > block || count > maxPageValues {
		return nil, errDelta
	}
	for done := uint64(1); done < count; { // the first value is in the header
		number()
		widths := page[:parts]
		page = page[parts:]
		for _, width := range widths {
			if done < count {
				page, done = page[min(uint64(len(page)), uint64(width)*(block/parts)/8):], done+block/parts
			}
		}
	}
	return page, nil
}
