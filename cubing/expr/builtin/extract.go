package builtin

import (
	"math"

	"github.com/cockroachdb/apd/v3"

	"livecube/cubing/calendar"
	"livecube/cubing/numeric"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

func init() {
	for _, t := range []typed{date, timestamp, timestamptz, interval} {
		kind := t.sqlType().Kind
		definePrepared("extract", []int{0}, func(c *call) behaviour { return c.prepareExtract(kind) }, decimal, text, t).zoned()
		definePrepared("date_part", []int{0}, func(c *call) behaviour { return c.preparePart(kind) }, float8, text, t).zoned()
	}
}

func (c *call) prepareExtract(of vector.Kind) behaviour {
	switch u := c.unit(of); {
	case u == nil:
		return behaviour{}
	case of == vector.Interval:
		return c.intervalField(u)
	case of == vector.Date:
		return c.dateField(u)
	case u.name == "epoch":
		return behaviour{func(c *call) *vector.Vector {
			micros := *c.args[1].Flatten(c.Arena)
			micros.Type, micros.Scale, micros.Shared = c.result, 6, 0
			return &micros
		}, monotone}
	case u.field != nil:
		return behaviour{u.step().onWall().on(1, u.scale), u.trend}
	case of == vector.Timestamptz && u.name != "julian":
		return offsetField(u.name)
	}
	return c.unsupportedUnit(of)
}

// step gives the unit's field on the wall clock.
func (u *unit) step() step {
	return func(z *calendar.Zone, wall int64) (int64, int64, int64) {
		_, first, last := u.holds(z, wall)
		return u.field(wall), first, last
	}
}

func (u *unit) trend(s *Stretch) bool {
	if u.cycle == nil {
		return byPeriod(s)
	}
	return u.cycle.onWall().trend(s)
}

func offsetField(name string) behaviour {
	f := step(func(z *calendar.Zone, utc int64) (int64, int64, int64) {
		offset, first, last := z.Period(utc)
		switch name {
		case "timezone_hour":
			return offset / calendar.Hour, first, last
		case "timezone_minute":
			return offset % calendar.Hour / calendar.Minute, first, last
		}
		return offset / calendar.Second, first, last
	})
	return behaviour{f.on(1, 0), f.trend}
}

func (c *call) dateField(u *unit) behaviour {
	var field func(day int64) int64
	switch {
	case u.name == "epoch":
		field = func(day int64) int64 { return day * (calendar.Day / calendar.Second) }
	case u.name == "julian":
		field = func(day int64) int64 { return day + julianEpoch }
	case u.field == nil || u.micros != 0 && c.result.Kind == vector.Numeric:
		return c.unsupportedUnit(vector.Date)
	default:
		return behaviour{u.ofDates, u.dateTrend}
	}
	f := step(func(_ *calendar.Zone, day int64) (int64, int64, int64) { return field(day), day, day })
	return behaviour{f.on(1, 0), monotone}
}

func (u *unit) ofDates(c *call) *vector.Vector {
	return step(func(_ *calendar.Zone, day int64) (int64, int64, int64) {
		if midnight(day) == outOfRange {
			c.fail(fault.DatetimeOverflow, "date out of range for timestamp")
			return 0, day, day
		}
		return u.field(midnight(day)), day, day
	}).on(1, u.scale)(c)
}

func (u *unit) dateTrend(s *Stretch) bool {
	return u.cycle == nil || u.micros != 0 || s.cut(func(day int64) int64 {
		if midnight(day) == outOfRange {
			return math.MaxInt64
		}
		_, _, last := u.cycle(s.zone, midnight(day))
		return dateOf(last)
	})
}

func (c *call) intervalField(u *unit) behaviour {
	var field func(s vector.Span) int64
	switch {
	case u.name == "epoch":
		return behaviour{intervalEpoch, func(s *Stretch) bool {
			return spanAt(s.Args[1], s.Row).Months == 0 && spanAt(s.Args[1], s.Row+1).Months == 0
		}}
	case u.name == "hour":
		field = func(s vector.Span) int64 { return s.Micros / calendar.Hour }
	case u.name == "minute":
		field = func(s vector.Span) int64 { return s.Micros % calendar.Hour / calendar.Minute }
	case u.micros != 0:
		field = func(s vector.Span) int64 { return s.Micros % calendar.Minute }
	case u.name == "day":
		field = func(s vector.Span) int64 { return int64(s.Days) }
	case u.name == "month":
		field = func(s vector.Span) int64 { return int64(s.Months % 12) }
	case u.name == "quarter":
		field = func(s vector.Span) int64 { return int64(s.Months%12/3 + 1) }
	case u.months != 0:
		field = func(s vector.Span) int64 { return int64(s.Months) / u.months }
	default:
		return c.unsupportedUnit(vector.Interval)
	}
	return behaviour{run: func(c *call) *vector.Vector {
		out, values := c.lendInts()
		out.Scale = u.scale
		for i := range values {
			values[i] = field(spanAt(c.args[1], i))
		}
		return out
	}}
}

// wholeSeconds counts an interval's months and days, with 365.25 days in a year.
func wholeSeconds(s vector.Span) int64 {
	const quarterDay = 6 * 3600
	return quarterDay * (1461*int64(s.Months/12) + 120*int64(s.Months%12) + 4*int64(s.Days))
}

func intervalEpoch(c *call) *vector.Vector {
	return eachRow(c, decimal, func(row int) *apd.Decimal {
		s, total := spanAt(c.args[1], row), c.decimalResult()
		if whole, ok := product(wholeSeconds(s), calendar.Second); ok {
			if micros, ok := sum(whole, s.Micros); ok {
				return total.SetFinite(micros, -6)
			}
		}
		c.ok(numeric.Add(total, apd.New(wholeSeconds(s), 0), apd.New(s.Micros, -6)))
		return total
	})
}

// preparePart is prepareExtract with the results rounded as date_part rounds them.
func (c *call) preparePart(of vector.Kind) behaviour {
	b := c.prepareExtract(of)
	if c.err != nil {
		return b
	}
	epoch := c.unit(of).name == "epoch"
	if epoch && of == vector.Interval {
		b.run = func(c *call) *vector.Vector { return eachRow(c, float8, c.floatEpoch) }
		b.trend = nil // its rounding errors do not follow the order of intervals
		return b
	}
	exact := b.run
	b.run = func(c *call) *vector.Vector {
		digits := exact(c)
		out, values := c.lendFloats()
		one := math.Pow10(int(digits.Scale))
		for i, x := range digits.Ints {
			if values[i] = float64(x) / one; digits.Scale != 0 && !epoch {
				values[i] = float64(x-x%calendar.Second)/one + float64(x%calendar.Second)/one
			}
		}
		return out
	}
	return b
}

func (c *call) floatEpoch(row int) float64 {
	s := spanAt(c.args[1], row)
	seconds := float64(s.Micros) / 1e6
	seconds += float64(wholeSeconds(vector.Span{Months: s.Months - s.Months%12}))
	seconds += float64(wholeSeconds(vector.Span{Months: s.Months % 12}))
	return seconds + float64(wholeSeconds(vector.Span{Days: s.Days}))
}
