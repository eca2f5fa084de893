package sql

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"livecube/cubing/expr"
	"livecube/internal/fault"
	"livecube/serving/plan"
)

// distinct keeps one of each row of targets, and makes targets and order use its columns.
func (k *block) distinct(targets []column, order []plan.SortKey) error {
	node := &plan.Aggregate{Input: k.node}
	for i := range targets {
		if err := checkComparable(targets[i].value); err != nil {
			return err
		}
		targets[i].value, targets[i].untyped = k.define(&node.Keys, targets[i].value), nil
	}
	selected := len(node.Keys)
	for i := range order {
		if order[i].Expr = k.define(&node.Keys, order[i].Expr); len(node.Keys) > selected {
			return fault.New(fault.InvalidColumnReference, "for SELECT DISTINCT, ORDER BY expressions must appear in select list")
		}
	}
	k.node = node
	return nil
}

// distinctOn binds the expressions of DISTINCT ON, if there are any.
func (k *block) distinctOn(items []*ast.Node, targets []column, order []plan.SortKey) ([]*expr.Expr, error) {
	if len(items) == 0 || items[0].Node == nil {
		return nil, nil
	}
	on := make([]*expr.Expr, len(items))
	for i, item := range items {
		value, err := k.outputOrInput(item, targets, onClause)
		if err == nil {
			on[i], err = expr.Resolved(value), checkComparable(value)
		}
		if err != nil {
			return nil, err
		}
	}
	unsorted := slices.Clone(on)
	for _, key := range order {
		isKey := func(e *expr.Expr) bool { return expr.Equal(e, key.Expr) }
		if len(unsorted) > 0 && !slices.ContainsFunc(on, isKey) {
			return nil, fault.New(fault.InvalidColumnReference, "SELECT DISTINCT ON expressions must match initial ORDER BY expressions")
		}
		unsorted = slices.DeleteFunc(unsorted, isKey)
	}
	return on, nil
}
