package cuboid

import (
	"sort"

	"livecube/cubing/calendar"
	"livecube/cubing/expr"
	"livecube/cubing/model"
	"livecube/cubing/vector"
)

// bucket is a run of rows and the span of time that they lie in.
type bucket struct {
	Span
	from, to int
}

// buckets lists the buckets of part of a cuboid, given its timeBounds.
func buckets(firsts, lasts *vector.Packed, part Part) []bucket {
	var all []bucket
	for from := part.From; from < part.To; {
		first := firsts.Int(from)
		// Gallop, since a bucket may have one cell or a million.
		reach := 16
		for from+reach < part.To && firsts.Int(from+reach) == first {
			reach *= 4
		}
		to := from + sort.Search(min(reach, part.To-from), func(i int) bool { return firsts.Int(from+i) != first })
		all = append(all, bucket{Span{first, lasts.Int(from)}, from, to})
		from = to
	}
	return all
}

// timing is how a query depends on the time column.
type timing struct {
	cube *model.Cube
	// bounds are the conjuncts of the filter that use no other column.
	bounds []*expr.Expr
	// others are all else that a cuboid's cells would have to evaluate on time.
	others []*expr.Expr
}

// verdict is what a query makes of a span of time.
type verdict struct {
	// excluded and included say that the bounds pass none of it, or all of it.
	excluded, included bool
	// unsteady is an expression that varies within the span. If there is none,
	// any one time in the span stands for them all.
	unsteady *expr.Expr
}

func (t *timing) judge(spans []bucket) []verdict {
	verdicts := make([]verdict, len(spans))
	for i := range verdicts {
		verdicts[i].included = true
	}
	if len(t.bounds)+len(t.others) == 0 {
		return verdicts
	}
	firsts, lasts := make([]int64, len(spans)), make([]int64, len(spans))
	for i, span := range spans {
		firsts[i], lasts[i] = span.First, span.Last
	}
	for _, e := range t.others {
		for i, steady := range e.Steady(t.cube.Time, firsts, lasts) {
			if !steady {
				verdicts[i].unsteady = e
			}
		}
	}
	samples := newBatch(t.cube, len(spans))
	samples.Cols[t.cube.Time] = vector.OfInts(t.cube.Columns[t.cube.Time].Type, firsts...)
	for _, bound := range t.bounds {
		// A bound that fails on a sample is left to the real rows, which may not fail.
		passes, err := bound.Eval(samples, nil)
		for i, steady := range bound.Steady(t.cube.Time, firsts, lasts) {
			if v := &verdicts[i]; err != nil || !steady {
				v.included, v.unsteady = false, bound
			} else if passes.IsNull(i) || passes.Int(i) == 0 {
				v.included, v.excluded = false, true
			}
		}
	}
	return verdicts
}

// suits guesses whether buckets of a grain can stand for their rows, by trying
// an ordinary one.
func (t *timing) suits(grain calendar.Grain) bool {
	if len(t.others) == 0 || grain == calendar.NoGrain {
		return len(t.others) == 0
	}
	sample := calendar.Days(2001, 1, 17)
	if t.cube.Columns[t.cube.Time].Type.Kind != vector.Date {
		sample *= calendar.Day
	}
	others := timing{cube: t.cube, others: t.others}
	return others.judge([]bucket{{Span: Bucket(t.cube, grain, sample)}})[0].unsteady == nil
}
