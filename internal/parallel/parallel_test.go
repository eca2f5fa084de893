package parallel

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"

	"livecube/internal/fault"
)

func TestEveryTaskRunsOnceAndWorkersDoNotOverlap(t *testing.T) {
	runs, busy := make([]atomic.Int32, 1000), make([]atomic.Bool, 4)
	err := Each(t.Context(), len(runs), len(busy), func(worker, task int) error {
		if busy[worker].Swap(true) {
			return errors.New("two calls share a worker")
		}
		runs[task].Add(1)
		busy[worker].Store(false)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for task := range runs {
		if n := runs[task].Load(); n != 1 {
			t.Fatalf("task %d ran %d times", task, n)
		}
	}
}

func TestAFailureSkipsTheRest(t *testing.T) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	ctx, cancel := context.WithCancel(t.Context())
	for name, c := range map[string]struct {
		fail func() error
		code fault.Code
	}{
		"error":        {func() error { return fault.New(fault.IO, "no") }, fault.IO},
		"panic":        {func() error { panic("no") }, fault.Internal},
		"cancellation": {func() error { cancel(); return nil }, fault.Canceled},
	} {
		ran, ctx := 0, ctx
		if c.code != fault.Canceled {
			ctx = t.Context()
		}
		err := Each(ctx, 10, 1, func(_, _ int) error { ran++; return c.fail() })
		if err == nil || fault.From(err).Code != c.code || ran != 1 {
			t.Errorf("%s: %d tasks ran, and the error is %v", name, ran, err)
		}
	}
}
