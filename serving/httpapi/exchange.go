package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"livecube/internal/fault"
	"livecube/serving/api"
)

const (
	// longestRequest bounds a query with its parameters, or a table file. It
	// leaves room for a list of several hundred thousand ids.
	longestRequest = 16 << 20
	// streamAfter is how much of a result is held back, so that an error can
	// still have its status. It is also the size of the pieces sent after that.
	streamAfter = 1 << 20
	// largestPooled keeps a rare huge buffer from staying alive.
	largestPooled = 4 * streamAfter
	// longestStall frees a query whose caller has stopped reading.
	longestStall = time.Minute
	// longestDrain is for how long an unwanted request body is read and dropped.
	// Loopback carries many gigabytes in that time.
	longestDrain = 10 * time.Second
)

// buffer is a byte slice that libraries can write to.
type buffer []byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

func (b *buffer) Write(p []byte) (int, error) {
	*b = append(*b, p...)
	return len(p), nil
}

// appendJSON appends one of this server's own values, and a newline.
func (b *buffer) appendJSON(value any) {
	encoder := json.NewEncoder(b)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
}

// exchange is one request and its reply.
type exchange struct {
	request  *http.Request
	response http.ResponseWriter
	// bodyEnded is atomic because a backend may read on any goroutine.
	bodyEnded atomic.Bool
	// out is the part of the reply that has not been sent. It lives in pooled.
	out    buffer
	pooled *buffer
	status int
	// streaming means that the status has been sent, and the length is open.
	streaming bool
}

func newExchange(w http.ResponseWriter, r *http.Request) *exchange {
	pooled := buffers.Get().(*buffer)
	x := &exchange{request: r, response: w, out: (*pooled)[:0], pooled: pooled, status: http.StatusOK}
	x.bodyEnded.Store(r.ContentLength == 0)
	return x
}

func (x *exchange) release() {
	if cap(x.out) <= largestPooled {
		*x.pooled = x.out
		buffers.Put(x.pooled)
	}
}

func (x *exchange) context() context.Context { return x.request.Context() }

// Read reads the request's body.
func (x *exchange) Read(p []byte) (int, error) {
	n, err := x.request.Body.Read(p)
	if err == io.EOF { //nolint:errorlint // an error that wraps EOF is a failure
		x.bodyEnded.Store(true)
	} else if err != nil {
		err = fault.New(fault.BadData, "the request's body is incomplete: %w", err)
	}
	return n, err
}

// readBody returns the whole body, which is valid until the reply is begun:
// it borrows the room in out.
func (x *exchange) readBody() ([]byte, error) {
	body := bytes.NewBuffer(x.out)
	if _, err := body.ReadFrom(io.LimitReader(x, longestRequest+1)); err != nil {
		return nil, err
	}
	if body.Len() > longestRequest {
		return nil, &refusal{http.StatusRequestEntityTooLarge,
			fault.New(fault.LimitExceeded, "the request is larger than %s", humanize.IBytes(longestRequest))}
	}
	x.out = body.Bytes()[:0]
	return body.Bytes(), nil
}

func (x *exchange) replyJSON(status int, value any) {
	x.out.appendJSON(value)
	x.reply(status, api.MediaJSON)
}

// reply sends out as the whole reply.
func (x *exchange) reply(status int, contentType string) {
	x.status = status
	header := x.response.Header()
	header["Content-Type"] = []string{contentType}
	header["Content-Length"] = []string{strconv.Itoa(len(x.out))}
	if !x.bodyEnded.Load() {
		header.Set("Connection", "close")
		defer x.drain()
	}
	x.response.WriteHeader(status)
	_, _ = x.response.Write(x.out) // nobody is left to tell of a failure
}

// drain follows a reply that came before the end of the request. Closing a
// socket with unread bytes resets it, and a caller that sends everything before
// it reads would see a broken pipe in place of the reply.
func (x *exchange) drain() {
	controller := http.NewResponseController(x.response)
	// Each of these fails only on a dead connection, and then so does the read.
	_ = controller.SetReadDeadline(time.Now().Add(longestDrain))
	_ = controller.Flush()
	_, _ = io.Copy(io.Discard, x.request.Body)
}

// stream sends out as the next piece of a reply of unknown length.
func (x *exchange) stream() error {
	x.streaming = true
	controller := http.NewResponseController(x.response)
	_ = controller.SetWriteDeadline(time.Now().Add(longestStall)) // a dead connection fails the write too
	_, err := x.response.Write(x.out)
	x.out = x.out[:0]
	if err == nil {
		err = controller.Flush()
	}
	if err != nil {
		return fault.New(fault.Canceled, "the caller stopped reading the result: %w", err)
	}
	return nil
}
