package format

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"livecube/cubing/calendar"
	"livecube/cubing/numeric"
	"livecube/cubing/value"
	"livecube/cubing/vector"
)

// MaxBatchBytes bounds the memory of one batch of a columnar file. It holds two
// million typical events, and writers seldom put more than one million in a batch.
const MaxBatchBytes = 512 << 20

var (
	errValueTooLarge = fmt.Errorf("the value is larger than the limit of %d MiB", MaxRecordBytes>>20)
	errNotText       = errors.New("the value is not valid UTF-8, or holds a NUL")
)

// convert appends the values at d.at to a column. A value that the column can
// hold as it is gets copied; any other is written as text and parsed. It gives up
// if the column's text passes room bytes.
func (d *ColumnarDecoder) convert(in input, values arrow.Array, room int) bool {
	out := d.rows.columns[in.column].Vector
	if in.parser == nil {
		return d.convertToText(in.column, values, room)
	}
	direct := directly(out, values, d.cube.Zone)
	for row, i := range d.at {
		switch {
		case i == null:
			out.AppendNull()
		case direct != nil && direct(i):
		default:
			if err := d.parse(in.parser, out, values, i); err != nil {
				out.AppendNull()
				d.rows.refuseValue(row, in.column, err)
			}
			if room -= len(d.text); room < 0 {
				return false
			}
		}
	}
	return true
}

func (d *ColumnarDecoder) parse(parser *value.Parser, out *vector.Vector, values arrow.Array, i int) error {
	if x, ok := floatAt(values, i); ok && out.Type.Kind.IsInteger() && x == math.Trunc(x) {
		d.text = strconv.AppendFloat(d.text[:0], x, 'f', 0, 64) // the shortest spelling of a large one is another integer
	} else if d.text = appendText(d.text[:0], values, i, MaxRecordBytes); len(d.text) > MaxRecordBytes {
		return errValueTooLarge
	}
	return parser.Append(out, d.text)
}

func (d *ColumnarDecoder) convertToText(column int, values arrow.Array, room int) bool {
	out, rows := d.rows.columns[column].Vector, len(d.at)
	out.Offsets, out.Nulls = slices.Grow(out.Offsets, rows)[:rows+1], slices.Grow(out.Nulls, rows)[:rows]
	out.Len = rows
	if !d.copyStrings(out, values) {
		for row, i := range d.at {
			start := len(out.Bytes)
			if i != null {
				out.Bytes = appendText(out.Bytes, values, i, start+MaxRecordBytes)
			}
			if len(out.Bytes)-start > MaxRecordBytes {
				out.Bytes, room = out.Bytes[:start], room-MaxRecordBytes
				d.rows.refuseValue(row, column, errValueTooLarge)
			}
			if len(out.Bytes) > room {
				return false
			}
			out.Offsets[row+1], out.Nulls[row] = uint32(len(out.Bytes)), i == null
		}
	}
	if isASCII(out.Bytes) {
		return true
	}
	for row := range rows {
		if !isText(out.Bytes[out.Offsets[row]:out.Offsets[row+1]]) {
			d.rows.refuseValue(row, column, errNotText)
		}
	}
	return true
}

// copyStrings fills a text column in one of the quick ways, if one applies.
func (d *ColumnarDecoder) copyStrings(out *vector.Vector, values arrow.Array) bool {
	first := slices.IndexFunc(d.at, func(i int) bool { return i != null })
	if first < 0 {
		return false
	}
	lo := d.at[first] - first
	switch strings := values.(type) {
	case *array.String:
		return copyAdjacent(out, d.at, lo, strings.ValueOffsets(), strings.ValueBytes()) || d.gather(out, strings)
	case *array.LargeString:
		return copyAdjacent(out, d.at, lo, strings.ValueOffsets(), strings.ValueBytes())
	}
	return false
}

// gather copies values from a small dictionary of short ones.
func (d *ColumnarDecoder) gather(out *vector.Vector, dictionary *array.String) bool {
	const longest = 1 << 10
	if dictionary.Len() > len(d.at) {
		return false
	}
	offsets := dictionary.ValueOffsets()
	for i, end := range offsets[1:] {
		if end < offsets[i] || end-offsets[i] > longest {
			return false
		}
	}
	// Copying a fixed size is cheaper than choosing how to copy a varying one.
	d.text = slices.Grow(append(d.text[:0], dictionary.ValueBytes()...), shortText)
	bytes := out.Bytes
	for row, i := range d.at {
		if i != null {
			text, n := d.text[offsets[i]-offsets[0]:offsets[i+1]-offsets[0]], len(bytes)
			if len(text) <= 16 && cap(bytes)-n >= 16 {
				*(*[16]byte)(bytes[n : n+16]) = [16]byte(text[:16])
				bytes = bytes[:n+len(text)]
			} else {
				bytes = append(bytes, text...)
			}
		}
		out.Offsets[row+1], out.Nulls[row] = uint32(len(bytes)), i == null
	}
	out.Bytes = bytes
	return true
}

