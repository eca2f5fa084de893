package segments

import (
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"livecube/cubing/calendar"
	"livecube/cubing/cuboid"
	"livecube/cubing/model"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/segments/ids"
)

const (
	// A cuboid is reported at crowdedPercent cells for a hundred events, but only
	// from crowdedRows events on: any cuboid of a few has about a cell for each.
	crowdedPercent = 90
	crowdedRows    = 500_000
	// wideYears is more than event times span, unless some are wrong.
	wideYears = 30
	// nearlyFullPercent of their memory leaves time to act on the id dictionaries.
	nearlyFullPercent = 80
)

// Warnings lists what in the table's data is costly, each with the way out.
func (v *View) Warnings() []*fault.Error {
	cube, segments := v.Table.Cube(), v.Segments()
	return slices.Concat(v.Table.dictionaryWarnings(), crowdedCuboids(cube, segments), wideTimes(cube, segments))
}

func (t *Table) dictionaryWarnings() []*fault.Error {
	pool := t.store.options.Budget.IDs
	var largest *ids.Dictionary
	for _, d := range t.dictionaries {
		if d != nil && (largest == nil || d.Size() > largest.Size()) {
			largest = d
		}
	}
	if largest == nil || 100*pool.Used() < nearlyFullPercent*pool.Limit() {
		return nil
	}
	return []*fault.Error{largest.Shortage()}
}

func isCrowded(cells, rows int) bool { return 100*cells >= crowdedPercent*rows }

func crowdedCuboids(cube *model.Cube, segments []*cuboid.Segment) []*fault.Error {
	rows, cells := 0, make([]int, len(cube.Cuboids))
	for _, segment := range segments {
		if len(segment.Cuboids) >= len(cells) {
			rows += segment.Rows()
			for i := range cells {
				cells[i] += segment.Cuboids[i].Rows
			}
		}
	}
	// The one with the fewest dimensions points best at the one to blame.
	worst, crowded := -1, 0
	for i, shape := range cube.Cuboids {
		if rows >= crowdedRows && isCrowded(cells[i], rows) {
			if crowded++; worst < 0 || len(shape.By) < len(cube.Cuboids[worst].By) {
				worst = i
			}
		}
	}
	if worst < 0 {
		return nil
	}
	return []*fault.Error{fault.New(fault.LimitExceeded, "cuboid %s has %s cells for %s events, so it costs space and saves no work; that holds for %d of %d cuboids",
		cube.ShapeName(cube.Cuboids[worst]), humanize.Comma(int64(cells[worst])), humanize.Comma(int64(rows)), crowded, len(cells)).
		WithHint("Answers stay right. Apply a cube whose cuboids have a coarser grain, or lack the dimension that has the most values.")}
}

func wideTimes(cube *model.Cube, segments []*cuboid.Segment) []*fault.Error {
	if cube.Time == model.NoTime || len(segments) == 0 {
		return nil
	}
	times := segments[0].Times()
	for _, segment := range segments {
		times = times.Join(segment.Times())
	}
	column := cube.Columns[cube.Time]
	if column.Type.Kind == vector.Date {
		times = cuboid.Span{First: times.First * calendar.Day, Last: times.Last * calendar.Day}
	}
	first, last := time.UnixMicro(times.First).UTC(), time.UnixMicro(times.Last).UTC()
	if last.Year()-first.Year() < wideYears {
		return nil
	}
	return []*fault.Error{fault.New(fault.LimitExceeded, "the times in column %q run from %s to %s, and each year that has events takes files of its own",
		column.Name, first.Format(time.DateOnly), last.Format(time.DateOnly)).
		WithHint("Answers stay right. If some times are wrong, mend the producer, give the column a `format`, or leave them out with the source's `filter`.")}
}
