// Package segments keeps each cube's events in three layers, and moves them
// down: the head in memory, sealed segments in Pebble, and history in Parquet.
//
// The layers are split by Kafka offset. What must hold:
//
//  1. A table's pieces, sealed and then head, chain without gaps from offsets
//     that its history has reached.
//  2. A piece leaves the table only after the commit that puts it in history, so
//     a reader that takes the pieces first and the catalog second misses nothing,
//     and tells by the offsets what it has twice. That holds across an operator's
//     skip, which leaves the old offsets in an ended incarnation (see coord.Topic).
//  3. Nothing is deleted until every snapshot that could name it has closed.
//
// Locks are taken in this order: Store.changing, Table.historyWork,
// Table.headWork, Table.mu.
package segments

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"livecube/coord"
	"livecube/internal/fault"
	"livecube/internal/memory"
	"livecube/internal/objstore"
	"livecube/segments/cache"
	"livecube/segments/history"
	"livecube/segments/ids"
	"livecube/segments/sealed"
)

// Options configure a Store. Zero sizes and durations take their defaults.
type Options struct {
	Dir     string
	Catalog history.Catalog
	Objects objstore.Store
	Budget  *memory.Budget
	Log     *slog.Logger
	// FS holds the sealed segments; nil is the disk.
	FS vfs.FS

	// A head is sealed at SealRows or SealAfter, and sealed segments are
	// compacted at CompactRows or CompactAfter, whichever comes first.
	SealRows, CompactRows   int
	SealAfter, CompactAfter time.Duration
	// BlockRows is the most rows in one file of detail. It scales the periods too.
	BlockRows int
}

// Defaults of Options. An event is cubed about twice at these sizes, and a
// crash loses no more than a few seconds of work.
const (
	DefaultSealRows     = 500_000
	DefaultCompactRows  = 4_000_000
	DefaultSealAfter    = 2 * time.Minute
	DefaultCompactAfter = 15 * time.Minute
	defaultBlockRows    = 1_000_000
)

// Store is all of a node's tables.
type Store struct {
	options Options
	history *history.Store
	sealed  *sealed.Store
	leases  leases
	// heavy has a slot for each compaction, merge or upload that may hold a block
	// of rows unpacked. Each uses all cores.
	heavy chan struct{}
	// cacheTaken is what fitCache has taken from the cache.
	cacheTaken atomic.Int64

	changing     sync.Mutex // held to create or drop a table
	tables       atomic.Pointer[map[string]*Table]
	dictionaries map[string]*ids.Dictionary

	cleaner cleaner
	jobs    JobCounts
}

// JobCounts counts finished background work.
type JobCounts struct {
	Seals, Compactions, Merges, Failures atomic.Int64
}

// Open recovers the catalog's tables and starts their background work.
func Open(ctx context.Context, options Options) (*Store, error) {
	options.SealRows, options.CompactRows = cmp.Or(options.SealRows, DefaultSealRows), cmp.Or(options.CompactRows, DefaultCompactRows)
	options.SealAfter, options.CompactAfter = cmp.Or(options.SealAfter, DefaultSealAfter), cmp.Or(options.CompactAfter, DefaultCompactAfter)
	options.BlockRows = cmp.Or(options.BlockRows, defaultBlockRows)
	columns := cache.New(options.Budget.Cache)
	pieces, err := sealed.Open(filepath.Join(options.Dir, "sealed"), options.FS, columns, options.Log)
	if err != nil {
		columns.Close()
		return nil, err
	}
	s := &Store{
		options:      options,
		history:      &history.Store{Objects: options.Objects, Catalog: options.Catalog, Cache: columns},
		sealed:       pieces,
		heavy:        make(chan struct{}, 1),
		dictionaries: map[string]*ids.Dictionary{},
	}
	s.tables.Store(&map[string]*Table{})
	s.cleaner.start(s)
	if err := s.recover(ctx); err != nil {
		return nil, errors.Join(err, s.Close(ctx))
	}
	return s, nil
}

func (s *Store) recover(ctx context.Context) error {
	entries := slices.SortedFunc(maps.Values(s.options.Catalog.Catalog().Tables), func(a, b *coord.Table) int { return cmp.Compare(a.ID, b.ID) })
	unused := uint64(0) // a crash may have left the pieces of a dropped table
	for _, entry := range entries {
		if err := s.sealed.DeleteTables(ctx, unused, entry.ID); err != nil {
			return err
		}
		if err := s.openTable(ctx, entry); err != nil {
			return err
		}
		unused = entry.ID + 1
	}
	s.cleaner.wake()
	return s.sealed.DeleteTables(ctx, unused, math.MaxUint64)
}

// Close seals every head and stops. Sources and readers must have stopped.
func (s *Store) Close(ctx context.Context) error {
	var errs []error
	for _, table := range s.Tables() {
		errs = append(errs, table.close(ctx))
	}
	return errors.Join(append(errs, s.Crash())...)
}

// Crash stops without saving the heads, as a killed process would.
func (s *Store) Crash() error {
	for _, table := range s.Tables() {
		table.stop()
	}
	s.cleaner.stop()
	for _, d := range s.dictionaries {
		d.Close()
	}
	s.history.Cache.Close()
	return s.sealed.Close()
}

// Tables lists the tables by name.
func (s *Store) Tables() []*Table {
	return slices.SortedFunc(maps.Values(*s.tables.Load()), func(a, b *Table) int { return cmp.Compare(a.ref.Name, b.ref.Name) })
}

// Table finds a table by name.
func (s *Store) Table(name string) (*Table, error) {
	tables := *s.tables.Load()
	if table := tables[name]; table != nil {
		return table, nil
	}
	err := fault.New(fault.UndefinedTable, "relation %q does not exist", name)
	if nearest, likely := fault.Nearest(name, slices.Sorted(maps.Keys(tables))); likely {
		return nil, err.WithHint("Perhaps you meant %q.", nearest)
	}
	return nil, err.WithHint("`livecube status` lists the tables, and `livecube apply FILE` creates one.")
}

// Jobs counts the background work done since the start.
func (s *Store) Jobs() *JobCounts { return &s.jobs }

// Cache returns the cache of decoded columns.
func (s *Store) Cache() *cache.Cache { return s.history.Cache }

// fitCache takes from the cache what the id dictionaries use, in steps. A cached
// id column keeps alive the arrays that its dictionary has since outgrown, so
// each step also empties the cache.
func (s *Store) fitCache() {
	budget := s.options.Budget
	step := budget.IDs.Limit() / 8
	taken := budget.IDs.Used() / step * step
	if s.cacheTaken.Swap(taken) != taken {
		s.history.Cache.Drop(func(string) bool { return true })
		s.history.Cache.Resize(budget.Cache - taken)
	}
}

// heavily runs a job that unpacks whole blocks, when its turn comes.
func (s *Store) heavily(ctx context.Context, job func() error) error {
	select {
	case s.heavy <- struct{}{}:
		defer func() { <-s.heavy }()
		return job()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
