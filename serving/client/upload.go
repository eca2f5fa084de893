package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"maps"
	"net/http"
	"net/url"

	"livecube/internal/fault"
	"livecube/serving/api"
)

// UploadOptions are the optional parts of an upload.
type UploadOptions struct {
	// ContentType defaults to JSON lines. The server detects compression.
	ContentType string
	// Parameters say how to read a text format, as docs/http.md lists them.
	Parameters url.Values
	// SkipBad sends bad rows to system.rejects instead of failing the upload.
	SkipBad bool
	// IdempotencyKey makes a repeat of the upload harmless. The default is random.
	IdempotencyKey string
	// Progress is told, on another goroutine, how many bytes this try has sent.
	Progress func(sent int64)
}

// Upload adds the rows in body to a table, and returns once they are durable
// and visible. A body that allows random access, such as a file or a
// bytes.Reader, is sent again after a 503. Any other is sent once, when the
// server is ready.
func (c *Client) Upload(ctx context.Context, table string, body io.Reader, o UploadOptions) (uploaded api.Uploaded, err error) {
	open, replayable := opener(body)
	if !replayable {
		if err := c.Ready(ctx); err != nil {
			return uploaded, err
		}
	}
	r := request{
		method: http.MethodPost,
		path:   "/rows",
		header: http.Header{
			"Content-Type":    {cmp.Or(o.ContentType, api.MediaJSONLines)},
			"Idempotency-Key": {cmp.Or(o.IdempotencyKey, rand.Text())},
		},
		body: func() io.Reader { return &uploadBody{source: open(), progress: o.Progress} },
		once: !replayable,
	}
	parameters := url.Values{}
	maps.Copy(parameters, o.Parameters)
	if o.SkipBad {
		parameters.Set("skip_bad", "true")
	}
	if query := parameters.Encode(); query != "" {
		r.path += "?" + query
	}
	err = c.callTable(ctx, table, r, &uploaded)
	return uploaded, err
}

// opener returns a function that gives the rest of body, and whether it may be
// called again. Each try has its own cursor, because the transport may go on
// reading after the server has answered.
func opener(body io.Reader) (open func() io.Reader, replayable bool) {
	if file, ok := body.(interface {
		io.ReaderAt
		io.Seeker
	}); ok {
		start, errStart := file.Seek(0, io.SeekCurrent)
		end, errEnd := file.Seek(0, io.SeekEnd)
		// Pipes cannot seek, and devices claim to be empty.
		if errStart == nil && errEnd == nil && end > start {
			return func() io.Reader { return io.NewSectionReader(file, start, end-start) }, true
		}
	}
	return func() io.Reader { return body }, false
}

// uploadBody counts the bytes sent, and tells a failure to read them from a
// failure of the connection.
type uploadBody struct {
	source   io.Reader
	progress func(sent int64)
	sent     int64
}

func (b *uploadBody) Read(p []byte) (int, error) {
	n, err := b.source.Read(p)
	b.sent += int64(n)
	if b.progress != nil {
		b.progress(b.sent)
	}
	if err != nil && err != io.EOF {
		return n, fault.New(fault.IO, "%w", err)
	}
	return n, err
}
