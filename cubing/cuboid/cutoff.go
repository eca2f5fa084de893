package cuboid

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync/atomic"
)

// Cutoff lets a reader of the first or the last rows in time tell a scan which
// it no longer needs.
type Cutoff struct {
	// flip is -1 for the last rows, and so orders times as they are wanted.
	flip  int64
	limit atomic.Int64
}

// InTimeOrder makes a scan of rows start from its earliest, or its latest.
func (s *Scan) InTimeOrder(latest bool) *Cutoff {
	s.cutoff = new(Cutoff)
	if s.cutoff.limit.Store(math.MaxInt64); latest {
		s.cutoff.flip = -1
	}
	return s.cutoff
}

// Tighten says that no row beyond a time is needed. Those at it still are.
func (c *Cutoff) Tighten(time int64) {
	for limit := c.limit.Load(); time^c.flip < limit && !c.limit.CompareAndSwap(limit, time^c.flip); {
		limit = c.limit.Load()
	}
}

// start returns the first of a span's times in the wanted order, flipped.
func (c *Cutoff) start(span Span) int64 { return min(span.First^c.flip, span.Last^c.flip) }

func (c *Cutoff) order(tasks []Task) {
	slices.SortStableFunc(tasks, func(a, b Task) int {
		return cmp.Or(cmp.Compare(c.start(a.read.Table.Times), c.start(b.read.Table.Times)),
			cmp.Compare(int64(a.read.From)^c.flip, int64(b.read.From)^c.flip))
	})
}

// needs reports whether part of a table of detail may have a row that is needed.
func (c *Cutoff) needs(ctx context.Context, scan *Scan, part Part) (bool, error) {
	if needed := c.start(part.Table.Times) <= c.limit.Load(); !needed || part.Table.Unsorted {
		return needed, nil
	}
	times, _, err := timeBounds(ctx, scan.cube, part.Table)
	return err == nil && c.start(Span{times.Int(part.From), times.Int(part.To - 1)}) <= c.limit.Load(), err
}
