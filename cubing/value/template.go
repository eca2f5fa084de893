package value

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"livecube/cubing/calendar"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// Template is a pattern of to_char and to_timestamp, such as DD/MM/YYYY.
type Template struct {
	text  string
	items []templateItem
}

// templateItem is a field, or one character of literal text if pattern is nil.
type templateItem struct {
	*pattern
	written string // as the template has it
	bare    bool   // FM: no padding
	ordinal string // TH or th
}

// pattern is one field of a template.
type pattern struct {
	name string
	// unit is what date_trunc calls the span over which the field is constant.
	unit  string
	width int
	// A field shows a number or a word.
	number func(civil) int
	word   func(civil) string
}

// civil is a time taken apart.
type civil struct {
	year, month, day    int
	date, clock, offset int64
	abbreviation        string
}

func (c civil) shownYear() int { return max(c.year, 1-c.year) }

func (c civil) isoYear() int {
	year, _ := calendar.ISOWeek(c.date)
	return max(year, 1-year)
}

func (c civil) dayOfYear() int { return int(c.date-calendar.Days(c.year, 1, 1)) + 1 }

func (c civil) hour() int { return int(c.clock / calendar.Hour) }

// patterns has longer names before their prefixes.
var patterns = func() []pattern {
	num := func(name, unit string, width int, f func(civil) int) pattern {
		return pattern{name, unit, width, f, nil}
	}
	word := func(name, unit string, width int, f func(civil) string) pattern {
		return pattern{name, unit, width, nil, f}
	}
	hour12 := func(c civil) int { return (c.hour()+11)%12 + 1 }
	seconds := func(c civil) int { return int(c.clock / calendar.Second) }
	all := []pattern{
		num("HH24", "hour", 2, civil.hour), num("HH12", "hour", 2, hour12), num("HH", "hour", 2, hour12),
		num("MI", "minute", 2, func(c civil) int { return seconds(c) / 60 % 60 }),
		num("SS", "second", 2, func(c civil) int { return seconds(c) % 60 }),
		num("SSSS", "second", 0, seconds), num("SSSSS", "second", 0, seconds),
		num("MM", "month", 2, func(c civil) int { return c.month }),
		num("DD", "day", 2, func(c civil) int { return c.day }),
		num("DDD", "day", 3, civil.dayOfYear),
		num("D", "day", 1, func(c civil) int { return calendar.Weekday(c.date) + 1 }),
		num("ID", "day", 1, func(c civil) int { return (calendar.Weekday(c.date)+6)%7 + 1 }),
		num("IDDD", "day", 3, func(c civil) int {
			year, _ := calendar.ISOWeek(c.date)
			return int(c.date-calendar.ISOYearStart(year)) + 1
		}),
		num("IW", "day", 2, func(c civil) int { _, week := calendar.ISOWeek(c.date); return week }),
		num("W", "day", 1, func(c civil) int { return (c.day + 6) / 7 }),
		num("WW", "day", 2, func(c civil) int { return (c.dayOfYear() + 6) / 7 }),
		num("Q", "quarter", 1, func(c civil) int { return (c.month + 2) / 3 }),
		num("J", "day", 0, func(c civil) int { return int(c.date - calendar.MinDate) }),
		num("CC", "year", 2, func(c civil) int { return (c.shownYear() + 99) / 100 * (1 - 2*vector.Bit(c.year <= 0)) }),
		num("YYYY", "year", 4, civil.shownYear), num("IYYY", "day", 4, civil.isoYear),
		word("Y,YYY", "year", 0, func(c civil) string { return fmt.Sprintf("%d,%03d", c.shownYear()/1000, c.shownYear()%1000) }),
		word("MONTH", "month", 9, func(c civil) string { return monthNames[c.month-1] }),
		word("MON", "month", 0, func(c civil) string { return monthNames[c.month-1][:3] }),
		word("RM", "month", 4, func(c civil) string { return strings.Fields("i ii iii iv v vi vii viii ix x xi xii")[c.month-1] }),
		word("DAY", "day", 9, func(c civil) string { return dayNames[calendar.Weekday(c.date)] }),
		word("DY", "day", 0, func(c civil) string { return dayNames[calendar.Weekday(c.date)][:3] }),
		word("TZ", zoneUnit, 0, func(c civil) string { return c.abbreviation }),
		word("OF", zoneUnit, 0, func(c civil) string {
			return string(calendar.AppendOffset(nil, c.offset/calendar.Minute*calendar.Minute))
		}),
		word("TZH", zoneUnit, 0, func(c civil) string { return string(calendar.AppendOffset(nil, c.offset)[:3]) }),
		num("TZM", zoneUnit, 2, func(c civil) int { return int(max(c.offset, -c.offset) / calendar.Minute % 60) }),
	}
	for digits, modulus := 1, 10; digits <= 6; digits, modulus = digits+1, modulus*10 {
		fraction := func(c civil) int { return int(c.clock%calendar.Second) * modulus / 1e6 }
		all = append(all, num(fmt.Sprint("FF", digits), "microseconds", digits, fraction))
		if digits%3 == 0 {
			all = append(all, num([]string{"MS", "US"}[digits/6], "microseconds", digits, fraction))
		}
		if digits <= 3 {
			all = append(all,
				num("YYY"[:digits], "year", digits, func(c civil) int { return c.shownYear() % modulus }),
				num("IYY"[:digits], "day", digits, func(c civil) int { return c.isoYear() % modulus }))
		}
	}
	for _, pair := range [][2]string{{"AM", "PM"}, {"A.M.", "P.M."}, {"AD", "BC"}, {"A.D.", "B.C."}} {
		unit, pick := "hour", func(c civil) string { return pair[c.hour()/12] }
		if strings.Contains(pair[1], "B") {
			unit, pick = "year", func(c civil) string { return pair[vector.Bit(c.year <= 0)] }
		}
		all = append(all, word(pair[0], unit, 0, pick), word(pair[1], unit, 0, pick))
	}
	slices.SortStableFunc(all, func(a, b pattern) int { return cmp.Compare(len(b.name), len(a.name)) })
	return all
}()

