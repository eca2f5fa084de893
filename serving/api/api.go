// Package api holds the requests and replies that the server and its clients
// share.
package api

import "time"

// Consistency says which events a query must see.
type Consistency string

// The consistency levels.
const (
	// Live sees all that has been read so far, never less than an earlier answer.
	Live Consistency = "live"
	// Latest waits for everything committed to Kafka before the query began.
	Latest Consistency = "latest"
	// Available answers at once from what is held, and lists what is missing.
	Available Consistency = "available"
)

// Query is the body of POST /v1/query.
type Query struct {
	SQL string `json:"sql"`
	// Params are the values of $1, $2, ...: nil, bool, string, json.Number, or
	// a []any of those.
	Params      []any       `json:"params,omitempty"`
	Zone        string      `json:"zone,omitempty"`
	Consistency Consistency `json:"consistency,omitempty"`
	// Cache and Cuboids default to true.
	Cache   *bool `json:"cache,omitempty"`
	Cuboids *bool `json:"cuboids,omitempty"`
	// TimeoutMS shortens the server's time-out; it cannot extend it.
	TimeoutMS int64 `json:"timeout_ms,omitempty"`
}

// Column describes one column of a result or a table.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// Stats says how a query was answered.
type Stats struct {
	QueryID    string   `json:"query_id"`
	ElapsedMS  float64  `json:"elapsed_ms"`
	Cuboids    []string `json:"cuboids"`
	Cells      int64    `json:"cells"`
	DetailRows int64    `json:"detail_rows"`
	Cached     bool     `json:"cached"`
	Behind     []Behind `json:"behind,omitempty"`
}

// Behind names events that an answer may lack.
type Behind struct {
	Table string `json:"table"`
	// Topic is empty when the whole source is meant, and Partition nil when a whole topic is.
	Topic     string `json:"topic,omitempty"`
	Partition *int32 `json:"partition,omitempty"`
	// Records is how many offsets are known to be missing.
	Records int64  `json:"records"`
	Reason  string `json:"reason"`
}

// Table is a table's definition and state.
type Table struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	// Definition is the table file as it was applied.
	Definition string    `json:"definition"`
	Zone       string    `json:"zone"`
	Created    time.Time `json:"created"`
	Columns    []Column  `json:"columns"`
	Cuboids    []string  `json:"cuboids"`
	Rows       int64     `json:"rows"`
	Rejects    int64     `json:"rejects"`
	// Layers has the head, sealed and historical layers, in that order.
	Layers     []Layer     `json:"layers"`
	Partitions []Partition `json:"partitions,omitempty"`
	// Problems lists whatever has stopped or is failing.
	Problems []Problem `json:"problems,omitempty"`
}

// Layer sums up a table's segments in one layer.
type Layer struct {
	Name     string `json:"name"`
	Segments int    `json:"segments"`
	Rows     int64  `json:"rows"`
	Bytes    int64  `json:"bytes"`
}

// Partition is the state of one Kafka partition of a table's source.
type Partition struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	// State is "reading", "replaying", "retrying", "paused" or "stopped".
	State string `json:"state"`
	// Offset is the next offset to read.
	Offset     int64 `json:"offset"`
	Lag        int64 `json:"lag"`
	Accepted   int64 `json:"accepted"`
	Rejected   int64 `json:"rejected"`
	Filtered   int64 `json:"filtered"`
	Tombstones int64 `json:"tombstones"`
}

// Problem is something wrong, with the way out.
type Problem struct {
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
}

// Resume is the query of POST /v1/tables/NAME/resume: the losses that an
// operator accepts.
type Resume struct {
	SkipGap, RestartTopic bool
}

// Applied is the reply to PUT /v1/tables/NAME.
type Applied struct {
	// Result is "created" or "unchanged". After a dry run it says what would be.
	Result string `json:"result"`
	Table  Table  `json:"table"`
}

// Uploaded is the reply to POST /v1/tables/NAME/rows.
type Uploaded struct {
	Accepted int64 `json:"accepted"`
	Rejected int64 `json:"rejected"`
	// Warnings say what the sender may not have meant, such as a missing column.
	Warnings []string `json:"warnings,omitempty"`
}

// Status is the reply to GET /v1/status.
type Status struct {
	Nodes  []Node  `json:"nodes"`
	Tables []Table `json:"tables"`
}

// Node is the state of one node.
type Node struct {
	ID          string    `json:"id"`
	Role        string    `json:"role"`
	Version     string    `json:"version"`
	Started     time.Time `json:"started"`
	Ready       bool      `json:"ready"`
	MemoryUsed  int64     `json:"memory_used"`
	MemoryLimit int64     `json:"memory_limit"`
}
