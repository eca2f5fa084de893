package measure

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"livecube/cubing/calendar"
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

// arguments are what a definition is called with.
type arguments struct {
	values   []*expr.Expr // none for (*)
	distinct bool
	zone     *calendar.Zone
}

// only returns the argument if there is just one and it has one of the kinds,
// or any kind if none is given.
func (a arguments) only(kinds ...vector.Kind) *expr.Expr {
	if len(a.values) != 1 || len(kinds) > 0 && !slices.Contains(kinds, a.values[0].Type.Kind) {
		return nil
	}
	return a.values[0]
}

// part applies f to arg, or to its distinct values if the call says so.
func (a arguments) part(f *Func, arg *expr.Expr) Aggregate {
	if a.distinct && !f.IgnoresRepeats {
		f = distinctOf[f]
	}
	return Aggregate{Func: f, Arg: arg}
}

// definition returns nil if the function takes no such arguments.
type definition func(args arguments) (*Call, error)

var definitions = map[string]definition{}

// define makes an aggregate function known under some names.
func define(d definition, names ...string) {
	for _, name := range names {
		definitions[name] = d
	}
}

// unbuilt lists PostgreSQL's and the interface's other aggregates, so that
// calling one gives the right message.
var unbuilt = strings.Fields(`array_agg string_agg json_agg jsonb_agg json_object_agg jsonb_object_agg any_value
	bit_and bit_or bit_xor stddev stddev_pop stddev_samp variance var_pop var_samp corr covar_pop covar_samp
	regr_slope regr_intercept regr_r2 regr_count regr_avgx regr_avgy regr_sxx regr_sxy regr_syy mode
	percentile_cont percentile_disc percentile_approx approx_count_distinct intersect_count intersect_value
	bitmap_agg bitmap_union bitmap_intersect window_funnel`)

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
	case node.AggWithinGroup:
		return nil, fault.New(fault.WrongObjectType, "%s is not an ordered-set aggregate, so it cannot have WITHIN GROUP", name)
	case len(node.AggOrder) > 0:
		return nil, fault.New(fault.NotSupported, "ORDER BY inside %s is not supported yet", name)
	case len(node.Args) == 0 && !node.AggStar:
		return nil, fault.New(fault.WrongObjectType, "%s(*) must be used to call a parameterless aggregate function", name)
	}
	args := arguments{distinct: node.AggDistinct, zone: b.Zone}
	types := make([]string, len(node.Args))
	for i, arg := range node.Args {
		bound, err := b.Bind(arg)
		if err != nil {
			return nil, err
		}
		args.values, types[i] = append(args.values, expr.Resolved(bound)), bound.Type.Kind.String()
	}
	call, err := definitions[name](args)
	if err != nil {
		return nil, err
	}
	if call == nil {
		return nil, fault.New(fault.UndefinedFunction, "function %s(%s) does not exist", name, strings.Join(types, ", ")).
			WithHint("No function matches the given name and argument types. You might need to add explicit type casts.")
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

// Branches splits an aggregate of a CASE into aggregates of its results, each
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
	if a.Arg == nil || a.Arg.Op != expr.OpCase || len(a.Arg.Args) > 2*maxBranches {
		return []Aggregate{a}
	}
	var branches []Aggregate
	arms, reached := a.Arg.Args, a.Filter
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
