package vector

import (
	"math"
	"slices"
	"unsafe"
)

// Packed is a column at rest. Its integers or codes are held in as few bytes as
// their range needs, so that the cache holds more and scans read less; readers
// widen a batch at a time.
type Packed struct {
	// rest is the vector, less its Ints or Codes if those are in small.
	rest  Vector
	base  int64
	small narrow
}

// narrow is a slice of unsigned integers of one width.
type narrow interface {
	ints(dst []int64, base int64, from int, rows []uint32) []int64
	codes(dst []uint32, from int, rows []uint32) []uint32
	at(row int) int64
	width() int
}

// Pack takes ownership of v, which may have any form.
func Pack(v *Vector) *Packed {
	if v.IsConst() {
		v = Coded(v.Dict, make([]uint32, v.Len))
	}
	p := &Packed{rest: *v}
	switch {
	case v.Len == 0:
	case v.Dict != nil && v.Dict.Len <= math.MaxUint16+1:
		p.small, p.rest.Codes = narrowed(v.Codes, 0, uint64(v.Dict.Len-1)), nil
	case v.Dict == nil && v.Holder() == InInts:
		low, high := slices.Min(v.Ints), slices.Max(v.Ints)
		if spread := uint64(high - low); spread <= math.MaxUint32 {
			p.small, p.base, p.rest.Ints = narrowed(v.Ints, low, spread), low, nil
		}
	}
	return p
}

// Len returns the number of rows.
func (p *Packed) Len() int { return p.rest.Len }

// Size estimates the bytes that p keeps alive.
func (p *Packed) Size() int {
	if p.small == nil {
		return p.rest.Size()
	}
	return p.rest.Size() + p.Len()*p.small.width()
}

// Int returns one row of a flat column of integers.
func (p *Packed) Int(row int) int64 {
	if p.small == nil {
		return p.rest.Ints[row]
	}
	return p.base + p.small.at(row)
}

// Unpack returns the whole column.
func (p *Packed) Unpack() *Vector { return p.Read(0, p.Len(), nil, nil) }

// Read returns rows lo to hi, or if rows is not nil only the rows lo+rows[i].
func (p *Packed) Read(lo, hi int, rows []uint32, arena *Arena) *Vector {
	v := p.rest.Slice(lo, hi)
	if p.small == nil {
		if rows != nil {
			return v.Take(rows, arena)
		}
		return v
	}
	if rows != nil {
		v.Len = len(rows)
		if v.Nulls != nil {
			v.Nulls = Gather(arena.Bools(v.Len), v.Nulls, rows)
		}
	}
	if v.Dict != nil {
		v.Codes = p.small.codes(arena.Codes(v.Len), lo, rows)
	} else {
		v.Ints = p.small.ints(arena.Ints(v.Len), p.base, lo, rows)
	}
	return v
}

type narrowOf[N uint8 | uint16 | uint32] []N

func narrowed[W int64 | uint32](values []W, base W, spread uint64) narrow {
	switch {
	case spread <= math.MaxUint8:
		return narrowTo[uint8](values, base)
	case spread <= math.MaxUint16:
		return narrowTo[uint16](values, base)
	}
	return narrowTo[uint32](values, base)
}

func narrowTo[N uint8 | uint16 | uint32, W int64 | uint32](values []W, base W) narrowOf[N] {
	small := make([]N, len(values))
	for i, x := range values {
		small[i] = N(x - base)
	}
	return small
}

func widen[W int64 | uint32, N uint8 | uint16 | uint32](dst []W, src []N, base W, rows []uint32) []W {
	if rows == nil {
		for i, x := range src[:len(dst)] {
			dst[i] = base + W(x)
		}
		return dst
	}
	for i, row := range rows[:len(dst)] {
		dst[i] = base + W(src[row])
	}
	return dst
}

func (s narrowOf[N]) ints(dst []int64, base int64, from int, rows []uint32) []int64 {
	return widen(dst, s[from:], base, rows)
}

func (s narrowOf[N]) codes(dst []uint32, from int, rows []uint32) []uint32 {
	return widen(dst, s[from:], 0, rows)
}

func (s narrowOf[N]) at(row int) int64 { return int64(s[row]) }

func (s narrowOf[N]) width() int { return int(unsafe.Sizeof(N(0))) }
