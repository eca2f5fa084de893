package expr

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"livecube/cubing/expr/builtin"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// castFunctions are the types whose names can be called, as in date(ts).
var castFunctions = []string{"bool", "int2", "int4", "int8", "float8", "numeric", "text", "date", "timestamp", "timestamptz", "interval"}

func (b *Binder) bindFunction(n *ast.FuncCall) (*Expr, error) {
	name := builtinName(n.Funcname)
	switch {
	case n.Over != nil:
		return nil, b.unsupported(n.Location, "a window function here")
	case n.FuncVariadic:
		return nil, b.unsupported(n.Location, "VARIADIC")
	case n.AggStar || n.AggDistinct || n.AggFilter != nil || len(n.AggOrder) > 0:
		if !slices.Contains(builtin.Names(), name) {
			return nil, b.at(fault.New(fault.UndefinedFunction, "aggregate function %s does not exist here", name), n.Location)
		}
		return nil, b.at(fault.New(fault.WrongObjectType, "%s is not an aggregate function", name), n.Location)
	case len(n.Args) == 1 && slices.Contains(castFunctions, name):
		return b.bindCast(&ast.TypeCast{Arg: n.Args[0], TypeName: &ast.TypeName{Names: n.Funcname}, Location: n.Location})
	}
	nodes, err := positional(name, n.Args)
	if err != nil {
		return nil, b.at(err, n.Location)
	}
	args, err := b.bindAll(nodes...)
	if err != nil {
		return nil, err
	}
	e, err := b.function(name, args)
	return e, b.at(err, n.Location, nodes...)
}

// function adds to the library those functions that read the clock or a type.
func (b *Binder) function(name string, args []*Expr) (*Expr, error) {
	switch {
	case len(args) == 0 && (name == "now" || name == "transaction_timestamp" || name == "statement_timestamp"):
		return b.build.clock(name + "()")
	case len(args) == 1 && name == "age":
		today, err := b.build.cast(Literal("today"), max(args[0].Type.Kind, vector.Timestamp).Type())
		if err != nil {
			return nil, err
		}
		if args[0].Type.Kind == vector.Date {
			today, _ = b.build.cast(today, vector.Timestamptz.Type())
		}
		return b.build.apply(name, today, args[0])
	case len(args) == 1 && name == "pg_typeof":
		return Const(vector.OfText(builtin.StandardName(args[0].Type))), nil
	case strings.Contains(name, " ") || builtin.IsOperator(name):
		return nil, fault.New(fault.UndefinedFunction, "function %q does not exist", name)
	}
	return b.build.apply(name, args...)
}

// positional puts named arguments in their places, and zeros in those left out.
func positional(function string, args []*ast.Node) ([]*ast.Node, error) {
	names := builtin.ParamNames(function)
	if len(args) > len(names) && !slices.ContainsFunc(args, func(arg *ast.Node) bool { return arg.GetNamedArgExpr() != nil }) {
		return args, nil
	}
	placed := make([]*ast.Node, max(len(names), len(args)))
	for i, arg := range args {
		if named := arg.GetNamedArgExpr(); named != nil {
			if i, arg = slices.Index(names, named.Name), named.Arg; i < 0 {
				return nil, fault.New(fault.UndefinedFunction, "function %s has no argument named %q", function, named.Name)
			}
		}
		if placed[i] != nil {
			return nil, fault.New(fault.Syntax, "an argument of %s is given more than once", function)
		}
		placed[i] = arg
	}
	for i := range placed {
		if placed[i] == nil {
			placed[i] = &ast.Node{Node: &ast.Node_AConst{AConst: &ast.A_Const{Val: &ast.A_Const_Ival{Ival: &ast.Integer{}}}}}
		}
	}
	return placed, nil
}

var clockKinds = map[string]vector.Kind{"current_date": vector.Date, "localtimestamp": vector.Timestamp, "current_timestamp": vector.Timestamptz}

func (b *Binder) bindClock(name string, n *ast.SQLValueFunction) (*Expr, error) {
	kind, ok := clockKinds[name]
	if !ok {
		return nil, b.unsupported(n.Location, name)
	}
	e, err := b.build.clock(name)
	if err == nil && n.Typmod >= 0 {
		e, err = b.build.apply("rounded time", e, intConst(vector.Int4, int64(n.Typmod)))
	}
	if err == nil {
		e, err = b.build.cast(e, kind.Type())
	}
	return e, b.at(err, n.Location)
}

// byteOrders are the collations that sort by bytes, as all text does here.
var byteOrders = []string{"C", "POSIX", "default", "ucs_basic", "C.utf8", "pg_c_utf8"}

func (b *Binder) bindCollate(n *ast.CollateClause) (*Expr, error) {
	e, err := b.bind(n.Arg)
	switch name := builtinName(n.Collname); {
	case err != nil:
		return nil, err
	case e.Type.Kind != vector.Unknown && e.Type.Kind != vector.Text && e.Type.Elem != vector.Text:
		return nil, b.at(fault.New(fault.DatatypeMismatch, "collations are not supported by type %s", builtin.TypeName(e.Type)), n.Location)
	case !slices.Contains(byteOrders, name):
		return nil, b.unsupported(n.Location, "collation "+name)
	}
	return e, nil
}
