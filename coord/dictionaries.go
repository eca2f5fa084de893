package coord

import (
	"slices"

	"livecube/cubing/idset"
	"livecube/internal/fault"
)

// Dictionary returns a dictionary, and not a later one with the same name.
func (c *Catalog) Dictionary(name string, id uint64) (*Dictionary, error) {
	if d := c.Dictionaries[name]; d != nil && d.ID == id {
		return d, nil
	}
	return nil, fault.New(fault.UndefinedTable, "id dictionary %q has been dropped with its table", name)
}

// editDictionary puts a copy of a dictionary into c, for the caller to change.
func (c *Catalog) editDictionary(name string, id uint64) (*Dictionary, error) {
	old, err := c.Dictionary(name, id)
	if err != nil {
		return nil, err
	}
	d := *old
	c.Dictionaries = with(c.Dictionaries, name, &d)
	return &d, nil
}

func (c *Catalog) appendIDs(a *AppendIDs) error {
	d, err := c.editDictionary(a.Name, a.ID)
	switch {
	case err != nil:
		return err
	case a.Batch.From != d.Len:
		return conflict("id dictionary %q has %d codes, not %d", a.Name, d.Len, a.Batch.From)
	case d.Len+a.Batch.Count > idset.MaxCode:
		return fault.New(fault.LimitExceeded, "id dictionary %q is full, with %d values", a.Name, d.Len)
	}
	// Earlier versions share the array, but never look past their own length.
	d.Tail, d.Len = append(d.Tail, a.Batch), d.Len+a.Batch.Count
	return nil
}

func (s *State) archiveIDs(next *Catalog, a *ArchiveIDs) error {
	d, err := next.editDictionary(a.Name, a.ID)
	if err != nil {
		return err
	}
	kept, from, end := 0, 1, a.From+a.Part.Rows
	for ; kept < len(d.Parts) && from < a.From; kept++ {
		from += d.Parts[kept].Rows
	}
	last := slices.IndexFunc(d.Tail, func(b IDBatch) bool { return b.From+b.Count == end })
	if from != a.From || last < 0 {
		return conflict("codes %d to %d of id dictionary %q are not whole parts and batches", a.From, end, a.Name)
	}
	if err := s.replace(objects(nil, d.Parts[kept:]...), []string{a.Part.Object}); err != nil {
		return err
	}
	d.Parts, d.Tail = append(d.Parts[:kept:kept], a.Part), slices.Clone(d.Tail[last+1:])
	return nil
}
