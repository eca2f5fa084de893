package builtin

import (
	"livecube/cubing/calendar"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// TimescaleDB's default origins.
const (
	firstMonday = 10959 * calendar.Day // 2000-01-03
	firstMonth  = 2000 * 12
)

func init() {
	for _, t := range timestamps {
		definePrepared("date_trunc", []int{0}, prepareTrunc, t, text, t).zoned()
		definePrepared("date_bin", []int{0, 2}, prepareBin, t, interval, t, t)
	}
	definePrepared("date_trunc", []int{0, 2}, func(c *call) behaviour {
		if c.zone = c.namedZone(2); c.zone == nil {
			return behaviour{}
		}
		return prepareTrunc(c).in(c.zone)
	}, timestamptz, text, timestamptz, text)

	for _, t := range []sql[int64]{date, timestamp, timestamptz} {
		definePrepared("time_bucket", []int{0}, prepareBucket, t, interval, t)
		definePrepared("time_bucket", []int{0, 2}, prepareBucket, t, interval, t, t)
		definePrepared("time_bucket", []int{0, 2}, prepareBucket, t, interval, t, interval)
	}
	definePrepared("time_bucket", []int{0, 2}, prepareZonedBucket, timestamptz, interval, timestamptz, text)
	for _, t := range integers {
		fn2("time_bucket", t, t, t, func(c *call, width, x int64) int64 {
			if width <= 0 {
				c.fail(fault.InvalidParameter, "period must be greater than 0")
				return 0
			}
			return c.subtract(x, calendar.FloorMod(x, width))
		}).trending(func(s *Stretch) bool { return s.Arg == 1 })
	}
}

// in fixes the zone of a behaviour.
func (b behaviour) in(z *calendar.Zone) behaviour {
	return behaviour{
		run:   func(c *call) *vector.Vector { c.zone = z; return b.run(c) },
		trend: func(s *Stretch) bool { s.zone = z; return b.trend(s) },
	}
}

// namedZone reads an argument as a zone, or returns nil.
func (c *call) namedZone(arg int) *calendar.Zone {
	z, err := calendar.ResolveZone(c.args[arg].Str(0))
	if err != nil {
		c.fail(fault.InvalidParameter, "time zone %q not recognized", c.args[arg].Str(0))
	}
	return z
}

func prepareTrunc(c *call) behaviour {
	u := c.truncationUnit(c.result.Kind)
	switch {
	case u == nil:
		return behaviour{}
	case u.micros == 0:
		return behaviour{u.truncate.then((*calendar.Zone).ToUTC).onWall().on(1, 0), byPeriod}
	}
	// Below a day, the result keeps the argument's offset.
	onWall := u.truncate.onWall()
	return behaviour{step(func(z *calendar.Zone, utc int64) (int64, int64, int64) {
		wall, first, last := onWall(z, utc)
		offset, _, _ := z.Period(utc)
		return wall - offset, first, last
	}).on(1, 0), byPeriod}
}

// stride returns the length of an interval that has no months.
func (c *call) stride(s vector.Span) int64 {
	return c.add(c.multiply(int64(s.Days), calendar.Day), s.Micros)
}

func prepareBin(c *call) behaviour {
	width := spanAt(c.args[0], 0)
	switch {
	case width.Months != 0:
		c.fail(fault.NotSupported, "timestamps cannot be binned into intervals containing months or years")
	case c.stride(width) <= 0:
		c.fail(fault.DatetimeOverflow, "stride must be greater than zero")
	default:
		return behaviour{every(c.stride(width), c.args[2].Int(0)).on(1, 0), monotone}
	}
	return behaviour{}
}

// buckets returns the step of time_bucket on the wall clock. Its third
// argument, if any, may be an origin or an offset.
func (c *call) buckets() step {
	origin, month, offset := firstMonday, int64(firstMonth), vector.Span{}
	if len(c.args) > 2 {
		switch third := c.args[2]; third.Type.Kind {
		case vector.Interval:
			offset = spanAt(third, 0)
		case vector.Date:
			origin = midnight(third.Int(0))
			month = monthsOf(origin)
		case vector.Timestamp, vector.Timestamptz:
			origin, month = third.Int(0), monthsOf(third.Int(0))
		}
	}
	switch width := spanAt(c.args[0], 0); {
	case width.Months != 0 && (width.Days != 0 || width.Micros != 0):
		c.fail(fault.NotSupported, "month intervals cannot have day or time component")
	case width.Months <= 0 && c.stride(width) <= 0:
		c.fail(fault.InvalidParameter, "period must be greater than 0")
	case c.result.Kind == vector.Date && width.Micros%calendar.Day != 0:
		c.fail(fault.InvalidParameter, "interval must be a multiple of a day")
	case width.Months == 0 && offset.Months == 0:
		return every(c.stride(width), c.add(origin, c.stride(offset)))
	case width.Months != 0 && offset == vector.Span{Months: offset.Months}:
		return everyMonths(int64(width.Months), month+int64(offset.Months))
	default:
		c.fail(fault.NotSupported, "time_bucket with months in only one of its width and its offset is not supported yet")
	}
	return nil
}

func prepareBucket(c *call) behaviour {
	f := c.buckets()
	if c.result.Kind == vector.Date {
		f = f.then(func(_ *calendar.Zone, wall int64) int64 { return dateOf(wall) }).ofDates()
	}
	return behaviour{f.on(1, 0), monotone}
}

func prepareZonedBucket(c *call) behaviour {
	f := c.buckets().then((*calendar.Zone).ToUTC).onWall()
	return behaviour{f.on(1, 0), f.trend}.in(c.namedZone(2))
}
