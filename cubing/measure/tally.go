package measure

import (
	"context"
	"math"

	"livecube/cubing/sketch"
)

// tally counts how often each key occurs in each group. Keys go to a ledger
// until their group has had enough to earn a table of counters, so that many
// rows of few values take little room.
type tally struct {
	ledger
	tables []counters
	listed []uint32 // by group, the pairs sent to the ledger
	slots  int
	// low and high bound the keys in the ledger.
	low, high int64
}

// counters has the count of key low+i at counts[i].
type counters struct {
	low    int64
	counts []int64
}

// Each time that a group's listed pairs double, from minListed on, it gets a
// table of up to slotsPerPair counters for each of them, unless the keys span
// more than maxSpanPerPair for each. A table starts at the least key, as skewed
// data crowds there.
const (
	minListed      = 256
	slotsPerPair   = 2
	maxSpanPerPair = 64
)

func newTally() tally { return tally{low: math.MaxInt64, high: math.MinInt64} }

func (t *tally) Grow(groups int) {
	t.tables, t.listed = grown(t.tables, groups), grown(t.listed, groups)
}

func (t *tally) Size() int { return t.size() + 36*cap(t.tables) + 8*t.slots }

// addAll counts the keys that are not NULL. nulls and weights may be nil.
func (t *tally) addAll(groups []uint32, keys []int64, nulls []bool, weights []int64) {
	tables := t.tables
	for i, group := range groups {
		if nulls != nil && nulls[i] {
			continue
		}
		weight := int64(1)
		if weights != nil {
			weight = weights[i]
		}
		if !tables[group].count(keys[i], weight) {
			t.list(group, keys[i], weight)
		}
	}
}

func (t *tally) addPairs(group uint32, pairs []sketch.Pair) {
	for _, p := range pairs {
		if !t.tables[group].count(p.Key, p.Note) {
			t.list(group, p.Key, p.Note)
		}
	}
}

// count reports whether the key has a counter.
func (c *counters) count(key, weight int64) bool {
	slot := uint64(key - c.low)
	if slot >= uint64(len(c.counts)) {
		return false
	}
	c.counts[slot] += weight
	return true
}

func (t *tally) list(group uint32, key, weight int64) {
	t.add(group, key, weight)
	t.low, t.high = min(t.low, key), max(t.high, key)
	t.listed[group]++
	listed, span := uint64(t.listed[group]), uint64(t.high-t.low)
	if listed >= minListed && listed&(listed-1) == 0 && span < maxSpanPerPair*listed {
		t.replace(group, counters{t.low, make([]int64, min(span+1, slotsPerPair*listed))})
	}
}

// replace moves a group's counts to a new table, or if it lacks them to the ledger.
func (t *tally) replace(group uint32, table counters) {
	old := t.tables[group]
	t.tables[group], t.slots = table, t.slots+len(table.counts)-len(old.counts)
	for slot, count := range old.counts {
		if key := old.low + int64(slot); count != 0 && !table.count(key, count) {
			t.add(group, key, count)
		}
	}
}

// settled returns the ledger with all counts moved to it.
func (t *tally) settled() *ledger {
	for group := range t.tables {
		t.replace(uint32(group), counters{})
	}
	return &t.ledger
}

// counts empties the tally. A key may have several pairs.
func (t *tally) counts(ctx context.Context) (*sheet, error) {
	return t.settled().sheet(ctx, len(t.tables))
}
