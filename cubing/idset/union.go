package idset

import (
	"math/bits"
	"slices"
	"sync"
)

// union gathers the members of one group and unites them in a scratch bitmap
// that it reuses, clearing only the words that it touched.
type union struct {
	runs    [][]uint32 // in any order, with repeats
	bitmaps [][]uint64
	codes   int // the length of all runs

	// Both are all zeros between uses. Bit i of touched covers words[i].
	words, touched []uint64
	// Buffers that outlast a use: for one set, and for a column being built.
	spare, built []uint32
}

var unions = sync.Pool{New: func() any { return new(union) }}

// newUnion returns a union of codes below limit.
func newUnion(limit int) *union {
	u := unions.Get().(*union)
	n := wordsFor(limit)
	if cap(u.words) < n {
		spare := n + n/4 // dictionaries grow
		u.words, u.touched = make([]uint64, spare), make([]uint64, wordsFor(spare))
	}
	u.words, u.touched = u.words[:n], u.touched[:wordsFor(n)]
	return u
}

func (u *union) release() {
	clear(u.runs[:cap(u.runs)])
	clear(u.bitmaps[:cap(u.bitmaps)])
	unions.Put(u)
}

func (u *union) addBitmap(words []uint64) {
	if len(words) > 0 {
		u.bitmaps = append(u.bitmaps, words)
	}
}

func (u *union) addRun(run []uint32) { u.runs, u.codes = append(u.runs, run), u.codes+len(run) }

func (u *union) reset() { u.runs, u.bitmaps, u.codes = u.runs[:0], u.bitmaps[:0], 0 }

// sparse reports whether visiting the codes again is cheaper than a pass over
// all the words.
func (u *union) sparse() bool { return len(u.bitmaps) == 0 && u.codes < len(u.words)/8 }

func (u *union) fill() {
	for _, bitmap := range u.bitmaps {
		combine(Or, u.words, bitmap)
	}
	setRuns(u.words, u.runs)
}

// unset clears the words that hold some codes.
func (u *union) unset(codes []uint32) {
	if len(codes) > len(u.words)/4 {
		clear(u.words)
		return
	}
	for _, code := range codes {
		u.words[code/64] = 0
	}
}

// count returns how many ids were added, NULL aside, and resets u.
func (u *union) count() int {
	defer u.reset()
	if len(u.words) == 0 {
		return 0
	}
	u.fill()
	words := u.words
	words[0] &^= 1
	if !u.sparse() {
		n := countBits(words)
		clear(words)
		return n
	}
	n := 0
	for _, run := range u.runs {
		for _, code := range run {
			n += bits.OnesCount64(words[code/64])
			words[code/64] = 0
		}
	}
	return n
}

// appendTo appends the union to c and resets u.
func (u *union) appendTo(c *Column) {
	defer u.reset()
	start := len(c.codes)
	switch {
	case !u.sparse():
		u.fill()
		if !c.appendIfSparse(u.words) {
			c.appendBitmap(slices.Clone(u.words))
		}
		clear(u.words)
		return
	case u.codes <= max(12, len(u.touched)/16): // even a pass over touched would cost more
		for _, run := range u.runs {
			c.codes = append(c.codes, run...)
		}
		slices.Sort(c.codes[start:])
		c.codes = c.codes[:start+len(slices.Compact(c.codes[start:]))]
	default:
		c.codes = u.appendTouched(c.codes)
	}
	c.endRun(start)
}

func (u *union) appendTouched(dst []uint32) []uint32 {
	words, touched := u.words, u.touched
	for _, run := range u.runs {
		for _, code := range run {
			words[code/64] |= 1 << (code % 64)
			touched[code/4096] |= 1 << (code / 64 % 64)
		}
	}
	for i, mask := range touched {
		for ; mask != 0; mask &= mask - 1 {
			index := i*64 + bits.TrailingZeros64(mask)
			dst = appendWord(dst, index, words[index])
			words[index] = 0
		}
	}
	clear(touched)
	return dst
}
