package schema

import (
	"math"
	"slices"

	"livecube/cubing/vector"
)

// maxDeclared bounds the fields that Declare visits, as a small schema can nest
// to any number.
const maxDeclared = 2000

// Declare tells visit the path of each scalar in the plan's records, and the
// column type that holds all its values, or the zero Type if that is not known.
func (p *Plan) Declare(visit func(path []string, t vector.Type)) {
	left := maxDeclared
	var walk func(t *typ, path []string, within []*typ)
	walk = func(t *typ, path []string, within []*typ) {
		if left--; left < 0 || slices.Contains(within, t) {
			return
		}
		values := slices.DeleteFunc(slices.Clone(t.members), func(m *member) bool { return m.kind == null })
		switch {
		case t.kind == record:
			for _, m := range t.members {
				walk(m.typ, append(slices.Clip(path), m.name), append(slices.Clip(within), t))
			}
		case (t.kind == union || t.kind == wrapper) && len(values) == 1:
			walk(values[0].typ, path, append(slices.Clip(within), t))
		case len(path) > 0:
			visit(path, t.columnType())
		}
	}
	walk(p.root.typ, nil, nil)
}

var columnKinds = map[kind]vector.Kind{
	boolean: vector.Bool, integer: vector.Int8, unsigned: vector.Int8, float: vector.Float8, double: vector.Float8,
	text: vector.Text, blob: vector.Text, enum: vector.Text, uuid: vector.Text, clock: vector.Text,
	date: vector.Date, instant: vector.Timestamptz, wall: vector.Timestamp,
}

func (t *typ) columnType() vector.Type {
	if t.kind == decimal && t.precision > 0 && t.precision <= math.MaxUint8 {
		return vector.Type{Kind: vector.Numeric, Precision: uint8(t.precision), Scale: uint8(t.scale)}
	}
	return columnKinds[t.kind].Type()
}
