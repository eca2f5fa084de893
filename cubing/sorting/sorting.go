// Package sorting orders the rows of vectors as ORDER BY does.
package sorting

import (
	"context"
	"encoding/binary"
	"math"
	"slices"

	"livecube/cubing/dict"
	"livecube/cubing/vector"
	"livecube/internal/radix"
)

// Sorter orders rows by some columns. It sorts many rows by the ranks of one
// key, in linear time, and turns to the next key only within ties.
type Sorter []Column

// Column is one key of a sort.
type Column struct {
	Values           *vector.Vector
	Desc, NullsFirst bool
}

const (
	// comparedRows is the most rows that are quicker to sort by comparison.
	comparedRows = 96
	// BytesPerRow is the scratch memory of a sort.
	BytesPerRow = 40
)

// Order returns the first top of n rows.
func (s Sorter) Order(ctx context.Context, n, top int) ([]uint32, error) {
	rows := radix.Sequence(n)
	return rows[:top], s.Sort(ctx, rows, top)
}

// Sort puts at least the first top of rows in their places.
func (s Sorter) Sort(ctx context.Context, rows []uint32, top int) error {
	if len(s) == 0 || top <= 0 {
		return nil
	}
	if len(rows) <= comparedRows {
		slices.SortFunc(rows, func(a, b uint32) int { return s.Compare(int(a), int(b)) })
		return nil
	}
	first, rest := s[0], s[1:]
	valued, nulls, offset := first.separateNulls(rows)
	ranks, err := first.ranks(ctx, valued)
	if err != nil {
		return err
	}
	order := radix.Order(ranks)
	copy(valued, vector.Gather(make([]uint32, len(order)), valued, order))
	for from, to := 0, 0; from < len(order) && offset+from < top && len(rest) > 0; from = to {
		for to++; to < len(order) && ranks[order[to]] == ranks[order[from]]; to++ {
		}
		if err := rest.Sort(ctx, valued[from:to], top-offset-from); err != nil {
			return err
		}
	}
	if !first.NullsFirst {
		top -= len(valued)
	}
	if err := rest.Sort(ctx, nulls, top); err != nil {
		return err
	}
	return context.Cause(ctx)
}

// Compare orders two rows.
func (s Sorter) Compare(a, b int) int {
	for i := range s {
		if order := s[i].compare(s[i].Values, a, b); order != 0 {
			return order
		}
	}
	return 0
}

// compare orders row a of other and row b of the column.
func (c *Column) compare(other *vector.Vector, a, b int) int {
	order, reverse := vector.Compare(other, a, c.Values, b), c.Desc
	if c.Desc != c.NullsFirst && (other.IsNull(a) || c.Values.IsNull(b)) {
		reverse = c.NullsFirst
	}
	if reverse {
		return -order
	}
	return order
}

// NotAfter returns the rows of other that do not sort after one of the column's.
func (c *Column) NotAfter(other *vector.Vector, row int, arena *vector.Arena) []uint32 {
	rows := arena.Codes(other.Len)[:0]
	if v := c.Values; isNarrow(other) && isNarrow(v) && other.Nulls == nil && other.Scale == v.Scale && !v.IsNull(row) {
		flip := -int64(vector.Bit(c.Desc))
		bound := v.Ints[row] ^ flip
		for i, value := range other.Ints {
			if value^flip <= bound {
				rows = append(rows, uint32(i))
			}
		}
		return rows
	}
	for i := range other.Len {
		if c.compare(other, i, row) <= 0 {
			rows = append(rows, uint32(i))
		}
	}
	return rows
}

func isNarrow(v *vector.Vector) bool { return v.IsFlat() && v.Holder() == vector.InInts }

// separateNulls moves the NULLs to their end of rows. The others start at offset.
func (c *Column) separateNulls(rows []uint32) (valued, nulls []uint32, offset int) {
	cut := 0
	for i, row := range rows {
		if c.Values.IsNull(int(row)) == c.NullsFirst {
			rows[cut], rows[i] = row, rows[cut]
			cut++
		}
	}
	if c.NullsFirst {
		return rows[cut:], rows[:cut], cut
	}
	return rows[:cut], rows[cut:], 0
}

// ranks returns integers that sort as the rows, which are not NULL, do.
func (c *Column) ranks(ctx context.Context, rows []uint32) ([]int64, error) {
	values, ranks := c.Values.Take(rows, nil), make([]int64, len(rows))
	switch {
	case isNarrow(values):
		ranks = values.Ints
	case values.IsFlat() && values.Holder() == vector.InFloats:
		for i, x := range values.Floats {
			if ranks[i] = math.MaxInt64; !math.IsNaN(x) {
				bits := int64(math.Float64bits(x + 0)) // adding 0 turns -0 into 0
				ranks[i] = bits ^ bits>>63&math.MaxInt64
			}
		}
	default:
		distinct, codes := dict.NewGroups([]vector.Type{values.Type}), make([]uint32, len(rows))
		distinct.Assign([]*vector.Vector{values}, codes)
		byCode, err := rankDistinct(ctx, distinct.Keys()[0])
		if err != nil {
			return nil, err
		}
		vector.Gather(ranks, byCode, codes)
	}
	if c.Desc {
		for i := range ranks {
			ranks[i] = ^ranks[i]
		}
	}
	return ranks, nil
}

// rankDistinct sorts values that all differ, and returns each one's place.
func rankDistinct(ctx context.Context, values *vector.Vector) ([]int64, error) {
	order := radix.Sequence(values.Len)
	if values.Type.Kind == vector.Text {
		sortTexts(ctx, values, order, 0)
	} else {
		sortCompared(ctx, values, order)
	}
	ranks := make([]int64, values.Len)
	for rank, row := range order {
		ranks[row] = int64(rank)
	}
	return ranks, context.Cause(ctx)
}

// sortCompared gives up, leaving rows in any order, once ctx has ended.
func sortCompared(ctx context.Context, values *vector.Vector, rows []uint32) {
	slices.SortFunc(rows, func(a, b uint32) int {
		if ctx.Err() != nil {
			return 0
		}
		return vector.Compare(values, int(a), values, int(b))
	})
}

// sortTexts sorts texts that share their first depth bytes by the next seven.
func sortTexts(ctx context.Context, values *vector.Vector, rows []uint32, depth int) {
	const step, maxDepth = 7, 10 * 7
	if len(rows) <= comparedRows || depth >= maxDepth {
		sortCompared(ctx, values, rows)
		return
	}
	prefixes := make([]int64, len(rows))
	for i, row := range rows {
		flat, at := values.Resolve(int(row))
		var word [8]byte
		if text := flat.Text(at); len(text) > depth {
			copy(word[1:], text[depth:])
		}
		prefixes[i] = int64(binary.BigEndian.Uint64(word[:]))
	}
	order := radix.Order(prefixes)
	copy(rows, vector.Gather(make([]uint32, len(rows)), rows, order))
	for from, to := 0, 0; from < len(rows) && ctx.Err() == nil; from = to {
		for to++; to < len(rows) && prefixes[order[to]] == prefixes[order[from]]; to++ {
		}
		sortTexts(ctx, values, rows[from:to], depth+step)
	}
}
