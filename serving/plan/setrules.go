package plan

import (
	"slices"

	"livecube/cubing/expr"
	"livecube/cubing/measure"
	"livecube/cubing/vector"
)

// unpack returns an Unpack of a set that is computed for each row of input.
func (q *Query) unpack(input Node, keep []*expr.Expr, set, id *expr.Expr) *Unpack {
	col := q.NewColumn("set of "+id.Name, set.Type)
	return &Unpack{Input: &Project{Input: input, Defs: append(Keep(keep...), Def{Col: col, Expr: set})}, Set: col, Col: id}
}

// masked returns the part of u's set that passes a condition, if that asks of
// an id only whether it is NULL.
func masked(u *Unpack, cond *expr.Expr) (set *expr.Expr, ok bool) {
	anyID := vector.OfText("")
	if u.Col.Type.Kind != vector.Text {
		anyID = vector.OfInts(u.Col.Type, 0)
	}
	some := Renaming{u.Col.Index: expr.Const(anyID)}
	forIDs := cond.Rewrite(func(node *expr.Expr) *expr.Expr {
		if (node.Name == "is null" || node.Name == "is not null") && node.Op == expr.OpCall && passesOn(node.Args[0], u.Col) {
			return some.Apply(node)
		}
		return nil
	})
	if forIDs.Uses(u.Col.Index) {
		return nil, false
	}
	return call("bitmap mask", u.Set, forIDs, nulled(cond, Used(u.Col))), true
}

// passesOn reports whether e does nothing with a column but perhaps return it.
func passesOn(e, col *expr.Expr) bool {
	if e.Op != expr.OpCase {
		return isColumn(e, col) || !e.Uses(col.Index)
	}
	for i, arg := range e.Args {
		if isCondition := i%2 == 0 && i+1 < len(e.Args); isCondition && arg.Uses(col.Index) || !passesOn(arg, col) {
			return false
		}
	}
	return true
}

func filterSets(q *Query, f *Filter) Node {
	u, ok := f.Input.(*Unpack)
	if !ok {
		return nil
	}
	if node := filterBelow(f, &u.Input, produced(u.Input)); node != nil {
		return node
	}
	conjuncts := expr.Conjuncts(f.Cond)
	for i, conjunct := range conjuncts {
		if set, ok := masked(u, conjunct); ok {
			return Where(q.unpack(u.Input, u.others(), set, u.Col), slices.Delete(conjuncts, i, i+1)...)
		}
	}
	return nil
}

// projectSets lifts an Unpack through a Project that at most renames its id.
func projectSets(_ *Query, p *Project) Node {
	u, ok := p.Input.(*Unpack)
	if !ok {
		return nil
	}
	usesID := func(def Def) bool { return def.Expr.Uses(u.Col.Index) }
	others, id := slices.DeleteFunc(slices.Clone(p.Defs), usesID), u.Col
	if i := slices.IndexFunc(p.Defs, usesID); i >= 0 {
		if len(others) < len(p.Defs)-1 || !isColumn(p.Defs[i].Expr, u.Col) {
			return nil
		}
		id = p.Defs[i].Col
	}
	return &Unpack{Input: &Project{Input: u.Input, Defs: append(others, Keep(u.Set)...)}, Set: u.Set, Col: id}
}

// unionSets lifts the Unpacks of all branches, if they feed one column.
func unionSets(q *Query, n *Union) Node {
	lifted, at := new(Union), -1
	for b, branch := range n.Branches {
		u, ok := branch.(*Unpack)
		if !ok {
			return nil
		}
		from := slices.Clone(n.From[b])
		i := slices.IndexFunc(from, func(e *expr.Expr) bool { return isColumn(e, u.Col) })
		if i < 0 || at >= 0 && i != at {
			return nil
		}
		if at, from[i] = i, u.Set; Used(from...).Has(u.Col.Index) {
			return nil
		}
		lifted.Add(u.Input, from...)
	}
	lifted.Cols = slices.Clone(n.Cols)
	lifted.Cols[at] = q.NewColumn("set of "+n.Cols[at].Name, lifted.From[0][at].Type)
	return &Unpack{Input: lifted, Set: lifted.Cols[at], Col: n.Cols[at]}
}

