package calendar

import (
	"math"
	"time"
)

// A zone's table is explicit up to cycleEnd. No stored rule changes after
// cycleStart, so later times repeat the era between the two.
const (
	cycleStart = 84006 * Day // 2200-01-01
	cycle      = daysPerEra * Day
	cycleEnd   = cycleStart + cycle
	// tableEnd leaves room for the period that straddles cycleEnd.
	tableEnd = cycleEnd + 2*366*Day

	indexStart = -62091 * Day // 1800-01-01, before any zone's first transition
	// slotBits makes a slot of the index 50 days long: few hold a transition.
	slotBits = 42
)

// Zone is a time zone. It is immutable.
type Zone struct {
	name     string
	location *time.Location
	// periods tile the time line, and neighbours have different offsets.
	periods []period
	// index has the period in force at the start of each slot from indexStart
	// to cycleEnd. It is nil if there is only one period.
	index []uint16
}

type period struct{ offset, first, last int64 }

// UTC is the zone whose offset is always 0.
var UTC = newFixedZone("UTC", "UTC", 0)

func newFixedZone(name, abbreviation string, offset int64) *Zone {
	return &Zone{
		name:     name,
		location: time.FixedZone(abbreviation, int(offset/Second)),
		periods:  []period{{offset, math.MinInt64, math.MaxInt64}},
	}
}

func newZone(location *time.Location) *Zone {
	z := &Zone{name: location.String(), location: location, periods: listPeriods(location)}
	if len(z.periods) == 1 {
		return z
	}
	at := 0
	for slot := indexStart; slot < cycleEnd; slot += 1 << slotBits {
		for z.periods[at].last < slot {
			at++
		}
		z.index = append(z.index, uint16(at))
	}
	return z
}

func listPeriods(location *time.Location) []period {
	var periods []period
	for at := time.UnixMicro(indexStart).In(location); at.UnixMicro() < tableEnd; {
		_, seconds := at.Zone()
		offset := int64(seconds) * Second
		if n := len(periods); n == 0 {
			periods = append(periods, period{offset, math.MinInt64, math.MaxInt64})
		} else if periods[n-1].offset != offset { // Go also reports year ends and new names
			periods[n-1].last = at.UnixMicro() - 1
			periods = append(periods, period{offset, at.UnixMicro(), math.MaxInt64})
		}
		_, end := at.ZoneBounds()
		if end.IsZero() {
			break
		}
		if !end.After(at) { // Go ends a leap year's last span a day early
			end = at.Add(24 * time.Hour)
		}
		at = end
	}
	return periods
}

// Name returns the zone's name, from which LoadZone gives the zone again.
func (z *Zone) Name() string { return z.name }

// Abbreviation returns the short name in force at utc, such as CEST.
func (z *Zone) Abbreviation(utc int64) string {
	name, _ := time.UnixMicro(utc).In(z.location).Zone()
	return name
}

// Period returns the offset from UTC in force at utc, east being positive, and
// the longest inclusive span of UTC around it for which that offset holds.
func (z *Zone) Period(utc int64) (offset, first, last int64) {
	at := 0
	if z.index != nil && utc >= indexStart {
		if utc >= cycleEnd {
			return z.farPeriod(utc)
		}
		at = int(z.index[(utc-indexStart)>>slotBits])
		for z.periods[at].last < utc {
			at++
		}
	}
	p := &z.periods[at]
	return p.offset, p.first, p.last
}

func (z *Zone) farPeriod(utc int64) (offset, first, last int64) {
	shift := (utc - cycleStart) / cycle * cycle
	offset, first, last = z.Period(utc - shift)
	if last == math.MaxInt64 { // the zone has stopped changing
		return offset, first, last
	}
	return offset, first + shift, min(last, math.MaxInt64-shift) + shift
}

// ToWall returns what the zone's clocks show at utc.
func (z *Zone) ToWall(utc int64) int64 {
	offset, _, _ := z.Period(utc)
	return utc + offset
}

// ToUTC returns the instant at which the zone's clocks show wall. As in
// PostgreSQL, a skipped time is read with the offset from before the change,
// and a repeated time with the offset from after it.
func (z *Zone) ToUTC(wall int64) int64 {
	before, _, last := z.Period(wall - Day)
	if last < wall+Day {
		if after, first, _ := z.Period(last + 1); wall-after >= first {
			return wall - after
		}
	}
	return wall - before
}

// firstReaching returns the first instant at which the clocks show wall or
// anything later.
func (z *Zone) firstReaching(wall int64) int64 {
	for utc := wall - Day; ; {
		offset, first, last := z.Period(utc)
		if wall-offset <= last {
			return max(wall-offset, first)
		}
		utc = last + 1
	}
}
