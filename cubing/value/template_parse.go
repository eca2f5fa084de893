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

// templateReader is the state of one parse.
type templateReader struct {
	rest string
	// The fields read so far.
	year, month, day, dayOfYear, isoYear, isoWeek, isoDay, julian int
	hour, minute, second, micros, zoneHour, zoneMinute            int
	hasYear, hasMonth, hasDay, twelveHour, afternoon, bc          bool
	hasZone, west                                                 bool
}

func badField(format string, args ...any) error {
	return fault.New(fault.InvalidDatetime, format, args...)
}

// parse, if whole, refuses text that ends early or goes on: in an event that
// means that the format is wrong.
func (t *Template) parse(text string, whole bool) (Moment, error) {
	r := templateReader{rest: strings.Trim(text, spaces)}
	for i, item := range t.items {
		switch {
		case r.rest == "" && whole && item.pattern != nil:
			return Moment{}, badField("it ends before %s", item.written)
		case r.rest == "":
		case item.pattern == nil:
			r.skip(item.written, i+1 < len(t.items) && t.items[i+1].pattern != nil && t.items[i+1].name == "TZH")
		default:
			adjoins := i+1 < len(t.items) && t.items[i+1].pattern != nil && t.items[i+1].number != nil
			if err := r.field(item, adjoins && !item.bare, whole); err != nil {
				return Moment{}, err
			}
		}
	}
	if whole && r.rest != "" {
		return Moment{}, badField("%s is left over", quoted(r.rest))
	}
	return r.moment()
}

func isSeparator(c byte) bool { return c < utf8.RuneSelf && !isDigit(c) && !isLetter(c) }

// skip passes the character that a literal stands for, but not an offset's sign.
func (r *templateReader) skip(literal string, signFollows bool) {
	if isSeparator(literal[0]) && (!isSeparator(r.rest[0]) || signFollows && strings.ContainsAny(r.rest[:1], "+-")) {
		return
	}
	_, size := utf8.DecodeRuneInString(r.rest)
	r.rest = r.rest[size:]
}

// oneOf reads one of some words, cut to length if that is not 0.
func (r *templateReader) oneOf(item templateItem, length int, words ...string) (int, error) {
	i := slices.IndexFunc(words, func(word string) bool {
		word = word[:cmp.Or(length, len(word))]
		return len(r.rest) >= len(word) && strings.EqualFold(r.rest[:len(word)], word)
	})
	if i < 0 {
		return 0, badField("invalid value %s for %q", quoted(r.rest), item.written)
	}
	r.rest = r.rest[cmp.Or(length, len(words[i])):]
	return i, nil
}

func (r *templateReader) field(item templateItem, fixedWidth, whole bool) (err error) {
	r.rest = strings.TrimLeft(r.rest, spaces)
	var choice int
	switch name := item.name; name {
	case "MONTH", "MON":
		choice, err = r.oneOf(item, 3*vector.Bit(name == "MON"), monthNames...)
		r.month, r.hasMonth = choice+1, true
	case "DAY", "DY":
		_, err = r.oneOf(item, 3*vector.Bit(name == "DY"), dayNames...)
	case "AM", "PM", "A.M.", "P.M.":
		choice, err = r.oneOf(item, 0, "am", "pm", "a.m.", "p.m.")
		r.twelveHour, r.afternoon = true, choice%2 == 1
	case "AD", "BC", "A.D.", "B.C.":
		choice, err = r.oneOf(item, 0, "ad", "bc", "a.d.", "b.c.")
		r.bc = choice%2 == 1
	default:
		if name == "TZH" {
			r.rest, r.west = strings.CutPrefix(strings.TrimPrefix(r.rest, "+"), "-")
		}
		err = r.numberField(item, fixedWidth, whole)
	}
	return err
}

