// Package segmentstest opens real stores for tests.
package segmentstest

import (
	"context"
	"log/slog"
	"path/filepath"
	"testing"

	"livecube/coord"
	"livecube/cubing/calendar"
	"livecube/cubing/model"
	"livecube/cubing/vector"
	"livecube/internal/memory"
	"livecube/internal/objstore"
	"livecube/segments"
	"livecube/segments/layout"
)

// Store is a store in a temporary folder, which closes when the test ends.
type Store struct {
	*segments.Store
	Options segments.Options
	catalog *coord.Raft
	t       testing.TB
}

// Open opens an empty store. Each of configure may change its options first.
func Open(t testing.TB, configure ...func(*segments.Options)) *Store {
	t.Helper()
	s := &Store{t: t, Options: segments.Options{Dir: t.TempDir(), Budget: memory.NewBudget(2 << 30), Log: slog.New(slog.DiscardHandler)}}
	objects, err := objstore.OpenDir(filepath.Join(s.Options.Dir, "objects"))
	s.must(err)
	s.Options.Objects = objects
	for _, change := range configure {
		change(&s.Options)
	}
	s.open()
	t.Cleanup(func() {
		s.must(s.Store.Crash())
		s.must(s.catalog.Close())
	})
	return s
}

func (s *Store) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *Store) open() {
	s.t.Helper()
	var err error
	s.catalog, err = coord.Open(context.Background(), filepath.Join(s.Options.Dir, "catalog"), "test", s.Options.Log)
	s.must(err)
	s.Options.Catalog = s.catalog
	s.Store, err = segments.Open(context.Background(), s.Options)
	s.must(err)
}

// Restart stops the store cleanly and opens it again, with new Tables.
func (s *Store) Restart() {
	s.t.Helper()
	s.must(s.Close(context.Background()))
	s.must(s.catalog.Close())
	s.open()
}

// Crash is Restart, but loses the heads.
func (s *Store) Crash() {
	s.t.Helper()
	s.must(s.Store.Crash())
	s.must(s.catalog.Close())
	s.open()
}

// Create creates the table that a cube file defines.
func (s *Store) Create(file string) *segments.Table {
	s.t.Helper()
	cube, err := model.Parse([]byte(file), calendar.UTC)
	s.must(err)
	_, _, err = s.Define(context.Background(), cube.Name, []byte(file), calendar.UTC, false)
	s.must(err)
	return s.Get(cube.Name)
}

// Get returns a table that exists.
func (s *Store) Get(name string) *segments.Table {
	s.t.Helper()
	table, err := s.Table(name)
	s.must(err)
	return table
}

// Column returns all of a table's values in one column, in no set order.
func (s *Store) Column(table, column string) *vector.Vector {
	s.t.Helper()
	snapshot, err := s.Snapshot(s.Get(table))
	s.must(err)
	defer snapshot.Close()
	cube := snapshot.Views[0].Table.Cube()
	index, ok := cube.Column(column)
	if !ok {
		s.t.Fatalf("%s has no column %s", table, column)
	}
	values := vector.New(cube.Columns[index].Type, 0)
	for _, segment := range snapshot.Views[0].Segments() {
		for _, detail := range segment.Detail {
			packed, err := detail.Columns.Column(context.Background(), cube.Columns[index].ID)
			s.must(err)
			values.AppendAll(packed.Unpack())
		}
	}
	return values
}

// Rejects returns all of a table's rejects, oldest layer first.
func (s *Store) Rejects(table string) []segments.Reject {
	s.t.Helper()
	snapshot, err := s.Snapshot(s.Get(table))
	s.must(err)
	defer snapshot.Close()
	var rejects []segments.Reject
	for _, stored := range snapshot.Views[0].Rejects() {
		read := func(id model.FieldID) *vector.Vector {
			packed, err := stored.Columns.Column(context.Background(), id)
			s.must(err)
			return packed.Unpack()
		}
		topics, partitions, offsets := read(layout.RejectTopic), read(layout.RejectPartition), read(layout.RejectOffset)
		reasons, payloads := read(layout.RejectReason), read(layout.RejectPayload)
		for i := range stored.Rows {
			reject := segments.Reject{Partition: segments.NoPartition, Offset: offsets.Int(i), Reason: reasons.Str(i), Payload: []byte(payloads.Str(i))}
			if !partitions.IsNull(i) {
				reject.Topic, reject.Partition = topics.Str(i), int32(partitions.Int(i))
			}
			rejects = append(rejects, reject)
		}
	}
	return rejects
}
