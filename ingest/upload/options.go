// Package upload loads a file or a request body into a table, all or nothing.
package upload

import (
	"cmp"
	"errors"
	"io"

	"github.com/dustin/go-humanize"

	"livecube/internal/fault"
)

// Options describes one upload.
type Options struct {
	// ContentType is the body's media type. If it names no format, the first
	// bytes decide.
	ContentType string
	// Size is the body's length, if it is known and above 0.
	Size int64
	// Encoding names the character set of a text format. The default is the
	// content type's charset, and else UTF-8.
	Encoding string
	CSV      CSVOptions
	// SkipBad turns bad records into rejects. Without it the first one fails
	// the upload.
	SkipBad bool
	// IdempotencyKey, if not empty, makes a repeat of this upload return the
	// first one's counts and load nothing.
	IdempotencyKey string
	// Warn, if not nil, is told what the sender may not have meant, once the
	// upload has succeeded.
	Warn func(warning string)

	Limits Limits
	// SpoolDir holds a file that is read from its end; the default is the
	// system's temporary folder.
	SpoolDir string
}

// CSVOptions say what a CSV file does not show by itself. Setting any of them
// says that the body is CSV.
type CSVOptions struct {
	// Delimiter is one character, or "tab".
	Delimiter string
	// DecimalMark is "point" or "comma".
	DecimalMark string
	// NoHeader says that the fields are in the order of the cube's columns.
	NoHeader bool
	// Columns names the fields of a file that has no header.
	Columns []string
	// Nulls are spellings of NULL, besides the empty field.
	Nulls []string
}

func (o CSVOptions) isSet() bool {
	return o.Delimiter != "" || o.DecimalMark != "" || o.NoHeader || len(o.Columns)+len(o.Nulls) > 0
}

// Limits bound one upload, in bytes. Zero values take the defaults.
type Limits struct {
	// Body is what is sent, Decompressed what that unpacks to, and Spool a file
	// that is kept on disk while it is read.
	Body, Decompressed, Spool int64
}

// The default Limits. A billion events of JSON are 260 GB, and a tenth of that
// when compressed.
const (
	DefaultBodyLimit         = 512 << 30
	DefaultDecompressedLimit = 1 << 40
	DefaultSpoolLimit        = 32 << 30
)

// ErrTooLarge is wrapped by the error of an upload that passes one of its Limits.
var ErrTooLarge = errors.New("larger than the limit")

// limit is one of the Limits.
type limit struct {
	bytes      int64
	what, flag string
}

func (l Limits) body() limit {
	return limit{cmp.Or(l.Body, DefaultBodyLimit), "the upload", "--max-upload"}
}

func (l Limits) decompressed() limit {
	return limit{cmp.Or(l.Decompressed, DefaultDecompressedLimit), "the decompressed upload", "--max-decompressed"}
}

func (l Limits) spool() limit {
	return limit{cmp.Or(l.Spool, DefaultSpoolLimit), "the Parquet or Arrow file", "--max-spool"}
}

func (l limit) check(size int64) error {
	if size <= l.bytes {
		return nil
	}
	return fault.New(fault.LimitExceeded, "%s is %w of %s", l.what, ErrTooLarge, humanize.IBytes(uint64(l.bytes))).
		WithHint("Nothing was loaded. Split the file, or start the server with a higher %s.", l.flag)
}

// limited is a reader that fails once it has passed a limit.
type limited struct {
	r     io.Reader
	limit limit
	read  int64
}

func (l *limited) Read(p []byte) (int, error) {
	n, err := l.r.Read(p)
	l.read += int64(n)
	return n, cmp.Or(l.limit.check(l.read), err)
}
