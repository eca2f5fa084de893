package columnar

import (
	"errors"
	"sync"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
)

// The library's codecs let a page grow past the size that its header states. The
// only way to give it others is its registry.
func init() {
	for id, decode := range map[compress.Compression]decodeFunc{
		compress.Codecs.Snappy: decodeSnappy, compress.Codecs.Zstd: decodeZstd,
		compress.Codecs.Gzip: nil, compress.Codecs.Brotli: nil,
	} {
		codec, err := compress.GetCodec(id)
		if err != nil {
			panic(err)
		}
		compress.RegisterCodec(id, cappedCodec{codec, decode})
	}
}

type decodeFunc func(dst, src []byte) ([]byte, error)

// cappedCodec decodes no more than fits its destination.
type cappedCodec struct {
	compress.Codec
	// decode is nil if the codec heeds any destination that is not nil.
	decode decodeFunc
}

func (c cappedCodec) DecodeWithError(dst, src []byte) ([]byte, error) {
	if dst == nil {
		dst = []byte{}
	}
	if c.decode != nil {
		return c.decode(dst, src)
	}
	return compress.Decode(c.Codec, dst, src)
}

func decodeSnappy(dst, src []byte) ([]byte, error) {
	if size, err := snappy.DecodedLen(src); err == nil && size > len(dst) {
		return nil, errors.New("a page is larger than its header states")
	}
	return snappy.Decode(dst, src)
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true))
})

func decodeZstd(dst, src []byte) ([]byte, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return nil, err
	}
	return decoder.DecodeAll(src, dst[:0])
}

func decompress(id compress.Compression, page []byte, size int) ([]byte, error) {
	if id == compress.Codecs.Uncompressed || size == 0 {
		return page[:min(len(page), size)], nil
	}
	codec, err := compress.GetCodec(id)
	if err != nil {
		return nil, err
	}
	return compress.Decode(codec, make([]byte, size), page)
}
