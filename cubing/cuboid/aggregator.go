package cuboid

import (
	"context"

	"livecube/cubing/dict"
	"livecube/cubing/expr"
	"livecube/cubing/idset"
	"livecube/cubing/measure"
	"livecube/cubing/vector"
	"livecube/internal/memory"
)

// Aggregator groups rows by keys and keeps one accumulator for each aggregate.
// The rows may be raw or cells, as each batch's Recipe says. It serves one
// goroutine; parallel work has one each, and ends with Absorb.
type Aggregator struct {
	groups       *dict.Groups
	accumulators []measure.Accumulator
	meter        memory.Meter
	// orderings has, by column, the sorted ids of the only batch of a build.
	orderings map[int]*idset.Ordering
}

// NewAggregator returns an aggregator that charges its memory to account.
func NewAggregator(keys []*expr.Expr, aggregates []measure.Aggregate, account *memory.Account) *Aggregator {
	types := make([]vector.Type, len(keys))
	for i, key := range keys {
		types[i] = key.Type
	}
	a := &Aggregator{groups: dict.NewGroups(types), meter: memory.Meter{Account: account}}
	for _, aggregate := range aggregates {
		a.accumulators = append(a.accumulators, aggregate.NewAccumulator())
	}
	a.grow()
	return a
}

// Add folds in a batch. It keeps nothing that the arena owns.
func (a *Aggregator) Add(recipe *Recipe, batch *vector.Batch, arena *vector.Arena) error {
	keys, err := expr.EvalAll(recipe.keys, batch, arena)
	if err != nil {
		return err
	}
	groups := a.assign(keys, arena.Codes(batch.Len))
	for i := range recipe.feeds {
		err := a.feed(&recipe.feeds[i], groups, batch, arena)
		if err == nil && i%feedsPerCharge == feedsPerCharge-1 {
			err = a.charge()
		}
		if err != nil {
			return err
		}
	}
	return a.charge()
}

// feedsPerCharge keeps many aggregates of long values from all growing before
// the first is charged.
const feedsPerCharge = 8

func (a *Aggregator) assign(keys []*vector.Vector, groups []uint32) []uint32 {
	a.groups.Assign(keys, groups)
	a.grow()
	return groups
}

func (a *Aggregator) grow() {
	for _, accumulator := range a.accumulators {
		accumulator.Grow(a.groups.Len())
	}
}

func (a *Aggregator) feed(f *feed, groups []uint32, batch *vector.Batch, arena *vector.Arena) error {
	in := measure.Input{Arena: arena}
	if f.filter != nil {
		rows, err := f.filter.Select(batch, nil, arena)
		if err != nil || len(rows) == 0 {
			return err
		}
		passed := &vector.Batch{Len: len(rows), Cols: make([]*vector.Vector, len(batch.Cols))}
		for _, column := range f.columns {
			passed.Cols[column] = batch.Cols[column].Take(rows, arena)
		}
		groups, batch = vector.Gather(arena.Codes(len(rows)), groups, rows), passed
	} else if f.value != nil && f.value.Op == expr.OpColumn {
		in.Ordering = a.orderings[f.value.Index]
	}
	if f.state != none {
		return a.accumulators[f.into].Merge(groups, batch.Cols[f.state], arena)
	}
	if f.weight != none {
		in.Weights = batch.Cols[f.weight].Flatten(arena).Ints
	}
	var err error
	if f.value != nil {
		if in.Values, err = f.value.Eval(batch, arena); err != nil {
			return err
		}
	}
	if in.More, err = expr.EvalAll(f.more, batch, arena); err != nil {
		return err
	}
	return a.accumulators[f.into].Add(groups, in)
}

func (a *Aggregator) charge() error {
	size := a.groups.Size()
	for _, accumulator := range a.accumulators {
		size += accumulator.Size()
	}
	return a.meter.Set(size)
}

// Absorb folds in all that other holds, and uses it up.
func (a *Aggregator) Absorb(other *Aggregator) error {
	groups := a.assign(other.groups.Keys(), make([]uint32, other.groups.Len()))
	for i, accumulator := range a.accumulators {
		if err := measure.Absorb(accumulator, other.accumulators[i], groups); err != nil {
			return err
		}
	}
	other.meter.Release()
	return a.charge()
}

// Results returns a row for each group: its keys, then its aggregates' values.
func (a *Aggregator) Results(ctx context.Context) (*vector.Batch, error) {
	return a.output(func(from measure.Accumulator) (*vector.Vector, error) { return measure.Result(ctx, from) })
}

// States is Results with mergeable states in place of values.
func (a *Aggregator) States() (*vector.Batch, error) { return a.output(measure.Accumulator.State) }

func (a *Aggregator) output(column func(measure.Accumulator) (*vector.Vector, error)) (*vector.Batch, error) {
	out := &vector.Batch{Len: a.groups.Len(), Cols: a.groups.Keys()}
	for _, accumulator := range a.accumulators {
		values, err := column(accumulator)
		if err != nil {
			return nil, err
		}
		out.Cols = append(out.Cols, values)
	}
	return out, a.meter.Set(out.Size())
}
