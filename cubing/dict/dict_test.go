package dict

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"livecube/cubing/vector"
	"livecube/cubing/vector/vectortest"
)

// Few keys take the direct table, more the hashed one, and many the wide one.
func TestGroupsMatchAMap(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		types := make([]vector.Type, 1+random.IntN(1<<random.IntN(6)))
		for k := range types {
			types[k] = vectortest.Types[random.IntN(len(vectortest.Types))]
		}
		g, want := NewGroups(types), map[string]uint32{}
		tuple := func(keys []*vector.Vector, row int) (key []byte) {
			for _, v := range keys {
				key = v.AppendKey(key, row)
			}
			return key
		}
		for range 1 + random.IntN(4) {
			keys, groups := make([]*vector.Vector, len(types)), make([]uint32, random.IntN(1500))
			for k := range keys {
				keys[k] = vectortest.AnyForm(random, types[k], len(groups))
			}
			for range 2 { // the second time, every tuple is known
				g.Assign(keys, groups)
				for row, got := range groups {
					key := string(tuple(keys, row))
					if _, known := want[key]; !known {
						want[key] = uint32(len(want))
					}
					if got != want[key] {
						t.Fatalf("seed %d: row %d is in group %d, want %d", seed, row, got, want[key])
					}
				}
			}
		}
		for group, keys := 0, g.Keys(); group < max(g.Len(), len(want)); group++ {
			if want[string(tuple(keys, group))] != uint32(group) {
				t.Fatalf("seed %d: group %d has the wrong keys", seed, group)
			}
		}
	}
}

func TestIDsPassThroughUntilOtherValuesCome(t *testing.T) {
	ids := vector.Null(vector.Text.Type())
	ids.AppendAll(vector.OfText("a", "b", "c"))
	ids.Shared = 7
	g, groups := NewGroups([]vector.Type{ids.Type}), make([]uint32, 3)
	g.Assign([]*vector.Vector{vector.Coded(ids, []uint32{3, 0, 3})}, groups)
	if key := g.Keys()[0]; !key.IsIDs() || !slices.Equal(key.Codes, []uint32{3, 0}) {
		t.Errorf("the keys are not the dictionary's codes: %+v", key)
	}
	g.Assign([]*vector.Vector{vector.OfText("x", "c", "a")}, groups)
	if !slices.Equal(groups, []uint32{2, 0, 3}) {
		t.Errorf("got groups %v", groups)
	}
}

func TestLookupFindsWhatExtendAdded(t *testing.T) {
	const n = 50_000
	texts, ints := vector.New(vector.Text.Type(), n), vector.New(vector.Int8.Type(), n)
	for i := range int64(n) {
		texts.AppendString(strconv.FormatInt(i, 10))
		ints.AppendInt(i << 32) // equal in their low halves
	}
	for _, v := range []*vector.Vector{texts, ints} {
		d, codes := New(v.Type), make([]uint32, n)
		if !d.Extend(v.Slice(0, n/2)) || d.Extend(v.Slice(7, 8)) {
			t.Fatalf("%s: Extend must take new values only", v.Type)
		}
		missing := d.Lookup(v, codes)
		for i, code := range codes[:n/2] {
			if int(code) != i+1 {
				t.Fatalf("%s: row %d has code %d", v.Type, i, code)
			}
		}
		if len(missing) != n/2 || missing[0] != n/2 {
			t.Errorf("%s: %d rows are missing", v.Type, len(missing))
		}
	}
}
