// Package idset holds sets of dense 32-bit id codes, and unites them fast.
//
// Most cells of a cuboid hold a handful of ids, so a Column keeps its sets as
// sorted runs in one flat slice, with no object for each. A set that fills a
// good part of the code space is a bitmap instead, and Roaring when stored.
//
// Code 0 stands for NULL. Sets keep it, and counts leave it out.
package idset

import (
	"math"
	"slices"
)

// MaxCode is the largest id code. The one above it is a marker in a Column.
const MaxCode = math.MaxUint32 - 1

// Set is a view of one set. At most one of its fields is not empty, and neither
// ever changes.
type Set struct {
	Run   []uint32 // ascending
	Words []uint64 // bit i%64 of word i/64 is code i
}

// Len counts the codes in s, that of NULL included.
func (s Set) Len() int { return len(s.Run) + countBits(s.Words) }

// HasNull reports whether s holds code 0.
func (s Set) HasNull() bool {
	return len(s.Run) > 0 && s.Run[0] == 0 || len(s.Words) > 0 && s.Words[0]&1 != 0
}

// Count counts the ids in s that are not NULL.
func (s Set) Count() int {
	if s.HasNull() {
		return s.Len() - 1
	}
	return s.Len()
}

// Contains reports whether s holds a code.
func (s Set) Contains(code uint32) bool {
	if int(code/64) < len(s.Words) {
		return s.Words[code/64]>>(code%64)&1 != 0
	}
	_, found := slices.BinarySearch(s.Run, code)
	return found
}

// Size returns the bytes that s takes.
func (s Set) Size() int { return 4*len(s.Run) + 8*len(s.Words) }

func (s Set) isEmpty() bool { return len(s.Run)+len(s.Words) == 0 }

var onlyNull = Set{Run: []uint32{0}}

// Masked returns s with its ids only if ids is true, and its code 0 only if
// null is.
func (s Set) Masked(ids, null bool) Set {
	switch {
	case !ids && null && s.HasNull():
		return onlyNull
	case !ids:
		return Set{}
	case null || !s.HasNull():
		return s
	case len(s.Run) > 0:
		return Set{Run: s.Run[1:]}
	}
	words := slices.Clone(s.Words)
	words[0] &^= 1
	return Set{Words: words}
}

// AppendCodes appends the codes of s to dst in ascending order.
func (s Set) AppendCodes(dst []uint32) []uint32 {
	if len(s.Words) > 0 {
		return appendBits(dst, s.Words, countBits(s.Words))
	}
	return append(dst, s.Run...)
}

// limit returns a number above every code in s.
func (s Set) limit() int {
	if len(s.Run) > 0 {
		return int(s.Run[len(s.Run)-1]) + 1
	}
	return len(s.Words) * 64
}

func wordsFor(limit int) int { return (limit + 63) / 64 }

// paysAsBitmap reports whether n codes below limit take no more room as a
// bitmap than as a run, and are enough to be worth an allocation.
func paysAsBitmap(n, limit int) bool { return n >= 256 && n*32 >= limit }
