package measure_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"livecube/cubing/measure"
	"livecube/cubing/vector"
	"livecube/cubing/vector/vectortest"
	"livecube/internal/fault"
)

func TestPiecesMergeIntoTheWhole(t *testing.T) {
	// a has each of the types in turn, b is a small integer, and c is the row's number.
	anyType := []string{
		"array_agg(a)", "array_agg(a ORDER BY b DESC, c)", "array_agg(DISTINCT a)", "string_agg(a::text, b::text)", "count(DISTINCT (a, b))",
		"any_value(a)", "any_value(ARRAY[a, NULL] ORDER BY c DESC)", "approx_count_distinct(a)", "mode() WITHIN GROUP (ORDER BY a DESC)",
		"percentile_disc(ARRAY[0.9, 0.1, NULL]) WITHIN GROUP (ORDER BY a)", "percentile_disc(0.3) WITHIN GROUP (ORDER BY b * interval '1 day')",
		"sum(b * interval '1 month 1 second')", "bit_xor(b)", "bit_and(b)", "bit_xor(DISTINCT b)", "regr_slope(c, b)", "stddev(c::float8)",
	}
	numeric := []string{"percentile_cont(0.37) WITHIN GROUP (ORDER BY a DESC)", "percentile_approx(a, ARRAY[0, 0.4, 1])", "window_funnel(3, a, b < 2, b > 2, b = 1)"}
	exact := []string{"variance(a)", "stddev_pop(DISTINCT a)"}
	for seed := range uint64(72) {
		random, typ := rand.New(rand.NewPCG(seed, 1)), vectortest.Types[int(seed)%len(vectortest.Types)]
		n, row := random.IntN(1<<random.IntN(13)), int64(0)
		rows := newTable(t, random, 1+random.IntN(1<<random.IntN(6)),
			vectortest.Flat(random, typ, n), ints(n, func() int64 { return random.Int64N(5) }), ints(n, func() int64 { row++; return row }))
		calls := anyType
		if typ.Kind == vector.Int8 || typ.Kind == vector.Numeric {
			calls = slices.Concat(calls, exact, numeric[:2])
		}
		if typ.Kind == vector.Float8 || typ.Kind == vector.Numeric {
			calls = slices.Concat(calls, numeric)
		}
		for _, sql := range calls {
			want, got := rows.eval(sql, rows.whole), rows.eval(sql, rows.inPieces(random))
			for group := range rows.groups {
				near := got.Floats != nil && got.IsNull(group) == want.IsNull(group) && math.Abs(got.Floats[group]-want.Floats[group]) < 1e-7
				if vector.Compare(got, group, want, group) != 0 && !near {
					t.Fatalf("seed %d: %s of %s is %s in pieces and %s whole", seed, sql, typ, textOf(got, group), textOf(want, group))
				}
			}
		}
	}
}

// shapes draw integers that take each path of a tally and of a selection.
func shapes(random *rand.Rand) map[string]func() int64 {
	falling := int64(0)
	return map[string]func() int64{
		"few":      func() int64 { return random.Int64N(3) },
		"skewed":   func() int64 { return int64(math.Exp(4 + 1.5*random.NormFloat64())) },
		"all":      func() int64 { return int64(random.Uint64()) },
		"any size": func() int64 { return int64(random.Uint64()) >> random.IntN(64) },
		"ends":     func() int64 { return math.MaxInt64 - 20 + random.Int64N(40) },
		"falling":  func() int64 { falling--; return falling/8 + random.Int64N(50) },
	}
}

func TestPercentilesMatchASort(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, name := range []string{"few", "skewed", "all", "any size", "ends", "falling"} {
		rows := newTable(t, random, 3, ints(100_000, shapes(random)[name]))
		sorted := make([][]int64, rows.groups)
		for i, group := range rows.owners {
			sorted[group] = append(sorted[group], rows.columns[0].Ints[i])
		}
		fractions := []float64{0.95, 0.001, 0.5, 0.50001, 1}
		const list = "ARRAY[0.95, 0.001, 0.5, 0.50001, 1]"
		exact := rows.eval("percentile_disc("+list+") WITHIN GROUP (ORDER BY a)", rows.inPieces(random)).Elems
		rough := rows.eval("percentile_approx(a, "+list+")", rows.inPieces(random)).Elems
		for group, values := range sorted {
			slices.Sort(values)
			for i, fraction := range fractions {
				want, at := values[int(math.Ceil(fraction*float64(len(values))))-1], group*len(fractions)+i
				if exact.Ints[at] != want || math.Abs(rough.Floats[at]-float64(want)) > 0.01*math.Abs(float64(want)) {
					t.Errorf("%s: percentile %v is %d, roughly %v; want %d", name, fraction, exact.Ints[at], rough.Floats[at], want)
				}
			}
		}
	}
}

