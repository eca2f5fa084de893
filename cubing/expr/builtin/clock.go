package builtin

import (
	"math"

	"livecube/cubing/calendar"
	"livecube/cubing/vector"
)

// Functions of time are piecewise: steps that hold a value for a while, or
// shifts that add a constant for a while. Knowing how long that lasts both
// spares neighbouring rows the calendar, and gives the function's trend.

// A step returns its value at x, and the inclusive span around x that shares it.
type step func(z *calendar.Zone, x int64) (y, first, last int64)

// A shift returns its value at x, and how far x can rise with the value rising
// alike. On overflow, it returns a value that is out of range.
type shift func(z *calendar.Zone, x int64) (y, room int64)

// outOfRange is a time that checkRange refuses.
const outOfRange = math.MinInt64

func inRange(t int64) bool { return t >= calendar.MinTime && t <= calendar.MaxTime }

// on makes a kernel that applies f to an argument.
func (f step) on(arg int, scale uint8) kernel {
	return func(c *call) *vector.Vector {
		xs := c.args[arg].Flatten(c.Arena).Ints
		out, values := c.lendInts()
		out.Scale = scale
		y, first, last := int64(0), int64(1), int64(0)
		for i, x := range xs {
			if (x < first || x > last) && !c.isNull(i) {
				y, first, last = f(c.zone, x)
			}
			values[i] = y
		}
		return out
	}
}

// trend cuts a stretch at every step.
func (f step) trend(s *Stretch) bool {
	return s.cut(func(x int64) int64 { _, _, last := f(s.zone, x); return last })
}

// onWall turns a step of wall-clock time into one of instants.
func (f step) onWall() step {
	return func(z *calendar.Zone, utc int64) (int64, int64, int64) {
		offset, since, until := z.Period(utc)
		wall := toWall(utc, offset)
		y, first, last := f(z, wall)
		return y, max(since, utc-(wall-first)), min(until, later(utc, last-wall))
	}
}

// ofDates turns a step of wall-clock time into one of dates.
func (f step) ofDates() step {
	return func(z *calendar.Zone, day int64) (int64, int64, int64) {
		y, _, _ := f(z, midnight(day))
		return y, day, day
	}
}

// then maps a step's values.
func (f step) then(g func(z *calendar.Zone, y int64) int64) step {
	return func(z *calendar.Zone, x int64) (int64, int64, int64) {
		y, first, last := f(z, x)
		if y != outOfRange {
			y = g(z, y)
		}
		return y, first, last
	}
}

// on makes a kernel that applies f to an argument.
func (f shift) on(arg int) kernel {
	return func(c *call) *vector.Vector {
		xs := c.args[arg].Flatten(c.Arena).Ints
		out, values := c.lendInts()
		by, first, last := int64(0), int64(1), int64(0)
		for i, x := range xs {
			if (x < first || x > last) && !c.isNull(i) {
				y, room := f(c.zone, x)
				by, first, last = y-x, x, later(x, room)
			}
			values[i] = x + by
		}
		return out
	}
}

// trend cuts a stretch wherever the shift changes.
func (f shift) trend(s *Stretch) bool {
	return s.cut(func(x int64) int64 { _, room := f(s.zone, x); return later(x, room) })
}

// in fixes the zone of a shift.
func (f shift) in(zone *calendar.Zone) shift {
	return func(_ *calendar.Zone, x int64) (int64, int64) { return f(zone, x) }
}

// later returns x + room, or the greatest int64.
func later(x, room int64) int64 {
	if y, ok := sum(x, room); ok {
		return y
	}
	return math.MaxInt64
}

// roomUntil returns last - x, or the greatest int64.
func roomUntil(x, last int64) int64 {
	if room, ok := difference(last, x); ok {
		return room
	}
	return math.MaxInt64
}

func toWall(utc, offset int64) int64 { return min(later(utc, offset), calendar.MaxTime) }

func instantToWall(z *calendar.Zone, utc int64) (wall, room int64) {
	offset, _, last := z.Period(utc)
	return plus(utc, offset), roomUntil(utc, last)
}

// wallToInstant is Zone.ToUTC. That takes up a new offset as soon as the wall
// clock shows the time that follows the change.
func wallToInstant(z *calendar.Zone, wall int64) (utc, room int64) {
	utc = z.ToUTC(wall)
	offset, change, last := z.Period(utc)
	if skipped := wall-utc != offset; !skipped {
		if last >= calendar.MaxTime {
			return utc, math.MaxInt64
		}
		change = last + 1
		offset, _, _ = z.Period(change)
	}
	return utc, max(0, roomUntil(wall, later(change, offset)-1))
}

// plus returns the sum of a time and a duration, or else outOfRange.
func plus(t, micros int64) int64 {
	if y, ok := sum(t, micros); ok {
		return y
	}
	return outOfRange
}

// midnight returns the start of a date, or else outOfRange.
func midnight(day int64) int64 {
	if day < calendar.MinDate-1 || day > calendar.MaxTime/calendar.Day {
		return outOfRange
	}
	return day * calendar.Day
}

func dateOf(wall int64) int64 { return calendar.FloorDiv(wall, calendar.Day) }

// byPeriod is the trend of a function that is monotone while the offset holds.
func byPeriod(s *Stretch) bool { return shift(instantToWall).trend(s) }

func timeCast(from, to vector.Kind) *Func {
	switch {
	case to == vector.Date:
		f := every(calendar.Day, 0).then(func(_ *calendar.Zone, wall int64) int64 { return dateOf(wall) })
		return newCast(f.onWall().on(0, 0)).total().trending(byPeriod)
	case from == vector.Date:
		f := step(func(z *calendar.Zone, day int64) (int64, int64, int64) { return midnight(day), day, day })
		return newCast(f.then((*calendar.Zone).ToUTC).on(0, 0)).trending(monotone)
	case from == vector.Timestamp:
		return newCast(shift(wallToInstant).on(0)).trending(shift(wallToInstant).trend)
	}
	return newCast(shift(instantToWall).on(0)).trending(byPeriod)
}

// every is the step that rounds down to origin plus a multiple of width.
func every(width, origin int64) step {
	phase := calendar.FloorMod(origin, width)
	return func(_ *calendar.Zone, x int64) (int64, int64, int64) {
		into := calendar.FloorMod(x, width) - phase
		if into < 0 {
			into += width
		}
		first := plus(x, -into)
		return first, max(first, min(x, calendar.MinTime)), later(x, width-1-into)
	}
}

// everyMonths is every for a width and an origin in months since the year 0.
func everyMonths(width, origin int64) step {
	start := func(months int64) int64 {
		return calendar.Days(int(calendar.FloorDiv(months, 12)), int(calendar.FloorMod(months, 12))+1, 1)
	}
	return func(_ *calendar.Zone, x int64) (int64, int64, int64) {
		months := monthsOf(x)
		months -= calendar.FloorMod(months-origin, width)
		first, last := midnight(start(months)), midnight(start(months+width))
		if last == outOfRange {
			last = calendar.MaxTime + 1
		}
		return first, max(first, min(x, calendar.MinTime)), last - 1
	}
}

func monthsOf(wall int64) int64 {
	year, month, _ := calendar.Civil(dateOf(wall))
	return int64(year)*12 + int64(month) - 1
}
