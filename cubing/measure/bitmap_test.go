package measure_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"livecube/cubing/expr"
	"livecube/cubing/idset"
	"livecube/cubing/measure"
	"livecube/cubing/vector"
)

// idModel is a set of ids by value. The id 0 stands for NULL.
type idModel map[int64]bool

// setWorld makes sets in two id dictionaries and two local ones, all of which
// number the same ids differently.
type setWorld struct {
	*rand.Rand
	t     *testing.T
	dicts []*vector.Vector
}

func newSetWorld(t *testing.T, seed uint64) *setWorld {
	w := &setWorld{Rand: rand.New(rand.NewPCG(seed, 0)), t: t}
	ids := []int{3, 50, 2000}[w.IntN(3)]
	for _, name := range []uint64{1, 2, 0, 0}[:1+w.IntN(4)] {
		dict := vector.Null(vector.Int8.Type())
		for _, id := range w.Perm(ids) {
			dict.AppendInt(int64(id) + 1)
		}
		dict.Shared, w.dicts = name, append(w.dicts, dict)
	}
	return w
}

func (w *setWorld) must(v *vector.Vector, err error) *vector.Vector {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
	return v
}

func (w *setWorld) below(limit, n int) []uint32 {
	codes := make([]uint32, n)
	for i := range codes {
		codes[i] = uint32(w.IntN(limit))
	}
	return codes
}

// sets returns n rows in any form.
func (w *setWorld) sets(n int) *vector.Vector {
	v := &vector.Vector{Type: vector.BitmapOf(vector.Int8), Elems: w.dicts[w.IntN(len(w.dicts))]}
	for range n {
		if codes := w.below(v.Elems.Len, w.IntN(2*v.Elems.Len)>>w.IntN(4)); w.IntN(8) > 0 {
			v.AppendSet(idset.Set{Run: slices.Compact(slices.Sorted(slices.Values(codes)))})
		} else {
			v.AppendNull()
		}
	}
	return []*vector.Vector{v, v, vector.Coded(v, w.below(n, n)), vector.Const(v.Slice(0, 1), n)}[w.IntN(4)]
}

// modelOf returns nil for NULL.
func modelOf(v *vector.Vector, row int) idModel {
	if v, row = v.Resolve(row); v.IsNull(row) {
		return nil
	}
	m := idModel{}
	for _, code := range v.Sets.At(row).AppendCodes(nil) {
		m[v.Elems.Ints[code]] = true
	}
	return m
}

func (m idModel) combined(o idModel, keep func(first, second bool) bool) idModel {
	all := idModel{}
	maps.Copy(all, m)
	maps.Copy(all, o)
	maps.DeleteFunc(all, func(id int64, _ bool) bool { return !keep(m[id], o[id]) })
	return all
}

func (m idModel) count() int64 { return int64(len(m) - vector.Bit(m[0])) }

func (w *setWorld) expect(what string, got *vector.Vector, row int, want idModel) {
	w.t.Helper()
	if m := modelOf(got, row); !maps.Equal(m, want) || (m == nil) != (want == nil) {
		w.t.Fatalf("%s: row %d has %d ids, want %d", what, row, len(m), len(want))
	}
}

var setOps = map[string]func(a, b bool) bool{
	"bitmap_and":    func(a, b bool) bool { return a && b },
	"bitmap_or":     func(a, b bool) bool { return a || b },
	"bitmap_andnot": func(a, b bool) bool { return a && !b },
	"bitmap_xor":    func(a, b bool) bool { return a != b },
}

func (w *setWorld) call(name string, args ...*expr.Expr) *expr.Expr {
	w.t.Helper()
	e, err := expr.Call(nil, name, args...)
	w.must(nil, err)
	return e
}

func TestSetFunctionsMatchMaps(t *testing.T) {
	const rows = 12
	for seed := range uint64(60) {
		w := newSetWorld(t, seed)
		flags := vector.Null(vector.Bool.Type())
		flags.AppendInt(0)
		flags.AppendInt(1)
		ids := vector.Coded(w.dicts[w.IntN(len(w.dicts))], w.below(w.dicts[0].Len, rows))
		batch := &vector.Batch{Len: rows, Cols: []*vector.Vector{
			w.sets(rows), w.sets(rows), vector.Coded(flags, w.below(3, rows)), vector.Coded(flags, w.below(3, rows)), ids,
		}}
		column := func(i int) *expr.Expr { return expr.Column(i, "c", batch.Cols[i].Type) }
		eval := func(e *expr.Expr) *vector.Vector { return w.must(e.Eval(batch, nil)) }
		for name, keep := range setOps {
			e := w.call(name, column(0), column(1))
			sets, sizes, counts := eval(e), eval(w.call("bitmap size", e)), eval(w.call("bitmap_count", e))
			for row := range rows {
				var want idModel
				if a, b := modelOf(batch.Cols[0], row), modelOf(batch.Cols[1], row); a != nil && b != nil {
					want = a.combined(b, keep)
				}
				w.expect(name, sets, row, want)
				if sizes.IsNull(row) != (want == nil) || want != nil && (sizes.Int(row) != int64(len(want)) || counts.Int(row) != want.count()) {
					t.Fatalf("seed %d: %s is counted wrongly", seed, name)
				}
			}
		}
		masked, either := eval(w.call("bitmap mask", column(0), column(2), column(3))), eval(w.call("coalesce", column(0), column(1)))
		contains := eval(w.call("bitmap_contains", column(0), column(4)))
		for row := range rows {
			want := modelOf(batch.Cols[0], row)
			if null := want == nil || ids.IsNull(row); contains.IsNull(row) != null || !null && (contains.Int(row) == 1) != want[ids.Int(row)] {
				t.Fatalf("seed %d: bitmap_contains is wrong in row %d", seed, row)
			}
			if want == nil {
				w.expect("coalesce", either, row, modelOf(batch.Cols[1], row))
			} else {
				w.expect("coalesce", either, row, want)
			}
			maps.DeleteFunc(want, func(id int64, _ bool) bool { return batch.Cols[2+vector.Bit(id == 0)].Int(row) == 0 })
			w.expect("mask", masked, row, want)
		}
	}
}

