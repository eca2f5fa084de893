// Package loadtest drives a livecube server as its users do: it produces
// clicks to Kafka, runs queries meanwhile, measures both, and checks the
// answers against its own count.
package loadtest

import (
	"cmp"
	"log/slog"
	"time"

	"livecube/internal/fault"
)

const defaultDuration = 10 * time.Second

// Options say where to send how much. Server and Brokers are required.
type Options struct {
	// Server is the URL of a livecube node.
	Server string
	// Brokers are Kafka addresses, which the server must be able to reach too.
	Brokers []string
	// Cube (default "loadtest") and Topic (default: the cube's name) are created
	// if missing. The cube may have rows, but no other writer during the run.
	Cube, Topic string
	// Partitions (default 4) applies only when the topic is created.
	Partitions int
	// Compression is none, gzip, snappy, lz4 (the default) or zstd.
	Compression string

	Seed uint64
	// Rate is in events a second; 0 means flat out.
	Rate int
	// The run ends after Events or Duration, whichever is set and comes first.
	// With neither, it takes ten seconds.
	Events   int64
	Duration time.Duration

	// Clients is how many run the query mix, each resting for Pause after every answer.
	Clients int
	Pause   time.Duration

	// Log is told of each phase; nil is silent.
	Log *slog.Logger
}

func (o Options) withDefaults() (Options, error) {
	if o.Server == "" || len(o.Brokers) == 0 {
		return o, fault.New(fault.InvalidParameter, "a load test needs a server and at least one Kafka broker")
	}
	if o.Partitions < 0 || o.Rate < 0 || o.Events < 0 || o.Duration < 0 || o.Clients < 0 || o.Pause < 0 {
		return o, fault.New(fault.InvalidParameter, "partitions, rate, events, duration, clients and pause cannot be negative")
	}
	o.Cube = cmp.Or(o.Cube, "loadtest")
	o.Topic = cmp.Or(o.Topic, o.Cube)
	o.Partitions = cmp.Or(o.Partitions, 4)
	o.Compression = cmp.Or(o.Compression, "lz4")
	if o.Events == 0 {
		o.Duration = cmp.Or(o.Duration, defaultDuration)
	}
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	return o, nil
}
