package sql

import (
	"math"
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"livecube/cubing/expr"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/serving/plan"
)

// bareName returns the name of an unqualified column reference, or "".
func bareName(node *ast.Node) string {
	if fields := node.GetColumnRef().GetFields(); len(fields) == 1 {
		return fields[0].GetString_().GetSval()
	}
	return ""
}

// target returns the output that an item names by its name or position, if any.
func (k *block) target(item *ast.Node, targets []column, c clause) (*expr.Expr, error) {
	if constant := item.GetAConst(); constant != nil {
		position := int(constant.GetIval().GetIval())
		switch {
		case constant.GetIval() == nil:
			return nil, k.errorAt(constant.Location, fault.Syntax, "non-integer constant in %s", c.name)
		case position < 1 || position > len(targets):
			return nil, k.errorAt(constant.Location, fault.InvalidColumnReference, "%s position %d is not in select list", c.name, position)
		}
		return targets[position-1].value, nil
	}
	var found *expr.Expr
	for _, target := range targets {
		if name := bareName(item); name == "" || target.name != name {
			continue
		}
		if found != nil && !expr.Equal(found, target.value) {
			return nil, k.errorAt(item.GetColumnRef().Location, fault.AmbiguousColumn, "%s %q is ambiguous", c.name, target.name)
		}
		found = target.value
	}
	return found, nil
}

// checkComparable refuses a value that cannot be grouped or sorted.
func checkComparable(e *expr.Expr) error {
	if e.Type.Kind == vector.Bitmap {
		return fault.New(fault.UndefinedFunction, "could not identify an equality operator for type bitmap")
	}
	return nil
}

// outputOrInput binds an item in which an output comes before an input column of
// the same name.
func (k *block) outputOrInput(item *ast.Node, targets []column, c clause) (*expr.Expr, error) {
	if value, err := k.target(item, targets, c); value != nil || err != nil {
		return value, err
	}
	return k.bindLike(item, targets, c)
}

// bindLike binds an item that may repeat an output. Each subquery has columns of
// its own, so there only the text shows that the two are equal.
func (k *block) bindLike(item *ast.Node, targets []column, c clause) (*expr.Expr, error) {
	before := len(k.subqueries)
	value, err := k.in(c).Bind(item)
	if err != nil || len(k.subqueries) == before {
		return value, err
	}
	if i := slices.IndexFunc(targets, func(t column) bool { return t.written != nil && expr.SameTree(t.written, item) }); i >= 0 {
		return targets[i].value, nil
	}
	return value, nil
}

func (k *block) orderBy(items []*ast.Node, targets []column) ([]plan.SortKey, error) {
	var keys []plan.SortKey
	for _, node := range items {
		item := node.GetSortBy()
		value, err := k.outputOrInput(item.Node, targets, orderClause)
		if err != nil {
			return nil, err
		}
		key, err := k.sortKey(item, value)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, nil
}

func (b *binder) sortKey(item *ast.SortBy, value *expr.Expr) (plan.SortKey, error) {
	key := plan.SortKey{Expr: expr.Resolved(value), Desc: item.SortbyDir == ast.SortByDir_SORTBY_DESC}
	if item.SortbyDir == ast.SortByDir_SORTBY_USING {
		operator := names(item.UseOp)[len(item.UseOp)-1]
		if key.Desc = operator == ">"; !key.Desc && operator != "<" {
			return key, b.errorAt(item.Location, fault.WrongObjectType, "operator %s is not a valid ordering operator", operator)
		}
	}
	key.NullsFirst = item.SortbyNulls == ast.SortByNulls_SORTBY_NULLS_FIRST ||
		key.Desc && item.SortbyNulls != ast.SortByNulls_SORTBY_NULLS_LAST
	return key, checkComparable(value)
}

func (k *block) sortAndLimit(stmt *ast.SelectStmt, order []plan.SortKey) error {
	count, err := k.rowCount(stmt.LimitCount, limitClause, fault.InvalidLimit)
	if err != nil {
		return err
	}
	offset, err := k.rowCount(stmt.LimitOffset, offsetClause, fault.InvalidOffset)
	if err != nil {
		return err
	}
	if offset = max(offset, 0); stmt.LimitOption == ast.LimitOption_LIMIT_OPTION_WITH_TIES && count > 0 {
		k.keepRanked("rank", nil, order, min(offset, math.MaxInt64-count)+count)
		count = plan.NoLimit
	}
	if len(order) > 0 {
		k.node = &plan.Sort{Input: k.node, Keys: order, Top: plan.NoLimit}
	}
	if count != plan.NoLimit || offset > 0 {
		k.node = &plan.Limit{Input: k.node, Offset: offset, Count: count}
	}
	return nil
}

// keepRanked keeps the rows to which a ranking function gives at most some rank.
func (k *block) keepRanked(function string, partition []*expr.Expr, order []plan.SortKey, most int64) {
	window, rank := k.query.RowNumber(k.node, partition, slices.Clone(order))
	window.Funcs[0].Name = function
	cond, _ := expr.Call(nil, "<=", rank, expr.Int(most)) // two bigints always compare
	k.node = plan.Where(window, cond)
}

// rowCount returns the value of LIMIT or OFFSET, or NoLimit if it has none.
func (k *block) rowCount(node *ast.Node, c clause, negative fault.Code) (int64, error) {
	if node == nil {
		return plan.NoLimit, nil
	}
	value, err := k.in(c).Bind(node)
	if err != nil {
		return 0, err
	}
	if kind := value.Type.Kind; !kind.IsInteger() && kind != vector.Numeric && kind != vector.Float8 && kind != vector.Unknown {
		return 0, fault.New(fault.DatatypeMismatch, "argument of %s must be type bigint, not type %s", c.name, kind)
	}
	if k.usesSubquery(value) {
		return 0, unsupported("a subquery in " + c.name)
	}
	if used := plan.Used(value); len(used) > 0 && used.Within(k.scope.outer.visible()) {
		return 0, unsupported("an outer query's column in " + c.name)
	} else if len(used) > 0 {
		return 0, fault.New(fault.InvalidColumnReference, "argument of %s must not contain variables", c.name)
	}
	if value, err = expr.Cast(k.base.Zone, value, vector.Int8.Type()); err != nil {
		return 0, err
	}
	switch count, err := value.Eval(&vector.Batch{Len: 1}, nil); {
	case err != nil || count.IsNull(0):
		return plan.NoLimit, err
	case count.Int(0) < 0:
		return 0, fault.New(negative, "%s must not be negative", c.name)
	default:
		return count.Int(0), nil
	}
}
