package parquetfile

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/plain"
	"github.com/parquet-go/parquet-go/format"

	"livecube/cubing/vector"
	"livecube/internal/fault"
)

var (
	plainEncoding   = new(plain.Encoding)
	deltaEncoding   = new(delta.BinaryPackedEncoding)
	splitEncoding   = new(bytestreamsplit.Encoding)
	lengthsEncoding = new(delta.LengthByteArrayEncoding)
)

// maxDictionaryRange bounds the integers that are offered a dictionary: within
// it, an array that fits the processor's cache stands in for a hash table.
const maxDictionaryRange = 1 << 16

// dropNulls returns the definition levels of a flat vector's slots, and the
// values in those that are not NULL.
func (e *encoder) dropNulls(slots []int64, nulls []bool) (present []byte, values []int64) {
	if !slices.Contains(nulls, true) {
		return nil, slots
	}
	present, values = resize(&e.present, len(slots)), resize(&e.ints, len(slots))
	n := 0
	for i, x := range slots {
		present[i], values[n] = bit(!nulls[i]), x
		n += int(present[i])
	}
	return present, values[:n]
}

// bounds returns the least and the greatest value, or zeros if there is none.
func bounds(values []int64) (least, greatest int64) {
	if len(values) > 0 {
		least, greatest = values[0], values[0]
	}
	for _, x := range values {
		least, greatest = min(least, x), max(greatest, x)
	}
	return least, greatest
}

func (e *encoder) prepareIntegers(v *vector.Vector, physical format.Type) (*column, error) {
	present, values := e.dropNulls(v.Ints[:v.Len], v.Nulls)
	least, greatest := bounds(values)
	if physical == format.Int32 && (least < math.MinInt32 || greatest > math.MaxInt32) {
		return nil, fault.New(fault.NumericOutOfRange, "a value is out of range for type %s", v.Type)
	}
	return e.integerColumn(present, values, least, greatest, physical)
}

// prepareIDs takes a vector that is coded on ids, or that holds only NULLs.
func (e *encoder) prepareIDs(v, ids *vector.Vector) (*column, error) {
	present, values := resize(&e.present, v.Len), resize(&e.ints, v.Len)
	if v.Codes == nil || v.Dict.Shared != ids.Shared {
		for i := range present {
			if present[i] = 0; !v.IsNull(i) {
				return nil, fault.New(fault.Internal, "an id column is not coded on its dictionary")
			}
		}
		return e.integerColumn(present, nil, 0, 0, format.Int32)
	}
	n := 0
	for i, code := range v.Codes {
		level := bit(code != 0)
		present[i], values[n] = level, int64(code)
		n += int(level)
	}
	least, greatest := bounds(values[:n])
	if n > 0 && greatest >= int64(ids.Len) {
		return nil, fault.New(fault.Internal, "code %d is not in the id dictionary", greatest)
	}
	return e.integerColumn(present, values[:n], least, greatest, format.Int32)
}

// integerColumn lays out values that fit their physical type.
func (e *encoder) integerColumn(present []byte, values []int64, least, greatest int64, physical format.Type) (*column, error) {
	c := &column{present: present, count: len(values)}
	encodings := []encoding.Encoding{deltaEncoding, plainEncoding}
	if physical == format.FixedLenByteArray || len(values) == 0 {
		encodings = encodings[1:]
	}
	for _, how := range encodings {
		c.layouts = append(c.layouts, layout{encoding: how.Encoding(), encode: func(dst []byte, lo, hi int) ([]byte, error) {
			return e.encodeIntegers(dst, how, values[lo:hi], physical)
		}})
	}
	if len(values) == 0 {
		return c, nil
	}
	extremes, err := e.encodeIntegers(nil, plainEncoding, []int64{least, greatest}, physical)
	if err != nil {
		return nil, err
	}
	c.min, c.max = extremes[:len(extremes)/2], extremes[len(extremes)/2:]
	if span := uint64(greatest - least); span < min(maxDictionaryRange, uint64(len(values))) && len(values) >= minTrialValues {
		return c, e.offerDictionary(c, values, least, int(span)+1, physical)
	}
	return c, nil
}

// offerDictionary adds layouts for values that lie among size numbers from least on.
func (e *encoder) offerDictionary(c *column, values []int64, least int64, size int, physical format.Type) error {
	table := resize(&e.uses, size)
	clear(table)
	for _, x := range values {
		table[x-least]++
	}
	var entries []int64
	for _, slot := range rank(table) {
		entries = append(entries, least+int64(slot))
	}
	page, err := e.encodeIntegers(nil, plainEncoding, entries, physical)
	c.layouts = append(c.layouts, e.dictionaryLayouts(page, len(entries), func(lo, hi int) []int32 {
		indexes := resize(&e.indexes, hi-lo)
		for i, x := range values[lo:hi] {
			indexes[i] = table[x-least]
		}
		return indexes
	})...)
	return err
}

// encodeIntegers overwrites dst with values as the physical type.
func (e *encoder) encodeIntegers(dst []byte, how encoding.Encoding, values []int64, physical format.Type) ([]byte, error) {
	switch physical {
	case format.Int32:
		narrow := resize(&e.narrow, len(values))
		for i, x := range values {
			narrow[i] = int32(x)
		}
		return how.EncodeInt32(dst, narrow)
	case format.FixedLenByteArray:
		dst = dst[:0]
		for _, x := range values {
			dst = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(x>>63)), uint64(x))
		}
		return dst, nil
	default:
		return how.EncodeInt64(dst, values)
	}
}

func (e *encoder) prepareDoubles(v *vector.Vector) *column {
	present, raw := e.dropNulls(unsafecast.Slice[int64](v.Floats[:v.Len]), v.Nulls)
	values := unsafecast.Slice[float64](raw)
	c := &column{present: present, count: len(values)}
	for _, how := range []encoding.Encoding{plainEncoding, splitEncoding} {
		c.layouts = append(c.layouts, layout{encoding: how.Encoding(), encode: func(dst []byte, lo, hi int) ([]byte, error) {
			return how.EncodeDouble(dst, values[lo:hi])
		}})
	}
	if len(values) == 0 {
		return c
	}
	// Parquet's bounds cannot describe a NaN, and a bound of zero takes in both zeros.
	if least, greatest := slices.Min(values), slices.Max(values); !math.IsNaN(least) {
		if least == 0 {
			least = math.Copysign(0, -1)
		}
		if greatest == 0 {
			greatest = 0
		}
		c.min, c.max = plain.Double(least), plain.Double(greatest)
	}
	return c
}

func (e *encoder) prepareBooleans(v *vector.Vector) *column {
	present, values := e.dropNulls(v.Ints[:v.Len], v.Nulls)
	encode := func(dst []byte, lo, hi int) ([]byte, error) {
		flags := resize(&e.extra, hi-lo)
		for i, x := range values[lo:hi] {
			flags[i] = bit(x != 0)
		}
		return appendBits(dst[:0], flags), nil
	}
	c := &column{present: present, count: len(values), layouts: []layout{{encoding: format.Plain, encode: encode}}}
	if least, greatest := bounds(values); len(values) > 0 {
		c.min, c.max = []byte{byte(least)}, []byte{byte(greatest)}
	}
	return c
}
