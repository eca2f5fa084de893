package measure

import (
	"cmp"
	"context"
	"math"
	"slices"

	"livecube/cubing/sketch"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/internal/parallel"
	"livecube/internal/radix"
)

// ledger lists pairs for many groups in the order of their arrival, so that a
// group costs no allocation of its own.
type ledger struct {
	full []page
	open page
	len  int
	// noted is true once some note is not 1.
	noted bool
}

type page struct {
	groups []uint32
	keys   []int64
	notes  []int64 // nil while all are 1
}

// pagePairs is enough to repay an allocation or a task, and takes well under a millisecond.
const pagePairs = 1 << 15

var errTooMany = fault.New(fault.LimitExceeded, "an aggregate holds over 2 billion values, or over 2 GB of them")

func (l *ledger) add(group uint32, key, note int64) {
	p := &l.open
	if len(p.keys) == pagePairs {
		l.full = append(l.full, *p)
		*p = page{groups: make([]uint32, 0, pagePairs), keys: make([]int64, 0, pagePairs)}
	}
	if note != 1 && p.notes == nil {
		p.notes, l.noted = make([]int64, len(p.keys), cap(p.keys)), true
		for i := range p.notes {
			p.notes[i] = 1
		}
	}
	if p.notes != nil {
		p.notes = append(p.notes, note)
	}
	p.groups, p.keys = append(p.groups, group), append(p.keys, key)
	l.len++
}

// size includes the sheet that the ledger will become.
func (l *ledger) size() int { return l.len * (12 + 8*vector.Bit(l.noted) + 16) }

func (l *ledger) pages() []page { return append(l.full, l.open) }

// absorb takes over other's pairs, with its group i as groups[i].
func (l *ledger) absorb(other *ledger, groups []uint32) {
	for _, p := range other.pages() {
		vector.Gather(p.groups, groups, p.groups)
		l.full = append(l.full, p)
	}
	l.len, l.noted = l.len+other.len, l.noted || other.noted
}

// rekey replaces each key k by keys[k].
func (l *ledger) rekey(keys []int64) {
	for _, p := range l.pages() {
		for i, key := range p.keys {
			p.keys[i] = keys[key]
		}
	}
}

// sheet has the pairs of each group side by side.
type sheet struct {
	pairs  []sketch.Pair
	starts []uint32
}

// sheet empties the ledger.
func (l *ledger) sheet(ctx context.Context, groups int) (*sheet, error) {
	if l.len > math.MaxUint32 {
		return nil, errTooMany
	}
	s, pages := &sheet{make([]sketch.Pair, l.len), make([]uint32, groups+1)}, l.pages()
	*l = ledger{}
	next := s.starts[1:] // counting one place up makes the write positions end as the starts
	for _, p := range pages {
		for _, group := range p.groups {
			next[group]++
		}
	}
	radix.Starts(next)
	for i := 0; i < len(pages) && ctx.Err() == nil; i++ {
		pages[i].scatter(s.pairs, next)
		pages[i] = page{}
	}
	return s, context.Cause(ctx)
}

func (p page) scatter(dst []sketch.Pair, next []uint32) {
	for i, group := range p.groups {
		pair := sketch.Pair{Key: p.keys[i], Note: 1}
		if p.notes != nil {
			pair.Note = p.notes[i]
		}
		dst[next[group]] = pair
		next[group]++
	}
}

func (s *sheet) groups() int { return len(s.starts) - 1 }

func (s *sheet) of(group int) []sketch.Pair { return s.pairs[s.starts[group]:s.starts[group+1]] }

// spread calls visit, on all cores, for runs of groups that together are all.
func (s *sheet) spread(ctx context.Context, visit func(from, to int) error) error {
	cuts := []int{0}
	for group := 1; group <= s.groups(); group++ {
		from := cuts[len(cuts)-1]
		if group == s.groups() || int(s.starts[group]-s.starts[from])+group-from >= pagePairs {
			cuts = append(cuts, group)
		}
	}
	return parallel.Each(ctx, len(cuts)-1, parallel.Cores(), func(_, task int) error { return visit(cuts[task], cuts[task+1]) })
}

// Up to insertedPairs are sorted quickest by insertion, and up to comparedPairs by comparison.
const (
	insertedPairs = 24
	comparedPairs = 512
)

// sorted sorts pairs by key, in place.
func sorted(pairs []sketch.Pair) []sketch.Pair {
	switch {
	case len(pairs) <= insertedPairs:
		for i, p := range pairs {
			for ; i > 0 && pairs[i-1].Key > p.Key; i-- {
				pairs[i] = pairs[i-1]
			}
			pairs[i] = p
		}
	case len(pairs) <= comparedPairs:
		slices.SortFunc(pairs, func(a, b sketch.Pair) int { return cmp.Compare(a.Key, b.Key) })
	default:
		keys := make([]int64, len(pairs))
		for i, p := range pairs {
			keys[i] = p.Key
		}
		vector.Gather(pairs, slices.Clone(pairs), radix.Order(keys))
	}
	return pairs
}

// folded sorts pairs in place, and leaves one of each key with its notes combined.
func folded(pairs []sketch.Pair, combine func(a, b int64) int64) []sketch.Pair {
	kept := pairs[:0]
	for _, p := range sorted(pairs) {
		if last := len(kept) - 1; last >= 0 && kept[last].Key == p.Key {
			kept[last].Note = combine(kept[last].Note, p.Note)
		} else {
			kept = append(kept, p)
		}
	}
	return kept
}

func plus(a, b int64) int64 { return a + b }

func greater(a, b int64) int64 { return max(a, b) }
