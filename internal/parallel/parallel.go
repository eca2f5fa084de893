// Package parallel spreads a list of tasks over the cores.
package parallel

import (
	"context"
	"log/slog"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"livecube/internal/fault"
)

// Cores returns how many goroutines can run at once.
func Cores() int { return runtime.GOMAXPROCS(0) }

// Each calls run for the tasks 0 to n-1, starting them in order, on up to
// workers goroutines, and returns when every call has. Calls with one worker
// number never overlap. An error, a panic or the end of ctx skips the tasks
// not yet begun.
//
// The caller is worker 0 and waits for tasks, not for goroutines, so a short
// list is not held up while the other cores are busy.
func Each(ctx context.Context, n, workers int, run func(worker, task int) error) error {
	var (
		next    atomic.Int64
		failure atomic.Pointer[error]
		pending sync.WaitGroup
	)
	pending.Add(n)
	work := func(worker int) {
		for task := int(next.Add(1)) - 1; task < n; task = int(next.Add(1)) - 1 {
			if failure.Load() == nil {
				err := context.Cause(ctx)
				if err == nil {
					err = Guarded(func() error { return run(worker, task) })
				}
				if err != nil {
					first := err // only a failure allocates
					failure.CompareAndSwap(nil, &first)
				}
			}
			pending.Done()
		}
	}
	for worker := 1; worker < min(workers, n); worker++ {
		go work(worker)
	}
	work(0)
	pending.Wait()
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Guarded turns a panic into an error, so that a bug in one query or job does
// not end the process.
func Guarded(run func() error) (err error) {
	defer func() {
		if problem := recover(); problem != nil {
			slog.Error("a task panicked", "panic", problem, "stack", string(debug.Stack()))
			err = fault.New(fault.Internal, "internal error: %v", problem)
		}
	}()
	return run()
}
