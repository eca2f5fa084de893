package value

import (
	"errors"

	"livecube/cubing/calendar"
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
	if m.Date < calendar.MinDate || m.Date >= calendar.MaxTime/calendar.Day-1 {
		return 0, fault.New(fault.DatetimeOverflow, "%s out of range", kind)
	}
	switch wall := m.Date*calendar.Day + m.Clock; {
	case kind == vector.Timestamp:
		return wall, nil
	case m.HasOffset:
		return wall - m.Offset, nil
	case m.Zone != nil:
		return m.Zone.ToUTC(wall), nil
	default:
		return zone.ToUTC(wall), nil
	}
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
		m, err = p.readEpoch(text)
	case p.dates.readISO(&m, text):
	case p.lenient && isEpoch(text, p.typ.Kind):
		m, err = p.readEpoch(text)
	default:
		m, err = readMoment(string(text), p.lenient)
	}
	if err != nil {
		return p.explain(err, text)
	}
	t, err := m.As(p.typ.Kind, p.zone)
	if err == nil {
		dst.AppendInt(t)
	}
	return err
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

// readISO reads YYYY-MM-DDTHH:MM:SS with up to six decimals and with Z, ±HH:MM
// or no offset, which is nearly all that events have. readMoment takes the rest.
func (c *dateCache) readISO(m *Moment, text []byte) bool {
	if len(text) < 19 || text[10] != 'T' && text[10] != ' ' || text[13] != ':' || text[16] != ':' {
		return false
	}
	if day := [10]byte(text); day != c.text || day[0] == 0 {
		century, year, month, date := pair(text), pair(text[2:]), pair(text[5:]), pair(text[8:])
		if year += 100 * century; text[4] != '-' || text[7] != '-' || year > 9999 || year == 0 || pair(text[2:]) > 99 || !validDate(year, month, date) {
			return false
		}
		c.text, c.date = day, calendar.Days(year, month, date)
	}
	hour, minute, second := pair(text[11:]), pair(text[14:]), pair(text[17:])
	if hour > 23 || minute > 59 || second > 59 {
		return false
	}
	m.Date, m.Clock = c.date, int64(hour*3600+minute*60+second)*calendar.Second
	rest := text[19:]
	if len(rest) > 1 && rest[0] == '.' {
		rest = rest[1:]
		for _, unit := range [...]int64{1e5, 1e4, 1e3, 100, 10, 1} {
			if len(rest) == 0 || !isDigit(rest[0]) {
				break
			}
			m.Clock, rest = m.Clock+unit*int64(rest[0]-'0'), rest[1:]
		}
	}
	m.HasOffset = len(rest) > 0
	if len(rest) == 6 && (rest[0] == '+' || rest[0] == '-') && rest[3] == ':' && pair(rest[1:]) <= 15 && pair(rest[4:]) <= 59 {
		if m.Offset = int64(pair(rest[1:])*60+pair(rest[4:])) * calendar.Minute; rest[0] == '-' {
			m.Offset = -m.Offset
		}
		return true
	}
	return len(rest) == 0 || len(rest) == 1 && rest[0] == 'Z'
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
