package kafka

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"livecube/configs"
	"livecube/coord"
	"livecube/cubing/vector"
	"livecube/loadtest/clicks"
	"livecube/segments"
)

// forgetfulTable takes rows and keeps nothing, so that the source alone is timed.
type forgetfulTable struct{ Table }

func (forgetfulTable) Encode(context.Context, *vector.Batch, []segments.Reject) (*segments.Chunk, error) {
	return nil, nil
}

func (forgetfulTable) Append(context.Context, *segments.Chunk, []coord.Range) error { return nil }

// BenchmarkCatchUp fetches and decodes snappy batches of clicks. The broker runs
// in the same process, and is timed too.
func BenchmarkCatchUp(b *testing.B) {
	const partitions, events = 4, 1_000_000
	r := newRig(b, partitions, "earliest")
	file, err := configs.FS.ReadFile("clicks.yaml")
	r.must(err)
	table := r.store.Create(strings.NewReplacer("localhost:9092", r.cluster.ListenAddrs()[0], "topic: clicks", "topic: "+testTopic).Replace(string(file)))
	producer, generator := r.client(kgo.ProducerLinger(10*time.Millisecond)), clicks.New(clicks.Config{Seed: 1, Events: events})
	for i := range int32(events) {
		event := generator.Next()
		producer.Produce(b.Context(), &kgo.Record{Partition: i % partitions, Value: event.AppendJSON(nil)}, nil)
	}
	r.must(producer.Flush(b.Context()))
	b.ReportAllocs()
	for b.Loop() {
		source := Start(forgetfulTable{table}, r.secrets, slog.New(slog.DiscardHandler))
		r.must(source.WaitLatest(b.Context()))
		source.Close()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*events), "ns/event")
}
