package builtin

import (
	"strings"

	"livecube/cubing/calendar"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// unit is a unit of date_trunc or a field of extract.
type unit struct {
	name    string
	aliases string
	// truncate gives the start of the unit on the wall clock; nil for a mere field.
	truncate step
	// micros or months is the unit's length, if it has a fixed one in those.
	micros, months int64

	// field reads the field from a wall-clock time, as digits with the given scale.
	field func(wall int64) int64
	scale uint8
	// The field keeps its value within a step of holds, and rises within a step
	// of cycle. A nil cycle never ends.
	holds, cycle step
}

const (
	millisecond = calendar.Second / 1000
	aMonday     = 4 * calendar.Day // 1970-01-05
	julianEpoch = -calendar.MinDate
)

var (
	byMicrosecond = every(1, 0)
	byMinute      = every(calendar.Minute, 0)
	byHour        = every(calendar.Hour, 0)
	byDay         = every(calendar.Day, 0)
	byWeek        = every(7*calendar.Day, aMonday)
	byMonth       = everyMonths(1, 0)
	byYear        = everyMonths(12, 0)
)

var units = []unit{
	{name: "microseconds", aliases: "microsecon us usec usecs usecond useconds", truncate: byMicrosecond, micros: 1,
		field: inMinute, holds: byMicrosecond, cycle: byMinute},
	{name: "milliseconds", aliases: "millisecon ms msec msecs msecond mseconds", truncate: every(millisecond, 0), micros: millisecond,
		field: inMinute, scale: 3, holds: byMicrosecond, cycle: byMinute},
	{name: "second", aliases: "s sec secs seconds", truncate: every(calendar.Second, 0), micros: calendar.Second,
		field: inMinute, scale: 6, holds: byMicrosecond, cycle: byMinute},
	{name: "minute", aliases: "m min mins minutes mm", truncate: byMinute, micros: calendar.Minute, holds: byMinute, cycle: byHour,
		field: func(t int64) int64 { return calendar.FloorMod(t, calendar.Hour) / calendar.Minute }},
	{name: "hour", aliases: "h hr hrs hours", truncate: byHour, micros: calendar.Hour, holds: byHour, cycle: byDay,
		field: func(t int64) int64 { return calendar.FloorMod(t, calendar.Day) / calendar.Hour }},
	{name: "day", aliases: "d days", truncate: byDay, holds: byDay, cycle: byMonth,
		field: func(t int64) int64 { _, _, day := calendar.Civil(dateOf(t)); return int64(day) }},
	{name: "week", aliases: "w weeks", truncate: byWeek, holds: byWeek, cycle: byWeek,
		field: func(t int64) int64 { _, week := calendar.ISOWeek(dateOf(t)); return int64(week) }},
	{name: "month", aliases: "mon mons months", truncate: byMonth, months: 1, holds: byMonth, cycle: byYear,
		field: func(t int64) int64 { return calendar.FloorMod(monthsOf(t), 12) + 1 }},
	{name: "quarter", aliases: "qtr", truncate: everyMonths(3, 0), months: 3, holds: byMonth, cycle: byYear,
		field: func(t int64) int64 { return calendar.FloorMod(monthsOf(t), 12)/3 + 1 }},
	{name: "year", aliases: "y yr yrs years", truncate: byYear, months: 12, holds: byYear,
		field: func(t int64) int64 { return skipZero(yearOf(t)) }},
	{name: "decade", aliases: "dec decs decades", truncate: everyMonths(120, 0), months: 120, holds: byYear,
		field: func(t int64) int64 { return calendar.FloorDiv(yearOf(t), 10) }},
	{name: "century", aliases: "c cent centuries", truncate: everyMonths(1200, 12), months: 1200, holds: byYear,
		field: func(t int64) int64 { return skipZero(calendar.FloorDiv(yearOf(t)+99, 100)) }},
	{name: "millennium", aliases: "mil mils millennia", truncate: everyMonths(12000, 12), months: 12000, holds: byYear,
		field: func(t int64) int64 { return skipZero(calendar.FloorDiv(yearOf(t)+999, 1000)) }},
	{name: "dow", holds: byDay, cycle: every(7*calendar.Day, aMonday-calendar.Day),
		field: func(t int64) int64 { return int64(calendar.Weekday(dateOf(t))) }},
	{name: "isodow", holds: byDay, cycle: byWeek,
		field: func(t int64) int64 { return dateOf(t) - calendar.WeekStart(dateOf(t)) + 1 }},
	{name: "doy", holds: byDay, cycle: byYear,
		field: func(t int64) int64 { return dateOf(t) - calendar.Days(int(yearOf(t)), 1, 1) + 1 }},
	{name: "isoyear", holds: byWeek,
		field: func(t int64) int64 { year, _ := calendar.ISOWeek(dateOf(t)); return skipZero(int64(year)) }},
	{name: "julian", aliases: "j jd"},
	{name: "epoch"},
	{name: "timezone"},
	{name: "timezone_hour", aliases: "timezone_h"},
	{name: "timezone_minute", aliases: "timezone_m"},
}

// significantLetters is how much of a unit's name PostgreSQL reads.
const significantLetters = 10

var unitsByName = func() map[string]*unit {
	byName := map[string]*unit{}
	for i, u := range units {
		for name := range strings.FieldsSeq(u.name + " " + u.aliases) {
			byName[name] = &units[i]
		}
	}
	return byName
}()

func inMinute(wall int64) int64 { return calendar.FloorMod(wall, calendar.Minute) }

func yearOf(wall int64) int64 { return calendar.FloorDiv(monthsOf(wall), 12) }

// skipZero counts as eras do, in which 1 BC comes just before AD 1.
func skipZero(n int64) int64 { return n - int64(vector.Bit(n <= 0)) }

// unit reads the first argument as a unit of a type.
func (c *call) unit(of vector.Kind) *unit {
	name := strings.ToLower(c.args[0].Str(0))
	u := unitsByName[name[:min(len(name), significantLetters)]]
	if u == nil {
		c.unknownUnit(of)
	}
	return u
}

func (c *call) unknownUnit(of vector.Kind) {
	c.fail(fault.InvalidParameter, "unit %q not recognized for type %s", c.args[0].Str(0), of)
}

// unsupportedUnit fails, and returns nothing of use.
func (c *call) unsupportedUnit(of vector.Kind) behaviour {
	c.fail(fault.NotSupported, "unit %q not supported for type %s", c.args[0].Str(0), of)
	return behaviour{}
}

// truncationUnit is unit for date_trunc.
func (c *call) truncationUnit(of vector.Kind) *unit {
	switch u := c.unit(of); {
	case u == nil || u.truncate != nil:
		return u
	case strings.HasPrefix(u.name, "timezone"):
		c.unsupportedUnit(of)
	default:
		c.unknownUnit(of)
	}
	return nil
}
