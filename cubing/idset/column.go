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
	if c.offsets != nil {
		s.offsets = c.offsets[lo : hi+1]
	}
	return s
}

// Append copies s into c, in the form that suits it.
func (c *Column) Append(s Set) {
	if n := s.Len(); len(s.Words) > 0 && paysAsBitmap(n, s.limit()) {
		c.appendBitmap(slices.Clone(s.Words))
		return
	}
	start := len(c.codes)
	c.codes = s.AppendCodes(c.codes)
	c.endRun(start)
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
	c.end(len(words) * 64)
}

func (c *Column) end(limit int) {
	if c.offsets == nil {
		c.offsets = []uint32{0}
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
func (c *Column) Size() int {
	size := 4 * (cap(c.offsets) + cap(c.codes))
	for _, words := range c.bitmaps {
		size += 8 * cap(words)
	}
	return size
}

func setBits(words []uint64, codes []uint32) {
	for _, code := range codes {
		words[code/64] |= 1 << (code % 64)
	}
}
