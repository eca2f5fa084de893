package infer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"livecube/cubing/calendar"
	"livecube/cubing/value"
	"livecube/cubing/vector"
)

var (
	timeWords = words("ts time timestamp datetime eventtime date day dt at on epoch unixtime t when " +
		"created updated modified occurred received sent started ended start end")
	// numericDate captures the first separator and the last number.
	numericDate = regexp.MustCompile(`^\d\d?([-/.])\d\d?[-/.](\d{4}|\d\d)\b`)
	clocks      = []string{"", " HH24:MI", " HH24:MI:SS", " HH24:MI:SS.US", " HH12:MI AM", " HH12:MI:SS AM"}
)

// webLogFormat is how web servers write times.
const webLogFormat = "DD/Mon/YYYY:HH24:MI:SS TZHTZM"

// plausibleTimes counts those that an event could have, in any zone.
func plausibleTimes(times *vector.Vector) (count int) {
	first, last := calendar.Days(1900, 1, 2), calendar.Days(2200, 12, 30)
	for _, t := range times.Ints {
		if times.Type.Kind != vector.Date {
			t = calendar.FloorDiv(t, calendar.Day)
		}
		count += vector.Bit(t >= first && t <= last)
	}
	return count
}

func isNumber(text string) bool {
	return number.MatchString(strings.TrimLeft(strings.TrimSpace(text), "+0"))
}

// tryEpoch takes numbers for times only if the name says so too.
func (c *column) tryEpoch() bool {
	if len(c.values) == 0 || !c.has(timeWords) || c.isNamedID() || slices.ContainsFunc(c.values, func(v string) bool { return !isNumber(v) }) {
		return false
	}
	if c.try(vector.Timestamptz.Type(), c.values) {
		c.remark = "counted from 1970"
		return true
	}
	compact := !slices.ContainsFunc(c.values, func(v string) bool { return len(v) != len("YYYYMMDD") })
	if dates, ok := parse(vector.Date.Type(), value.Options{}, c.values); compact && ok && plausibleTimes(dates) == dates.Len {
		return c.try(dates.Type, c.values)
	}
	return false
}

// tryTime reports whether the values are times, even if they must stay text.
func (c *column) tryTime() bool {
	if len(c.values) == 0 || c.has(labelWords) || !slices.ContainsFunc(c.values, func(v string) bool { return !isNumber(v) }) {
		return false
	}
	if c.tryFormat("") || c.tryFormat(webLogFormat) {
		return true
	}
	parts := numericDate.FindStringSubmatch(c.values[0])
	if parts == nil {
		return false
	}
	year := strings.Repeat("Y", len(parts[2]))
	orders := [][]string{{"DD", "MM", year}, {"MM", "DD", year}}
	if year == "YY" {
		orders = append(orders, []string{year, "MM", "DD"})
	}
	var formats []string
	for _, order := range orders {
		date := strings.Join(order, parts[1])
		if i := slices.IndexFunc(clocks, func(clock string) bool { return c.kindIn(date+clock) != vector.Unknown }); i >= 0 {
			formats = append(formats, date+clocks[i])
		}
	}
	if len(formats) > 1 {
		c.unreadTime = true
		c.remark = fmt.Sprintf("the order in %s is not certain: write {type: %s, format: %q}, or %q",
			example(c.values[0]), c.kindIn(formats[0]), formats[0], formats[1])
	}
	return len(formats) > 1 || len(formats) == 1 && c.tryFormat(formats[0])
}

func (c *column) tryFormat(format string) bool {
	kind := c.kindIn(format)
	if c.format = format; kind != vector.Unknown && c.try(kind.Type(), c.values) {
		return true
	}
	c.format = ""
	return false
}

// kindIn returns the kind of time that keeps all that the values say, or Unknown.
func (c *column) kindIn(format string) vector.Kind {
	utc, ok := parse(vector.Timestamptz.Type(), value.Options{Format: format}, c.values)
	if !ok || plausibleTimes(utc) == 0 {
		return vector.Unknown
	}
	// A value that has an offset is the same instant in any zone.
	elsewhere, _ := calendar.LoadZone("Asia/Tokyo")
	shifted, ok := parse(utc.Type, value.Options{Format: format, Zone: elsewhere}, c.values)
	kind := vector.Date
	for i, t := range utc.Ints {
		if !ok || shifted.Ints[i] == t {
			return vector.Timestamptz
		} else if t%calendar.Day != 0 || strings.Contains(c.values[i], ":") {
			kind = vector.Timestamp
		}
	}
	return kind
}

var (
	eventWords = words("ts time timestamp datetime eventtime event created occurred order pickup start started")
	laterWords = words("updated modified ingested ingest processed received loaded end ended dropoff last first")
	// otherWords name times that are not those of an event.
	otherWords = words("birth birthday birthdate born dob expires expiry expiration due")
)

// chooseTime returns the likeliest of the columns that have a time in every record.
func (s *Sample) chooseTime(columns []*column) (best *column) {
	score := func(c *column) int {
		return 4*vector.Bit(c.has(eventWords)) - 4*vector.Bit(c.has(laterWords)) + 2*vector.Bit(c.typ.Kind != vector.Date) +
			vector.Bit(len(c.path) == 1)
	}
	for _, c := range columns {
		if c.eventTime && len(c.rows) == s.records && !c.has(otherWords) && (best == nil || score(c) > score(best)) {
			best = c
		}
	}
	return best
}
