package idset

import (
	"context"

	"livecube/internal/parallel"
	"livecube/internal/radix"
)

// members is a collector's contents sorted by group.
type members struct {
	*Collector
	sets                  []ref
	singles               []uint32
	setStart, singleStart []uint32
	// united has the finished union of each group that was too large for one task.
	united map[int][]uint64
	tasks  spans
}

// A group is shared among the cores if it is over a quarter of what each has to
// do, or too long to go without a look at the context.
const (
	sharesPerCore = 4
	maxTaskWork   = 16 << 20
)

// byGroup sorts c's contents, unites the largest groups, and plans the rest.
func (c *Collector) byGroup(ctx context.Context) (*members, error) {
	m := &members{Collector: c, united: map[int][]uint64{}}
	m.sets, m.setStart = grouped(c.refs, c.refGroups, c.groups)
	m.singles, m.singleStart = grouped(c.codes, c.codeGroups, c.groups)
	words := wordsFor(c.limit)
	large := max(min((c.work+len(c.codes))/(sharesPerCore*parallel.Cores()), maxTaskWork), 2*spanWork, 4*words)
	var err error
	m.tasks = divide(c.groups, func(group int) int {
		sets, singles := m.of(group)
		work := setWork + len(singles)
		for _, r := range sets {
			work += r.work()
		}
		if work > large && err == nil {
			m.united[group], err = m.uniteShared(ctx, sets, singles)
			work = words
		}
		return work + len(m.own(group))
	})
	return m, err
}

// grouped is radix.Group, without a copy if there is just one group.
func grouped[T any](values []T, groups []uint32, n int) ([]T, []uint32) {
	if n == 1 {
		return values, []uint32{0, uint32(len(values))}
	}
	return radix.Group(values, groups, n)
}

func (m *members) of(group int) (sets []ref, singles []uint32) {
	return m.sets[m.setStart[group]:m.setStart[group+1]], m.singles[m.singleStart[group]:m.singleStart[group+1]]
}

// uniteShared unites one group's sets and singles on all cores.
func (m *members) uniteShared(ctx context.Context, sets []ref, singles []uint32) ([]uint64, error) {
	tasks := divide(len(sets), func(i int) int { return sets[i].work() })
	setTasks := len(tasks) - 1
	shares := make([]*union, parallel.Cores())
	err := parallel.Each(ctx, setTasks+(len(singles)+spanWork-1)/spanWork, len(shares), func(worker, task int) error {
		if shares[worker] == nil {
			shares[worker] = newUnion(m.limit)
		}
		u := shares[worker]
		if task < setTasks {
			m.addSets(u, sets[tasks[task]:tasks[task+1]])
		} else {
			rest := singles[(task-setTasks)*spanWork:]
			u.addRun(rest[:min(len(rest), spanWork)])
		}
		u.fill()
		u.reset()
		return nil
	})
	if err != nil {
		return nil, err
	}
	words := make([]uint64, wordsFor(m.limit))
	for _, u := range shares {
		if u != nil {
			combine(Or, words, u.words)
			clear(u.words)
			u.release()
		}
	}
	return words, nil
}

func (m *members) addSets(u *union, sets []ref) {
	for _, r := range sets {
		if column := m.columns[r.column]; r.form == inBitmap {
			u.addBitmap(column.bitmaps[r.from])
		} else {
			u.addRun(column.codes[r.from : r.from+r.len])
		}
	}
}

// gather returns a group's set if it is one stored set, and else adds its
// parts to u.
func (m *members) gather(group int, u *union) (only Set, alone bool) {
	sets, singles := m.of(group)
	own := m.own(group)
	if len(sets) == 1 && len(singles) == 0 && own == nil && sets[0].form != inRuns {
		r, column := sets[0], m.columns[sets[0].column]
		if r.form == inBitmap {
			return Set{Words: column.bitmaps[r.from]}, true
		}
		return Set{Run: column.codes[r.from : r.from+r.len]}, true
	}
	u.addBitmap(own)
	if words, ok := m.united[group]; ok {
		u.addBitmap(words)
	} else {
		m.addSets(u, sets)
		u.addRun(singles)
	}
	return Set{}, false
}

// Counts returns the number of ids in each group, NULL aside.
func (c *Collector) Counts(ctx context.Context) ([]int64, error) {
	m, err := c.byGroup(ctx)
	if err != nil {
		return nil, err
	}
	counts := make([]int64, c.groups)
	return counts, m.tasks.each(ctx, c.limit, func(u *union, _, from, to int) {
		for group := from; group < to; group++ {
			if only, alone := m.gather(group, u); alone {
				counts[group] = int64(only.Count())
			} else {
				counts[group] = int64(u.count())
			}
		}
	})
}

// Sets returns the set of each group.
func (c *Collector) Sets(ctx context.Context) (Column, error) {
	if c.whole != nil && c.whole.Len() == c.groups {
		return *c.whole, nil
	}
	m, err := c.byGroup(ctx)
	if err != nil {
		return Column{}, err
	}
	return m.tasks.build(ctx, c.limit, func(u *union, from, to int, out *Column) {
		for group := from; group < to; group++ {
			if only, alone := m.gather(group, u); alone {
				out.Append(only)
			} else {
				u.appendTo(out)
			}
		}
	})
}
