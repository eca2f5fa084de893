package value

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"livecube/cubing/calendar"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

var (
	monthNames = []string{"january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november", "december"}
	dayNames   = []string{"sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"}
)

// The parts of a time, in the order in which they come. Each ends the date, so
// that the next can be told from it.
var (
	weekdayPart = regexp.MustCompile(`^(?:` + strings.Join(dayNames, "|") + `|sun|mon|tues?|wed|thu|thurs?|fri|sat),?\s+`)
	dateForms   = []dateForm{
		newDateForm("ymd", `(\d{3,7})_(\d\d?)_(\d\d?)`, "-", "/", `\.`),
		newDateForm("ymd", `(\d{3,7})_([a-z]{3,9})_(\d\d?)\b`, "-", "/", `\s+`),
		newDateForm("ymd", `(\d{4})(\d\d)(\d\d)`, ""),
		newDateForm("dmy", `(\d\d?)_([a-z]{3,9})_(\d{2,5})\b`, "-", "/", `,?\s+`),
		newDateForm("mdy", `([a-z]{3,9})_(\d\d?)_(\d{2,5})\b`, "-", "/", `(?:,\s*|\s+)`),
		newDateForm("mdy", `(\d\d?)_(\d\d?)_(\d{3,7}|\d\d)`, "-", "/", `\.`),
	}
	clockPart  = regexp.MustCompile(`^(?:t|,?\s+)(?:(\d\d?):(\d\d?)(?::(\d\d?)(\.\d*)?)?|(\d\d)(\d\d)(\d\d)(\.\d*)?)(?:\s*([ap]m)(?:\s|$))?`)
	offsetPart = regexp.MustCompile(`^([+-])\s*(\d\d?)(?::(\d\d?)(?::(\d\d?))?|(\d\d))?$`)
	zonePart   = regexp.MustCompile(`^(?:[a-z]+|[a-z]+/.+|(?:utc|gmt)[+-][\d:]+|[a-z]{3}\d[a-z]{3})$`)
	eraPart    = regexp.MustCompile(`\s+(bc|ad)$`)
)

// dateForm is a spelling of dates. Its patterns capture the fields in order.
type dateForm struct {
	order    string
	patterns []*regexp.Regexp
}

// newDateForm lets each _ of a layout be any one separator, the same throughout.
func newDateForm(order, layout string, separators ...string) dateForm {
	form := dateForm{order: order}
	for _, separator := range separators {
		form.patterns = append(form.patterns, regexp.MustCompile("^"+strings.ReplaceAll(layout, "_", separator)))
	}
	return form
}

func (f dateForm) match(text string) []string {
	for _, pattern := range f.patterns {
		if match := pattern.FindStringSubmatch(text); match != nil {
			return match
		}
	}
	return nil
}

// longestMoment is PostgreSQL's limit.
const longestMoment = 150

// readMoment reads the usual spellings of a date with an optional time, zone and
// era. Like PostgreSQL it takes 01/02/2024 as month first, unless careful.
func readMoment(text string, careful bool) (m Moment, err error) {
	if len(text) > longestMoment {
		return m, errSyntax
	}
	text = strings.ToLower(strings.Trim(text, spaces))
	switch text {
	case "epoch":
		return Moment{HasOffset: true}, nil
	case "infinity", "+infinity", "-infinity":
		return m, fault.New(fault.NotSupported, "infinite dates and times are not supported")
	}
	era := eraPart.FindString(text)
	text = strings.TrimPrefix(strings.TrimSuffix(text, era), weekdayPart.FindString(text))
	if m.Date, text, err = readDate(text, strings.HasSuffix(era, "bc"), careful); err != nil {
		return m, err
	}
	if clock := clockPart.FindStringSubmatch(text); clock != nil {
		if m.Clock, err = readClock(clock); err != nil {
			return m, err
		}
		text = text[len(clock[0]):]
	} else if text != "" && !strings.ContainsAny(text[:1], spaces+"+z") {
		return m, errSyntax
	}
	return m, m.readZone(strings.Trim(text, spaces))
}

// number reads digits that a pattern has matched; none are 0.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func readDate(text string, bc, careful bool) (date int64, rest string, err error) {
	for _, form := range dateForms {
		match := form.match(text)
		if match == nil {
			continue
		}
		field := func(letter string) string { return match[1+strings.Index(form.order, letter)] }
		year, month, day := number(field("y")), number(field("m")), number(field("d"))
		named := isLetter(field("m")[0])
		if named {
			abbreviates := func(name string) bool {
				return field("m") == name || field("m") == name[:3] || field("m") == "sept" && name[0] == 's'
			}
			if month = 1 + slices.IndexFunc(monthNames, abbreviates); month == 0 {
				return 0, "", errSyntax
			}
		}
		if careful && (form.order != "ymd" && !named || len(field("y")) == 2) {
			return 0, "", errAmbiguous
		}
		if len(field("y")) == 2 && !bc {
			year = nearYear(year, 100)
		}
		if year == 0 {
			return 0, "", errField
		}
		if bc {
			year = 1 - year
		}
		if !validDate(year, month, day) {
			return 0, "", errField
		}
		return calendar.Days(year, month, day), text[len(match[0]):], nil
	}
	return 0, "", errSyntax
}

// nearYear returns the year nearest 2020 that ends as one below modulus does.
func nearYear(year, modulus int) int {
	first := 2020 - modulus/2
	return first + int(calendar.FloorMod(int64(year-first), int64(modulus)))
}

func readClock(match []string) (int64, error) {
	fields, half := match[1:5], match[9]
	if fields[0] == "" {
		fields = match[5:9]
	}
	hour, minute, second := number(fields[0]), number(fields[1]), number(fields[2])
	if half != "" && hour > 12 {
		return 0, errField
	}
	if half != "" {
		hour = hour%12 + 12*vector.Bit(half == "pm")
	}
	fraction, _ := strconv.ParseFloat("0"+fields[3], 64)
	clock := int64(hour*3600+minute*60+second)*calendar.Second + fractionMicros(fraction)
	if minute > 59 || second > 60 || clock > calendar.Day {
		return 0, errField
	}
	return clock, nil
}

func (m *Moment) readZone(text string) (err error) {
	match := offsetPart.FindStringSubmatch(text)
	switch {
	case text == "":
	case text == "z" || text == "zulu":
		m.HasOffset = true
	case match != nil:
		hour, minute, second := number(match[2]), number(match[3]+match[5]), number(match[4])
		if hour > 15 || minute > 59 || second > 59 {
			return fault.New(fault.InvalidZone, "time zone displacement out of range: %q", text)
		}
		if m.HasOffset, m.Offset = true, int64(hour*3600+minute*60+second)*calendar.Second; match[1] == "-" {
			m.Offset = -m.Offset
		}
	case !zonePart.MatchString(text):
		return errSyntax
	default:
		if m.Zone, err = calendar.ResolveZone(text); err != nil && !strings.Contains(text, "/") {
			return errSyntax
		}
	}
	return err
}
