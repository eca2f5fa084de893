package segments

import (
	"context"
	"errors"
	"sync"

	"livecube/coord"
	"livecube/internal/fault"
	"livecube/internal/memory"
	"livecube/internal/parallel"
)

// sharedRows is the most rows in an upload that shares a commit with others.
const sharedRows = 32_768

// Upload is rows that have no log behind them, and so go straight to history:
// all in one commit, or not at all. It serves one goroutine, and must end with
// Commit or Abort.
type Upload struct {
	table  *Table
	held   contents
	meter  *memory.Pool
	counts coord.Counts
	// writer is nil until the upload has outgrown memory.
	writer *writer
}

// NewUpload begins an upload.
func (t *Table) NewUpload() *Upload { return &Upload{table: t, meter: t.store.options.Budget.Heads} }

// Receipt returns the reply to the upload that had an idempotency key.
func (t *Table) Receipt(key string) (coord.Counts, bool) {
	return t.store.options.Catalog.Receipt(t.ref.ID, key)
}

// Add takes the next chunk.
func (u *Upload) Add(ctx context.Context, chunk *Chunk) error {
	before := u.held.memory
	u.held.addChunk(chunk)
	u.meter.Add(u.held.memory - before)
	if chunk.rows != nil {
		u.counts.Accepted += int64(chunk.rows.Rows)
	}
	if chunk.rejects != nil {
		u.counts.Rejected += int64(chunk.rejects.Rows)
	}
	t := u.table
	if u.held.rows < t.buildRows(t.store.options.BlockRows) && u.held.memory < t.store.buildBytes() &&
		(u.meter.Used() <= u.meter.Limit() || u.held.memory < t.store.buildBytes()/16) {
		return nil
	}
	return u.spill(ctx)
}

// spill writes what is held to files that are not committed yet.
func (u *Upload) spill(ctx context.Context) error {
	ctx, cancel := u.table.whileAlive(ctx)
	defer cancel()
	defer u.release()
	if u.writer == nil {
		u.writer = u.table.newWriter()
	}
	return u.table.store.heavily(ctx, func() error { return u.writer.write(ctx, &u.held) })
}

func (u *Upload) release() {
	u.meter.Add(-u.held.memory)
	u.held = contents{}
}

// Commit makes the upload durable and visible. If its idempotency key, which
// may be empty, has been used, it returns that upload's reply instead.
func (u *Upload) Commit(ctx context.Context, key string) (coord.Counts, error) {
	defer u.Abort()
	t := u.table
	if key != "" {
		defer t.uploads.reserve(key)()
		if counts, used := t.Receipt(key); used {
			return counts, nil
		}
	}
	var err error
	if u.writer == nil && u.held.rows <= sharedRows {
		err = t.uploads.share(u, key)
	} else if err = u.spill(ctx); err == nil {
		u.writer.addReceipt(key, u.counts)
		err = u.writer.commit()
	}
	if err == nil {
		return u.counts, nil
	}
	if counts, used := t.Receipt(key); used {
		return counts, nil
	}
	if _, unknown := errors.AsType[unknownOutcome](err); unknown && key == "" {
		// As fault.Unavailable, it would tell the client to send the rows again.
		err = fault.New(fault.IO, "the upload may or may not have been stored: %w", err).
			WithHint("See whether its rows are there before you repeat it. With an Idempotency-Key, a repeat is always safe.")
	}
	return coord.Counts{}, err
}

// Abort discards the upload, unless it was committed.
func (u *Upload) Abort() {
	u.release()
	if u.writer != nil {
		u.writer.abandon()
	}
}

func (w *writer) addReceipt(key string, counts coord.Counts) {
	if key == "" {
		return
	}
	if w.next.Receipts == nil {
		w.next.Receipts = map[string]coord.Counts{}
	}
	w.next.Receipts[key] = counts
}

// uploadQueue lets the small uploads that arrive during one commit share the next.
type uploadQueue struct {
	committing sync.Mutex

	mu      sync.Mutex
	waiting *uploadGroup
	keys    map[string]chan struct{}
}

type uploadGroup struct {
	uploads []*Upload
	keys    []string
	once    sync.Once
	err     error
}

// reserve waits until no other upload is committing with the key.
func (q *uploadQueue) reserve(key string) (release func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.keys[key] != nil {
		busy := q.keys[key]
		q.mu.Unlock()
		<-busy
		q.mu.Lock()
	}
	if q.keys == nil {
		q.keys = map[string]chan struct{}{}
	}
	q.keys[key] = make(chan struct{})
	return func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		close(q.keys[key])
		delete(q.keys, key)
	}
}

// share commits an upload with whichever others are waiting. One client's
// leaving must not fail the others, so only the table's end cancels it.
func (q *uploadQueue) share(u *Upload, key string) error {
	q.mu.Lock()
	if q.waiting == nil {
		q.waiting = new(uploadGroup)
	}
	group := q.waiting
	group.uploads, group.keys = append(group.uploads, u), append(group.keys, key)
	q.mu.Unlock()

	group.once.Do(func() {
		q.committing.Lock()
		defer q.committing.Unlock()
		q.mu.Lock()
		q.waiting = nil
		q.mu.Unlock()
		group.err = parallel.Guarded(func() error { return group.commit(u.table) })
	})
	return group.err
}

func (g *uploadGroup) commit(t *Table) error {
	w := t.newWriter()
	defer w.abandon()
	var all contents
	for i, u := range g.uploads {
		all.detail, all.rejects = append(all.detail, u.held.detail...), append(all.rejects, u.held.rejects...)
		all.rows += u.held.rows
		w.addReceipt(g.keys[i], u.counts)
	}
	if err := w.write(t.life, &all); err != nil {
		return err
	}
	return w.commit()
}
