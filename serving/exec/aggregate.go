package exec

import (
	"context"

	"livecube/cubing/cuboid"
	"livecube/cubing/measure"
	"livecube/cubing/vector"
	"livecube/serving/plan"
)

func (x *Execution) aggregate(ctx context.Context, n *plan.Aggregate, emit sink) error {
	keys, aggregates := plan.Values(n.Keys), make([]measure.Aggregate, len(n.Aggs))
	for i, agg := range n.Aggs {
		aggregates[i] = agg.Aggregate
	}
	workers := cuboid.NewWorkers(keys, aggregates, x.env.Account)
	defer workers.Release()
	var err error
	if scan, ok := n.Input.(*plan.Scan); ok {
		err = x.scans[scan].Feed(ctx, workers)
	} else {
		recipe := cuboid.RowRecipe(keys, aggregates)
		err = x.run(ctx, n.Input, func(worker int, batch *vector.Batch, arena *vector.Arena) error {
			return workers.Add(worker, recipe, batch, arena)
		})
	}
	if err != nil {
		return err
	}
	groups, err := workers.Results(ctx)
	if err != nil {
		return err
	}
	return serve(ctx, x.batch(groups.Len, n.Outputs(), groups.Cols), nil, emit)
}
