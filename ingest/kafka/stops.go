package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"livecube/coord"
	"livecube/internal/fault"
)

// loss is why a partition cannot be read on from its cursor, and where it can.
type loss struct {
	cause    coord.GapCause
	reason   string
	resumeAt int64
}

func expired(next, start int64) *loss {
	return &loss{coord.Expired, fmt.Sprintf("Kafka removed %s before the cube had read that far", offsets(next, start)), start}
}

// truncated describes the loss of offsets that have been read.
func truncated(from, to int64) *loss {
	return &loss{coord.Truncated, fmt.Sprintf("its log was truncated, and Kafka has lost %s, which the cube had read", offsets(from, to)), from}
}

func oversized(batch *kgo.ErrDecompressTooLarge) *loss {
	return &loss{coord.Oversized, fmt.Sprintf("the batch of %s is larger than the limit of %d MiB when decompressed",
		offsets(batch.Offset, batch.NextOffset), maxBatchBytes>>20), batch.NextOffset}
}

// offsets names a half-open range.
func offsets(from, to int64) string {
	if to-from <= 1 {
		return fmt.Sprintf("offset %d", from)
	}
	return fmt.Sprintf("offsets %d to %d", from, to-1)
}

// stopLocked stops a partition unless it is stopped, and says how to resume it.
// That the topic is a new one overrides any other cause.
func (s *Source) stopLocked(p *partition, l *loss) {
	if p.stop != nil && (p.stop.cause == coord.Recreated || l.cause != coord.Recreated) {
		return
	}
	cube, code, then := s.table.Cube().Name, fault.WrongState, "go on"
	switch l.cause {
	case coord.Truncated:
		then = fmt.Sprintf("read on from offset %d", l.resumeAt)
	case coord.Oversized:
		code = fault.LimitExceeded
	}
	p.assigned, p.stop = false, l
	p.problem = fault.New(code, "partition %d of the topic %q is stopped: %s", p.id.Partition, p.topic.name, l.reason).
		WithHint("The rows read so far are kept. To accept the loss and %s, run `livecube resume %s --skip-gap`.", then, cube)
	if l.cause == coord.Recreated {
		p.problem = fault.New(code, "%s", l.reason).
			WithHint("The rows read so far are kept. To add those of the new topic, run `livecube resume %s --restart-topic`.", cube)
	}
	s.logOnceLocked(p.problem)
}

// logOnceLocked logs a problem that may recur for each partition and each second.
func (s *Source) logOnceLocked(problem *fault.Error) {
	if problem.Message != s.lastLogged {
		s.log.Warn("cannot read from Kafka", "problem", problem, "hint", problem.Hint)
		s.lastLogged = problem.Message
	}
}

func (s *Source) stopPartition(t *topic, id int32, l *loss) {
	s.consumer.RemoveConsumePartitions(map[string][]int32{t.name: {id}})
	s.update(func() { s.stopLocked(t.partitions[id], l) })
}

// isSameTopic stops all of a topic if it is not the one that has been read.
func (s *Source) isSameTopic(t *topic, found topicID) bool {
	s.mu.Lock()
	id, known := found.String(), t.knownID
	s.mu.Unlock()
	if id == known || id == "" || known == "" {
		return true
	}
	l := &loss{cause: coord.Recreated, reason: fmt.Sprintf("the topic %q was deleted and recreated: its id was %s and is now %s", t.name, known, id)}
	var isNews bool
	s.update(func() {
		isNews = !t.hasLoss(coord.Recreated)
		for _, p := range t.partitions {
			s.stopLocked(p, l)
		}
	})
	if isNews {
		s.consumer.PurgeTopicsFromConsuming(t.name)
	}
	return false
}

// fetchFailed stops a partition that cannot go on without a loss, and has any
// other tried again. An error of no one topic or partition holds for all.
func (s *Source) fetchFailed(ctx context.Context, t *topic, id int32, err error) {
	if t == nil {
		for _, t := range s.topics {
			s.release(t, -1, err)
		}
		return
	}
	if batch, tooLarge := errors.AsType[*kgo.ErrDecompressTooLarge](err); tooLarge {
		s.stopPartition(t, id, oversized(batch))
	} else if errors.Is(err, kerr.OffsetOutOfRange) {
		s.outOfRange(ctx, t, id)
	} else {
		s.release(t, id, err)
	}
}

// outOfRange finds out on which side of the log a partition's cursor lies.
func (s *Source) outOfRange(ctx context.Context, t *topic, id int32) {
	s.mu.Lock()
	next := t.partitions[id].cursor
	s.mu.Unlock()
	starts, startErr := s.listOffsets(ctx, t.name, []int32{id}, logStart)
	ends, endErr := s.listOffsets(ctx, t.name, []int32{id}, logEnd)
	switch {
	case startErr == nil && starts[id] > next:
		s.stopPartition(t, id, expired(next, starts[id]))
	case endErr == nil && ends[id] < next:
		s.stopPartition(t, id, truncated(ends[id], next))
	case startErr == nil && endErr == nil:
		// A log's start never moves back, so it was too short and has grown again.
		s.stopPartition(t, id, &loss{coord.Truncated,
			fmt.Sprintf("its log was truncated to before offset %d, which the cube had reached, and has grown again", next), next})
	case ctx.Err() == nil:
		s.release(t, id, cmp.Or(startErr, endErr))
	}
}

// release takes a partition, or all if id is negative, from the consumer. The
// next survey assigns it again at its cursor, so the client cannot have skipped
// anything.
func (s *Source) release(t *topic, id int32, cause error) {
	var ids []int32
	s.mu.Lock()
	for other, p := range t.partitions {
		if (other == id || id < 0) && p.stop == nil {
			ids = append(ids, other)
		}
	}
	s.mu.Unlock()
	if len(ids) == 0 {
		return
	}
	s.consumer.RemoveConsumePartitions(map[string][]int32{t.name: ids})
	problem := s.explain(t.name, cause)
	s.update(func() {
		s.logOnceLocked(problem)
		for _, id := range ids {
			if p := t.partitions[id]; p.stop == nil {
				p.assigned, p.problem = false, problem
			}
		}
	})
}
