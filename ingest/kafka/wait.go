package kafka

import (
	"cmp"
	"context"
	"errors"

	"livecube/internal/fault"
)

const askForAvailable = `With the consistency "available", a query is answered at once from what is held.`

// Ready fails while an answer could show less than one given before a crash.
func (s *Source) Ready() error {
	if !s.replaying.Load() {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	why := "is reading again what it had read from Kafka before a crash"
	if problem := s.problemLocked(); problem != nil {
		why = "must read again what it had read before a crash, but " + problem.Message
	}
	return fault.New(fault.Unavailable, "cube %q %s", s.table.Cube().Name, why).WithHint(askForAvailable)
}

// WaitStarted returns once the table has recorded where reading starts, or with
// the problem of a first attempt that failed. The source keeps trying either way.
func (s *Source) WaitStarted(ctx context.Context) error {
	return s.await(ctx, func() (bool, *fault.Error) {
		return s.surveysDone > 0 || s.fatal != nil, cmp.Or(s.fatal, s.surveyProblem)
	})
}

// WaitLatest returns once the table holds all that was committed to the topic
// before the call.
func (s *Source) WaitLatest(ctx context.Context) error {
	ends, err := s.presentEnds(ctx)
	if err != nil {
		return err
	}
	return s.await(ctx, func() (bool, *fault.Error) {
		var passing *fault.Error
		done := true
		for id, end := range ends {
			switch p := s.partitions[id]; {
			case p.stopped:
				return true, p.problem
			case p.reached() < end:
				done, passing = false, cmp.Or(passing, p.problem, s.surveyProblem, s.lastingTableProblemLocked())
			}
		}
		return done || passing != nil, passing
	})
}

// lastingTableProblemLocked ignores a table that is briefly unavailable, as it
// is during an election.
func (s *Source) lastingTableProblemLocked() *fault.Error {
	if s.tableProblem == nil || s.tableProblem.Code == fault.Unavailable {
		return nil
	}
	return s.tableProblem
}

// presentEnds returns the last stable offsets, by way of a survey that begins
// after the call. Concurrent callers share it.
func (s *Source) presentEnds(ctx context.Context) (map[int32]int64, error) {
	s.mu.Lock()
	survey, doneBefore := s.surveysBegun+1, s.surveysDone
	s.mu.Unlock()
	wake(s.surveyNow)
	var ends map[int32]int64
	err := s.await(ctx, func() (bool, *fault.Error) {
		switch {
		case s.fatal != nil:
			return true, s.fatal
		case s.surveysDone < survey:
			// One that was under way and timed out spares the caller a second wait.
			return s.surveysDone > doneBefore && s.surveyProblem != nil && errors.Is(s.surveyProblem, errNoAnswer), s.surveyProblem
		case s.topicAbsent: // then nothing has been committed to it
			return true, nil
		}
		ends = s.endsLocked()
		return true, s.surveyProblem
	})
	return ends, err
}

func (s *Source) endsLocked() map[int32]int64 {
	ends := make(map[int32]int64, len(s.partitions))
	for id, p := range s.partitions {
		ends[id] = p.end
	}
	return ends
}

// await calls check, with the lock held, after each change until it is done.
func (s *Source) await(ctx context.Context, check func() (done bool, problem *fault.Error)) error {
	for {
		s.mu.Lock()
		done, problem := check()
		changed, closed := s.changed, s.closed
		s.mu.Unlock()
		switch {
		case closed:
			return fault.New(fault.Unavailable, "the Kafka source of cube %q has been closed", s.table.Cube().Name)
		case done && problem != nil:
			return problem
		case done:
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
