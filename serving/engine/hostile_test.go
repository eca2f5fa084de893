package engine_test

import (
	"context"
	"flag"
	"runtime"
	"runtime/metrics"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"livecube/cubing/calendar"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/internal/memory"
	"livecube/serving/api"
	"livecube/serving/engine"
	"livecube/serving/engine/sqltest"
)

var hostileTimeout = flag.Duration("hostile-timeout", 150*time.Millisecond, "the time-out of hostile and fuzzed queries")

const (
	// A query may take grace past its time-out.
	grace = time.Second
	// Of smallBudget, queries get 30%. With the garbage that they leave, the heap
	// may grow by maxGrowth.
	smallBudget = 256 << 20
	maxGrowth   = 512 << 20
)

// discard is a result that nobody reads.
type discard struct{}

func (discard) Begin([]string, []vector.Type, *calendar.Zone) error { return nil }

func (discard) Write(*vector.Batch) error { return nil }

func smallEngine(t testing.TB) *engine.Engine {
	e := load(t, sqltest.New(1), "mixed").engine()
	e.Timeout, e.Memory = *hostileTimeout, memory.NewBudget(smallBudget).Queries
	return e
}

func heapBytes() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

func processTime(t *testing.T) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		t.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// survive runs a query, which must end soon, in little memory, with an answer
// or an error that is the query's fault.
func survive(t *testing.T, e *engine.Engine, sql string) error {
	done, started, worked, before := make(chan error, 1), time.Now(), processTime(t), heapBytes()
	go func() {
		_, err := e.Query(context.Background(), api.Query{SQL: sql}, discard{})
		done <- err
	}()
	for watch := time.Tick(5 * time.Millisecond); ; {
		select {
		case err := <-done:
			if err != nil && fault.From(err).Code == fault.Internal {
				t.Error(err)
			}
			if used := e.Memory.Used(); used != 0 {
				t.Errorf("%d bytes are still charged", used)
			}
			return err
		case <-watch:
		}
		// A busy machine stretches the time on the clock, but not that on the cores.
		if spent := min(time.Since(started), processTime(t)-worked); spent > e.Timeout+grace {
			t.Fatalf("the query is still running after %s of work", spent)
		}
		if grown := heapBytes() - before; grown > maxGrowth {
			t.Fatalf("the heap has grown by %d MiB", grown>>20)
		}
	}
}

// each joins n copies of a text, in which # is the copy's number and ^ the one before.
func each(n int, text, separator string) string {
	copies := make([]string, n)
	for i := range copies {
		copies[i] = strings.ReplaceAll(strings.ReplaceAll(text, "#", strconv.Itoa(i+1)), "^", strconv.Itoa(i))
	}
	return strings.Join(copies, separator)
}

// nest puts a core in the @ of a text, n times over, numbering as each does.
func nest(n int, text, core string) string {
	before, after, _ := strings.Cut(text, "@")
	return each(n, before, "") + core + strings.Repeat(after, n)
}

