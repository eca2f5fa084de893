package measure

import (
	"encoding/binary"
	"math"

	"github.com/cockroachdb/apd/v3"

	"livecube/cubing/vector"
)

func blob(vector.Type) vector.Type { return vector.Blob.Type() }

// blobs returns a state for each of n groups: the bytes that appendState adds,
// or NULL if it adds none.
func blobs(n int, appendState func(dst []byte, group int) []byte) (*vector.Vector, error) {
	v := vector.New(vector.Blob.Type(), n)
	for group := range n {
		before := len(v.Bytes)
		switch v.Bytes = appendState(v.Bytes, group); {
		case len(v.Bytes) > math.MaxUint32:
			return nil, errTooMany
		case len(v.Bytes) == before:
			v.AppendNull()
		default:
			v.EndText()
		}
	}
	return v, nil
}

// eachBlob visits the states that are not NULL.
func eachBlob(groups []uint32, states *vector.Vector, visit func(group uint32, state []byte) error) error {
	for i, group := range groups {
		if flat, row := states.Resolve(i); !flat.IsNull(row) {
			if err := visit(group, flat.Text(row)); err != nil {
				return err
			}
		}
	}
	return nil
}

// appendValue encodes a row of any form. The encoding is for states that never
// leave the process, so readValue trusts it.
func appendValue(dst []byte, v *vector.Vector, row int) []byte {
	v, row = v.Resolve(row)
	if v.IsNull(row) {
		return append(dst, 0)
	}
	dst = append(dst, 1+byte(v.Holder()))
	switch v.Holder() {
	case vector.InFloats:
		return appendInts(dst, int64(math.Float64bits(v.Floats[row])))
	case vector.InWide:
		x := &v.Wide[row]
		return appendBytes(appendInts(dst, int64(x.Form), int64(vector.Bit(x.Negative)), int64(x.Exponent)), x.Coeff.Bytes())
	case vector.InSpans:
		return appendInts(dst, int64(v.Spans[row].Months), int64(v.Spans[row].Days), v.Spans[row].Micros)
	case vector.InBytes:
		return appendBytes(dst, v.Text(row))
	case vector.InElems:
		dst = appendInts(dst, int64(v.Offsets[row+1]-v.Offsets[row]))
		for e := v.Offsets[row]; e < v.Offsets[row+1]; e++ {
			dst = appendValue(dst, v.Elems, int(e))
		}
		return dst
	}
	return appendInts(dst, v.Ints[row], int64(v.Scale))
}

func appendInts(dst []byte, values ...int64) []byte {
	for _, x := range values {
		dst = binary.AppendVarint(dst, x)
	}
	return dst
}

func appendBytes(dst, data []byte) []byte { return append(appendInts(dst, int64(len(data))), data...) }

// unread is the rest of a state that this process wrote.
type unread []byte

func (u *unread) take(n int64) []byte {
	taken := (*u)[:n]
	*u = (*u)[n:]
	return taken
}

func (u *unread) int() int64 {
	x, size := binary.Varint(*u)
	u.take(int64(size))
	return x
}

func (u *unread) bytes() []byte { return u.take(u.int()) }

// readValue appends the next value to dst.
func (u *unread) readValue(dst *vector.Vector) {
	switch vector.Holder(u.take(1)[0] - 1) {
	case vector.InInts:
		dst.AppendScaled(u.int(), uint8(u.int()))
	case vector.InFloats:
		dst.AppendFloat(math.Float64frombits(uint64(u.int())))
	case vector.InWide:
		x := apd.Decimal{Form: apd.Form(u.int()), Negative: u.int() != 0, Exponent: int32(u.int())}
		x.Coeff.SetBytes(u.bytes())
		dst.AppendDecimal(&x)
	case vector.InSpans:
		dst.AppendSpan(vector.Span{Months: int32(u.int()), Days: int32(u.int()), Micros: u.int()})
	case vector.InBytes:
		dst.AppendText(u.bytes())
	case vector.InElems:
		for range u.int() {
			u.readValue(dst.Elems)
		}
		dst.EndArray()
	default:
		dst.AppendNull()
	}
}