func TestFewValuesTakeLittleRoom(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	rows := newTable(t, random, 4, ints(1_000_000, func() int64 { return random.Int64N(1000) }))
	for _, sql := range []string{"percentile_cont(0.5) WITHIN GROUP (ORDER BY a)", "percentile_approx(a)", "approx_count_distinct(a)", "array_agg(DISTINCT a)"} {
		if size := rows.whole(rows.bind(sql).Parts[0]).Size(); size > 1<<20 {
			t.Errorf("%s holds %d bytes", sql, size)
		}
	}
}

func TestSketchesDoNotDependOnTheirHistory(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for _, n := range []int{1, 500, 4500, 5000, 60_000} {
		rows := newTable(t, random, 1, ints(n, func() int64 { return random.Int64N(1<<40) - 1<<30 }))
		for _, sql := range []string{"percentile_approx(a)", "approx_count_distinct(a)"} {
			part, state := rows.bind(sql).Parts[0], must[*vector.Vector](t)
			if !bytes.Equal(state(rows.whole(part).State()).Bytes, state(rows.inPieces(random)(part).State()).Bytes) {
				t.Errorf("%s of %d values has other bytes when merged", sql, n)
			}
		}
	}
}

func TestDamagedStatesAreRefused(t *testing.T) {
	rows := newTable(t, rand.New(rand.NewPCG(5, 5)), 1, vector.OfInts(vector.Int8.Type(), 1, 500, 70_000))
	for _, sql := range []string{"percentile_approx(a)", "approx_count_distinct(a)", "variance(a::float8)", "corr(a, a)"} {
		part := rows.bind(sql).Parts[0]
		state := must[*vector.Vector](t)(rows.whole(part).State()).Bytes
		for _, damaged := range [][]byte{{}, state[:len(state)-1], append([]byte{99}, state[1:]...)} {
			states := vector.New(part.StateType(), 1)
			states.AppendText(damaged)
			if err := rows.whole(part).Merge([]uint32{0}, states, nil); !fault.Is(err, fault.Corrupt) {
				t.Errorf("%s merged %x with error %v", sql, damaged, err)
			}
		}
	}
}

func TestResultsStopWithTheirContext(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	rows := newTable(t, random, 10, ints(1000, random.Int64))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, sql := range []string{
		"array_agg(a)", "string_agg(a::text, '' ORDER BY a)", "mode() WITHIN GROUP (ORDER BY a::text)", "percentile_approx(a)",
		"percentile_cont(0.5) WITHIN GROUP (ORDER BY a)", "approx_count_distinct(a)", "window_funnel(0, a, true, true)",
	} {
		if _, err := measure.Result(ctx, rows.whole(rows.bind(sql).Parts[0])); !errors.Is(err, context.Canceled) {
			t.Errorf("%s ended with %v", sql, err)
		}
	}
}

// longestChain tries every row for every step.
func longestChain(times, steps []int64, step int, after, deadline int64) int {
	longest := step
	for i, time := range times {
		if steps[i]>>step&1 == 1 && time >= after && time <= deadline {
			longest = max(longest, longestChain(times, steps, step+1, time, deadline))
		}
	}
	return longest
}

func TestFunnelMatchesASearch(t *testing.T) {
	var levels [5]int
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 7))
		n, span, window := random.IntN(400), 1+random.Int64N(60), random.Int64N(20)
		rows := newTable(t, random, 8+random.IntN(30), ints(n, func() int64 { return random.Int64N(span) - 9 }),
			ints(n, func() int64 { return random.Int64N(16) & random.Int64N(16) & random.Int64N(16) }))
		sql := fmt.Sprintf("window_funnel(%d, a, b %% 2 = 1, b / 2 %% 2 = 1, nullif(b / 4 %% 2 = 1, false), b >= 8)", window)
		got := rows.eval(sql, rows.inPieces(random))
		for group := range rows.groups {
			var times, steps []int64
			for i, owner := range rows.owners {
				if int(owner) == group {
					times, steps = append(times, rows.columns[0].Ints[i]), append(steps, rows.columns[1].Ints[i])
				}
			}
			want := 0
			for i, time := range times {
				if steps[i]&1 == 1 {
					want = max(want, longestChain(times, steps, 1, time, time+window))
				}
			}
			if levels[want]++; got.Ints[group] != int64(want) {
				t.Fatalf("a window of %d over times %v and steps %b gave %d, want %d", window, times, steps, got.Ints[group], want)
			}
		}
	}
	if slices.Min(levels[:]) < 100 {
		t.Errorf("some levels were hardly tried: %v", levels)
	}
}
