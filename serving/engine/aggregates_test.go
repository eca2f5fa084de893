package engine_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/serving/api"
)

// aggregateCorpus has queries, each followed by PostgreSQL's answer, indented.
// A query that ends with fromCuboids must read no detail.
const (
	aggregateCorpus = "testdata/aggregates.corpus"
	fromCuboids     = "-- cuboid"
)

var sampleColumns = [][2]string{
	{"ts", "timestamptz"}, {"id", "integer"}, {"g", "text"}, {"k", "smallint"}, {"b", "boolean"}, {"u", "text"},
	{"i", "integer"}, {"big", "bigint"}, {"d", "decimal(10,2)"}, {"wide", "decimal(30,6)"}, {"f", "double precision"},
}

func sampleCube() string {
	file := "cube: t\ntime: ts\nzone: UTC\ncolumns:\n"
	for _, column := range sampleColumns {
		file += fmt.Sprintf("  %s: %s\n", column[0], column[1])
	}
	return file + `measures:
  - stddev(i)
  - variance(big)
  - var_pop(d)
  - stddev_pop(wide)
  - variance(f)
  - sum(f)
  - corr(f, i)
  - bit_and(i)
  - bit_or(big)
  - bit_xor(i)
  - percentile_approx(i)
  - percentile_approx(f) filter (where i > 0)
  - approx_count_distinct(big)
  - count(distinct u)
cuboids:
  - {grain: day, by: [g, k, b]}
  - {grain: month, by: [g]}
`
}

// sampleRows has the text of each value that is not NULL.
func sampleRows() []map[string]string {
	random, rows := rand.New(rand.NewPCG(3, 14)), make([]map[string]string, 900)
	for id := range rows {
		row := map[string]string{
			"g": string(rune('a' + random.IntN(3))), "k": strconv.Itoa(random.IntN(7) - 2), "b": strconv.FormatBool(random.IntN(3) == 0),
			"u": fmt.Sprint("u", random.IntN(40)), "i": strconv.Itoa(random.IntN(300) - 50), "big": fmt.Sprint(int64(random.Uint64()) >> random.IntN(64)),
			"d": fmt.Sprintf("%.2f", random.NormFloat64()*40), "wide": fmt.Sprintf("%d%03d.%06d", random.Int64(), id, random.IntN(1e6)),
			"f": fmt.Sprint(1000 + float64(random.IntN(4000))/8),
		}
		for _, column := range sampleColumns {
			if random.IntN(8) == 0 {
				delete(row, column[0])
			}
		}
		row["id"], row["ts"] = strconv.Itoa(id), fmt.Sprintf("2026-03-%02dT%02d:%02d:00Z", 1+random.IntN(4), random.IntN(24), random.IntN(60))
		rows[id] = row
	}
	return rows
}

// inEveryLayer calls check as the sample moves from the head to Parquet files.
func inEveryLayer(t *testing.T, check func(t *testing.T, h *harness, cubed bool)) {
	var records []string
	for _, row := range sampleRows() {
		records = append(records, toJSON(row))
	}
	h := newHarness(t)
	run := func(name string, cubed bool) { t.Run(name, func(t *testing.T) { check(t, h, cubed) }) }
	h.Create(sampleCube())
	h.stream("t", 0, records...)
	run("head", false)

	h = newHarness(t)
	h.Create(sampleCube())
	h.upload("t", records[:200]...)
	h.compact("t")
	h.stream("t", 0, records[200:700]...)
	h.seal("t")
	h.stream("t", 1, records[700:]...)
	run("mixed", false)
	h.seal("t")
	h.Restart()
	run("sealed", true)
	h.compact("t")
	h.Restart()
	run("historical", true)
}

type recordedQuery struct {
	sql    string
	answer []string
}

func readRecorded(t *testing.T, corpus string) (queries []recordedQuery) {
	file, err := os.ReadFile(corpus)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(file)) {
		line = strings.TrimSuffix(line, "\n")
		if answer, ok := strings.CutPrefix(line, "\t"); ok {
			queries[len(queries)-1].answer = append(queries[len(queries)-1].answer, answer)
		} else {
			queries = append(queries, recordedQuery{sql: line})
		}
	}
	return queries
}

func (q recordedQuery) isComment() bool { return q.sql == "" || strings.HasPrefix(q.sql, "--") }

// typedLines gives an error's code, or else the types and then the rows.
func typedLines(r *result, err error) []string {
	if err != nil {
		return []string{"! " + string(fault.From(err).Code)}
	}
	types := make([]string, len(r.types))
	for i, t := range r.types {
		types[i] = vector.Type{Kind: t.Kind, Elem: t.Elem}.String()
	}
	return append([]string{strings.Join(types, "|")}, r.lines()...)
}

