package expr

import (
	"math/bits"
	"strconv"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// kindsByName has the names that the parser gives to types.
var kindsByName = map[string]vector.Kind{
	"bool": vector.Bool, "int2": vector.Int2, "int4": vector.Int4, "int8": vector.Int8, "numeric": vector.Numeric,
	"float8": vector.Float8, "text": vector.Text, "varchar": vector.Text, "name": vector.Text, "date": vector.Date,
	"timestamp": vector.Timestamp, "timestamptz": vector.Timestamptz, "interval": vector.Interval,
}

// missingTypes are PostgreSQL's commoner types that have no kind.
const missingTypes = " float4 time timetz bpchar char bytea json jsonb uuid money bit varbit inet cidr xml oid regclass regproc regtype "

// target is the type of a cast, with the modifiers that vector.Type lacks.
type target struct {
	vector.Type
	modifiers []int64
	array     bool
}

func (b *Binder) bindTarget(n *ast.TypeName) (target, error) {
	name := builtinName(n.Names)
	kind, ok := kindsByName[name]
	switch {
	case !ok && strings.Contains(missingTypes, " "+name+" "):
		return target{}, b.unsupported(n.Location, "type "+name)
	case !ok:
		return target{}, b.at(fault.New(fault.UndefinedObject, "type %q does not exist", name), n.Location)
	}
	t := target{Type: kind.Type(), array: len(n.ArrayBounds) > 0}
	for _, node := range n.Typmods {
		modifier := node.GetAConst().GetIval()
		if modifier == nil || kind != vector.Numeric && kind < vector.Timestamp && name != "varchar" {
			return t, b.at(fault.New(fault.Syntax, "invalid modifier for type %q", name), n.Location)
		}
		t.modifiers = append(t.modifiers, int64(modifier.Ival))
	}
	switch {
	case t.modifiers == nil:
	case t.array:
		return t, b.unsupported(n.Location, "a modifier on an array's elements")
	case kind == vector.Text && t.modifiers[0] < 1, kind == vector.Numeric && (len(t.modifiers) > 2 || t.modifiers[0] < 1):
		return t, b.at(fault.New(fault.InvalidParameter, "invalid length or precision for type %q", name), n.Location)
	case kind == vector.Numeric:
		precision, scale := t.modifiers[0], append(t.modifiers, 0)[1]
		if precision > vector.MaxPrecision || scale < 0 || scale > precision {
			return t, b.unsupported(n.Location, "a numeric with more than 38 digits, or a scale outside them,")
		}
		t.Type, t.modifiers = vector.Decimal(uint8(precision), uint8(scale)), nil
	}
	return t, nil
}

func (b *Binder) bindCast(n *ast.TypeCast) (*Expr, error) {
	t, err := b.bindTarget(n.TypeName)
	if err != nil {
		return nil, err
	}
	if list := n.Arg.GetAArrayExpr(); list != nil && t.array {
		return b.bindTypedArray(list, n, t.Kind)
	}
	e, err := b.bind(n.Arg)
	if err != nil {
		return nil, err
	}
	return b.castTo(e, n.Arg, n, t)
}

// castTo blames a literal for its errors, and otherwise the cast.
func (b *Binder) castTo(e *Expr, node *ast.Node, cast *ast.TypeCast, t target) (*Expr, error) {
	result, err := b.convert(e, t)
	switch {
	case err == nil:
		return result, nil
	case e.Type.Kind == vector.Unknown || cast.Location < 0:
		return nil, b.at(err, Start(node))
	}
	return nil, b.at(err, cast.Location)
}

// bindTypedArray casts the elements one by one, so they need no common type.
func (b *Binder) bindTypedArray(list *ast.A_ArrayExpr, cast *ast.TypeCast, elem vector.Kind) (*Expr, error) {
	if len(list.Elements) == 0 {
		return b.build.cast(Literal("{}"), vector.Type{Kind: vector.Array, Elem: elem})
	}
	args, err := b.bindAll(list.Elements...)
	if err != nil {
		return nil, err
	}
	for i, arg := range args {
		if arg.Type.Kind == vector.Array {
			return nil, b.unsupported(list.Location, "an array of more than one dimension")
		}
		if args[i], err = b.castTo(arg, list.Elements[i], cast, target{Type: elem.Type()}); err != nil {
			return nil, err
		}
	}
	return b.build.apply("array", args...)
}

func (b *Binder) convert(e *Expr, t target) (*Expr, error) {
	switch {
	case t.array:
		return b.build.cast(e, vector.Type{Kind: vector.Array, Elem: t.Kind})
	case t.modifiers == nil:
		return b.build.cast(e, t.Type)
	case t.Kind == vector.Interval:
		return b.limitedInterval(e, t.modifiers)
	}
	e, err := b.build.cast(e, t.Type)
	if err != nil {
		return nil, err
	}
	if t.Kind == vector.Text {
		return b.build.apply("left", e, intConst(vector.Int4, t.modifiers[0]))
	}
	return b.build.apply("rounded time", e, intConst(vector.Int4, t.modifiers[0]))
}

// intervalFields maps the bits of an interval's modifier to fields, finest first.
var intervalFields = []struct {
	bit  int
	name string
}{{12, "second"}, {11, "minute"}, {10, "hour"}, {3, "day"}, {1, "month"}, {2, "year"}}

// limitedInterval binds the likes of INTERVAL '3' DAY: a bare number counts the
// finest field named, and anything finer than that is dropped.
func (b *Binder) limitedInterval(e *Expr, modifiers []int64) (*Expr, error) {
	finest := ""
	for _, field := range intervalFields {
		if modifiers[0]&(1<<field.bit) != 0 && finest == "" {
			finest = field.name
		}
	}
	if len(modifiers) > 1 || finest == "" {
		return nil, fault.New(fault.NotSupported, "an interval with a precision is not supported yet")
	}
	if e.Type.Kind == vector.Unknown && e.isConst() && !e.isNull() {
		text := strings.TrimSpace(e.Value.Str(0))
		if _, err := strconv.ParseFloat(text, 64); err == nil {
			e = Literal(text + " " + finest)
		} else if finest == "second" && bits.OnesCount64(uint64(modifiers[0])) == 2 && strings.Count(text, ":") == 1 {
			e = Literal("0:" + text) // MINUTE TO SECOND
		} else if last := text[strings.LastIndexByte(text, ' ')+1:]; strings.Trim(strings.TrimLeft(last, "+-"), ".0123456789") == "" {
			return nil, fault.New(fault.NotSupported, "interval %q needs a unit after each number", text)
		}
	}
	e, err := b.build.cast(e, vector.Interval.Type())
	if err != nil || finest == "second" {
		return e, err
	}
	return b.build.apply("date_trunc", Literal(finest), e)
}
