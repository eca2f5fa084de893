package segments

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"
)

// leases tells when the snapshots opened up to some moment have all closed.
type leases struct {
	mu      sync.Mutex
	current *lease
	// draining are earlier leases that may still be held.
	draining []*lease
}

// lease is shared by the snapshots opened between two calls of await.
type lease struct {
	leases  *leases
	holders int
	free    chan struct{} // closed when it is not current and has no holders
}

func (l *leases) acquire() *lease {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current == nil {
		l.current = &lease{leases: l, holders: 1, free: make(chan struct{})} // held by l itself
	}
	l.current.holders++
	return l.current
}

func (l *lease) release() {
	l.leases.mu.Lock()
	defer l.leases.mu.Unlock()
	if l.holders--; l.holders == 0 {
		close(l.free)
	}
}

// await returns when every snapshot opened before the call has closed. One
// goroutine calls it at a time.
func (l *leases) await(ctx context.Context) error {
	l.mu.Lock()
	last := l.current
	l.current = nil
	l.mu.Unlock()
	if last != nil {
		last.release()
		l.draining = append(l.draining, last)
	}
	for ; len(l.draining) > 0; l.draining = l.draining[1:] {
		select {
		case <-l.draining[0].free:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// cleanEvery is a backstop; commits wake the cleaner.
const cleanEvery = time.Minute

// cleaner deletes retired objects and compacted pieces once no reader has them.
type cleaner struct {
	job
	store *Store

	mu     sync.Mutex
	chores []func(context.Context) error
}

func (c *cleaner) start(store *Store) {
	c.store = store
	c.job.start(context.Background(), cleanEvery, store.options.Log, &store.jobs.Failures, c.clean)
}

// later runs a deletion after the snapshots that are open now have closed.
func (c *cleaner) later(chore func(context.Context) error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.chores = append(c.chores, chore)
	c.wake()
}

// cleanPatience is how long settle waits for a slow query to let go.
const cleanPatience = 5 * time.Second

// settle waits, but not long, until all that is garbage now has been deleted.
func (c *cleaner) settle(ctx context.Context) {
	done := make(chan struct{})
	c.later(func(context.Context) error {
		close(done)
		return nil
	})
	select {
	case <-done:
	case <-c.done:
	case <-ctx.Done():
	case <-time.After(cleanPatience):
	}
}

// clean tries every deletion, so that one that fails holds up no other.
func (c *cleaner) clean(ctx context.Context) error {
	errs := []error{c.store.history.RetireStrays()}
	c.mu.Lock()
	due := slices.Clone(c.chores)
	c.mu.Unlock()
	retired := c.store.options.Catalog.Retired()
	if len(due)+len(retired) == 0 {
		return errs[0]
	}
	if err := c.store.leases.await(ctx); err != nil {
		return err
	}
	errs = append(errs, c.store.history.Delete(ctx, retired))
	var failed []func(context.Context) error
	for _, chore := range due {
		if err := chore(ctx); err != nil {
			errs, failed = append(errs, err), append(failed, chore)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.chores = append(failed, c.chores[len(due):]...)
	return cmp.Or(errs...)
}
