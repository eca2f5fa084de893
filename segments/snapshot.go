package segments

import (
	"slices"

	"livecube/coord"
	"livecube/cubing/cuboid"
	"livecube/cubing/vector"
	"livecube/segments/layout"
)

// Snapshot is some tables at one version of the catalog. Nothing that it names
// is deleted until it is closed.
type Snapshot struct {
	Views []*View
	lease *lease
}

// View is one table in a snapshot, with every event in exactly one layer.
type View struct {
	Table        *Table
	Catalog      *coord.Catalog
	Entry        *coord.Table
	Head, Sealed []*layout.Piece
	history      *openHistory
}

// Snapshot returns a view of each table, in order. It must be closed.
func (s *Store) Snapshot(tables ...*Table) (*Snapshot, error) {
	snapshot := &Snapshot{lease: s.leases.acquire(), Views: make([]*View, len(tables))}
	for i, table := range tables {
		l := table.layers.Load()
		snapshot.Views[i] = &View{Table: table, Head: l.head(), Sealed: slices.Clone(l.sealed)}
	}
	catalog := s.options.Catalog.Catalog()
	for _, view := range snapshot.Views {
		entry, err := catalog.Table(view.Table.ref)
		if err != nil {
			snapshot.Close()
			return nil, err
		}
		compacted := func(piece *layout.Piece) bool { return piece.InHistory(entry) }
		view.Head, view.Sealed = slices.DeleteFunc(view.Head, compacted), slices.DeleteFunc(view.Sealed, compacted)
		view.Catalog, view.Entry, view.history = catalog, entry, view.Table.openHistory(entry)
	}
	return snapshot, nil
}

// Close ends the snapshot.
func (s *Snapshot) Close() { s.lease.release() }

// Historical returns the segments of Entry.Segments, in the same order.
func (v *View) Historical() []*cuboid.Segment { return v.history.segments }

// Segments lists the segments of all layers that have events, oldest layer first.
func (v *View) Segments() []*cuboid.Segment {
	segments := slices.Grow(slices.Clone(v.history.segments), len(v.Sealed)+len(v.Head))
	for _, piece := range slices.Concat(v.Sealed, v.Head) {
		if len(piece.Detail) > 0 {
			segments = append(segments, &piece.Segment)
		}
	}
	return segments
}

// LookUp returns the codes of some values of an id column, with 0 for one that
// has none. For any other column it returns nil.
func (v *View) LookUp(column int, values *vector.Vector) []uint32 {
	if d := v.Table.dictionaries[column]; d != nil {
		return d.LookUp(values)
	}
	return nil
}

// Rejects lists the tables of rejects in all layers, oldest layer first.
func (v *View) Rejects() []*cuboid.Table {
	tables := v.Table.store.history.Tables(v.Table.schema, v.Entry.Rejects)
	for _, piece := range slices.Concat(v.Sealed, v.Head) {
		if piece.Rejects != nil {
			tables = append(tables, piece.Rejects)
		}
	}
	return tables
}

// openHistory is a version of a table's historical segments, ready to be read.
type openHistory struct {
	entry    *coord.Table
	segments []*cuboid.Segment
	rows     int
}

// openHistory reuses what it can of the version last asked for.
func (t *Table) openHistory(entry *coord.Table) *openHistory {
	last := t.opened.Load()
	if last != nil && last.entry == entry {
		return last
	}
	known := map[*coord.Segment]*cuboid.Segment{}
	if last != nil {
		for i, segment := range last.segments {
			known[last.entry.Segments[i]] = segment
		}
	}
	next := &openHistory{entry: entry, segments: make([]*cuboid.Segment, len(entry.Segments))}
	for i, listed := range entry.Segments {
		if next.segments[i] = known[listed]; next.segments[i] == nil {
			next.segments[i] = &cuboid.Segment{
				Detail:  t.store.history.Tables(t.schema, listed.Detail),
				Cuboids: t.store.history.Tables(t.schema, listed.Cuboids),
			}
		}
	}
	next.rows = eventsIn(next.segments)
	t.opened.Store(next)
	return next
}

// ApproximateRows counts the table's events without a snapshot, for planning.
func (t *Table) ApproximateRows() int64 {
	l := t.layers.Load()
	rows := l.headRows + rowsOf(l.sealed)
	if entry, err := t.entry(); err == nil {
		rows += t.openHistory(entry).rows
	}
	return int64(rows)
}
