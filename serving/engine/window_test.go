package engine_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"livecube/internal/fault"
	"livecube/internal/memory"
	"livecube/segments"
	"livecube/serving/api"
)

// The answers in windowCorpora start with the columns' names. $t stands for windowTable.
var windowCorpora = []string{"testdata/window.corpus", "testdata/expand.corpus"}

const (
	windowZone  = "America/New_York"
	windowTable = `unnest(
		'{1,2,3,4,5,6,7,8,9}'::int[], '{a,a,a,a,a,b,b,NULL,NULL}'::text[], '{1,2,2,5,NULL,3,3,NULL,7}'::int[],
		'{1.5,NULL,2.25,-4,10,0.001,3,3.0,NaN}'::numeric[], '{0.1,0.2,0.3,NULL,1e16,Infinity,-Infinity,NaN,1}'::float8[],
		'{2024-01-31,2024-02-29,2024-03-01,2024-03-09,2024-03-10,2024-03-11,NULL,2024-03-31,2024-04-30}'::date[],
		'{x,yy,NULL,z,x,w,v,u,NULL}'::text[]) t(id, g, i, n, f, d, s)`
)

func withWindowTable(sql string) string { return strings.ReplaceAll(sql, "$t", windowTable) }

func TestWindowsAndSetsGivePostgresAnswers(t *testing.T) {
	h := newHarness(t)
	for _, corpus := range windowCorpora {
		for _, q := range slices.DeleteFunc(readRecorded(t, corpus), recordedQuery.isComment) {
			r, err := h.try(api.Query{SQL: withWindowTable(q.sql), Zone: windowZone})
			got := typedLines(r, err)
			if err == nil {
				got = slices.Insert(got, 0, strings.Join(r.names, "|"))
			}
			if !slices.Equal(got, q.answer) {
				t.Errorf("%s\nerror %v\n got %q\nwant %q", q.sql, err, got, q.answer)
			}
		}
	}
}

// Short frames are fed rows, and long ones merge states.
func TestAggregatesOverFramesMatchPlainOnes(t *testing.T) {
	h := newHarness(t)
	h.Create(sampleCube())
	var records []string
	for _, row := range sampleRows() {
		records = append(records, toJSON(row))
	}
	h.upload("t", records...)
	const calls = `avg(wide) @, sum(f) @, min(u) @, stddev(d) @, variance(f) @, corr(f, i) @, regr_count(f, i) @, bit_xor(big) @, bool_and(b) @,
		avg(i * interval '1 hour') @, approx_count_distinct(big) @, percentile_approx(i, 0.3) @, cardinality(array_agg(u) @),
		bitmap_count(bitmap_agg(u) filter (where b) @), bitmap_count(bitmap_agg(i) @), intersect_count(u, k, array[1, 2]) @,
		window_funnel(interval '1 hour', ts, k = 0, k = 1, b) @`
	for _, preceding := range []int{3, 150, 1000} {
		framed := h.query(fmt.Sprintf("select id, %s from t window w as (order by id rows %d preceding) order by id", strings.ReplaceAll(calls, "@", "over w"), preceding))
		for id := 0; id < len(records); id += 83 {
			plain := fmt.Sprintf("select %d, %s from t where id between %d and %[1]d", id, strings.ReplaceAll(calls, "@", ""), id-preceding)
			got := typedLines(&result{types: framed.types, rows: framed.rows[id : id+1]}, nil)
			if want := typedLines(h.query(plain), nil); !sameTypedLines(got, want) {
				t.Errorf("%d preceding\n got %q\nwant %q", preceding, got, want)
			}
		}
	}
}

func TestLongWindowsAndSetsStop(t *testing.T) {
	h := newHarness(t)
	for _, sql := range []string{
		"select count(*) from generate_series(1, 1e12)",
		"select count(*) from generate_series(1, 1000000000000)",
		"select count(*) from generate_series(timestamp '2024-01-01', '200000-01-01', '1 month -27 days')",
		"select max(m) from (select max(i::numeric / 7) over (order by i rows 100000 preceding) m from generate_series(1, 300000) i) t",
		"select max(m) from (select length(string_agg('', '') over (order by i)) m from generate_series(1, 100000) i) t",
	} {
		started := time.Now()
		_, err := h.try(api.Query{SQL: sql, TimeoutMS: 100})
		if !fault.Is(err, fault.Canceled) || time.Since(started) > 2*time.Second {
			t.Errorf("%s: error %v after %s", sql, err, time.Since(started))
		}
	}
}

