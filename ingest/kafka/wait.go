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
	if problem := cmp.Or(s.tableProblem, s.registryProblem, s.surveyProblemLocked()); problem != nil {
		why = "must read again what it had read before a crash, but " + problem.Message
	}
	return fault.New(fault.Unavailable, "cube %q %s", s.table.Cube().Name, why).WithHint(askForAvailable)
}

// WaitStarted returns once the table has recorded where reading starts, or with
// the problem of a first attempt that failed. The source keeps trying either way.
func (s *Source) WaitStarted(ctx context.Context) error {
	return s.await(ctx, func() (bool, *fault.Error) {
		return s.surveysDone > 0 || s.fatal != nil, cmp.Or(s.fatal, s.surveyProblemLocked())
	})
}

// WaitLatest returns once the table holds all that was committed to the topics
// before the call.
func (s *Source) WaitLatest(ctx context.Context) error {
	ends, err := s.presentEnds(ctx)
	if err != nil {
		return err
	}
	return s.await(ctx, func() (bool, *fault.Error) {
		var passing *fault.Error
		done := true
		for p, end := range ends {
			switch {
			case p.stop != nil:
				return true, p.problem
			case p.reached() < end:
				done = false
				passing = cmp.Or(passing, s.fatal, s.paused, p.problem, p.topic.problem, s.registryProblem, s.lastingTableProblemLocked())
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
func (s *Source) presentEnds(ctx context.Context) (map[*partition]int64, error) {
	s.mu.Lock()
	survey, doneBefore := s.surveysBegun+1, s.surveysDone
	s.mu.Unlock()
	wake(s.surveyNow)
	ends := map[*partition]int64{}
	err := s.await(ctx, func() (bool, *fault.Error) {
		switch problem := s.surveyProblemLocked(); {
		case s.fatal != nil:
			return true, s.fatal
		case s.surveysDone < survey:
			// One that was under way and timed out spares the caller a second wait.
			return s.surveysDone > doneBefore && problem != nil && errors.Is(problem, errNoAnswer), problem
		}
		for _, t := range s.topics {
			if t.problem != nil && !t.absent { // nothing has been committed to an absent one
				return true, t.problem
			}
		}
		for p := range s.partitionsLocked {
			ends[p] = p.end
		}
		return true, nil
	})
	return ends, err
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
			return s.errClosed()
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

func (s *Source) errClosed() error {
	return fault.New(fault.Unavailable, "the Kafka source of cube %q has been closed", s.table.Cube().Name)
}
