package ids

import (
	"github.com/dustin/go-humanize"

	"livecube/internal/fault"
)

// Size estimates the bytes that the dictionary holds.
func (d *Dictionary) Size() int64 { return d.size.Load() }

// chargeLocked records a new size, in the pool too.
func (d *Dictionary) chargeLocked(size int64) {
	if !d.closed {
		d.pool.Add(size - d.size.Swap(size))
	}
}

// Close gives the dictionary's memory back to the pool. It stays readable.
func (d *Dictionary) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.chargeLocked(0)
	d.closed = true
}

// checkRoom refuses growth once the node's dictionaries have filled their pool.
// Codes that the catalog has are always taken in, so nothing stored is lost.
func (d *Dictionary) checkRoom() error {
	if d.pool.Used() < d.pool.Limit() {
		return nil
	}
	return d.Shortage()
}

// Shortage describes the state of the pool, with this dictionary's part in it.
func (d *Dictionary) Shortage() *fault.Error {
	state := "are full, so new ids are refused"
	if d.pool.Used() < d.pool.Limit() {
		state = "are near their limit, at which new ids are refused"
	}
	size := func(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
	return fault.New(fault.OutOfMemory, "the id dictionaries %s: they use %s of %s, and %q has %s values in %s", state,
		size(d.pool.Used()), size(d.pool.Limit()), d.name, humanize.Comma(int64(d.values.Load().Len-1)), size(d.Size())).
		WithHint("Nothing is lost. Restart with more --memory, drop a table, or count the column with approx_count_distinct, which needs no dictionary.")
}
