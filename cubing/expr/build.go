package expr

import (
	"cmp"
	"slices"

	"livecube/cubing/calendar"
	"livecube/cubing/expr/builtin"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

var boolType = vector.Bool.Type()

// Column refers to column index of a batch.
func Column(index int, name string, t vector.Type) *Expr {
	return &Expr{Op: OpColumn, Type: t, Index: index, Name: name, sole: index, size: 1, digest: uint64(index)}
}

// Const returns the constant in a vector of one row, which it keeps if flat.
func Const(one *vector.Vector) *Expr {
	if !one.IsFlat() {
		one = one.Clone()
	}
	return &Expr{Op: OpConst, Type: one.Type, Value: one, sole: noColumn, size: 1, digest: builtin.Digest(digestSeed, one, 0)}
}

// Int returns a bigint constant.
func Int(x int64) *Expr { return intConst(vector.Int8, x) }

// Bool returns a boolean constant.
func Bool(b bool) *Expr { return intConst(vector.Bool, int64(vector.Bit(b))) }

// Null returns a NULL constant.
func Null(t vector.Type) *Expr { return Const(vector.Null(t)) }

// Literal returns a constant that takes its type from where it is used, as a
// quoted string does.
func Literal(text string) *Expr {
	return Const(builtin.Relabel(vector.OfText(text), vector.Unknown.Type()))
}

func intConst(k vector.Kind, x int64) *Expr { return Const(vector.OfInts(k.Type(), x)) }

// Resolved makes text of an untyped constant.
func Resolved(e *Expr) *Expr {
	if e.Type.Kind == vector.Unknown && e.isConst() {
		return Const(builtin.Relabel(e.Value, vector.Text.Type()))
	}
	return e
}

// And returns the conjunction of the booleans that are not nil, or else nil.
func And(args ...*Expr) *Expr { return junction(OpAnd, args) }

// Or returns the disjunction of the booleans that are not nil, or else nil.
func Or(args ...*Expr) *Expr { return junction(OpOr, args) }

// Not negates a boolean.
func Not(e *Expr) *Expr { return test("not", e) }

// NotTrue returns e IS NOT TRUE.
func NotTrue(e *Expr) *Expr { return test("is not true", e) }

func test(name string, e *Expr) *Expr {
	tested, err := newBuilder(nil).call(name, e)
	if err != nil {
		panic("expr: " + err.Error())
	}
	return tested
}

// Call applies a function, an operator such as "=", or one of "is null",
// "is not null", "is distinct from", "coalesce" and "in".
func Call(z *calendar.Zone, name string, args ...*Expr) (*Expr, error) {
	return finished(newBuilder(z).call(name, args...))
}

// Cast converts e explicitly. It returns e if that has the type already.
func Cast(z *calendar.Zone, e *Expr, t vector.Type) (*Expr, error) {
	return finished(newBuilder(z).cast(e, t))
}

// Case builds a CASE from condition, result, condition, result and so on. If
// no last result follows them, it is NULL.
func Case(z *calendar.Zone, args ...*Expr) (*Expr, error) {
	return finished(newBuilder(z).choice(args))
}

// CommonType returns the type that the results of a CASE, a UNION or the like
// are cast to. context names the construct in errors.
func CommonType(context string, args ...*Expr) (vector.Type, error) {
	var common vector.Type
	for i, arg := range args {
		next, ok := builtin.Common(common, arg.Type)
		if !ok {
			return common, inArg(i, fault.New(fault.DatatypeMismatch, "%s types %s and %s cannot be matched",
				context, builtin.TypeName(common), builtin.TypeName(arg.Type)))
		}
		common = next
	}
	if slices.ContainsFunc(args, func(arg *Expr) bool { return arg.Type != common }) {
		common.Precision, common.Scale = 0, 0
	}
	common.Kind = cmp.Or(common.Kind, vector.Text)
	return common, nil
}

// finished reports the failure of a constant part that can still be reached.
func finished(e *Expr, err error) (*Expr, error) {
	if err == nil {
		err = e.failure
	}
	if err != nil {
		return nil, err
	}
	return e, nil
}

// argError is an error that the binder should place at one argument.
type argError struct {
	error
	arg int
}

func (e argError) Unwrap() error { return e.error }

func inArg(arg int, err error) error { return argError{err, arg} }

// builder makes nodes: it checks types, inserts casts and simplifies.
type builder struct {
	zone *calendar.Zone
	now  *int64       // nil where expressions may not read the clock
	env  *builtin.Env // one allowance for all the constants folded
}

// newBuilder takes a nil zone to be UTC.
func newBuilder(z *calendar.Zone) *builder {
	return &builder{zone: cmp.Or(z, calendar.UTC), env: new(builtin.Env)}
}

func (b *builder) call(name string, args ...*Expr) (*Expr, error) {
	switch {
	case name == "in" && len(args) > 1:
		return b.in(args[0], args[1:])
	case name == "coalesce" && len(args) > 0:
		t, args, err := b.unify("COALESCE", args)
		if err != nil {
			return nil, err
		}
		return b.simplify(&Expr{Op: OpCall, Type: t, Name: name, Args: args}), nil
	case builtin.ComparisonOf(name) != 0 && len(args) == 2:
		return b.compare(builtin.ComparisonOf(name), args[0], args[1])
	}
	return b.apply(name, args...)
}

// apply calls a function of the library.
func (b *builder) apply(name string, args ...*Expr) (*Expr, error) {
	types := make([]vector.Type, len(args))
	for i, arg := range args {
		types[i] = arg.Type
	}
	fn, params, err := builtin.Resolve(name, b.zone, types)
	if err != nil {
		return nil, err
	}
	e := &Expr{Op: OpCall, Type: fn.Type, Name: fn.Name, Args: make([]*Expr, len(args)), fn: fn}
	if name == "not" {
		e.Op = OpNot
	}
	for i, arg := range args {
		if e.Args[i], err = b.coerce(arg, params[i]); err != nil {
			return nil, inArg(i, err)
		}
	}
	return b.simplify(e), nil
}

// unify casts args to their common type.
func (b *builder) unify(context string, args []*Expr) (vector.Type, []*Expr, error) {
	t, err := CommonType(context, args...)
	if err != nil {
		return t, nil, err
	}
	unified := make([]*Expr, len(args))
	for i, arg := range args {
		if unified[i], err = b.coerce(arg, t); err != nil {
			return t, nil, inArg(i, err)
		}
	}
	return t, unified, nil
}

// condition checks that e is a boolean, as the named clause needs.
func (b *builder) condition(e *Expr, clause string) (*Expr, error) {
	if k := e.Type.Kind; k != vector.Bool && k != vector.Unknown {
		return nil, fault.New(fault.DatatypeMismatch, "argument of %s must be type boolean, not type %s", clause, builtin.TypeName(e.Type))
	}
	return b.coerce(e, boolType)
}

// choice builds a CASE.
func (b *builder) choice(args []*Expr) (*Expr, error) {
	args = slices.Clone(args)
	if len(args)%2 == 0 {
		args = append(args, Null(vector.Unknown.Type()))
	}
	// PostgreSQL considers the type of ELSE first.
	places := []int{len(args) - 1}
	for i := 0; i+1 < len(args); i += 2 {
		var err error
		if args[i], err = b.condition(args[i], "CASE/WHEN"); err != nil {
			return nil, inArg(i, err)
		}
		places = append(places, i+1)
	}
	results := make([]*Expr, len(places))
	for i, place := range places {
		results[i] = args[place]
	}
	t, results, err := b.unify("CASE", results)
	if err != nil {
		return nil, moveBlame(err, func(arg int) int { return places[arg] })
	}
	for i, place := range places {
		args[place] = results[i]
	}
	return b.simplify(&Expr{Op: OpCase, Type: t, Args: args}), nil
}
