package segments

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"livecube/internal/fault"
	"livecube/internal/parallel"
)

const (
	// cubeEvery is how long the newest rows stay as detail alone.
	cubeEvery = 200 * time.Millisecond
	// tendEvery is how often history's timers are checked.
	tendEvery = time.Second
	// retryAfter is the pause after a job fails.
	retryAfter = 2 * time.Second
)

// job runs some background work on a timer and on demand, one run at a time.
type job struct {
	wakeups chan struct{}
	cancel  context.CancelFunc
	done    chan struct{}
	failure atomic.Pointer[error]
}

func (j *job) start(ctx context.Context, every time.Duration, log *slog.Logger, failures *atomic.Int64, run func(context.Context) error) {
	ctx, j.cancel = context.WithCancel(ctx)
	j.wakeups, j.done = make(chan struct{}, 1), make(chan struct{})
	go func() {
		defer close(j.done)
		timer := time.NewTimer(every)
		defer timer.Stop()
		for wakeups := j.wakeups; ; {
			select {
			case <-ctx.Done():
				return
			case <-wakeups:
			case <-timer.C:
			}
			timer.Reset(every)
			err := parallel.Guarded(func() error { return run(ctx) })
			j.failure.Store(&err)
			if wakeups = j.wakeups; err != nil && ctx.Err() == nil {
				log.Error("background work failed, and will be tried again", "error", err)
				failures.Add(1)
				timer.Reset(retryAfter)
				wakeups = nil
			}
		}
	}()
}

func (j *job) wake() {
	select {
	case j.wakeups <- struct{}{}:
	default:
	}
}

func (j *job) stop() {
	j.cancel()
	<-j.done
}

// problem returns the error of the last run.
func (j *job) problem() error {
	if err := j.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (t *Table) start() {
	t.life, t.end = context.WithCancelCause(context.Background())
	t.historyJob.start(t.life, tendEvery, t.log, &t.store.jobs.Failures, t.tendHistory) // first, as a seal wakes it
	t.headJob.start(t.life, cubeEvery, t.log, &t.store.jobs.Failures, t.tendHead)
}

// stop ends all work on the table, and lets go of its head.
func (t *Table) stop() {
	t.end(fault.New(fault.WrongState, "table %q has been dropped, or the node is stopping", t.ref.Name))
	t.historyJob.stop()
	t.headJob.stop()
	t.historyWork.Lock()
	defer t.historyWork.Unlock()
	t.headWork.Lock()
	defer t.headWork.Unlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.editLocked(func(l *layers) { l.headBytes = 0 })
}

// whileAlive returns a context that also ends with the table.
func (t *Table) whileAlive(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	end := func() { cancel(context.Cause(t.life)) }
	if t.life.Err() != nil {
		end()
	}
	stop := context.AfterFunc(t.life, end)
	return ctx, func() {
		stop()
		cancel(nil)
	}
}
