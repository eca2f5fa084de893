package feed

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"livecube/internal/fault"
	"livecube/loadtest/clicks"
)

const (
	// maxStep is how many events are made between looks at the clock.
	maxStep = 512
	// eventBytes is room for the longest event.
	eventBytes = 300
	// minSleep groups the events of a high rate, to save wake-ups.
	minSleep = time.Millisecond
)

// Traffic describes what to produce.
type Traffic struct {
	Next func() clicks.Event
	// Rate is in events a second; 0 means flat out.
	Rate int
	// Events and Duration each end the traffic, unless they are 0.
	Events   int64
	Duration time.Duration
	// Acked, if not nil, is called as each event is acknowledged, in its
	// partition's order and never concurrently.
	Acked func(partition int)
}

// Sent counts what was produced.
type Sent struct{ Events, Bytes int64 }

// Produce sends the traffic and returns once Kafka has acknowledged all of it.
// A producer that falls behind its rate catches up.
func (f *Feed) Produce(ctx context.Context, t Traffic) (sent Sent, err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	promise := func(r *kgo.Record, err error) {
		if err != nil {
			fail(fault.New(fault.Unavailable, "producing to partition %d of %q: %w", r.Partition, r.Topic, err))
		} else if t.Acked != nil {
			t.Acked(int(r.Partition))
		}
	}
	for start := time.Now(); ctx.Err() == nil; {
		n, done := t.due(time.Since(start), sent.Events)
		if done {
			break
		}
		records := make([]kgo.Record, n)
		values := make([]byte, 0, n*eventBytes)
		for i := range records {
			event, from := t.Next(), len(values)
			values = event.AppendJSON(values)
			records[i] = kgo.Record{Value: values[from:], Partition: int32(f.PartitionOf[event.Country])}
			f.kafka.Produce(ctx, &records[i], promise)
		}
		sent.Events += n
		sent.Bytes += int64(len(values))
		if n < maxStep && t.Rate > 0 {
			select {
			case <-ctx.Done():
			case <-time.After(max(minSleep, time.Second/time.Duration(t.Rate))):
			}
		}
	}
	_ = f.kafka.Flush(ctx) // fails only as ctx does
	return sent, context.Cause(ctx)
}

// due returns how many events to send next.
func (t Traffic) due(elapsed time.Duration, sent int64) (n int64, done bool) {
	if t.Events > 0 && sent == t.Events || t.Duration > 0 && elapsed >= t.Duration {
		return 0, true
	}
	n = maxStep
	if t.Events > 0 {
		n = min(n, t.Events-sent)
	}
	if t.Rate > 0 {
		n = min(n, int64(elapsed.Seconds()*float64(t.Rate))-sent)
	}
	return n, false
}
