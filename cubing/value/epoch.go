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

// isEpoch reports whether text is a number, and not a date written YYYYMMDD.
func isEpoch(text []byte, kind vector.Kind) bool {
	text = trim(text)
	points, whole := 0, true
	for i, c := range text {
		sign := (c == '-' || c == '+') && (i == 0 || text[i-1]|0x20 == 'e')
		if !isDigit(c) && !sign && c != '.' && (c|0x20 != 'e' || i == 0) {
			return false
		}
		points, whole = points+vector.Bit(c == '.'), whole && isDigit(c)
	}
	return len(text) > 0 && points <= 1 && (kind != vector.Date || !whole || len(text) != len("YYYYMMDD"))
}

// readEpoch reads an instant. For a date or a timestamp, it gives what the
// clocks of the parser's zone showed then.
func (p *Parser) readEpoch(text []byte) (Moment, error) {
	var exact apd.Decimal
	digits, scale, plain := plainNumber(text)
	if !plain && (p.decimal(&exact, text) != nil || exact.Form != apd.Finite) {
		return Moment{}, errSyntax
	}
	in := func(unit epochUnit) (micros int64, ok bool) {
		if shift := unit.shift - scale; plain && shift >= 0 {
			return digits * numeric.Pow10[shift], max(digits, -digits) < numeric.Pow10[vector.NarrowPrecision-shift]
		}
		var shifted apd.Decimal
		if shifted.Set(&exact); plain {
			shifted.SetFinite(digits, int32(-scale))
		}
		shifted.Exponent += int32(unit.shift)
		micros, err := numeric.ToInt(&shifted, vector.Int8)
		return micros, err == nil && max(micros, -micros) < numeric.Pow10[vector.NarrowPrecision]
	}
	if p.epoch != nil {
		if micros, ok := in(*p.epoch); ok {
			return p.instant(micros), nil
		}
		return Moment{}, fault.New(fault.DatetimeOverflow, "%s is out of range for the `format` %s", quoted(text), p.epoch.name)
	}
	for _, unit := range epochUnits {
		if micros, ok := in(unit); ok && micros >= firstGuessed && micros <= lastGuessed {
			return p.instant(micros), nil
		}
	}
	return Moment{}, fault.New(fault.InvalidDatetime,
		"%s is not a time from 1990 to 2200 in any unit: give the column a `format` such as epoch_seconds or epoch_ms", quoted(text))
}

func (p *Parser) instant(utc int64) Moment {
	wall := p.zone.ToWall(utc)
	return Moment{Date: calendar.FloorDiv(wall, calendar.Day), Clock: calendar.FloorMod(wall, calendar.Day), Offset: wall - utc, HasOffset: true}
}
