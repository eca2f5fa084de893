package kafka

import (
	"context"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

const (
	// reportEvery is well below the rate at which lag tools look.
	reportEvery = 2 * time.Second
	// slowestReport spaces the attempts after failures, and the repeats that keep
	// the offsets of a quiet topic from expiring.
	slowestReport = time.Minute
)

// reportLoop commits how far the table has read to the cube's consumer group.
// Nothing reads that back or waits for it, so a failure is only logged, once.
func (s *Source) reportLoop(ctx context.Context) {
	if s.config.Group == "" {
		return
	}
	var reported map[*partition]int64
	var reportedAt time.Time
	for pause, warned := reportEvery, false; sleep(ctx, pause, nil) == nil; {
		reached := s.reportable()
		if len(reached) == 0 || maps.Equal(reached, reported) && time.Since(reportedAt) < slowestReport {
			continue
		}
		err := s.report(ctx, reached)
		if err == nil {
			reported, reportedAt, pause = reached, time.Now(), reportEvery
			continue
		}
		// The first failure is often just a coordinator that is being chosen.
		if pause > reportEvery && !warned && ctx.Err() == nil {
			s.log.Warn("cannot commit offsets to the consumer group; reading goes on, but lag tools will be out of date",
				"group", s.config.Group, "cause", err)
			warned = true
		}
		pause = min(2*pause, slowestReport)
	}
}

// reportable leaves out stopped partitions, whose offsets may belong to another
// log, and topics that cannot be reached.
func (s *Source) reportable() map[*partition]int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	reached := map[*partition]int64{}
	for p := range s.partitionsLocked {
		if p.stop == nil && p.topic.problem == nil {
			reached[p] = p.reached()
		}
	}
	return reached
}

func (s *Source) report(ctx context.Context, reached map[*partition]int64) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var offsets kadm.Offsets
	for p, offset := range reached {
		offsets.AddOffset(p.topic.name, p.id.Partition, offset, -1)
	}
	return kadm.NewClient(s.reporter).CommitAllOffsets(ctx, s.config.Group, offsets)
}
