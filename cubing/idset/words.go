package idset

import (
	"math/bits"
	"slices"
)

// These are the loops over a bitmap's words. Those named portable have twins in
// assembly, and the functions without that prefix choose between the two.

func setBits(words []uint64, codes []uint32) {
	for _, code := range codes {
		words[code/64] |= 1 << (code % 64)
	}
}

func countBits(words []uint64) int { return countCommon(words, words) }

// appendBits appends the codes in words, of which there are n.
func appendBits(dst []uint32, words []uint64, n int) []uint32 {
	start := len(dst)
	dst = slices.Grow(dst, n+listSlack)
	listBits(dst[start:start+n+listSlack], words)
	return dst[:start+n]
}

// listSlack is how far past the last code listBits may write.
const listSlack = 16

func portableListBits(dst []uint32, words []uint64) {
	dst = dst[:0]
	for i, word := range words {
		dst = appendWord(dst, i, word)
	}
}

func appendWord(dst []uint32, index int, word uint64) []uint32 {
	for ; word != 0; word &= word - 1 {
		dst = append(dst, uint32(index*64+bits.TrailingZeros64(word)))
	}
	return dst
}

// portableCountCommon counts the bits that are in both a and b, which is no shorter.
func portableCountCommon(a, b []uint64) int {
	n := 0
	for i, word := range b[:len(a)] {
		n += bits.OnesCount64(a[i] & word)
	}
	return n
}

// portableCombine applies op to the first len(src) words of dst and to src.
func portableCombine(op Op, dst, src []uint64) {
	dst = dst[:len(src)]
	if op == Or {
		for i, word := range src {
			dst[i] |= word
		}
		return
	}
	first, second, both := op.masks()
	for i, y := range src {
		x := dst[i]
		dst[i] = x&^y&first | y&^x&second | x&y&both
	}
}

// masks returns all ones for each part that op keeps.
func (op Op) masks() (first, second, both uint64) {
	return -uint64(op.keeps(inFirst)), -uint64(op.keeps(inSecond)), -uint64(op.keeps(inBoth))
}

func portableSetRuns(words []uint64, runs [][]uint32) {
	for _, run := range runs {
		setBits(words, run)
	}
}
