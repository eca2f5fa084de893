package value

import (
	"bytes"
	"math"
	"math/big"
	"slices"
	"strconv"

	"livecube/cubing/calendar"
	"livecube/cubing/vector"
)

// AppendText appends PostgreSQL's text for a row that is not NULL. A bitmap
// shows as an array of its ids.
func AppendText(dst []byte, v *vector.Vector, row int, zone *calendar.Zone) []byte {
	v, row = v.Resolve(row)
	switch v.Type.Kind {
	case vector.Bool:
		return append(dst, "ft"[v.Ints[row]&1])
	case vector.Int2, vector.Int4, vector.Int8:
		return strconv.AppendInt(dst, v.Ints[row], 10)
	case vector.Numeric:
		if v.Wide != nil {
			return v.Wide[row].Append(dst, 'f')
		}
		return appendScaled(dst, v.Ints[row], int(v.Scale))
	case vector.Float8:
		return appendFloat(dst, v.Floats[row])
	case vector.Date, vector.Timestamp, vector.Timestamptz:
		return appendTime(dst, v.Type.Kind, v.Ints[row], zone, false)
	case vector.Interval:
		return appendSpan(dst, v.Spans[row])
	case vector.Array, vector.Bitmap:
		return appendArrayText(dst, Elements(v, row), zone)
	}
	return append(dst, v.Text(row)...)
}

// appendPadded writes at least width digits.
func appendPadded(dst []byte, n uint64, width int) []byte {
	var buffer [20]byte
	digits := strconv.AppendUint(buffer[:0], n, 10)
	for range width - len(digits) {
		dst = append(dst, '0')
	}
	return append(dst, digits...)
}

func appendScaled(dst []byte, n int64, scale int) []byte {
	magnitude := uint64(n)
	if n < 0 {
		dst, magnitude = append(dst, '-'), -magnitude
	}
	if dst = appendPadded(dst, magnitude, scale+1); scale == 0 {
		return dst
	}
	return slices.Insert(dst, len(dst)-scale, '.')
}

func appendFloat(dst []byte, x float64) []byte {
	switch size := math.Abs(x); {
	case math.IsInf(x, 0):
		return append(dst, "-Infinity"[vector.Bit(x > 0):]...)
	case size != 0 && size < 1e-4 || size >= 1e15:
		return appendExponential(dst, x)
	}
	return strconv.AppendFloat(dst, x, 'f', -1, 64)
}

// appendExponential writes the fewest digits that are nearer to x than to any
// other float. Go's fewest may lie halfway to a neighbour, as 1e23 does;
// PostgreSQL's never do.
func appendExponential(dst []byte, x float64) []byte {
	text := strconv.AppendFloat(dst, x, 'e', -1, 64)
	if size := math.Abs(x); size < 1<<53 || size > 1e41 { // elsewhere no halfway point is short enough
		return text
	}
	for decimals := 0; !isNearest(string(text[len(dst):]), x); decimals++ {
		text = strconv.AppendFloat(dst, x, 'e', decimals, 64)
	}
	return text
}

// isNearest reports whether x alone is the float nearest to a number up to 1e41.
func isNearest(number string, x float64) bool {
	const exactBits, halfwayBits = 192, 54
	exact, _, _ := big.ParseFloat(number, 10, exactBits, big.ToNearestEven)
	nearest, _ := exact.Float64()
	return nearest == x && exact.MinPrec() != halfwayBits
}

// appendTime writes PostgreSQL's ISO style, or RFC 3339.
func appendTime(dst []byte, kind vector.Kind, t int64, zone *calendar.Zone, rfc3339 bool) []byte {
	date, offset := t, int64(0)
	if kind == vector.Timestamptz {
		if offset, _, _ = zone.Period(t); rfc3339 && offset%calendar.Minute != 0 {
			offset = 0 // RFC 3339 cannot say the seconds of an old local mean time
		}
	}
	if kind != vector.Date {
		date = calendar.FloorDiv(t+offset, calendar.Day)
	}
	year, month, day := calendar.Civil(date)
	dst = append(appendPadded(dst, uint64(max(year, 1-year)), 4), '-')
	dst = appendPadded(append(appendPadded(dst, uint64(month), 2), '-'), uint64(day), 2)
	if kind != vector.Date {
		clock := calendar.FloorMod(t+offset, calendar.Day)
		dst = appendClock(append(dst, " T"[vector.Bit(rfc3339)]), clock/calendar.Hour, clock%calendar.Hour)
	}
	switch {
	case kind != vector.Timestamptz:
	case rfc3339 && offset == 0:
		dst = append(dst, 'Z')
	case rfc3339 && offset%calendar.Hour == 0:
		dst = append(calendar.AppendOffset(dst, offset), ":00"...)
	default:
		dst = calendar.AppendOffset(dst, offset)
	}
	if year <= 0 {
		dst = append(dst, " BC"...)
	}
	return dst
}

func appendClock(dst []byte, hours, rest int64) []byte {
	dst = append(appendPadded(dst, uint64(hours), 2), ':')
	dst = append(appendPadded(dst, uint64(rest/calendar.Minute), 2), ':')
	dst = appendPadded(dst, uint64(rest/calendar.Second%60), 2)
	if micros := rest % calendar.Second; micros != 0 {
		dst = bytes.TrimRight(appendPadded(append(dst, '.'), uint64(micros), 6), "0")
	}
	return dst
}
