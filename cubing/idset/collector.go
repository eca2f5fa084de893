package idset

import (
	"context"
	"slices"

	"livecube/internal/parallel"
	"livecube/internal/radix"
)

// Collector gathers codes and sets into numbered groups. It puts the unions
// off to the end, when each group can be done at once in one scratch bitmap
// that stays in cache; until then it only notes which stored sets go where.
// The zero value is ready for use.
type Collector struct {
	groups int
	limit  int // above every code

	columns   []*Column
	refs      []ref
	refGroups []uint32

	// Single codes wait in a list, until a group has had so many that a bitmap
	// of its own is smaller.
	codes      []uint32
	codeGroups []uint32
	waiting    []uint32   // by group
	bitmaps    [][]uint64 // by group
	ownedBytes int
	foldAt     int

	// retained counts the columns that Retain has seen, and retainedBytes their size.
	retained, retainedBytes int
}

// ref names one stored set.
type ref struct{ column, row uint32 }

// minFold is how many single codes may wait before their repeats are removed.
const minFold = 8 << 20

// Grow sets the number of groups, which never falls.
func (c *Collector) Grow(groups int) { c.groups = groups }

// Size returns the bytes that c holds, apart from the sets that it refers to.
func (c *Collector) Size() int {
	return c.ownedBytes + c.retainedBytes + 12*cap(c.refs) + 8*cap(c.codes) + 28*cap(c.waiting)
}

// AddSets adds set rows[i] of column, or set i if rows is nil, to groups[i].
// c keeps column, but not the slices.
func (c *Collector) AddSets(groups []uint32, column *Column, rows []uint32) {
	if last := len(c.columns) - 1; last < 0 || c.columns[last] != column {
		c.columns = append(c.columns, column)
	}
	c.limit = max(c.limit, column.limit)
	c.refGroups = append(c.refGroups, groups...)
	start, index := len(c.refs), uint32(len(c.columns)-1)
	c.refs = slices.Grow(c.refs, len(groups))[:start+len(groups)]
	added := c.refs[start:]
	for i := range added {
		added[i] = ref{column: index, row: uint32(i)}
	}
	for i, row := range rows {
		added[i].row = row
	}
}

// AddOrdered adds the code of row i to groups[i]. It is the fastest way to
// sorted sets when several groupings share the ordering.
func (c *Collector) AddOrdered(groups []uint32, codes *Ordering) {
	column := codes.Scatter(groups, c.groups)
	c.adopt(&column)
}

// adopt adds set i of column to group i.
func (c *Collector) adopt(column *Column) {
	c.AddSets(radix.Sequence(column.Len()), column, nil)
	c.ownedBytes += column.Size()
}

// AddCodes adds codes[i], which is below limit, to groups[i].
func (c *Collector) AddCodes(groups, codes []uint32, limit int) error {
	c.limit = max(c.limit, limit)
	c.growOwn()
	words := wordsFor(c.limit)
	bitmaps, waiting := c.bitmaps, c.waiting
	for i, group := range groups {
		code := codes[i]
		if bitmap := bitmaps[group]; int(code/64) < len(bitmap) {
			bitmap[code/64] |= 1 << (code % 64)
			continue
		}
		c.codes, c.codeGroups = append(c.codes, code), append(c.codeGroups, group)
		if waiting[group]++; int(waiting[group]) > words/2 {
			c.widen(group, words)
		}
	}
	if len(c.codes) > max(minFold, c.foldAt) {
		return c.fold(context.Background())
	}
	return nil
}

// maxRetained is how many bytes of sets Retain keeps alive before it unites them.
const maxRetained = 32 << 20

// Retain makes c answer for the memory of the columns added so far, for which
// it may be the only reason to live.
func (c *Collector) Retain(ctx context.Context) error {
	for ; c.retained < len(c.columns); c.retained++ {
		if i := c.retained; i == 0 || !c.columns[i].sameMemory(c.columns[i-1]) {
			c.retainedBytes += c.columns[i].Size()
		}
	}
	if c.retainedBytes > max(maxRetained, 2*c.ownedBytes) {
		return c.fold(ctx)
	}
	return nil
}

// fold replaces all that c holds by one set for each group.
func (c *Collector) fold(ctx context.Context) error {
	folded, err := c.Sets(ctx)
	*c = Collector{groups: c.groups, foldAt: len(folded.codes) + c.groups, retained: 1}
	c.adopt(&folded)
	return err
}

func (c *Collector) growOwn() {
	c.waiting = append(c.waiting, make([]uint32, c.groups-len(c.waiting))...)
	c.bitmaps = append(c.bitmaps, make([][]uint64, c.groups-len(c.bitmaps))...)
}

