package idset

import (
	"context"

	"livecube/internal/parallel"
)

// Work is counted in steps of about a nanosecond: the cost of one code of a run.
const (
	// spanWork is enough to be worth handing to another core.
	spanWork = 128 << 10
	// setWork is the cost of reaching a set at all.
	setWork = 16
	// wordsPerStep words of a bitmap take one step.
	wordsPerStep = 2
)

func (s Set) work() int { return setWork + len(s.Run) + len(s.Words)/wordsPerStep }

// spans divides a list of items into tasks: task i has the items from spans[i]
// up to spans[i+1].
type spans []int

// divide cuts n items into spans of about equal work.
func divide(n int, work func(item int) int) spans {
	bounds, sum := spans{0}, 0
	for item := range n {
		if sum += work(item); sum >= spanWork || item == n-1 {
			bounds, sum = append(bounds, item+1), 0
		}
	}
	return bounds
}

// each runs the tasks on all cores, lending each a union of codes below limit.
func (s spans) each(ctx context.Context, limit int, run func(u *union, task, from, to int)) error {
	return parallel.Each(ctx, len(s)-1, parallel.Cores(), func(_, task int) error {
		u := newUnion(limit)
		run(u, task, s[task], s[task+1])
		u.release()
		return nil
	})
}

// build is each for tasks that append one set for each item.
func (s spans) build(ctx context.Context, limit int, run func(u *union, from, to int, out *Column)) (Column, error) {
	pieces := make([]Column, len(s)-1)
	err := s.each(ctx, limit, func(u *union, task, from, to int) {
		piece := Column{codes: u.built[:0]}
		piece.Grow(to-from, 0)
		run(u, from, to, &piece)
		u.built, piece.codes = piece.codes, append([]uint32(nil), piece.codes...)
		pieces[task] = piece
	})
	if err != nil {
		return Column{}, err
	}
	return concat(pieces), nil
}
