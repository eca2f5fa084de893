package engine_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"livecube/coord"
	"livecube/cubing/calendar"
	"livecube/cubing/value"
	"livecube/cubing/vector"
	"livecube/ingest"
	"livecube/ingest/format"
	"livecube/ingest/kafka"
	"livecube/ingest/upload"
	"livecube/segments"
	"livecube/segments/segmentstest"
	"livecube/serving/api"
	"livecube/serving/engine"
	"livecube/serving/system"
)

// harness is an engine on a real store. It plays the part of the Kafka source
// itself, so that tests decide where every batch starts and ends.
type harness struct {
	*segmentstest.Store
	t testing.TB
}

func newHarness(t testing.TB, configure ...func(*segments.Options)) *harness {
	return &harness{Store: segmentstest.Open(t, configure...), t: t}
}

func (h *harness) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// offset returns how far a partition has been read.
func (h *harness) offset(name string, partition int32) int64 {
	h.t.Helper()
	table := h.Get(name)
	if len(table.Positions("topic").Partitions) == 0 {
		h.must(table.StartPartitions(context.Background(), "topic", "id", map[int32]int64{0: 0, 1: 0, 2: 0}))
	}
	positions := table.Positions("topic").Partitions
	return positions[partition].Offset
}

// stream appends records as the next ones of a partition.
func (h *harness) stream(name string, partition int32, records ...string) {
	h.t.Helper()
	table, from := h.Get(name), h.offset(name, partition)
	batch := make([]format.Record, len(records))
	for i, record := range records {
		batch[i] = format.Record{Value: []byte(record), Partition: partition, Offset: from + int64(i)}
	}
	h.must(ingest.NewDecoders(format.JSON, table.Cube()).Decode(context.Background(), batch, func(rows *vector.Batch, rejects []segments.Reject) error {
		chunk, err := table.Encode(context.Background(), rows, rejects)
		if err != nil {
			return err
		}
		counts := coord.Counts{Accepted: int64(rows.Len), Rejected: int64(len(rejects))}
		return table.Append(context.Background(), chunk, []coord.Range{{Partition: partition, From: from, To: from + int64(len(records)), Counts: counts}})
	}))
}

func (h *harness) upload(name string, records ...string) {
	h.t.Helper()
	_, err := upload.Load(context.Background(), h.Get(name), strings.NewReader(strings.Join(records, "\n")), upload.Options{SkipBad: true})
	h.must(err)
}

func (h *harness) seal(name string) {
	h.t.Helper()
	h.must(h.Get(name).Seal(context.Background()))
}

func (h *harness) compact(name string) {
	h.t.Helper()
	h.must(h.Get(name).Compact(context.Background()))
}

// result is a query's rows as PostgreSQL's text, with NULL as "NULL".
type result struct {
	names []string
	types []vector.Type
	zone  *calendar.Zone
	rows  [][]string
	stats api.Stats
}

func (r *result) Begin(names []string, types []vector.Type, zone *calendar.Zone) error {
	r.names, r.types, r.zone = names, types, zone
	return nil
}

func (r *result) Write(batch *vector.Batch) error {
	for i := range batch.Len {
		row := make([]string, len(batch.Cols))
		for c, column := range batch.Cols {
			if row[c] = "NULL"; !column.IsNull(i) {
				row[c] = string(value.AppendText(nil, column, i, r.zone))
			}
		}
		r.rows = append(r.rows, row)
	}
	return nil
}

func (r *result) lines() []string {
	lines := make([]string, len(r.rows))
	for i, row := range r.rows {
		lines[i] = strings.Join(row, "|")
	}
	return lines
}

func (h *harness) engine() *engine.Engine {
	return &engine.Engine{
		Node:    system.Node{Store: h.Store.Store, Source: func(*segments.Table) *kafka.Source { return nil }},
		Zone:    calendar.UTC,
		Timeout: time.Minute,
		Memory:  h.Options.Budget.Queries,
	}
}

func (h *harness) try(query api.Query) (r *result, err error) {
	r = new(result)
	r.stats, err = h.engine().Query(context.Background(), query, r)
	return r, err
}

func (h *harness) query(sql string) *result {
	h.t.Helper()
	r, err := h.try(api.Query{SQL: sql})
	if err != nil {
		h.t.Fatalf("%s: %v", sql, err)
	}
	return r
}

func toJSON(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}
