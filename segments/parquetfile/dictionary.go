package parquetfile

import (
	"math"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
)

// rank orders a dictionary by falling use, so that the indexes' high bytes are
// mostly zero. Given how often each slot is used, it returns the slots in use
// in that order, and replaces their counts by their places in it.
func rank(uses []int32) (slots []int32) {
	var keys []uint64
	for slot, n := range uses {
		if n > 0 {
			keys = append(keys, uint64(math.MaxInt32-n)<<32|uint64(slot))
		}
	}
	slices.Sort(keys)
	slots = make([]int32, len(keys))
	for index, key := range keys {
		slots[index] = int32(key)
		uses[slots[index]] = int32(index)
	}
	return slots
}

// dictionaryLayouts offers indexes of the least width, and of the next width
// that lines up with bytes. Huffman coding sees how skewed the values are only
// in the second, which then often ends up smaller.
func (e *encoder) dictionaryLayouts(page []byte, entries int, indexes func(lo, hi int) []int32) []layout {
	least := max(1, bits.Len(uint(entries-1)))
	var layouts []layout
	for _, width := range slices.Compact([]int{least, 1 << bits.Len(uint(least-1))}) {
		encode := func(dst []byte, lo, hi int) (_ []byte, err error) {
			e.extra, err = (&rle.Encoding{BitWidth: width}).EncodeInt32(e.extra, indexes(lo, hi))
			return append(append(dst[:0], byte(width)), e.extra...), err
		}
		layouts = append(layouts, layout{encoding: format.RLEDictionary, encode: encode, dictionary: page, entries: entries})
	}
	return layouts
}
