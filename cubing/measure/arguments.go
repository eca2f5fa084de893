package measure

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"livecube/cubing/calendar"
	"livecube/cubing/expr"
	"livecube/cubing/expr/builtin"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// arguments are what a definition is called with.
type arguments struct {
	values []*expr.Expr // none for (*)
	// written has the values before untyped literals became text.
	written []*expr.Expr
	// order is the ORDER BY inside the call, which most functions ignore, or its WITHIN GROUP.
	order []orderItem
	// row says that the values are the fields of one ROW.
	row, distinct bool
	zone          *calendar.Zone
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
	switch part := (Aggregate{Func: f, Arg: arg}); {
	case !a.distinct || f.IgnoresRepeats:
		return part
	case distinctOf[f] == nil:
		return part.onceEach()
	}
	return Aggregate{Func: distinctOf[f], Arg: arg}
}

// mismatch says that no function of some name takes the arguments.
func (a arguments) mismatch(name string) error {
	var types []string
	for _, arg := range a.written {
		types = append(types, builtin.TypeName(arg.Type))
	}
	for i := 0; orderedSets[name] && i < len(a.order); i++ {
		types = append(types, builtin.TypeName(a.order[i].value.Type))
	}
	return fault.New(fault.UndefinedFunction, "function %s(%s) does not exist", name, strings.Join(types, ", ")).
		WithHint("No function matches the given name and argument types. You might need to add explicit type casts.")
}

// direction is the way in which one key sorts.
type direction struct{ desc, nullsFirst bool }

func (d direction) String() string {
	switch {
	case d.desc && d.nullsFirst:
		return " DESC"
	case d.desc:
		return " DESC NULLS LAST"
	case d.nullsFirst:
		return " NULLS FIRST"
	}
	return ""
}

// orderItem is a key of the ORDER BY inside a call, or of its WITHIN GROUP.
type orderItem struct {
	value *expr.Expr
	direction
}

func (o orderItem) equals(e *expr.Expr) bool { return expr.Equal(o.value, e) }

func bindArguments(b *expr.Binder, node *ast.FuncCall) (arguments, error) {
	args, list := arguments{distinct: node.AggDistinct, zone: b.Zone}, node.Args
	if len(list) == 1 && len(list[0].GetRowExpr().GetArgs()) > 0 && nameOf(node) == "count" {
		args.row, list = true, list[0].GetRowExpr().Args
	}
	for _, arg := range list {
		bound, err := b.Bind(arg)
		if err != nil {
			return args, err
		}
		args.written, args.values = append(args.written, bound), append(args.values, expr.Resolved(bound))
	}
	for _, by := range node.AggOrder {
		item, err := bindOrderItem(b, by.GetSortBy())
		if err != nil {
			return args, err
		}
		if args.distinct && !slices.ContainsFunc(args.values, item.equals) {
			return args, fault.New(fault.InvalidColumnReference, "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list")
		}
		args.order = append(args.order, item)
	}
	return args, nil
}

var errBitmapKey = fault.New(fault.UndefinedFunction, "could not identify an ordering operator for type bitmap")

func bindOrderItem(b *expr.Binder, by *ast.SortBy) (item orderItem, err error) {
	if item.value, err = b.Bind(by.Node); err != nil {
		return item, err
	}
	if item.value = expr.Resolved(item.value); isBitmap(item.value) {
		return item, errBitmapKey
	}
	item.desc = by.SortbyDir == ast.SortByDir_SORTBY_DESC
	if by.SortbyDir == ast.SortByDir_SORTBY_USING {
		operator := by.UseOp[len(by.UseOp)-1].GetString_().GetSval()
		if item.desc = operator == ">"; !item.desc && operator != "<" {
			return item, fault.New(fault.WrongObjectType, "operator %s is not a valid ordering operator", operator)
		}
	}
	item.nullsFirst = by.SortbyNulls == ast.SortByNulls_SORTBY_NULLS_FIRST || item.desc && by.SortbyNulls != ast.SortByNulls_SORTBY_NULLS_LAST
	return item, nil
}

func isBitmap(e *expr.Expr) bool { return e.Type.Kind == vector.Bitmap }

// as casts argument i to a kind, if it is an untyped literal or has one of
// some kinds. Otherwise it returns nil.
func (a arguments) as(i int, kind vector.Kind, from ...vector.Kind) (*expr.Expr, error) {
	if has := a.written[i].Type.Kind; has != kind && has != vector.Unknown && !slices.Contains(from, has) {
		return nil, nil
	}
	return expr.Cast(a.zone, a.written[i], kind.Type())
}

// float is as for a parameter of type double precision.
func (a arguments) float(i int) (*expr.Expr, error) { return a.as(i, vector.Float8, numbers...) }

// formula binds SQL in which a, b, c and so on stand for values.
func formula(zone *calendar.Zone, sql string, values ...*expr.Expr) (*expr.Expr, error) {
	tree, err := expr.ParseExpression(sql)
	if err != nil {
		return nil, err
	}
	b := expr.Binder{Zone: zone, Column: func(names []string, _ int32) (*expr.Expr, error) { return values[names[0][0]-'a'], nil }}
	return b.Bind(tree)
}
