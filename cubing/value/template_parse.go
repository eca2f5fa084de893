package value

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"livecube/cubing/calendar"
	"livecube/cubing/numeric"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// Parse reads text as to_timestamp does: fields may be short, separators may
// differ, and what is missing or left over at the end is ignored.
func (t *Template) Parse(text string) (Moment, error) { return t.parse(text, false) }

// slot is a part of a time, which one or more fields can give.
type slot int

const (
	yearSlot slot = iota
	monthSlot
	daySlot
	dayOfYearSlot
	isoWeekSlot
	weekdaySlot // 1 for Monday
	julianSlot
	hourSlot
	minuteSlot
	secondSlot
	secondOfDaySlot
	milliSlot
	microSlot
	afternoonSlot // 2 for PM
	bcSlot        // 2 for BC
	zoneHourSlot
	zoneMinuteSlot
	slots
)

// templateReader is the state of one parse.
type templateReader struct {
	rest  string
	whole bool
	// exact is FX: every character of the template takes one of the text.
	exact bool
	// ahead counts the characters skipped since the last field, less the template's.
	ahead int
	// afterMinus says that the last separator skipped was a minus.
	afterMinus bool

	values                           [slots]int
	given                            [slots]bool
	twelveHour, west, iso, gregorian bool
}

func badField(format string, args ...any) error {
	return fault.New(fault.InvalidDatetime, format, args...)
}

// parse, if whole, refuses text that ends early or goes on: in an event that
// means that the format is wrong.
func (t *Template) parse(text string, whole bool) (Moment, error) {
	r := templateReader{rest: text, whole: whole}
	for i := range t.items {
		item := &t.items[i]
		if r.rest == "" {
			if whole && item.pattern != nil {
				return Moment{}, badField("it ends before %s", item.written)
			}
			continue
		}
		if r.exact = r.exact || item.pattern != nil && item.name == "FX"; item.pattern != nil || i == 0 {
			r.skipSpaces()
		}
		if item.pattern == nil {
			r.skipLiteral(item)
			continue
		}
		if err := r.field(item); err != nil {
			return Moment{}, err
		}
		if r.afterMinus = false; !r.exact {
			r.ahead = 0
			r.skipSpaces()
		}
	}
	if whole && r.rest != "" {
		return Moment{}, badField("%s is left over", quoted(r.rest))
	}
	return r.moment()
}

func (r *templateReader) skipSpaces() {
	for !r.exact && r.rest != "" && isSpace(r.rest[0]) {
		r.rest, r.ahead, r.afterMinus = r.rest[1:], r.ahead+1, false
	}
}

func isSeparator(c byte) bool {
	return isSpace(c) || c > ' ' && c < 0x7f && !isDigit(c) && !isLetter(c)
}

// skipLiteral passes the character that a literal stands for. A separator stands
// for any separator or none, and other text for any character.
func (r *templateReader) skipLiteral(item *templateItem) {
	separator := !item.inQuotes && isSeparator(item.written[0])
	switch {
	case r.rest == "":
	case !r.exact && (separator && !isSeparator(r.rest[0]) || !separator && r.ahead > 0):
		r.ahead--
	default:
		_, size := utf8.DecodeRuneInString(r.rest)
		r.rest, r.afterMinus = r.rest[size:], r.rest[0] == '-'
	}
}

func (r *templateReader) invalid(item *templateItem) error {
	return badField("invalid value %s for %q", quoted(r.rest), item.written)
}

func (r *templateReader) set(item *templateItem, s slot, n int) error {
	// PostgreSQL compares a year, a weekday or a fraction as written with the one it has completed.
	if r.given[s] && (r.values[s] != n || s == yearSlot || s == weekdaySlot || s == milliSlot || s == microSlot) {
		return badField("conflicting values for %q", item.written)
	}
	r.values[s], r.given[s] = n, true
	return nil
}

var weekFromMonday = append(slices.Clone(dayNames[1:]), dayNames[0])

// word reads one of some words, cut to length if that is not 0, and sets a slot
// to its place among them, counted from 1.
func (r *templateReader) word(item *templateItem, s slot, length int, words ...string) error {
	for i, word := range words {
		word = word[:cmp.Or(length, len(word))]
		if len(r.rest) >= len(word) && strings.EqualFold(r.rest[:len(word)], word) {
			r.rest = r.rest[len(word):]
			return r.set(item, s, i+1)
		}
	}
	return r.invalid(item)
}

