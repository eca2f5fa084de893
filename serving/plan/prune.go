package plan

import (
	"slices"

	"livecube/cubing/expr"
)

// prune removes the columns that nothing above a node needs.
func prune(n Node, needed Set) {
	unused := func(col *expr.Expr) bool { return !needed.Has(col.Index) }
	switch n := n.(type) {
	case *Scan:
		n.Cols = slices.DeleteFunc(slices.Clone(n.Cols), unused)
	case *Virtual:
		n.Cols = slices.DeleteFunc(slices.Clone(n.Cols), unused)
	case *Project:
		n.Defs, needed = slices.DeleteFunc(n.Defs, func(def Def) bool { return unused(def.Col) }), nil
	case *Union:
		for i := len(n.Cols) - 1; i >= 0; i-- {
			if unused(n.Cols[i]) {
				n.Cols = slices.Delete(slices.Clone(n.Cols), i, i+1)
				for b := range n.From {
					n.From[b] = slices.Delete(slices.Clone(n.From[b]), i, i+1)
				}
			}
		}
		needed = nil
	case *Join:
		n.Needed = needed
	case *ByID:
		n.Aggs, needed = slices.DeleteFunc(n.Aggs, func(agg AggDef) bool { return unused(agg.Col) }), nil
	case *Aggregate:
		n.Aggs, needed = slices.DeleteFunc(n.Aggs, func(agg AggDef) bool { return unused(agg.Col) }), nil
	}
	needed = needed.Plus(usedBy(n))
	for _, input := range n.Inputs() {
		prune(*input, needed)
	}
}
