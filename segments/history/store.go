// Package history keeps tables as Parquet objects that the catalog lists.
package history

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"livecube/coord"
	"livecube/cubing/cuboid"
	"livecube/cubing/model"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/internal/objstore"
	"livecube/internal/parallel"
	"livecube/segments/cache"
	"livecube/segments/layout"
	"livecube/segments/parquetfile"
)

// Store reads, writes and deletes a cluster's objects.
type Store struct {
	Objects objstore.Store
	Catalog Catalog
	Cache   *cache.Cache

	mu sync.Mutex
	// strays are abandoned objects that the catalog could not be told of.
	strays []string
}

// read opens a file to read something of one column.
func (s *Store) read(ctx context.Context, file coord.File, field parquetfile.Field, use func(*parquetfile.File) error) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("reading column %s of %s: %w", field.Name, file.Object, err)
		}
	}()
	object, err := s.Objects.Open(ctx, file.Object)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, object.Close()) }()
	opened, err := parquetfile.Open(object, object.Size(), file.Checksum)
	if err != nil {
		return err
	}
	return use(opened)
}

// ReadColumn reads one column of a file, past the cache.
func (s *Store) ReadColumn(ctx context.Context, file coord.File, field parquetfile.Field) (column *vector.Vector, err error) {
	err = s.read(ctx, file, field, func(opened *parquetfile.File) (err error) {
		column, err = opened.Column(field)
		return err
	})
	return column, err
}

// mayHold asks a column's bloom filter about some codes.
func (s *Store) mayHold(ctx context.Context, file coord.File, field parquetfile.Field, codes []uint32) (may bool, err error) {
	err = s.read(ctx, file, field, func(opened *parquetfile.File) (err error) {
		for i := 0; i < len(codes) && !may && err == nil; i++ {
			may, err = opened.MayContain(field, codes[i])
		}
		return err
	})
	return may, err
}

// Table returns the table in a file. Nothing is read until a column is wanted.
func (s *Store) Table(schema *layout.Schema, file coord.File) *cuboid.Table {
	load := func(ctx context.Context, id model.FieldID) (*vector.Packed, error) {
		column, err := s.ReadColumn(ctx, file, schema.Field(id))
		if err != nil {
			return nil, err
		}
		return vector.Pack(cuboid.AtRest(column)), nil
	}
	return &cuboid.Table{
		Shape: file.Shape, Rows: file.Rows, Times: file.Times, Bytes: file.Bytes, Memory: file.Memory,
		Columns: s.Cache.Columns(file.Object, load),
		MayHold: func(ctx context.Context, id model.FieldID, codes []uint32) (bool, error) {
			return s.mayHold(ctx, file, schema.Field(id), codes)
		},
	}
}

// Tables is Table for each of some files.
func (s *Store) Tables(schema *layout.Schema, files []coord.File) []*cuboid.Table {
	tables := make([]*cuboid.Table, len(files))
	for i, file := range files {
		tables[i] = s.Table(schema, file)
	}
	return tables
}

// ioWorkers exceeds the cores, since each object also waits for the disk.
func ioWorkers() int { return 2 * parallel.Cores() }

// namesPerCommand keeps a catalog entry well under Raft's suggested 512 KiB.
const namesPerCommand = 2000

// abandon retires those of some registered objects that were not committed.
func (s *Store) abandon(names []string) (failure error) {
	for some := range slices.Chunk(names, namesPerCommand) {
		if err := s.Catalog.Apply(coord.Command{Abandon: &coord.Objects{Names: some}}); fault.Is(err, fault.Unavailable) {
			s.mu.Lock()
			s.strays, failure = append(s.strays, some...), err
			s.mu.Unlock()
		}
	}
	return failure
}

// RetireStrays tells the catalog of the changes that were abandoned while it
// could not be written.
func (s *Store) RetireStrays() error {
	s.mu.Lock()
	strays := s.strays
	s.strays = nil
	s.mu.Unlock()
	return s.abandon(strays)
}

// Delete removes retired objects that no reader can need any longer.
func (s *Store) Delete(ctx context.Context, retired []string) error {
	slices.Sort(retired)
	s.Cache.Drop(func(name string) bool {
		_, found := slices.BinarySearch(retired, name)
		return found
	})
	// All go before the catalog is written to, which may need the room.
	if err := parallel.Each(ctx, len(retired), ioWorkers(), func(_, i int) error { return s.Objects.Delete(ctx, retired[i]) }); err != nil {
		return err
	}
	for names := range slices.Chunk(retired, namesPerCommand) {
		if err := s.Catalog.Apply(coord.Command{Forget: &coord.Objects{Names: names}}); err != nil {
			return err
		}
	}
	return nil
}
