package plan

import (
	"livecube/cubing/expr"
	"livecube/cubing/measure"
	"livecube/cubing/vector"
)

// partial returns the aggregate that does agg's work on some of the rows, and
// the Func that finishes it from the partial results.
func partial(agg measure.Aggregate) (part measure.Aggregate, finish *measure.Func, ok bool) {
	switch agg.Func {
	case measure.Count:
		return agg, measure.Sum, true
	case measure.Sum, measure.Min, measure.Max:
		return agg, agg.Func, true
	case measure.Distinct:
		agg.Func = measure.IDs
		return agg, measure.UnionCount, true
	case measure.IDs:
		return agg, measure.Union, true
	}
	return agg, nil, false
}

// weighted returns agg for rows that each stand for weight rows, which is positive.
func weighted(agg measure.Aggregate, weight *expr.Expr) (measure.Aggregate, bool) {
	switch {
	case agg.Func.IgnoresRepeats:
	case agg.Func == measure.Count:
		if agg.Arg != nil {
			agg.Filter = expr.And(agg.Filter, call("is not null", agg.Arg))
		}
		agg.Func, agg.Arg = measure.Sum, weight
	case agg.Func == measure.Sum && agg.Arg.Type.Kind.IsInteger():
		agg.Arg = call("*", cast(agg.Arg, vector.Numeric.Type()), weight) // cannot overflow
	case agg.Func == measure.Sum && agg.Arg.Type.Kind != vector.Interval:
		agg.Arg = call("*", agg.Arg, weight)
	default:
		return agg, false
	}
	return agg, true
}

// replaceAggs gives a new aggregates in place of its own, and returns a plan
// with a's columns: a count that has become a sum is cast back, and is 0 rather
// than NULL over no rows.
func (q *Query) replaceAggs(a *Aggregate, aggregates []measure.Aggregate) Node {
	defs := Keep(Cols(a.Keys)...)
	for i, next := range aggregates {
		old := a.Aggs[i]
		value := q.NewColumn(old.Col.Name, next.Type())
		a.Aggs[i] = AggDef{Col: value, Aggregate: next}
		value = cast(value, old.Col.Type)
		if old.Func == measure.Count && next.Func != measure.Count {
			value = call("coalesce", value, expr.Int(0))
		}
		defs = append(defs, Def{Col: old.Col, Expr: value})
	}
	return &Project{Input: a, Defs: defs}
}

// aggregate returns the column of a that has an aggregate, adding one if need be.
func (q *Query) aggregate(a *Aggregate, aggregate measure.Aggregate) *expr.Expr {
	for _, agg := range a.Aggs {
		if agg.Equal(aggregate) {
			return agg.Col
		}
	}
	a.Aggs = append(a.Aggs, AggDef{Col: q.NewColumn(aggregate.String(), aggregate.Type()), Aggregate: aggregate})
	return a.Aggs[len(a.Aggs)-1].Col
}
