package dict

import (
	"runtime"

	"livecube/cubing/vector"
)

// lookupBlock is how many probes are in flight at once.
const lookupBlock = 64

// Lookup sets codes[i] to the code of row i of v, a flat vector of text or
// integers, or to 0 if d lacks the value. It returns the rows that d lacks.
//
// An id dictionary is far larger than the cache, and a probe is a chain of
// three misses. So each link is first loaded for a whole block of rows, in a
// loop whose loads do not wait for each other.
func (d *Dictionary) Lookup(v *vector.Vector, codes []uint32) (missing []uint32) {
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
			row := from + i
			switch {
			case v.Nulls != nil && v.Nulls[row]:
				codes[row] = 0
				continue
			case d.keys == nil:
				codes[row], _ = d.findInt(v.Ints[row], hash)
			default:
				codes[row], _ = d.findBytes(v.Text(row), hash)
			}
			if codes[row] == 0 {
				missing = append(missing, uint32(row))
			}
		}
	}
	return missing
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
