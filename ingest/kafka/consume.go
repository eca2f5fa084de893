package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"livecube/cubing/vector"
	"livecube/ingest"
	"livecube/internal/fault"
	"livecube/segments"
)

const (
	// gatherFor is the least time between polls once the source has caught up,
	// so that a trickle of records does not make a chunk each.
	gatherFor = 5 * time.Millisecond
	// A table that fails is tried again after pauses that double between these.
	firstRetry, slowestRetry = 10 * time.Millisecond, time.Second
)

// consume moves records into the table until ctx ends.
func (s *Source) consume(ctx context.Context) error {
	decoders, err := s.newDecoders()
	if err != nil {
		return err
	}
	return ingest.Pipeline[*task]{
		Produce: s.pollLoop,
		Work:    func(ctx context.Context, t *task) error { return s.encode(ctx, decoders, t) },
		Finish:  s.append,
	}.Run(ctx)
}

func (s *Source) pollLoop(ctx context.Context, submit func(*task) error) error {
	for {
		fetches := s.consumer.PollFetches(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		polled := time.Now()
		s.meter.polled(s.consumer)
		runs, more := s.admit(ctx, fetches)
		if err := cutTasks(runs, submit); err != nil {
			return err
		}
		if pause := gatherFor - time.Since(polled); pause > 0 && !more {
			time.Sleep(pause)
		}
	}
}

// admit returns the fetched records that continue their partitions, deals with
// the errors, and reports whether the brokers have more already.
func (s *Source) admit(ctx context.Context, fetches kgo.Fetches) (runs []run, more bool) {
	// After a loss the client has moved back and may have fetched again, and
	// those records can precede the error.
	fetches.EachError(func(name string, id int32, err error) {
		if loss, ok := errors.AsType[*kgo.ErrDataLoss](err); ok {
			s.stopPartition(s.topic(name), id, truncated(loss.ResetTo, loss.ConsumedTo))
		}
	})
	for _, fetch := range fetches {
		for _, topic := range fetch.Topics {
			t := s.topic(topic.Topic)
			if t != nil && !s.isSameTopic(t, topic.TopicID) {
				continue
			}
			for i := range topic.Partitions {
				fetched := &topic.Partitions[i]
				if r, ok := s.admitRecords(t, fetched); ok {
					runs, more = append(runs, r), more || r.end() < fetched.LastStableOffset
				}
				if errors.Is(fetched.Err, errOverBudget) {
					more = true
				} else if fetched.Err != nil {
					s.fetchFailed(ctx, t, fetched.Partition, fetched.Err)
				}
			}
		}
	}
	return runs, more
}

// admitRecords moves a partition's cursor past the records fetched for it.
func (s *Source) admitRecords(t *topic, fetched *kgo.FetchPartition) (r run, ok bool) {
	if t == nil {
		return run{}, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	p, records := t.partitions[fetched.Partition], fetched.Records
	if p == nil || !p.assigned || p.stop != nil {
		return run{}, false
	}
	// A partition that was assigned anew can repeat records of the same poll.
	for len(records) > 0 && records[0].Offset < p.cursor {
		records = records[1:]
	}
	if len(records) == 0 {
		return run{}, false
	}
	r = run{partition: p, from: p.cursor, records: records}
	p.cursor, p.cursorEpoch = r.end(), records[len(records)-1].LeaderEpoch
	p.end = max(p.end, p.cursor, fetched.LastStableOffset)
	return r, true
}

func (s *Source) encode(ctx context.Context, decoders *ingest.Decoders, t *task) error {
	defer t.recycle()
	events := t.gather()
	store := func(rows *vector.Batch, rejects []segments.Reject) error {
		t.countLosses(rejects)
		return s.insist(ctx, func() (err error) {
			t.chunk, err = s.table.Encode(ctx, rows, rejects)
			return err
		})
	}
	return s.awaitRegistry(ctx, func() error { return decoders.Decode(ctx, events, store) })
}

func (s *Source) append(ctx context.Context, t *task) error {
	if err := s.insist(ctx, func() error { return s.table.Append(ctx, t.chunk, t.ranges) }); err != nil {
		return err
	}
	s.update(func() {
		s.reportLocked(&s.tableProblem, nil)
		for i, r := range t.ranges {
			p := t.runs[i].partition
			p.appended, _ = p.appended.After(r)
			if p.cursor == r.To && p.lag() > 0 && !s.behind {
				wake(s.probeNow)
			}
		}
	})
	return nil
}

// insist repeats a call to the table until it succeeds or ctx ends. Whatever the
// error, the only other choice would be to lose records.
func (s *Source) insist(ctx context.Context, call func() error) error {
	for pause := firstRetry; ; pause = min(2*pause, slowestRetry) {
		err := call()
		if err == nil || ctx.Err() != nil {
			return err
		}
		problem := fault.From(fmt.Errorf("cannot store the records read from Kafka: %w", err))
		s.update(func() { s.reportLocked(&s.tableProblem, problem) })
		if err := sleep(ctx, pause, nil); err != nil {
			return err
		}
	}
}
