package value

import (
	"github.com/cockroachdb/apd/v3"

	"livecube/cubing/calendar"
	"livecube/cubing/numeric"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// epochUnit is 10^shift microseconds.
type epochUnit struct {
	name  string
	shift int
}

var epochUnits = []epochUnit{{"epoch_seconds", 6}, {"epoch_ms", 3}, {"epoch_us", 0}, {"epoch_ns", -3}}

// Without a format, the unit is the one that gives a year from 1990 to 2200.
// Those years span less than a factor of 1,000, so at most one does.
var (
	firstGuessed = calendar.Days(1990, 1, 1) * calendar.Day
	lastGuessed  = calendar.Days(2201, 1, 1)*calendar.Day - 1
)

func epochNamed(name string) *epochUnit {
	for i := range epochUnits {
		if epochUnits[i].name == name {
			return &epochUnits[i]
		}
	}
	return nil
}

// epochNumber is a count of some unit: digits / 10^scale, unless wide.
type epochNumber struct {
	digits int64
	scale  int
	wide   *apd.Decimal
}

// in returns the microseconds that the number is in a unit, if under 10^18.
func (e epochNumber) in(unit epochUnit) (micros int64, ok bool) {
	if e.wide == nil {
		return shifted(e.digits, unit.shift-e.scale, vector.NarrowPrecision)
	}
	var x apd.Decimal
	x.Set(e.wide).Exponent += int32(unit.shift)
	micros, err := numeric.ToInt(&x, vector.Int8)
	limit := numeric.Pow10[vector.NarrowPrecision]
	return micros, err == nil && -limit < micros && micros < limit
}

// isEpoch reports whether text is a number, and not a date written YYYYMMDD.
func isEpoch(text []byte, kind vector.Kind) bool {
	text = trim(text)
	points, whole := 0, true
	for i, c := range text {
		if isDigit(c) {
			continue
		}
		sign := (c == '-' || c == '+') && (i == 0 || text[i-1]|0x20 == 'e')
		if !sign && c != '.' && (c|0x20 != 'e' || i == 0) {
			return false
		}
		points, whole = points+vector.Bit(c == '.'), false
	}
	return len(text) > 0 && points <= 1 && (kind != vector.Date || !whole || len(text) != len("YYYYMMDD"))
}

// readEpoch reads an instant. For a date or a timestamp, it gives what the
// clocks of the parser's zone showed then.
func (p *Parser) readEpoch(m *Moment, text []byte) error {
	digits, scale, plain := plainNumber(text)
	number := epochNumber{digits: digits, scale: scale}
	if !plain {
		if number.wide = new(apd.Decimal); p.decimal(number.wide, text) != nil || number.wide.Form != apd.Finite {
			return errSyntax
		}
	}
	if p.epoch != nil {
		micros, ok := number.in(*p.epoch)
		if !ok {
			return fault.New(fault.DatetimeOverflow, "%s is out of range for the `format` %s", quoted(text), p.epoch.name)
		}
		*m = p.instant(micros)
		return nil
	}
	for _, unit := range epochUnits {
		if micros, ok := number.in(unit); ok && micros >= firstGuessed && micros <= lastGuessed {
			*m = p.instant(micros)
			return nil
		}
	}
	return fault.New(fault.InvalidDatetime,
		"%s is not a time from 1990 to 2200 in any unit: give the column a `format` such as epoch_seconds or epoch_ms", quoted(text))
}

func (p *Parser) instant(utc int64) Moment {
	wall := p.zone.ToWall(utc)
	return Moment{Date: calendar.FloorDiv(wall, calendar.Day), Clock: calendar.FloorMod(wall, calendar.Day), Offset: wall - utc, HasOffset: true}
}