func TestWindowIsChargedForItsRows(t *testing.T) {
	h := newHarness(t, func(o *segments.Options) { o.Budget = memory.NewBudget(memory.MinLimit) })
	_, err := h.try(api.Query{SQL: "select row_number() over (order by i) from generate_series(1, 1000000000) i"})
	if !fault.Is(err, fault.OutOfMemory) {
		t.Errorf("got %v", err)
	}
}

func TestWindowsAndUnnestOverIDs(t *testing.T) {
	h := newHarness(t)
	h.Create(`
cube: visits
time: ts
columns: {ts: timestamptz, day: integer, user_id: text}
measures: [count(distinct user_id)]
cuboids:
  - {grain: day, by: [day]}
`)
	const days = 90
	r := rand.New(rand.NewPCG(1, 0))
	var records []string
	var users [days][]string
	for day := range users {
		records = append(records, fmt.Sprintf(`{"ts": "2024-01-01", "day": %d}`, day))
		for range 1 + r.IntN(600) {
			user := fmt.Sprint("u", r.IntN(12_000))
			users[day] = append(users[day], user)
			records = append(records, fmt.Sprintf(`{"ts": "2024-01-01", "day": %d, "user_id": %q}`, day, user))
		}
	}
	h.upload("visits", records...)
	between := func(first, last int) []string {
		return slices.Compact(slices.Sorted(slices.Values(slices.Concat(users[max(first, 0) : last+1]...))))
	}
	check := func(query string, want []string) {
		t.Helper()
		if got := h.query(query).lines(); !slices.Equal(got, want) {
			t.Errorf("%s\n got %.20q\nwant %.20q", query, got[:min(len(got), 20)], want[:min(len(want), 20)])
		}
	}

	var rolling []string
	for day := range days {
		week := len(between(day-6, day))
		rolling = append(rolling, fmt.Sprint(week, "|", len(between(day-39, day)), "|", len(between(0, day)), "|", len(between(day, day))))
	}
	check(`select bitmap_count(bitmap_union(bitmap_agg(user_id)) over (w rows 6 preceding)),
			bitmap_count(bitmap_union(bitmap_agg(user_id)) over (w range 39 preceding)),
			bitmap_count(bitmap_union(bitmap_agg(user_id)) over w),
			bitmap_count(last_value(bitmap_agg(user_id)) over w)
		from visits group by day window w as (order by day) order by day`, rolling)
	check(`select distinct day, bitmap_count(bitmap_agg(user_id || '!') over (order by day range 39 preceding)) from visits order by day desc limit 1`,
		[]string{fmt.Sprint(days-1, "|", len(between(days-40, days-1)))})

	everyone := between(0, days-1)
	check(`select unnest(bitmap_agg(user_id)) from visits order by 1`, everyone)
	check(`select distinct lag(user_id) over (partition by user_id) from visits order by 1`, append(repeatedTexts(users[:]), "NULL"))
}

// repeatedTexts lists, in order, the texts that occur more than once.
func repeatedTexts(lists [][]string) []string {
	counts := map[string]int{}
	for _, text := range slices.Concat(lists...) {
		counts[text]++
	}
	maps.DeleteFunc(counts, func(_ string, count int) bool { return count == 1 })
	return slices.Sorted(maps.Keys(counts))
}

func BenchmarkWindow(b *testing.B) {
	h := newHarness(b, func(o *segments.Options) { o.Budget = memory.NewBudget(16 << 30) })
	const rows = "(select i, i * 7919 % 1000003 p, i * 104729 % 9999991 v from generate_series(1::bigint, 10000000) i) t"
	for _, c := range [][2]string{
		{"input", "p + v"},
		{"row_number", "row_number() over (partition by p order by v)"},
		{"lag", "lag(i) over (partition by p order by v)"},
		{"total", "sum(v) over (partition by p)"},
		{"running_sum", "sum(v) over (partition by p order by v)"},
		{"range_count", "count(*) over (partition by p order by v range 1000000 preceding)"},
		{"one_partition_rank", "rank() over (order by v)"},
		{"one_partition_sum", "sum(v) over (order by i rows 1000 preceding)"},
		{"one_partition_max", "max(v) over (order by i rows 1000 preceding)"},
	} {
		b.Run(c[0], func(b *testing.B) {
			for b.Loop() {
				h.query("select max(x) from (select " + c[1] + " x from " + rows + ") u")
			}
		})
	}
}
