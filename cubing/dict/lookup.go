package dict

import (
	"iter"
	"runtime"

	"livecube/cubing/vector"
)

// lookupBlock is how many probes are in flight at once.
const lookupBlock = 64

// Lookup sets codes[i] to the code of row i of v, a flat vector of text or
// integers, or to 0 if d lacks the value. It returns the rows that d lacks.
func (d *Dictionary) Lookup(v *vector.Vector, codes []uint32) (missing []uint32) {
	for row, hash := range d.hashes(v) {
		if v.Nulls != nil && v.Nulls[row] {
			codes[row] = 0
		} else if codes[row], _ = d.find(v, row, hash); codes[row] == 0 {
			missing = append(missing, uint32(row))
		}
	}
	return missing
}

// Extend gives the rows of v, a flat vector of text or integers, the next
// codes. It stops and returns false at one that is NULL or has a code.
func (d *Dictionary) Extend(v *vector.Vector) bool {
	for row, hash := range d.hashes(v) {
		code, slot := d.find(v, row, hash)
		if code != 0 || v.IsNull(row) {
			return false
		}
		d.add(v, row, hash, slot)
	}
	return true
}

// isLargeText reports whether d holds text, and too much for a core's cache.
func (d *Dictionary) isLargeText() bool { return d.keys == d.values && len(d.slots) > 4*cachedSlots }

// internLarge is Intern of flat text, with the probes overlapped.
func (d *Dictionary) internLarge(v *vector.Vector, codes []uint32) {
	for row, hash := range d.hashes(v) {
		var slot int
		if v.Nulls != nil && v.Nulls[row] {
			codes[row] = 0
		} else if codes[row], slot = d.findBytes(v.Text(row), hash); codes[row] == 0 {
			codes[row] = d.add(v, row, hash, slot)
		}
	}
}

func (d *Dictionary) find(v *vector.Vector, row int, hash uint32) (code uint32, slot int) {
	if d.keys == nil {
		return d.findInt(v.Ints[row], hash)
	}
	return d.findBytes(v.Text(row), hash)
}

// hashes yields each row of v with its hash.
//
// An id dictionary is far larger than the cache, and a probe is a chain of
// three misses. So each link is first loaded for a whole block of rows, in a
// loop whose loads do not wait for each other.
func (d *Dictionary) hashes(v *vector.Vector) iter.Seq2[int, uint32] {
	return func(yield func(int, uint32) bool) {
		var hashes [lookupBlock]uint32
		for from := 0; from < v.Len; from += lookupBlock {
			block := hashes[:min(lookupBlock, v.Len-from)]
			for i := range block {
				if d.keys == nil {
					block[i] = hashInt(v.Ints[from+i])
				} else {
					block[i] = hashBytes(v.Text(from + i))
				}
			}
			d.preload(block)
			for i, hash := range block {
				if !yield(from+i, hash) {
					return
				}
			}
		}
	}
}

func (d *Dictionary) preload(hashes []uint32) {
	var links [lookupBlock]uint32
	mask := uint32(len(d.slots) - 1)
	for i, hash := range hashes {
		links[i] = uint32(d.slots[hash&mask])
	}
	var sum int64
	if d.keys == nil {
		for _, code := range links {
			sum += d.values.Ints[code]
		}
	} else if text := d.keys.Bytes; len(text) > 0 {
		for i, code := range links {
			links[i] = d.keys.Offsets[code]
		}
		for _, start := range links {
			sum += int64(text[min(int(start), len(text)-1)])
		}
	}
	runtime.KeepAlive(sum)
}
