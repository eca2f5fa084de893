package sql

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"livecube/cubing/expr"
	"livecube/cubing/expr/builtin"
	"livecube/cubing/measure"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/serving/plan"
)

// windows gathers the window functions of a block.
type windows struct {
	named map[string]window
	used  []*plan.Window
}

// window is a bound OVER clause.
type window struct {
	partitionBy []*expr.Expr
	orderBy     []plan.SortKey
	frame       *plan.Frame
	// framed says that the frame was written out.
	framed bool
}

// maxWindows bounds a chain of sorts, each of which holds all the rows.
const maxWindows = 200

const windowingError fault.Code = "42P20"

var (
	windowClause     = clause{name: "window definitions", aggregates: true}
	insideWindowCall = clause{name: "the arguments of window functions", aggregates: true}
)

// nodes returns a node, without input, for each partitioning and order in use.
func (w *windows) nodes() []*plan.Window { return w.used }

// declareWindows binds a WINDOW clause.
func (k *block) declareWindows(defs []*ast.Node) error {
	k.windows.named = map[string]window{}
	for _, node := range defs {
		def := node.GetWindowDef()
		if _, taken := k.windows.named[def.Name]; taken {
			return k.errorAt(def.Location, windowingError, "window %q is already defined", def.Name)
		}
		w, err := k.defineWindow(def)
		if err != nil {
			return err
		}
		k.windows.named[def.Name] = w
	}
	return nil
}

func (k *block) namedWindow(name string, location int32) (window, error) {
	w, ok := k.windows.named[name]
	if !ok {
		return w, k.errorAt(location, fault.UndefinedObject, "window %q does not exist", name)
	}
	return w, nil
}

// baseWindow returns the window that a definition adds to, which may be empty.
func (k *block) baseWindow(def *ast.WindowDef) (window, error) {
	if def.Refname == "" {
		return window{}, nil
	}
	w, err := k.namedWindow(def.Refname, def.Location)
	switch {
	case err != nil:
	case len(def.PartitionClause) > 0:
		err = k.errorAt(def.Location, windowingError, "cannot override PARTITION BY clause of window %q", def.Refname)
	case len(def.OrderClause) > 0 && len(w.orderBy) > 0:
		err = k.errorAt(def.Location, windowingError, "cannot override ORDER BY clause of window %q", def.Refname)
	case w.framed:
		err = k.errorAt(def.Location, windowingError, "cannot copy window %q because it has a frame clause", def.Refname)
	}
	return w, err
}

func (k *block) defineWindow(def *ast.WindowDef) (window, error) {
	w, err := k.baseWindow(def)
	if err != nil {
		return w, err
	}
	for _, node := range def.PartitionClause {
		key, err := k.in(windowClause).Bind(node)
		if err == nil {
			err = checkComparable(key)
		}
		if err != nil {
			return w, err
		}
		w.partitionBy = append(w.partitionBy, expr.Resolved(key))
	}
	for _, node := range def.OrderClause {
		value, err := k.in(windowClause).Bind(node.GetSortBy().Node)
		if err != nil {
			return w, err
		}
		key, err := k.sortKey(node.GetSortBy(), value)
		if err != nil {
			return w, err
		}
		w.orderBy = append(w.orderBy, key)
	}
	w.framed = def.FrameOptions&frameWritten != 0
	if w.frame, err = k.frame(def, w.orderBy); err != nil {
		return w, fault.From(err).At(k.base.Position(def.Location))
	}
	return w, nil
}

// isWindowCall reports whether a call has an OVER clause, or needs one.
func isWindowCall(call *ast.FuncCall) bool {
	_, needsOver := windowFuncs[funcName(call)]
	return call.Over != nil || needsOver && !call.AggWithinGroup
}