// widen makes a group's own bitmap at least so many words long.
func (c *Collector) widen(group uint32, words int) {
	if more := words - len(c.bitmaps[group]); more > 0 {
		c.bitmaps[group] = append(c.bitmaps[group], make([]uint64, more)...)
		c.ownedBytes += 8 * more
	}
}

// Absorb moves everything in other's group i to c's group groups[i].
func (c *Collector) Absorb(other *Collector, groups []uint32) {
	c.limit = max(c.limit, other.limit)
	c.ownedBytes += other.ownedBytes + other.retainedBytes
	shift := uint32(len(c.columns))
	c.columns = append(c.columns, other.columns...)
	c.refs, c.refGroups = slices.Grow(c.refs, len(other.refs)), slices.Grow(c.refGroups, len(other.refs))
	for i, r := range other.refs {
		c.refs = append(c.refs, ref{column: r.column + shift, row: r.row})
		c.refGroups = append(c.refGroups, groups[other.refGroups[i]])
	}
	c.codes = append(c.codes, other.codes...)
	c.codeGroups = slices.Grow(c.codeGroups, len(other.codes))
	for _, group := range other.codeGroups {
		c.codeGroups = append(c.codeGroups, groups[group])
	}
	for group, bitmap := range other.bitmaps {
		if bitmap != nil {
			c.growOwn()
			c.widen(groups[group], len(bitmap))
			orInto(c.bitmaps[groups[group]], bitmap)
		}
	}
	*other = Collector{}
}

// members is a collector's contents sorted by group.
type members struct {
	*Collector
	sets                  []ref
	singles               []uint32
	setStart, singleStart []uint32
}

func (c *Collector) byGroup() *members {
	m := &members{Collector: c}
	m.sets, m.setStart = radix.Group(c.refs, c.refGroups, c.groups)
	m.singles, m.singleStart = radix.Group(c.codes, c.codeGroups, c.groups)
	return m
}

// gather returns a group's set if it is one stored set, and else adds its
// parts to u.
func (m *members) gather(group int, u *union) (only Set, alone bool) {
	sets := m.sets[m.setStart[group]:m.setStart[group+1]]
	singles := m.singles[m.singleStart[group]:m.singleStart[group+1]]
	var own []uint64
	if group < len(m.bitmaps) {
		own = m.bitmaps[group]
	}
	if len(sets) == 1 && len(singles) == 0 && own == nil {
		return m.columns[sets[0].column].At(int(sets[0].row)), true
	}
	for _, r := range sets {
		u.add(m.columns[r.column].At(int(r.row)))
	}
	u.add(Set{Run: singles})
	u.add(Set{Words: own})
	return Set{}, false
}

// Counts returns the number of ids in each group, NULL aside.
func (c *Collector) Counts(ctx context.Context) ([]int64, error) {
	m, counts := c.byGroup(), make([]int64, c.groups)
	// Groups differ widely in size, so each core gets many tasks.
	tasks := min(c.groups, 32*parallel.Cores())
	return counts, parallel.Each(ctx, tasks, parallel.Cores(), func(_, task int) error {
		u := newUnion(c.limit)
		for group := c.groups * task / tasks; group < c.groups*(task+1)/tasks; group++ {
			if only, alone := m.gather(group, u); alone {
				counts[group] = int64(only.Count())
			} else {
				counts[group] = int64(u.count())
			}
		}
		u.release()
		return nil
	})
}

// Sets returns the set of each group.
func (c *Collector) Sets(_ context.Context) (Column, error) {
	if c.isOneColumn() {
		return *c.columns[0], nil
	}
	m, u := c.byGroup(), newUnion(c.limit)
	most := len(c.codes)
	for _, r := range c.refs {
		offsets := c.columns[r.column].offsets
		most += int(offsets[r.row+1] - offsets[r.row])
	}
	out := Column{offsets: append(make([]uint32, 0, c.groups+1), 0), codes: make([]uint32, 0, most)}
	for group := range c.groups {
		if only, alone := m.gather(group, u); alone {
			out.Append(only)
		} else {
			u.appendTo(&out)
		}
	}
	u.release()
	out.Trim()
	return out, nil
}

// isOneColumn reports whether group i holds set i of one column, and no more.
func (c *Collector) isOneColumn() bool {
	if len(c.columns) != 1 || c.columns[0].Len() != c.groups || len(c.refs) != c.groups || len(c.waiting)+len(c.codes) > 0 {
		return false
	}
	for i, r := range c.refs {
		if int(r.row) != i || int(c.refGroups[i]) != i {
			return false
		}
	}
	return true
}
