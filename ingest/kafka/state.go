package kafka

import (
	"cmp"
	"maps"
	"slices"

	"livecube/coord"
	"livecube/internal/fault"
)

// The values of PartitionState.State.
const (
	Reading   = "reading"
	Replaying = "replaying" // short of what may have been served before a crash
	Retrying  = "retrying"  // held up by a problem that may pass
	Stopped   = "stopped"   // to go on would lose or repeat records
)

// State is what a source is doing.
type State struct {
	// Problem is what holds up the source as a whole, or nil.
	Problem *fault.Error
	// Partitions is in ascending order.
	Partitions []PartitionState
}

// PartitionState is how far one partition has been read.
type PartitionState struct {
	Partition int32
	coord.Position
	// End is the last stable offset, as last heard. Lag counts the offsets before
	// it that are still to be read.
	End, Lag int64
	State    string
	// Problem is the partition's own, or nil.
	Problem *fault.Error
}

// partition is guarded by Source.mu.
type partition struct {
	// appended is what the table holds.
	appended coord.Position
	// cursor follows the last record that entered the pipeline, whose leader
	// epoch was cursorEpoch.
	cursor      int64
	cursorEpoch int32
	// No offset from voidFrom up to voidTo has a record to deliver.
	voidFrom, voidTo int64

	end int64 // the last stable offset

	assigned bool // the consumer is fetching it
	stopped  bool
	problem  *fault.Error
}

func newPartition(at coord.Position) *partition {
	return &partition{appended: at, cursor: at.Offset, cursorEpoch: at.Epoch, end: at.Offset}
}

// reached is the offset before which the table lacks nothing.
func (p *partition) reached() int64 {
	if p.appended.Offset >= p.voidFrom {
		return max(p.appended.Offset, p.voidTo)
	}
	return p.appended.Offset
}

func (p *partition) lag() int64 { return max(0, p.end-p.reached()) }

// State reports the positions and problems of the source.
func (s *Source) State() State {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := State{Problem: s.problemLocked()}
	for _, id := range slices.Sorted(maps.Keys(s.partitions)) {
		p, doing := s.partitions[id], Reading
		switch {
		case p.stopped:
			doing = Stopped
		case p.problem != nil || state.Problem != nil:
			doing = Retrying
		case s.replaying.Load() && (s.replayTo == nil || p.reached() < s.replayTo[id]):
			doing = Replaying
		}
		state.Partitions = append(state.Partitions, PartitionState{
			Partition: id, Position: p.appended, End: p.end, Lag: p.lag(), State: doing, Problem: p.problem,
		})
	}
	return state
}

// Stopped reports whether any partition is stopped.
func (s *Source) Stopped() bool { return s.stopped.Load() }

func (s *Source) problemLocked() *fault.Error {
	return cmp.Or(s.fatal, s.surveyProblem, s.tableProblem)
}

// A source has a backlog from when its lag passes backlogFrom, which is seconds
// of a busy topic, until it falls below backlogUntil.
const backlogFrom, backlogUntil = 250_000, 50_000

// update makes a change to the state, and draws all that follows from it.
func (s *Source) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	lag, anyStopped, replayed := int64(0), false, true
	for id, p := range s.partitions {
		if p.stopped {
			anyStopped = true
			continue
		}
		lag += p.lag()
		replayed = replayed && s.replayTo != nil && p.reached() >= s.replayTo[id]
	}
	s.stopped.Store(anyStopped)
	if replayed && s.replaying.Load() {
		s.table.Replayed()
		s.replaying.Store(false)
	}
	if behind := !s.closed && (lag > backlogFrom || s.behind && lag > backlogUntil); behind != s.behind {
		s.behind = behind
		s.table.SetBacklog(behind)
	}
	close(s.changed)
	s.changed = make(chan struct{})
}

// reportLocked sets or clears one of the source's problems, and logs a change.
func (s *Source) reportLocked(slot **fault.Error, problem *fault.Error) {
	switch before := *slot; {
	case problem != nil && before == nil:
		s.log.Warn("the Kafka source is held up, and will keep trying", "problem", problem)
	case problem == nil && before != nil:
		s.log.Info("the Kafka source has recovered", "from", before)
	}
	*slot = problem
}
