package upload

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"mime"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"livecube/ingest/columnar"
	"livecube/internal/fault"
)

// maxZstdWindow bounds the memory of a decompressor. Every level up to 20 fits.
const maxZstdWindow = 32 << 20

const sendKnown = "Send JSON, CSV, TSV, Parquet or Arrow as the whole body: plain, or compressed with gzip or zstd."

// kind is a format of files.
type kind uint8

const (
	unknownKind kind = iota
	jsonKind
	csvKind
	parquetKind
	arrowKind
)

// declaredKind returns the format that the options name, and moves what else the
// content type says into them.
func (o *Options) declaredKind() (k kind, err error) {
	media, parameters, _ := mime.ParseMediaType(o.ContentType) // a malformed parameter is as good as none
	switch media {
	case "application/json", "application/x-ndjson", "application/ndjson", "application/jsonl", "application/x-jsonl",
		"application/jsonlines", "application/x-jsonlines":
		k = jsonKind
	case "text/csv", "application/csv", "text/tab-separated-values":
		k, o.Encoding = csvKind, cmp.Or(o.Encoding, parameters["charset"])
		o.CSV.NoHeader = o.CSV.NoHeader || parameters["header"] == "absent"
		if media == "text/tab-separated-values" {
			o.CSV.Delimiter = cmp.Or(o.CSV.Delimiter, "tab")
		}
	case "application/vnd.apache.parquet", "application/parquet", "application/x-parquet":
		k = parquetKind
	case "application/vnd.apache.arrow.stream", "application/vnd.apache.arrow.file":
		k = arrowKind
	// These say nothing about the content. The first is what curl sends unless told otherwise.
	case "application/x-www-form-urlencoded", "application/octet-stream", "text/plain",
		"application/gzip", "application/x-gzip", "application/zstd", "application/x-zstd":
	default:
		if o.ContentType != "" {
			return k, fault.New(fault.NotSupported, "the content type %.100q is not supported", o.ContentType).WithHint(sendKnown)
		}
	}
	if !o.CSV.isSet() {
		return k, nil
	}
	if k != unknownKind && k != csvKind {
		return k, fault.New(fault.InvalidParameter, "the upload is %s, but has options that are for CSV", media)
	}
	return csvKind, nil
}

// content is a body without its compression. Its errors are worded for the user.
type content struct{ *bufio.Reader }

// startsWith reports whether one of the signatures comes next. It waits for no
// byte that it does not need, and leaves a failure for the next read.
func (c content) startsWith(signatures ...string) bool {
	for _, signature := range signatures {
		for n := 1; ; n++ {
			if start, _ := c.Peek(n); string(start) != signature[:n] {
				break
			} else if n == len(signature) {
				return true
			}
		}
	}
	return false
}

// decompress recognises compression by the first bytes.
func decompress(body io.Reader, limits Limits) (content, error) {
	c := buffered(&limited{r: body, limit: limits.body()}, "cannot read the upload")
	switch {
	case c.startsWith("\x1f\x8b"):
		const damaged = "the gzip stream is cut short or damaged"
		inflated, err := gzip.NewReader(c.Reader)
		if err != nil {
			return c, explain(damaged, err)
		}
		return buffered(&limited{r: inflated, limit: limits.decompressed()}, damaged), nil
	case c.startsWith("\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18"): // a frame, or pzstd's index
		// With no concurrency it has no goroutine, and so needs no closing.
		inflated, err := zstd.NewReader(c.Reader, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		return buffered(&limited{r: inflated, limit: limits.decompressed()}, "the zstd stream is cut short or damaged"), err
	}
	return c, nil
}

// kind returns the binary format that the first bytes show, or else the declared one.
func (c content) kind(declared kind) (kind, error) {
	switch {
	case c.startsWith(columnar.ParquetMagic + "\x15"): // and a page or the footer, unlike a header that starts so
		return parquetKind, nil
	case c.startsWith(columnar.ArrowFileMagic+"\x00\x00", columnar.ArrowStreamMagic):
		return arrowKind, nil
	case c.startsWith("PK\x03\x04", "\xd0\xcf\x11\xe0"):
		return 0, fault.New(fault.NotSupported, "zip files and spreadsheets are not supported").
			WithHint("Unpack the archive, or save the sheet as CSV.")
	case c.startsWith("BZh91AY", "\xfd7zXZ", "\x04\x22\x4d\x18", "Obj\x01"):
		return 0, fault.New(fault.NotSupported, "bzip2, xz, lz4 and Avro files are not supported").WithHint(sendKnown)
	}
	return declared, nil
}

// inUTF8 returns text in UTF-8. A byte order mark overrides the named encoding.
// Bytes that the encoding lacks become NULs, which make their record bad.
func (c content) inUTF8(name string) (io.Reader, error) {
	encoding, err := htmlindex.Get(cmp.Or(name, "utf-8"))
	if err != nil {
		return nil, fault.New(fault.InvalidParameter, "unknown encoding %.64q", name).
			WithHint("Use a name such as windows-1252, iso-8859-2, utf-16le or shift_jis.")
	}
	if c.startsWith(string(bom)) || encoding == unicode.UTF8 && !c.startsWith("\xff\xfe", "\xfe\xff") {
		return c, nil
	}
	return transform.NewReader(c, transform.Chain(unicode.BOMOverride(encoding.NewDecoder()), runes.Map(func(r rune) rune {
		if r == utf8.RuneError {
			return 0
		}
		return r
	}))), nil
}

// buffered lets the first bytes of r be seen; large reads bypass the buffer.
func buffered(r io.Reader, failure string) content {
	return content{bufio.NewReader(&explainer{r: r, failure: failure})}
}

// explainer says what a reader's errors mean, and repeats the first.
type explainer struct {
	r       io.Reader
	failure string
	err     error
}

func (e *explainer) Read(p []byte) (n int, _ error) {
	if e.err != nil {
		return 0, e.err
	}
	if n, e.err = e.r.Read(p); e.err != nil && e.err != io.EOF { //nolint:errorlint // an error that wraps EOF is a failure
		e.err = explain(e.failure, e.err)
	}
	return n, e.err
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
