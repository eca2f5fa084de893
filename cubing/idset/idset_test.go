package idset

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func randomRows(random *rand.Rand, rows, groups, limit int) (owners, codes []uint32) {
	for range rows {
		owners = append(owners, uint32(random.IntN(1+random.IntN(groups))))
		codes = append(codes, uint32(random.IntN(limit)))
	}
	return owners, codes
}

// Codes reach the groups by every route, and Roaring says what they should hold.
func TestCollectorMatchesRoaring(t *testing.T) {
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		groups := 1 + random.IntN(1<<random.IntN(10))
		want := make([]roaring.Bitmap, groups)
		var all Collector
		all.Grow(groups)
		for range 1 + random.IntN(5) {
			limit := 1 + random.IntN(1<<random.IntN(22))
			owners, codes := randomRows(random, random.IntN(1<<random.IntN(15)), groups, limit)
			moved := make([]uint32, groups)
			for i := range moved {
				moved[i] = uint32(random.IntN(groups))
			}
			for i, code := range codes {
				want[moved[owners[i]]].Add(code)
			}
			var part Collector
			part.Grow(groups)
			if random.IntN(2) == 0 {
				check(t, part.AddCodes(owners, codes, limit))
			} else {
				part.AddOrdered(owners, NewOrdering(codes))
			}
			if random.IntN(2) == 0 {
				all.Absorb(&part, moved)
			} else {
				sets, err := part.Sets(t.Context())
				check(t, err)
				stored := roundTrip(t, sets, limit)
				all.AddSets(moved, &stored, nil)
			}
		}
		counts, err := all.Counts(t.Context())
		check(t, err)
		sets, err := all.Sets(t.Context())
		check(t, err)
		for group := range groups {
			if !slices.Equal(sets.At(group).AppendCodes(nil), want[group].ToArray()) {
				t.Fatalf("seed %d: group %d has the wrong codes", seed, group)
			}
			if want[group].Remove(0); counts[group] != int64(want[group].GetCardinality()) {
				t.Fatalf("seed %d: group %d counts %d, want %d", seed, group, counts[group], want[group].GetCardinality())
			}
		}
	}
}

func roundTrip(t *testing.T, sets Column, limit int) (decoded Column) {
	t.Helper()
	for i := range sets.Len() {
		data, err := sets.At(i).AppendBinary(nil)
		if err == nil {
			err = decoded.AppendStored(data, limit)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return decoded
}

func TestWaitingCodesAreFolded(t *testing.T) {
	const groups, limit = 1 << 14, 1 << 24
	owners, codes := randomRows(rand.New(rand.NewPCG(1, 1)), 1<<16, groups, limit)
	var once, often Collector
	once.Grow(groups)
	often.Grow(groups)
	check(t, once.AddCodes(owners, codes, limit))
	for range minFold>>16 + 2 {
		check(t, often.AddCodes(owners, codes, limit))
	}
	want, _ := once.Counts(t.Context())
	if got, _ := often.Counts(t.Context()); !slices.Equal(got, want) || often.Size() > minFold {
		t.Errorf("repeats changed the counts, or still take %d bytes", often.Size())
	}
}

func TestStoredForm(t *testing.T) {
	data, _ := Set{Run: []uint32{0, 1, 300}}.AppendBinary(nil)
	if want := []byte{0, 0, 1, 0xab, 0x02}; !slices.Equal(data, want) {
		t.Errorf("got % x, want % x", data, want)
	}
	if err := new(Column).AppendStored(data, 300); err == nil {
		t.Error("a code past the dictionary was accepted")
	}
	for _, bad := range [][]byte{{0, 5, 0}, {0, 5, 0x80}, {0, 0x80, 0x80, 0x80, 0x80, 0x10}, {0, 0x81, 0x80, 0x80, 0x80, 0x80, 0}} {
		if new(Column).AppendStored(bad, MaxCode) == nil {
			t.Errorf("% x was accepted", bad)
		}
	}
}

func FuzzAppendStored(f *testing.F) {
	bitmap, _ := Set{Words: slices.Repeat([]uint64{0x5555}, 100)}.AppendBinary(nil)
	f.Add(bitmap)
	f.Add([]byte{0, 1, 2, 0x80, 1})
	f.Fuzz(func(t *testing.T, data []byte) {
		const limit = 1 << 20
		var c Column
		if c.AppendStored(data, limit) != nil {
			return
		}
		codes := c.At(0).AppendCodes(nil)
		if !slices.IsSorted(codes) || len(slices.Compact(slices.Clone(codes))) != len(codes) || len(codes) > 0 && codes[len(codes)-1] >= limit {
			t.Errorf("decoded a malformed set %v", codes)
		}
	})
}

// A group that is most of the work is shared among the cores.
func TestLargeGroups(t *testing.T) {
	const cells, limit = 5000, 1 << 22
	random := rand.New(rand.NewPCG(2, 2))
	owners, codes := randomRows(random, 600_000, cells, limit)
	column, groups := NewOrdering(codes).Scatter(owners, cells), make([]uint32, cells)
	for cell := range groups {
		groups[cell] = uint32(bit(random.IntN(10) > 0))
	}
	singleGroups, singles := randomRows(random, 300_000, 2, limit)
	var c Collector
	c.Grow(2)
	c.AddSets(groups, &column, nil)
	c.AddSets(groups, &column, nil)
	check(t, c.AddCodes(singleGroups, singles, limit))
	var want [2]roaring.Bitmap
	for i, code := range codes {
		want[groups[owners[i]]].Add(code)
	}
	for i, code := range singles {
		want[singleGroups[i]].Add(code)
	}
	if m, _ := c.byGroup(t.Context()); len(m.united) == 0 {
		t.Error("no group was shared")
	}
	sets, err := c.Sets(t.Context())
	check(t, err)
	if !same(sets.At(0), &want[0]) || !same(sets.At(1), &want[1]) {
		t.Error("a group has the wrong codes")
	}
}