// aggregate feeds batches to accumulators of their own, and joins those by both routes.
func (w *setWorld) aggregate(f *measure.Func, batches []*vector.Vector, owners [][]uint32, groups int) *vector.Vector {
	fresh := func() measure.Accumulator {
		a := measure.Aggregate{Func: f, Arg: expr.Column(0, "c", batches[0].Type)}.NewAccumulator()
		a.Grow(groups)
		return a
	}
	same := make([]uint32, groups)
	for i := range same {
		same[i] = uint32(i)
	}
	all, part := fresh(), fresh()
	for i, batch := range batches {
		switch w.must(nil, part.Add(owners[i], measure.Input{Values: batch})); {
		case i < len(batches)-1 && w.IntN(2) == 0:
			continue
		case w.IntN(2) == 0:
			w.must(nil, all.Merge(same, w.must(part.State()), nil))
		default:
			w.must(nil, measure.Absorb(all, part, same))
		}
		part = fresh()
	}
	return w.must(measure.Result(w.t.Context(), all))
}

func TestSetAggregatesMatchMaps(t *testing.T) {
	for seed := range uint64(100) {
		w := newSetWorld(t, seed)
		groups := 1 + w.IntN(12)
		var sets, values []*vector.Vector
		var owners [][]uint32
		united, common, seen := make([]idModel, groups), make([]idModel, groups), make([]idModel, groups)
		for group := range groups {
			united[group], seen[group] = idModel{}, idModel{}
		}
		for batch := range 1 + w.IntN(5) {
			rows, dict := 1+w.IntN(10), w.dicts[w.IntN(len(w.dicts))]
			sets, owners = append(sets, w.sets(rows)), append(owners, w.below(groups, rows))
			values = append(values, vector.Coded(dict, w.below([]int{1, dict.Len, dict.Len}[w.IntN(3)], rows)))
			for row, group := range owners[batch] {
				seen[group][values[batch].Int(row)] = true
				m := modelOf(sets[batch], row)
				if maps.Copy(united[group], m); common[group] == nil {
					common[group] = m
				} else if m != nil {
					common[group] = common[group].combined(m, setOps["bitmap_and"])
				}
			}
		}
		ids, distinct := w.aggregate(measure.IDs, values, owners, groups), w.aggregate(measure.Distinct, values, owners, groups)
		unions, counts := w.aggregate(measure.Union, sets, owners, groups), w.aggregate(measure.UnionCount, sets, owners, groups)
		intersections := w.aggregate(measure.Intersection, sets, owners, groups)
		for group := range groups {
			w.expect("bitmap_agg", ids, group, seen[group])
			w.expect("bitmap_union", unions, group, united[group])
			w.expect("bitmap_intersect", intersections, group, common[group])
			if counts.Int(group) != united[group].count() || distinct.Int(group) != seen[group].count() {
				t.Fatalf("seed %d: group %d is counted wrongly", seed, group)
			}
		}
	}
}

// Sets that an expression makes afresh for each batch must not all be kept.
func TestSetAggregatesStaySmall(t *testing.T) {
	const ids, batches = 1 << 20, 600
	dict := vector.OfInts(vector.Int8.Type(), make([]int64, ids)...)
	for f, want := range map[*measure.Func]int{measure.Union: ids, measure.Intersection: ids - 64*batches} {
		a := measure.Aggregate{Func: f, Arg: expr.Column(0, "b", vector.BitmapOf(vector.Int8))}.NewAccumulator()
		a.Grow(2)
		for batch := range batches {
			v, words := &vector.Vector{Type: vector.BitmapOf(vector.Int8), Elems: dict}, slices.Repeat([]uint64{^uint64(0)}, ids/64)
			words[batch] = 0
			v.AppendSet(idset.Set{Words: words})
			if err := a.Add([]uint32{1}, measure.Input{Values: v}); err != nil || a.Size() > 40<<20 || a.Size() < ids/8 {
				t.Fatalf("batch %d: error %v, size %d", batch, err, a.Size())
			}
		}
		if got, err := measure.Result(t.Context(), a); err != nil || got.SetAt(1).Len() != want {
			t.Errorf("error %v, or not %d ids", err, want)
		}
	}
}
