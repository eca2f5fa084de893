package value

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"livecube/cubing/calendar"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// spanUnit is one unit of an interval; exactly one of its fields is set.
type spanUnit struct{ months, days, micros int64 }

var (
	second    = spanUnit{micros: calendar.Second}
	spanUnits = func() map[string]spanUnit {
		units := map[string]spanUnit{}
		for names, unit := range map[string]spanUnit{
			"us usec usecs usecond useconds microsecond microseconds": {micros: 1},
			"ms msec msecs msecond mseconds millisecond milliseconds": {micros: 1000},
			"s sec secs second seconds":                               second,
			"m min mins minute minutes":                               {micros: calendar.Minute},
			"h hr hrs hour hours":                                     {micros: calendar.Hour},
			"d day days":                                              {days: 1},
			"w week weeks":                                            {days: 7},
			"mon mons month months":                                   {months: 1},
			"y yr yrs year years":                                     {months: 12},
			"dec decs decade decades":                                 {months: 120},
			"c cent century centuries":                                {months: 1200},
			"mil mils millennium millennia":                           {months: 12000},
		} {
			for name := range strings.FieldsSeq(names) {
				units[name] = unit
			}
		}
		return units
	}()

	spanClock    = regexp.MustCompile(`^([+-]?)\s*(\d+):(\d+)(?::(\d+))?(\.\d*)?(?:[\s,]|$)`)
	spanYears    = regexp.MustCompile(`^([+-]?)(\d+)-(\d+)(?:\s|$)`)
	spanQuantity = regexp.MustCompile(`^(?:([+-]?)\s*(\d+(?:\.\d+)?)|(\.\d+))(?:\s*([a-z]+))?`)
	isoQuantity  = regexp.MustCompile(`^(-?)(\d+\.?\d*|\.\d+)([A-Z])`)
)

// spanSum adds up the fields of an interval's text.
type spanSum struct {
	months, days, micros int64
	overflow, repeated   bool
	seen                 map[spanUnit]bool
}

func (s *spanSum) addTo(field *int64, n, unit int64) {
	product := n * unit
	sum := *field + product
	s.overflow = s.overflow || n != 0 && product/n != unit || (sum > *field) != (product > 0)
	*field = sum
}

// add adds a quantity as written.
func (s *spanSum) add(sign, quantity string, unit spanUnit) {
	digits, decimals, _ := strings.Cut(quantity, ".")
	whole, err := strconv.ParseInt(sign+"0"+digits, 10, 64)
	fraction, _ := strconv.ParseFloat(sign+"0."+decimals, 64)
	s.overflow = s.overflow || err != nil
	s.addParts(whole, fraction, unit)
}

// addParts lets the fraction spill into smaller fields, as in PostgreSQL.
func (s *spanSum) addParts(whole int64, fraction float64, unit spanUnit) {
	s.repeated, s.seen[unit] = s.repeated || s.seen[unit], true
	s.addTo(&s.months, whole, unit.months)
	s.addTo(&s.days, whole, unit.days)
	s.addTo(&s.micros, whole, unit.micros)
	if unit.months > 1 {
		s.addTo(&s.months, int64(math.RoundToEven(fraction*float64(unit.months))), 1)
		return
	}
	days, partOfDay := math.Modf(fraction * float64(unit.days+30*unit.months))
	s.addTo(&s.days, int64(days), 1)
	micros, rest := math.Modf(partOfDay*float64(calendar.Day) + fraction*float64(unit.micros))
	s.addTo(&s.micros, int64(micros)+int64(vector.Bit(rest > 0.5)-vector.Bit(rest < -0.5)), 1)
}

// longestSpan is the size of the buffer in which PostgreSQL reads an interval.
const longestSpan = 256

// parseInterval reads PostgreSQL's own style and ISO 8601's, with designators.
func parseInterval(text string) (vector.Span, error) {
	s := spanSum{seen: map[spanUnit]bool{}}
	var ok bool
	if iso, isISO := strings.CutPrefix(text, "P"); isISO {
		ok = s.readISO(iso)
	} else if len(text) <= longestSpan {
		lower, ago := strings.CutSuffix(strings.ToLower(strings.Trim(text, spaces)), " ago")
		if ok = s.read(strings.TrimPrefix(lower, "@"), ago); ago {
			s.months, s.days, s.micros, s.overflow = -s.months, -s.days, -s.micros, s.overflow || s.micros == math.MinInt64
		}
	}
	switch span := (vector.Span{Months: int32(s.months), Days: int32(s.days), Micros: s.micros}); {
	case !ok || s.repeated || len(s.seen) == 0:
		return span, fault.New(fault.InvalidDatetime, "invalid input syntax for type interval: %s", quoted(text))
	case s.overflow || int64(span.Months) != s.months || int64(span.Days) != s.days:
		return span, fault.New(fault.IntervalOverflow, "interval field value out of range: %s", quoted(text))
	default:
		return span, nil
	}
}

