package exec

import (
	"context"

	"livecube/cubing/sorting"
	"livecube/cubing/vector"
	"livecube/serving/plan"
)

// sorter orders rows by the values of a plan's sort keys.
type sorter struct{ columns sorting.Sorter }

const sortBytesPerRow = sorting.BytesPerRow

func newSorter(keys []plan.SortKey, values []*vector.Vector) sorter {
	s := sorter{columns: make(sorting.Sorter, len(keys))}
	for i, key := range keys {
		s.columns[i] = sorting.Column{Values: values[i], Desc: key.Desc, NullsFirst: key.NullsFirst}
	}
	return s
}

func (s sorter) order(ctx context.Context, n, top int) ([]uint32, error) {
	return s.columns.Order(ctx, n, top)
}

func (s sorter) sort(ctx context.Context, rows []uint32, top int) error {
	return s.columns.Sort(ctx, rows, top)
}

func (s sorter) compare(a, b int) int { return s.columns.Compare(a, b) }
