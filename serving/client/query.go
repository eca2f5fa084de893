package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"livecube/internal/fault"
	"livecube/serving/api"
)

// Result is a query's whole answer.
type Result struct {
	Columns []api.Column `json:"columns"`
	// Rows hold nil, bool, string, json.Number and []any.
	Rows  [][]any   `json:"rows"`
	Stats api.Stats `json:"stats"`
}

// Query runs a query and returns all its rows, or none and an error.
func (c *Client) Query(ctx context.Context, query api.Query) (*Result, error) {
	response, err := c.sendQuery(ctx, query, api.MediaJSON)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, c.cutShort(ctx, body, err)
	}
	var result Result
	if err := c.decode(body, &result); err != nil {
		return nil, err
	}
	return &result, nil
}

// Stream runs a query and copies the result to w as it arrives, in one of the
// api.Media types. After an error, what w has received is incomplete.
func (c *Client) Stream(ctx context.Context, query api.Query, media string, w io.Writer) (stats api.Stats, err error) {
	response, err := c.sendQuery(ctx, query, media)
	if err != nil {
		return stats, err
	}
	defer response.Body.Close()
	out := &tailWriter{w: w}
	if _, err := io.Copy(out, response.Body); err != nil {
		return stats, c.cutShort(ctx, out.tail, err)
	}
	if media == api.MediaJSON {
		err = c.decode(lastLine(out.tail, api.StatsLine), &stats)
		return stats, err
	}
	text := response.Header.Get(api.StatsHeader) + response.Trailer.Get(api.StatsHeader)
	err = c.decode([]byte(text), &stats)
	return stats, err
}

func (c *Client) sendQuery(ctx context.Context, query api.Query, media string) (*http.Response, error) {
	body, err := json.Marshal(query)
	if err != nil {
		return nil, fault.New(fault.InvalidParameter, "the query's parameters cannot be sent: %w", err)
	}
	return c.send(ctx, request{
		method: http.MethodPost,
		path:   "/v1/query",
		header: http.Header{"Content-Type": {api.MediaJSON}, "Accept": {media}, "Te": {"trailers"}},
		body:   func() io.Reader { return bytes.NewReader(body) },
	})
}

// decode reads the first JSON value in data, keeping every digit of numbers.
func (c *Client) decode(data []byte, reply any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(reply); err != nil {
		return fault.New(BadReply, "the reply from %s is not a livecube server's: %w", c.server, err)
	}
	return nil
}

// cutShort explains a result that ended early, in the server's own words if
// they were received.
func (c *Client) cutShort(ctx context.Context, received []byte, err error) *fault.Error {
	var reported fault.Error
	if c.decode(lastLine(received, api.ErrorLine), &reported) == nil && reported.Code != "" {
		return &reported
	}
	return fault.From(fmt.Errorf("the result is incomplete: %w", c.transportError(ctx, err)))
}

// lastLine returns the rest of a result's last line if it has the given
// beginning, else nil.
func lastLine(result []byte, beginning string) []byte {
	start := bytes.LastIndexByte(bytes.TrimSuffix(result, []byte("\n")), '\n')
	if rest, ok := bytes.CutPrefix(result[max(start, 0):], []byte(beginning)); ok {
		return rest
	}
	return nil
}

// tailWriter keeps enough of the end of what it passes on to hold a result's
// last line.
type tailWriter struct {
	w    io.Writer
	tail []byte
}

func (t *tailWriter) Write(p []byte) (int, error) {
	if len(t.tail) > 2*longestError {
		t.tail = append(t.tail[:0], t.tail[len(t.tail)-longestError:]...)
	}
	t.tail = append(t.tail, p...)
	n, err := t.w.Write(p)
	if err != nil {
		return n, fault.New(fault.IO, "%w", err)
	}
	return n, nil
}
