package cuboid

import (
	"context"
	"math"

	"livecube/cubing/calendar"
	"livecube/cubing/model"
)

// RowsIn counts the rows of parts.
func RowsIn(parts []Part) int {
	rows := 0
	for _, part := range parts {
		rows += part.To - part.From
	}
	return rows
}

// CutRows splits parts after their first n rows.
func CutRows(parts []Part, n int) (first, rest []Part) {
	for _, part := range parts {
		taken := min(n, part.To-part.From)
		first, rest = cutAt(first, rest, part, part.From+taken)
		n -= taken
	}
	return first, rest
}

// CutPeriod splits parts of sorted detail after the first bucket of a grain in
// which they have rows.
func CutPeriod(ctx context.Context, cube *model.Cube, parts []Part, grain calendar.Grain) (first, rest []Part, err error) {
	earliest := int64(math.MaxInt64)
	for _, part := range parts {
		times, _, err := timeBounds(ctx, cube, part.Table)
		if err != nil {
			return nil, nil, err
		}
		earliest = min(earliest, times.Int(part.From))
	}
	period := Bucket(cube, grain, earliest)
	for _, part := range parts {
		inside, err := Within(ctx, cube, part.Table, period)
		if err != nil {
			return nil, nil, err
		}
		first, rest = cutAt(first, rest, part, min(max(inside.To, part.From), part.To))
	}
	return first, rest, nil
}

func cutAt(first, rest []Part, part Part, row int) (_, _ []Part) {
	if row > part.From {
		first = append(first, Part{part.Table, part.From, row})
	}
	if row < part.To {
		rest = append(rest, Part{part.Table, row, part.To})
	}
	return first, rest
}
