package exec

import (
	"context"
	"math"

	"livecube/cubing/cuboid"
	"livecube/cubing/expr"
	"livecube/cubing/measure"
	"livecube/cubing/vector"
	"livecube/serving/plan"
)

// aggregate computes an aggregate once for each different frame.
func (p *pane) aggregate(ctx context.Context, agg measure.Aggregate, def *plan.Frame) (*vector.Vector, error) {
	defer func(held int) { p.held = held }(p.held)
	f, err := p.frames(ctx, def)
	if err != nil {
		return nil, err
	}
	rows := p.rows
	if agg.Filter != nil {
		if rows, err = p.filtered(ctx, agg.Filter, f); err != nil {
			return nil, err
		}
	}
	args := &vector.Batch{Len: rows.Len}
	if agg.Arg != nil {
		for _, e := range append([]*expr.Expr{agg.Arg}, agg.More...) {
			arg, err := p.eval(ctx, e, rows)
			if err != nil {
				return nil, err
			}
			args.Cols = append(args.Cols, arg)
		}
	}
	if values := subtracted(agg, args, f); values != nil {
		return values, nil
	}
	numbers := f.compact()
	values, err := (&frameTree{pane: p, agg: agg, levels: []*vector.Batch{args}}).results(ctx, f)
	if err != nil || numbers == nil {
		return values, err
	}
	return values.Take(numbers, nil), nil
}

// filtered returns the rows that pass a filter, and renumbers frames to match.
func (p *pane) filtered(ctx context.Context, filter *expr.Expr, f frames) (*vector.Batch, error) {
	passes, err := p.eval(ctx, filter, p.rows)
	if err != nil {
		return nil, err
	}
	kept, before := make([]uint32, 0, p.rows.Len), make([]uint32, p.rows.Len+1)
	for row := range p.rows.Len {
		if passes.Int(row) != 0 && !passes.IsNull(row) {
			kept = append(kept, uint32(row))
		}
		before[row+1] = uint32(len(kept))
	}
	for _, part := range f {
		vector.Gather(part.from, before, part.from)
		vector.Gather(part.to, before, part.to)
	}
	return p.rows.Take(kept, nil), nil
}

// subtracted gives counts and exact sums as differences of running totals. It
// returns nil for other aggregates, and for totals that are near overflow.
func subtracted(agg measure.Aggregate, args *vector.Batch, f frames) *vector.Vector {
	if agg.Func == measure.Count {
		return vector.OfInts(agg.Type(), f.differences(runningCounts(args))...)
	}
	if agg.Func != measure.Sum || agg.Type().Kind != vector.Numeric {
		return nil
	}
	terms := args.Cols[0].Flatten(nil)
	if terms.Wide != nil {
		return nil
	}
	totals := make([]int64, terms.Len+1)
	for row, term := range terms.Ints {
		if terms.Nulls != nil && terms.Nulls[row] {
			term = 0
		}
		// A frame's sum is made of at most six totals.
		const limit = 1 << 60
		if totals[row+1] = totals[row] + term; max(term, totals[row+1]) > limit || min(term, totals[row+1]) < -limit {
			return nil
		}
	}
	sums := &vector.Vector{Type: agg.Type(), Len: f.len(), Scale: terms.Scale, Ints: f.differences(totals)}
	for frame, count := range f.differences(runningCounts(args)) {
		if count == 0 {
			if sums.Nulls == nil {
				sums.Nulls = make([]bool, sums.Len)
			}
			sums.Nulls[frame] = true
		}
	}
	return sums
}

// runningCounts counts, before each row and at the end, the arguments that are not NULL.
func runningCounts(args *vector.Batch) []int64 {
	counts := make([]int64, args.Len+1)
	for row := range args.Len {
		counts[row+1] = counts[row] + int64(vector.Bit(len(args.Cols) == 0 || !args.Cols[0].IsNull(row)))
	}
	return counts
}

func (f frames) differences(totals []int64) []int64 {
	sums := make([]int64, f.len())
	for _, part := range f {
		for i := range sums {
			sums[i] += totals[part.to[i]] - totals[part.from[i]]
		}
	}
	return sums
}

const (
	// fanout is the number of children of a frameTree's node. A frame takes about
	// fanout-1 nodes from each level.
	fanout = 4
	// chunkBytes is the size at which chunks of states stop growing. A state may be a
	// bitmap of millions of ids, and memory is charged after each chunk.
	chunkBytes = 1 << 20
)

// frameTree aggregates frames through a segment tree. Level 0 has the arguments,
// and each level above has the state of each fanout nodes below.
type frameTree struct {
	*pane
	agg    measure.Aggregate
	levels []*vector.Batch

	// into is being fed. Node nodes[i] of one level is waiting to join groups[i].
	into          measure.Accumulator
	groups, nodes []uint32
	// built is the size of the results or states made so far.
	built int
}

// results returns the aggregate of each frame. The tree grows only as high as pays.
func (t *frameTree) results(ctx context.Context, f frames) (*vector.Vector, error) {
	if sums := t.runningFloatSums(f); sums != nil {
		return sums, nil
	}
	work := 0
	for frame := range f.len() {
		work += int(f.size(frame))
	}
	for ; work > t.levels[0].Len+2*fanout*f.len() && !t.agg.Func.NeedsRows; work /= fanout {
		if err := t.addLevel(ctx); err != nil {
			return nil, err
		}
	}
	return t.inChunks(ctx, f.len(), func(lo, hi int) (*vector.Vector, error) {
		for _, part := range f {
			if err := t.cover(ctx, 0, part.slice(lo, hi)); err != nil {
				return nil, err
			}
		}
		return measure.Result(ctx, t.into)
	})
}

