package exec

import (
	"context"
	"slices"

	"livecube/cubing/cuboid"
	"livecube/cubing/expr"
	"livecube/cubing/sorting"
	"livecube/cubing/vector"
	"livecube/serving/plan"
)

// sort buffers rows with their keys as extra columns. For the top n, each
// worker sheds rows whenever it has twice that, and from then on admits only
// those that could beat its last.
func (x *Execution) sort(ctx context.Context, n *plan.Sort, emit sink) error {
	exprs := make([]*expr.Expr, len(n.Keys))
	for i, key := range n.Keys {
		exprs[i] = key.Expr
	}
	all := x.newBuffers()
	defer all.release()
	full, cutoff := make([]bool, len(all)), x.cutoff(n)
	err := x.run(ctx, n.Input, func(worker int, batch *vector.Batch, arena *vector.Arena) error {
		keys, err := expr.EvalAll(exprs, batch, arena)
		if err != nil {
			return err
		}
		held, keyed := all[worker], &vector.Batch{Len: batch.Len, Cols: slices.Concat(batch.Cols, keys)}
		if full[worker] {
			last := x.sorter(n, &held.rows)[0]
			keyed = keyed.Take(last.NotAfter(keys[0], int(n.Top-1), arena), arena)
		}
		if err := held.add(keyed); err != nil || n.Top <= 0 || int64(held.rows.Len) < 2*n.Top+cuboid.BatchRows/2 {
			return err
		}
		order, err := x.sorter(n, &held.rows).Order(ctx, held.rows.Len, int(n.Top))
		if err != nil {
			return err
		}
		if full[worker] = true; cutoff != nil {
			cutoff.Tighten(held.rows.Cols[x.query.Width].Int(int(order[n.Top-1])))
		}
		return held.keep(order)
	})
	if err != nil {
		return err
	}
	held, err := all.joined()
	if err != nil || held.rows.Len == 0 {
		return err
	}
	if err := held.meter.Set(held.rows.Size() + sorting.BytesPerRow*held.rows.Len); err != nil {
		return err
	}
	top := held.rows.Len
	if n.Top != plan.NoLimit {
		top = min(top, int(n.Top))
	}
	order, err := x.sorter(n, &held.rows).Order(ctx, held.rows.Len, top)
	if err != nil {
		return err
	}
	return serve(ctx, &vector.Batch{Len: held.rows.Len, Cols: held.rows.Cols[:x.query.Width]}, order, emit)
}

// cutoff lets the scan under a sort by time stop early. It is nil for any other sort.
func (x *Execution) cutoff(n *plan.Sort) *cuboid.Cutoff {
	scan, ok := n.Input.(*plan.Scan)
	if key := n.Keys[0]; ok && n.Top > 0 && key.Expr.Op == expr.OpColumn && key.Expr.Index-scan.Base == scan.Cube.Time {
		return x.scans[scan].InTimeOrder(key.Desc)
	}
	return nil
}

func (x *Execution) sorter(n *plan.Sort, keyed *vector.Batch) sorting.Sorter {
	return newSorter(n.Keys, keyed.Cols[x.query.Width:])
}

func newSorter(keys []plan.SortKey, values []*vector.Vector) sorting.Sorter {
	sorter := make(sorting.Sorter, len(keys))
	for i, key := range keys {
		sorter[i] = sorting.Column{Values: values[i], Desc: key.Desc, NullsFirst: key.NullsFirst}
	}
	return sorter
}
