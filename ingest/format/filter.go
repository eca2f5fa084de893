package format

import (
	"fmt"
	"slices"
)

// refuseValue refuses a row for one column's value. The filter can still judge
// the row if it does not use that column.
func (b *builder) refuseValue(row, column int, cause error) {
	_, refused := b.reasons[row]
	b.refuse(row, inColumn(b.cube.Columns[column].Name, cause))
	if b.filter != nil && !b.filter.Uses(column) {
		b.judgeable[row] = !refused || b.judgeable[row]
	} else {
		delete(b.judgeable, row)
	}
}

// applyFilter marks the records whose rows the source's filter does not want,
// bad or not: a topic may mix in events of quite another shape.
func (b *builder) applyFilter(records []Record) {
	b.filtered = b.filtered[:0]
	if b.filter != nil && len(records) > 0 && records[0].Envelope != nil {
		b.judge(records, 0, len(records), computeRows)
		clear(b.judgeable)
	}
}

// judge filters rows from to to, step rows at a time, and refuses those on which
// the filter fails.
func (b *builder) judge(records []Record, from, to, step int) {
	for lo := from; lo < to; lo += step {
		hi := min(lo+step, to)
		b.arena.Reset()
		wanted, err := b.filter.Select(b.batch.Slice(lo, hi), nil, &b.arena)
		if err != nil && hi-lo > 1 {
			b.judge(records, lo, hi, step/retryPieces)
			continue
		} else if err != nil {
			b.refuse(lo, fmt.Errorf("the filter: %w", err))
			continue
		}
		for row := lo; row < hi; row++ {
			if len(wanted) > 0 && int(wanted[0]) == row-lo {
				wanted = wanted[1:]
			} else if _, refused := b.reasons[row]; !refused || b.judgeable[row] {
				records[row].Filtered, b.filtered = true, append(b.filtered, row)
			}
		}
	}
}

// withoutFiltered takes the filtered rows out of the refused ones, and returns
// the rest, and all rows that do not survive. All are in ascending order.
func (b *builder) withoutFiltered(records []Record, refused []int) (rejected, dropped []int) {
	if len(b.filtered) == 0 {
		return refused, refused
	}
	rejected = slices.DeleteFunc(refused, func(row int) bool { return records[row].Filtered })
	b.filtered = append(b.filtered, rejected...)
	slices.Sort(b.filtered)
	return rejected, b.filtered
}
