package value

import (
	"cmp"
	"errors"
	"math"

	"livecube/cubing/calendar"
	"livecube/cubing/numeric"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// Moment is a date and a time of day as some text gave them.
type Moment struct {
	Date  int64
	Clock int64 // from midnight
	// Zone is nil if the text named none.
	Zone *calendar.Zone
	// Offset is east of UTC, and counts if HasOffset.
	Offset    int64
	HasOffset bool
}

// As returns the moment as a value of a kind of time. As in PostgreSQL, only a
// timestamptz heeds the text's zone. zone is for text that has none.
func (m Moment) As(kind vector.Kind, zone *calendar.Zone) (int64, error) {
	if kind == vector.Date && m.Date >= calendar.MinDate && m.Date <= calendar.MaxDate {
		return m.Date, nil
	}
	t := m.Date*calendar.Day + m.Clock
	switch {
	case m.Date < calendar.MinDate-1 || m.Date > calendar.MaxTime/calendar.Day+1 || kind == vector.Date:
		t = math.MaxInt64
	case kind == vector.Timestamp:
	case m.HasOffset:
		t -= m.Offset
	default:
		t = cmp.Or(m.Zone, zone).ToUTC(t)
	}
	if t < calendar.MinTime || t > calendar.MaxTime {
		return 0, fault.New(fault.DatetimeOverflow, "%s out of range", kind)
	}
	return t, nil
}

// Ways in which the readers of times fail. The parser adds the text.
var (
	errSyntax    = errors.New("not a time")
	errField     = errors.New("a field is out of range")
	errAmbiguous = errors.New("day and month could be either way round")
)

func (p *Parser) appendTime(dst *vector.Vector, text []byte) error {
	var m Moment
	var err error
	switch {
	case p.template != nil:
		m, err = p.template.parse(string(text), true)
	case p.epoch != nil:
		err = p.readEpoch(&m, text)
	case p.dates.readISO(&m, text):
	case p.lenient && isEpoch(text, p.typ.Kind):
		err = p.readEpoch(&m, text)
	default:
		m, err = readMoment(string(text), p.lenient)
	}
	if err != nil {
		return p.explain(err, text)
	}
	t, err := m.As(p.typ.Kind, p.zone)
	if err != nil {
		return fault.New(fault.DatetimeOverflow, "%w: %s", err, quoted(text))
	}
	dst.AppendInt(t)
	return nil
}

func (p *Parser) explain(err error, text []byte) error {
	switch {
	case p.template != nil:
		return fault.New(fault.From(err).Code, "%s does not match the format %q: %w", quoted(text), p.template.text, err)
	case errors.Is(err, errSyntax):
		return p.invalid(text)
	case errors.Is(err, errField):
		return fault.New(fault.DatetimeOverflow, "date/time field value out of range: %s", quoted(text))
	case errors.Is(err, errAmbiguous):
		return fault.New(fault.InvalidDatetime, "the order of day, month and year in %s is not certain: give the column a `format` such as DD/MM/YYYY", quoted(text))
	}
	return err
}

// dateCache has the date last read, which the next event most likely shares.
type dateCache struct {
	text [10]byte
	date int64
}

// readISO reads YYYY-MM-DD, alone or with HH:MM:SS, decimals and an offset, which
// is nearly all that events have. readMoment takes the rest, and words the errors.
func (c *dateCache) readISO(m *Moment, text []byte) bool {
	if len(text) < 10 || text[4] != '-' || [10]byte(text) != c.text && !c.fill(text) {
		return false
	}
	if m.Date = c.date; len(text) < 19 {
		return len(text) == 10
	}
	hour, minute, second := pair(text[11:]), pair(text[14:]), pair(text[17:])
	if text[10] != 'T' && text[10] != ' ' || text[13] != ':' || text[16] != ':' || hour > 23 || minute > 59 || second > 59 {
		return false
	}
	m.Clock = int64(hour*3600+minute*60+second) * calendar.Second
	rest := text[19:]
	if len(rest) > 1 && rest[0] == '.' {
		micros, length := readFraction(rest[1:])
		m.Clock, rest = m.Clock+micros, rest[1+length:]
	}
	m.HasOffset = len(rest) > 0
	return len(rest) == 0 || len(rest) == 1 && rest[0] == 'Z' || m.readISOOffset(rest)
}

func (c *dateCache) fill(text []byte) bool {
	year, month, day := 100*pair(text)+pair(text[2:]), pair(text[5:]), pair(text[8:])
	if text[7] != '-' || year == 0 || year > 9999 || !validDate(year, month, day) {
		return false
	}
	c.text, c.date = [10]byte(text), calendar.Days(year, month, day)
	return true
}

// readFraction reads up to nine decimals of a second, and says how many there were.
func readFraction(text []byte) (micros int64, length int) {
	var digits int64
	for ; length < min(len(text), 9) && isDigit(text[length]); length++ {
		digits = digits*10 + int64(text[length]-'0')
	}
	if length <= 6 {
		return digits * numeric.Pow10[6-length], length
	}
	return fractionMicros(float64(digits) / float64(numeric.Pow10[length])), length
}

// fractionMicros rounds a part of a second as PostgreSQL does: as a float.
func fractionMicros(fraction float64) int64 { return int64(math.RoundToEven(fraction * 1e6)) }

// readISOOffset reads ±HH, ±HHMM or ±HH:MM.
func (m *Moment) readISOOffset(text []byte) bool {
	minutes := 0
	switch {
	case len(text) == 5 || len(text) == 6 && text[3] == ':':
		minutes = pair(text[len(text)-2:])
	case len(text) != 3:
		return false
	}
	hours := pair(text[1:])
	if m.Offset = int64(hours*60+minutes) * calendar.Minute; text[0] == '-' {
		m.Offset = -m.Offset
	}
	return (text[0] == '+' || text[0] == '-') && hours <= 15 && minutes <= 59
}

// pair reads two digits. Anything else gives a number too large for any field.
func pair(text []byte) int {
	if tens, ones := text[0]-'0', text[1]-'0'; tens <= 9 && ones <= 9 {
		return int(tens)*10 + int(ones)
	}
	return 1 << 16
}

func validDate(year, month, day int) bool {
	return month >= 1 && month <= 12 && day >= 1 && day <= calendar.DaysInMonth(year, month)
}
