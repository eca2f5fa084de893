package client

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"livecube/internal/fault"
	"livecube/serving/api"
)

// callTable is call for a request whose path starts after a table's own.
func (c *Client) callTable(ctx context.Context, name string, r request, reply any) error {
	if name == "" || name == "." || name == ".." { // these would make the path another call's
		return fault.New(fault.UndefinedTable, "%q is not a table's name", name)
	}
	r.path = "/v1/tables/" + url.PathEscape(name) + r.path
	return c.call(ctx, r, reply)
}

// Tables lists the tables and their state.
func (c *Client) Tables(ctx context.Context) ([]api.Table, error) {
	var reply struct{ Tables []api.Table }
	err := c.call(ctx, request{method: http.MethodGet, path: "/v1/tables"}, &reply)
	return reply.Tables, err
}

// Table returns one table's definition and state.
func (c *Client) Table(ctx context.Context, name string) (table api.Table, err error) {
	err = c.callTable(ctx, name, request{method: http.MethodGet}, &table)
	return table, err
}

// Apply creates the table that a YAML or JSON file defines. A dry run only
// says what would happen.
func (c *Client) Apply(ctx context.Context, name string, file []byte, dryRun bool) (applied api.Applied, err error) {
	r := request{
		method: http.MethodPut,
		header: http.Header{"Content-Type": {"application/yaml"}},
		body:   func() io.Reader { return bytes.NewReader(file) },
	}
	if dryRun {
		r.path = "?dry_run=true"
	}
	err = c.callTable(ctx, name, r, &applied)
	return applied, err
}

// Drop deletes a table and its rows.
func (c *Client) Drop(ctx context.Context, name string) error {
	return c.callTable(ctx, name, request{method: http.MethodDelete}, nil)
}

// Seal returns once all of a cube's rows so far are on disk.
func (c *Client) Seal(ctx context.Context, name string) error {
	return c.callTable(ctx, name, request{method: http.MethodPost, path: "/seal"}, nil)
}

// Compact returns once all of a cube's rows so far are in merged Parquet files.
func (c *Client) Compact(ctx context.Context, name string) error {
	return c.callTable(ctx, name, request{method: http.MethodPost, path: "/compact"}, nil)
}

// Pause stops a cube's source until Resume.
func (c *Client) Pause(ctx context.Context, name string) error {
	return c.callTable(ctx, name, request{method: http.MethodPost, path: "/pause"}, nil)
}

// Resume ends a pause and goes past the accepted losses. It fails if any other
// keeps a partition stopped.
func (c *Client) Resume(ctx context.Context, name string, accepted api.Resume) error {
	path := fmt.Sprintf("/resume?skip_gap=%t&restart_topic=%t", accepted.SkipGap, accepted.RestartTopic)
	return c.callTable(ctx, name, request{method: http.MethodPost, path: path}, nil)
}

// Status returns the state of the nodes and the tables.
func (c *Client) Status(ctx context.Context) (status api.Status, err error) {
	err = c.call(ctx, request{method: http.MethodGet, path: "/v1/status"}, &status)
	return status, err
}

// Ready returns nil once the server is ready, waiting as any call does.
func (c *Client) Ready(ctx context.Context) error {
	return c.call(ctx, request{method: http.MethodGet, path: "/readyz"}, nil)
}
