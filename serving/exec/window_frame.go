package exec

import (
	"context"

	"livecube/cubing/calendar"
	"livecube/cubing/expr"
	"livecube/cubing/vector"
	"livecube/serving/plan"
)

// spans lists ranges of rows: range i is from[i] to to[i], and may be empty.
type spans struct{ from, to []uint32 }

func (s spans) slice(lo, hi int) spans { return spans{s.from[lo:hi], s.to[lo:hi]} }

// frames lists sets of rows: frame i is range i of each part, in order. There is
// one part unless rows are excluded.
type frames []spans

func (f frames) len() int { return len(f[0].from) }

func (f frames) size(frame int) (rows uint32) {
	for _, part := range f {
		rows += part.to[frame] - part.from[frame]
	}
	return rows
}

// nth returns a frame's row n, counting from 0, or nowhere.
func (f frames) nth(frame int, n uint32) uint32 {
	for _, part := range f {
		size := part.to[frame] - part.from[frame]
		if n < size {
			return part.from[frame] + n
		}
		n -= size
	}
	return nowhere
}

// compact drops each frame that repeats the one before. It returns the new
// number of every frame, or nil if none was dropped.
func (f frames) compact() []uint32 {
	numbers, last := make([]uint32, f.len()), 0
	for i := range numbers {
		for _, part := range f {
			if part.from[i] != part.from[last] || part.to[i] != part.to[last] {
				last++
				break
			}
		}
		for _, part := range f {
			part.from[last], part.to[last] = part.from[i], part.to[i]
		}
		numbers[i] = uint32(last)
	}
	if last+1 == len(numbers) {
		return nil
	}
	for i := range f {
		f[i] = f[i].slice(0, last+1)
	}
	return numbers
}

// frames returns the frame of each row of the pane.
func (p *pane) frames(ctx context.Context, def *plan.Frame) (frames, error) {
	from, err := p.edges(ctx, def.Unit, def.Start, 0)
	if err != nil {
		return nil, err
	}
	to, err := p.edges(ctx, def.Unit, def.End, 1)
	if err != nil {
		return nil, err
	}
	for row := range to {
		to[row] = max(from[row], to[row])
	}
	whole := spans{from, to}
	if def.Exclude == "" {
		return frames{whole}, nil
	}
	current := spans{p.rowEdges(0), p.rowEdges(1)}.within(whole)
	if def.Exclude == plan.ExcludeRow {
		return frames{{from, current.from}, {current.to, to}}, nil
	}
	peers := spans{p.groupEdges(0), p.groupEdges(1)}.within(whole)
	if def.Exclude == plan.ExcludeGroup {
		return frames{{from, peers.from}, {peers.to, to}}, nil
	}
	return frames{{from, peers.from}, current, {peers.to, to}}, nil
}

// within clips each range, in place, to its counterpart in outer.
func (s spans) within(outer spans) spans {
	for i, from := range outer.from {
		s.from[i], s.to[i] = min(max(s.from[i], from), outer.to[i]), min(max(s.to[i], from), outer.to[i])
	}
	return s
}

// edges returns, for each row, the first row at a bound if past is 0, and the
// first beyond it if past is 1. Edges stay within the partition.
func (p *pane) edges(ctx context.Context, unit plan.FrameUnit, bound plan.Bound, past int64) ([]uint32, error) {
	switch {
	case bound.Value != nil:
		return p.valueEdges(ctx, bound.Value, int(past))
	case unit == plan.FrameRows || bound.Offset == plan.Unbounded || bound.Offset == -plan.Unbounded:
		return p.rowEdges(bound.Offset + past), context.Cause(ctx)
	}
	return p.groupEdges(bound.Offset + past), context.Cause(ctx)
}

func (p *pane) rowEdges(offset int64) []uint32 {
	edges := make([]uint32, p.rows.Len)
	for from, to := range p.partitions.all {
		for row := from; row < to; row++ {
			edges[row] = uint32(min(max(int64(row)+offset, int64(from)), int64(to)))
		}
	}
	return edges
}

func (p *pane) groupEdges(offset int64) []uint32 {
	edges := make([]uint32, p.rows.Len)
	for peers := range p.peersByPartition {
		groups := int64(len(peers) - 1)
		for group := range groups {
			edge := peers[min(max(group+offset, 0), groups)]
			for row := peers[group]; row < peers[group+1]; row++ {
				edges[row] = edge
			}
		}
	}
	return edges
}

// valueEdges finds the edges of a RANGE bound, which only move forward. The bound
// of a NULL is NULL, so its edges are those of its peers.
func (p *pane) valueEdges(ctx context.Context, value *expr.Expr, past int) ([]uint32, error) {
	keys, order := p.keys[0], p.orderBy[0]
	keyed := &vector.Batch{Len: keys.Len, Cols: p.keys}
	bounds, err := p.eval(ctx, value, keyed)
	if err == nil && keys.Type.Kind == vector.Date {
		var midnight *expr.Expr
		if midnight, err = expr.Cast(calendar.UTC, expr.Column(0, "", keys.Type), value.Type); err == nil {
			keys, err = p.eval(ctx, midnight, keyed)
		}
	}
	if err != nil {
		return nil, err
	}
	compare := comparer(keys, bounds, order)
	edges := make([]uint32, keys.Len)
	for from, to := range p.partitions.all {
		edge := from
		for row := from; row < to; row++ {
			for edge < to && compare(int(edge), int(row)) < past {
				edge++
			}
			if edges[row] = edge; row%paneRows == 0 && ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
		}
	}
	return edges, nil
}

// comparer orders a row of a and a row of b as a sort key does.
func comparer(a, b *vector.Vector, key plan.SortKey) func(i, j int) int {
	sign, nullSign := 1-2*vector.Bit(key.Desc), 1-2*vector.Bit(key.NullsFirst)
	if plainInts(a) && plainInts(b) && a.Scale == b.Scale {
		return func(i, j int) int {
			return sign * (vector.Bit(a.Ints[i] > b.Ints[j]) - vector.Bit(a.Ints[i] < b.Ints[j]))
		}
	}
	return func(i, j int) int {
		if a.IsNull(i) || b.IsNull(j) {
			return nullSign * vector.Compare(a, i, b, j)
		}
		return sign * vector.Compare(a, i, b, j)
	}
}
