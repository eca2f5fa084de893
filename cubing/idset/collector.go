package idset

import (
	"context"
	"slices"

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
	work      int // of all refs
	// whole is set while all that c holds is this column, set i in group i.
	whole *Column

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
	// lastRetained is not counted again, as a join repeats one column in every batch.
	lastRetained *Column
}

// ref names some stored codes.
type ref struct {
	column uint32
	from   uint32 // in the column's codes, or its bitmaps
	len    uint32 // of the run, or the work of the bitmap
	form   form
}

type form uint8

const (
	inRun  form = iota
	inRuns      // the runs of neighbouring sets, which together are not sorted
	inBitmap
)

func (r ref) work() int { return setWork + int(r.len) }

// minFold is how many single codes may wait before their repeats are removed.
const minFold = 8 << 20

// minCrowd is how many codes a group needs for even a tiny bitmap to be worth allocating.
const minCrowd = 8

// Grow sets the number of groups, which never falls.
func (c *Collector) Grow(groups int) { c.groups = groups }

// Size returns the bytes that c holds, apart from the sets that it refers to.
func (c *Collector) Size() int {
	return c.ownedBytes + c.retainedBytes + 20*cap(c.refs) + 8*cap(c.codes) + 28*cap(c.waiting)
}

// AddSets adds set rows[i] of column, or set i if rows is nil, to groups[i].
// c keeps column, but not the slices.
func (c *Collector) AddSets(groups []uint32, column *Column, rows []uint32) {
	c.whole = nil
	if last := len(c.columns) - 1; last < 0 || c.columns[last] != column {
		c.columns = append(c.columns, column)
	}
	c.limit = max(c.limit, column.limit)
	refs, owners := withRoom(c.refs, len(groups)), withRoom(c.refGroups, len(groups))
	index, first, work := uint32(len(c.columns)-1), len(refs), 0
	for row, group := range groups {
		if rows != nil {
			row = int(rows[row])
		}
		from := column.offsets[row]
		r, last := ref{column: index, from: from, len: column.offsets[row+1] - from}, len(refs)-1
		switch {
		case r.len == 0:
			continue
		case len(column.bitmaps) > 0 && r.len == 2 && column.codes[from] == bitmapMark:
			r.form, r.from = inBitmap, column.codes[from+1]
			r.len = uint32(len(column.bitmaps[r.from]) / wordsPerStep)
		case last >= first && owners[last] == group && refs[last].endsAt(from):
			refs[last].form, refs[last].len, work = inRuns, refs[last].len+r.len, work+int(r.len)
			continue
		}
		refs, owners, work = append(refs, r), append(owners, group), work+r.work()
	}
	c.refs, c.refGroups, c.work = refs, owners, c.work+work
}

// endsAt reports whether r can take in the run that starts at a place.
func (r ref) endsAt(place uint32) bool {
	return r.form != inBitmap && r.from+r.len == place && r.len < spanWork/2
}

// withRoom is slices.Grow, but doubles, as lists here reach millions in small steps.
func withRoom[T any](list []T, n int) []T {
	if len(list)+n <= cap(list) {
		return list
	}
	return append(make([]T, 0, max(len(list)+n, 2*len(list))), list...)
}

// AddOrdered adds the code of row i to groups[i]. It is the fastest way to
// sorted sets when several groupings share the ordering.
func (c *Collector) AddOrdered(groups []uint32, codes *Ordering) {
	column := codes.Scatter(groups, c.groups)
	c.adopt(&column)
}

// adopt adds set i of column to group i.
func (c *Collector) adopt(column *Column) {
	first := len(c.columns)+len(c.waiting)+len(c.codes) == 0
	if c.AddSets(radix.Sequence(column.Len()), column, nil); first {
		c.whole = column
	}
	c.ownedBytes += column.Size()
}

// AddCodes adds codes[i], which is below limit, to groups[i].
func (c *Collector) AddCodes(groups, codes []uint32, limit int) error {
	c.limit, c.whole = max(c.limit, limit), nil
	c.growOwn()
	words := wordsFor(c.limit)
	crowd := uint32(max(words/2, minCrowd))
	bitmaps, waiting := c.bitmaps, c.waiting
	for i, group := range groups {
		code := codes[i]
		if bitmap := bitmaps[group]; int(code/64) < len(bitmap) {
			bitmap[code/64] |= 1 << (code % 64)
			continue
		}
		c.codes, c.codeGroups = append(withRoom(c.codes, 1), code), append(withRoom(c.codeGroups, 1), group)
		if waiting[group]++; waiting[group] > crowd {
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
		if column := c.columns[c.retained]; c.lastRetained == nil || !column.sameMemory(c.lastRetained) {
			c.retainedBytes, c.lastRetained = c.retainedBytes+column.Size(), column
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
	*c = Collector{groups: c.groups, foldAt: len(folded.codes) + c.groups, retained: 1, lastRetained: c.lastRetained}
	c.adopt(&folded)
	return err
}

func (c *Collector) growOwn() {
	c.waiting = append(c.waiting, make([]uint32, c.groups-len(c.waiting))...)
	c.bitmaps = append(c.bitmaps, make([][]uint64, c.groups-len(c.bitmaps))...)
}

// own returns a group's own bitmap, or nil.
func (c *Collector) own(group int) []uint64 {
	if group < len(c.bitmaps) {
		return c.bitmaps[group]
	}
	return nil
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
	c.limit, c.work, c.whole = max(c.limit, other.limit), c.work+other.work, nil
	c.ownedBytes += other.ownedBytes + other.retainedBytes
	shift := uint32(len(c.columns))
	c.columns = append(c.columns, other.columns...)
	c.refs, c.refGroups = slices.Grow(c.refs, len(other.refs)), slices.Grow(c.refGroups, len(other.refs))
	for i, r := range other.refs {
		r.column += shift
		c.refs, c.refGroups = append(c.refs, r), append(c.refGroups, groups[other.refGroups[i]])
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
			combine(Or, c.bitmaps[groups[group]], bitmap)
		}
	}
	*other = Collector{}
}
