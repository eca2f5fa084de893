package cuboid

import (
	"context"
	"slices"

	"livecube/cubing/calendar"
	"livecube/cubing/dict"
	"livecube/cubing/model"
	"livecube/cubing/vector"
	"livecube/internal/parallel"
	"livecube/internal/radix"
)

// NewDetail packs rows, one or more in any order, into a table of detail, and
// takes ownership of them.
func NewDetail(cube *model.Cube, rows *vector.Batch) *Table {
	held := make(Held, len(cube.Columns))
	for i, column := range cube.Columns {
		held[column.ID] = vector.Pack(rows.Cols[i])
	}
	table := Hold(nil, rows.Len, Span{}, held)
	if cube.Time != model.NoTime {
		times := rows.Cols[cube.Time].Ints
		table.Times, table.Unsorted = Span{slices.Min(times), slices.Max(times)}, !slices.IsSorted(times)
	}
	return table
}

// Gather reads parts of detail into one batch in time order.
func Gather(ctx context.Context, cube *model.Cube, parts []Part) (*vector.Batch, error) {
	concat := func(column int) (*vector.Vector, error) {
		arena := vector.BorrowArena().Until(ctx)
		defer arena.Return()
		pieces := make([]*vector.Vector, len(parts))
		for i, part := range parts {
			packed, err := part.Table.Columns.Column(ctx, cube.Columns[column].ID)
			if err != nil {
				return nil, err
			}
			pieces[i] = packed.Read(part.From, part.To, nil, arena)
		}
		return dict.Concat(cube.Columns[column].Type, pieces...), nil
	}

	rows := newBatch(cube, 0)
	var order []uint32
	if cube.Time != model.NoTime {
		times, err := concat(cube.Time)
		if err != nil {
			return nil, err
		}
		if rows.Cols[cube.Time] = times; !slices.IsSorted(times.Ints) {
			order = radix.Order(times.Ints)
		}
	}
	err := parallel.Each(ctx, len(cube.Columns), parallel.Cores(), func(_, column int) (err error) {
		if rows.Cols[column] == nil {
			if rows.Cols[column], err = concat(column); err != nil {
				return err
			}
		}
		if order != nil {
			rows.Cols[column] = AtRest(rows.Cols[column].Take(order, nil))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	rows.Len = rows.Cols[0].Len
	return rows, nil
}

// AtRest returns v in the form in which tables keep it: only text and ids are coded.
func AtRest(v *vector.Vector) *vector.Vector {
	if v.IsIDs() || v.Type.Kind == vector.Text {
		return v
	}
	return v.Flatten(nil)
}

// Bucket returns the values of a cube's time column that share a bucket with t.
func Bucket(cube *model.Cube, grain calendar.Grain, t int64) Span {
	switch cube.Columns[cube.Time].Type.Kind {
	case vector.Date:
		first, last := grain.Bucket(t*calendar.Day, calendar.UTC)
		return Span{calendar.FloorDiv(first, calendar.Day), calendar.FloorDiv(last, calendar.Day)}
	case vector.Timestamp:
		first, last := grain.Bucket(t, calendar.UTC)
		return Span{first, last}
	}
	first, last := grain.Bucket(t, cube.Zone)
	return Span{first, last}
}

// bucketed returns the first time of each time's bucket, as a coded vector. It
// is quick when equal buckets are together.
func bucketed(cube *model.Cube, grain calendar.Grain, times *vector.Vector) *vector.Vector {
	firsts, codes := vector.New(times.Type, 0), make([]uint32, times.Len)
	bucket := Span{First: 1}
	for i, t := range times.Ints {
		if t < bucket.First || t > bucket.Last {
			bucket = Bucket(cube, grain, t)
			firsts.AppendInt(bucket.First)
		}
		codes[i] = uint32(firsts.Len - 1)
	}
	return vector.Coded(firsts, codes)
}