// copyAdjacent copies the values from lo on, if at names them in order. data
// starts at the first offset.
func copyAdjacent[T int32 | int64](out *vector.Vector, at []int, lo int, offsets []T, data []byte) bool {
	if lo < 0 || lo+len(at) >= len(offsets) {
		return false
	}
	start, ends := offsets[lo], offsets[lo+1:][:len(at)]
	previous := start
	for row, i := range at {
		if i != lo+row && i != null || ends[row] < previous || ends[row]-start > MaxRecordBytes {
			return false
		}
		previous = ends[row]
		out.Offsets[row+1], out.Nulls[row] = uint32(previous-start), i == null
	}
	out.Bytes = append(out.Bytes, data[start-offsets[0]:previous-offsets[0]]...)
	return true
}

// isASCII reports whether every byte is from 1 to 127.
func isASCII(text []byte) bool {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	var seen uint64
	for ; len(text) >= 16; text = text[16:] {
		low, high := firstWords(text)
		seen |= low | (low - ones) | high | (high - ones)
	}
	return seen&highBits == 0 && !slices.ContainsFunc(text, func(c byte) bool { return c == 0 || c >= utf8.RuneSelf })
}

// directly returns a function that appends a value to out with no text between,
// if it can, or nil if it never could.
func directly(out *vector.Vector, values arrow.Array, zone *calendar.Zone) func(i int) bool {
	switch values := values.(type) {
	case *array.Int16:
		return integers(out, values.Values())
	case *array.Int32:
		return integers(out, values.Values())
	case *array.Int64:
		return integers(out, values.Values())
	case *array.Float64:
		if out.Type.Kind == vector.Float8 {
			return func(i int) bool {
				out.AppendFloat(values.Value(i))
				return true
			}
		}
	}
	if read := timesOf(values); read != nil && out.Type.Kind.IsTime() {
		return func(i int) bool { return appendTime(out, read(i), zone) }
	}
	return nil
}

func integers[T int16 | int32 | int64](out *vector.Vector, values []T) func(int) bool {
	if !out.Type.Kind.IsInteger() {
		return nil
	}
	low, high := numeric.IntRange(out.Type.Kind)
	return func(i int) bool {
		n := int64(values[i])
		if n < low || n > high {
			return false
		}
		out.AppendInt(n)
		return true
	}
}

// arrowTime is a date or a timestamp.
type arrowTime struct {
	// micros is beyond calendar's range if the value is.
	micros int64
	// instant says that micros is in UTC, and not on some wall clock.
	instant, date bool
}

func (t arrowTime) inRange() bool {
	return t.micros >= calendar.MinTime && t.micros <= calendar.MaxTime
}

// timesOf returns the reader of an array of dates or timestamps, or nil.
func timesOf(values arrow.Array) func(i int) arrowTime {
	switch values := values.(type) {
	case *array.Date32:
		return func(i int) arrowTime {
			return arrowTime{micros: scaled(int64(values.Value(i)), calendar.Day), date: true}
		}
	case *array.Date64:
		return func(i int) arrowTime { return arrowTime{micros: scaled(int64(values.Value(i)), 1000), date: true} }
	case *array.Timestamp:
		t := values.DataType().(*arrow.TimestampType)
		instant, factor := t.TimeZone != "", int64(t.Unit.Multiplier())/1000
		return func(i int) arrowTime {
			n := int64(values.Value(i))
			if factor == 0 { // nanoseconds, rounded as epoch_ns is
				return arrowTime{micros: n/1000 + n%1000/500, instant: instant}
			}
			return arrowTime{micros: scaled(n, factor), instant: instant}
		}
	}
	return nil
}

// scaled returns n * factor, or the greatest number if that overflows.
func scaled(n, factor int64) int64 {
	if limit := math.MaxInt64 / factor; n > limit || n < -limit {
		return math.MaxInt64
	}
	return n * factor
}

// appendTime reads an instant as an epoch number is read, and any other time as
// text with no offset is.
func appendTime(out *vector.Vector, t arrowTime, zone *calendar.Zone) bool {
	if !t.inRange() {
		return false
	}
	if t.instant && out.Type.Kind == vector.Timestamptz {
		out.AppendInt(t.micros)
		return true
	}
	if t.instant {
		t.micros = zone.ToWall(t.micros)
	}
	m := value.Moment{Date: calendar.FloorDiv(t.micros, calendar.Day), Clock: calendar.FloorMod(t.micros, calendar.Day)}
	n, err := m.As(out.Type.Kind, zone)
	if err == nil {
		out.AppendInt(n)
	}
	return err == nil
}
