package segments

import (
	"cmp"
	"slices"

	"livecube/cubing/calendar"
	"livecube/cubing/cuboid"
	"livecube/cubing/model"
)

// mergeFanIn segments of like size are merged unasked, so that a row is
// rewritten few times.
const mergeFanIn = 4

// policy decides which historical segments to rewrite. It aims at one segment
// for each period, where a period is a year, or if that has over periodRows a
// month, or if that has too a day.
type policy struct {
	cube       *model.Cube
	periodRows int
	// tinyRows are merged as soon as there are two segments.
	tinyRows int
	// splitRows bounds the input of a split, and cuboidBytes the merged cuboids.
	splitRows   int
	cuboidBytes int64
	// full asks for every merge, not just those that pay.
	full bool
}

// rewrite is some segments to be merged into one, or to be split.
type rewrite struct {
	inputs []*cuboid.Segment
	// split is the grain of the periods to cut them into, or NoGrain to merge.
	split calendar.Grain
}

// rewrites returns rewrites with no input in common. Doing them may call for more.
func (p policy) rewrites(segments []*cuboid.Segment) []rewrite {
	if p.cube.Time == model.NoTime {
		return p.merges(segments)
	}
	return p.byPeriod(segments, calendar.ByYear)
}

func (p policy) byPeriod(segments []*cuboid.Segment, grain calendar.Grain) []rewrite {
	var order []int64
	var straddlers []*cuboid.Segment
	periods := map[int64][]*cuboid.Segment{}
	for _, segment := range segments {
		times := segment.Times()
		period := cuboid.Bucket(p.cube, grain, times.First)
		if times.Last > period.Last {
			straddlers = append(straddlers, segment)
			continue
		}
		if periods[period.First] == nil {
			order = append(order, period.First)
		}
		periods[period.First] = append(periods[period.First], segment)
	}

	var all []rewrite
	for _, inputs := range batches(straddlers, int64(p.splitRows), func(s *cuboid.Segment) int64 { return int64(s.Rows()) }) {
		all = append(all, rewrite{inputs: inputs, split: grain})
	}
	if len(all) > 0 {
		return all // their rows will join the merges
	}
	for _, first := range order {
		if members := periods[first]; grain > calendar.ByDay && eventsIn(members) > p.periodRows {
			all = append(all, p.byPeriod(members, grain-1)...)
		} else {
			all = append(all, p.merges(members)...)
		}
	}
	return all
}

func eventsIn(segments []*cuboid.Segment) int {
	rows := 0
	for _, segment := range segments {
		rows += segment.Rows()
	}
	return rows
}

// crowdedCost is how many times their size it takes to merge cuboids that have
// about a cell a row: nothing collapses, and every key is hashed.
const crowdedCost = 4

// mergeBytes estimates the memory that merging a segment's cuboids takes.
func mergeBytes(s *cuboid.Segment) int64 {
	var bytes int64
	for _, table := range s.Cuboids {
		if isCrowded(table.Rows, s.Rows()) {
			bytes += crowdedCost * table.Memory
		} else {
			bytes += table.Memory
		}
	}
	return bytes
}

// merges picks among the segments of one period.
func (p policy) merges(segments []*cuboid.Segment) []rewrite {
	segments = slices.SortedStableFunc(slices.Values(segments), func(a, b *cuboid.Segment) int { return cmp.Compare(a.Rows(), b.Rows()) })
	var all []rewrite
	for _, run := range batches(segments, p.cuboidBytes, mergeBytes) {
		for n := len(run); n > 1; n-- {
			rows, largest := eventsIn(run[:n]), run[n-1].Rows()
			if p.full || rows <= p.tinyRows || n >= mergeFanIn && largest <= rows/2 {
				all = append(all, rewrite{inputs: run[:n], split: calendar.NoGrain})
				break
			}
		}
	}
	return all
}
