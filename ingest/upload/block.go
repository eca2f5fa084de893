package upload

import (
	"cmp"
	"context"
	"sync"

	"livecube/ingest"
	"livecube/ingest/format"
	"livecube/segments"
)

// firstBlockBytes is small, so that a small upload touches little memory.
const firstBlockBytes = 16 << 10

// block is a task of the pipeline: a stretch of text, cut into records.
type block struct {
	*storage // nil once the chunk is made
	chunk    *segments.Chunk
	// lent says that a read may still write past the end of text.
	lent bool
}

type storage struct {
	text    []byte
	records []format.Record // they point into text
}

var storages = sync.Pool{New: func() any { return new(storage) }}

// newBlock returns a block with room for size bytes that starts with a copy of rest.
func newBlock(rest []byte, size int) *block {
	s := storages.Get().(*storage)
	if cap(s.text) < size {
		s.text = make([]byte, 0, size)
	}
	s.text, s.records = append(s.text[:0], rest...), s.records[:0]
	return &block{storage: s}
}

func (b *block) release() {
	if !b.lent && cap(b.text) <= ingest.TaskBytes() { // else it grew for one long record
		storages.Put(b.storage)
	}
	b.storage = nil
}

// cutter cuts text into records.
type cutter interface {
	// cut appends up to a task's worth of records to dst, and returns the text that
	// is left, to be offered again with what follows it. last says that nothing does.
	cut(dst []format.Record, text []byte, last bool) (records []format.Record, rest []byte, err error)
}

// readBlocks cuts text into blocks of whole records. b has the start of the text.
func readBlocks(ctx context.Context, b *block, text *feed, split cutter, submit func(*block) error) error {
	for {
		var rest []byte
		var err error
		b.records, rest, err = split.cut(b.records, b.text, text.ended)
		if err != nil || text.ended && len(rest) == 0 {
			// A bad record before the place of err is to be reported first.
			return cmp.Or(submitAny(b, submit), err)
		}
		size, full := max(ingest.TaskBytes(), len(rest)), len(b.records) == ingest.TaskRecords
		if len(b.records) == 0 { // the record at hand needs more room
			size = max(size, 2*len(rest))
		}
		next := newBlock(rest, size)
		if err := submitAny(b, submit); err != nil {
			return err
		}
		if b = next; !full || !text.paused() {
			if err := text.fill(ctx, b, size); err != nil {
				return err
			}
		}
	}
}

// submitAny submits a block unless it has no records.
func submitAny(b *block, submit func(*block) error) error {
	if len(b.records) == 0 {
		b.release()
		return nil
	}
	return submit(b)
}
