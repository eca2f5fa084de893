package measure_test

import (
	"math/rand/v2"
	"testing"

	"livecube/cubing/vector"
)

// BenchmarkResults feeds ten million rows on one core. a is a latency, b a
// time, and c a step.
func BenchmarkResults(b *testing.B) {
	const n = 10_000_000
	random, now := rand.New(rand.NewPCG(1, 1)), int64(0)
	columns := []*vector.Vector{
		ints(n, shapes(random)["skewed"]), ints(n, func() int64 { now += random.Int64N(500_000); return now }), ints(n, func() int64 { return random.Int64N(5) }),
	}
	for _, c := range []struct {
		name, sql string
		groups    int
	}{
		{"percentile of few values", "percentile_cont(0.95) WITHIN GROUP (ORDER BY a)", 50},
		{"percentile of unique values", "percentile_cont(0.95) WITHIN GROUP (ORDER BY b)", 50},
		{"percentile_approx", "percentile_approx(a, 0.95)", 50},
		{"approx_count_distinct", "approx_count_distinct(b)", 50},
		{"stddev", "stddev(a)", 50},
		{"corr", "corr(a, b)", 50},
		{"funnel", "window_funnel(86400000000, b, c = 0, c = 1, c = 2)", 1_000_000},
	} {
		b.Run(c.name, func(b *testing.B) {
			rows := newTable(b, random, c.groups, columns...)
			for b.Loop() {
				rows.eval(c.sql, rows.whole)
			}
		})
	}
}

// BenchmarkSmallCells builds the states of 100,000 cells of five values each.
func BenchmarkSmallCells(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, sql := range []string{"percentile_approx(a)", "approx_count_distinct(a)"} {
		b.Run(sql, func(b *testing.B) {
			rows := newTable(b, random, 100_000, ints(500_000, shapes(random)["skewed"]))
			for b.Loop() {
				states := must[*vector.Vector](b)(rows.whole(rows.bind(sql).Parts[0]).State())
				b.ReportMetric(float64(len(states.Bytes))/float64(states.Len), "B/cell")
			}
		})
	}
}
