package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"livecube/internal/fault"
)

const afterStop = "The rows read so far are kept, and other partitions go on. " +
	"To read the topic as it is now, apply a cube with another name."

// fetchFailed stops a partition that cannot go on without a loss, and has any
// other tried again. An error of no one partition holds for all.
func (s *Source) fetchFailed(ctx context.Context, id int32, err error) {
	tooLarge, isTooLarge := errors.AsType[*kgo.ErrDecompressTooLarge](err)
	switch {
	case errors.Is(err, kerr.OffsetOutOfRange):
		s.outOfRange(ctx, id)
	case isTooLarge:
		s.stopPartition(id, fault.New(fault.LimitExceeded, "%s: the batch at offset %d is larger than the limit of %d MiB when decompressed",
			s.stoppedAt(id), tooLarge.Offset, maxBatchBytes>>20))
	default:
		s.release(id, fault.New(fault.Unavailable, "cannot fetch from the topic %q: %w", s.config.Topic, err), false)
	}
}

// outOfRange finds out on which side of the log a partition's cursor lies.
func (s *Source) outOfRange(ctx context.Context, id int32) {
	s.mu.Lock()
	next := s.partitions[id].cursor
	s.mu.Unlock()
	starts, startErr := s.listOffsets(ctx, []int32{id}, logStart)
	ends, endErr := s.listOffsets(ctx, []int32{id}, logEnd)
	switch {
	case startErr == nil && starts[id] > next:
		s.stopPartition(id, fault.New(fault.WrongState, "%s: Kafka removed %s before the cube had read that far",
			s.stoppedAt(id), offsets(next, starts[id])))
	case endErr == nil && ends[id] < next:
		s.stopPartition(id, s.truncated(id, ends[id], next))
	default:
		s.stopPartition(id, fault.New(fault.WrongState, "%s: its next offset, %d, was outside the log", s.stoppedAt(id), next))
	}
}

// truncated describes the loss of offsets that have been read.
func (s *Source) truncated(id int32, from, to int64) *fault.Error {
	return fault.New(fault.WrongState, "%s: its log was truncated, and Kafka has lost %s, which the cube had read",
		s.stoppedAt(id), offsets(from, to))
}

func (s *Source) stoppedAt(id int32) string {
	return fmt.Sprintf("partition %d of the topic %q is stopped", id, s.config.Topic)
}

// offsets names a half-open range.
func offsets(from, to int64) string {
	if to-from <= 1 {
		return fmt.Sprintf("offset %d", from)
	}
	return fmt.Sprintf("offsets %d to %d", from, to-1)
}

func (s *Source) stopPartition(id int32, problem *fault.Error) {
	s.release(id, problem.WithHint(afterStop), true)
}

// release takes a partition, or all if id is negative, from the consumer. Unless
// it is stopped, the next survey assigns it again at its cursor, so the client
// cannot have skipped anything.
func (s *Source) release(id int32, problem *fault.Error, stop bool) {
	var ids []int32
	s.mu.Lock()
	for other, p := range s.partitions {
		if (other == id || id < 0) && !p.stopped {
			ids = append(ids, other)
		}
	}
	s.mu.Unlock()
	if len(ids) == 0 {
		return
	}
	s.consumer.RemoveConsumePartitions(map[string][]int32{s.config.Topic: ids})
	s.update(func() {
		if problem.Message != s.lastLogged { // it may recur every second
			s.log.Warn("cannot read from Kafka", "partitions", ids, "stopped", stop, "problem", problem)
			s.lastLogged = problem.Message
		}
		for _, id := range ids {
			if p := s.partitions[id]; !p.stopped {
				p.assigned, p.stopped, p.problem = false, stop, problem
			}
		}
	})
}
