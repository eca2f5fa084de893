package exec

import (
	"context"

	"livecube/cubing/cuboid"
	"livecube/cubing/expr"
	"livecube/cubing/vector"
	"livecube/internal/radix"
	"livecube/serving/plan"
)

// prepareScans plans each scan, with the aggregate above it if there is one.
func (x *Execution) prepareScans(ctx context.Context, node plan.Node) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	switch n := node.(type) {
	case *plan.Scan:
		query := cuboid.Query{Filter: n.InCube(n.Filter), Columns: []int{}}
		for _, col := range n.Cols {
			query.Columns = append(query.Columns, col.Index-n.Base)
		}
		return x.prepareScan(ctx, n, query)
	case *plan.Aggregate:
		if scan, ok := n.Input.(*plan.Scan); ok {
			return x.prepareScan(ctx, scan, scan.Query(n))
		}
	}
	for _, input := range node.Inputs() {
		if err := x.prepareScans(ctx, *input); err != nil {
			return err
		}
	}
	return nil
}

func (x *Execution) prepareScan(ctx context.Context, n *plan.Scan, query cuboid.Query) (err error) {
	view := x.env.View(n.Cube)
	query.DetailOnly, query.LookUp = x.env.DetailOnly, view.LookUp
	x.scans[n], err = cuboid.Plan(ctx, n.Cube, query, view.Segments())
	return err
}

// renumbered moves a table's batch to the query's column numbers.
func (x *Execution) renumbered(batch *vector.Batch, n plan.Node, base int) *vector.Batch {
	out := x.batch(batch.Len, nil, nil)
	for _, col := range n.Outputs() {
		out.Cols[col.Index] = batch.Cols[col.Index-base]
	}
	return out
}

func (x *Execution) scan(ctx context.Context, n *plan.Scan, emit sink) error {
	return x.scans[n].Each(ctx, func(worker int, batch *vector.Batch, arena *vector.Arena) error {
		return emit(worker, x.renumbered(batch, n, n.Base), arena)
	})
}

func (x *Execution) virtual(ctx context.Context, n *plan.Virtual, emit sink) error {
	wanted := make([]bool, len(n.Table.Columns))
	for _, col := range n.Cols {
		wanted[col.Index-n.Base] = true
	}
	return n.Table.Read(ctx, wanted, func(batch *vector.Batch) error {
		return serve(ctx, x.renumbered(batch, n, n.Base), radix.Sequence(batch.Len), emit)
	})
}

func (x *Execution) literal(ctx context.Context, n *plan.Literal, emit sink) error {
	columns := make([]*vector.Vector, len(n.Cols))
	for i, col := range n.Cols {
		columns[i] = vector.New(col.Type, len(n.Rows))
	}
	for _, row := range n.Rows {
		values, err := expr.EvalAll(row, &vector.Batch{Len: 1}, nil)
		if err != nil {
			return err
		}
		for i, value := range values {
			columns[i].AppendFrom(value, 0)
		}
	}
	return serve(ctx, x.batch(len(n.Rows), n.Cols, columns), radix.Sequence(len(n.Rows)), emit)
}