func (r *templateReader) field(item *templateItem) error {
	switch item.name {
	case "FX":
		return nil
	case "MONTH", "MON":
		r.gregorian = true
		return r.word(item, monthSlot, 3*vector.Bit(item.name == "MON"), monthNames...)
	case "DAY", "DY":
		return r.word(item, weekdaySlot, 3*vector.Bit(item.name == "DY"), weekFromMonday...)
	case "AM", "PM":
		r.twelveHour = true
		return r.word(item, afternoonSlot, 0, "am", "pm")
	case "A.M.", "P.M.":
		r.twelveHour = true
		return r.word(item, afternoonSlot, 0, "a.m.", "p.m.")
	case "AD", "BC":
		return r.word(item, bcSlot, 0, "ad", "bc")
	case "A.D.", "B.C.":
		return r.word(item, bcSlot, 0, "a.d.", "b.c.")
	case "TZH":
		r.readSign()
	}
	if err := item.checkReadable(); err != nil {
		return err
	}
	n, digits := r.number(item)
	if digits == 0 {
		return r.invalid(item)
	}
	return r.setNumber(item, n, digits)
}

func (item templateItem) checkReadable() error {
	switch item.name {
	case "TZ", "OF", "RM", "CC", "W", "WW", "IDDD", "Y,YYY":
		return fault.New(fault.NotSupported, "reading the field %q is not supported yet", item.written)
	}
	return nil
}

// checkFormat says why a template cannot read the times of events, if so.
func (t *Template) checkFormat() error {
	hasYear := false
	for _, item := range t.items {
		if item.pattern == nil {
			continue
		}
		if err := item.checkReadable(); err != nil {
			return err
		}
		hasYear = hasYear || strings.HasSuffix(item.name, "YY") || item.name == "J"
	}
	if !hasYear {
		return fault.New(fault.InvalidParameter, "the format %q has no year", t.text).
			WithHint("A format is epoch_seconds, epoch_ms, epoch_us, epoch_ns, or a template such as DD/MM/YYYY HH24:MI:SS.")
	}
	return nil
}

// readSign reads an offset's sign, which a separator may have taken. In an
// event it is the sign wherever it is; PostgreSQL wants a separator to spare.
func (r *templateReader) readSign() {
	if r.rest != "" && strings.IndexByte("+- ", r.rest[0]) >= 0 {
		r.rest, r.west = r.rest[1:], r.rest[0] == '-'
	} else {
		r.west = r.afterMinus && (r.ahead > 0 || r.whole)
	}
}

// number reads a field's digits, and gives none if they do not suit it.
func (r *templateReader) number(item *templateItem) (n, digits int) {
	const mostDigits = 9
	least, most := 1, len(r.rest)
	if item.adjoins {
		least = cmp.Or(item.width, len(item.name)-vector.Bit(item.word != nil)) // TZH and TZM have two
		most = min(most, least)
	}
	for ; digits < most && isDigit(r.rest[digits]); digits++ {
		n = n*10 + int(r.rest[digits]-'0')
	}
	if digits < least || digits > mostDigits || r.whole && item.name == "YYYY" && digits < 4 {
		return 0, 0
	}
	r.rest = r.rest[min(len(r.rest), digits+len(item.ordinal)*vector.Bit(item.number != nil)):]
	return n, digits
}

