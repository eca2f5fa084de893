package exec

import (
	"cmp"
	"context"
	"slices"

	"livecube/cubing/cuboid"
	"livecube/cubing/dict"
	"livecube/cubing/expr"
	"livecube/cubing/idset"
	"livecube/cubing/measure"
	"livecube/cubing/vector"
	"livecube/internal/memory"
	"livecube/internal/radix"
	"livecube/serving/plan"
)

// byID aggregates for each id without a group for each. Ids that are in the same
// rows' sets must have the same result, so it sorts them into such classes and
// aggregates once for each class. A fortnight of daily sets has at most 16,384
// classes, however many users there are.
func (x *Execution) byID(ctx context.Context, n *plan.ByID, emit sink) error {
	var used []*expr.Expr
	for _, e := range n.Exprs() {
		used = append(used, *e)
	}
	cols := columnsIn(n.Input, plan.Used(used...))
	held, err := x.hold(ctx, n.Input, cols)
	if err != nil {
		return err
	}
	defer held.release()
	rows := x.batch(held.rows.Len, cols, held.rows.Cols)
	sets := rows.Cols[n.Set.Index]
	if rows.Cols[n.Set.Index] = nil; sets.Elems == nil {
		return nil // there is no id at all
	}
	keys, err := expr.EvalAll(plan.Values(n.Keys), rows, nil)
	if err != nil {
		return err
	}
	owners, groups := number(keys, rows.Len)
	members, starts := radix.Group(radix.Sequence(rows.Len), owners, groups.Len())

	meter := memory.Meter{Account: x.env.Account}
	defer meter.Release()
	classes := idset.NewClassifier(&sets.Sets)
	for group := range groups.Len() {
		for _, row := range members[starts[group]:starts[group+1]] {
			classes.Add(row)
			if err := cmp.Or(meter.Set(classes.Size()), context.Cause(ctx)); err != nil {
				return err
			}
		}
		classes.EndGroup()
	}

	workers, results, err := x.aggregateClasses(ctx, n, rows, classes)
	defer workers.Release()
	if err != nil || results.Len == 0 {
		return err
	}
	results, outcomes := distinctOutcomes(results)
	ids := &vector.Vector{Type: n.IDs.Type, Len: results.Len, Elems: sets.Elems}
	if ids.Sets, err = classes.Sets(ctx, outcomes, results.Len); err != nil {
		return err
	}
	return serve(ctx, x.batch(results.Len, n.Outputs(), append(results.Cols, ids)), nil, emit)
}

// number groups rows by some columns.
func number(columns []*vector.Vector, rows int) (owners []uint32, groups *dict.Groups) {
	types := make([]vector.Type, len(columns))
	for i, column := range columns {
		types[i] = column.Type
	}
	owners, groups = make([]uint32, rows), dict.NewGroups(types)
	groups.Assign(columns, owners)
	return owners, groups
}

// aggregateClasses returns the keys and the aggregates of each class, in order.
func (x *Execution) aggregateClasses(ctx context.Context, n *plan.ByID, rows *vector.Batch, classes *idset.Classifier) (*cuboid.Workers, *vector.Batch, error) {
	class := expr.Column(len(rows.Cols), "class", vector.Int8.Type())
	keys, aggregates := append([]*expr.Expr{class}, plan.Values(n.Keys)...), make([]measure.Aggregate, len(n.Aggs))
	for i, agg := range n.Aggs {
		aggregates[i] = agg.Aggregate
	}
	workers, recipe := cuboid.NewWorkers(keys, aggregates, x.env.Account), cuboid.RowRecipe(keys, aggregates)
	arena := vector.BorrowArena()
	defer arena.Return()
	var members []uint32
	var numbers []int64
	for i := range classes.Len() {
		for members = classes.AppendRows(members, i); len(numbers) < len(members); {
			numbers = append(numbers, int64(i))
		}
		if len(members) < cuboid.BatchRows && i+1 < classes.Len() {
			continue
		}
		arena.Reset()
		batch := rows.Take(members, arena)
		batch.Cols = append(batch.Cols, vector.OfInts(class.Type, numbers...))
		if err := cmp.Or(workers.Add(0, recipe, batch, arena), context.Cause(ctx)); err != nil {
			return workers, nil, err
		}
		members, numbers = members[:0], numbers[:0]
	}
	results, err := workers.Results(ctx)
	if err != nil {
		return workers, nil, err
	}
	return workers, &vector.Batch{Len: results.Len, Cols: results.Cols[1:]}, nil
}

// distinctOutcomes keeps one of each result, and says which each class has.
func distinctOutcomes(results *vector.Batch) (distinct *vector.Batch, outcomes []uint32) {
	if slices.ContainsFunc(results.Cols, func(v *vector.Vector) bool { return v.Type.HasSpellings() || v.Type.Kind == vector.Bitmap }) {
		return results, radix.Sequence(results.Len)
	}
	outcomes, groups := number(results.Cols, results.Len)
	return &vector.Batch{Len: groups.Len(), Cols: groups.Keys()}, outcomes
}
