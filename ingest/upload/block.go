package upload

import (
	"cmp"
	"io"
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
	if cap(b.text) <= ingest.TaskBytes() { // else it grew for one long record
		storages.Put(b.storage)
	}
	b.storage = nil
}

// fill reads until the block holds size bytes, and reports whether the input
// ended first. io.ReadFull will not do: it gives the end of the input the error
// that a truncated stream has.
func (b *block) fill(r io.Reader, size int) (last bool, err error) {
	for len(b.text) < size && err == nil {
		var n int
		n, err = r.Read(b.text[len(b.text):size])
		b.text = b.text[:len(b.text)+n]
	}
	if err == io.EOF { // an error that only wraps EOF is a failure
		return true, nil
	}
	return false, err
}

// readBlocks cuts a body into blocks of whole records.
func readBlocks(body io.Reader, submit func(*block) error) error {
	text, err := openText(body)
	if err != nil {
		return err
	}
	defer text.Close()
	split := splitter{line: 1}
	size := firstBlockBytes
	for b, last := newBlock(nil, size), false; ; {
		if !last {
			if last, err = b.fill(text, size); err != nil {
				return err
			}
		}
		var rest []byte
		b.records, rest, err = split.cut(b.records, b.text, last)
		if err != nil || last && len(rest) == 0 {
			// A bad record before the place of err is to be reported first.
			return cmp.Or(submitAny(b, submit), err)
		}
		size = max(ingest.TaskBytes(), len(rest))
		if len(b.records) == 0 { // the record at hand needs more room
			size = max(size, 2*len(rest))
		}
		next := newBlock(rest, size)
		if err := submitAny(b, submit); err != nil {
			return err
		}
		b = next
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