func (r *templateReader) setNumber(item *templateItem, n, digits int) error {
	var s slot
	switch item.name {
	case "YYYY", "YYY", "YY", "Y", "IYYY", "IYY", "IY", "I":
		if s = yearSlot; item.width < 4 && digits < 4 {
			n = nearYear(n, []int{100, 1000}[vector.Bit(n >= 100)])
		}
	case "MM":
		s = monthSlot
	case "DD":
		s = daySlot
	case "DDD":
		s = dayOfYearSlot
	case "IW":
		s = isoWeekSlot
	case "ID":
		s = weekdaySlot
	case "D":
		s, n = weekdaySlot, (n+5)%7+1
	case "J":
		s = julianSlot
	case "HH", "HH12", "HH24":
		s, r.twelveHour = hourSlot, r.twelveHour || item.name != "HH24"
	case "MI":
		s = minuteSlot
	case "SS":
		s = secondSlot
	case "SSSS", "SSSSS":
		s = secondOfDaySlot
	case "TZH":
		s = zoneHourSlot
	case "TZM":
		s = zoneMinuteSlot
	case "Q": // a quarter does not say which month
		return nil
	default:
		if digits > item.width {
			return errFieldRange
		}
		if s, n = microSlot, n*int(numeric.Pow10[6-digits]); item.name == "MS" {
			s = milliSlot
		} else if item.name != "US" { // FF1 to FF6 stand for the whole fraction
			return cmp.Or(r.set(item, milliSlot, 0), r.set(item, s, n))
		}
	}
	if s <= weekdaySlot {
		r.iso, r.gregorian = r.iso || item.name[0] == 'I', r.gregorian || item.name[0] != 'I'
	}
	return r.set(item, s, n)
}

var errFieldRange = fault.New(fault.DatetimeOverflow, "date/time field value out of range")

func (r *templateReader) moment() (m Moment, err error) {
	v := &r.values
	if m.Date, err = r.date(); err != nil {
		return m, err
	}
	seconds := v[secondOfDaySlot]
	hour, minute, second := cmp.Or(v[hourSlot], seconds/3600), cmp.Or(v[minuteSlot], seconds/60%60), cmp.Or(v[secondSlot], seconds%60)
	if r.twelveHour {
		if hour < 1 || hour > 12 {
			return m, badField("hour \"%d\" is invalid for the 12-hour clock", hour)
		}
		hour = hour%12 + 12*vector.Bit(v[afternoonSlot] == 2)
	}
	micros := v[milliSlot] + v[microSlot]
	if hour > 23 || minute > 59 || second > 59 || micros >= 1e6 {
		return m, errFieldRange
	}
	if v[zoneHourSlot] > 15 || v[zoneMinuteSlot] > 59 {
		return m, fault.New(fault.InvalidZone, "time zone displacement out of range")
	}
	m.Clock = int64(hour*3600+minute*60+second)*calendar.Second + int64(micros)
	m.HasOffset = r.given[zoneHourSlot] || r.given[zoneMinuteSlot]
	m.Offset = int64((v[zoneHourSlot]*60+v[zoneMinuteSlot])*(1-2*vector.Bit(r.west))) * calendar.Minute
	return m, nil
}

func (r *templateReader) date() (int64, error) {
	v, given := &r.values, &r.given
	year := v[yearSlot]
	if v[bcSlot] == 2 && year != 0 {
		year = 1 - year
	}
	inMonth := given[monthSlot] || given[daySlot]
	switch {
	case r.iso && r.gregorian, given[julianSlot] && (r.iso || r.gregorian), given[dayOfYearSlot] && inMonth:
		return 0, badField("invalid combination of date conventions")
	case given[julianSlot] && v[julianSlot] > 0:
		return calendar.MinDate + int64(v[julianSlot]), nil
	case r.whole && given[yearSlot] && v[yearSlot] == 0:
	case given[isoWeekSlot]:
		week, day := v[isoWeekSlot], max(v[weekdaySlot], vector.Bit(!given[weekdaySlot]))
		if date := calendar.ISOYearStart(year) + int64(7*(week-1)+day-1); week >= 1 && week <= 53 && day >= 1 && day <= 7 {
			return date, nil
		}
	case given[dayOfYearSlot] && v[yearSlot] == 0:
		return 0, badField("cannot calculate day of year without year information")
	case given[dayOfYearSlot]:
		if date := calendar.Days(year, 1, v[dayOfYearSlot]); v[dayOfYearSlot] > 0 && date < calendar.Days(year+1, 1, 1) {
			return date, nil
		}
	default:
		month, day := max(v[monthSlot], vector.Bit(!given[monthSlot])), max(v[daySlot], vector.Bit(!given[daySlot]))
		if validDate(year, month, day) {
			return calendar.Days(year, month, day), nil
		}
	}
	return 0, errFieldRange
}
