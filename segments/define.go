package segments

import (
	"context"
	"maps"

	"livecube/coord"
	"livecube/cubing/calendar"
	"livecube/cubing/model"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/segments/ids"
)

// Define creates the table that a cube file defines, unless it exists with the
// same meaning or this is a dry run. zone is for a file that names none.
func (s *Store) Define(ctx context.Context, name string, file []byte, zone *calendar.Zone, dryRun bool) (cube *model.Cube, isNew bool, err error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	if err := s.follow(ctx); err != nil {
		return nil, false, err
	}
	existing := (*s.tables.Load())[name]
	if existing != nil {
		zone = existing.Cube().Zone
	}
	switch cube, err = model.Parse(file, zone); {
	case err != nil:
		return nil, false, err
	case cube.Name != name:
		return nil, false, fault.New(fault.InvalidDefinition, "the file defines %q, not %q", cube.Name, name)
	case existing != nil && existing.Cube().Equal(cube):
		return cube, false, nil
	case existing != nil:
		return nil, false, fault.New(fault.NotSupported, "cube %q exists with another definition, and changing a cube is not supported yet", name).
			WithHint("Give the cube a new name, or drop it and its data with DELETE /v1/tables/%s.", name)
	}

	create := &coord.CreateTable{Name: name, Definition: string(file), Zone: cube.Zone.Name(), Dictionaries: map[string]vector.Kind{}}
	for _, column := range cube.Columns {
		if column.Dictionary != "" && column.Type.Kind == vector.Text {
			create.Dictionaries[column.Dictionary] = vector.Text
		} else if column.Dictionary != "" {
			create.Dictionaries[column.Dictionary] = vector.Int8
		}
	}
	if dryRun {
		return cube, true, s.options.Catalog.Catalog().CheckCreate(create)
	}
	if err := s.options.Catalog.Apply(coord.Command{CreateTable: create}); err != nil {
		return nil, false, err
	}
	return cube, true, s.follow(ctx)
}

// Drop removes a table and all its data. Its source must have stopped.
func (s *Store) Drop(table *Table) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	err := s.options.Catalog.Apply(coord.Command{DropTable: &table.ref})
	if _, gone := table.entry(); gone != nil {
		s.forgetDropped()
		return nil
	}
	return err
}

// follow makes the tables those of the catalog. They differ after a command
// that was reported to have failed but took effect, and if a table did not open.
func (s *Store) follow(ctx context.Context) error {
	s.forgetDropped()
	for name, entry := range s.options.Catalog.Catalog().Tables {
		if (*s.tables.Load())[name] == nil {
			if err := s.openTable(context.WithoutCancel(ctx), entry); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Store) forgetDropped() {
	catalog := s.options.Catalog.Catalog()
	for _, table := range s.Tables() {
		if _, gone := catalog.Table(table.ref); gone != nil {
			s.editTables(func(tables map[string]*Table) { delete(tables, table.ref.Name) })
			table.stop()
			s.cleaner.later(func(ctx context.Context) error { return s.sealed.DeleteTables(ctx, table.ref.ID, table.ref.ID+1) })
		}
	}
	for name, d := range s.dictionaries {
		if _, gone := catalog.Dictionary(name, d.ID()); gone != nil {
			d.Close()
			delete(s.dictionaries, name)
		}
	}
	s.fitCache()
}

func (s *Store) editTables(edit func(map[string]*Table)) {
	tables := maps.Clone(*s.tables.Load())
	edit(tables)
	s.tables.Store(&tables)
}

// dictionary returns the node's one copy of an id dictionary.
func (s *Store) dictionary(ctx context.Context, name string) (*ids.Dictionary, error) {
	if s.dictionaries[name] == nil {
		d, err := ids.Open(ctx, s.history, s.options.Budget.IDs, name)
		if err != nil {
			return nil, err
		}
		s.dictionaries[name] = d
	}
	return s.dictionaries[name], nil
}
