// Package cache keeps decoded columns of stored tables, within a size limit.
package cache

import (
	"context"
	"math"

	"github.com/maypok86/otter/v2"
	"github.com/maypok86/otter/v2/stats"

	"livecube/cubing/cuboid"
	"livecube/cubing/model"
	"livecube/cubing/vector"
)

// Cache is shared by all tables of a node. Stored tables never change and
// their names never recur, so it cannot be stale.
type Cache struct {
	columns *otter.Cache[key, *vector.Packed]
	counter *stats.Counter
}

type key struct {
	table string
	field model.FieldID
}

// New returns a cache of at most limit bytes.
func New(limit int64) *Cache {
	counter := stats.NewCounter()
	return &Cache{counter: counter, columns: otter.Must(&otter.Options[key, *vector.Packed]{
		MaximumWeight: uint64(max(limit, 1)),
		Weigher:       func(_ key, column *vector.Packed) uint32 { return uint32(min(column.Size(), math.MaxUint32)) },
		StatsRecorder: counter,
	})}
}

// Resize changes the limit.
func (c *Cache) Resize(limit int64) { c.columns.SetMaximum(uint64(max(limit, 1))) }

// Loader reads one column from where a table is stored.
type Loader func(ctx context.Context, id model.FieldID) (*vector.Packed, error)

// Columns returns the columns of the named table, read through the cache.
func (c *Cache) Columns(table string, load Loader) cuboid.Columns {
	return &columns{cache: c, table: table, load: load}
}

type columns struct {
	cache *Cache
	table string
	load  Loader
}

func (c *columns) Column(ctx context.Context, id model.FieldID) (*vector.Packed, error) {
	return c.cache.columns.Get(ctx, key{c.table, id}, c)
}

// Load implements otter.Loader. Other queries may be waiting for the column,
// so the first one's end does not cancel it.
func (c *columns) Load(ctx context.Context, k key) (*vector.Packed, error) {
	return c.load(context.WithoutCancel(ctx), k.field)
}

// Reload implements otter.Loader.
func (c *columns) Reload(ctx context.Context, k key, _ *vector.Packed) (*vector.Packed, error) {
	return c.Load(ctx, k)
}

// Keep caches a column that has just been written, to save reading it back.
func (c *Cache) Keep(table string, id model.FieldID, column *vector.Packed) {
	c.columns.Set(key{table, id}, column)
}

// Drop forgets the tables for whose names gone returns true.
func (c *Cache) Drop(gone func(table string) bool) {
	for k := range c.columns.Keys() {
		if gone(k.table) {
			c.columns.Invalidate(k)
		}
	}
}

// Stats returns the bytes held, and the lookups that did and did not find their column.
func (c *Cache) Stats() (bytes int64, hits, misses uint64) {
	counts := c.counter.Snapshot()
	return int64(c.columns.WeightedSize()), counts.Hits, counts.Misses
}

// Close stops the cache's goroutines.
func (c *Cache) Close() { c.columns.StopAllGoroutines() }
