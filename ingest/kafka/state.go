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
	Paused    = "paused"    // by an operator
	Stopped   = "stopped"   // to go on would lose or repeat records
)

// State is what a source is doing.
type State struct {
	// Problem is what holds up the source as a whole, or nil.
	Problem *fault.Error
	// Topics is in order of name.
	Topics []TopicState
}

// TopicState is how far one topic has been read.
type TopicState struct {
	Name string
	// State is that of the partitions that have no problem of their own.
	State string
	// Problem is what holds up this topic, or nil.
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

// State reports the positions and problems of the source.
func (s *Source) State() State {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := State{Problem: cmp.Or(s.fatal, s.paused, s.tableProblem, s.registryProblem)}
	for _, t := range s.topics {
		state.Topics = append(state.Topics, s.topicStateLocked(t))
	}
	return state
}

func (s *Source) topicStateLocked(t *topic) TopicState {
	state := TopicState{Name: t.name, State: Reading, Problem: t.problem}
	switch {
	case s.fatal != nil:
		state.State = Stopped
	case s.paused != nil:
		state.State = Paused
	case t.problem != nil || s.tableProblem != nil || s.registryProblem != nil:
		state.State = Retrying
	}
	for _, id := range slices.Sorted(maps.Keys(t.partitions)) {
		p, doing := t.partitions[id], state.State
		switch {
		case p.stop != nil:
			doing = Stopped
		case doing == Reading && p.problem != nil:
			doing = Retrying
		case doing == Reading && s.replaying.Load() && p.reached() < p.replayTo:
			doing = Replaying
		}
		state.Partitions = append(state.Partitions, PartitionState{
			Partition: id, Position: p.appended, End: p.end, Lag: p.lag(), State: doing, Problem: p.problem,
		})
	}
	return state
}

// Problems lists the problems of the source, its topics and its partitions. One
// that several share is listed once.
func (s State) Problems() []*fault.Error {
	var problems []*fault.Error
	add := func(problem *fault.Error) {
		if problem != nil && !slices.ContainsFunc(problems, func(listed *fault.Error) bool { return listed.Message == problem.Message }) {
			problems = append(problems, problem)
		}
	}
	add(s.Problem)
	for _, t := range s.Topics {
		add(t.Problem)
		for _, p := range t.Partitions {
			add(p.Problem)
		}
	}
	return problems
}

// Stopped reports whether anything is paused or stopped.
func (s *Source) Stopped() bool { return s.stopped.Load() }

// surveyProblemLocked returns the first topic's problem, or nil.
func (s *Source) surveyProblemLocked() (problem *fault.Error) {
	for _, t := range s.topics {
		problem = cmp.Or(problem, t.problem)
	}
	return problem
}

// A source has a backlog from when its lag passes backlogFrom, which is seconds
// of a busy topic, until it falls below backlogUntil.
const backlogFrom, backlogUntil = 250_000, 50_000

// update makes a change to the state, and draws all that follows from it.
func (s *Source) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	idle := s.fatal != nil || s.paused != nil
	lag, anyStopped, replayed := int64(0), idle, true
	for p := range s.partitionsLocked {
		if idle || p.stop != nil {
			anyStopped = true
			continue
		}
		lag += p.lag()
		replayed = replayed && p.reached() >= p.replayTo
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
	case problem != nil && (before == nil || before.Hint != problem.Hint):
		s.log.Warn("the Kafka source is held up, and will keep trying", "problem", problem)
	case problem == nil && before != nil:
		s.log.Info("the Kafka source has recovered", "from", before)
	}
	*slot = problem
}