// windowCall binds a call of a window function.
func (k *block) windowCall(call *ast.FuncCall, c clause) (*expr.Expr, error) {
	value, err := k.bindWindowCall(call, c)
	if err == nil && len(k.windows.used) > maxWindows {
		err = fault.New(fault.LimitExceeded, "a SELECT can have at most %d different windows", maxWindows)
	}
	if err != nil {
		return nil, fault.From(err).At(k.base.Position(call.Location))
	}
	return value, nil
}

func (k *block) bindWindowCall(call *ast.FuncCall, c clause) (*expr.Expr, error) {
	switch {
	case call.Over == nil:
		return nil, fault.New(fault.WrongObjectType, "window function %s requires an OVER clause", funcName(call))
	case c == insideAggCall:
		return nil, fault.New(fault.Grouping, "aggregate function calls cannot contain window function calls")
	case !c.windows:
		return nil, fault.New(windowingError, "window functions are not allowed in %s", c.name)
	case call.AggDistinct:
		return nil, fault.New(fault.NotSupported, "DISTINCT is not implemented for window functions").
			WithHint("bitmap_count(bitmap_union(bitmap_agg(id)) OVER (...)) counts the distinct ids in a frame of groups.")
	case call.AggWithinGroup:
		return nil, fault.New(fault.NotSupported, "OVER is not supported for ordered-set aggregate %s", funcName(call))
	case len(call.AggOrder) > 0:
		return nil, fault.New(fault.NotSupported, "aggregate ORDER BY is not implemented for window functions")
	}
	var w window
	var err error
	if call.Over.Name != "" {
		w, err = k.namedWindow(call.Over.Name, call.Over.Location)
	} else {
		w, err = k.defineWindow(call.Over)
	}
	if err != nil {
		return nil, err
	}
	if !measure.IsAggregate(call) {
		return k.windowFunction(call, w)
	}
	bound, err := measure.Bind(k.in(insideWindowCall), call)
	if err != nil {
		return nil, err
	}
	parts := make([]*expr.Expr, len(bound.Parts))
	for i, part := range bound.Parts {
		parts[i] = k.windowColumn(w, plan.WindowDef{Aggregate: part, Frame: w.frame}, part.Type())
	}
	return bound.Value(parts)
}

// windowFunc is the signature of a window function that is not an aggregate.
type windowFunc struct {
	// result is the kind returned. If it is Unknown, the arguments are a value, an
	// integer and a default; if not, any argument is an integer.
	result      vector.Kind
	least, most int
	framed      bool
}

var windowFuncs = map[string]windowFunc{
	"row_number":   {result: vector.Int8},
	"rank":         {result: vector.Int8},
	"dense_rank":   {result: vector.Int8},
	"percent_rank": {result: vector.Float8},
	"cume_dist":    {result: vector.Float8},
	"ntile":        {result: vector.Int4, least: 1, most: 1},
	"lag":          {least: 1, most: 3},
	"lead":         {least: 1, most: 3},
	"first_value":  {least: 1, most: 1, framed: true},
	"last_value":   {least: 1, most: 1, framed: true},
	"nth_value":    {least: 2, most: 2, framed: true},
}

// signature returns the types of the result and the parameters, if f takes args.
func (f windowFunc) signature(args []*expr.Expr) (result vector.Type, params []vector.Type, ok bool) {
	if len(args) < f.least || len(args) > f.most {
		return result, nil, false
	}
	result, params, ok = f.result.Type(), []vector.Type{vector.Int4.Type()}, true
	if f.result == vector.Unknown {
		if result = args[0].Type; len(args) == 3 {
			result, ok = builtin.Common(result, args[2].Type)
		}
		if result.Precision, result.Scale = 0, 0; result.Kind == vector.Unknown {
			result = vector.Text.Type()
		}
		params = []vector.Type{result, vector.Int4.Type(), result}
	}
	return result, params, ok && converts(args, params...)
}

