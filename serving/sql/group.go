package sql

import (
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
	if len(stmt.GroupClause) == 0 && len(k.aggs) == 0 && having == nil {
		return nil
	}
	node := &plan.Aggregate{Input: k.node, Aggs: k.aggs}
	for _, item := range stmt.GroupClause {
		if set := item.GetGroupingSet(); set != nil {
			if set.Kind == ast.GroupingSetKind_GROUPING_SET_EMPTY {
				continue
			}
			return unsupported("GROUPING SETS, ROLLUP or CUBE").At(k.base.Position(set.Location))
		}
		key, err := k.groupKey(item, targets)
		if err != nil {
			return err
		}
		k.define(&node.Keys, key)
	}
	for _, e := range append(later, &having) {
		if *e, err = k.grouped(*e, node); err != nil {
			return err
		}
	}
	k.node = plan.Where(node, having)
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
		key, err = k.in(groupClause).Bind(item)
	}
	if err != nil {
		return nil, err
	}
	for _, agg := range k.aggs {
		if key.Uses(agg.Col.Index) {
			return nil, fault.New(fault.Grouping, "aggregate functions are not allowed in GROUP BY")
		}
	}
	return expr.Resolved(key), checkComparable(key)
}

// grouped rewrites an expression to use a group's keys, and refuses one that
// still needs a column of the group's rows.
func (k *block) grouped(e *expr.Expr, node *plan.Aggregate) (*expr.Expr, error) {
	var loose *expr.Expr
	inputs := plan.Used(node.Input.Outputs()...)
	e = e.Rewrite(func(part *expr.Expr) *expr.Expr {
		if part.Op == expr.OpConst {
			return part
		}
		for _, key := range node.Keys {
			if expr.Equal(part, key.Expr) {
				return key.Col
			}
		}
		if part.Op == expr.OpColumn && inputs.Has(part.Index) && loose == nil {
			loose = part
		}
		return nil
	})
	if loose == nil {
		return e, nil
	}
	m := k.mentions[loose.Index]
	return nil, k.errorAt(m.location, fault.Grouping,
		"column %q must appear in the GROUP BY clause or be used in an aggregate function", strings.Join(m.path, "."))
}
