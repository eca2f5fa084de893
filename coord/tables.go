package coord

import (
	"maps"
	"slices"
	"time"

	"livecube/internal/fault"
)

// rememberedCommits is how many commits a table may take between one whose
// outcome is unknown and its repeat.
const rememberedCommits = 32

// Table returns the table that ref names.
func (c *Catalog) Table(ref TableRef) (*Table, error) {
	if table := c.Tables[ref.Name]; table != nil && table.ID == ref.ID {
		return table, nil
	}
	return nil, fault.New(fault.UndefinedTable, "table %q has been dropped", ref.Name)
}

// edit puts a copy of a table into c, for the caller to change.
func (c *Catalog) edit(ref TableRef) (*Table, error) {
	old, err := c.Table(ref)
	if err != nil {
		return nil, err
	}
	table := *old
	table.Topics = editable(old.Topics)
	c.Tables = with(c.Tables, ref.Name, &table)
	return &table, nil
}

// CheckCreate says why the table cannot be created, if it cannot.
func (c *Catalog) CheckCreate(create *CreateTable) error {
	if c.Tables[create.Name] != nil {
		return fault.New(fault.DuplicateTable, "table %q already exists", create.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(create.Dictionaries)) {
		if d := c.Dictionaries[name]; d != nil && d.Kind != create.Dictionaries[name] {
			return fault.New(fault.InvalidDefinition, "dictionary %q holds %s values, so a %s column cannot share it", name, d.Kind, create.Dictionaries[name])
		}
	}
	return nil
}

func (c *Catalog) createTable(create *CreateTable, now time.Time) error {
	if err := c.CheckCreate(create); err != nil {
		return err
	}
	c.LastID++
	table := &Table{
		ID: c.LastID, Name: create.Name, Definition: create.Definition, Zone: create.Zone, Created: now,
		Dictionaries: slices.Sorted(maps.Keys(create.Dictionaries)),
	}
	c.Tables = with(c.Tables, table.Name, table)
	for _, name := range table.Dictionaries {
		if c.Dictionaries[name] == nil {
			c.LastID++
			c.Dictionaries = with(c.Dictionaries, name, &Dictionary{ID: c.LastID, Kind: create.Dictionaries[name], Len: 1})
		}
	}
	return nil
}

func (s *State) dropTable(next *Catalog, ref TableRef) error {
	table, err := next.Table(ref)
	if err != nil {
		return err
	}
	next.Tables, next.Dictionaries = maps.Clone(next.Tables), maps.Clone(next.Dictionaries)
	delete(next.Tables, ref.Name)
	removed := objects(table.Segments, table.Rejects...)
	for _, name := range table.Dictionaries {
		uses := func(other *Table) bool { return slices.Contains(other.Dictionaries, name) }
		if !slices.ContainsFunc(slices.Collect(maps.Values(next.Tables)), uses) {
			removed = append(removed, objects(nil, next.Dictionaries[name].Parts...)...)
			delete(next.Dictionaries, name)
		}
	}
	return s.replace(removed, nil)
}

func (s *State) commit(next *Catalog, c *Command) error {
	commit := c.Commit
	table, err := next.edit(commit.Table)
	if err != nil || slices.Contains(table.Commits, commit.ID) {
		return err
	}
	if err := table.advance(commit.Ranges, c.Node); err != nil {
		return err
	}
	keys := slices.Sorted(maps.Keys(commit.Receipts))
	for _, key := range keys {
		if _, used := s.receipts[receiptKey{table.ID, key}]; used {
			return conflict("idempotency key %q has been used", key)
		}
	}
	segments, oldSegments := extract(table.Segments, commit.OldSegments, func(s *Segment) string { return s.ID })
	rejects, oldRejects := extract(table.Rejects, commit.OldRejects, func(f File) string { return f.Object })
	if len(oldSegments) != len(commit.OldSegments) || len(oldRejects) != len(commit.OldRejects) {
		return conflict("an input of a rewrite of table %q is gone", table.Name)
	}
	if err := s.replace(objects(oldSegments, oldRejects...), objects(commit.Segments, commit.Rejects...)); err != nil {
		return err
	}
	table.Segments, table.Rejects = slices.Concat(segments, commit.Segments), slices.Concat(rejects, commit.Rejects)
	table.Commits = slices.Concat(table.Commits[max(0, len(table.Commits)+1-rememberedCommits):], []string{commit.ID})
	for _, key := range keys {
		receipt := Receipt{Table: table.ID, Key: key, Time: c.Time, Counts: commit.Receipts[key]}
		s.Receipts, s.receipts[receiptKey{table.ID, key}] = append(s.Receipts, receipt), receipt
	}
	return nil
}

// extract splits items into two new slices by whether their names are listed.
func extract[T any](items []T, names []string, name func(T) string) (rest, named []T) {
	for _, item := range items {
		if slices.Contains(names, name(item)) {
			named = append(named, item)
		} else {
			rest = append(rest, item)
		}
	}
	return rest, named
}
