package expr

import (
	"cmp"
	"hash/maphash"
	"math"
	"slices"

	"livecube/cubing/expr/builtin"
	"livecube/cubing/vector"
)

// simplify completes a node whose arguments have the right types. It folds
// constants and drops unreachable arms, as PostgreSQL's planner does.
func (b *builder) simplify(e *Expr) *Expr {
	switch {
	case e.Op == OpAnd || e.Op == OpOr:
		return junction(e.Op, e.Args)
	case e.Op == OpCase:
		e.Args = reachableArms(e.Args)
	case e.isCall("coalesce"):
		e.Args = reachableValues(e.Args)
	case e.isCall("in"):
		e.shortcut = b.setLookup(e.Args[0], e.Args[1:])
		if e.shortcut.isConst() {
			return e.shortcut
		}
	default:
		return b.simplifyCall(e.summarised())
	}
	if len(e.Args) == 1 && e.shortcut == nil {
		only, _ := b.cast(e.Args[0], e.Type) // only the modifiers can differ
		return only
	}
	return e.summarised()
}

// summarised fills in what e derives from its arguments.
func (e *Expr) summarised() *Expr {
	e.sole, e.size, e.steps, e.mayFail = noColumn, 1, 0, e.fn != nil && !e.fn.Total
	e.digest = maphash.String(digestSeed, e.Name)
	for _, arg := range e.Args {
		e.digest = maphash.Comparable(digestSeed, [2]uint64{e.digest, arg.digest})
		if e.sole == noColumn {
			e.sole = arg.sole
		} else if arg.sole != noColumn && arg.sole != e.sole {
			e.sole = manyColumns
		}
		e.size = min(e.size+arg.size, math.MaxInt32)
		e.steps = min(e.steps+arg.steps+1, math.MaxInt32)
		e.mayFail = e.mayFail || arg.mayFail
		e.failure = cmp.Or(e.failure, arg.failure)
	}
	if e.shortcut != nil {
		e.steps = e.shortcut.steps
	}
	return e
}

func (b *builder) simplifyCall(e *Expr) *Expr {
	if e.failure != nil {
		return e
	}
	if !e.fn.TakesNulls && slices.ContainsFunc(e.Args, (*Expr).isNull) {
		return Null(e.Type)
	}
	if e.fn, e.failure = e.fn.Specialise(b.env, func(arg int) *vector.Vector { return e.Args[arg].Value }); e.failure != nil {
		e.mayFail = true
		return e
	}
	if e.sole == noColumn {
		v, err := frame{env: b.env, len: 1}.call(e)
		if e.failure = err; err != nil {
			return e
		}
		return Const(v)
	}
	// A numeric quotient seldom fits 64 bits, but its floor does.
	if quotient := e.Args[0]; e.isCall("floor") && quotient.isCall("/") && e.Type.Kind == vector.Numeric {
		e.shortcut, _ = b.apply("floor of quotient", quotient.Args...)
	}
	// A combination of bitmaps is counted without being built.
	if inner := e.Args[0]; inner.Type.Kind == vector.Bitmap && inner.Op == OpCall {
		if name, ok := builtin.Fused(e.Name, inner.Name); ok {
			e.shortcut, _ = b.apply(name, inner.Args...)
		}
	}
	return e
}

// junction builds an AND or an OR.
func junction(op Op, args []*Expr) *Expr {
	decisive := op == OpOr
	e, given := &Expr{Op: op, Type: boolType}, false
	for _, arg := range args {
		switch {
		case arg == nil:
			continue
		case arg.is(decisive) && e.summarised().failure == nil:
			return arg
		case arg.is(!decisive), arg.isNull() && len(e.Args) == 1 && e.Args[0].isNull():
		case arg.Op == op && len(e.Args) == 0:
			e.Args = slices.Clone(arg.Args)
		default:
			e.Args = append(e.Args, arg)
		}
		given = true
	}
	switch {
	case !given:
		return nil
	case len(e.Args) == 0:
		return Bool(!decisive)
	case len(e.Args) == 1:
		return e.Args[0]
	}
	return e.summarised()
}

// reachableArms drops the arms of a CASE that constant conditions rule out.
func reachableArms(args []*Expr) []*Expr {
	var kept []*Expr
	for ; len(args) > 1; args = args[2:] {
		if args[0].is(true) {
			return append(kept, args[1])
		}
		if !args[0].isConst() {
			kept = append(kept, args[0], args[1])
		}
	}
	return append(kept, args[0])
}

// reachableValues drops the NULLs of a COALESCE, and all after a constant.
func reachableValues(args []*Expr) []*Expr {
	var kept []*Expr
	for _, arg := range args {
		if arg.isNull() {
			continue
		}
		if kept = append(kept, arg); arg.isConst() {
			break
		}
	}
	if kept == nil {
		return args[:1]
	}
	return kept
}

// setLookup evaluates x IN (items), whose items are constants of x's kind.
func (b *builder) setLookup(x *Expr, items []*Expr) *Expr {
	set := vector.New(vector.Type{Kind: vector.Array, Elem: x.Type.Kind}, 1)
	for _, item := range items {
		set.Elems.AppendAll(item.Value)
	}
	set.EndArray()
	return b.simplify(&Expr{Op: OpCall, Type: boolType, Args: []*Expr{x, Const(set)}, fn: builtin.InSet()})
}