// zoneUnit is that of a field that can change at any moment.
const zoneUnit = "microseconds"

// maxTemplate bounds the work of formatting one value.
const maxTemplate = 1000

// ParseTemplate reads a template.
func ParseTemplate(text string) (*Template, error) {
	if len(text) > maxTemplate {
		return nil, fault.New(fault.LimitExceeded, "a date format may have at most %d bytes", maxTemplate)
	}
	t := &Template{text: text}
	inQuotes := false
	for rest := text; rest != ""; {
		var item templateItem
		if !inQuotes {
			item, rest = cutField(rest)
		}
		switch {
		case item.pattern != nil || rest == "":
		case rest[0] == '"':
			inQuotes, rest = !inQuotes, rest[1:]
		default:
			if len(rest) > 1 && rest[0] == '\\' && (inQuotes || rest[1] == '"') {
				rest = rest[1:]
			}
			_, size := utf8.DecodeRuneInString(rest)
			item.written, rest = rest[:size], rest[size:]
		}
		if item.written != "" {
			t.items = append(t.items, item)
		}
	}
	return t, nil
}

// cutField takes a field with its modifiers off the start of text, if it has one.
func cutField(text string) (item templateItem, rest string) {
	for _, prefix := range []string{"FX", "fx", "FM", "fm", "TM", "tm"} {
		if after, found := strings.CutPrefix(text, prefix); found {
			text, item.bare = after, prefix[1]|0x20 == 'm'
		}
	}
	for i, p := range patterns {
		written := text[:min(len(text), len(p.name))]
		titled := p.name[0] == 'M' && p.word != nil || p.name == "DAY" || p.name == "DY"
		if written == p.name || written == strings.ToLower(p.name) || titled && written == title(p.name) {
			item.pattern, item.written, text = &patterns[i], written, text[len(written):]
			if strings.HasPrefix(text, "TH") || strings.HasPrefix(text, "th") {
				item.ordinal, text = text[:2], text[2:]
			}
			break
		}
	}
	return item, text
}

func title(word string) string { return strings.ToUpper(word[:1]) + strings.ToLower(word[1:]) }

// inCaseOf spells a word in the letter case of another.
func inCaseOf(model, word string) string {
	switch model {
	case strings.ToUpper(model):
		return strings.ToUpper(word)
	case strings.ToLower(model):
		return strings.ToLower(word)
	}
	return title(word)
}

func (t *Template) hasYear() bool {
	return slices.ContainsFunc(t.items, func(item templateItem) bool {
		return item.pattern != nil && (strings.HasSuffix(item.name, "YY") || item.name == "J")
	})
}

// Finest returns the longest unit of date_trunc within which the template shows
// every wall-clock time alike.
func (t *Template) Finest() string {
	units := []string{"microseconds", "second", "minute", "hour", "day", "month", "quarter", "year"}
	finest := len(units) - 1
	for _, item := range t.items {
		if item.pattern != nil {
			finest = min(finest, slices.Index(units, item.unit))
		}
	}
	return units[finest]
}

// Append formats a wall-clock time. offset and abbreviation are its zone's.
func (t *Template) Append(dst []byte, wall, offset int64, abbreviation string) []byte {
	c := civil{date: calendar.FloorDiv(wall, calendar.Day), clock: calendar.FloorMod(wall, calendar.Day), offset: offset, abbreviation: abbreviation}
	c.year, c.month, c.day = calendar.Civil(c.date)
	for _, item := range t.items {
		switch {
		case item.pattern == nil:
			dst = append(dst, item.written...)
		case item.word != nil:
			dst = fmt.Appendf(dst, "%-*s", item.width*vector.Bit(!item.bare), inCaseOf(item.written, item.word(c)))
		default:
			dst = item.appendNumber(dst, item.number(c))
		}
	}
	return dst
}

func (item templateItem) appendNumber(dst []byte, n int) []byte {
	if n < 0 {
		dst, n = append(dst, '-'), -n
	}
	dst = appendPadded(dst, uint64(n), item.width*vector.Bit(!item.bare || item.unit == "microseconds"))
	if item.ordinal == "" {
		return dst
	}
	suffix := "th"
	if n%10 >= 1 && n%10 <= 3 && n%100/10 != 1 {
		suffix = []string{"st", "nd", "rd"}[n%10-1]
	}
	return append(dst, inCaseOf(item.ordinal, suffix)...)
}
