package calendar

import (
	"slices"

	"livecube/internal/fault"
)

// Grain is the length of a time bucket. A finer grain is less than a coarser one.
type Grain uint8

// The grains.
const (
	ByMinute Grain = iota
	ByHour
	ByDay
	ByMonth
	ByYear
	NoGrain // all of time is one bucket
)

var grainNames = []string{"minute", "hour", "day", "month", "year", "none"}

func (g Grain) String() string { return grainNames[g] }

// ParseGrain is the inverse of String.
func ParseGrain(name string) (Grain, error) {
	i := slices.Index(grainNames, name)
	if i < 0 {
		return NoGrain, fault.New(fault.InvalidParameter, "grain %.64q is not minute, hour, day, month, year or none", name)
	}
	return Grain(i), nil
}

// MarshalText returns the grain's name.
func (g Grain) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// UnmarshalText reads a grain's name.
func (g *Grain) UnmarshalText(text []byte) (err error) {
	*g, err = ParseGrain(string(text))
	return err
}

// Bucket returns the inclusive bounds of the bucket that holds utc. g is not
// NoGrain. In every zone, the buckets of a grain tile the time line, and each
// lies within one bucket of any coarser grain.
//
// A minute or an hour is one on the wall clock, cut wherever the zone's offset
// changes. A day, month or year starts when the clocks first reach it, even if
// they are then put back into the one before.
func (g Grain) Bucket(utc int64, z *Zone) (first, last int64) {
	offset, from, to := z.Period(utc)
	start, end := g.onWall(utc + offset)
	if g <= ByHour {
		return max(start-offset, from), min(end-offset-1, to)
	}
	first, next := z.firstReaching(start), z.firstReaching(end)
	for next <= utc {
		_, end = g.onWall(end)
		first, next = next, z.firstReaching(end)
	}
	return first, next - 1
}

// onWall returns the half-open span of the calendar unit that holds wall.
func (g Grain) onWall(wall int64) (start, end int64) {
	switch g {
	case ByMinute:
		start = FloorDiv(wall, Minute) * Minute
		return start, start + Minute
	case ByHour:
		start = FloorDiv(wall, Hour) * Hour
		return start, start + Hour
	case ByDay:
		start = FloorDiv(wall, Day) * Day
		return start, start + Day
	}
	year, month, _ := Civil(FloorDiv(wall, Day))
	if g == ByMonth {
		return Days(year, month, 1) * Day, Days(year, month+1, 1) * Day
	}
	return Days(year, 1, 1) * Day, Days(year+1, 1, 1) * Day
}
