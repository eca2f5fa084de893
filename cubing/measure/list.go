package measure

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"livecube/cubing/expr"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// ArrayAgg makes an array of a group's values, NULLs included, in the order in
// which one accumulator was fed them. It gives NULL for a group with no rows.
var ArrayAgg = gathering{output: arrays}.newFunc("array_agg(%s)", arrayOf)

func arrayOf(arg vector.Type) vector.Type { return vector.Type{Kind: vector.Array, Elem: arg.Kind} }

func text(vector.Type) vector.Type { return vector.Text.Type() }

func init() {
	define(defineArrayAgg, "array_agg")
	define(defineStringAgg, "string_agg")
	define(defineAnyValue, "any_value")
}

func defineArrayAgg(args arguments) (*Call, error) {
	switch arg := args.only(); {
	case arg == nil:
		return nil, nil
	case arg.Type.Kind == vector.Array || arg.Type.Kind == vector.Bitmap:
		return nil, fault.New(fault.NotSupported, "array_agg of %s is not supported yet", arg.Type)
	case !args.distinct && len(args.order) == 0:
		return single(Aggregate{Func: ArrayAgg, Arg: arg}), nil
	}
	part := args.inOrder("array_agg", arrayOf, arrays)
	part.Func.NeedsRows = true // for the NULLs
	return single(part), nil
}

func defineStringAgg(args arguments) (*Call, error) {
	if len(args.values) != 2 || args.values[0].Type.Kind != vector.Text || args.values[1].Type.Kind != vector.Text {
		return nil, nil
	}
	return args.skippingNulls(args.inOrder("string_agg", text, joined))
}

// defineAnyValue takes the least value, so that it is the same from every layer.
func defineAnyValue(args arguments) (*Call, error) {
	switch arg := args.only(); {
	case arg == nil || arg.Type.Kind == vector.Bitmap:
		return nil, nil
	case len(args.order) == 0:
		return single(Aggregate{Func: Min, Arg: arg}), nil
	}
	return args.skippingNulls(args.inOrder("any_value", sameType, firsts))
}

func (a arguments) skippingNulls(part Aggregate) (call *Call, err error) {
	part.Filter, err = expr.Call(a.zone, "is not null", part.Arg)
	return single(part), err
}

// inOrder makes the aggregate that hands output the rows of a call's arguments,
// with its DISTINCT and ORDER BY applied.
func (a arguments) inOrder(name string, result func(vector.Type) vector.Type, output func(context.Context, *groupedRows) (*vector.Vector, error)) Aggregate {
	g, columns := gathering{distinct: a.distinct, output: output}, slices.Clone(a.values)
	var shown, shownOrder []string
	for i := range columns {
		shown = append(shown, fmt.Sprintf("%%[%d]s", i+1))
	}
	for _, item := range a.order {
		column := slices.IndexFunc(columns, item.equals)
		if column < 0 {
			column, columns = len(columns), append(columns, item.value)
		}
		g.order = append(g.order, sortKey{column, item.direction})
		shownOrder = append(shownOrder, fmt.Sprintf("%%[%d]s%s", column+1, item.direction))
	}
	format := strings.Join(shown, ", ")
	if a.distinct { // PostgreSQL finds the repeats by sorting, and users rely on the order
		for column := range columns {
			g.order = append(g.order, sortKey{column: column})
		}
		format = "DISTINCT " + format
	}
	if len(shownOrder) > 0 {
		format += " ORDER BY " + strings.Join(shownOrder, ", ")
	}
	g.more = typesOf(columns[1:])
	return Aggregate{Func: g.newFunc(name+"("+format+")", result), Arg: columns[0], More: columns[1:]}
}

func arrays(ctx context.Context, r *groupedRows) (*vector.Vector, error) {
	values := r.columns[0]
	out := &vector.Vector{Type: arrayOf(values.Type), Len: r.groups(), Offsets: r.starts}
	out.Elems = vector.New(out.Type.Elem.Type(), len(r.order))
	for rows := range slices.Chunk(r.order, pagePairs) {
		if out.Elems.AppendAll(values.Take(rows, nil)); ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
	out.Nulls = nullsWhere(out.Len, func(group int) bool { return len(r.of(group)) == 0 })
	return out, nil
}

// joined puts each row's delimiter, if it is not NULL, before its value.
func joined(ctx context.Context, r *groupedRows) (*vector.Vector, error) {
	out := vector.New(vector.Text.Type(), r.groups())
	put := func(column *vector.Vector, i uint32) {
		if flat, row := column.Resolve(int(i)); !flat.IsNull(row) {
			out.Bytes = append(out.Bytes, flat.Text(row)...)
		}
	}
	err := r.each(ctx, func(rows []uint32) {
		if len(rows) == 0 {
			out.AppendNull()
			return
		}
		put(r.columns[0], rows[0])
		for _, row := range rows[1:] {
			put(r.columns[1], row)
			put(r.columns[0], row)
		}
		out.EndText()
	})
	return out, err
}

func firsts(ctx context.Context, r *groupedRows) (*vector.Vector, error) {
	out := vector.New(r.columns[0].Type, r.groups())
	return out, r.each(ctx, func(rows []uint32) {
		if len(rows) == 0 {
			out.AppendNull()
		} else {
			out.AppendFrom(r.columns[0], int(rows[0]))
		}
	})
}
