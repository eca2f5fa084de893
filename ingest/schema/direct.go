package schema

import (
	"encoding/binary"
	"math"

	"livecube/cubing/calendar"
	"livecube/cubing/numeric"
	"livecube/cubing/vector"
)

// A direct cell holds a value as its field's type does, which spares writing and
// parsing its text: a zero byte, which no text has, and 64 bits. Only a value
// that the parser would take unchanged gets one, so errors are worded in one place.

// Direct returns the bits of a direct cell: those of a double, or an integer as a
// vector of the field's type holds it.
func Direct(cell []byte) (bits uint64, ok bool) {
	if len(cell) != 9 || cell[0] != 0 {
		return 0, false
	}
	return binary.LittleEndian.Uint64(cell[1:]), true
}

// exactDigits is how many decimal digits a double always keeps.
const exactDigits = 15

// direct converts a scalar to a type, if that is simple.
func direct(t *typ, v raw, to vector.Type) (n int64, ok bool) {
	n = int64(v.bits)
	switch to.Kind {
	case vector.Int2, vector.Int4, vector.Int8:
		low, high := numeric.IntRange(to.Kind)
		return n, (t.kind == integer || t.kind == unsigned && n >= 0) && n >= low && n <= high
	case vector.Timestamptz, vector.Timestamp:
		if to.Kind == vector.Timestamptz && t.kind == instant || to.Kind == vector.Timestamp && t.kind == wall {
			n, ok = rescale(n, microsScale-t.scale)
		}
		return n, ok && n >= calendar.MinTime && n <= calendar.MaxTime
	case vector.Date:
		return n, t.kind == date && n >= calendar.MinDate && n <= calendar.MaxDate
	case vector.Bool:
		return int64(vector.Bit(n != 0)), t.kind == boolean
	case vector.Float8:
		return n, t.kind == double && !math.IsNaN(math.Float64frombits(v.bits))
	case vector.Numeric:
		if to.Precision > 0 && to.Scale <= exactDigits {
			return directDecimal(t, v, int(to.Scale), min(int(to.Precision), vector.NarrowPrecision))
		}
	}
	return 0, false
}

func directDecimal(t *typ, v raw, scale, precision int) (n int64, ok bool) {
	switch t.kind {
	case decimal:
		n, ok = narrow(v.bytes)
		ok = ok && t.scale == scale
	case double:
		x, unit := math.Float64frombits(v.bits), float64(numeric.Pow10[scale])
		whole := math.RoundToEven(x * unit)
		n, ok = int64(whole), math.Abs(whole) < float64(numeric.Pow10[exactDigits]) && whole/unit == x
	}
	return n, ok && -numeric.Pow10[precision] < n && n < numeric.Pow10[precision]
}

// narrow reads the digits of a decimal, if they fit.
func narrow(digits []byte) (int64, bool) {
	// A fixed size pads small numbers with their sign.
	for len(digits) > 8 && int8(digits[0]) == int8(digits[1])>>7 {
		digits = digits[1:]
	}
	if len(digits) > 8 {
		return 0, false
	}
	var n uint64
	for _, b := range digits {
		n = n<<8 | uint64(b)
	}
	unused := 64 - 8*len(digits)
	return int64(n<<unused) >> unused, true
}
