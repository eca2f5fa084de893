package parquetfile

import (
	"slices"

	"github.com/parquet-go/parquet-go/bloom"
	"github.com/parquet-go/parquet-go/bloom/xxhash"
	"github.com/parquet-go/parquet-go/format"
)

// bloomBitsPerID gives about one false positive in a hundred.
const bloomBitsPerID = 10

// appendBloom writes a split-block bloom filter of the codes, and describes it.
func (e *encoder) appendBloom(chunk *format.ColumnMetaData, codes []uint32) error {
	ids := e.distinctIDs(codes)
	filter := make(bloom.SplitBlockFilter, max(1, bloom.NumSplitBlocksOf(int64(len(ids)), bloomBitsPerID)))
	var hashes [256]uint64
	for batch := range slices.Chunk(ids, len(hashes)) {
		filter.InsertBulk(hashes[:xxhash.MultiSum64Uint32(hashes[:], batch)])
	}
	start := len(e.file)
	err := e.appendThrift(&format.BloomFilterHeader{
		NumBytes:    int32(len(filter.Bytes())),
		Algorithm:   format.BloomFilterAlgorithm{Value: &format.SplitBlockAlgorithm{}},
		Hash:        format.BloomFilterHash{Value: &format.XxHash{}},
		Compression: format.BloomFilterCompression{Value: &format.BloomFilterUncompressed{}},
	})
	e.file = append(e.file, filter.Bytes()...)
	chunk.BloomFilterOffset, chunk.BloomFilterLength = int64(start), int32(len(e.file)-start)
	noteSum(chunk, bloomSumKey, e.file[start:])
	return err
}

// distinctIDs returns each code but 0 once, in a buffer of e's.
func (e *encoder) distinctIDs(codes []uint32) []uint32 {
	seen := resize(&e.seen, int(slices.Max(codes))/64+1)
	ids, n := resize(&e.codes, len(codes)), 0
	seen[0] = 1
	for _, code := range codes {
		word := &seen[code/64]
		ids[n] = code
		n += int(^*word >> (code % 64) & 1)
		*word |= 1 << (code % 64)
	}
	seen[0] = 0
	for _, code := range ids[:n] {
		seen[code/64] = 0
	}
	return ids[:n]
}

// MayContain reports whether an id column may hold the code. Only a bloom
// filter, or a column with no NULL for code 0, gives false.
func (f *File) MayContain(field Field, code uint32) (bool, error) {
	stored, err := f.find(field)
	switch {
	case err != nil:
		return false, err
	case code == 0 || f.rows == 0:
		return stored.nulls > 0, nil
	case stored.bloom.size == 0:
		return true, nil
	}
	data, err := f.read(new([]byte), stored.bloom)
	if err != nil {
		return false, inColumn(field, err)
	}
	var header format.BloomFilterHeader
	bits, err := decodeThrift(data, &header)
	if err != nil || len(bits) == 0 || len(bits) != int(header.NumBytes) || len(bits)%bloom.BlockSize != 0 {
		return false, inColumn(field, damaged("its bloom filter is malformed"))
	}
	// The copy aligns the filter's words.
	return bloom.MakeSplitBlockFilter(slices.Clone(bits)).Check(xxhash.Sum64Uint32(code)), nil
}
