package cuboid

import (
	"slices"

	"livecube/cubing/expr"
	"livecube/cubing/measure"
	"livecube/cubing/model"
)

// Recipe says how one kind of batch feeds an Aggregator.
type Recipe struct {
	keys  []*expr.Expr
	feeds []feed
}

// none stands for no column.
const none = -1

// feed is one stream of input to an accumulator: stored states, or else values
// that may each stand for many rows.
type feed struct {
	into   int
	filter *expr.Expr
	state  int
	value  *expr.Expr
	more   []*expr.Expr
	weight int
	// columns are those that the state, the value and the weight come from.
	columns []int
}

// RowRecipe aggregates raw rows.
func RowRecipe(keys []*expr.Expr, aggregates []measure.Aggregate) *Recipe {
	return newRecipe(keys, aggregates, measure.Aggregate.Branches, rowFeed)
}

func rowFeed(a measure.Aggregate) feed {
	return feed{filter: a.Filter, value: a.Arg, more: a.More, state: none, weight: none}
}

// cellRecipe aggregates the cells of any cuboid that has the dimensions that
// the recipe uses. An aggregate comes from a stored state if there is one, and
// else from its argument, weighted by the cells' counts. It returns nil if an
// aggregate needs raw rows.
func cellRecipe(cube *model.Cube, keys []*expr.Expr, aggregates []measure.Aggregate) *Recipe {
	if slices.ContainsFunc(aggregates, func(a measure.Aggregate) bool { return a.Func.NeedsRows }) {
		return nil
	}
	split := func(a measure.Aggregate) []measure.Aggregate {
		if Stores(cube, a) {
			return []measure.Aggregate{a}
		}
		return a.Branches()
	}
	return newRecipe(keys, aggregates, split, func(branch measure.Aggregate) feed {
		if state, filter := findState(cube, branch); state != none {
			return feed{filter: filter, state: len(cube.Columns) + state, weight: none}
		}
		f := rowFeed(branch)
		if !branch.Func.IgnoresRepeats {
			f.weight = len(cube.Columns) // count(*) is the first state
		}
		return f
	})
}

func newRecipe(keys []*expr.Expr, aggregates []measure.Aggregate,
	split func(measure.Aggregate) []measure.Aggregate, source func(measure.Aggregate) feed,
) *Recipe {
	r := &Recipe{keys: keys}
	for into, aggregate := range aggregates {
		for _, branch := range split(aggregate) {
			f := source(branch)
			f.into = into
			f.columns = slices.DeleteFunc(append(slices.Clone(f.value.Columns()), f.state, f.weight), func(c int) bool { return c == none })
			for _, more := range f.more {
				f.columns = append(f.columns, more.Columns()...)
			}
			r.feeds = append(r.feeds, f)
		}
	}
	return r
}

// findState returns the state that holds an aggregate and the most of its
// filter, with the rest of the filter.
func findState(cube *model.Cube, want measure.Aggregate) (state int, filter *expr.Expr) {
	state = none
	var left []*expr.Expr
	for i, stored := range cube.States {
		if stored.Func != want.Func && stored.Func != want.Func.Stored {
			continue
		}
		if branches := stored.Branches(); len(branches) == 1 && !expr.Equal(stored.Arg, want.Arg) {
			stored.Aggregate = branches[0]
		}
		if !expr.Equal(stored.Arg, want.Arg) || !slices.EqualFunc(stored.More, want.More, expr.Equal) {
			continue
		}
		rest, ok := without(expr.Conjuncts(want.Filter), expr.Conjuncts(stored.Filter))
		if ok && (state == none || len(rest) < len(left) || len(rest) == len(left) && stored.Func == want.Func) {
			state, left = i, rest
		}
	}
	return state, expr.And(left...)
}

// Stores reports whether a cube's cells keep a state that gives an aggregate,
// once they are filtered.
func Stores(cube *model.Cube, aggregate measure.Aggregate) bool {
	state, _ := findState(cube, aggregate)
	return state != none
}

// without removes some conjuncts from all, and reports whether it had each.
func without(all, some []*expr.Expr) ([]*expr.Expr, bool) {
	for _, conjunct := range some {
		i := slices.IndexFunc(all, func(e *expr.Expr) bool { return expr.Equal(e, conjunct) })
		if i < 0 {
			return nil, false
		}
		all = slices.Concat(all[:i], all[i+1:])
	}
	return all, true
}

// exprs lists what the recipe evaluates.
func (r *Recipe) exprs() []*expr.Expr {
	all := slices.Clone(r.keys)
	for _, f := range r.feeds {
		all = append(append(all, f.filter, f.value), f.more...)
	}
	return slices.DeleteFunc(all, func(e *expr.Expr) bool { return e == nil })
}

// columns lists, once each, the columns that a batch must have.
func (r *Recipe) columns() []int {
	var all []int
	for _, key := range r.keys {
		all = append(all, key.Columns()...)
	}
	for _, f := range r.feeds {
		all = append(append(all, f.columns...), f.filter.Columns()...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}
