// Package dict numbers distinct values densely: single values in a Dictionary,
// and tuples of them in Groups.
package dict

import (
	"bytes"
	"hash/maphash"
	"math"
	"math/bits"
	"math/rand/v2"

	"livecube/cubing/vector"
)

// Dictionary gives each distinct value of one type the next free code. Code 0
// is NULL. Lookup and Values may run concurrently with each other only.
type Dictionary struct {
	values *vector.Vector
	// keys holds the bytes that identify each value. It is values itself for
	// text, and nil for integers, which are compared directly.
	keys *vector.Vector
	// slots is an open-addressing table of hash<<32 | code, 0 where empty.
	slots []uint64

	scratch     []byte
	translation translation
	scaled      *scaledCodes
	readOnly    bool
}

// absent is the code that a read-only dictionary gives a value that it lacks.
const absent = math.MaxUint32 - 1

// The seeds keep users' data from choosing its collisions.
var (
	textSeed = maphash.MakeSeed()
	intSeed  = rand.Uint64()
)

// New returns a dictionary that holds only NULL.
func New(t vector.Type) *Dictionary {
	d := &Dictionary{values: vector.New(t, 16), slots: make([]uint64, 32)}
	d.values.AppendNull()
	switch {
	case d.values.Holder() == vector.InBytes:
		d.keys = d.values
	case d.values.Holder() != vector.InInts || t.Kind == vector.Numeric:
		d.keys = vector.OfText("")
	}
	return d
}

// Len returns the number of codes in use, that of NULL included.
func (d *Dictionary) Len() int { return d.values.Len }

// Values returns the values so far by code. Later additions do not change them.
func (d *Dictionary) Values() *vector.Vector { return d.values.Slice(0, d.values.Len) }

// Size estimates the bytes that d holds.
func (d *Dictionary) Size() int {
	size := d.values.Size() + 8*len(d.slots) + 4*cap(d.translation.codes)
	if d.keys != d.values {
		size += d.keys.Size()
	}
	if d.scaled != nil {
		size += d.scaled.digits.Size() + 4*cap(d.scaled.codes)
	}
	return size
}

// Intern sets codes[i] to the code of row from+i of v, adding new values.
func (d *Dictionary) Intern(v *vector.Vector, from int, codes []uint32) {
	switch {
	case v.IsConst():
		code := d.internRow(v.Dict, 0)
		for i := range codes {
			codes[i] = code
		}
	case !v.IsFlat():
		d.internCoded(v.Dict, v.Codes[from:from+len(codes)], codes)
	case d.keys == nil && v.Nulls == nil:
		d.internInts(v, from, codes)
	case v.Type.Kind == vector.Numeric && v.Wide == nil:
		d.internScaled(v, from, codes)
	case d.isLargeText():
		d.internLarge(v.Slice(from, from+len(codes)), codes)
	default:
		for i := range codes {
			codes[i] = d.internRow(v, from+i)
		}
	}
}

// internInts looks a value up once for each run of it, as times come in runs.
func (d *Dictionary) internInts(v *vector.Vector, from int, codes []uint32) {
	var last int64
	var code uint32
	for i, x := range v.Ints[from : from+len(codes)] {
		if x != last || code == 0 {
			hash := hashInt(x)
			var slot int
			if code, slot = d.findInt(x, hash); code == 0 {
				code = d.add(v, from+i, hash, slot)
			}
			last = x
		}
		codes[i] = code
	}
}

func (d *Dictionary) internRow(flat *vector.Vector, row int) uint32 {
	var code, hash uint32
	var slot int
	switch {
	case flat.Nulls != nil && flat.Nulls[row]:
		return 0
	case d.keys == nil:
		hash = hashInt(flat.Ints[row])
		code, slot = d.findInt(flat.Ints[row], hash)
	case d.keys == d.values:
		key := flat.Text(row)
		hash = hashBytes(key)
		code, slot = d.findBytes(key, hash)
	default:
		d.scratch = flat.AppendKey(d.scratch[:0], row)
		hash = hashBytes(d.scratch)
		if code, slot = d.findBytes(d.scratch, hash); code == 0 && !d.readOnly {
			d.keys.AppendText(d.scratch)
		}
	}
	if code == 0 {
		return d.add(flat, row, hash, slot)
	}
	return code
}

func hashBytes(key []byte) uint32 { return uint32(maphash.Bytes(textSeed, key)) }

func hashInt(x int64) uint32 {
	high, low := bits.Mul64(uint64(x)^intSeed, 0x9e3779b97f4a7c15)
	return uint32((high ^ low) * 0xbf58476d1ce4e5b9 >> 32)
}

// findInt returns the code of x, or 0 and the slot where it would go.
func (d *Dictionary) findInt(x int64, hash uint32) (code uint32, slot int) {
	mask := len(d.slots) - 1
	for slot = int(hash) & mask; ; slot = (slot + 1) & mask {
		entry := d.slots[slot]
		if entry == 0 || uint32(entry>>32) == hash && d.values.Ints[uint32(entry)] == x {
			return uint32(entry), slot
		}
	}
}

// findBytes is findInt for values that are identified by bytes.
func (d *Dictionary) findBytes(key []byte, hash uint32) (code uint32, slot int) {
	mask := len(d.slots) - 1
	for slot = int(hash) & mask; ; slot = (slot + 1) & mask {
		entry := d.slots[slot]
		if entry == 0 || uint32(entry>>32) == hash && bytes.Equal(d.keys.Text(int(uint32(entry))), key) {
			return uint32(entry), slot
		}
	}
}

func (d *Dictionary) add(flat *vector.Vector, row int, hash uint32, slot int) uint32 {
	if d.readOnly {
		return absent
	}
	code := uint32(d.values.Len)
	d.values.AppendFrom(flat, row)
	d.slots[slot] = uint64(hash)<<32 | uint64(code)
	// A small table is kept emptier: its probes cost mispredictions, not misses.
	if load := d.values.Len * 2; load > len(d.slots) || len(d.slots) < cachedSlots && 2*load > len(d.slots) {
		d.grow()
	}
	return code
}

// cachedSlots is about how many slots stay in a core's cache.
const cachedSlots = 1 << 14

func (d *Dictionary) grow() {
	slots := make([]uint64, 2*len(d.slots))
	mask := len(slots) - 1
	for _, entry := range d.slots {
		if entry != 0 {
			slot := int(entry>>32) & mask
			for slots[slot] != 0 {
				slot = (slot + 1) & mask
			}
			slots[slot] = entry
		}
	}
	d.slots = slots
}
