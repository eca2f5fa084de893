package builtin

import (
	"math"

	"livecube/cubing/calendar"
	"livecube/cubing/vector"
)

const daysInMonth = 30

func init() {
	fn2("+", interval, interval, interval, func(c *call, x, y vector.Span) vector.Span {
		return c.span(int64(x.Months)+int64(y.Months), int64(x.Days)+int64(y.Days), c.add(x.Micros, y.Micros))
	})
	fn2("-", interval, interval, interval, (*call).spanDifference)
	fn1("-", interval, interval, func(c *call, x vector.Span) vector.Span { return c.spanDifference(vector.Span{}, x) })
	fn2("*", interval, float8, interval, func(c *call, x vector.Span, factor float64) vector.Span {
		return c.scaleSpan(x, func(field float64) float64 { return field * factor })
	}).commuted()
	fn2("/", interval, float8, interval, func(c *call, x vector.Span, divisor float64) vector.Span {
		if divisor == 0 {
			c.divisionByZero()
		}
		return c.scaleSpan(x, func(field float64) float64 { return field / divisor })
	})

	fn1("justify_hours", interval, interval, func(c *call, x vector.Span) vector.Span {
		days, micros := carry(int64(x.Days), x.Micros, calendar.Day)
		return c.span(int64(x.Months), days, micros)
	})
	fn1("justify_days", interval, interval, func(c *call, x vector.Span) vector.Span {
		months, days := carry(int64(x.Months), int64(x.Days), daysInMonth)
		return c.span(months, days, x.Micros)
	})
	fn1("justify_interval", interval, interval, func(c *call, x vector.Span) vector.Span {
		days, micros := carry(int64(x.Months)*daysInMonth+int64(x.Days), x.Micros, calendar.Day)
		return c.span(days/daysInMonth, days%daysInMonth, micros)
	})
	fnRow("make_interval", interval, (*call).makeSpan, integer, integer, integer, integer, integer, integer, float8).
		ParamNames = []string{"years", "months", "weeks", "days", "hours", "mins", "secs"}
	definePrepared("date_trunc", []int{0}, prepareSpanTrunc, interval, text, interval)
}

// span makes an interval, or fails if a field overflows.
func (c *call) span(months, days, micros int64) vector.Span {
	if months != int64(int32(months)) || days != int64(int32(days)) {
		c.overflow()
	}
	return vector.Span{Months: int32(months), Days: int32(days), Micros: micros}
}

func (c *call) spanDifference(x, y vector.Span) vector.Span {
	return c.span(int64(x.Months)-int64(y.Months), int64(x.Days)-int64(y.Days), c.subtract(x.Micros, y.Micros))
}

// carry moves whole units from small into large, and gives the two one sign.
func carry(large, small, unit int64) (int64, int64) {
	large, small = large+small/unit, small%unit
	switch {
	case large > 0 && small < 0:
		return large - 1, small + unit
	case large < 0 && small > 0:
		return large + 1, small - unit
	}
	return large, small
}

// whole truncates a float, or fails if it is too large.
func (c *call) whole(x float64) int64 { return c.checked(int64(x), math.Abs(x) < math.MaxInt64) }

// scaleSpan scales each field, and spills fractions of months into days and
// fractions of days into time, rounding where PostgreSQL does.
func (c *call) scaleSpan(x vector.Span, scale func(float64) float64) vector.Span {
	const secondsInDay = 86400
	toMicros := func(x float64) float64 { return math.RoundToEven(x*1e6) / 1e6 }
	months, monthPart := math.Modf(scale(float64(x.Months)))
	days, dayPart := math.Modf(scale(float64(x.Days)))
	spilledDays := toMicros(monthPart * daysInMonth)
	seconds := toMicros((dayPart + spilledDays - math.Trunc(spilledDays)) * secondsInDay)
	extraDays := math.Trunc(seconds / secondsInDay)
	seconds -= float64(extraDays * secondsInDay)
	micros := math.RoundToEven(scale(float64(x.Micros)) + float64(seconds*1e6))
	return c.span(c.whole(months), c.whole(days+extraDays+math.Trunc(spilledDays)), c.whole(micros))
}

func (c *call) makeSpan(row int) vector.Span {
	field := func(arg int) int64 { return c.args[arg].Int(row) }
	micros := c.add(field(4)*calendar.Hour, field(5)*calendar.Minute)
	return c.span(12*field(0)+field(1), 7*field(2)+field(3), c.add(micros, c.whole(math.RoundToEven(float8.get(c, 6, row)*1e6))))
}

func prepareSpanTrunc(c *call) behaviour {
	u := c.truncationUnit(vector.Interval)
	if u != nil && u.name == "week" {
		return c.unsupportedUnit(vector.Interval)
	}
	return behaviour{run: lift2(text, interval, interval, func(_ *call, _ []byte, x vector.Span) vector.Span {
		switch {
		case u.months != 0:
			return vector.Span{Months: x.Months - x.Months%int32(u.months)}
		case u.micros != 0:
			x.Micros -= x.Micros % u.micros
		default:
			x.Micros = 0
		}
		return x
	})}
}