func hostileQueries() map[string]string {
	const (
		endless = "generate_series(1, 9000000000000000000)"
		doubled = "WITH w0 AS (SELECT user_id, shop FROM events), "
	)
	big := "(" + each(10_000, "shop = # AND kind = '#'", " OR ") + ")"
	return map[string]string{
		"brackets":             "SELECT " + nest(100_000, "(@)", "1"),
		"derived tables":       nest(190, "SELECT DISTINCT user_id, shop + shop AS shop FROM (@) t", "SELECT * FROM events"),
		"scalar subqueries":    nest(190, "SELECT (@)", "SELECT count(*) FROM events"),
		"correlated scalars":   "SELECT (" + nest(90, "SELECT max(shop) FROM shops s# WHERE s#.shop < s^.shop + (@)", "SELECT s0.shop") + ") FROM shops s0",
		"correlated limits":    "SELECT * FROM shops s0 WHERE " + nest(90, "EXISTS (SELECT FROM shops s# WHERE s#.shop < s0.shop + s^.shop AND @ OFFSET 1)", "true"),
		"nested IN":            "SELECT " + nest(190, "1 IN (SELECT shop FROM events WHERE @)", "true"),
		"nested NOT IN":        "SELECT " + nest(190, "true NOT IN (SELECT @)", "true"),
		"IN with no columns":   "SELECT " + nest(90, "1 IN (SELECT 1 WHERE @ IS NULL)", "true"),
		"IN of IN":             "SELECT " + nest(90, "(@ IN (SELECT bulk FROM events))", "bulk") + " FROM events",
		"nested ALL":           "SELECT * FROM shops s0 WHERE " + nest(90, "s^.shop > ALL (SELECT shop FROM shops s# WHERE @)", "true"),
		"nested LATERAL":       "SELECT * FROM shops s0, " + nest(60, "LATERAL (SELECT s#.shop + s^.shop + s0.shop FROM shops s#, @ LIMIT 2) t", "shops"),
		"nested windows":       nest(190, "SELECT sum(x) OVER (ORDER BY x) AS x FROM (@) t", "SELECT shop AS x FROM events"),
		"nested CUBEs":         nest(60, "SELECT kind, shop FROM (@) t GROUP BY CUBE (kind, shop)", "SELECT * FROM events"),
		"nested empty sets":    nest(60, "SELECT FROM (@) t GROUP BY GROUPING SETS ((), (), ())", "SELECT"),
		"nested WITH":          nest(150, "WITH w AS (@) SELECT a.* FROM w a JOIN w b USING (user_id)", "SELECT DISTINCT user_id FROM events"),
		"nested FULL JOINs":    "SELECT count(*) FROM (" + nest(90, "SELECT user_id FROM (SELECT DISTINCT user_id FROM events) a FULL JOIN (@) b USING (user_id)", "SELECT DISTINCT user_id FROM events") + ") t",
		"nested CASE":          "SELECT " + nest(90, "CASE @ WHEN 1 THEN 2 WHEN 2 THEN 3 END", "shop") + " FROM events",
		"nested BETWEEN":       "SELECT " + nest(90, "(@ BETWEEN SYMMETRIC bulk AND true)", "bulk") + " FROM events",
		"nested series":        "SELECT " + nest(150, "generate_series(1, @)", "100"),
		"joins":                "SELECT count(*) FROM events e0 " + each(490, "JOIN events e# ON e#.user_id = e^.user_id", " "),
		"left joins":           "SELECT count(DISTINCT e0.user_id) FROM events e0 " + each(490, "LEFT JOIN profiles e# ON e#.user_id = e^.user_id", " "),
		"full joins":           "SELECT count(user_id) FROM profiles " + each(490, "FULL JOIN profiles p# USING (user_id)", " "),
		"natural joins":        "SELECT * FROM shops " + each(490, "NATURAL FULL JOIN shops s#", " "),
		"ordered joins":        "SELECT count(*) FROM " + each(24, "events e#", ", ") + " WHERE " + each(3000, "e1.shop + # < e24.shop + e12.shop", " AND "),
		"cross joins":          "SELECT count(*) FROM " + each(9000, "shops s#", ", "),
		"joins of nothing":     "SELECT FROM " + each(50_000, "(SELECT) t#", ", "),
		"wide cross joins":     "SELECT * FROM " + each(150, "events e#", ", "),
		"wide series":          "SELECT * FROM " + each(490, "generate_series(1, 9000) g#", ", "),
		"lateral series":       "SELECT * FROM generate_series(1, 9000) g0, " + each(490, "generate_series(g^, 9000) g#", ", "),
		"UNION ALL":            each(990, "SELECT user_id FROM events WHERE shop = #", " UNION ALL "),
		"UNION":                each(990, "SELECT user_id FROM events WHERE shop = #", " UNION "),
		"INTERSECT":            each(990, "SELECT user_id FROM events WHERE shop <> #", " INTERSECT "),
		"EXCEPT ALL":           each(990, "SELECT * FROM events", " EXCEPT ALL "),
		"CTEs that double":     doubled + each(60, "w# AS (SELECT * FROM w^ UNION ALL SELECT * FROM w^)", ", ") + " SELECT count(*) FROM w60",
		"empty CTEs":           doubled + each(60, "w# AS (SELECT FROM w^ a, w^ b)", ", ") + " SELECT FROM w60",
		"correlated CTEs":      "SELECT EXISTS (WITH w0 AS (SELECT WHERE s.shop > 0), " + each(60, "w# AS (SELECT FROM w^ a, w^ b)", ", ") + " SELECT FROM w60) FROM shops s",
		"a chain of CTEs":      doubled + each(15_000, "w# AS (SELECT shop + shop AS shop FROM w^)", ", ") + " SELECT * FROM w15000",
		"a chain of limits":    doubled + each(20_000, "w# AS (SELECT FROM w^ LIMIT 9)", ", ") + " SELECT FROM w20000",
		"a wide CUBE":          "SELECT count(DISTINCT user_id) FROM events GROUP BY CUBE (" + each(12, "shop + #", ", ") + ")",
		"a CUBE of much":       "SELECT 1 FROM events WHERE " + big + " GROUP BY CUBE (" + each(8, "shop + #", ", ") + ")",
		"a long ROLLUP":        "SELECT 1 FROM events GROUP BY ROLLUP (" + each(30_000, "shop + #", ", ") + ")",
		"many keys":            "SELECT 1 FROM events GROUP BY " + each(30_000, "shop + #", ", "),
		"many sort keys":       "SELECT DISTINCT ON (" + each(20_000, "shop + #", ", ") + ") 1 FROM events ORDER BY " + each(20_000, "shop + #", ", "),
		"many aggregates":      "SELECT greatest(" + each(30_000, "sum(shop + #)", ", ") + ") FROM events JOIN shops USING (shop)",
		"many windows":         "SELECT greatest(" + each(15_000, "rank() OVER (ORDER BY shop + #)", ", ") + ") FROM events",
		"many subqueries":      "SELECT greatest(" + each(15_000, "(SELECT # FROM shops LIMIT 1)", ", ") + ")",
		"many EXISTS":          "SELECT * FROM events e WHERE " + each(490, "EXISTS (SELECT FROM events WHERE user_id = e.user_id AND shop < #)", " AND "),
		"many VALUES":          "VALUES " + each(100_000, "(#)", ","),
		"correlated VALUES":    "SELECT * FROM shops s, LATERAL (VALUES " + each(50_000, "(s.shop + #)", ",") + ") v",
		"a long IN list":       "SELECT count(*) FROM events WHERE shop IN (" + each(100_000, "#", ",") + ")",
		"a large condition":    "SELECT count(DISTINCT user_id) FROM events JOIN shops USING (shop, kind) WHERE " + big,
		"many conjuncts":       "SELECT count(*) FROM (SELECT DISTINCT user_id, shop FROM events) t WHERE " + each(15_000, "(user_id IS NULL OR shop < #)", " AND "),
		"a condition for all":  "SELECT * FROM (" + each(900, "SELECT shop, kind FROM events", " UNION ALL ") + ") t WHERE " + big,
		"many large sums":      "SELECT " + each(1600, "sum(("+each(30, "g", "+")+") * #)", ", ") + " FROM " + endless + " g",
		"one huge sum":         "SELECT " + each(38, "("+each(40, "("+each(30, "g", "+")+") * #", "+")+") * #", "+") + " FROM " + endless + " g",
		"a large sum":          "SELECT " + each(1600, "("+each(30, "g", "+")+") * #", ", ") + " FROM " + endless + " g",
		"an endless series":    "SELECT count(*) FROM " + endless,
		"an endless sort":      "SELECT * FROM " + endless + " g ORDER BY g DESC",
		"endless groups":       "SELECT DISTINCT g::text FROM " + endless + " g",
		"an endless array":     "SELECT ARRAY(SELECT " + endless + ")",
		"an endless subquery":  "SELECT * FROM events WHERE big = (SELECT max(g) FROM " + endless + " g)",
		"an endless calendar":  "SELECT count(*) FROM events JOIN generate_series('2000-01-01', '9000-01-01', interval '1 microsecond') d ON ts < d",
		"a join with no match": "SELECT * FROM generate_series(1, 1000000) a JOIN generate_series(1, 1000000) b ON a + b < 0",
		"wide frames":          "SELECT string_agg(g::text, '') OVER (ORDER BY g) FROM generate_series(1, 200000) g",
		"long text":            "SELECT repeat('x', 10000000 + g) FROM generate_series(1, 10000) g",
		"repeated long text":   "SELECT x || g FROM (SELECT repeat('x', 5000000 + shop) AS x FROM shops) t, generate_series(1, 10000) g",
		"joined long text":     "SELECT * FROM (SELECT repeat('x', 5000000 + shop) FROM shops) t, generate_series(1, 10000) g ORDER BY g",
		"text that doubles":    nest(60, "SELECT x || x AS x FROM (@ OFFSET 1) t", "SELECT note AS x FROM events"),
		"long constants":       "SELECT " + each(1600, "(SELECT repeat('x', 50000000 + #))", ", "),
		"late constants":       "SELECT " + each(1600, "repeat('x', n + #)", ", ") + " FROM (SELECT 50000000 AS n) t",
		"long keys":            "SELECT DISTINCT " + each(1600, "repeat('x', 5000000 + shop + #)", ", ") + " FROM shops",
		"long arguments":       "SELECT " + each(1600, "max(repeat('x', 5000000 + shop + #))", ", ") + " FROM shops",
		"long lists":           "SELECT array_agg(x), string_agg(x, x) FROM (SELECT repeat('x', 5000000 + shop) AS x FROM shops) t, generate_series(1, 10000) g",
		"long lags":            "SELECT lag(x, 1, x) OVER (), first_value(x) OVER () FROM (SELECT repeat('x', 5000000 * (1 / g)) AS x FROM generate_series(1, 10000) g) t",
		"a large EXPLAIN":      "EXPLAIN " + nest(100, "SELECT max(x + x) AS x FROM (@) t", "SELECT shop AS x FROM events"),
	}
}

func TestHostileQueriesEndInTime(t *testing.T) {
	e := smallEngine(t)
	for name, sql := range hostileQueries() {
		t.Run(name, func(t *testing.T) {
			runtime.GC()
			err := survive(t, e, sql)
			// Class 42 would mean a mistake in the text, which then tests nothing.
			if t.Logf("%.200v", err); err != nil && strings.HasPrefix(string(fault.From(err).Code), "42") {
				t.Errorf("%.200v", err)
			}
		})
	}
}

func FuzzQuery(f *testing.F) {
	for _, q := range queriesOf(f, sqltest.New(0), 0) {
		f.Add(q.SQL)
	}
	e := smallEngine(f)
	f.Fuzz(func(t *testing.T, sql string) { _ = survive(t, e, sql) })
}
