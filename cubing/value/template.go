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
	written  string // as the template has it
	bare     bool   // FM: no padding
	ordinal  string // TH or th
	inQuotes bool
	// adjoins says that a digit comes next, so that a number is read by its width.
	adjoins bool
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
		num("Y,YYY", "year", 4, civil.shownYear),
		word("MONTH", "month", 9, func(c civil) string { return monthNames[c.month-1] }),
		word("MON", "month", 0, func(c civil) string { return monthNames[c.month-1][:3] }),
		word("RM", "month", 4, func(c civil) string { return strings.Fields("i ii iii iv v vi vii viii ix x xi xii")[c.month-1] }),
		word("DAY", "day", 9, func(c civil) string { return dayNames[calendar.Weekday(c.date)] }),
		word("DY", "day", 0, func(c civil) string { return dayNames[calendar.Weekday(c.date)][:3] }),
		word("FX", "year", 0, func(civil) string { return "" }),
		word("TZ", zoneUnit, 0, func(c civil) string { return c.abbreviation }),
		word("OF", zoneUnit, 0, func(c civil) string {
			return string(calendar.AppendOffset(nil, c.offset/calendar.Minute*calendar.Minute))
		}),
		word("TZH", zoneUnit, 0, func(c civil) string { return string(calendar.AppendOffset(nil, c.offset)[:3]) }),
		word("TZM", zoneUnit, 0, func(c civil) string { return fmt.Sprintf("%02d", max(c.offset, -c.offset)/calendar.Minute%60) }),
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
		item := templateItem{inQuotes: inQuotes}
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
	for i := 1; i < len(t.items); i++ {
		item := &t.items[i-1]
		item.adjoins = !item.bare && item.ordinal == "" && t.items[i].startsWithDigit()
	}
	return t, nil
}

func (item templateItem) startsWithDigit() bool {
	if item.pattern == nil {
		return isDigit(item.written[0])
	}
	return item.number != nil || item.name == "TZM"
}

// cutField takes a field with its modifiers off the start of text, if it has one.
func cutField(text string) (item templateItem, rest string) {
	prefix := text[:min(len(text), 2)]
	fill, translated := prefix == "FM" || prefix == "fm", prefix == "TM" || prefix == "tm"
	if fill || translated {
		text = text[2:]
	}
	for i, p := range patterns {
		written := text[:min(len(text), len(p.name))]
		titled := p.name[0] == 'M' && p.word != nil || p.name == "DAY" || p.name == "DY"
		if written == p.name || written == strings.ToLower(p.name) || titled && written == title(p.name) {
			item.pattern, item.written, text = &patterns[i], written, text[len(written):]
			item.bare = fill || translated && titled
			switch suffix := text[:min(len(text), 2)]; suffix {
			case "TH", "th":
				item.ordinal, text = suffix, text[2:]
			case "SP": // PostgreSQL accepts it and does nothing
				text = text[2:]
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
		case item.name == "OF" && item.bare:
			offset := item.word(c)
			dst = append(append(dst, offset[0]), strings.TrimPrefix(offset[1:], "0")...)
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
	grouped := item.name == "Y,YYY"
	dst = appendPadded(dst, uint64(n), item.width*vector.Bit(!item.bare || item.unit == "microseconds" || grouped))
	if grouped {
		dst = slices.Insert(dst, len(dst)-3, ',')
	}
	if item.ordinal == "" {
		return dst
	}
	suffix := "th"
	if n%10 >= 1 && n%10 <= 3 && n%100/10 != 1 {
		suffix = []string{"st", "nd", "rd"}[n%10-1]
	}
	return append(dst, inCaseOf(item.ordinal, suffix)...)
}
