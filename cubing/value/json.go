package value

import (
	"math"
	"strconv"

	"github.com/cockroachdb/apd/v3"
	"github.com/go-faster/jx"

	"livecube/cubing/calendar"
	"livecube/cubing/vector"
)

// AppendJSON appends a row as JSON. Numbers keep all their digits, NaN and the
// infinities are strings, and times are RFC 3339.
func AppendJSON(dst []byte, v *vector.Vector, row int, zone *calendar.Zone) []byte {
	v, row = v.Resolve(row)
	if v.IsNull(row) {
		return append(dst, "null"...)
	}
	switch v.Type.Kind {
	case vector.Bool:
		return strconv.AppendBool(dst, v.Ints[row] != 0)
	case vector.Text, vector.Unknown:
		w := jx.Writer{Buf: dst}
		w.ByteStr(v.Text(row))
		return w.Buf
	case vector.Date, vector.Timestamp, vector.Timestamptz:
		return append(appendTime(append(dst, '"'), v.Type.Kind, v.Ints[row], zone, true), '"')
	case vector.Array, vector.Bitmap:
		elements := Elements(v, row)
		dst = append(dst, '[')
		for i := range elements.Len {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = AppendJSON(dst, elements, i, zone)
		}
		return append(dst, ']')
	}
	if v.Type.Kind == vector.Interval || v.Wide != nil && v.Wide[row].Form != apd.Finite ||
		v.Type.Kind == vector.Float8 && (math.IsNaN(v.Floats[row]) || math.IsInf(v.Floats[row], 0)) {
		return append(AppendText(append(dst, '"'), v, row, zone), '"')
	}
	return AppendText(dst, v, row, zone)
}