func (k *block) windowFunction(call *ast.FuncCall, w window) (*expr.Expr, error) {
	name := funcName(call)
	args, err := k.arguments(call, insideWindowCall)
	if err != nil {
		return nil, err
	}
	f, known := windowFuncs[name]
	if !known && (isSetFunc(call) || slices.Contains(builtin.Names(), name)) {
		return nil, fault.New(fault.WrongObjectType, "OVER specified, but %s is not a window function nor an aggregate function", name)
	}
	if !known {
		return nil, noSuchFunction(name, args)
	}
	result, params, ok := f.signature(args)
	switch {
	case !ok:
		return nil, noSuchFunction(name, args)
	case f.result == vector.Unknown && len(args) < 3 && args[0].Type.Kind == vector.Unknown:
		return nil, fault.New(fault.DatatypeMismatch, "could not determine polymorphic type because input has type unknown")
	case call.AggFilter != nil:
		return nil, fault.New(fault.NotSupported, "FILTER is not implemented for non-aggregate window functions")
	}
	def := plan.WindowDef{Name: name, Args: args}
	if f.framed {
		def.Frame = w.frame
	}
	if err := k.convert(args, params...); err != nil {
		return nil, err
	}
	return k.windowColumn(w, def, result), nil
}

// windowColumn returns the column that has a function's values over a window.
func (k *block) windowColumn(w window, def plan.WindowDef, t vector.Type) *expr.Expr {
	sameKey := func(a, b plan.SortKey) bool {
		return expr.Equal(a.Expr, b.Expr) && a.Desc == b.Desc && a.NullsFirst == b.NullsFirst
	}
	i := slices.IndexFunc(k.windows.used, func(n *plan.Window) bool {
		return slices.EqualFunc(n.PartitionBy, w.partitionBy, expr.Equal) && slices.EqualFunc(n.OrderBy, w.orderBy, sameKey)
	})
	if i < 0 {
		i = len(k.windows.used)
		k.windows.used = append(k.windows.used, &plan.Window{PartitionBy: slices.Clone(w.partitionBy), OrderBy: slices.Clone(w.orderBy)})
	}
	node, text := k.windows.used[i], def.String()
	for _, other := range node.Funcs {
		if other.String() == text && (def.Aggregate.Func == nil || other.Aggregate.Equal(def.Aggregate)) && slices.EqualFunc(other.Args, def.Args, expr.Equal) {
			return other.Col
		}
	}
	def.Col = k.query.NewColumn(text, t)
	node.Funcs = append(node.Funcs, def)
	return def.Col
}

// funcName returns the name that a call gives, without the schema of built-in functions.
func funcName(call *ast.FuncCall) string {
	return strings.TrimPrefix(strings.Join(names(call.Funcname), "."), "pg_catalog.")
}

func (k *block) arguments(call *ast.FuncCall, c clause) ([]*expr.Expr, error) {
	args := make([]*expr.Expr, len(call.Args))
	for i, node := range call.Args {
		var err error
		if args[i], err = k.in(c).Bind(node); err != nil {
			return nil, err
		}
	}
	return args, nil
}

// converts reports whether each argument has an implicit cast to its parameter.
func converts(args []*expr.Expr, params ...vector.Type) bool {
	for i, arg := range args {
		if i == len(params) {
			return false
		}
		if common, ok := builtin.Common(arg.Type, params[i]); !ok || common.Kind != params[i].Kind {
			return false
		}
	}
	return true
}

// convert casts arguments, in place, to the types of their parameters.
func (b *binder) convert(args []*expr.Expr, params ...vector.Type) (err error) {
	for i := 0; i < len(args) && err == nil; i++ {
		args[i], err = expr.Cast(b.base.Zone, args[i], params[i])
	}
	return err
}

func noSuchFunction(name string, args []*expr.Expr) error {
	types := make([]string, len(args))
	for i, arg := range args {
		types[i] = builtin.TypeName(arg.Type)
	}
	return fault.New(fault.UndefinedFunction, "function %s(%s) does not exist", name, strings.Join(types, ", ")).
		WithHint("No function matches the given name and argument types. You might need to add explicit type casts.")
}
