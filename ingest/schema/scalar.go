package schema

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/big"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"livecube/cubing/calendar"
	"livecube/cubing/numeric"
	"livecube/cubing/value"
	"livecube/cubing/vector"
)

const (
	// maxDecimalBytes holds the 1,000 digits of PostgreSQL's widest declared decimal.
	maxDecimalBytes = 416
	maxScale        = 1000
	microsScale     = 6
)

// setScalar gives a scalar to the fields that take it.
func (r *Reader) setScalar(t *typ, outputs []output, v raw) {
	for _, out := range outputs {
		start := len(r.text)
		if n, ok := direct(t, v, out.direct); ok {
			r.text = binary.LittleEndian.AppendUint64(append(r.text, 0), uint64(n))
			r.cells[out.field] = r.text[start:]
			continue
		}
		if r.cells[out.field] = nil; t.kind != null {
			r.writeScalar(t, v, out.style)
			r.cells[out.field] = r.text[start:]
		}
		r.blame(out.field)
	}
}

// isText reports whether s is UTF-8 without NUL.
func isText(s []byte) bool { return isASCII(s) || utf8.Valid(s) && bytes.IndexByte(s, 0) < 0 }

// isASCII is true only if every byte is from 1 to 127. It reads whole words, so it
// gives up near the end of a buffer.
func isASCII(s []byte) bool {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	var seen uint64
	for ; len(s) > 16; s = s[8:] {
		word := binary.LittleEndian.Uint64(s)
		seen |= word | (word - ones)
	}
	if cap(s) < 16 {
		return false
	}
	masks := &highBitsOf[len(s)]
	low, high := binary.LittleEndian.Uint64(s[:8]), binary.LittleEndian.Uint64(s[8:16])
	return seen&highBits|(low|(low-ones))&masks[0]|(high|(high-ones))&masks[1] == 0
}

// highBitsOf marks the first n of 16 bytes.
var highBitsOf = func() (masks [17][2]uint64) {
	for n := range masks {
		for i := range n {
			masks[n][i/8] |= 0x80 << (i % 8 * 8)
		}
	}
	return masks
}()

// writeScalar appends a scalar that is not null to the reader's text.
func (r *Reader) writeScalar(t *typ, v raw, style Style) {
	n := int64(v.bits)
	switch t.kind {
	case boolean:
		r.text = strconv.AppendBool(r.text, n != 0)
	case integer:
		r.text = strconv.AppendInt(r.text, n, 10)
	case unsigned:
		r.text = strconv.AppendUint(r.text, v.bits, 10)
	case float:
		r.writeFloat(float64(math.Float32frombits(uint32(v.bits))), 32, style)
	case double:
		r.writeFloat(math.Float64frombits(v.bits), 64, style)
	case text:
		r.writeString(v.bytes, style)
	case enum:
		if symbol, known := t.symbols[n]; known {
			r.writeString(symbol, style)
		} else {
			r.text = strconv.AppendInt(r.text, n, 10)
		}
	case decimal:
		r.writeDecimal(v.bytes, t.scale)
	case date, instant, wall:
		r.writeTime(t, n, style)
	default:
		r.quote(style)
		r.writeOpaque(t, v)
		r.quote(style)
	}
}

func (r *Reader) quote(style Style) {
	if style == asJSON {
		r.text = append(r.text, '"')
	}
}

// writeOpaque writes the kinds that no column has a type for.
func (r *Reader) writeOpaque(t *typ, v raw) {
	switch t.kind {
	case blob:
		r.text = base64.StdEncoding.AppendEncode(r.text, v.bytes)
	case uuid:
		b := v.bytes
		r.text = hex.AppendEncode(r.text, b[:4])
		for _, part := range [...][]byte{b[4:6], b[6:8], b[8:10], b[10:]} {
			r.text = hex.AppendEncode(append(r.text, '-'), part)
		}
	default:
		micros, ok := rescale(int64(v.bits), microsScale-t.scale)
		if !ok || micros < 0 || micros >= calendar.Day {
			r.refuse("%d is not a time of day", int64(v.bits))
			return
		}
		start := len(r.text)
		r.writeMoment(vector.Timestamp, micros, Plain)
		r.text = slices.Delete(r.text, start, start+len("1970-01-01T"))
	}
}

func (r *Reader) writeString(s []byte, style Style) {
	switch {
	case style == asJSON && utf8.Valid(s):
		w := jx.Writer{Buf: r.text}
		w.ByteStr(s)
		r.text = w.Buf
	case style != asJSON && isText(s):
		r.text = append(r.text, s...)
	default:
		r.refuse("text must be valid UTF-8 with no NUL character")
	}
}

