package idset

import "golang.org/x/sys/cpu"

var hasAVX512 = cpu.X86.HasAVX512VPOPCNTDQ && cpu.X86.HasAVX512VBMI2 && cpu.X86.HasAVX512BW

// lane is how many words the vector loops take at a time.
const lane = 8

func combine(op Op, dst, src []uint64) {
	n := len(src) / lane * lane * bit(cpu.X86.HasAVX2)
	if n > 0 {
		first, second, both := op.masks()
		combineAVX2(dst[:n], src, first, second, both)
	}
	portableCombine(op, dst[n:], src[n:])
}

func countCommon(a, b []uint64) int {
	n := len(a) / lane * lane * bit(hasAVX512)
	if n == 0 {
		return portableCountCommon(a, b)
	}
	return countCommonAVX512(a, b[:n]) + portableCountCommon(a[n:], b[n:])
}

func listBits(dst []uint32, words []uint64) {
	if hasAVX512 {
		listBitsAVX512(dst, words)
	} else {
		portableListBits(dst, words)
	}
}

func setRuns(words []uint64, runs [][]uint32) {
	if !cpu.X86.HasBMI2 || !setRunsBMI2(words, runs) {
		portableSetRuns(words, runs)
	}
}

// combineAVX2 takes len(dst) words, a positive multiple of lane.
//
//go:noescape
func combineAVX2(dst, src []uint64, first, second, both uint64)

// countCommonAVX512 takes len(b) words, a positive multiple of lane.
//
//go:noescape
func countCommonAVX512(a, b []uint64) int

// listBitsAVX512 needs room in dst for all the codes, and listSlack more.
//
//go:noescape
func listBitsAVX512(dst []uint32, words []uint64)

// setRunsBMI2 gives up at a code that lies beyond words.
//
//go:noescape
func setRunsBMI2(words []uint64, runs [][]uint32) (ok bool)
