package plan

import (
	"slices"

	"livecube/cubing/calendar"
	"livecube/cubing/cuboid"
	"livecube/cubing/expr"
	"livecube/cubing/measure"
	"livecube/cubing/vector"
)

// coarsenAggregates finds aggregates of which a query uses less than they tell,
// and asks for just that much, if cuboids then cover them: the day of min(ts)
// rather than its microsecond, and whether a count is 0 rather than its size.
func (o *optimiser) coarsenAggregates(root Node, outputs []*expr.Expr) {
	Walk(root, func(n Node) {
		a, ok := n.(*Aggregate)
		if !ok || o.spent() {
			return
		}
		scan, ok := a.Input.(*Scan)
		if !ok {
			return
		}
		coarse, changed := a.clone().(*Aggregate), false
		for i, agg := range a.Aggs {
			readOnlyBy := func(accept acceptor) bool { return readsOnly(root, outputs, agg.Col, accept) }
			if less, ok := o.coarsened(agg.Aggregate, scan, readOnlyBy); ok {
				coarse.Aggs[i].Aggregate, changed = less, true
			}
		}
		if changed && !o.covered(a) && o.covered(coarse) {
			*a, o.applied = *coarse, append(o.applied, "coarsen aggregates")
		}
	})
}

// acceptor says whether it will do that an expression of one column is all that
// is seen of it.
type acceptor = func(e *expr.Expr, column int) bool

func (o *optimiser) coarsened(agg measure.Aggregate, scan *Scan, readOnlyBy func(acceptor) bool) (measure.Aggregate, bool) {
	switch {
	case agg.Func == measure.Count && readOnlyBy(testsForZero):
		if agg.Arg != nil {
			agg.Filter = expr.And(agg.Filter, call("is not null", agg.Arg))
		}
		agg.Func, agg.Arg = measure.Distinct, expr.Int(1)
		return agg, true
	case agg.Func == measure.Sum && !slices.ContainsFunc(agg.Branches(), mayBeNegative) && readOnlyBy(testsForZero):
		agg.Func = measure.SumDistinct
		return agg, true
	case agg.Func != measure.Min && agg.Func != measure.Max || agg.Arg.Op != expr.OpColumn || agg.Arg.Index-scan.Base != scan.Cube.Time:
		return agg, false
	}
	// The start of the earliest time's bucket is the earliest start of a bucket.
	for _, grain := range []calendar.Grain{calendar.ByDay, calendar.ByHour} {
		firsts, lasts := o.buckets(scan, grain)
		steady := func(e *expr.Expr, column int) bool { return !slices.Contains(e.Steady(column, firsts, lasts), false) }
		if len(firsts) > 0 && readOnlyBy(steady) {
			agg.Arg = timeStep(agg.Arg, firsts)
			return agg, true
		}
	}
	return agg, false
}

// buckets lists those of a grain over all of a cube's time, unless they are too many.
func (o *optimiser) buckets(scan *Scan, grain calendar.Grain) (firsts, lasts []int64) {
	times := o.data.Times(scan.Cube)
	for t := times.First; t <= times.Last; t = lasts[len(lasts)-1] + 1 {
		if len(firsts) == maxSteps {
			return nil, nil
		}
		firsts, lasts = append(firsts, t), append(lasts, min(cuboid.Bucket(scan.Cube, grain, t).Last, times.Last))
	}
	return firsts, lasts
}

func mayBeNegative(branch measure.Aggregate) bool {
	return branch.Arg.Op != expr.OpConst || !branch.Arg.Type.Kind.IsInteger() || branch.Arg.Value.Int(0) < 0
}

// testsForZero accepts a comparison that is alike for all positive integers.
func testsForZero(e *expr.Expr, _ int) bool {
	if e.Op != expr.OpCall || len(e.Args) != 2 || e.Args[1].Op != expr.OpConst || e.Args[1].Value.IsNull(0) || !e.Args[1].Type.Kind.IsInteger() {
		return false
	}
	count := e.Args[0]
	if count.Op == expr.OpCast && count.Type.Kind == vector.Int8 {
		count = count.Args[0]
	}
	comparisons := map[int64][]string{0: {"=", "<>", ">", "<="}, 1: {">=", "<"}}
	return count.Op == expr.OpColumn && slices.Contains(comparisons[e.Args[1].Value.Int(0)], e.Name)
}

// readsOnly reports whether a column, under any name, shows in a plan only
// through expressions that are accepted.
func readsOnly(root Node, outputs []*expr.Expr, col *expr.Expr, accept acceptor) bool {
	names, only := Used(col), true
	var visit func(n Node)
	visit = func(n Node) {
		for _, input := range n.Inputs() {
			visit(*input)
		}
		project, _ := n.(*Project)
		for i, e := range n.Exprs() {
			if project != nil && (*e).Op == expr.OpColumn && names.Has((*e).Index) {
				names = names.Plus(Used(project.Defs[i].Col))
				continue
			}
			(*e).Walk(func(part *expr.Expr) bool {
				used := part.Columns()
				if !names.Meets(used) || len(used) == 1 && part.Op != expr.OpColumn && accept(part, used[0]) {
					return false
				}
				only = only && part.Op != expr.OpColumn
				return only
			})
		}
	}
	visit(root)
	return only && !names.Meets(Used(outputs...))
}
