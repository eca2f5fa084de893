package idset

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func randomWords(random *rand.Rand, n int) []uint64 {
	words := make([]uint64, n)
	for i := range words {
		x, y := random.Uint64(), random.Uint64()
		words[i] = []uint64{0, ^uint64(0), x, x & y, x | y, 1 << (x % 64)}[random.IntN(6)]
	}
	return words
}

// The loops that this machine uses and the portable ones both agree with a test
// of every bit.
func TestWordLoops(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for n := range 70 {
		a, b := randomWords(random, n), randomWords(random, n)
		parts := map[Op][]uint32{}
		for code := range uint32(64 * n) {
			part := []Op{0, inFirst, inSecond, inBoth}[a[code/64]>>(code%64)&1+2*(b[code/64]>>(code%64)&1)]
			for _, op := range []Op{And, Or, AndNot, Xor} {
				if op&part != 0 {
					parts[op] = append(parts[op], code)
				}
			}
		}
		if want := len(parts[And]); countCommon(a, b) != want || portableCountCommon(a, b) != want {
			t.Fatalf("%d words: wrong count", n)
		}
		for op, want := range parts {
			fast, portable := slices.Clone(a), slices.Clone(a)
			combine(op, fast, b)
			portableCombine(op, portable, b)
			listed := make([]uint32, len(want))
			portableListBits(listed, portable)
			if !slices.Equal(listed, want) || !slices.Equal(appendBits(nil, fast, len(want)), want) {
				t.Fatalf("%d words: op %03b gives the wrong codes", n, op)
			}
			var runs [][]uint32
			for len(want) > 0 {
				cut := min(len(want), random.IntN(12))
				runs, want = append(runs, want[:cut]), want[cut:]
			}
			for _, set := range []func([]uint64, [][]uint32){setRuns, portableSetRuns} {
				words := make([]uint64, n)
				if set(words, runs); !slices.Equal(words, portable) {
					t.Fatalf("%d words: runs set the wrong bits", n)
				}
			}
		}
	}
}
