package builtin

import (
	"math"

	"livecube/cubing/calendar"
	"livecube/cubing/numeric"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

func init() {
	fn2("+", date, integer, date, (*call).add).trending(monotone).commuted()
	fn2("-", date, integer, date, (*call).subtract).trending(monotone)
	fn2("-", date, date, integer, (*call).subtract).total().trending(monotone)
	define("+", moveDate(1), timestamp, date, interval).trending(inFirst(monotone)).commuted()
	define("-", moveDate(-1), timestamp, date, interval).trending(inFirst(monotone))
	for _, t := range timestamps {
		define("+", move(1), t, t, interval).zoned().trending(inFirst(moveTrend(1))).commuted()
		define("-", move(-1), t, t, interval).zoned().trending(inFirst(moveTrend(-1)))
		fn2("-", t, t, interval, func(c *call, x, y int64) vector.Span {
			micros := c.subtract(x, y)
			return vector.Span{Days: int32(micros / calendar.Day), Micros: micros % calendar.Day}
		}).trending(monotone)
		fn2("age", t, t, interval, (*call).age).zoned()
		fn2("rounded time", t, integer, t, roundTime).trending(inFirst(monotone))
	}
	for _, t := range []typed{date, timestamp, timestamptz, interval} {
		fnRow("isfinite", boolean, func(*call, int) bool { return true }, t).total().trending(monotone)
	}
	for _, zone := range []typed{text, interval} {
		definePrepared("timezone", []int{0}, atTimeZone(instantToWall), timestamp, zone, timestamptz)
		definePrepared("timezone", []int{0}, atTimeZone(wallToInstant), timestamptz, zone, timestamp)
	}
	fn1("to_timestamp", float8, timestamptz, (*call).fromEpoch).trending(monotone)

	fn3("make_date", integer, integer, integer, date, (*call).makeDate)
	fields := []typed{integer, integer, integer, integer, integer, float8}
	fnRow("make_timestamp", timestamp, (*call).makeTime, fields...)
	fnRow("make_timestamptz", timestamptz, (*call).makeTime, fields...).zoned()
	definePrepared("make_timestamptz", []int{6}, func(c *call) behaviour {
		z := c.namedZone(6)
		if name := c.text(6, 0); z != nil && (name[0] == '+' || name[0] == '-') {
			offset, _, _ := z.Period(0)
			z = calendar.FixedZone(-offset) // here alone, a bare offset counts east
		}
		return behaviour{run: func(c *call) *vector.Vector {
			c.zone = z
			return eachRow(c, timestamptz, c.makeTime)
		}}
	}, timestamptz, append(fields, text)...)
}

func atTimeZone(f shift) preparer {
	return func(c *call) behaviour {
		z := calendar.UTC
		if c.args[0].Type.Kind == vector.Text {
			z = c.namedZone(0)
		} else if s := spanAt(c.args[0], 0); s.Months != 0 || s.Days != 0 || max(s.Micros, -s.Micros)/calendar.Day >= 7 {
			c.fail(fault.InvalidParameter, "interval time zone must be less than a week, and must not include months or days")
		} else {
			z = calendar.FixedZone(s.Micros - s.Micros%calendar.Second)
		}
		return behaviour{f.in(z).on(1), f.in(z).trend}
	}
}

// moved adds sign times an interval to a time: its months and then its days
// on the wall clock, and the rest as a duration.
func moved(z *calendar.Zone, x int64, s vector.Span, sign int64) (y, room int64) {
	y, room = x, math.MaxInt64
	apply := func(f shift) {
		if !inRange(y) {
			y, room = outOfRange, 0
			return
		}
		next, more := f(z, y)
		y, room = next, min(room, more, roomUntil(y, calendar.MaxTime))
	}
	if s.Months != 0 {
		apply(instantToWall)
		apply(func(_ *calendar.Zone, wall int64) (int64, int64) { return addMonths(wall, sign*int64(s.Months)) })
		apply(wallToInstant)
	}
	if s.Days != 0 {
		apply(instantToWall)
		apply(func(_ *calendar.Zone, wall int64) (int64, int64) {
			return onDate(dateOf(wall)+sign*int64(s.Days), wall), math.MaxInt64
		})
		apply(wallToInstant)
	}
	apply(func(_ *calendar.Zone, t int64) (int64, int64) { return plus(t, sign*s.Micros), math.MaxInt64 })
	if !inRange(y) {
		return outOfRange, 0
	}
	return y, min(room, roomUntil(y, calendar.MaxTime))
}

// onDate returns wall's time of day on another date.
func onDate(day, wall int64) int64 {
	if midnight(day) == outOfRange {
		return outOfRange
	}
	return midnight(day) + calendar.FloorMod(wall, calendar.Day)
}

func addMonths(wall, months int64) (y, room int64) {
	year, month, day := calendar.Civil(dateOf(wall))
	months += monthsOf(wall)
	newYear, newMonth := int(calendar.FloorDiv(months, 12)), int(calendar.FloorMod(months, 12))+1
	length := calendar.DaysInMonth(newYear, newMonth)
	daysLeft := max(0, min(length, calendar.DaysInMonth(year, month))-day)
	return onDate(calendar.Days(newYear, newMonth, min(day, length)), wall),
		int64(daysLeft+1)*calendar.Day - 1 - calendar.FloorMod(wall, calendar.Day)
}

func moveBy(s vector.Span, sign int64) shift {
	return func(z *calendar.Zone, x int64) (int64, int64) { return moved(z, x, s, sign) }
}

func move(sign int64) kernel {
	eachOwn := lift2(timestamp, interval, timestamp, func(c *call, x int64, s vector.Span) int64 {
		y, _ := moved(c.zone, x, s, sign)
		return y
	})
	return func(c *call) *vector.Vector {
		if c.args[1].IsConst() {
			return moveBy(spanAt(c.args[1], 0), sign).on(0)(c)
		}
		return eachOwn(c)
	}
}

func moveTrend(sign int64) trend {
	return func(s *Stretch) bool { return moveBy(spanAt(s.Args[1], s.Row), sign).trend(s) }
}

func moveDate(sign int64) kernel {
	toTime, moveTime := lift1(date, timestamp, func(_ *call, day int64) int64 { return midnight(day) }), move(sign)
	return func(c *call) *vector.Vector {
		c.args = []*vector.Vector{toTime(c), c.args[1]}
		return moveTime(c)
	}
}

// postgresEpoch is 2000-01-01, about which PostgreSQL rounds times.
const postgresEpoch = 10957 * calendar.Day

func roundTime(_ *call, t, digits int64) int64 {
	unit := numeric.Pow10[6-min(max(digits, 0), 6)]
	return plus(roundDiv(t-postgresEpoch, unit)*unit, postgresEpoch)
}

func (c *call) fromEpoch(seconds float64) int64 {
	micros := math.RoundToEven((seconds - float64(postgresEpoch/calendar.Second)) * 1e6)
	if !(math.Abs(micros) < math.MaxInt64) {
		return outOfRange
	}
	return plus(int64(micros), postgresEpoch)
}

func (c *call) makeDate(year, month, day int64) int64 {
	civil := int(year) + vector.Bit(year < 0)
	if year == 0 || month < 1 || month > 12 || day < 1 || day > int64(calendar.DaysInMonth(civil, int(month))) {
		c.fail(fault.DatetimeOverflow, "date field value out of range: %d-%02d-%02d", year, month, day)
		return 0
	}
	return calendar.Days(civil, int(month), int(day))
}

func (c *call) makeTime(row int) int64 {
	field := func(arg int) int64 { return c.args[arg].Int(row) }
	start, hour, minute, second := midnight(c.makeDate(field(0), field(1), field(2))), field(3), field(4), float8.get(c, 5, row)
	micros := math.RoundToEven(second * 1e6)
	into := hour*calendar.Hour + minute*calendar.Minute + int64(micros)
	if hour < 0 || hour > 24 || minute < 0 || minute > 59 || !(micros >= 0 && micros <= 60e6) || into > calendar.Day {
		c.fail(fault.DatetimeOverflow, "time field value out of range: %d:%02d:%02g", hour, minute, second)
	}
	if c.err != nil || start == outOfRange || !inRange(plus(start, into)) {
		return outOfRange
	}
	return c.zone.ToUTC(start + into)
}

// age subtracts field by field, borrowing days from the earlier time's month.
func (c *call) age(x, y int64) vector.Span {
	sign := int64(1)
	if x < y {
		x, y, sign = y, x, -1
	}
	x, y = c.zone.ToWall(x), c.zone.ToWall(y)
	_, _, xDay := calendar.Civil(dateOf(x))
	year, month, yDay := calendar.Civil(dateOf(y))
	months, days := monthsOf(x)-monthsOf(y), int64(xDay-yDay)
	micros := calendar.FloorMod(x, calendar.Day) - calendar.FloorMod(y, calendar.Day)
	if micros < 0 {
		micros, days = micros+calendar.Day, days-1
	}
	for days < 0 {
		days, months = days+int64(calendar.DaysInMonth(year, month)), months-1
	}
	return c.span(sign*months, sign*days, sign*micros)
}
