package segments

import (
	"context"
	"slices"
	"time"

	"livecube/segments/layout"
)

// archiveBytes is how much of an id dictionary may wait in the catalog.
const archiveBytes = 4 << 20

// tendHistory does the compactions and merges that are due.
func (t *Table) tendHistory(ctx context.Context) error {
	t.historyWork.Lock()
	defer t.historyWork.Unlock()
	for {
		if err := t.expireRejects(time.Now()); err != nil {
			return err
		}
		pieces := t.waiting()
		next := t.nextCompaction(pieces)
		if len(next) == 0 || len(next) == len(pieces) && rowsOf(next) < t.store.options.CompactRows &&
			time.Since(next[0].Born) < t.store.options.CompactAfter {
			break
		}
		if err := t.compact(ctx, next); err != nil {
			return err
		}
		if err := t.mergeHistory(ctx, false); err != nil { // or a long backlog would keep merges waiting
			return err
		}
	}
	if err := t.archiveIDs(ctx, archiveBytes); err != nil {
		return err
	}
	return t.mergeHistory(ctx, false)
}

// Compact returns once all rows appended so far are in Parquet, merged as far as
// they can be, and what that replaced has been deleted.
func (t *Table) Compact(ctx context.Context) error {
	ctx, cancel := t.whileAlive(ctx)
	defer cancel()
	if err := t.flush(ctx); err != nil {
		return err
	}
	t.historyWork.Lock()
	defer t.historyWork.Unlock()
	if err := t.expireRejects(time.Now()); err != nil {
		return err
	}
	if err := t.mergeHistory(ctx, true); err != nil {
		return err
	}
	if err := t.archiveIDs(ctx, 0); err != nil {
		return err
	}
	t.store.cleaner.settle(ctx)
	return t.store.options.Catalog.Snapshot()
}

// flush moves all that has been appended so far to history.
func (t *Table) flush(ctx context.Context) error {
	if err := t.Seal(ctx); err != nil {
		return err
	}
	t.historyWork.Lock()
	defer t.historyWork.Unlock()
	for pieces := t.waiting(); len(pieces) > 0; {
		next := t.nextCompaction(pieces)
		if err := t.compact(ctx, next); err != nil {
			return err
		}
		pieces = pieces[len(next):]
	}
	return nil
}

// waiting returns the sealed pieces that history lacks, and lets go of the
// others. Going by the catalog covers a commit whose outcome was unknown.
func (t *Table) waiting() []*layout.Piece {
	entry, err := t.entry()
	if err != nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	pieces, done := t.layers.Load().sealed, 0
	for done < len(pieces) && pieces[done].InHistory(entry) {
		done++
	}
	if done > 0 {
		end := pieces[done-1].Seq + 1
		t.editLocked(func(l *layers) { l.sealed = slices.Clone(pieces[done:]) })
		t.store.cleaner.later(func(ctx context.Context) error { return t.store.sealed.DeletePieces(ctx, t.ref.ID, 0, end) })
	}
	return pieces[done:]
}

// nextCompaction returns the first pieces, as many as one compaction takes. It
// reads each piece once for each period, so they should fit the cache.
func (t *Table) nextCompaction(pieces []*layout.Piece) []*layout.Piece {
	var all contents
	for i, piece := range pieces {
		if all.addPiece(piece); all.rows >= t.store.options.CompactRows || all.memory >= 2*t.store.buildBytes() {
			return pieces[:i+1]
		}
	}
	return pieces
}

// compact moves the first sealed pieces to history.
func (t *Table) compact(ctx context.Context, pieces []*layout.Piece) error {
	var all contents
	for _, piece := range pieces {
		all.addPiece(piece)
	}
	w, started := t.newWriter(), time.Now()
	defer w.abandon()
	if err := t.store.heavily(ctx, func() error { return w.write(ctx, &all) }); err != nil {
		return err
	}
	if err := w.commit(); err != nil {
		return err
	}
	t.waiting()
	t.store.jobs.Compactions.Add(1)
	t.log.Info("compacted", "rows", all.rows, "segments", len(w.next.Segments), "took", time.Since(started).Round(time.Millisecond))
	return t.archiveIDs(ctx, 0)
}

func (t *Table) archiveIDs(ctx context.Context, minBytes int) error {
	for _, d := range t.dictionaries {
		if d != nil {
			if err := d.Archive(ctx, minBytes); err != nil {
				return err
			}
		}
	}
	return nil
}