// runningFloatSums adds in PostgreSQL's order, and so rounds alike, if each frame
// extends the one before or is clear of it. Otherwise it returns nil.
func (t *frameTree) runningFloatSums(f frames) *vector.Vector {
	if t.agg.Func != measure.Sum || t.agg.Type().Kind != vector.Float8 || len(f) > 1 {
		return nil
	}
	terms, sums := t.levels[0].Cols[0].Flatten(nil), vector.New(t.agg.Type(), f.len())
	start, next, sum, seen := uint32(0), uint32(0), 0.0, false
	for i, from := range f[0].from {
		if from >= next {
			start, next, sum, seen = from, from, 0, false
		}
		if from != start || f[0].to[i] < next {
			return nil
		}
		for ; next < f[0].to[i]; next++ {
			if terms.IsNull(int(next)) {
				continue
			}
			before, term := sum, terms.Floats[next]
			if sum, seen = sum+term, true; math.IsInf(sum, 0) && !math.IsInf(before, 0) && !math.IsInf(term, 0) {
				return nil // the accumulator reports the overflow
			}
		}
		if seen {
			sums.AppendFloat(sum)
		} else {
			sums.AppendNull()
		}
	}
	return sums
}

func (t *frameTree) addLevel(ctx context.Context) error {
	below := len(t.levels) - 1
	count := t.levels[below].Len / fanout
	states, err := t.inChunks(ctx, count, func(lo, hi int) (*vector.Vector, error) {
		children := spans{make([]uint32, hi-lo), make([]uint32, hi-lo)}
		for i := range children.from {
			children.from[i], children.to[i] = uint32((lo+i)*fanout), uint32((lo+i+1)*fanout)
		}
		if err := t.feed(ctx, below, children); err != nil {
			return nil, err
		}
		return t.into.State()
	})
	t.levels, t.held = append(t.levels, &vector.Batch{Len: count, Cols: []*vector.Vector{states}}), t.held+states.Size()
	return err
}

// inChunks joins the values that fill gives for groups lo to hi of n, each time
// with a new accumulator.
func (t *frameTree) inChunks(ctx context.Context, n int, fill func(lo, hi int) (*vector.Vector, error)) (*vector.Vector, error) {
	var all *vector.Vector
	for lo, size := 0, fanout; lo < n; {
		hi := min(lo+size, n)
		t.into, t.built = t.agg.NewAccumulator(), all.Size()
		t.into.Grow(hi - lo)
		values, err := fill(lo, hi)
		if err != nil {
			return nil, err
		}
		if all, err = t.extend(ctx, all, values); err != nil {
			return nil, err
		}
		if lo = hi; values.Size()+t.into.Size() < chunkBytes {
			size = min(size*fanout, cuboid.BatchRows)
		} else {
			size = max(size/2, 1)
		}
	}
	return all, nil
}

// cover folds range i of a level into group i, from left to right. It leaves the
// middle of a long range to the level above.
func (t *frameTree) cover(ctx context.Context, level int, s spans) error {
	if level+1 == len(t.levels) {
		return t.feed(ctx, level, s)
	}
	n := len(s.from)
	left, right, parents := spans{s.from, make([]uint32, n)}, spans{make([]uint32, n), s.to}, spans{make([]uint32, n), make([]uint32, n)}
	for i, from := range s.from {
		to := s.to[i]
		if left.to[i], right.from[i] = to, to; to-from >= 2*fanout {
			parents.from[i], parents.to[i] = (from+fanout-1)/fanout, to/fanout
			left.to[i], right.from[i] = parents.from[i]*fanout, parents.to[i]*fanout
		}
	}
	if err := t.feed(ctx, level, left); err != nil {
		return err
	}
	if err := t.cover(ctx, level+1, parents); err != nil {
		return err
	}
	return t.feed(ctx, level, right)
}

// feed folds every node in range i of a level into group i.
func (t *frameTree) feed(ctx context.Context, level int, s spans) error {
	for group, to := range s.to {
		for node := s.from[group]; node < to; node++ {
			t.groups, t.nodes = append(t.groups, uint32(group)), append(t.nodes, node)
			if len(t.nodes) == cuboid.BatchRows {
				if err := t.flush(ctx, level); err != nil {
					return err
				}
			}
		}
	}
	return t.flush(ctx, level)
}

func (t *frameTree) flush(ctx context.Context, level int) (err error) {
	if len(t.nodes) == 0 {
		return nil
	}
	t.arena.Reset()
	switch values := t.levels[level].Take(t.nodes, t.arena).Cols; {
	case level > 0:
		err = t.into.Merge(t.groups, values[0], t.arena)
	case len(values) > 0:
		err = t.into.Add(t.groups, measure.Input{Values: values[0], More: values[1:], Arena: t.arena})
	default:
		err = t.into.Add(t.groups, measure.Input{Arena: t.arena})
	}
	if t.groups, t.nodes = t.groups[:0], t.nodes[:0]; err != nil {
		return err
	}
	return t.check(ctx, t.built+t.into.Size())
}
