package segments

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"livecube/coord"
	"livecube/cubing/cuboid"
	"livecube/cubing/model"
	"livecube/segments/history"
	"livecube/segments/ids"
	"livecube/segments/layout"
	"livecube/segments/sealed"
)

// Table is one cube's events on this node.
type Table struct {
	store        *Store
	ref          coord.TableRef
	log          *slog.Logger
	schema       *layout.Schema
	folder       history.Folder
	builder      *cuboid.Builder
	dictionaries []*ids.Dictionary // by column; nil for most

	// layers is read without a lock, and replaced under mu.
	layers   atomic.Pointer[layers]
	mu       sync.Mutex
	appended appended
	// headroom is closed and replaced at each seal.
	headroom chan struct{}

	headWork    sync.Mutex // held to cube or seal
	lastSeq     uint64
	historyWork sync.Mutex   // held to compact or merge
	merged      *coord.Table // the version in which no merge was due
	headJob     job
	historyJob  job
	// life ends when the table is dropped or the store closes.
	life   context.Context
	end    context.CancelCauseFunc
	opened atomic.Pointer[openHistory]

	uploads uploadQueue

	// cubedRowBytes is what a row took, with its cuboids, in the last large build.
	cubedRowBytes     atomic.Int64
	backlog           atomic.Bool
	mayHaveServedMore atomic.Bool
}

// layers lists the pieces that are not in history yet, in offset order. The
// head is cubed and then tail, whose pieces have detail only.
type layers struct {
	sealed, cubed, tail []*layout.Piece
	// These sum up the head.
	headRows  int
	headBytes int64
}

func (l *layers) head() []*layout.Piece { return slices.Concat(l.cubed, l.tail) }

// Cube returns the table's definition.
func (t *Table) Cube() *model.Cube { return t.schema.Cube }

func (t *Table) entry() (*coord.Table, error) { return t.store.options.Catalog.Catalog().Table(t.ref) }

// Append makes a chunk visible as all that came of some offsets. It waits while
// the head is full. One goroutine calls it, in offset order.
func (t *Table) Append(ctx context.Context, chunk *Chunk, ranges []coord.Range) error {
	if len(ranges) == 0 {
		return nil
	}
	if err := t.awaitHeadroom(ctx); err != nil {
		return err
	}
	piece := &layout.Piece{Rejects: chunk.rejects, Ranges: coord.JoinRanges(ranges), Born: time.Now()}
	if chunk.rows != nil {
		piece.Detail = []*cuboid.Table{chunk.rows}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	entry, err := t.entry()
	if err != nil {
		return err
	}
	if err := t.appended.advance(entry, piece.Ranges); err != nil {
		return err
	}
	t.editLocked(func(l *layers) {
		l.tail = append(l.tail, piece) // earlier versions never look past their own length
		l.headRows, l.headBytes = l.headRows+piece.Rows(), l.headBytes+piece.Bytes()
	})
	if t.fullness(t.layers.Load()) >= 1 {
		t.headJob.wake()
	}
	return nil
}

// editLocked publishes changed layers, and charges the head to the budget.
func (t *Table) editLocked(edit func(*layers)) {
	old := t.layers.Load()
	next := *old
	edit(&next)
	t.layers.Store(&next)
	t.store.options.Budget.Heads.Add(next.headBytes - old.headBytes)
}

// awaitHeadroom lets one head fill up while the one before is being sealed. It
// fails if sealing does, so that the source can say why it has stopped.
func (t *Table) awaitHeadroom(ctx context.Context) error {
	for {
		t.mu.Lock()
		headroom, fullness := t.headroom, t.fullness(t.layers.Load())
		t.mu.Unlock()
		if fullness < 2 {
			return nil
		}
		if err := t.headJob.problem(); err != nil {
			return err
		}
		t.headJob.wake()
		select {
		case <-headroom:
		case <-time.After(retryAfter):
		case <-t.life.Done():
			return context.Cause(t.life)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// SetBacklog says whether the source is far behind. If so the head is not cubed
// until it is sealed, which saves a pass over every event.
func (t *Table) SetBacklog(behind bool) { t.backlog.Store(behind) }

// MayHaveServedMore reports whether answers from before a crash may have shown
// offsets past Positions, and the source has yet to catch up.
func (t *Table) MayHaveServedMore() bool { return t.mayHaveServedMore.Load() }

// Replayed says that the source has caught up.
func (t *Table) Replayed() { t.mayHaveServedMore.Store(false) }

// Problems lists what keeps the table's data from being stored, each once.
func (t *Table) Problems() []error {
	s := t.store
	sealing := t.headJob.problem()
	if sealing == nil {
		sealing = s.sealed.CheckRoom(0)
	}
	var problems []error
	for _, err := range []error{sealing, t.historyJob.problem(), s.cleaner.problem(), s.options.Catalog.Problem()} {
		repeats := func(other error) bool { return errors.Is(other, syscall.ENOSPC) && errors.Is(err, syscall.ENOSPC) }
		if err != nil && !slices.ContainsFunc(problems, repeats) {
			problems = append(problems, err)
		}
	}
	return problems
}

// close stops the table and seals its head.
func (t *Table) close(ctx context.Context) error {
	t.historyJob.stop()
	t.headJob.stop()
	if err := t.Seal(ctx); err != nil || t.MayHaveServedMore() {
		return err
	}
	entry, err := t.entry()
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.store.sealed.MarkCleanStop(t.ref.ID, sealed.CleanStop{Epoch: t.store.options.Catalog.Epoch(), Reach: t.appended.reach(entry)})
}
