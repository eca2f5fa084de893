package idset

import "slices"

// bitmapMark starts the two-element run that stands for a bitmap; the second
// element indexes Column.bitmaps.
const bitmapMark = MaxCode + 1

// Column is a list of sets. The zero value is empty and ready for Append.
type Column struct {
	offsets []uint32 // set i is codes[offsets[i]:offsets[i+1]]
	codes   []uint32
	bitmaps [][]uint64
	limit   int // above every code

	bitmapBytes int
	// shared indexes the bitmaps that came from other columns, by first word, so
	// that one that comes again is counted once.
	shared map[*uint64]uint32
}

// Len returns the number of sets.
func (c *Column) Len() int { return max(len(c.offsets)-1, 0) }

// Limit returns a number above every code in the column.
func (c *Column) Limit() int { return c.limit }

// At returns set i, which belongs to c.
func (c *Column) At(i int) Set {
	run := c.codes[c.offsets[i]:c.offsets[i+1]]
	if len(run) == 2 && run[0] == bitmapMark {
		return Set{Words: c.bitmaps[run[1]]}
	}
	return Set{Run: run}
}

// Slice returns sets lo to hi without copying them. The result is read-only.
func (c *Column) Slice(lo, hi int) Column {
	s := *c
	if len(c.offsets) > 0 {
		s.offsets = c.offsets[lo : hi+1]
	}
	return s
}

// Grow makes room for more sets, and for so many codes in their runs.
func (c *Column) Grow(sets, codes int) {
	c.offsets, c.codes = withRoom(c.offsets, sets+1), withRoom(c.codes, codes)
}

// Append adds s to c. It copies a run, and shares a bitmap's words.
func (c *Column) Append(s Set) {
	if len(s.Words) == 0 {
		c.codes = append(c.codes, s.Run...)
		c.endRun(len(c.codes) - len(s.Run))
		return
	}
	if index, ok := c.shared[&s.Words[0]]; ok && len(c.bitmaps[index]) == len(s.Words) {
		c.codes = append(c.codes, bitmapMark, index)
		c.end(0)
		return
	}
	if c.shared == nil {
		c.shared = map[*uint64]uint32{}
	}
	c.shared[&s.Words[0]] = uint32(len(c.bitmaps))
	c.appendBitmap(s.Words)
}

// appendOwned adds the set in words, which c may keep, in the form that suits it.
func (c *Column) appendOwned(words []uint64) {
	if !c.appendIfSparse(words) {
		c.appendBitmap(words)
	}
}

// appendIfSparse adds the set in words if it suits a run, and reports whether it did.
func (c *Column) appendIfSparse(words []uint64) bool {
	n := countBits(words)
	if paysAsBitmap(n, 64*len(words)) {
		return false
	}
	start := len(c.codes)
	c.codes = appendBits(c.codes, words, n)
	c.endRun(start)
	return true
}

// endRun makes a set of the ascending codes from start on.
func (c *Column) endRun(start int) {
	run := Set{Run: c.codes[start:]}
	if paysAsBitmap(len(run.Run), run.limit()) {
		words := make([]uint64, wordsFor(run.limit()))
		setBits(words, run.Run)
		c.codes = c.codes[:start]
		c.appendBitmap(words)
		return
	}
	c.end(run.limit())
}

// appendBitmap takes ownership of words.
func (c *Column) appendBitmap(words []uint64) {
	c.codes = append(c.codes, bitmapMark, uint32(len(c.bitmaps)))
	c.bitmaps = append(c.bitmaps, words)
	c.bitmapBytes += 8 * cap(words)
	c.end(len(words) * 64)
}

func (c *Column) end(limit int) {
	if len(c.offsets) == 0 {
		c.offsets = append(c.offsets, 0)
	}
	c.offsets = append(c.offsets, uint32(len(c.codes)))
	c.limit = max(c.limit, limit)
}

// Trim releases the spare capacity that building left.
func (c *Column) Trim() {
	if cap(c.codes) > len(c.codes)+len(c.codes)/8 {
		c.codes = slices.Clone(c.codes)
	}
}

// Size returns the bytes that c keeps alive.
func (c *Column) Size() int { return 4*(cap(c.offsets)+cap(c.codes)) + c.bitmapBytes }

// sameMemory reports whether two columns are slices of one.
func (c *Column) sameMemory(other *Column) bool {
	return len(c.codes) > 0 && len(other.codes) > 0 && &c.codes[0] == &other.codes[0]
}

// concat joins columns that are not slices, and uses them up.
func concat(pieces []Column) (c Column) {
	if len(pieces) == 1 {
		return pieces[0]
	}
	sets, codes := 0, 0
	for i := range pieces {
		sets, codes = sets+pieces[i].Len(), codes+len(pieces[i].codes)
	}
	c.Grow(sets, codes)
	c.offsets = append(c.offsets, 0)
	for _, piece := range pieces {
		base := uint32(len(c.codes))
		for i, end := range piece.offsets[1:] {
			if start := piece.offsets[i]; start < end && piece.codes[start] == bitmapMark {
				piece.codes[start+1] += uint32(len(c.bitmaps))
			}
			c.offsets = append(c.offsets, base+end)
		}
		c.codes, c.bitmaps = append(c.codes, piece.codes...), append(c.bitmaps, piece.bitmaps...)
		c.limit, c.bitmapBytes = max(c.limit, piece.limit), c.bitmapBytes+piece.bitmapBytes
	}
	return c
}