func (r *templateReader) numberField(item templateItem, fixedWidth, whole bool) error {
	const mostDigits = 9
	digits := len(r.rest) - len(strings.TrimLeft(r.rest, "0123456789"))
	if width := cmp.Or(item.width, 2*vector.Bit(item.name == "TZH")); fixedWidth && width > 0 {
		digits = digits * vector.Bit(digits >= width)
		digits = min(digits, width)
	}
	if digits == 0 || digits > mostDigits || whole && item.name == "YYYY" && digits < 4 {
		return badField("invalid value %s for %q", quoted(r.rest), item.written)
	}
	n := number(r.rest[:digits])
	r.rest = r.rest[min(len(r.rest), digits+len(item.ordinal)):]
	switch item.name {
	case "YYYY", "YYY", "YY":
		if r.year, r.hasYear = n, true; item.name != "YYYY" && digits < 4 {
			r.year = nearYear(n, []int{100, 1000}[vector.Bit(n >= 100)])
		}
	case "MM":
		r.month, r.hasMonth = n, true
	case "DD":
		r.day, r.hasDay = n, true
	case "HH", "HH12", "HH24":
		r.hour, r.twelveHour = n, r.twelveHour || item.name != "HH24"
	case "MS", "US", "FF3", "FF6":
		if r.micros = int(numeric.Pow10[6]); digits <= item.width {
			r.micros = n * int(numeric.Pow10[6-digits])
		}
	case "SSSS", "SSSSS":
		r.hour, r.minute, r.second = n/3600, n/60%60, n%60
	case "Q", "D":
	default:
		field := map[string]*int{
			"MI": &r.minute, "SS": &r.second, "DDD": &r.dayOfYear, "J": &r.julian, "TZH": &r.zoneHour, "TZM": &r.zoneMinute,
			"IYYY": &r.isoYear, "IW": &r.isoWeek, "ID": &r.isoDay,
		}[item.name]
		if field == nil {
			return fault.New(fault.NotSupported, "the field %q can be written but not read", item.written)
		}
		*field, r.hasZone = n, r.hasZone || item.unit == zoneUnit
	}
	return nil
}

func (r *templateReader) moment() (m Moment, err error) {
	if r.twelveHour {
		if r.hour < 1 || r.hour > 12 {
			return m, badField("hour \"%d\" is invalid for the 12-hour clock", r.hour)
		}
		r.hour = r.hour%12 + 12*vector.Bit(r.afternoon)
	}
	if r.bc && r.hasYear {
		r.year = 1 - r.year
	}
	month, day := max(r.month, vector.Bit(!r.hasMonth)), max(r.day, vector.Bit(!r.hasDay))
	valid := r.hour < 24 && r.minute < 60 && r.second < 60 && r.micros < 1e6 && r.zoneHour < 16 && r.zoneMinute < 60
	switch iso := r.isoYear+r.isoWeek+r.isoDay > 0; {
	case iso && (r.hasYear || r.hasMonth || r.hasDay):
		return m, badField("invalid combination of date conventions")
	case iso && r.isoWeek > 0:
		m.Date = calendar.ISOYearStart(r.isoYear) + int64(7*(r.isoWeek-1)+max(r.isoDay, 1)-1)
	case iso:
		m.Date = calendar.Days(r.isoYear, 1, 1)
	case r.julian > 0:
		m.Date = calendar.MinDate + int64(r.julian)
	case r.dayOfYear > 0 && !r.hasDay:
		m.Date = calendar.Days(r.year, 1, r.dayOfYear)
		valid = valid && m.Date < calendar.Days(r.year+1, 1, 1)
	case validDate(r.year, month, day):
		m.Date = calendar.Days(r.year, month, day)
	default:
		valid = false
	}
	if !valid {
		return m, fault.New(fault.DatetimeOverflow, "date/time field value out of range")
	}
	m.Clock = int64(r.hour*3600+r.minute*60+r.second)*calendar.Second + int64(r.micros)
	m.HasOffset, m.Offset = r.hasZone, int64((r.zoneHour*60+r.zoneMinute)*(1-2*vector.Bit(r.west)))*calendar.Minute
	return m, nil
}
