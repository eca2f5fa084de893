package client

import (
	"bytes"
	"context"
	"encoding/json"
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
		if media != api.MediaJSON {
			out.tail = nil // the data could pose as an error
		}
		return stats, c.cutShort(ctx, out.tail, err)
	}
	if media == api.MediaJSON {
		err = c.decode(lastMember(out.tail, "stats"), &stats)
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
		header: http.Header{"Content-Type": {api.MediaJSON}, "Accept": {media}},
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
// they end the JSON received.
func (c *Client) cutShort(ctx context.Context, received []byte, err error) *fault.Error {
	var reported fault.Error
	if c.decode(lastMember(received, "error"), &reported) == nil {
		return &reported
	}
	failure := c.transportError(ctx, err)
	if failure.Code != Disconnected {
		return failure
	}
	return fault.New(Disconnected, "the result is incomplete: %w", failure).
		WithHint("if the query failed part-way, the server's log says why, and so does the JSON format")
}

// lastMember returns the text from the value of the member that ends a JSON
// result, or nil. The server starts it on a new line, which no string can hold.
func lastMember(result []byte, key string) []byte {
	_, value, _ := bytes.Cut(result, []byte("\n\""+key+"\":"))
	return value
}

// tailWriter keeps enough of the end of what it passes on to hold a result's
// last member.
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
