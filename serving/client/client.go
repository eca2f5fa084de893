// Package client calls a livecube server over HTTP. Every error that it
// returns is a *fault.Error.
package client

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"livecube/internal/fault"
)

// The codes of failures that the server cannot report itself.
const (
	// Unreachable means that no connection was made, so nothing was done.
	Unreachable fault.Code = "08001"
	// Disconnected means that the connection broke before the reply was whole.
	Disconnected fault.Code = "08006"
	// BadReply means that whatever answered does not speak livecube's protocol.
	BadReply fault.Code = "08P01"
)

const (
	// defaultPatience outlasts an election or the replay after a restart.
	defaultPatience = 30 * time.Second
	// The pause between tries doubles from firstPause to longestPause.
	firstPause   = 20 * time.Millisecond
	longestPause = time.Second
	// idleConnections lets that many concurrent callers each keep theirs.
	idleConnections = 256
	// readBuffer also bounds a trailer, and so the stats of a streamed result.
	readBuffer = 64 << 10
	// longestError bounds what is read of a failure, which may be any server's.
	longestError = 1 << 20
)

// Client calls one server. It is safe for concurrent use.
type Client struct {
	server   string
	http     *http.Client
	patience time.Duration
}

// Option changes a default of New.
type Option func(*Client)

// WithPatience sets for how long a call is tried again while the server
// answers 503. The default is 30 s; 0 means one try.
func WithPatience(patience time.Duration) Option {
	return func(c *Client) { c.patience = patience }
}

// New returns a client of the server at a URL such as http://127.0.0.1:7070.
// The scheme may be left out.
func New(serverURL string, options ...Option) *Client {
	if !strings.Contains(serverURL, "://") {
		serverURL = "http://" + serverURL
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns = idleConnections
	transport.MaxIdleConnsPerHost = idleConnections
	transport.DisableCompression = true
	transport.ReadBufferSize = readBuffer
	c := &Client{
		server:   strings.TrimRight(serverURL, "/"),
		http:     &http.Client{Transport: transport},
		patience: defaultPatience,
	}
	for _, option := range options {
		option(c)
	}
	return c
}

// Close drops the idle connections. The client stays usable.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// request describes a call, so that it can be sent more than once.
type request struct {
	method, path string
	header       http.Header
	// body, if not nil, returns the body from its start.
	body func() io.Reader
	// once forbids a second try.
	once bool
}

// call sends a request and decodes the JSON reply, unless reply is nil.
func (c *Client) call(ctx context.Context, r request, reply any) error {
	response, err := c.send(ctx, r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return c.transportError(ctx, err)
	}
	if reply == nil {
		return nil
	}
	return c.decode(body, reply)
}

// send returns a successful response, whose body the caller closes.
func (c *Client) send(ctx context.Context, r request) (*http.Response, error) {
	deadline := time.Now().Add(c.patience)
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		response, err := c.sendOnce(ctx, r)
		if r.once || !fault.Is(err, fault.Unavailable) || time.Until(deadline) < pause {
			return response, err
		}
		select {
		case <-ctx.Done():
			return nil, fault.New(fault.Canceled, "%w while waiting for the server: %v", ctx.Err(), err.Error())
		case <-time.After(pause):
		}
	}
}

func (c *Client) sendOnce(ctx context.Context, r request) (*http.Response, error) {
	var body io.Reader
	if r.body != nil {
		body = r.body()
	}
	req, err := http.NewRequestWithContext(ctx, r.method, c.server+r.path, body)
	if err != nil {
		return nil, fault.New(fault.InvalidParameter, "%q is not a server's URL: %w", c.server, err)
	}
	if r.header != nil {
		req.Header = r.header
	}
	response, err := c.http.Do(req)
	if err != nil {
		return nil, c.transportError(ctx, err)
	}
	if response.StatusCode/100 == 2 {
		return response, nil
	}
	defer response.Body.Close()
	return nil, c.replyError(response)
}

// replyError reads the error object of a failed call.
func (c *Client) replyError(response *http.Response) *fault.Error {
	var reply struct{ Error *fault.Error }
	err := json.NewDecoder(io.LimitReader(response.Body, longestError)).Decode(&reply)
	if err == nil && reply.Error != nil && reply.Error.Code != "" {
		return reply.Error
	}
	if response.StatusCode == http.StatusServiceUnavailable {
		return fault.New(fault.Unavailable, "%s answered %s", c.server, response.Status)
	}
	return fault.New(BadReply, "%s answered %s, and does not seem to be a livecube server", c.server, response.Status)
}

// transportError words a failure to send a request or to read its reply.
func (c *Client) transportError(ctx context.Context, err error) *fault.Error {
	if ctx.Err() != nil {
		return fault.From(ctx.Err())
	}
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return fault.New(Unreachable, "no server answers at %s: %w", c.server, op.Err).
			WithHint("start one with `livecube serve --data DIR` or `livecube demo`, or name another with --server")
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return fault.New(Disconnected, "the connection to %s failed: %w", c.server, err)
}
