package sql

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"livecube/cubing/expr"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/serving/plan"
)

// PostgreSQL's limits.
const (
	maxGroupingSets = 4096
	maxCubeItems    = 12
	maxGroupingArgs = 31
)

var errTooManySets = fault.New(fault.TooComplex, "too many grouping sets present (maximum %d)", maxGroupingSets)

// keyBinder binds an expression of GROUP BY, and returns the key's column.
type keyBinder func(*ast.Node) (*expr.Expr, error)

// groupingSets returns the key columns of each set that a GROUP BY stands for.
func (k *block) groupingSets(stmt *ast.SelectStmt, bind keyBinder) ([]plan.Set, error) {
	sets := []plan.Set{nil}
	for _, item := range stmt.GroupClause {
		choices, err := expandSet(item, bind)
		if err != nil {
			return nil, err
		}
		if sets, err = product(sets, choices); err != nil {
			return nil, err
		}
	}
	if stmt.GroupDistinct {
		slices.SortFunc(sets, slices.Compare)
		sets = slices.CompactFunc(sets, slices.Equal)
	}
	return sets, nil
}

func product(a, b []plan.Set) (sets []plan.Set, err error) {
	if len(a)*len(b) > maxGroupingSets {
		return nil, errTooManySets
	}
	for _, first := range a {
		for _, second := range b {
			sets = append(sets, first.Plus(second))
		}
	}
	return sets, nil
}

func expandSet(item *ast.Node, bind keyBinder) ([]plan.Set, error) {
	set := item.GetGroupingSet()
	if set == nil {
		keys, err := keysOf(item, bind)
		return []plan.Set{keys}, err
	}
	if set.Kind == ast.GroupingSetKind_GROUPING_SET_CUBE && len(set.Content) > maxCubeItems {
		return nil, fault.New("54011", "CUBE is limited to %d elements", maxCubeItems)
	}
	var sets []plan.Set
	if set.Kind != ast.GroupingSetKind_GROUPING_SET_SETS {
		sets = []plan.Set{nil}
	}
	for _, member := range set.Content {
		inner, err := expandSet(member, bind)
		switch {
		case err != nil:
		case set.Kind == ast.GroupingSetKind_GROUPING_SET_ROLLUP:
			sets = slices.Insert(sets, 0, sets[0].Plus(inner[0]))
		case set.Kind == ast.GroupingSetKind_GROUPING_SET_CUBE:
			sets, err = product(sets, []plan.Set{inner[0], nil})
		default:
			sets, err = product(append(sets, inner...), []plan.Set{nil})
		}
		if err != nil {
			return nil, err
		}
	}
	return sets, nil
}

// keysOf binds one expression, or those in brackets.
func keysOf(item *ast.Node, bind keyBinder) (keys plan.Set, err error) {
	row := item.GetRowExpr()
	if row == nil || row.RowFormat != ast.CoercionForm_COERCE_IMPLICIT_CAST {
		key, err := bind(item)
		return plan.Used(key), err
	}
	for _, arg := range row.Args {
		more, err := keysOf(arg, bind)
		if err != nil {
			return nil, err
		}
		keys = keys.Plus(more)
	}
	return keys, nil
}

// grouping is a call of GROUPING.
type grouping struct {
	col      *expr.Expr
	args     []*expr.Expr
	location int32
}

func (k *block) grouping(call *ast.GroupingFunc, c clause) (*expr.Expr, error) {
	switch {
	case !c.aggregates:
		return nil, k.errorAt(call.Location, fault.Grouping, "grouping operations are not allowed in %s", c.name)
	case len(call.Args) > maxGroupingArgs:
		return nil, k.errorAt(call.Location, "54023", "GROUPING must have fewer than %d arguments", maxGroupingArgs+1)
	}
	g := grouping{col: k.query.NewColumn("grouping", vector.Int4.Type()), location: call.Location}
	for _, arg := range call.Args {
		value, err := k.in(insideAggCall).Bind(arg)
		if err != nil {
			return nil, err
		}
		g.args = append(g.args, value)
	}
	if i := slices.IndexFunc(k.groupings, func(other grouping) bool { return slices.EqualFunc(other.args, g.args, expr.Equal) }); i >= 0 {
		return k.groupings[i].col, nil
	}
	k.groupings = append(k.groupings, g)
	return g.col, nil
}

// aggregate returns the groups of all sets, given the aggregate by all keys.
// Each set is an aggregate of its own, so that each finds its best cuboid.
func (g groups) aggregate(all *plan.Aggregate, sets []plan.Set) (plan.Node, error) {
	if len(sets) == 1 && len(g.groupings) == 0 {
		return all, nil
	}
	all.Input = g.query.Repeatable(all.Input)
	union := &plan.Union{Cols: all.Outputs()}
	for i := range g.keys { // unlike the input's columns, these may be NULL
		g.keys[i].Col = g.query.Like(g.keys[i].Col)[0]
		union.Cols[i] = g.keys[i].Col
	}
	for _, call := range g.groupings {
		union.Cols = append(union.Cols, call.col)
	}
	for _, set := range sets {
		node, _ := g.query.Clone(all)
		branch := node.(*plan.Aggregate)
		from, keys := branch.Outputs(), branch.Keys
		branch.Keys = nil
		for i, key := range keys {
			if set.Has(all.Keys[i].Col.Index) {
				branch.Keys = append(branch.Keys, key)
			} else {
				from[i] = expr.Null(key.Col.Type)
			}
		}
		for _, call := range g.groupings {
			mask, err := g.mask(call, all.Keys, set)
			if err != nil {
				return nil, err
			}
			from = append(from, mask)
		}
		union.Add(branch, from...)
		if err := g.query.Check(); err != nil {
			return nil, err
		}
	}
	return union, nil
}

// mask returns a call's value in one set: a bit for each argument that it lacks.
func (g groups) mask(call grouping, keys []plan.Def, set plan.Set) (*expr.Expr, error) {
	var mask int64
	for _, arg := range call.args {
		i := slices.IndexFunc(keys, func(key plan.Def) bool { return expr.Equal(key.Expr, arg) })
		if i < 0 {
			return nil, g.errorAt(call.location, fault.Grouping, "arguments to GROUPING must be grouping expressions of the associated query level")
		}
		mask = mask<<1 | int64(vector.Bit(!set.Has(keys[i].Col.Index)))
	}
	return expr.Const(vector.OfInts(call.col.Type, mask)), nil
}
