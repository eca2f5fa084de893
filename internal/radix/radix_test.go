package radix

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestOrderMatchesAStableSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for width := range 65 {
		keys, step := make([]int64, random.IntN(3000)), int64(1)<<random.IntN(8)
		for i := range keys {
			keys[i] = int64(random.Uint64()) >> width * step
		}
		want := Sequence(len(keys))
		slices.SortStableFunc(want, func(a, b uint32) int { return cmp.Compare(keys[a], keys[b]) })
		if !slices.Equal(Order(keys), want) {
			t.Fatalf("%d keys of %d bits are out of order", len(keys), 64-width)
		}
	}
}

func TestGroupKeepsOrderWithinGroups(t *testing.T) {
	grouped, starts := Group([]string{"a", "b", "c", "d"}, []uint32{2, 0, 2, 0}, 4)
	if !slices.Equal(grouped, []string{"b", "d", "a", "c"}) || !slices.Equal(starts, []uint32{0, 2, 2, 4, 4}) {
		t.Errorf("got %v starting at %v", grouped, starts)
	}
}