func (s *spanSum) read(text string, ago bool) bool {
	for text = strings.TrimLeft(text, spaces); text != "" && !s.repeated; text = strings.TrimLeft(text, spaces+",") {
		var m []string
		if m = spanClock.FindStringSubmatch(text); m != nil {
			s.addClock(m[1], m[2], m[3], m[4], m[5])
		} else if m = spanYears.FindStringSubmatch(text); m != nil {
			s.overflow = s.overflow || number(m[3]) > 11
			s.add(m[1], m[2], spanUnits["y"])
			s.add(m[1], m[3], spanUnits["mon"])
		} else if m = spanQuantity.FindStringSubmatch(text); m == nil || !s.addQuantity(m[1], m[2]+m[3], m[4], text[len(m[0]):], ago) {
			return false
		}
		text = text[len(m[0]):]
	}
	return true
}

func (s *spanSum) addClock(sign, hours, minutes, seconds, decimals string) {
	if seconds == "" && decimals != "" { // 1:30.5 is minutes and seconds
		hours, minutes, seconds = "", hours, minutes
	}
	s.overflow = s.overflow || number(minutes) > 59 || number(seconds) > 60
	s.add(sign, hours, spanUnits["h"])
	s.add(sign, minutes, spanUnits["m"])
	s.add(sign, seconds, second)
	fraction, _ := strconv.ParseFloat(sign+"0"+decimals, 64)
	s.addTo(&s.micros, fractionMicros(fraction), 1)
	s.claimFractions()
}

// addQuantity takes a number with no unit as days before a clock, and as seconds
// at the very end.
func (s *spanSum) addQuantity(sign, quantity, name, rest string, ago bool) bool {
	unit, known := spanUnits[name]
	switch {
	case known && endsUnit(name, rest):
	case name == "" && rest == "" && !ago:
		unit = second
	case name == "" && endsUnit(name, rest) && spanClock.MatchString(strings.TrimLeft(rest, spaces)):
		unit = spanUnits["d"]
	default:
		return false
	}
	s.add(sign, quantity, unit)
	if _, decimals, _ := strings.Cut(quantity, "."); unit == second && strings.Trim(decimals, "0") != "" {
		s.claimFractions()
	}
	return true
}

// claimFractions makes milliseconds and microseconds count as given.
func (s *spanSum) claimFractions() {
	s.add("", "", spanUnits["ms"])
	s.add("", "", spanUnits["us"])
}

// endsUnit reports whether rest may follow a unit. Only a single letter may
// touch the next number, as in 1h30m.
func endsUnit(name, rest string) bool {
	return rest == "" || isSpace(rest[0]) || rest[0] == ',' || isDigit(rest[0]) && len(name) == 1 && name != "w" && name != "c"
}

func (s *spanSum) readISO(text string) bool {
	date, clock, _ := strings.Cut(text, "T")
	for i, part := range []string{date, clock} {
		for part != "" && !s.repeated {
			m := isoQuantity.FindStringSubmatch(part)
			if m == nil || !strings.Contains([]string{"YMWD", "HMS"}[i], m[3]) {
				return false
			}
			if m[3] = strings.ToLower(m[3]); m[3] == "m" && i == 0 {
				m[3] = "mon"
			}
			// Here PostgreSQL splits a float, which gives a slightly different fraction.
			quantity, _ := strconv.ParseFloat(m[1]+m[2], 64)
			whole, fraction := math.Modf(quantity)
			s.overflow = s.overflow || math.Abs(quantity) > 1e15
			s.addParts(int64(whole), fraction, spanUnits[m[3]])
			part = part[len(m[0]):]
		}
	}
	return true
}

// appendSpan writes PostgreSQL's default style, in which a positive field after
// a negative one shows its sign.
func appendSpan(dst []byte, span vector.Span) []byte {
	start, afterNegative := len(dst), false
	begin := func(negative bool) {
		if len(dst) > start {
			dst = append(dst, ' ')
		}
		if afterNegative && !negative {
			dst = append(dst, '+')
		}
		afterNegative = negative
	}
	for i, n := range []int32{span.Months / 12, span.Months % 12, span.Days} {
		if n != 0 {
			begin(n < 0)
			dst = fmt.Appendf(dst, "%d %s%s", n, []string{"year", "mon", "day"}[i], "s"[:vector.Bit(n != 1)])
		}
	}
	if span.Micros == 0 && len(dst) > start {
		return dst
	}
	begin(span.Micros < 0)
	hours, rest := span.Micros/calendar.Hour, span.Micros%calendar.Hour
	if span.Micros < 0 {
		dst, hours, rest = append(dst, '-'), -hours, -rest
	}
	return appendClock(dst, hours, rest)
}
