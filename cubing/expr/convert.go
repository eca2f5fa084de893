package expr

import (
	"errors"
	"strings"

	"livecube/cubing/calendar"
	"livecube/cubing/expr/builtin"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// coerce is the implicit cast to a type, which leaves modifiers as they are.
func (b *builder) coerce(e *Expr, t vector.Type) (*Expr, error) {
	if e.Type.Kind == t.Kind && e.Type.Elem == t.Elem {
		return e, nil
	}
	return b.cast(e, t)
}

func (b *builder) cast(e *Expr, t vector.Type) (*Expr, error) {
	switch {
	case e.Type == t:
		return e, nil
	case e.Type.Kind == vector.Unknown && e.isNull():
		return Null(t), nil
	case e.Type.Kind == vector.Unknown && t.Precision > 0:
		free, err := b.cast(e, t.Kind.Type())
		if err != nil {
			return nil, err
		}
		return b.cast(free, t)
	case e.isConst() && t.Kind.IsTime() && (e.Type.Kind == vector.Unknown || e.Type.Kind == vector.Text) && !e.isNull():
		if relative, err := b.relativeTime(e.Value.Str(0), t); relative != nil || err != nil {
			return relative, err
		}
	}
	fn, err := builtin.Cast(b.zone, e.Type, t)
	if err != nil {
		return nil, err
	}
	cast := b.simplify(&Expr{Op: OpCast, Type: t, Args: []*Expr{e}, fn: fn})
	if e.Type.Kind == vector.Unknown {
		return finished(cast, nil) // a bad literal is an error even where it is unreachable
	}
	return cast, nil
}

var relativeDays = map[string]int64{"yesterday": -1, "today": 0, "tomorrow": 1}

// relativeTime reads 'now', 'today' and the like, and gives nil for other text.
func (b *builder) relativeTime(text string, t vector.Type) (*Expr, error) {
	word := strings.ToLower(strings.TrimSpace(text))
	days, isDay := relativeDays[word]
	if !isDay && word != "now" {
		return nil, nil
	}
	now, err := b.clock("'" + word + "'")
	if err != nil {
		return nil, err
	}
	if isDay {
		now = intConst(vector.Date, calendar.FloorDiv(b.zone.ToWall(*b.now), calendar.Day)+days)
	}
	return b.cast(now, t)
}

// clock returns the present time, for the named use of it.
func (b *builder) clock(use string) (*Expr, error) {
	if b.now == nil {
		return nil, fault.New(fault.InvalidDefinition, "%s cannot be used here, because its value changes", use)
	}
	return intConst(vector.Timestamptz, *b.now), nil
}

// compare builds a comparison with any constant on the right, and of the other
// operand's type if that is exact.
func (b *builder) compare(op builtin.Comparison, x, y *Expr) (*Expr, error) {
	e, err := b.apply(op.String(), x, y)
	if err != nil || e.isConst() || x.isConst() == y.isConst() {
		return e, err
	}
	if x.isConst() {
		op, x, y = op.Mirrored(), y, x
	} else if e.Args[0] == x {
		return e, nil
	}
	if narrowed := b.narrowed(y, x.Type); narrowed != nil {
		y = narrowed
	}
	return b.apply(op.String(), x, y)
}

// narrowed returns a constant as type t, if it then compares with all values
// of that type just as before.
func (b *builder) narrowed(constant *Expr, t vector.Type) *Expr {
	from := constant.Type.Kind
	if from <= t.Kind || from == vector.Float8 && t.Kind == vector.Int8 || !t.Kind.IsInteger() && !t.Kind.IsTime() {
		return nil
	}
	if from == vector.Timestamptz {
		// Near a change of offset, wall clocks and instants differ in order.
		const margin = 2 * calendar.Day
		utc := constant.Value.Int(0)
		if _, first, last := b.zone.Period(utc); utc-margin < first || utc+margin > last {
			return nil
		}
	}
	narrow, err := finished(b.cast(constant, t))
	if err != nil {
		return nil
	}
	if back, err := finished(b.cast(narrow, from.Type())); err != nil || vector.Compare(back.Value, 0, constant.Value, 0) != 0 {
		return nil
	}
	return narrow
}

// in builds x IN (items). As in PostgreSQL, the constants share one type with
// x if they can, and the other items are compared one by one.
func (b *builder) in(x *Expr, items []*Expr) (*Expr, error) {
	shared, places := []*Expr{x}, []int{0}
	for i, item := range items {
		if item.sole == noColumn {
			shared, places = append(shared, item), append(places, i+1)
		}
	}
	var tests []*Expr
	t, err := CommonType("IN", shared...)
	asSet := err == nil && len(shared) > 2 && t.Kind != vector.Array && t.Kind != vector.Bitmap
	if asSet {
		if _, shared, err = b.unify("IN", shared); err != nil {
			return nil, moveBlame(err, func(arg int) int { return places[arg] })
		}
		tests = append(tests, b.membership(shared))
	}
	for i, item := range items {
		if !asSet || item.sole != noColumn {
			equal, err := b.call("=", x, item)
			if err != nil {
				return nil, moveBlame(err, func(arg int) int { return arg * (i + 1) })
			}
			tests = append(tests, equal)
		}
	}
	return Or(tests...), nil
}

// membership builds args[0] IN (args[1:]) from constants of one kind.
func (b *builder) membership(args []*Expr) *Expr {
	for _, item := range args[1:] {
		if item.failure != nil {
			failing, _ := b.call("=", args[0], item)
			return failing
		}
	}
	return b.simplify(&Expr{Op: OpCall, Type: boolType, Name: "in", Args: args})
}

// quantified builds x op ANY (array), or x op ALL (array).
func (b *builder) quantified(op string, all bool, x, array *Expr) (*Expr, error) {
	if k := array.Type.Kind; k != vector.Array && k != vector.Unknown {
		return nil, fault.New(fault.WrongObjectType, "op ANY/ALL (array) requires array on right side")
	}
	each, params, err := builtin.Resolve(op, b.zone, []vector.Type{x.Type, array.Type.Elem.Type()})
	switch {
	case err != nil:
		return nil, err
	case each.Type != boolType || params[1].Kind == vector.Array:
		return nil, fault.New(fault.WrongObjectType, "op ANY/ALL (array) requires an operator on elements that yields boolean")
	}
	if x, err = b.coerce(x, params[0]); err != nil {
		return nil, inArg(0, err)
	}
	if array, err = b.coerce(array, vector.Type{Kind: vector.Array, Elem: params[1].Kind}); err != nil {
		return nil, inArg(1, err)
	}
	if array.isConst() && !array.isNull() && x.failure == nil {
		return b.overElements(op, all, x, array.Value)
	}
	fn := builtin.Quantified(each, all)
	return b.simplify(&Expr{Op: OpCall, Type: boolType, Name: fn.Name, Args: []*Expr{x, array}, fn: fn}), nil
}

// overElements is quantified for a constant array.
func (b *builder) overElements(op string, all bool, x *Expr, array *vector.Vector) (*Expr, error) {
	args := []*Expr{x}
	for i := int(array.Offsets[0]); i < int(array.Offsets[1]); i++ {
		args = append(args, Const(array.Elems.Slice(i, i+1)))
		if len(args) > maxNodes {
			return nil, errTooManyNodes
		}
	}
	switch {
	case len(args) > 2 && op == "=" && !all:
		return b.membership(args), nil
	case len(args) > 2 && op == "<>" && all:
		return Not(b.membership(args)), nil
	}
	tests := []*Expr{Bool(all)}
	for _, item := range args[1:] {
		test, err := b.call(op, x, item)
		if err != nil {
			return nil, err
		}
		tests = append(tests, test)
	}
	if all {
		return And(tests...), nil
	}
	return Or(tests...), nil
}

// moveBlame renumbers the argument at which an error points, if it does.
func moveBlame(err error, place func(arg int) int) error {
	if blamed, ok := errors.AsType[argError](err); ok {
		return inArg(place(blamed.arg), blamed.error)
	}
	return err
}
