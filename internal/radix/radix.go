// Package radix orders rows by integer keys in linear time.
package radix

import (
	"math/bits"
	"slices"
)

// digitBits keeps a pass's counters and write positions in the first-level cache.
const digitBits = 11

// Sequence returns the row numbers 0 to n-1.
func Sequence(n int) []uint32 {
	rows := make([]uint32, n)
	for i := range rows {
		rows[i] = uint32(i)
	}
	return rows
}

// Order returns the row numbers 0 to len(keys)-1, stably sorted by key.
func Order[K int64 | uint32](keys []K) []uint32 {
	rows := Sequence(len(keys))
	if slices.IsSorted(keys) {
		return rows
	}
	low, varying := uint64(slices.Min(keys)), uint64(0)
	for _, key := range keys {
		varying |= uint64(key) - low
	}
	// An item holds a row number under as many key bits as fit; wider keys take
	// another round.
	rowBits := bits.Len(uint(len(keys)))
	items, spare := make([]uint64, len(keys)), make([]uint64, len(keys))
	for done, end := bits.TrailingZeros64(varying), bits.Len64(varying); done < end; done += 64 - rowBits {
		for i, row := range rows {
			items[i] = (uint64(keys[row])-low)>>done<<rowBits | uint64(row)
		}
		for shift := rowBits; shift < min(64, rowBits+end-done); shift += digitBits {
			distribute(spare, items, shift)
			items, spare = spare, items
		}
		for i, item := range items {
			rows[i] = uint32(item & (1<<rowBits - 1))
		}
	}
	return rows
}

// distribute copies src to dst, stably sorted by the digit at shift.
func distribute(dst, src []uint64, shift int) {
	const mask = 1<<digitBits - 1
	shift &= 63
	var next [1 << digitBits]uint32
	for _, item := range src {
		next[item>>shift&mask]++
	}
	Starts(next[:])
	for _, item := range src {
		digit := item >> shift & mask
		dst[next[digit]] = item
		next[digit]++
	}
}

// Starts turns the sizes of consecutive runs into their start positions.
func Starts(sizes []uint32) {
	total := uint32(0)
	for i, size := range sizes {
		sizes[i] = total
		total += size
	}
}

// Group returns values reordered so that those of group g, in their first
// order, are at starts[g]:starts[g+1]. Every group is below n.
func Group[T any](values []T, groups []uint32, n int) (grouped []T, starts []uint32) {
	// Counting one place up makes the write positions end as the starts.
	starts = make([]uint32, n+1)
	next := starts[1:]
	for _, group := range groups {
		next[group]++
	}
	Starts(next)
	grouped = make([]T, len(values))
	for i, group := range groups {
		grouped[next[group]] = values[i]
		next[group]++
	}
	return grouped, starts
}
