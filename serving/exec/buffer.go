package exec

import (
	"livecube/cubing/dict"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/internal/memory"
	"livecube/internal/parallel"
)

// buffer collects copies of rows for an operator that needs them all. Ids stay
// coded; other columns become flat. It serves one goroutine.
type buffer struct {
	rows  vector.Batch
	meter memory.Meter
}

// maxBuffered keeps row numbers, and offsets into text, within 32 bits.
const maxBuffered = 1<<32 - 1<<28

// chargedFirst is the size from which a column is charged before it is copied.
const chargedFirst = 1 << 20

func (x *Execution) newBuffer() *buffer { return &buffer{meter: memory.Meter{Account: x.env.Account}} }

// add appends the columns that batch has, which are the same in every call.
func (b *buffer) add(batch *vector.Batch) error {
	if b.rows.Cols == nil {
		b.rows.Cols = make([]*vector.Vector, len(batch.Cols))
	}
	for i, v := range batch.Cols {
		if v == nil {
			continue
		}
		if size := unpackedSize(v); size > chargedFirst {
			if err := b.meter.Set(b.rows.Size() + size); err != nil {
				return err
			}
			if held := b.rows.Cols[i]; size > maxBuffered || held != nil && len(held.Bytes)+size > maxBuffered {
				return errTooMany
			}
		}
		if b.rows.Cols[i] = appended(b.rows.Cols[i], v); len(b.rows.Cols[i].Bytes) > maxBuffered {
			return errTooMany
		}
	}
	if b.rows.Len += batch.Len; b.rows.Len > maxBuffered {
		return errTooMany
	}
	return b.meter.Set(b.rows.Size())
}

var errTooMany = fault.New(fault.LimitExceeded, "a step of the query holds over 4 billion rows, or a column of over 4 GB")

// unpackedSize is 0 for ids, which mostly stay coded and are short in any case.
func unpackedSize(v *vector.Vector) int {
	if v.IsIDs() {
		return 0
	}
	return v.FlatSize(0, v.Len)
}

func appended(held, v *vector.Vector) *vector.Vector {
	switch {
	case held == nil && v.IsIDs():
		held = vector.Coded(v.Dict, nil)
	case held == nil:
		held = vector.New(v.Type, v.Len)
	}
	if held.IsIDs() && v.IsIDs() && held.Dict.Shared == v.Dict.Shared {
		return vector.Coded(dict.Longer(held.Dict, v.Dict), append(held.Codes, v.Codes...))
	}
	held = held.Flatten(nil)
	held.AppendAll(v)
	return held
}

// keep drops all but the given rows.
func (b *buffer) keep(rows []uint32) error {
	kept := b.rows.Take(rows, nil)
	b.rows = vector.Batch{}
	return b.add(kept)
}

func (b *buffer) release() { b.meter.Release() }

// buffers has a buffer for each worker.
type buffers []*buffer

func (x *Execution) newBuffers() buffers {
	all := make(buffers, parallel.Cores())
	for i := range all {
		all[i] = x.newBuffer()
	}
	return all
}

// joined moves all rows into one buffer.
func (all buffers) joined() (*buffer, error) {
	first := all[0]
	for _, b := range all[1:] {
		if b.rows.Len > first.rows.Len {
			first, b = b, first
		}
		if b.rows.Len > 0 {
			if err := first.add(&b.rows); err != nil {
				return nil, err
			}
		}
		b.rows = vector.Batch{}
		b.release()
	}
	return first, nil
}

func (all buffers) release() {
	for _, b := range all {
		b.release()
	}
}
