package sql

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"livecube/cubing/expr"
	"livecube/internal/fault"
	"livecube/serving/plan"
)

// group does GROUP BY and HAVING, if the block has them or any aggregate, and
// rewrites the expressions in later to use the groups' columns.
func (k *block) group(stmt *ast.SelectStmt, targets []column, later []**expr.Expr) error {
	var having *expr.Expr
	var err error
	if stmt.HavingClause != nil {
		if having, err = k.in(havingClause).BindBool(stmt.HavingClause, havingClause.name); err != nil {
			return err
		}
	}
	if len(stmt.GroupClause)+len(k.aggs)+len(k.groupings) == 0 && having == nil {
		return nil
	}
	node, expanded := &plan.Aggregate{Aggs: k.aggs}, k.expand.Exprs()
	sets, err := k.groupingSets(stmt, func(item *ast.Node) (*expr.Expr, error) {
		key, err := k.groupKey(item, targets)
		if err != nil {
			return nil, err
		}
		return k.define(&node.Keys, key), checkLength(len(node.Keys))
	})
	if err != nil {
		return err
	}
	if err := k.expandForKeys(node); err != nil {
		return err
	}
	if len(k.expand.Funcs) == 0 { // they ran first, on the rows as they were
		later = slices.DeleteFunc(later, func(e **expr.Expr) bool { return slices.Contains(expanded, e) })
	}
	if err := k.attach(values(node.Exprs())...); err != nil {
		return err
	}
	node.Input = k.node
	g := groups{block: k, inputs: plan.Used(k.node.Outputs()...), keys: slices.Clone(node.Keys)}
	if k.node, err = g.aggregate(node, sets); err != nil {
		return err
	}
	later = append(later, &having)
	k.dropUnusedSubqueries(values(later))
	for _, s := range k.subqueries {
		plan.Walk(s.node, func(n plan.Node) { later = append(later, n.Exprs()...) })
	}
	for i := range k.subqueries {
		later = append(later, &k.subqueries[i].cond)
	}
	for _, e := range later {
		if *e, err = g.rewrite(*e); err != nil {
			return err
		}
	}
	return k.filter(having)
}

// expandForKeys runs the select list's set-returning functions before grouping,
// if the keys are among them.
func (k *block) expandForKeys(node *plan.Aggregate) error {
	used := plan.Used(plan.Values(node.Keys)...)
	if !slices.ContainsFunc(k.expand.Funcs, func(f plan.SetFunc) bool { return used.Has(f.Col.Index) }) {
		return nil
	}
	if err := k.attach(values(k.expand.Exprs())...); err != nil {
		return err
	}
	early := k.expand
	early.Input, k.node, k.expand = k.node, &early, plan.Expand{}
	return nil
}

// groupKey binds an item of GROUP BY, where an input column comes before an
// output of the same name.
func (k *block) groupKey(item *ast.Node, targets []column) (*expr.Expr, error) {
	var key *expr.Expr
	var err error
	if input, ambiguous := k.scope.find(bareName(item)); input == nil && ambiguous == nil {
		key, err = k.target(item, targets, groupClause)
	}
	if key == nil && err == nil {
		key, err = k.bindLike(item, targets, groupClause)
	}
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(k.aggs, func(agg plan.AggDef) bool { return key.Uses(agg.Col.Index) }) ||
		slices.ContainsFunc(k.groupings, func(g grouping) bool { return key.Uses(g.col.Index) }) {
		return nil, fault.New(fault.Grouping, "aggregate functions are not allowed in GROUP BY")
	}
	for _, window := range k.windows.nodes() {
		if slices.ContainsFunc(window.Funcs, func(f plan.WindowDef) bool { return key.Uses(f.Col.Index) }) {
			return nil, fault.New("42P20", "window functions are not allowed in GROUP BY")
		}
	}
	return expr.Resolved(key), checkComparable(key)
}

// groups is a block's rows once they are grouped.
type groups struct {
	*block
	// inputs are the columns from before, and keys what is left of them.
	inputs plan.Set
	keys   []plan.Def
}

// rewrite makes an expression use the groups' keys, and refuses one that still
// needs a column of their rows.
func (g groups) rewrite(e *expr.Expr) (*expr.Expr, error) {
	var loose *expr.Expr
	e = e.Rewrite(func(part *expr.Expr) *expr.Expr {
		for _, key := range g.keys {
			// A constant is a key only in the output that GROUP BY named.
			if expr.Equal(part, key.Expr) && (part.Op != expr.OpConst || part == key.Expr) {
				return key.Col
			}
		}
		if part.Op == expr.OpColumn && g.inputs.Has(part.Index) && loose == nil {
			loose = part
		}
		return nil
	})
	if loose == nil {
		return e, nil
	}
	m, mentioned := g.mentions[loose.Index]
	if !mentioned {
		return nil, fault.New(fault.Grouping, "subquery uses ungrouped column %q from outer query", loose.Name)
	}
	return nil, g.errorAt(m.location, fault.Grouping,
		"column %q must appear in the GROUP BY clause or be used in an aggregate function", strings.Join(m.path, "."))
}
