package measure

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"livecube/cubing/expr"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// Call is a bound call of an aggregate function: the states that it needs, and
// how its value follows from their results.
type Call struct {
	Parts []Aggregate
	// finish is nil if the value is the result of the only part.
	finish func(parts []*expr.Expr) (*expr.Expr, error)
}

// Value returns the call's value, given an expression for each part's result.
func (c *Call) Value(parts []*expr.Expr) (*expr.Expr, error) {
	if c.finish == nil {
		return parts[0], nil
	}
	return c.finish(parts)
}

// single makes a call whose value is the result of one part.
func single(part Aggregate) *Call { return &Call{Parts: []Aggregate{part}} }

// definition returns nil if the function takes no such arguments.
type definition func(args arguments) (*Call, error)

var definitions = map[string]definition{}

// define makes an aggregate function known under some names.
func define(d definition, names ...string) {
	for _, name := range names {
		definitions[name] = d
	}
}

// defineWithinGroup defines an aggregate that takes its values from WITHIN GROUP.
func defineWithinGroup(d definition, name string) {
	define(d, name)
	orderedSets[name] = true
}

var orderedSets = map[string]bool{}

// defineSimple defines an aggregate that is a Func of one argument of some kinds.
func defineSimple(f *Func, kinds []vector.Kind, names ...string) {
	define(func(args arguments) (*Call, error) {
		arg := args.only(kinds...)
		if arg == nil {
			return nil, nil
		}
		return single(args.part(f, arg)), nil
	}, names...)
}

// unbuilt lists PostgreSQL's other aggregates, so that calling one gives the
// right message.
var unbuilt = strings.Fields(`json_agg jsonb_agg json_object_agg jsonb_object_agg xmlagg range_agg range_intersect_agg`)

func nameOf(call *ast.FuncCall) string {
	names := call.Funcname
	if len(names) == 2 && names[0].GetString_().GetSval() == "pg_catalog" {
		names = names[1:]
	}
	if len(names) != 1 {
		return ""
	}
	return names[0].GetString_().GetSval()
}

// IsAggregate reports whether call names an aggregate function.
func IsAggregate(call *ast.FuncCall) bool {
	name := nameOf(call)
	return definitions[name] != nil || slices.Contains(unbuilt, name)
}

// Bind binds a call of an aggregate function, leaving any OVER clause to the
// caller. b binds its arguments.
func Bind(b *expr.Binder, node *ast.FuncCall) (*Call, error) {
	call, err := bind(b, node)
	if err != nil {
		return nil, fault.From(err).At(b.Position(node.Location))
	}
	return call, nil
}

func bind(b *expr.Binder, node *ast.FuncCall) (*Call, error) {
	name := nameOf(node)
	switch {
	case definitions[name] == nil:
		return nil, fault.New(fault.NotSupported, "the aggregate %s is not supported yet", name)
	case node.AggWithinGroup && !orderedSets[name]:
		return nil, fault.New(fault.WrongObjectType, "%s is not an ordered-set aggregate, so it cannot have WITHIN GROUP", name)
	case orderedSets[name] && !node.AggWithinGroup:
		return nil, fault.New(fault.WrongObjectType, "WITHIN GROUP is required for ordered-set aggregate %s", name)
	case orderedSets[name] && node.Over != nil:
		return nil, fault.New(fault.NotSupported, "OVER is not supported for ordered-set aggregate %s", name)
	case len(node.Args) == 0 && !node.AggStar && !orderedSets[name]:
		return nil, fault.New(fault.WrongObjectType, "%s(*) must be used to call a parameterless aggregate function", name)
	}
	args, err := bindArguments(b, node)
	if err != nil {
		return nil, err
	}
	if args.distinct && slices.ContainsFunc(args.values, isBitmap) && !strings.HasPrefix(name, "bitmap_") {
		return nil, errBitmapKey
	}
	call, err := definitions[name](args)
	if err != nil {
		return nil, err
	}
	if call == nil {
		return nil, args.mismatch(name)
	}
	var filter *expr.Expr
	if node.AggFilter != nil {
		if filter, err = b.BindBool(node.AggFilter, "FILTER"); err != nil {
			return nil, err
		}
	}
	for i, part := range call.Parts {
		part.Filter = expr.And(filter, part.Filter)
		// One spelling for both FILTER and CASE lets either match a measure.
		if branches := part.Branches(); len(branches) == 1 && branches[0].Type() == part.Type() {
			part = branches[0]
		}
		call.Parts[i] = part
	}
	return call, nil
}

// maxBranches bounds the conditions that splitting a CASE evaluates again.
const maxBranches = 8

// Branches splits an aggregate of a CASE or a COALESCE into aggregates of its results, each
// filtered to the rows that reach it. Together they feed a's accumulator what a
// would. Branches that are NULL are left out, as are casts that change no value.
func (a Aggregate) Branches() []Aggregate {
	if a.Func.NeedsRows || len(a.More) > 0 {
		return []Aggregate{a}
	}
	for a.Arg != nil && a.Arg.Op == expr.OpCast && a.overlooks(a.Arg.Args[0].Type, a.Arg.Type) {
		a.Arg = a.Arg.Args[0]
	}
	switch {
	case a.Arg != nil && a.Arg.Op == expr.OpConst && a.Arg.Value.IsNull(0):
		return nil
	case a.Arg != nil && a.Arg.Op == expr.OpConst && a.Func == Count:
		a.Arg = nil
	}
	if a.Arg == nil || a.Arg.Op != expr.OpCase && (a.Arg.Op != expr.OpCall || a.Arg.Name != "coalesce") || len(a.Arg.Args) > 2*maxBranches {
		return []Aggregate{a}
	}
	var branches []Aggregate
	arms, reached := a.Arg.Args, a.Filter
	for ; a.Arg.Op == expr.OpCall && len(arms) > 1; arms = arms[1:] { // a NULL adds nothing, so it needs no filter
		branches = append(branches, Aggregate{Func: a.Func, Arg: arms[0], Filter: reached}.Branches()...)
		isNull, _ := expr.Call(nil, "is null", arms[0]) // it takes any type
		reached = expr.And(reached, isNull)
	}
	for ; len(arms) > 1; arms = arms[2:] {
		branches = append(branches, Aggregate{Func: a.Func, Arg: arms[1], Filter: expr.And(reached, arms[0])}.Branches()...)
		reached = expr.And(reached, expr.NotTrue(arms[0]))
	}
	return append(branches, Aggregate{Func: a.Func, Arg: arms[0], Filter: reached}.Branches()...)
}

// overlooks reports whether a's accumulator can take values from before a cast.
func (a Aggregate) overlooks(from, to vector.Type) bool {
	if from.Kind.IsInteger() && to.Kind.IsInteger() {
		return from.Kind <= to.Kind
	}
	widens := to == vector.Numeric.Type() && (from.Kind.IsInteger() || from.Kind == vector.Numeric)
	return widens && (a.Func == Sum || a.Func == Count)
}
