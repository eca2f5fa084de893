package sql

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"livecube/cubing/expr"
	"livecube/cubing/measure"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/serving/plan"
)

// subquery is a subquery in an expression, which uses col in its place. col is
// its value for a Single join; for a Mark join, whether a row passes cond.
type subquery struct {
	kind      plan.JoinKind
	node      plan.Node
	col, cond *expr.Expr
}

func (k *block) subquery(link *ast.SubLink, c clause) (*expr.Expr, error) {
	rel, err := k.selectStmt(link.Subselect.GetSelectStmt(), k.scope)
	if err != nil {
		return nil, err
	}
	var value *expr.Expr
	switch link.SubLinkType {
	case ast.SubLinkType_EXISTS_SUBLINK:
		value = k.exists(rel.node, nil)
	case ast.SubLinkType_EXPR_SUBLINK, ast.SubLinkType_ARRAY_SUBLINK:
		value, err = k.scalar(rel, link.SubLinkType == ast.SubLinkType_ARRAY_SUBLINK)
	case ast.SubLinkType_ANY_SUBLINK, ast.SubLinkType_ALL_SUBLINK:
		value, err = k.quantified(link, rel, c)
	default:
		err = unsupported("comparing a row with a subquery")
	}
	if err != nil {
		return nil, fault.From(err).At(k.base.Position(link.Location))
	}
	return value, nil
}

func (k *block) exists(node plan.Node, cond *expr.Expr) *expr.Expr {
	mark := k.query.NewColumn("exists", vector.Bool.Type())
	k.subqueries = append(k.subqueries, subquery{kind: plan.Mark, node: node, col: mark, cond: cond})
	return mark
}

func (k *block) scalar(rel relation, asArray bool) (*expr.Expr, error) {
	if len(rel.columns) != 1 {
		return nil, fault.New(fault.Syntax, "subquery must return only one column")
	}
	s := subquery{kind: plan.Single, node: rel.node, col: rel.columns[0].value}
	if !asArray {
		k.subqueries = append(k.subqueries, s)
		return s.col, nil
	}
	if kind := s.col.Type.Kind; kind == vector.Array || kind == vector.Bitmap {
		return nil, unsupported("an array of " + kind.String() + "s")
	}
	all := measure.Aggregate{Func: measure.ArrayAgg, Arg: s.col}
	s.col = k.query.NewColumn("array", all.Type())
	s.node = &plan.Aggregate{Input: s.node, Aggs: []plan.AggDef{{Col: s.col, Aggregate: all}}}
	k.subqueries = append(k.subqueries, s)
	return expr.Call(k.base.Zone, "coalesce", s.col, expr.Literal("{}"))
}

// quantified binds IN, ANY and ALL as tests of existence: ANY is true if the
// comparison is for some row, and else NULL if it is NULL for some row.
func (k *block) quantified(link *ast.SubLink, rel relation, c clause) (*expr.Expr, error) {
	operands, err := k.operands(link.Testexpr, len(rel.columns), c)
	if err != nil {
		return nil, err
	}
	operator, all := "=", link.SubLinkType == ast.SubLinkType_ALL_SUBLINK
	if len(link.OperName) > 0 {
		operator = names(link.OperName)[len(link.OperName)-1]
	}
	negate := all
	if all && operator == "<>" { // which is NOT IN
		operator, negate = "=", false
	}
	test, err := k.compareRow(operator, operands, rel.values())
	if err != nil {
		return nil, err
	}
	if negate {
		test = expr.Not(test)
	}
	rows := k.query.Repeatable(rel.node)
	existsIn := func(cond *expr.Expr) *expr.Expr {
		node, renaming := k.query.Clone(rows)
		return k.exists(node, renaming.Apply(cond))
	}
	var unknown *expr.Expr
	if len(operands) == 1 && operator == "=" && !negate { // these two need no comparing
		unknown = expr.Or(existsIn(isNull(rel.columns[0].value)), expr.And(isNull(operands[0]), existsIn(nil)))
	} else {
		unknown = existsIn(isNull(test))
	}
	value := expr.Or(existsIn(test), expr.And(unknown, expr.Null(vector.Bool.Type())))
	if all {
		value = expr.Not(value)
	}
	return value, nil
}

