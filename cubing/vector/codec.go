package vector

import (
	"encoding/binary"
	"errors"
	"slices"
	"unsafe"

	"github.com/cockroachdb/apd/v3"
)

// The first byte of an encoded column. docs/formats.md gives the rest.
const (
	storedInts = iota
	storedFloats
	storedWide
	storedText
	storedSets
	storedCoded
	storedIDs
)

// AppendBinary appends the encoded column, which has a type that a cube can
// store. An id dictionary's values are left out.
func (p *Packed) AppendBinary(dst []byte) ([]byte, error) {
	v := &p.rest
	if v.Dict != nil {
		return p.appendCoded(dst)
	}
	switch v.Holder() {
	case InInts:
		dst = append(v.appendHeader(dst, storedInts), v.Scale)
		return appendIntegers(binary.AppendVarint(dst, p.base), p.small, v.Ints), nil
	case InFloats:
		return append(v.appendHeader(dst, storedFloats), raw(v.Floats)...), nil
	case InWide:
		texts := New(Text.Type(), v.Len)
		for i := range v.Wide {
			texts.Bytes = v.Wide[i].Append(texts.Bytes, 'f')
			texts.EndText()
		}
		return texts.appendTexts(v.appendHeader(dst, storedWide)), nil
	case InBytes:
		return v.appendTexts(v.appendHeader(dst, storedText)), nil
	case InSets:
		blobs := New(Text.Type(), v.Len)
		blobs.Bytes = make([]byte, 0, v.Sets.Size()*2/3)
		for i := range v.Len {
			var err error
			if blobs.Bytes, err = v.Sets.At(i).AppendBinary(blobs.Bytes); err != nil {
				return nil, err
			}
			blobs.EndText()
		}
		return blobs.appendTexts(v.appendHeader(dst, storedSets)), nil
	}
	panic("vector: cannot store " + v.Type.String())
}

func (p *Packed) appendCoded(dst []byte) ([]byte, error) {
	v := &p.rest
	if v.Dict.Shared != 0 {
		return appendIntegers(v.appendHeader(dst, storedIDs), p.small, v.Codes), nil
	}
	return Pack(v.Dict).AppendBinary(appendIntegers(v.appendHeader(dst, storedCoded), p.small, v.Codes))
}

func (v *Vector) appendHeader(dst []byte, form byte) []byte {
	dst = binary.AppendUvarint(append(dst, form), uint64(v.Len))
	return append(append(dst, byte(Bit(v.Nulls != nil))), raw(v.Nulls)...)
}

func (v *Vector) appendTexts(dst []byte) []byte {
	for i := range v.Len {
		dst = binary.AppendUvarint(dst, uint64(v.Offsets[i+1]-v.Offsets[i]))
	}
	return append(dst, v.Bytes[v.Offsets[0]:v.Offsets[v.Len]]...)
}

// appendIntegers appends the width and the bytes of small, or of wide if small is nil.
func appendIntegers[W int64 | uint32](dst []byte, small narrow, wide []W) []byte {
	switch s := small.(type) {
	case narrowOf[uint8]:
		return append(append(dst, 1), s...)
	case narrowOf[uint16]:
		return append(append(dst, 2), raw(s)...)
	case narrowOf[uint32]:
		return append(append(dst, 4), raw(s)...)
	}
	return append(append(dst, 0), raw(wide)...)
}

// raw views values as their bytes in memory, which are little-endian on every
// platform that livecube builds for.
func raw[T any](values []T) []byte {
	var one T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(one)))
}

var errMalformed = errors.New("a stored column is malformed")

// Decode reads what Packed.AppendBinary wrote, and keeps none of data. ids has
// the values of the id dictionary of an id or Bitmap column.
func Decode(data []byte, t Type, ids *Vector) (*Packed, error) {
	d := decoder{data: data}
	p := d.column(t, ids, true)
	if d.require(len(d.data) == 0); d.err != nil {
		return nil, d.err
	}
	return p, nil
}

// decoder keeps its first error, and yields zeros from then on.
type decoder struct {
	data []byte
	err  error
}

func (d *decoder) require(ok bool) {
	if !ok {
		d.fail(errMalformed)
	}
}