var numberText = regexp.MustCompile(`-?[0-9][0-9.]*(e[-+][0-9]+)?`)

// sameTypedLines lets floats differ in their last digits, and nothing else.
func sameTypedLines(got, want []string) bool {
	types := strings.Split(want[0], "|")
	near := func(a, b string) bool {
		x, _ := strconv.ParseFloat(a, 64)
		y, _ := strconv.ParseFloat(b, 64)
		return math.Abs(x-y) <= 1e-9*math.Abs(y)
	}
	return slices.EqualFunc(got, want, func(gotLine, wantLine string) bool {
		column := -1
		return slices.EqualFunc(strings.Split(gotLine, "|"), strings.Split(wantLine, "|"), func(a, b string) bool {
			column++
			return a == b || types[column] == "double precision" && numberText.MatchString(a) && numberText.MatchString(b) && near(a, b)
		})
	})
}

func TestAggregatesGivePostgresAnswers(t *testing.T) {
	queries := slices.DeleteFunc(readRecorded(t, aggregateCorpus), recordedQuery.isComment)
	inEveryLayer(t, func(t *testing.T, h *harness, cubed bool) {
		for _, q := range queries {
			for _, cuboids := range []bool{true, false} {
				r, err := h.try(api.Query{SQL: q.sql, Cuboids: &cuboids})
				if got := typedLines(r, err); !sameTypedLines(got, q.answer) {
					t.Errorf("%s\ncuboids %v, error %v\n got %q\nwant %q", q.sql, cuboids, err, got, q.answer)
					break
				}
				if cubed && cuboids && strings.HasSuffix(q.sql, fromCuboids) && r.stats.DetailRows > 0 {
					t.Errorf("%s read detail", q.sql)
				}
			}
		}
	})
}

func TestSketchesAgreeInEveryLayer(t *testing.T) {
	const sql = `SELECT g, percentile_approx(i, 0.1), percentile_approx(i, ARRAY[0, 0.5, NULL, 1]), percentile_approx(k, 0.9),
		percentile_approx(f, 0.5) FILTER (WHERE i > 0 AND b), approx_count_distinct(big), approx_count_distinct(u), approx_count_distinct(k)
		FROM t GROUP BY 1 ORDER BY 1`
	const bounds = `SELECT abs(percentile_approx(i, 0.1) / percentile_disc(0.1) WITHIN GROUP (ORDER BY i) - 1) < 0.01,
		abs(percentile_approx(wide, 0.7) / percentile_disc(0.7) WITHIN GROUP (ORDER BY wide) - 1) < 0.01,
		abs(percentile_approx(d, 0.2) / percentile_disc(0.2) WITHIN GROUP (ORDER BY d) - 1) < 0.01,
		abs(approx_count_distinct(big)::float8 / count(DISTINCT big) - 1) < 0.025, approx_count_distinct(u) = count(DISTINCT u),
		percentile_approx(i, 0.5) FILTER (WHERE k > 9) IS NULL, approx_count_distinct(u) FILTER (WHERE k > 9) = 0 FROM t`
	var first []string
	inEveryLayer(t, func(t *testing.T, h *harness, cubed bool) {
		for _, cuboids := range []bool{false, true} {
			r, err := h.try(api.Query{SQL: sql, Cuboids: &cuboids})
			if h.must(err); first == nil {
				first = r.lines()
			}
			if !slices.Equal(r.lines(), first) || cubed && cuboids && r.stats.DetailRows > 0 {
				t.Errorf("with cuboids %v, %d rows of detail gave\n%q, not\n%q", cuboids, r.stats.DetailRows, r.lines(), first)
			}
		}
		if got := h.query(bounds).lines()[0]; got != "t|t|t|t|t|t|t" {
			t.Errorf("the estimates are within their bounds: %s", got)
		}
	})
}

