package upload

import (
	"bufio"
	"errors"
	"io"
	"mime"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"livecube/internal/fault"
)

// maxZstdWindow bounds the memory of a decompressor. Every level up to 20 fits.
const maxZstdWindow = 32 << 20

const sendJSON = "Send JSON lines in UTF-8: plain, or compressed with gzip or zstd."

func checkContentType(contentType string) error {
	// Parameters do not matter, so neither does an error in them.
	media, _, _ := mime.ParseMediaType(contentType)
	switch media {
	case "application/json", "application/x-ndjson", "application/ndjson", "application/jsonl", "application/x-jsonl",
		"application/jsonlines", "application/x-jsonlines",
		// These say nothing about the content. The first is what curl sends unless told otherwise.
		"application/x-www-form-urlencoded", "application/octet-stream", "text/plain",
		"application/gzip", "application/x-gzip", "application/zstd", "application/x-zstd":
		return nil
	case "text/csv", "application/csv", "text/tab-separated-values":
		return notYet("CSV")
	case "application/vnd.apache.parquet", "application/parquet", "application/x-parquet":
		return notYet("Parquet")
	case "application/vnd.apache.arrow.stream", "application/vnd.apache.arrow.file":
		return notYet("Arrow")
	}
	if contentType == "" {
		return nil
	}
	return fault.New(fault.NotSupported, "the content type %q is not supported", contentType).
		WithHint("Send JSON lines as the whole body, with the type application/x-ndjson.")
}

func notYet(formatName string) error {
	return fault.New(fault.NotSupported, "loading %s is not supported yet", formatName).WithHint(sendJSON)
}

// text is a body without its compression. Its errors are worded for the user.
type text struct {
	*bufio.Reader
	zstd *zstd.Decoder
}

// openText recognises compression, and content that is not JSON, by the first bytes.
func openText(body io.Reader) (*text, error) {
	t := &text{Reader: buffered(body, "cannot read the upload")}
	magic, err := t.magic()
	switch {
	case err != nil:
		return nil, err
	case strings.HasPrefix(magic, "\x1f\x8b"):
		const damaged = "the gzip stream is cut short or damaged"
		inflated, err := gzip.NewReader(t.Reader)
		if err != nil {
			return nil, explain(damaged, err)
		}
		t.Reader = buffered(inflated, damaged)
	case strings.HasPrefix(magic, "\x28\xb5\x2f\xfd"), strings.HasPrefix(magic, "\x50\x2a\x4d\x18"): // a frame, or pzstd's index
		t.zstd, err = zstd.NewReader(t.Reader, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		t.Reader = buffered(t.zstd, "the zstd stream is cut short or damaged")
	}
	if magic, err = t.magic(); err == nil {
		err = checkMagic(magic)
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// magicBytes is the length of the longest signature.
const magicBytes = 6

func (t *text) magic() (string, error) {
	magic, err := t.Peek(magicBytes)
	if err == io.EOF { //nolint:errorlint // an error that wraps EOF is a failure
		err = nil
	}
	return string(magic), err
}

func (t *text) Close() {
	if t.zstd != nil {
		t.zstd.Close()
	}
}

func checkMagic(magic string) error {
	has := func(prefix string) bool { return strings.HasPrefix(magic, prefix) }
	switch {
	case has("PAR1"):
		return notYet("Parquet")
	case has("ARROW1"), has("\xff\xff\xff\xff"):
		return notYet("Arrow")
	case has("PK\x03\x04"), has("BZh"), has("\xfd7zXZ"), has("\x04\x22\x4d\x18"):
		return fault.New(fault.NotSupported, "zip, bzip2, xz and lz4 files are not supported").WithHint(sendJSON)
	case has("\xff\xfe"), has("\xfe\xff"), has("{\x00"), has("\x00{"), has("[\x00"), has("\x00["):
		return fault.New(fault.InvalidEncoding, "the upload is encoded as UTF-16, not UTF-8").
			WithHint("Convert it, for example with: iconv -f UTF-16 -t UTF-8")
	}
	return nil
}

// buffered lets the first bytes of r be seen; large reads bypass the buffer.
func buffered(r io.Reader, failure string) *bufio.Reader {
	return bufio.NewReader(explainer{r, failure})
}

// explainer says what a reader's errors mean.
type explainer struct {
	r       io.Reader
	failure string
}

func (e explainer) Read(p []byte) (int, error) {
	n, err := e.r.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // an error that wraps EOF is a failure
		err = explain(e.failure, err)
	}
	return n, err
}

func explain(failure string, err error) error {
	if _, explained := errors.AsType[*fault.Error](err); explained {
		return err
	}
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return fault.New(fault.LimitExceeded, "the zstd stream needs a window larger than the limit of %d MiB", maxZstdWindow>>20).
			WithHint("Compress it without --long or --ultra.")
	}
	return fault.New(fault.BadData, "%s: %w", failure, err).WithHint("Nothing was loaded.")
}
