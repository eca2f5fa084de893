package sql

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"livecube/cubing/expr"
	"livecube/internal/fault"
	"livecube/serving/plan"
)

// maxTargets is PostgreSQL's limit on a select list.
const maxTargets = 1664

func (b *binder) selectStmt(stmt *ast.SelectStmt, outer *scope) (relation, error) {
	switch {
	case stmt.IntoClause != nil || len(stmt.LockingClause) > 0:
		return relation{}, fault.New(fault.ReadOnly, "SELECT INTO and FOR UPDATE cannot be used: queries only read")
	case stmt.WithClause != nil:
		return relation{}, unsupported("WITH")
	case stmt.Op != ast.SetOperation_SETOP_NONE:
		return relation{}, unsupported("UNION, INTERSECT or EXCEPT")
	case stmt.ValuesLists != nil:
		return relation{}, unsupported("VALUES")
	}
	k := &block{binder: b, mentions: map[int]mention{}}
	var err error
	if k.node, k.scope, err = b.from(stmt.FromClause, outer); err != nil {
		return relation{}, err
	}
	if stmt.WhereClause != nil {
		cond, err := k.in(whereClause).BindBool(stmt.WhereClause, whereClause.name)
		if err != nil {
			return relation{}, err
		}
		k.node = plan.Where(k.node, cond)
	}
	targets, err := k.targets(stmt.TargetList)
	if err != nil {
		return relation{}, err
	}
	return k.finish(stmt, targets)
}

// finish does all that comes after WHERE.
func (k *block) finish(stmt *ast.SelectStmt, targets []column) (relation, error) {
	order, err := k.orderBy(stmt.SortClause, targets)
	if err != nil {
		return relation{}, err
	}
	var later []**expr.Expr // what is evaluated after grouping
	for i := range targets {
		later = append(later, &targets[i].value)
	}
	for i := range order {
		later = append(later, &order[i].Expr)
	}
	if err := k.group(stmt, targets, later); err != nil {
		return relation{}, err
	}
	if len(stmt.DistinctClause) > 0 {
		if stmt.DistinctClause[0].Node != nil {
			return relation{}, unsupported("DISTINCT ON")
		}
		if err := k.distinct(targets, order); err != nil {
			return relation{}, err
		}
	}
	if len(order) > 0 {
		k.node = &plan.Sort{Input: k.node, Keys: order, Top: plan.NoLimit}
	}
	if err := k.limit(stmt); err != nil {
		return relation{}, err
	}
	project := &plan.Project{Input: k.node}
	for i := range targets {
		targets[i].value = k.define(&project.Defs, targets[i].value)
	}
	return relation{node: project, columns: targets}, nil
}

// define returns the column of defs that has a value, adding one if need be.
func (b *binder) define(defs *[]plan.Def, value *expr.Expr) *expr.Expr {
	i := slices.IndexFunc(*defs, func(def plan.Def) bool { return expr.Equal(def.Expr, value) })
	if i < 0 {
		i, *defs = len(*defs), append(*defs, b.query.Define(value))
	}
	return (*defs)[i].Col
}

// targets binds a select list.
func (k *block) targets(list []*ast.Node) ([]column, error) {
	var targets []column
	exprs := k.in(selectClause)
	for _, node := range list {
		target := node.GetResTarget()
		if fields := target.Val.GetColumnRef().GetFields(); len(fields) > 0 && fields[len(fields)-1].GetAStar() != nil {
			all, err := k.star(names(fields[:len(fields)-1]), target.Location)
			if err != nil {
				return nil, err
			}
			targets = append(targets, all...)
		} else {
			value, err := exprs.Bind(target.Val)
			if err != nil {
				return nil, err
			}
			name := target.Name
			if name == "" {
				name = expr.ColumnName(target.Val)
			}
			targets = append(targets, column{name, expr.Resolved(value)})
		}
		if len(targets) > maxTargets {
			return nil, fault.New(fault.LimitExceeded, "target lists can have at most %d entries", maxTargets)
		}
	}
	return targets, nil
}

func (k *block) star(qualifier []string, location int32) ([]column, error) {
	columns := k.scope.columns
	if len(qualifier) > 0 {
		table, err := k.scope.table(qualifier[len(qualifier)-1])
		if err != nil {
			return nil, err.At(k.base.Position(location))
		}
		columns = table.columns
	} else if len(k.scope.tables) == 0 {
		return nil, k.errorAt(location, fault.Syntax, "SELECT * with no tables specified is not valid")
	}
	for _, c := range columns {
		k.mention(c.value, mention{[]string{c.name}, location})
	}
	return columns, nil
}

// distinct keeps one of each row of targets, and makes targets and order use its columns.
func (k *block) distinct(targets []column, order []plan.SortKey) error {
	node := &plan.Aggregate{Input: k.node}
	for i := range targets {
		if err := checkComparable(targets[i].value); err != nil {
			return err
		}
		targets[i].value = k.define(&node.Keys, targets[i].value)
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
