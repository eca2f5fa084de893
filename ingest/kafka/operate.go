package kafka

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"livecube/coord"
	"livecube/internal/fault"
)

// Consent says which losses an operator accepts.
type Consent struct {
	// SkipGap covers offsets that have expired, were truncated or cannot be read.
	SkipGap bool
	// RestartTopic covers whatever was left unread in a topic that is now gone.
	RestartTopic bool
}

// Pause stops reading until Resume, across restarts too. What has been read is
// durable when it returns. The topics are still surveyed, so lag shows.
func (s *Source) Pause(ctx context.Context) error {
	return s.operate(func() error {
		s.endLoops()
		defer s.startLoops()
		return s.table.SetPaused(ctx, true)
	})
}

// Resume ends a pause, and goes past the losses that the operator accepts. If any
// other keeps a partition stopped, it returns that partition's problem.
func (s *Source) Resume(ctx context.Context, consent Consent) error {
	err := s.operate(func() error {
		// A pause can end while Kafka is away, but a skip needs to know where to.
		if err := s.findLosses(ctx); err != nil && consent != (Consent{}) {
			return err
		}
		if err := s.drainStopped(ctx); err != nil {
			return err
		}
		s.endLoops()
		defer s.startLoops()
		for _, t := range s.topics {
			if err := s.accept(ctx, t, consent); err != nil {
				return err
			}
		}
		if s.table.Paused() {
			return s.table.SetPaused(ctx, false)
		}
		return nil
	})
	if err != nil {
		return err
	}
	_, _ = s.presentEnds(ctx) // so that State shows a restarted topic's partitions
	s.mu.Lock()
	defer s.mu.Unlock()
	for p := range s.partitionsLocked {
		if p.stop != nil {
			return p.problem
		}
	}
	return nil
}

func (s *Source) operate(command func() error) error {
	s.operating.Lock()
	defer s.operating.Unlock()
	s.mu.Lock()
	closed := s.closed
	s.mu.Unlock()
	if closed {
		return s.errClosed()
	}
	return command()
}

// findLosses stops the partitions whose loss a paused consumer has not met yet,
// and follows retention for those that are stopped. Other topics that are in
// trouble do not matter, unless the source is paused and so cannot tell.
func (s *Source) findLosses(ctx context.Context) error {
	if _, _ = s.presentEnds(ctx); s.clients == nil { // the survey shows recreated topics
		return nil
	}
	for _, t := range s.topics {
		s.mu.Lock()
		ids, problem := slices.Collect(maps.Keys(t.partitions)), t.problem
		matters := t.hasLoss(coord.Expired, coord.Truncated, coord.Oversized) || s.paused != nil && !t.hasLoss(coord.Recreated)
		s.mu.Unlock()
		if !matters || len(ids) == 0 {
			continue
		}
		if problem != nil {
			return problem
		}
		starts, err := s.listOffsets(ctx, t.name, ids, logStart)
		if err != nil {
			return s.explain(t.name, err)
		}
		s.update(func() {
			for id, start := range starts {
				s.followRetentionLocked(t.partitions[id], start)
			}
		})
	}
	return nil
}

// drainStopped waits for the records that stopped partitions have in the pipeline,
// which Kafka may no longer hold.
func (s *Source) drainStopped(ctx context.Context) error {
	return s.await(ctx, func() (bool, *fault.Error) {
		for p := range s.partitionsLocked {
			if p.stop != nil && p.appended.Offset != p.cursor && s.fatal == nil {
				holdUp := cmp.Or(s.tableProblem, s.registryProblem)
				return holdUp != nil, holdUp
			}
		}
		return true, nil
	})
}

func (s *Source) followRetentionLocked(p *partition, start int64) {
	switch {
	case p.stop == nil && s.paused != nil && p.cursor < start, p.stop != nil && p.stop.cause == coord.Expired:
		p.stop = nil
		s.stopLocked(p, expired(p.cursor, start))
	case p.stop != nil && p.stop.resumeAt < start:
		p.stop = &loss{p.stop.cause, p.stop.reason + "; then Kafka removed " + offsets(p.stop.resumeAt, start), start}
	}
}

func (t *topic) hasLoss(causes ...coord.GapCause) bool {
	for _, p := range t.partitions {
		if p.stop != nil && slices.Contains(causes, p.stop.cause) {
			return true
		}
	}
	return false
}

// accept puts a topic's losses on record, if the operator consents to them.
func (s *Source) accept(ctx context.Context, t *topic, consent Consent) error {
	s.mu.Lock()
	recreated := t.hasLoss(coord.Recreated)
	// Where brokers have no topic ids, a new topic looks like a truncated one.
	restart := consent.RestartTopic && (recreated || t.knownID == "" && t.hasLoss(coord.Truncated))
	var gaps []coord.Gap
	for _, id := range slices.Sorted(maps.Keys(t.partitions)) {
		if p := t.partitions[id]; p.isAtStop() {
			gap := coord.Gap{Partition: id, From: p.appended.Offset, To: p.stop.resumeAt, Cause: p.stop.cause, Reason: p.stop.reason}
			if restart {
				gap.To, gap.Cause = 0, coord.Recreated
			}
			gaps = append(gaps, gap)
		}
	}
	s.mu.Unlock()
	if len(gaps) == 0 || !restart && (recreated || !consent.SkipGap) {
		return nil
	}
	if err := s.table.Skip(ctx, t.name, gaps, restart); err != nil {
		return err
	}
	for _, gap := range gaps {
		s.log.Warn("an operator has accepted a gap", "topic", t.name, "partition", gap.Partition, "from", gap.From, "to", gap.To, "reason", gap.Reason)
	}
	return nil
}
