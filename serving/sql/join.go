package sql

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"livecube/cubing/expr"
	"livecube/internal/fault"
	"livecube/serving/plan"
)

// duplicateAlias and duplicateColumn are PostgreSQL's codes.
const (
	duplicateAlias  fault.Code = "42712"
	duplicateColumn fault.Code = "42701"
)

// combined returns the names of two items together.
func combined(left, right *scope) (*scope, error) {
	for _, table := range right.tables {
		if table.name != "" && slices.ContainsFunc(left.tables, func(t namedTable) bool { return t.name == table.name }) {
			return nil, fault.New(duplicateAlias, "table name %q specified more than once", table.name)
		}
	}
	return &scope{outer: left.outer, tables: slices.Concat(left.tables, right.tables), columns: slices.Concat(left.columns, right.columns)}, nil
}

func (b *binder) crossJoin(left, right source) (both source, err error) {
	if both.names, err = combined(left.names, right.names); err == nil {
		both.node, err = b.query.Correlate(&plan.Join{Kind: plan.Inner, Left: left.node, Right: right.node})
	}
	return both, err
}

var joinKinds = map[ast.JoinType]plan.JoinKind{
	ast.JoinType_JOIN_INNER: plan.Inner, ast.JoinType_JOIN_LEFT: plan.Left, ast.JoinType_JOIN_RIGHT: plan.Left, ast.JoinType_JOIN_FULL: plan.Full,
}

func (b *binder) join(node *ast.JoinExpr, outer, lateral *scope) (source, error) {
	left, err := b.fromItem(node.Larg, outer, lateral)
	if err != nil {
		return source{}, err
	}
	right, err := b.fromItem(node.Rarg, outer, &scope{outer: lateral, tables: left.names.tables, columns: left.names.columns})
	if err != nil {
		return source{}, err
	}
	both, err := combined(left.names, right.names)
	if err != nil {
		return source{}, err
	}
	j, k := &plan.Join{Kind: joinKinds[node.Jointype], Left: left.node, Right: right.node}, b.newBlock(nil, both)
	var cond *expr.Expr
	if node.Quals != nil {
		cond, err = k.in(joinClause).BindBool(node.Quals, "JOIN/ON")
	} else {
		cond, err = b.using(node, left.names, right.names, both)
	}
	if err != nil {
		return source{}, err
	}
	if node.Jointype == ast.JoinType_JOIN_RIGHT {
		if plan.Free(j.Right).Meets(plan.Used(j.Left.Outputs()...)) {
			return source{}, fault.New(fault.InvalidColumnReference, "the combining JOIN type must be INNER or LEFT for a LATERAL reference")
		}
		j.Left, j.Right = j.Right, j.Left
	}
	if j.Kind != plan.Inner {
		if j.Cond = k.twoValued(cond); isTrue(j.Cond) {
			j.Cond = nil
		}
		if cond, err = nil, k.attachToSides(j); err != nil {
			return source{}, err
		}
	}
	if k.node, err = b.query.Correlate(j); err == nil {
		err = k.filter(cond)
	}
	return source{k.node, both}, err
}

func isTrue(e *expr.Expr) bool { return expr.Equal(e, expr.Bool(true)) }

// attachToSides joins each subquery in an outer join's condition to the side
// that it depends on. If that is both, a left join's right side becomes lateral.
func (k *block) attachToSides(j *plan.Join) error {
	k.dropUnusedSubqueries([]*expr.Expr{j.Cond})
	for _, s := range slices.Clone(k.subqueries) {
		side, needs := &j.Right, plan.Free(s.node).Plus(plan.Used(s.cond))
		if !needs.Meets(plan.Used(j.Right.Outputs()...)) {
			side = &j.Left
		} else if j.Kind == plan.Full && needs.Meets(plan.Used(j.Left.Outputs()...)) {
			return unsupported("a subquery that uses both sides of a FULL JOIN")
		}
		k.node = *side
		if err := k.attach(s.col); err != nil {
			return err
		}
		*side = k.node
	}
	return nil
}

// using returns the condition of USING or NATURAL, and merges those columns in both.
func (b *binder) using(node *ast.JoinExpr, left, right, both *scope) (*expr.Expr, error) {
	shared := names(node.UsingClause)
	for _, c := range left.columns {
		if node.IsNatural && slices.ContainsFunc(right.columns, func(r column) bool { return r.name == c.name }) {
			shared = append(shared, c.name)
		}
	}
	var conds []*expr.Expr
	var merged []column
	for i, name := range shared {
		if slices.Contains(shared[:i], name) && !node.IsNatural {
			return nil, fault.New(duplicateColumn, "column name %q appears more than once in USING clause", name)
		}
		equal, value, err := b.usingColumn(name, node.Jointype, left, right)
		if err != nil {
			return nil, err
		}
		conds, merged = append(conds, equal), append(merged, column{name: name, value: value})
		both.columns = slices.DeleteFunc(both.columns, func(c column) bool { return both.matches(c, name) })
	}
	if both.columns = append(merged, both.columns...); node.JoinUsingAlias != nil {
		both.tables = append(both.tables, namedTable{name: node.JoinUsingAlias.Aliasname, columns: merged})
	}
	return expr.And(conds...), nil
}

func (b *binder) usingColumn(name string, kind ast.JoinType, left, right *scope) (equal, merged *expr.Expr, err error) {
	var sides [2]*expr.Expr
	for i, names := range []*scope{left, right} {
		var ambiguous *fault.Error
		if sides[i], ambiguous = names.find(name); ambiguous != nil {
			return nil, nil, ambiguous
		}
		if sides[i] == nil {
			return nil, nil, fault.New(fault.UndefinedColumn, "column %q specified in USING clause does not exist in %s table", name, []string{"left", "right"}[i])
		}
	}
	common, err := expr.CommonType("JOIN/USING", sides[:]...)
	if err != nil {
		return nil, nil, err
	}
	switch kind {
	case ast.JoinType_JOIN_FULL:
		merged, err = expr.Call(b.base.Zone, "coalesce", sides[:]...)
	case ast.JoinType_JOIN_RIGHT:
		merged, err = expr.Cast(b.base.Zone, sides[1], common)
	case ast.JoinType_JOIN_INNER:
		if sides[0].Type != common && sides[1].Type == common { // PostgreSQL takes the side that needs no cast
			merged = sides[1]
			break
		}
		fallthrough
	default:
		merged, err = expr.Cast(b.base.Zone, sides[0], common)
	}
	if err == nil {
		equal, err = expr.Call(b.base.Zone, "=", sides[:]...)
	}
	return equal, merged, err
}
