// Package ids keeps a node's copy of each id dictionary, and adds to it through
// the catalog, so that a code is durable before anything uses it.
package ids

import (
	"context"
	"sync"
	"sync/atomic"

	"livecube/coord"
	"livecube/cubing/dict"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/internal/memory"
	"livecube/segments/history"
)

// Dictionary maps the values of counted columns to dense codes, for good.
type Dictionary struct {
	name  string
	id    uint64
	typ   vector.Type
	store *history.Store
	pool  *memory.Pool

	// proposing is held while the dictionary grows. It comes before mu, and lets
	// lookups go on during a commit.
	proposing sync.Mutex
	mu        sync.RWMutex
	index     *dict.Dictionary
	values    atomic.Pointer[vector.Vector]
	size      atomic.Int64 // as charged to pool
	closed    bool

	archiving sync.Mutex
}

// Open loads the dictionary that the catalog has under a name, and charges it
// to a pool until it is closed.
func Open(ctx context.Context, store *history.Store, pool *memory.Pool, name string) (*Dictionary, error) {
	entry := store.Catalog.Catalog().Dictionaries[name]
	d := &Dictionary{name: name, id: entry.ID, typ: entry.Kind.Type(), store: store, pool: pool, index: dict.New(entry.Kind.Type())}
	if err := d.load(ctx, entry); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Dictionary) load(ctx context.Context, entry *coord.Dictionary) error {
	for _, part := range entry.Parts {
		values, err := d.store.ReadColumn(ctx, part, d.valueField())
		if err == nil {
			err = d.extend(values)
		}
		if err != nil {
			return err
		}
	}
	d.publish()
	return d.catchUp()
}

// ID returns the number that the catalog gave the dictionary.
func (d *Dictionary) ID() uint64 { return d.id }

// Values returns the values so far by code, as a vector of type t.
func (d *Dictionary) Values(t vector.Type) *vector.Vector {
	values := d.values.Load()
	if values.Type == t {
		return values
	}
	typed := *values
	typed.Type = t
	return &typed
}

// Encode returns a flat vector of text or integers as codes. It adds the values
// that are new, and keeps none of v.
func (d *Dictionary) Encode(v *vector.Vector) (*vector.Vector, error) {
	codes := make([]uint32, v.Len)
	if missing := d.lookup(v, codes); len(missing) > 0 {
		fresh, freshCodes := v.Take(missing, nil).Flatten(nil), make([]uint32, len(missing))
		if err := d.resolve(fresh, freshCodes); err != nil {
			return nil, err
		}
		for i, row := range missing {
			codes[row] = freshCodes[i]
		}
	}
	return vector.Coded(d.Values(v.Type), codes), nil
}

// LookUp returns the codes of a flat vector's values, with 0 for one that has none.
func (d *Dictionary) LookUp(v *vector.Vector) []uint32 {
	codes := make([]uint32, v.Len)
	d.lookup(v, codes)
	return codes
}

func (d *Dictionary) lookup(v *vector.Vector, codes []uint32) (missing []uint32) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.index.Lookup(v, codes)
}

// resolve proposes what is missing until nothing is. Codes only ever come from
// the catalog, so a proposal whose outcome is unknown does no harm.
func (d *Dictionary) resolve(v *vector.Vector, codes []uint32) error {
	d.proposing.Lock()
	defer d.proposing.Unlock()
	for {
		if err := d.catchUp(); err != nil {
			return err
		}
		missing := d.lookup(v, codes)
		if len(missing) == 0 {
			return nil
		}
		if err := d.checkRoom(); err != nil {
			return err
		}
		distinct := dict.New(d.typ)
		distinct.Intern(v.Take(missing, nil), 0, make([]uint32, len(missing)))
		if err := d.propose(distinct.Values()); err != nil {
			return err
		}
	}
}

// batchBytes keeps a catalog entry under Raft's suggested 512 KiB.
const batchBytes = 384 << 10

// propose appends all of values but its first row, which is NULL.
func (d *Dictionary) propose(values *vector.Vector) error {
	next := d.values.Load().Len
	for from, to := 1, 1; from < values.Len; from = to {
		for size := 0; to < values.Len && size < batchBytes; to++ {
			if size += 8; values.Offsets != nil {
				size += len(values.Text(to))
			}
		}
		batch := values.Slice(from, to)
		batch.Nulls = nil
		encoded, err := vector.Pack(batch).AppendBinary(nil)
		if err == nil {
			err = d.store.Catalog.Apply(coord.Command{AppendIDs: &coord.AppendIDs{
				Name: d.name, ID: d.id, Batch: coord.IDBatch{From: next, Count: batch.Len, Values: encoded},
			}})
		}
		if err != nil {
			return err
		}
		next += batch.Len
	}
	return nil
}

func (d *Dictionary) entry() (*coord.Dictionary, error) {
	return d.store.Catalog.Catalog().Dictionary(d.name, d.id)
}

// catchUp takes in the batches that the catalog has gained. The caller holds proposing.
func (d *Dictionary) catchUp() error {
	entry, err := d.entry()
	if err != nil {
		return err
	}
	for _, batch := range entry.Tail {
		if batch.From != d.index.Len() {
			continue
		}
		values, err := vector.Decode(batch.Values, d.typ, nil)
		if err != nil {
			return fault.New(fault.Corrupt, "id dictionary %q: %w", d.name, err)
		}
		if err := d.extend(values.Unpack()); err != nil {
			return err
		}
	}
	if d.index.Len() != entry.Len {
		return fault.New(fault.Corrupt, "id dictionary %q has %d codes, but the catalog says %d", d.name, d.index.Len(), entry.Len)
	}
	return nil
}

// extend gives values the next codes.
func (d *Dictionary) extend(values *vector.Vector) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.index.Extend(values.Flatten(nil)) {
		return fault.New(fault.Corrupt, "id dictionary %q has a value twice", d.name)
	}
	d.publish()
	d.chargeLocked(int64(d.index.Size()))
	return nil
}

func (d *Dictionary) publish() {
	values := d.index.Values()
	values.Shared = d.id
	d.values.Store(values)
}
