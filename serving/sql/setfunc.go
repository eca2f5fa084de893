package sql

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"livecube/cubing/calendar"
	"livecube/cubing/expr"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/serving/plan"
)

// setFuncs reduces each set-returning function to one of those in a plan. The
// result has no Name if the function takes no such arguments.
var setFuncs = map[string]func(b *binder, args []*expr.Expr) (plan.SetFunc, error){
	"generate_series":       (*binder).series,
	"generate_subscripts":   (*binder).subscripts,
	"unnest":                (*binder).unnest,
	"string_to_table":       unnested("string_to_array"),
	"regexp_split_to_table": unnested("regexp_split_to_array"),
}

var functionClause = clause{name: "functions in FROM"}

func isSetFunc(call *ast.FuncCall) bool { return setFuncs[funcName(call)] != nil }

// setCall binds a set-returning function in a select list or an ORDER BY.
func (k *block) setCall(call *ast.FuncCall, c clause) (*expr.Expr, error) {
	if !c.sets {
		return nil, k.errorAt(call.Location, fault.NotSupported, "set-returning functions are not allowed in %s", c.name)
	}
	c.name, c.sets = "the arguments of set-returning functions", false
	f, err := k.setFunc(call, c)
	if err != nil {
		return nil, err
	}
	for _, other := range k.expand.Funcs {
		if other.Name == f.Name && other.Zone == f.Zone && slices.EqualFunc(other.Args, f.Args, expr.Equal) {
			return other.Col, nil
		}
	}
	k.expand.Funcs = append(k.expand.Funcs, f)
	return f.Col, nil
}

func (k *block) setFunc(call *ast.FuncCall, c clause) (plan.SetFunc, error) {
	name := funcName(call)
	if call.AggStar || call.AggDistinct || call.AggFilter != nil || len(call.AggOrder) > 0 {
		return plan.SetFunc{}, k.errorAt(call.Location, fault.WrongObjectType, "%s is not an aggregate function", name)
	}
	args, err := k.arguments(call, c)
	if err != nil {
		return plan.SetFunc{}, err
	}
	f, err := setFuncs[name](k.binder, slices.Clone(args))
	if f.Name == "" && err == nil {
		err = noSuchFunction(name, args)
	}
	if err != nil {
		return f, fault.From(err).At(k.base.Position(call.Location))
	}
	t := f.Args[0].Type
	if f.Name == plan.Unnest {
		t = t.Elem.Type()
	}
	f.Col = k.query.NewColumn(name, t)
	return f, nil
}

func (b *binder) series(args []*expr.Expr) (plan.SetFunc, error) {
	if len(args) < 2 {
		return plan.SetFunc{}, nil
	}
	f := plan.SetFunc{Name: plan.Series, Args: args}
	kind, step := max(args[0].Type.Kind, args[1].Type.Kind), vector.Interval
	switch {
	case len(args) == 2:
		f.Args, step = []*expr.Expr{args[0], args[1], expr.Literal("1")}, kind
	case !kind.IsTime() && args[2].Type.Kind != vector.Interval:
		kind = max(kind, args[2].Type.Kind)
		step = kind
	case kind != vector.Timestamp || len(args) == 4:
		kind, f.Zone = vector.Timestamptz, b.base.Zone
	}
	if len(args) == 4 && f.Zone != nil {
		var err error
		if f.Zone, err = constantZone(expr.Resolved(args[3])); err != nil {
			return f, err
		}
		f.Args = args[:3]
	}
	if kind <= vector.Int2 && kind != vector.Bool {
		return f, fault.New(fault.AmbiguousFunction, "function generate_series(%s, %s) is not unique", args[0].Type, args[1].Type)
	}
	params := []vector.Type{kind.Type(), kind.Type(), step.Type()}
	if steps := kind.IsInteger() || kind == vector.Numeric || kind.IsTime() && step == vector.Interval; !steps || !converts(f.Args, params...) {
		return plan.SetFunc{}, nil
	}
	return f, b.convert(f.Args, params...)
}

func constantZone(name *expr.Expr) (*calendar.Zone, error) {
	if name.Op != expr.OpConst || name.Type.Kind != vector.Text || name.Value.IsNull(0) {
		return nil, unsupported("generate_series with a time zone that is not a constant name")
	}
	return calendar.ResolveZone(name.Value.Str(0))
}