func (d *decoder) fail(err error) {
	if d.err == nil && err != nil {
		d.data, d.err = nil, err
	}
}

func (d *decoder) take(n int) []byte {
	if d.require(n <= len(d.data)); d.err != nil {
		return nil
	}
	taken := d.data[:n]
	d.data = d.data[n:]
	return taken
}

func (d *decoder) byte() byte {
	if taken := d.take(1); taken != nil {
		return taken[0]
	}
	return 0
}

// count reads a number of things that take at least a byte each.
func (d *decoder) count() int {
	n, size := binary.Uvarint(d.data)
	if d.require(size > 0 && n <= uint64(len(d.data))); d.err != nil {
		return 0
	}
	d.take(size)
	return int(n)
}

func decodeRaw[T any](d *decoder, n int) []T {
	values := make([]T, n)
	copy(raw(values), d.take(len(raw(values))))
	return values
}

func decodeIntegers[W int64 | uint32](d *decoder, n int) (small narrow, wide []W) {
	switch width := d.byte(); width {
	case 1:
		return narrowOf[uint8](decodeRaw[uint8](d, n)), nil
	case 2:
		return narrowOf[uint16](decodeRaw[uint16](d, n)), nil
	case 4:
		return narrowOf[uint32](decodeRaw[uint32](d, n)), nil
	default:
		d.require(width == 0)
		return nil, decodeRaw[W](d, n)
	}
}

func (d *decoder) column(t Type, ids *Vector, mayBeCoded bool) *Packed {
	form := d.byte()
	p := &Packed{rest: Vector{Type: t, Len: d.count()}}
	v := &p.rest
	if d.byte() != 0 {
		v.Nulls = decodeRaw[bool](d, v.Len)
		d.require(!slices.ContainsFunc(raw(v.Nulls), func(b byte) bool { return b > 1 }))
	}
	switch holder := v.Holder(); {
	case form == storedInts && holder == InInts:
		v.Scale = d.byte()
		base, size := binary.Varint(d.data)
		d.require(size > 0)
		d.take(max(size, 0))
		p.base = base
		p.small, v.Ints = decodeIntegers[int64](d, v.Len)
	case form == storedFloats && holder == InFloats:
		v.Floats = decodeRaw[float64](d, v.Len)
	case form == storedText && holder == InBytes:
		texts := d.texts(v.Len)
		v.Offsets, v.Bytes = texts.Offsets, slices.Clone(texts.Bytes)
	case form == storedWide && t.Kind == Numeric:
		v.Wide = make([]apd.Decimal, v.Len)
		for i, texts := 0, d.texts(v.Len); i < v.Len && d.err == nil; i++ {
			_, _, err := v.Wide[i].SetString(texts.Str(i))
			d.fail(err)
		}
	case form == storedSets && holder == InSets && ids != nil:
		v.Elems = ids
		blobs := d.texts(v.Len)
		if d.err == nil {
			v.Sets.GrowStored(v.Len, blobs.Text)
		}
		for i := 0; i < v.Len && d.err == nil; i++ {
			d.fail(v.Sets.AppendStored(blobs.Text(i), ids.Len))
		}
		v.Sets.Trim()
	case mayBeCoded && (form == storedCoded || form == storedIDs && ids != nil):
		d.coded(p, form, ids)
	default:
		d.require(false)
	}
	return p
}

func (d *decoder) coded(p *Packed, form byte, ids *Vector) {
	v := &p.rest
	p.small, v.Codes = decodeIntegers[uint32](d, v.Len)
	if v.Dict = ids; form == storedCoded {
		dict := d.column(v.Type, ids, false)
		if d.err != nil {
			return
		}
		v.Dict = dict.Unpack()
	}
	d.require(v.Nulls == nil && (v.Len == 0 || int(slices.Max(p.Unpack().Codes)) < v.Dict.Len))
}

// texts returns a text vector that aliases the input.
func (d *decoder) texts(n int) *Vector {
	v := &Vector{Type: Text.Type(), Len: n, Offsets: make([]uint32, n+1)}
	total := 0
	for i := range n {
		total += d.count()
		v.Offsets[i+1] = uint32(total)
	}
	v.Bytes = d.take(total)
	return v
}