// PostgreSQL 15 has none of these functions.
func TestAggregatesBeyondPostgres(t *testing.T) {
	h := newHarness(t)
	h.Create("cube: e\ntime: ts\ncolumns: {ts: timestamptz, who: text, step: integer}")
	for _, row := range []string{"ann 07T17:00 1", "ann 08T16:00 2", "ann 08T16:00 3", "bob 07T17:00 1", "bob 08T16:30 2", "cat 07T12:00 2"} {
		field := strings.Fields(row)
		h.stream("e", 0, fmt.Sprintf(`{"who": %q, "ts": "2026-03-%s:00Z", "step": %s}`, field[0], field[1], field[2]))
	}
	const steps = ", step = 1, step = 2, step = 3)"
	for call, want := range map[string]string{
		"window_funnel('24 hours', ts" + steps:                            "3 2 0",
		"window_funnel(interval '1 day', ts" + steps:                      "3 1 0", // New York's day has 23 hours
		"window_funnel(1, ts::date" + steps:                               "3 2 0",
		"window_funnel('0', ts::date" + steps:                             "1 1 0",
		"window_funnel(82800, extract(epoch FROM ts)" + steps:             "3 1 0",
		"window_funnel(1, step" + steps:                                   "2 2 0",
		"window_funnel(0.5, step / 4.0" + steps:                           "3 2 0",
		"window_funnel('0', ts, step > 1, true, step > 0, NULL)":          "3 3 3",
		"window_funnel('2 days', ts" + steps + " FILTER (WHERE step < 3)": "2 2 0",
		"window_funnel(5, ts" + steps:                                     "42883",
		"window_funnel('1 day', who" + steps:                              "42883",
		"window_funnel('1 day', ts, step)":                                "42883",
		"window_funnel('1 day', ts)":                                      "42883",
		"window_funnel('-1 day', ts" + steps:                              "22023",
		"window_funnel(step, step" + steps:                                "22023",
		"any_value(nullif(step, 1))":                                      "2 2 2",
		"any_value(nullif(step, 3) ORDER BY step DESC)":                   "2 2 2",
		"percentile_approx(step)":                                         "42883",
		"percentile_approx(who, 0.5)":                                     "42883",
		"percentile_approx(step, 1.5)":                                    "22003",
		"percentile_approx(step, step / 10.0)":                            "42803",
		"percentile_approx(step - 2, 0.5) * 0":                            "0 -0 0",
		"approx_count_distinct(ts)":                                       "2 2 1",
		"length(string_agg(who, repeat('x', 60000000)))":                  "54000",
		"json_agg(step)":                                                  "0A000",
	} {
		r, err := h.try(api.Query{SQL: "SELECT " + call + " FROM e GROUP BY who ORDER BY who", Zone: "America/New_York"})
		got := strings.Join(r.lines(), " ")
		if err != nil {
			got = string(fault.From(err).Code)
		}
		if got != want {
			t.Errorf("%s gave %s (%v), want %s", call, got, err, want)
		}
	}
}

// A value that a query would fail on, or that Parquet's decimals lack, must not stop a cube.
func TestAwkwardValuesAreStored(t *testing.T) {
	h := newHarness(t)
	h.Create(`{cube: n, columns: {g: text, f: double precision, raw: text, fixed: {sql: "raw::numeric(6,2)"}},
  measures: [sum(f), stddev(f), "max(nullif(f, 1e308)::numeric(6,2))",
    "sum(nullif(f, 1e308)::numeric(6,2))", max(fixed)], cuboids: [{by: [g]}]}`)
	h.stream("n", 0, `{"g": "huge", "f": 1e308}`, `{"g": "huge", "f": 1e308}`, `{"g": "huge", "f": 1}`, `{"g": "nan", "f": "NaN", "raw": "2"}`,
		`{"g": "nan", "f": -1.5}`, `{"g": "rejected", "raw": "NaN"}`)
	h.seal("n")
	h.compact("n")
	h.Restart()
	for sql, want := range map[string]string{
		"SELECT max(nullif(f, 1e308)::numeric(6,2)), sum(nullif(f, 1e308)::numeric(6,2)) FROM n GROUP BY g ORDER BY g": "1.00|1.00 NaN|NaN",
		"SELECT sum(f), stddev(f), max(fixed) FROM n WHERE g <> 'huge'":                                                "NaN|NaN|2.00",
		"SELECT sum(f) FROM n WHERE g = 'huge'":                                                                        "! 22003",
		"SELECT stddev(f) FROM n WHERE g = 'huge'":                                                                     "! 22003",
	} {
		r, err := h.try(api.Query{SQL: sql})
		got := strings.Join(r.lines(), " ")
		if err != nil {
			got = typedLines(r, err)[0]
		}
		if got != want || r.stats.DetailRows > 0 {
			t.Errorf("%s gave %s (%v) from %d rows of detail, want %s", sql, got, err, r.stats.DetailRows, want)
		}
	}
	if rejects := h.Rejects("n"); len(rejects) != 1 || !strings.Contains(rejects[0].Reason, "NaN cannot be stored") {
		t.Errorf("rejects: %v", rejects)
	}
}