// subscripts counts between an array's bounds, which are NULL in a dimension that it lacks.
func (b *binder) subscripts(args []*expr.Expr) (plan.SetFunc, error) {
	if len(args) < 2 || args[0].Type.Kind != vector.Array || !converts(args[1:], vector.Int4.Type(), vector.Bool.Type()) {
		return plan.SetFunc{}, nil
	}
	last, err := expr.Call(b.base.Zone, "array_upper", args[:2]...)
	if err != nil {
		return plan.SetFunc{}, err
	}
	integer := func(x int64) *expr.Expr { return expr.Const(vector.OfInts(vector.Int4.Type(), x)) }
	f := plan.SetFunc{Name: plan.Series, Args: []*expr.Expr{integer(1), last, integer(1)}}
	if len(args) == 2 {
		return f, nil
	}
	reverse, err := expr.Cast(b.base.Zone, args[2], vector.Bool.Type())
	backward := []*expr.Expr{last, integer(1), integer(-1)}
	for i := 0; i < len(f.Args) && err == nil; i++ {
		f.Args[i], err = expr.Case(b.base.Zone, reverse, backward[i], expr.Not(reverse), f.Args[i])
	}
	return f, err
}

func (*binder) unnest(args []*expr.Expr) (plan.SetFunc, error) {
	switch {
	case len(args) != 1:
	case args[0].Type.Kind == vector.Array || args[0].Type.Kind == vector.Bitmap:
		return plan.SetFunc{Name: plan.Unnest, Args: args}, nil
	case args[0].Type.Kind == vector.Unknown:
		return plan.SetFunc{}, fault.New(fault.AmbiguousFunction, "function unnest(unknown) is not unique")
	}
	return plan.SetFunc{}, nil
}

// unnested defines a function whose rows are the elements of another's result.
func unnested(function string) func(*binder, []*expr.Expr) (plan.SetFunc, error) {
	return func(b *binder, args []*expr.Expr) (plan.SetFunc, error) {
		array, err := expr.Call(b.base.Zone, function, args...)
		if fault.Is(err, fault.UndefinedFunction) {
			return plan.SetFunc{}, nil
		}
		return plan.SetFunc{Name: plan.Unnest, Args: []*expr.Expr{array}}, err
	}
}

// rangeFunction binds the functions of a FROM item, and returns its default name too.
func (k *block) rangeFunction(item *ast.RangeFunction) (rel relation, name string, err error) {
	calls, err := rangeCalls(item)
	if err != nil {
		return relation{}, "", err
	}
	node := new(plan.Expand)
	for _, call := range calls {
		f, err := k.rangeCall(call)
		if err != nil {
			return relation{}, "", err
		}
		node.Funcs = append(node.Funcs, f)
		rel.columns = append(rel.columns, column{name: expr.ColumnName(call), value: f.Col})
	}
	if name = rel.columns[0].name; len(calls) == 1 && item.Alias != nil {
		rel.columns[0].name = item.Alias.Aliasname
	}
	if item.Ordinality {
		node.Ordinality = k.query.NewColumn("ordinality", vector.Int8.Type())
		rel.columns = append(rel.columns, column{name: "ordinality", value: node.Ordinality})
	}
	if err := k.attach(values(node.Exprs())...); err != nil {
		return relation{}, "", err
	}
	node.Input, rel.node = k.node, node
	return rel, name, nil
}

// rangeCalls lists the calls in a FROM item, with one unnest for each array.
func rangeCalls(item *ast.RangeFunction) ([]*ast.Node, error) {
	var calls []*ast.Node
	for _, function := range item.Functions {
		parts := function.GetList().GetItems()
		if len(item.Coldeflist) > 0 || len(parts) > 1 && len(parts[1].GetList().GetItems()) > 0 {
			return nil, fault.New(fault.Syntax, `a column definition list is only allowed for functions returning "record"`)
		}
		call := parts[0].GetFuncCall()
		if call == nil || funcName(call) != plan.Unnest || len(call.Args) < 2 {
			calls = append(calls, parts[0])
			continue
		}
		for _, arg := range call.Args {
			one := &ast.FuncCall{Funcname: call.Funcname, Args: []*ast.Node{arg}, Location: call.Location}
			calls = append(calls, &ast.Node{Node: &ast.Node_FuncCall{FuncCall: one}})
		}
	}
	return calls, nil
}

func (k *block) rangeCall(node *ast.Node) (plan.SetFunc, error) {
	if call := node.GetFuncCall(); call != nil && call.Over == nil && isSetFunc(call) {
		return k.setFunc(call, functionClause)
	}
	value, err := k.in(functionClause).Bind(node)
	if err != nil {
		return plan.SetFunc{}, err
	}
	value = expr.Resolved(value)
	return plan.SetFunc{Col: k.query.NewColumn(expr.ColumnName(node), value.Type), Name: plan.Once, Args: []*expr.Expr{value}}, nil
}
