// Package calendar does the arithmetic of dates, time zones and time buckets.
// A time is an int64 of microseconds since 1970-01-01 00:00, in UTC or on a
// wall clock. A date is an int64 of days since then. The calendar is the
// proleptic Gregorian one, in which the year 0 is 1 BC.
package calendar

// Lengths in microseconds.
const (
	Second int64 = 1e6
	Minute       = 60 * Second
	Hour         = 60 * Minute
	Day          = 24 * Hour
)

// The inclusive ranges of dates and times. They are PostgreSQL's, except that
// times end 32 years sooner: an int64 counted from 1970 must still hold the end
// of the last time's year, in any zone.
const (
	MinDate int64 = -2440588   // 4714-11-24 BC
	MaxDate int64 = 2145042905 // 5874897-12-31
	MinTime       = MinDate * Day
	MaxTime       = 106751252*Day - 1 // the end of 294244
)

const (
	// daysPerEra is the length of 400 years, after which dates and weekdays repeat.
	daysPerEra = 146097
	// marchEpoch counts the days from 0000-03-01 to 1970-01-01. Years that
	// start in March have their leap day last, which keeps the sums simple.
	marchEpoch = 719468
)

// FloorDiv returns a / b rounded down. b is positive.
func FloorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

// FloorMod returns the remainder of FloorDiv, which is never negative.
func FloorMod(a, b int64) int64 {
	if a%b < 0 {
		return a%b + b
	}
	return a % b
}

// Civil splits a date into its year, month and day.
func Civil(days int64) (year, month, day int) {
	era := FloorDiv(days+marchEpoch, daysPerEra)
	inEra := uint32(days + marchEpoch - era*daysPerEra)
	years := (inEra - inEra/1460 + inEra/36524 - inEra/146096) / 365
	inYear := inEra - (365*years + years/4 - years/100)
	months := (5*inYear + 2) / 153
	year, month, day = int(era)*400+int(years), int(months)+3, int(inYear-(153*months+2)/5)+1
	if month > 12 {
		return year + 1, month - 12, day
	}
	return year, month, day
}

// Days returns the date of a year, a month from 1 to 13 and a day. The month
// 13 and days outside the month carry over.
func Days(year, month, day int) int64 {
	if month < 3 {
		year, month = year-1, month+12
	}
	era := FloorDiv(int64(year), 400)
	years := uint32(int64(year) - era*400)
	inEra := 365*years + years/4 - years/100 + (153*uint32(month-3)+2)/5
	return era*daysPerEra + int64(inEra) + int64(day) - 1 - marchEpoch
}

// DaysInMonth returns the length of a month from 1 to 12.
func DaysInMonth(year, month int) int {
	switch {
	case month != 2:
		return 30 + (month+month/8)%2
	case year%4 == 0 && (year%100 != 0 || year%400 == 0):
		return 29
	}
	return 28
}

// Weekday returns 0 for a Sunday, up to 6 for a Saturday.
func Weekday(days int64) int { return int(FloorMod(days+4, 7)) }

// WeekStart returns the Monday on or before a date.
func WeekStart(days int64) int64 { return days - FloorMod(days+3, 7) }

// ISOYearStart returns the Monday of an ISO 8601 year's first week.
func ISOYearStart(year int) int64 { return WeekStart(Days(year, 1, 4)) }

// ISOWeek returns a date's ISO 8601 year and week.
func ISOWeek(days int64) (year, week int) {
	thursday := WeekStart(days) + 3
	year, _, _ = Civil(thursday)
	return year, int(thursday-Days(year, 1, 1))/7 + 1
}
