package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"livecube/internal/fault"
)

// counting submits the numbers below n, and then fails with end.
func counting(n int, end error) func(context.Context, func(int) error) error {
	return func(_ context.Context, submit func(int) error) error {
		for i := range n {
			if err := submit(i); err != nil {
				return err
			}
		}
		return end
	}
}

func TestTasksFinishInOrderWithFewInFlight(t *testing.T) {
	var finished, want []int
	var flying, most atomic.Int64
	err := Pipeline[int]{
		Produce: counting(200, nil),
		Work: func(_ context.Context, i int) error {
			if now := flying.Add(1); now > most.Load() {
				most.Store(now)
			}
			time.Sleep(time.Duration(i*7%5) * 200 * time.Microsecond)
			return nil
		},
		Finish: func(_ context.Context, i int) error {
			finished, want = append(finished, i), append(want, len(want))
			flying.Add(-1)
			return nil
		},
	}.Run(t.Context())
	if err != nil || len(finished) != 200 || !slices.Equal(finished, want) {
		t.Fatalf("finished %v, error %v", finished, err)
	}
	if got := most.Load(); got < 2 || got > int64(tasksInFlight()) {
		t.Errorf("%d tasks were in flight, want 2 to %d", got, tasksInFlight())
	}
}

func TestTheFirstFailureInInputOrderWins(t *testing.T) {
	var running atomic.Int64
	var finished []int
	err := Pipeline[int]{
		Produce: counting(3, errors.New("input")),
		Work: func(_ context.Context, i int) error {
			running.Add(1)
			defer running.Add(-1)
			if i == 1 {
				time.Sleep(20 * time.Millisecond)
			}
			if i > 0 {
				return fmt.Errorf("task %d", i)
			}
			return nil
		},
		Finish: func(_ context.Context, i int) error { finished = append(finished, i); return nil },
	}.Run(t.Context())
	if err == nil || err.Error() != "task 1" || !slices.Equal(finished, []int{0}) || running.Load() != 0 {
		t.Fatalf("error %v, finished %v, still running %d", err, finished, running.Load())
	}
}

func TestAPanicStopsAnEndlessInput(t *testing.T) {
	err := Pipeline[int]{
		Produce: counting(1<<62, nil),
		Work:    func(context.Context, int) error { panic("a bug") },
		Finish:  func(context.Context, int) error { return nil },
	}.Run(t.Context())
	if !fault.Is(err, fault.Internal) {
		t.Fatalf("got %v, want an internal error", err)
	}
}
