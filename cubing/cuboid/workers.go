package cuboid

import (
	"context"

	"livecube/cubing/expr"
	"livecube/cubing/measure"
	"livecube/cubing/vector"
	"livecube/internal/memory"
	"livecube/internal/parallel"
)

// Workers aggregates on all cores, with an Aggregator for each that takes part.
type Workers struct {
	aggregators []*Aggregator
	fresh       func() *Aggregator
}

// NewWorkers returns workers that charge their memory to account until Release.
func NewWorkers(keys []*expr.Expr, aggregates []measure.Aggregate, account *memory.Account) *Workers {
	w := &Workers{
		aggregators: make([]*Aggregator, parallel.Cores()),
		fresh:       func() *Aggregator { return NewAggregator(keys, aggregates, account) },
	}
	w.aggregators[0] = w.fresh()
	return w
}

// Add folds in a batch. Calls with one worker number must not overlap.
func (w *Workers) Add(worker int, recipe *Recipe, batch *vector.Batch, arena *vector.Arena) error {
	if w.aggregators[worker] == nil {
		w.aggregators[worker] = w.fresh()
	}
	return w.aggregators[worker].Add(recipe, batch, arena)
}

// Results merges the workers' groups, and returns a row for each: its keys, then
// its aggregates' values.
func (w *Workers) Results(ctx context.Context) (*vector.Batch, error) {
	all := w.aggregators[0]
	for _, a := range w.aggregators[1:] {
		if a == nil {
			continue
		}
		if a.groups.Len() > all.groups.Len() {
			all, a = a, all
		}
		if err := all.Absorb(a); err != nil {
			return nil, err
		}
	}
	return all.Results(ctx)
}

// Release gives back the workers' memory, the results' included.
func (w *Workers) Release() {
	for _, a := range w.aggregators {
		if a != nil {
			a.meter.Release()
		}
	}
}
