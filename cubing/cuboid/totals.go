package cuboid

import (
	"context"
	"slices"

	"livecube/cubing/calendar"
	"livecube/cubing/model"
	"livecube/internal/parallel"
)

// A cuboid is rolled up over all of a segment's time if it has minTotalledCells,
// so that reading it takes time, and that leaves under 1/minShrink of them.
const (
	minTotalledCells = 4096
	minShrink        = 4
)

// Totals rolls a segment's cuboids up over all of its time, where that pays.
func (b *Builder) Totals(ctx context.Context, cuboids []*Table) ([]*Table, error) {
	var inputs []*Table
	for _, table := range cuboids {
		outdoes := func(other *Table) bool {
			return other.Shape.Grain > table.Shape.Grain && slices.Equal(other.Shape.By, table.Shape.By)
		}
		if table.Shape.Grain != calendar.NoGrain && table.Rows >= minTotalledCells && !slices.ContainsFunc(cuboids, outdoes) {
			inputs = append(inputs, table)
		}
	}
	totals := make([]*Table, len(inputs))
	err := parallel.Each(ctx, len(inputs), parallel.Cores(), func(_, i int) error {
		shape := model.Shape{Grain: calendar.NoGrain, By: inputs[i].Shape.By}
		cells, err := b.countCells(ctx, shape, inputs[i])
		if err == nil && cells*minShrink <= inputs[i].Rows {
			totals[i], err = b.RollUp(ctx, shape, inputs[i])
		}
		return err
	})
	return slices.DeleteFunc(totals, func(t *Table) bool { return t == nil }), err
}

// countCells is far cheaper than RollUp, as it leaves the states alone.
func (b *Builder) countCells(ctx context.Context, shape model.Shape, input *Table) (int, error) {
	recipe := &Recipe{keys: b.keys(shape)}
	batch, err := b.cells(ctx, input, shape.Grain, recipe.columns())
	if err != nil {
		return 0, err
	}
	a := NewAggregator(recipe.keys, nil, nil)
	err = a.Add(recipe, batch, nil)
	return a.groups.Len(), err
}
