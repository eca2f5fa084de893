package builtin

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"livecube/cubing/calendar"
	"livecube/cubing/value"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

func init() {
	for _, t := range timestamps {
		definePrepared("to_char", []int{1}, prepareTimeText, text, t, text).zoned()
	}
	definePrepared("to_char", []int{1}, prepareSpanText, text, interval, text)
	definePrepared("to_timestamp", []int{1}, prepareTimeParse, timestamptz, text, text).zoned()
	definePrepared("to_date", []int{1}, prepareTimeParse, date, text, text)
}

func prepareTimeParse(c *call) behaviour {
	template, err := value.ParseTemplate(c.args[1].Str(0))
	c.ok(err)
	return behaviour{run: lift1(text, bigint, func(c *call, s []byte) (t int64) {
		moment, err := template.Parse(string(s))
		if c.ok(err) {
			t, err = moment.As(c.result.Kind, c.zone)
			c.ok(err)
		}
		return t
	})}
}

// nullText is what to_char gives for an empty template.
var nullText = behaviour{run: func(c *call) *vector.Vector { return vector.Const(vector.Null(c.result), c.rows) }}

// prepareTimeText formats once for each run of rows that the template shows alike.
func prepareTimeText(c *call) behaviour {
	written := c.args[1].Str(0)
	template, err := value.ParseTemplate(written)
	if !c.ok(err) || written == "" {
		return nullText
	}
	alike, named := unitsByName[template.Finest()].truncate.onWall(), strings.Contains(strings.ToUpper(written), "TZ")
	if named {
		alike = byMicrosecond // a zone may change its name and keep its offset
	}
	return behaviour{func(c *call) *vector.Vector {
		texts, codes := vector.Null(c.result), c.Arena.Codes(c.rows)
		first, last := int64(1), int64(0)
		for i, t := range c.args[0].Flatten(c.Arena).Ints {
			if codes[i] = 0; c.isNull(i) {
				continue
			}
			if t < first || t > last {
				_, first, last = alike(c.zone, t)
				if texts.AppendText(c.timeText(template, t, named)); !c.spend(len(c.buf)) {
					return nil
				}
			}
			codes[i] = uint32(texts.Len - 1)
		}
		return vector.Coded(texts, codes)
	}, inFirst(alike.trend)}
}

func (c *call) timeText(template *value.Template, t int64, named bool) []byte {
	offset, _, _ := c.zone.Period(t)
	name := ""
	if named && c.args[0].Type.Kind == vector.Timestamptz {
		name = c.zone.Abbreviation(t)
	}
	return c.keep(template.Append(c.buf[:0], toWall(t, offset), offset, name))
}

// spanField is a pattern of to_char for intervals.
type spanField struct {
	name   string
	digits int
	of     func(vector.Span) int64
}

var spanFields = []spanField{
	{"YYYY", 4, func(s vector.Span) int64 { return int64(s.Months / 12) }},
	{"MM", 2, func(s vector.Span) int64 { return int64(s.Months % 12) }},
	{"DD", 2, func(s vector.Span) int64 { return int64(s.Days) }},
	{"HH24", 2, func(s vector.Span) int64 { return s.Micros / calendar.Hour }},
	{"MI", 2, func(s vector.Span) int64 { return s.Micros % calendar.Hour / calendar.Minute }},
	{"SS", 2, func(s vector.Span) int64 { return s.Micros % calendar.Minute / calendar.Second }},
	{"MS", 3, func(s vector.Span) int64 { return s.Micros % calendar.Second / millisecond }},
	{"US", 6, func(s vector.Span) int64 { return s.Micros % calendar.Second }},
}

// prepareSpanText takes the fields above, parted by punctuation or quoted text.
func prepareSpanText(c *call) behaviour {
	literals, fields := []string{""}, []spanField(nil)
	for i, part := range strings.Split(c.args[1].Str(0), `"`) {
		for part != "" {
			word := part[:len(part)-len(strings.TrimLeftFunc(part, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }))]
			if i%2 == 1 || word == "" {
				literals[len(fields)], part = literals[len(fields)]+part[:1], part[1:]
				continue
			}
			found := slices.IndexFunc(spanFields, func(f spanField) bool { return f.name == word || strings.ToLower(f.name) == word })
			if found < 0 {
				c.fail(fault.NotSupported, "the pattern %s is not supported yet for intervals", word)
				return behaviour{}
			}
			literals, fields, part = append(literals, ""), append(fields, spanFields[found]), part[len(word):]
		}
	}
	if len(c.text(1, 0)) == 0 {
		return nullText
	}
	return behaviour{run: lift1(interval, text, func(c *call, s vector.Span) []byte {
		for i, field := range fields {
			x := field.of(s)
			// A minus takes a digit's place in days and in fractions of a second.
			extra := vector.Bit(x < 0 && field.name != "DD" && field.digits%3 != 0)
			c.buf = fmt.Appendf(append(c.buf, literals[i]...), "%0*d", field.digits+extra, x)
		}
		return c.keep(append(c.buf, literals[len(fields)]...))
	})}
}
