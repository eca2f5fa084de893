package idset

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
)

// randomSets returns n sets of all sizes and densities, and their twins in Roaring.
func randomSets(random *rand.Rand, n int) (sets Column, twins []*roaring.Bitmap) {
	for range n {
		twin, limit := roaring.New(), 1+random.IntN(1<<random.IntN(19))
		for range random.IntN(1 << random.IntN(15)) {
			twin.AddInt(random.IntN(limit))
		}
		sets.Append(Set{Run: twin.ToArray()})
		twins = append(twins, twin)
	}
	return sets, twins
}

func same(s Set, twin *roaring.Bitmap) bool { return slices.Equal(s.AppendCodes(nil), twin.ToArray()) }

func TestOpsMatchRoaring(t *testing.T) {
	const n = 60
	sets, twins := randomSets(rand.New(rand.NewPCG(1, 2)), n)
	pairs := Pairs{Len: n * n, Limit: sets.Limit(), At: func(i int) (Set, Set) { return sets.At(i / n), sets.At(i % n) }}
	for op, twinOp := range map[Op]func(a, b *roaring.Bitmap) *roaring.Bitmap{
		And: roaring.And, Or: roaring.Or, AndNot: roaring.AndNot, Xor: roaring.Xor,
	} {
		results, err := op.Apply(t.Context(), pairs)
		check(t, err)
		lens, counts := make([]int64, n*n), make([]int64, n*n)
		check(t, op.Lens(t.Context(), pairs, true, lens))
		check(t, op.Lens(t.Context(), pairs, false, counts))
		for i := range n * n {
			want := twinOp(twins[i/n], twins[i%n])
			size := int64(want.GetCardinality())
			if !same(results.At(i), want) || lens[i] != size || counts[i] != size-int64(bit(want.Contains(0))) {
				t.Fatalf("op %03b is wrong for sets %d and %d", op, i/n, i%n)
			}
		}
	}
}

func TestIntersectionsMatchRoaring(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	sets, twins := randomSets(random, 100)
	var rows []uint32
	var want []*roaring.Bitmap
	starts := []uint32{0}
	for range 2000 {
		var group []*roaring.Bitmap
		for range random.IntN(5) {
			row := random.IntN(sets.Len())
			rows, group = append(rows, uint32(row)), append(group, twins[row])
		}
		starts, want = append(starts, uint32(len(rows))), append(want, roaring.FastAnd(group...))
	}
	got, err := sets.Intersections(t.Context(), rows, starts)
	check(t, err)
	for group := range want {
		if !same(got.At(group), want[group]) {
			t.Fatalf("group %d has the wrong codes", group)
		}
	}
}

func TestMaskedAndContains(t *testing.T) {
	sets, twins := randomSets(rand.New(rand.NewPCG(5, 6)), 200)
	null := roaring.BitmapOf(0)
	for i, twin := range twins {
		s := sets.At(i)
		if !same(s.Masked(true, false), roaring.AndNot(twin, null)) || !same(s.Masked(false, true), roaring.And(twin, null)) ||
			s.Masked(false, false).Len() > 0 || !same(s.Masked(true, true), twin) {
			t.Fatalf("set %d is masked wrongly", i)
		}
		for code := uint32(0); code < 1<<20; code += 1 + code/8 {
			if s.Contains(code) != twin.Contains(code) {
				t.Fatalf("set %d is wrong about code %d", i, code)
			}
		}
	}
}
