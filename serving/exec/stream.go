package exec

import (
	"context"
	"errors"
	"sync"

	"livecube/cubing/expr"
	"livecube/cubing/vector"
	"livecube/serving/plan"
)

func (x *Execution) filter(ctx context.Context, n *plan.Filter, emit sink) error {
	return x.run(ctx, n.Input, func(worker int, batch *vector.Batch, arena *vector.Arena) error {
		rows, err := n.Cond.Select(batch, nil, arena)
		if err != nil || len(rows) == 0 {
			return err
		}
		if len(rows) < batch.Len {
			batch = batch.Take(rows, arena)
		}
		return emit(worker, batch, arena)
	})
}

func (x *Execution) project(ctx context.Context, n *plan.Project, emit sink) error {
	return x.compute(ctx, n.Input, plan.Cols(n.Defs), plan.Values(n.Defs), emit)
}

func (x *Execution) union(ctx context.Context, n *plan.Union, emit sink) error {
	for i, branch := range n.Branches {
		if err := x.compute(ctx, branch, n.Cols, n.From[i], emit); err != nil {
			return err
		}
	}
	return nil
}

// compute emits, for each row of input, cols with the values of exprs.
func (x *Execution) compute(ctx context.Context, input plan.Node, cols, exprs []*expr.Expr, emit sink) error {
	return x.run(ctx, input, func(worker int, batch *vector.Batch, arena *vector.Arena) error {
		values, err := expr.EvalAll(exprs, batch, arena)
		if err != nil {
			return err
		}
		made := 0
		for i, e := range exprs {
			made += e.Made(values[i])
		}
		return x.holding(ctx, made, func() error { return emit(worker, x.batch(batch.Len, cols, values), arena) })
	})
}

func (x *Execution) limit(ctx context.Context, n *plan.Limit, emit sink) error {
	if n.Count == 0 {
		return nil
	}
	var mu sync.Mutex
	skip, left := n.Offset, n.Count
	enough := errors.New("the limit has been reached") // each limit has its own, as they nest
	var failure error
	err := x.run(ctx, n.Input, func(worker int, batch *vector.Batch, arena *vector.Arena) error {
		mu.Lock()
		defer mu.Unlock()
		from, to := min(skip, int64(batch.Len)), int64(batch.Len)
		skip -= from
		if left != plan.NoLimit {
			to = from + min(to-from, left)
			left -= to - from
		}
		if to > from && failure == nil {
			failure = emit(worker, batch.Slice(int(from), int(to)), arena)
		}
		if left == 0 || failure != nil {
			return enough
		}
		return nil
	})
	if errors.Is(err, enough) {
		return failure
	}
	return err
}