func isNull(e *expr.Expr) *expr.Expr {
	test, _ := expr.Call(nil, "is null", expr.Resolved(e)) // it takes any type
	return test
}

// operands binds what stands before IN: a value, or a row of n.
func (k *block) operands(node *ast.Node, n int, c clause) ([]*expr.Expr, error) {
	items := []*ast.Node{node}
	if row := node.GetRowExpr(); row != nil {
		items = row.Args
	}
	if len(items) != n {
		return nil, fault.New(fault.Syntax, "subquery has too %s columns", map[bool]string{true: "many", false: "few"}[n > len(items)])
	}
	operands := make([]*expr.Expr, n)
	for i, item := range items {
		var err error
		if operands[i], err = k.in(c).Bind(item); err != nil {
			return nil, err
		}
	}
	return operands, nil
}

func (b *binder) compareRow(operator string, left, right []*expr.Expr) (*expr.Expr, error) {
	if len(left) == 0 || len(left) > 1 && operator != "=" && operator != "<>" {
		return nil, unsupported("comparing a row with a subquery by " + operator)
	}
	tests := make([]*expr.Expr, len(left))
	for i := range tests {
		var err error
		if tests[i], err = expr.Call(b.base.Zone, operator, left[i], right[i]); err != nil {
			return nil, err
		}
		if tests[i].Type.Kind != vector.Bool {
			return nil, fault.New(fault.DatatypeMismatch, "row comparison operator must yield type boolean, not type %s", tests[i].Type)
		}
	}
	if operator == "<>" {
		return expr.Or(tests...), nil
	}
	return expr.And(tests...), nil
}

func (k *block) usesSubquery(e *expr.Expr) bool {
	return slices.ContainsFunc(k.subqueries, func(s subquery) bool { return e.Uses(s.col.Index) })
}

// twoValued returns a condition that is true just when cond is. Where NULL is as
// good as false, IN needs one of its tests, and NOT IN becomes plain conjuncts.
func (k *block) twoValued(cond *expr.Expr) *expr.Expr {
	var is func(e *expr.Expr, truth bool) *expr.Expr
	is = func(e *expr.Expr, truth bool) *expr.Expr {
		switch {
		case e.Op == expr.OpConst && e.Value.IsNull(0):
			return expr.Bool(false)
		case e.Op == expr.OpNot:
			return is(e.Args[0], !truth)
		case e.Op == expr.OpAnd || e.Op == expr.OpOr:
			args := make([]*expr.Expr, len(e.Args))
			for i, arg := range e.Args {
				args[i] = is(arg, truth)
			}
			if truth == (e.Op == expr.OpAnd) {
				return expr.And(args...)
			}
			return expr.Or(args...)
		case truth:
			return e
		}
		return expr.Not(e)
	}
	if !k.usesSubquery(cond) {
		return cond
	}
	return is(cond, true)
}

// dropUnusedSubqueries forgets those that folding has left out of some expressions.
func (k *block) dropUnusedSubqueries(exprs []*expr.Expr) {
	used := plan.Used(exprs...)
	for _, s := range slices.Backward(k.subqueries) { // a test uses only earlier ones
		if used.Has(s.col.Index) {
			used = used.Plus(plan.Used(s.cond))
		}
	}
	k.subqueries = slices.DeleteFunc(k.subqueries, func(s subquery) bool { return !used.Has(s.col.Index) })
}

// attach joins to the block's rows the subqueries that some expressions use.
func (k *block) attach(exprs ...*expr.Expr) error {
	for used := plan.Used(exprs...); ; {
		i := slices.IndexFunc(k.subqueries, func(s subquery) bool { return used.Has(s.col.Index) })
		if i < 0 {
			return nil
		}
		s := k.subqueries[i]
		k.subqueries = slices.Delete(k.subqueries, i, i+1)
		if err := k.attach(s.cond); err != nil {
			return err
		}
		j := &plan.Join{Kind: s.kind, Left: k.node, Right: s.node}
		if s.kind == plan.Mark {
			j.Marked = s.col
			if plan.Used(s.cond).Within(plan.Used(s.node.Outputs()...)) {
				j.Right = plan.Where(s.node, s.cond)
			} else {
				j.Cond = s.cond
			}
		}
		var err error
		if k.node, err = k.query.Correlate(j); err != nil {
			return err
		}
	}
}
