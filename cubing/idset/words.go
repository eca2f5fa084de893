package idset

import "math/bits"

func setBits(words []uint64, codes []uint32) {
	for _, code := range codes {
		words[code/64] |= 1 << (code % 64)
	}
}

func countBits(words []uint64) int { return countCommon(words, words) }

func countCommon(a, b []uint64) int {
	n := 0
	for i, word := range b[:len(a)] {
		n += bits.OnesCount64(a[i] & word)
	}
	return n
}

func orInto(dst, src []uint64) {
	dst = dst[:len(src)]
	for i, word := range src {
		dst[i] |= word
	}
}

func andInto(dst, src []uint64) {
	dst = dst[:len(src)]
	for i, word := range src {
		dst[i] &= word
	}
}

func andNotInto(dst, src []uint64) {
	dst = dst[:len(src)]
	for i, word := range src {
		dst[i] &^= word
	}
}

func xorInto(dst, src []uint64) {
	dst = dst[:len(src)]
	for i, word := range src {
		dst[i] ^= word
	}
}
