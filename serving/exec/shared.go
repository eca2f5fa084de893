package exec

import (
	"context"

	"livecube/cubing/expr"
	"livecube/cubing/vector"
	"livecube/internal/radix"
	"livecube/serving/plan"
)

// hold returns a buffer of all a node's rows, with a column for each of cols.
// Rows that have an order keep it.
func (x *Execution) hold(ctx context.Context, node plan.Node, cols []*expr.Expr) (*buffer, error) {
	all := x.newBuffers()
	err := x.run(ctx, node, func(worker int, batch *vector.Batch, _ *vector.Arena) error {
		return all[worker].add(picked(batch, cols))
	})
	var held *buffer
	if err == nil {
		held, err = all.joined()
	}
	if err != nil {
		all.release()
		return nil, err
	}
	if held.rows.Len == 0 {
		held.rows.Cols = make([]*vector.Vector, len(cols))
		for i, col := range cols {
			held.rows.Cols[i] = vector.New(col.Type, 0)
		}
	}
	return held, nil
}

// collect is hold for rows that are kept until the query ends.
func (x *Execution) collect(ctx context.Context, node plan.Node, cols []*expr.Expr) (*vector.Batch, error) {
	held, err := x.hold(ctx, node, cols)
	if err != nil {
		return nil, err
	}
	return &held.rows, nil
}

// shared runs a Common plan when it is first read. Operators run their inputs
// one after another, so no lock is needed.
func (x *Execution) shared(ctx context.Context, n *plan.Shared, emit sink) error {
	rows := x.commons[n.Common]
	if rows == nil {
		var err error
		if rows, err = x.collect(ctx, n.Common.Root, n.Common.Cols); err != nil {
			return err
		}
		x.commons[n.Common] = rows
	}
	var order []uint32
	if isSorted(n.Common.Root) {
		order = radix.Sequence(rows.Len)
	}
	return serve(ctx, x.batch(rows.Len, n.Cols, rows.Cols), order, emit)
}

func isSorted(node plan.Node) bool {
	switch node.(type) {
	case *plan.Sort:
		return true
	case *plan.Project, *plan.Filter, *plan.Limit:
		return isSorted(*node.Inputs()[0])
	}
	return false
}