// writeFloat writes the fewest digits that give the same float, as JSON encoders do.
func (r *Reader) writeFloat(x float64, bits int, style Style) {
	switch size := math.Abs(x); {
	case size == 0 || size >= 1e-6 && size < 1e21:
		r.text = strconv.AppendFloat(r.text, x, 'f', -1, bits)
	case size <= math.MaxFloat64:
		r.text = strconv.AppendFloat(r.text, x, 'e', -1, bits)
	default:
		word := "NaN"
		if x > 0 {
			word = "Infinity"
		} else if x < 0 {
			word = "-Infinity"
		}
		r.quote(style)
		r.text = append(r.text, word...)
		r.quote(style)
	}
}

func (r *Reader) writeDecimal(digits []byte, scale int) {
	if len(digits) > maxDecimalBytes || max(scale, -scale) > maxScale {
		r.refuse("the decimal has more than %d digits", maxScale)
		return
	}
	if n, ok := narrow(digits); ok {
		r.writeScaled(n, scale)
	} else {
		r.writeWide(digits, scale)
	}
}

func (r *Reader) writeWide(digits []byte, scale int) {
	n := new(big.Int).SetBytes(digits)
	if digits[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
	}
	start := len(r.text)
	r.text = placePoint(n.Append(r.text, 10), start, scale)
}

// writeScaled writes n / 10^scale.
func (r *Reader) writeScaled(n int64, scale int) {
	start := len(r.text)
	if n == 0 {
		scale = max(scale, 0)
	}
	r.text = placePoint(strconv.AppendInt(r.text, n, 10), start, scale)
}

// placePoint divides the integer that is written from start on by 10^scale.
func placePoint(dst []byte, start, scale int) []byte {
	for ; scale < 0; scale++ {
		dst = append(dst, '0')
	}
	if scale == 0 {
		return dst
	}
	start += vector.Bit(dst[start] == '-')
	for len(dst)-start <= scale {
		dst = slices.Insert(dst, start, '0')
	}
	return slices.Insert(dst, len(dst)-scale, '.')
}

// rescale returns n * 10^shift, if that fits. Halves go to the even side, as they
// do when a time's text has nanoseconds.
func rescale(n int64, shift int) (int64, bool) {
	if shift >= 0 {
		unit := numeric.Pow10[shift]
		return n * unit, shift == 0 || float64(n)*float64(unit) < math.MaxInt64 && float64(n)*float64(unit) > math.MinInt64
	}
	unit := numeric.Pow10[-shift]
	whole, rest := calendar.FloorDiv(n, unit), calendar.FloorMod(n, unit)
	return whole + int64(vector.Bit(2*rest+whole&1 > unit)), true
}

func (r *Reader) writeTime(t *typ, n int64, style Style) {
	switch {
	case style == Stored:
		r.text = strconv.AppendInt(r.text, n, 10)
	case t.kind == date && (n < calendar.MinDate || n > calendar.MaxDate):
		r.refuse("day %d is out of range for a date", n)
	case t.kind == date && style >= EpochSeconds:
		r.writeEpoch(r.zone.ToUTC(min(n, calendar.MaxTime/calendar.Day)*calendar.Day), style)
	case t.kind == date:
		r.writeMoment(vector.Date, n, style)
	default:
		r.writeTimestamp(t, n, style)
	}
}

func (r *Reader) writeTimestamp(t *typ, n int64, style Style) {
	switch micros, ok := rescale(n, microsScale-t.scale); {
	case !ok || micros < calendar.MinTime || micros > calendar.MaxTime:
		r.refuse("%d is out of range for a timestamp", n)
	case style >= EpochSeconds && t.kind == wall:
		r.writeEpoch(r.zone.ToUTC(micros), style)
	case style >= EpochSeconds:
		r.writeEpoch(micros, style)
	case t.kind == wall:
		r.writeMoment(vector.Timestamp, micros, style)
	default:
		r.writeMoment(vector.Timestamptz, micros, style)
	}
}

func (r *Reader) writeEpoch(micros int64, style Style) {
	r.writeScaled(micros, microsScale-3*int(style-EpochSeconds))
}

func (r *Reader) writeMoment(kind vector.Kind, t int64, style Style) {
	r.time.Type, r.time.Ints[0] = kind.Type(), t
	start := len(r.text)
	if r.text = value.AppendJSON(r.text, r.time, 0, r.zone); style != asJSON {
		r.text = slices.Delete(r.text[:len(r.text)-1], start, start+1)
	}
}
