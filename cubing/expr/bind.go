package expr

import (
	"cmp"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"livecube/cubing/calendar"
	"livecube/cubing/expr/builtin"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

const (
	// maxDepth keeps every recursion over an expression shallow.
	maxDepth = 1000
	// maxNodes counts an operand each time that BETWEEN or the like repeats it,
	// which nesting makes exponential. It allows the longest list that parses.
	maxNodes = MaxSQLBytes / 2
	// maxSteps leaves the items of IN out, and bounds the time that a batch takes.
	maxSteps = 100_000
)

var errTooManyNodes = fault.New(fault.TooComplex, "expression is too large: it expands to more than %d operations or %d parts", maxSteps, maxNodes)

// Binder turns parsed expressions into typed ones. It serves one goroutine.
type Binder struct {
	SQL  string         // the text that was parsed, for the positions of errors
	Zone *calendar.Zone // nil means UTC
	Now  int64          // the value of now(), in microseconds
	// Params are constants, of kind Unknown where they have no type.
	Params []*Expr
	// Immutable refuses parameters and all that reads the clock.
	Immutable bool
	// Column resolves a column reference. If it is nil, there are no columns.
	Column func(names []string, location int32) (*Expr, error)
	// Special, if set, is offered every node first, and returns nil to let the
	// binder go on. Aggregates, windows and subqueries are bound through it.
	Special func(node *ast.Node) (*Expr, error)

	build builder
	depth int
}

// Fork returns a copy of b that folds constants from the same allowance.
func (b *Binder) Fork() *Binder {
	b.build.env = cmp.Or(b.build.env, new(builtin.Env))
	fork := *b
	return &fork
}

// Bind binds an expression. A literal on its own stays of kind Unknown.
func (b *Binder) Bind(node *ast.Node) (*Expr, error) {
	b.build.zone, b.build.now = cmp.Or(b.Zone, calendar.UTC), &b.Now
	if b.build.env == nil {
		b.build.env = new(builtin.Env)
	}
	if b.Immutable {
		b.build.now = nil
	}
	return finished(b.bind(node))
}

// BindBool binds the condition of the named clause, such as WHERE.
func (b *Binder) BindBool(node *ast.Node, clause string) (*Expr, error) {
	e, err := b.Bind(node)
	if err != nil {
		return nil, err
	}
	return b.asCondition(e, node, clause)
}

// Position converts a location in the parse tree to a fault.Error's Position.
func (b *Binder) Position(location int32) int { return position(b.SQL, int(location)) }

// at places an error at the one of args that it blames, or else at location.
func (b *Binder) at(err error, location int32, args ...*ast.Node) error {
	if err == nil {
		return nil
	}
	if blamed, ok := errors.AsType[argError](err); ok && blamed.arg < len(args) && args[blamed.arg] != nil {
		location = Start(args[blamed.arg])
	}
	return fault.From(err).At(b.Position(location))
}

func (b *Binder) unsupported(location int32, what string) error {
	return b.at(fault.New(fault.NotSupported, "%s is not supported yet", what), location)
}

func (b *Binder) asCondition(e *Expr, node *ast.Node, clause string) (*Expr, error) {
	e, err := b.build.condition(e, clause)
	if err != nil {
		return nil, b.at(err, Start(node))
	}
	return e, nil
}

func (b *Binder) bindCondition(node *ast.Node, clause string) (*Expr, error) {
	e, err := b.bind(node)
	if err != nil {
		return nil, err
	}
	return b.asCondition(e, node, clause)
}

func (b *Binder) bindAll(nodes ...*ast.Node) ([]*Expr, error) {
	bound := make([]*Expr, len(nodes))
	for i, node := range nodes {
		var err error
		if bound[i], err = b.bind(node); err != nil {
			return nil, err
		}
	}
	return bound, nil
}

// bindCall binds a call of a function or an operator on some nodes.
func (b *Binder) bindCall(name string, location int32, nodes ...*ast.Node) (*Expr, error) {
	args, err := b.bindAll(nodes...)
	if err != nil {
		return nil, err
	}
	e, err := b.build.call(name, args...)
	return e, b.at(err, location, nodes...)
}

func (b *Binder) bind(node *ast.Node) (e *Expr, err error) {
	b.depth++
	defer func() { b.depth-- }()
	if b.depth > maxDepth {
		return nil, fault.New(fault.TooComplex, "expression is nested more than %d deep", maxDepth)
	}
	if b.Special != nil {
		e, err = b.Special(node)
	}
	if e == nil && err == nil {
		e, err = b.bindNode(node)
	}
	if err == nil && (e.size > maxNodes || e.steps > maxSteps) {
		return nil, errTooManyNodes
	}
	return e, err
}

func (b *Binder) bindNode(node *ast.Node) (*Expr, error) {
	switch n := node.GetNode().(type) {
	case *ast.Node_AConst:
		return b.bindConst(n.AConst)
	case *ast.Node_ColumnRef:
		return b.bindColumn(n.ColumnRef)
	case *ast.Node_ParamRef:
		return b.bindParam(n.ParamRef)
	case *ast.Node_AExpr:
		return b.bindOperator(n.AExpr)
	case *ast.Node_BoolExpr:
		return b.bindLogic(n.BoolExpr)
	case *ast.Node_NullTest:
		return b.bindNullTest(n.NullTest)
	case *ast.Node_BooleanTest:
		return b.bindTruthTest(n.BooleanTest)
	case *ast.Node_CaseExpr:
		return b.bindCase(n.CaseExpr)
	case *ast.Node_CoalesceExpr:
		return b.bindCall("coalesce", n.CoalesceExpr.Location, n.CoalesceExpr.Args...)
	case *ast.Node_MinMaxExpr:
		return b.bindUnified(ColumnName(node), n.MinMaxExpr.Location, n.MinMaxExpr.Args)
	case *ast.Node_AArrayExpr:
		return b.bindArray(n.AArrayExpr)
	case *ast.Node_AIndirection:
		return b.bindSubscript(node)
	case *ast.Node_TypeCast:
		return b.bindCast(n.TypeCast)
	case *ast.Node_CollateClause:
		return b.bindCollate(n.CollateClause)
	case *ast.Node_FuncCall:
		return b.bindFunction(n.FuncCall)
	case *ast.Node_SqlvalueFunction:
		return b.bindClock(ColumnName(node), n.SqlvalueFunction)
	case *ast.Node_SubLink:
		return nil, b.unsupported(n.SubLink.Location, "a subquery here")
	case *ast.Node_RowExpr:
		return nil, b.unsupported(n.RowExpr.Location, "a row value outside a comparison")
	}
	return nil, b.unsupported(Start(node), "this kind of expression")
}

func (b *Binder) bindConst(c *ast.A_Const) (*Expr, error) {
	switch v := c.Val.(type) {
	case *ast.A_Const_Ival:
		return intConst(vector.Int4, int64(v.Ival.Ival)), nil
	case *ast.A_Const_Boolval:
		return Bool(v.Boolval.Boolval), nil
	case *ast.A_Const_Sval:
		return Literal(v.Sval.Sval), nil
	case *ast.A_Const_Fval:
		e, err := b.number(v.Fval.Fval)
		return e, b.at(err, c.Location)
	case *ast.A_Const_Bsval:
		return nil, b.unsupported(c.Location, "a bit string")
	}
	return Null(vector.Unknown.Type()), nil
}

// number gives a literal the first of integer, bigint and numeric that it fits.
func (b *Binder) number(text string) (*Expr, error) {
	text, base := strings.ReplaceAll(text, "_", ""), 10
	if strings.ContainsAny(text, "xXoObB") {
		base = 0
	}
	switch x, err := strconv.ParseInt(text, base, 64); {
	case err != nil:
		return b.build.cast(Literal(text), vector.Numeric.Type())
	case x >= math.MinInt32 && x <= math.MaxInt32:
		return intConst(vector.Int4, x), nil
	default:
		return Int(x), nil
	}
}

func (b *Binder) bindColumn(ref *ast.ColumnRef) (*Expr, error) {
	names := make([]string, len(ref.Fields))
	for i, field := range ref.Fields {
		if field.GetString_() == nil {
			return nil, b.unsupported(ref.Location, "* inside an expression")
		}
		names[i] = field.GetString_().Sval
	}
	if b.Column == nil {
		return nil, b.at(fault.New(fault.UndefinedColumn, "column %q does not exist", strings.Join(names, ".")), ref.Location)
	}
	e, err := b.Column(names, ref.Location)
	return e, b.at(err, ref.Location)
}

func (b *Binder) bindParam(ref *ast.ParamRef) (*Expr, error) {
	if b.Immutable || ref.Number < 1 || int(ref.Number) > len(b.Params) {
		return nil, b.at(fault.New(fault.UndefinedParameter, "there is no parameter $%d", ref.Number), ref.Location)
	}
	return b.Params[ref.Number-1], nil
}

func (b *Binder) bindLogic(n *ast.BoolExpr) (*Expr, error) {
	args := make([]*Expr, len(n.Args))
	for i, node := range n.Args {
		var err error
		if args[i], err = b.bindCondition(node, strings.TrimSuffix(n.Boolop.String(), "_EXPR")); err != nil {
			return nil, err
		}
	}
	switch n.Boolop {
	case ast.BoolExprType_AND_EXPR:
		return And(args...), nil
	case ast.BoolExprType_OR_EXPR:
		return Or(args...), nil
	}
	return Not(args[0]), nil
}

func (b *Binder) bindNullTest(n *ast.NullTest) (*Expr, error) {
	name := "is null"
	if n.Nulltesttype == ast.NullTestType_IS_NOT_NULL {
		name = "is not null"
	}
	fields := []*ast.Node{n.Arg}
	if row := n.Arg.GetRowExpr(); row != nil {
		fields = row.Args
	}
	tests := []*Expr{Bool(true)}
	for _, field := range fields {
		test, err := b.bindCall(name, n.Location, field)
		if err != nil {
			return nil, err
		}
		tests = append(tests, test)
	}
	return And(tests...), nil
}

func (b *Binder) bindTruthTest(n *ast.BooleanTest) (*Expr, error) {
	clause := strings.ReplaceAll(n.Booltesttype.String(), "_", " ")
	e, err := b.bindCondition(n.Arg, clause)
	if err != nil {
		return nil, err
	}
	return test(strings.Replace(strings.ToLower(clause), "unknown", "null", 1), e), nil
}

func (b *Binder) bindCase(n *ast.CaseExpr) (*Expr, error) {
	var subject *Expr
	if n.Arg != nil {
		e, err := b.bind(n.Arg)
		if err != nil {
			return nil, err
		}
		subject = Resolved(e)
	}
	var nodes []*ast.Node
	for _, arm := range n.Args {
		nodes = append(nodes, arm.GetCaseWhen().Expr, arm.GetCaseWhen().Result)
	}
	if n.Defresult != nil {
		nodes = append(nodes, n.Defresult)
	}
	args, err := b.bindAll(nodes...)
	if err != nil {
		return nil, err
	}
	for i := 0; subject != nil && i < len(n.Args); i++ {
		if args[2*i], err = b.build.call("=", subject, args[2*i]); err != nil {
			return nil, b.at(err, n.Args[i].GetCaseWhen().Location, n.Arg, nodes[2*i])
		}
	}
	e, err := b.build.choice(args)
	return e, b.at(err, n.Location, nodes...)
}

// bindUnified binds a construct whose arguments are cast to one type.
func (b *Binder) bindUnified(name string, location int32, nodes []*ast.Node) (*Expr, error) {
	args, err := b.bindAll(nodes...)
	if err != nil {
		return nil, err
	}
	t, args, err := b.build.unify(strings.ToUpper(name), args)
	switch {
	case err != nil:
		return nil, b.at(err, location, nodes...)
	case name == "array" && t.Kind == vector.Array:
		return nil, b.unsupported(location, "an array of more than one dimension")
	}
	e, err := b.build.apply(name, args...)
	return e, b.at(err, location)
}

func (b *Binder) bindArray(n *ast.A_ArrayExpr) (*Expr, error) {
	if len(n.Elements) == 0 {
		return nil, b.at(fault.New(fault.IndeterminateType, "cannot determine type of empty array").
			WithHint("Cast it to the desired type, for example ARRAY[]::integer[]."), n.Location)
	}
	return b.bindUnified("array", n.Location, n.Elements)
}
