package measure

import (
	"context"
	"strings"

	"livecube/cubing/calendar"
	"livecube/cubing/expr"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/internal/radix"
)

// Intersection gives the ids common to some sets. It ignores NULLs, and is NULL
// if there are no sets.
var Intersection = &Func{
	format:         "bitmap_intersect(%s)",
	IgnoresRepeats: true,
	result:         sameType,
	newAccumulator: func(arg vector.Type) Accumulator { return &intersecter{sets: vector.New(arg, 0)} },
}

func init() {
	define(overOne(Intersection, vector.Bitmap), "bitmap_intersect")
	define(intersectBy(func(z *calendar.Zone, ids *expr.Expr) (*expr.Expr, error) {
		return expr.Call(z, "bitmap_count", ids)
	}), "intersect_count")
	define(intersectBy(func(z *calendar.Zone, ids *expr.Expr) (*expr.Expr, error) {
		return expr.Cast(z, ids, vector.Type{Kind: vector.Array, Elem: ids.Type.Elem})
	}), "intersect_value")
}

// intersecter collects sets in one vector, which brings them to one dictionary,
// and intersects them when they have grown large.
type intersecter struct {
	groups   int
	sets     *vector.Vector // without NULLs
	owners   []uint32
	reduceAt int
}

// minReduce is how many bytes of sets may wait to be intersected.
const minReduce = 16 << 20

func (x *intersecter) Grow(groups int) { x.groups = groups }

func (x *intersecter) Size() int { return x.sets.Size() + 4*cap(x.owners) }

func (x *intersecter) Add(groups []uint32, in Input) error {
	return x.Merge(groups, in.Values, in.Arena)
}

func (x *intersecter) Merge(groups []uint32, sets *vector.Vector, _ *vector.Arena) error {
	for i, group := range groups {
		if x.add(group, sets, i); x.sets.Sets.Size() <= max(minReduce, x.reduceAt) {
			continue
		}
		reduced, err := x.State()
		if err != nil {
			return err
		}
		x.sets, x.owners, x.reduceAt = vector.New(sets.Type, 0), nil, 2*reduced.Sets.Size()
		for group := range reduced.Len {
			x.add(uint32(group), reduced, group)
		}
	}
	return nil
}

func (x *intersecter) add(group uint32, sets *vector.Vector, row int) {
	if !sets.IsNull(row) {
		x.sets.AppendFrom(sets, row)
		x.owners = append(x.owners, group)
	}
}

func (x *intersecter) State() (*vector.Vector, error) { return x.finish(context.Background()) }

func (x *intersecter) finish(ctx context.Context) (*vector.Vector, error) {
	rows, starts := radix.Group(radix.Sequence(len(x.owners)), x.owners, x.groups)
	common, err := x.sets.Sets.Intersections(ctx, rows, starts)
	nulls := nullsWhere(x.groups, func(group int) bool { return starts[group] == starts[group+1] })
	return &vector.Vector{Type: x.sets.Type, Len: x.groups, Nulls: nulls, Sets: common, Elems: x.sets.Elems}, err
}

// maxIntersected bounds the listed values, each of which is an aggregate of its
// own. It allows for every day of a year.
const maxIntersected = 512

// intersectBy defines f(id, column, values) as a function of the ids that occur
// with every one of the values. Each value's ids are a part, so that cuboids
// can give them.
func intersectBy(result func(*calendar.Zone, *expr.Expr) (*expr.Expr, error)) definition {
	return func(args arguments) (*Call, error) {
		if len(args.values) != 3 || (arguments{values: args.values[:1]}).only(idKinds...) == nil {
			return nil, nil
		}
		values, err := listedValues(args.zone, args.values[2])
		if values == nil {
			return nil, err
		}
		call := &Call{finish: func(parts []*expr.Expr) (*expr.Expr, error) {
			common, err := parts[0], error(nil)
			for i := 1; i < len(parts) && err == nil; i++ {
				common, err = expr.Call(args.zone, "bitmap_and", common, parts[i])
			}
			if err != nil {
				return nil, err
			}
			return result(args.zone, common)
		}}
		for i := range values.Len {
			filter, err := matches(args.zone, args.values[1], values.Slice(i, i+1))
			if err != nil {
				return nil, err
			}
			call.Parts = append(call.Parts, Aggregate{Func: IDs, Arg: args.values[0], Filter: filter})
		}
		return call, nil
	}
}

// listedValues returns the elements of a constant array, or nil if list is no
// array. An empty or NULL array gives one NULL, which matches no row.
func listedValues(z *calendar.Zone, list *expr.Expr) (_ *vector.Vector, err error) {
	if list.Type.Kind == vector.Text {
		if list, err = expr.Cast(z, list, vector.Type{Kind: vector.Array, Elem: vector.Text}); err != nil {
			return nil, err
		}
	}
	switch {
	case list.Type.Kind != vector.Array:
		return nil, nil
	case list.Op != expr.OpConst:
		return nil, fault.New(fault.NotSupported, "the values to intersect by must be constants, not %s", list)
	}
	from, to := int(list.Value.Offsets[0]), int(list.Value.Offsets[1])
	switch {
	case list.Value.IsNull(0) || from == to:
		return vector.Null(list.Type.Elem.Type()), nil
	case to-from > maxIntersected:
		return nil, fault.New(fault.LimitExceeded, "cannot intersect by %d values: the limit is %d", to-from, maxIntersected)
	}
	return list.Value.Elems.Slice(from, to), nil
}

// matches tests a column for one listed value. Text is read as the column's
// type, and 'a|b' means a, b or, in a text column, that very text.
func matches(z *calendar.Zone, column *expr.Expr, value *vector.Vector) (*expr.Expr, error) {
	if value.IsNull(0) {
		return expr.Bool(false), nil
	}
	if value.Type.Kind != vector.Text {
		return expr.Call(z, "=", column, expr.Const(value))
	}
	choices := strings.Split(value.Str(0), "|")
	if len(choices) == 1 {
		return expr.Call(z, "=", column, expr.Literal(choices[0]))
	}
	if column.Type.Kind == vector.Text {
		choices = append(choices, value.Str(0))
	}
	operands := []*expr.Expr{column}
	for _, choice := range choices {
		operands = append(operands, expr.Literal(choice))
	}
	return expr.Call(z, "in", operands...)
}
