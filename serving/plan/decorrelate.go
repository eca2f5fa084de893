package plan

import (
	"slices"

	"livecube/cubing/expr"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// maxJoins keeps short the steps that take quadratic time in a chain of joins.
const maxJoins = 500

// Correlate returns a join whose right side may use the columns of its left,
// as a plan in which it does not. It tries the cheap way, moving the conditions
// that use them into the join, and else the general one of unnest.go.
func (q *Query) Correlate(j *Join) (Node, error) {
	if q.joins++; q.joins > maxJoins {
		return nil, fault.New(fault.TooComplex, "the query has over %d joins and subqueries", maxJoins)
	}
	if err := q.Check(); err != nil {
		return nil, err
	}
	outer := produced(j.Left)
	if !Free(j.Right).Meets(outer) {
		return j, nil
	}
	if !j.Kind.Pairs() && j.Cond == nil {
		j.Right = existence(j.Right)
	}
	if j.Kind == Inner && perRow(&j.Right, j.Left) {
		return Where(j.Right, j.Cond), nil
	}
	if _, ok := q.hoist(&j.Right, outer, true); ok {
		conds, _ := q.hoist(&j.Right, outer, false)
		j.Cond = expr.And(append(conds, j.Cond)...)
		return j, nil
	}
	if node := q.correlateTotal(j, outer); node != nil {
		return node, nil
	}
	if j.Kind == Full {
		return nil, fault.New(fault.InvalidColumnReference, "the combining JOIN type must be INNER or LEFT for a LATERAL reference")
	}
	return q.unnest(j, Free(j.Right).Minus(Free(j.Right).Minus(outer)))
}

// existence strips what cannot change whether a plan has rows.
func existence(n Node) Node {
	switch n := n.(type) {
	case *Project:
		return existence(n.Input)
	case *Sort:
		return existence(n.Input)
	case *Limit:
		if n.Offset == 0 && n.Count != 0 {
			return existence(n.Input)
		}
	case *Aggregate:
		if len(n.Keys) > 0 {
			return existence(n.Input)
		}
	}
	return n
}

// perRow runs a plan that starts from one empty row, such as a function in FROM,
// on the rows of left instead, and reports whether the plan is of that kind.
func perRow(slot *Node, left Node) bool {
	switch n := (*slot).(type) {
	case *Literal:
		if len(n.Cols) == 0 && len(n.Rows) == 1 {
			*slot = left
			return true
		}
	case *Filter, *Expand:
		return perRow(n.Inputs()[0], left)
	case *Project:
		if perRow(&n.Input, left) {
			n.Defs = append(Keep(left.Outputs()...), n.Defs...)
			return true
		}
	}
	return false
}

// hoist takes the conditions that use outer columns out of a plan, which then
// also gives the columns that they need. It fails if the plan uses outer columns
// otherwise. A dry run changes nothing.
func (q *Query) hoist(slot *Node, outer Set, dry bool) (conds []*expr.Expr, ok bool) {
	if !Free(*slot).Meets(outer) {
		return nil, true
	}
	switch n := (*slot).(type) {
	case *Filter:
		conds, ok = q.hoist(&n.Input, outer, dry)
		mine, kept := correlated(n.Cond, outer)
		if !dry {
			*slot = Where(n.Input, kept...)
		}
		return append(conds, mine...), ok
	case *Join:
		return q.hoistFromJoin(n, outer, dry)
	case *Project, *Aggregate, *Expand:
		if conds, ok = q.hoist(n.Inputs()[0], outer, dry); !ok || usedBy(n).Meets(outer) {
			return nil, false
		}
	default:
		return nil, false
	}
	inner := Used(conds...).Minus(outer)
	switch n := (*slot).(type) {
	case *Project:
		for _, col := range n.Input.Outputs() {
			if !dry && inner.Has(col.Index) && !produced(n).Has(col.Index) {
				n.Defs = append(n.Defs, Keep(col)...)
			}
		}
	case *Aggregate:
		if len(n.Keys) == 0 { // it has a row even where nothing matches
			return nil, false
		}
		return q.groupByMatch(n, conds, outer, dry)
	}
	return conds, true
}

// correlated splits a condition by whether its conjuncts use outer columns.
func correlated(cond *expr.Expr, outer Set) (using, others []*expr.Expr) {
	for _, conjunct := range expr.Conjuncts(cond) {
		if Used(conjunct).Meets(outer) {
			using = append(using, conjunct)
		} else {
			others = append(others, conjunct)
		}
	}
	return using, others
}

func (q *Query) hoistFromJoin(j *Join, outer Set, dry bool) ([]*expr.Expr, bool) {
	if j.Kind == Full || j.Kind != Inner && (Free(j.Right).Meets(outer) || usedBy(j).Meets(outer)) {
		return nil, false
	}
	left, leftOK := q.hoist(&j.Left, outer, dry)
	right, rightOK := q.hoist(&j.Right, outer, dry)
	mine, kept := correlated(j.Cond, outer)
	if !dry {
		j.Cond = expr.And(kept...)
	}
	return slices.Concat(left, right, mine), leftOK && rightOK
}

// groupByMatch moves conditions above an aggregate. Each must equate outer
// columns with an inner expression, by which the aggregate then groups too.
func (q *Query) groupByMatch(a *Aggregate, conds []*expr.Expr, outer Set, dry bool) ([]*expr.Expr, bool) {
	conds = slices.Clone(conds)
	for i, cond := range conds {
		inner := Used(cond).Minus(outer)
		if len(inner) == 0 {
			continue
		}
		key, ok := equality(cond, inner, outer)
		if !ok || inner.Meets(Free(a).Minus(outer)) {
			return nil, false
		}
		if !dry {
			col := q.key(&a.Keys, key.Left)
			conds[i] = cond.Rewrite(func(node *expr.Expr) *expr.Expr {
				if node == key.Left {
					return col
				}
				return nil
			})
		}
	}
	return conds, true
}

// correlateTotal handles a subquery that aggregates all the rows that match, and
// so has exactly one row. It returns nil for any other.
func (q *Query) correlateTotal(j *Join, outer Set) Node {
	project, _ := j.Right.(*Project)
	if project == nil || j.Cond != nil || !j.Kind.Pairs() || j.Kind == Full {
		return nil
	}
	total, _ := project.Input.(*Aggregate)
	if total == nil || len(total.Keys) > 0 || usedBy(total).Meets(outer) {
		return nil
	}
	conds, ok := q.hoist(&total.Input, outer, true)
	if ok {
		_, ok = q.groupByMatch(total, conds, outer, true)
	}
	if !ok || !slices.ContainsFunc(conds, func(cond *expr.Expr) bool { return !Used(cond).Within(outer) }) {
		return nil
	}
	conds, _ = q.hoist(&total.Input, outer, false)
	conds, _ = q.groupByMatch(total, conds, outer, false)
	filled := q.fillMissing(j.Left, total, expr.And(conds...))
	return &Project{Input: filled, Defs: append(Keep(j.Left.Outputs()...), project.Defs...)}
}

// fillMissing joins each left row to its group of a, or if it has none to what
// a's aggregates give over no rows.
func (q *Query) fillMissing(left Node, a *Aggregate, cond *expr.Expr) Node {
	found := q.NewColumn("found", vector.Bool.Type())
	defs := Keep(left.Outputs()...)
	for i := range a.Aggs {
		agg := &a.Aggs[i]
		empty, err := agg.OverNoRows()
		if err != nil {
			panic("plan: " + err.Error())
		}
		if col := agg.Col; empty.IsNull(0) {
			defs = append(defs, Keep(col)...)
		} else {
			agg.Col = q.Like(col)[0]
			defs = append(defs, Def{Col: col, Expr: choose(found, agg.Col, expr.Const(empty))})
		}
	}
	join := &Join{Kind: Left, Left: left, Right: Extend(a, Def{Col: found, Expr: expr.Bool(true)}), Cond: cond}
	return &Project{Input: join, Defs: defs}
}
