package segments

import (
	"context"
	"fmt"
	"math"

	"livecube/coord"
	"livecube/cubing/calendar"
	"livecube/cubing/cuboid"
	"livecube/cubing/model"
	"livecube/cubing/vector"
	"livecube/segments/history"
	"livecube/segments/ids"
	"livecube/segments/layout"
	"livecube/segments/sealed"
)

// openTable brings a table of the catalog into service.
func (s *Store) openTable(ctx context.Context, entry *coord.Table) error {
	t, err := s.newTable(ctx, entry)
	if err == nil {
		err = t.recoverPieces(ctx, entry)
	}
	if err != nil {
		return fmt.Errorf("opening table %s: %w", entry.Name, err)
	}
	s.fitCache()
	t.start()
	s.editTables(func(tables map[string]*Table) { tables[entry.Name] = t })
	return nil
}

func (s *Store) newTable(ctx context.Context, entry *coord.Table) (*Table, error) {
	zone, err := calendar.LoadZone(entry.Zone)
	if err != nil {
		return nil, err
	}
	cube, err := model.Parse([]byte(entry.Definition), zone)
	if err != nil {
		return nil, err
	}
	t := &Table{
		store:        s,
		ref:          coord.TableRef{Name: entry.Name, ID: entry.ID},
		log:          s.options.Log.With("table", entry.Name),
		builder:      cuboid.NewBuilder(cube),
		dictionaries: make([]*ids.Dictionary, len(cube.Columns)),
		appended:     appended{},
		headroom:     make(chan struct{}),
	}
	for i, column := range cube.Columns {
		if column.Dictionary != "" {
			if t.dictionaries[i], err = s.dictionary(ctx, column.Dictionary); err != nil {
				return nil, err
			}
		}
	}
	t.schema = layout.New(cube, func(column int) *vector.Vector { return t.dictionaries[column].Values(cube.Columns[column].Type) })
	t.folder = history.Folder{Store: s.history, Schema: t.schema, Ref: t.ref}
	t.cubedRowBytes.Store(int64(8*len(cube.Columns) + 8*len(cube.Cuboids)*len(cube.States)))
	return t, nil
}

// recoverPieces keeps the sealed pieces that chain exactly from history, and
// deletes the others: those before are in history, and those after in Kafka.
func (t *Table) recoverPieces(ctx context.Context, entry *coord.Table) error {
	pieces, err := t.store.sealed.Pieces(t.schema, t.ref.ID)
	if err != nil {
		return err
	}
	var kept []*layout.Piece
	for _, piece := range pieces {
		t.lastSeq = piece.Seq
		if len(kept) == 0 && piece.InHistory(entry) {
			continue
		}
		if err := t.appended.advance(entry, piece.Ranges); err != nil {
			t.log.Warn("dropping sealed segments that do not follow on; their events will be read again", "cause", err)
			if err := t.store.sealed.DeletePieces(ctx, t.ref.ID, piece.Seq, math.MaxUint64); err != nil {
				return err
			}
			break
		}
		kept = append(kept, piece)
	}
	clean, err := t.store.sealed.HasCleanStop(t.ref.ID, sealed.CleanStop{Epoch: t.store.options.Catalog.Epoch() - 1, Reach: t.appended.reach(entry)})
	if err != nil {
		return err
	}
	t.layers.Store(&layers{sealed: kept})
	t.mayHaveServedMore.Store(!clean && entry.HasStarted())
	if len(kept) > 0 {
		return t.store.sealed.DeletePieces(ctx, t.ref.ID, 0, kept[0].Seq)
	}
	return t.store.sealed.DeletePieces(ctx, t.ref.ID, 0, math.MaxUint64)
}
