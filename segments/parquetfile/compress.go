package parquetfile

import (
	"encoding/binary"
	"errors"

	"github.com/klauspost/compress/huff0"
	"github.com/parquet-go/parquet-go/compress/zstd"
)

// codec pools ZSTD's encoders and decoders.
var codec = &zstd.Codec{Level: zstd.SpeedFastest}

// method is a way to make a ZSTD frame. Readers cannot tell them apart.
type method uint8

const (
	// entropyOnly gives frequent bytes short codes and looks for no repeats.
	// On dictionary indexes and packed numbers, whose repeats are accidents,
	// that is both smaller and several times faster, to write and to read.
	entropyOnly method = iota
	// withMatches is ordinary ZSTD.
	withMatches
)

// The parts of a ZSTD frame, from RFC 8878.
const (
	frameMagic      = 0xFD2FB528
	frameDescriptor = 0xA0 // one segment, with a 4-byte content size
	maxBlockSize    = 128 << 10
	lastBlock       = 1
	rawBlock        = 0 << 1
	runBlock        = 1 << 1
	compressedBlock = 2 << 1
	huffmanLiterals = 0b1110 // in four streams, with two 18-bit sizes
)

// minCompressible is the size below which a Huffman table cannot pay for itself.
const minCompressible = 96

// compressor makes ZSTD frames, in buffers that it reuses.
type compressor struct {
	huffman       huff0.Scratch
	joined, frame []byte
}

// compress returns a frame of levels followed by values, valid until the next call.
func (c *compressor) compress(m method, levels, values []byte) (frame []byte, err error) {
	if m == withMatches {
		c.joined = append(append(c.joined[:0], levels...), values...)
		c.frame, err = codec.Encode(c.frame, c.joined)
		return c.frame, err
	}
	c.frame = binary.LittleEndian.AppendUint32(c.frame[:0], frameMagic)
	c.frame = append(c.frame, frameDescriptor)
	c.frame = binary.LittleEndian.AppendUint32(c.frame, uint32(len(levels)+len(values)))
	// Levels and values have unlike bytes, so they share no block.
	for len(levels) > 0 {
		levels = c.appendBlock(levels)
	}
	for {
		start := len(c.frame)
		if values = c.appendBlock(values); len(values) == 0 {
			c.frame[start] |= lastBlock
			return c.frame, nil
		}
	}
}

// appendBlock makes one block from the start of data, and returns the rest.
func (c *compressor) appendBlock(data []byte) (rest []byte) {
	size := min(len(data), maxBlockSize)
	data, rest = data[:size], data[size:]
	coded, err := []byte(nil), huff0.ErrIncompressible
	if size >= minCompressible {
		c.huffman.Reuse = huff0.ReusePolicyNone
		c.huffman.WantLogLess = 5 // a gain under 1/32 is not worth the decoding
		coded, _, err = huff0.Compress4X(data, &c.huffman)
	}
	const overhead = 6 // the literals' header, and a count of zero matches
	switch {
	case errors.Is(err, huff0.ErrUseRLE):
		c.frame = append(appendLittle(c.frame, runBlock|uint64(size)<<3, 3), data[0])
	case err != nil || len(coded)+overhead >= size:
		c.frame = append(appendLittle(c.frame, rawBlock|uint64(size)<<3, 3), data...)
	default:
		c.frame = appendLittle(c.frame, compressedBlock|uint64(len(coded)+overhead)<<3, 3)
		c.frame = appendLittle(c.frame, huffmanLiterals|uint64(size)<<4|uint64(len(coded))<<22, 5)
		c.frame = append(append(c.frame, coded...), 0)
	}
	return rest
}

// appendLittle appends the low size bytes of x, the lowest first.
func appendLittle(dst []byte, x uint64, size int) []byte {
	return binary.LittleEndian.AppendUint64(dst, x)[:len(dst)+size]
}

// Trying a method is not worth its fixed cost on less than minTrialBytes, and
// learns little more past maxTrialBytes.
const (
	minTrialBytes = 256
	maxTrialBytes = 32 << 10
)

// estimate tries both methods on the start of data. It returns the better one,
// and the size that this would give all of data.
func (c *compressor) estimate(data []byte) (best method, size int, err error) {
	if len(data) < minTrialBytes {
		return entropyOnly, len(data), nil
	}
	trial := data[:min(len(data), maxTrialBytes)]
	var sizes [2]int
	for m := range sizes {
		frame, err := c.compress(method(m), nil, trial)
		if err != nil {
			return 0, 0, err
		}
		sizes[m] = len(frame) * len(data) / len(trial)
	}
	if clearlySmaller(sizes[withMatches], sizes[entropyOnly]) {
		best = withMatches
	}
	return best, sizes[best], nil
}

// clearlySmaller reports whether size is enough below rival to pay for a way
// of storing that takes more time.
func clearlySmaller(size, rival int) bool { return size < rival-rival/16 }