// aggregateSets aggregates whole sets in place of their ids.
func aggregateSets(q *Query, a *Aggregate) Node {
	u, ok := a.Input.(*Unpack)
	if !ok {
		return nil
	}
	usesID := func(key Def) bool { return key.Expr.Uses(u.Col.Index) }
	if i := slices.IndexFunc(a.Keys, usesID); i >= 0 {
		return q.groupByID(a, u, a.Keys[i], slices.Delete(slices.Clone(a.Keys), i, i+1))
	}
	above := make([]measure.Aggregate, len(a.Aggs))
	for i, agg := range a.Aggs {
		if above[i], ok = ofSets(agg.Aggregate, u); !ok {
			return nil
		}
	}
	a.Input = Where(u.Input, notEmpty(u.Set))
	return q.replaceAggs(a, above)
}

func notEmpty(set *expr.Expr) *expr.Expr { return call(">", call("bitmap size", set), expr.Int(0)) }

// ofSets returns the aggregate of u's input that equals one of u.
func ofSets(agg measure.Aggregate, u *Unpack) (_ measure.Aggregate, ok bool) {
	if branches := agg.Branches(); len(branches) == 1 && isColumn(branches[0].Arg, u.Col) {
		agg = branches[0]
	}
	set := u.Set
	if onID, others := correlated(agg.Filter, Used(u.Col)); len(onID) > 0 {
		if set, ok = masked(u, expr.And(onID...)); !ok {
			return agg, false
		}
		agg.Filter = expr.And(append(others, notEmpty(set))...)
	}
	switch isID := isColumn(agg.Arg, u.Col); {
	case isID && agg.Func == measure.Distinct:
		agg.Func, agg.Arg = measure.UnionCount, set
	case isID && agg.Func == measure.IDs:
		agg.Func, agg.Arg = measure.Union, set
	case isID && agg.Func == measure.Count:
		agg.Func, agg.Arg = measure.Sum, call("bitmap_count", set)
	case Used(append(slices.Clip(agg.More), agg.Arg)...).Has(u.Col.Index):
		return agg, false
	default:
		return weighted(agg, call("bitmap size", set))
	}
	return agg, true
}

// groupByID keeps the ids of an aggregate by id packed.
func (q *Query) groupByID(a *Aggregate, u *Unpack, id Def, keys []Def) Node {
	grouped := Aggregate{Input: u.Input, Keys: keys, Aggs: a.Aggs}
	if !isColumn(id.Expr, u.Col) || usedBy(&grouped).Has(u.Col.Index) ||
		slices.ContainsFunc(a.Aggs, func(agg AggDef) bool { return agg.Func.NeedsRows }) {
		return nil
	}
	if len(a.Aggs) > 0 {
		ids := q.NewColumn("set of "+id.Col.Name, u.Set.Type)
		return &Unpack{Input: &ByID{Aggregate: grouped, Set: u.Set, IDs: ids}, Set: ids, Col: id.Col}
	}
	// Sets that come one for each key are distinct already.
	if cells, ok := u.Input.(*Aggregate); ok && len(cells.Aggs) == 1 && slices.EqualFunc(keys, Keep(Cols(cells.Keys)...), sameDef) {
		return &Unpack{Input: cells, Set: u.Set, Col: id.Col}
	}
	set := q.aggregate(&grouped, measure.Aggregate{Func: measure.Union, Arg: u.Set})
	return &Unpack{Input: &grouped, Set: set, Col: id.Col}
}

func sameDef(a, b Def) bool { return isColumn(a.Col, b.Col) && expr.Equal(a.Expr, b.Expr) }
