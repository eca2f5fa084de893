package expr

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"livecube/cubing/calendar"
	"livecube/cubing/vector"
)

// events returns a batch like a scan's: sorted times, random numbers, text
// with a small dictionary in t, and ids with a large one in u.
func events() *vector.Batch {
	const rows = 16 << 10
	random := rand.New(rand.NewPCG(1, 2))
	b := &vector.Batch{Len: rows, Cols: make([]*vector.Vector, len(columns))}
	for name, f := range map[string]func(row int64) int64{
		"i":  func(int64) int64 { return random.Int64N(2000) },
		"n":  func(int64) int64 { return random.Int64N(100_000) },
		"tz": func(row int64) int64 { return testNow + row*calendar.Second },
	} {
		v := vector.New(columns[columnIndex(name)].typ, rows)
		for row := range int64(rows) {
			v.AppendInt(f(row))
		}
		b.Cols[columnIndex(name)] = v
	}
	for name, size := range map[string]uint32{"t": 20, "u": 1 << 20} {
		dict, codes := vector.OfText(), make([]uint32, rows)
		for i := range size {
			dict.AppendString(fmt.Sprint("v", i))
		}
		for i := range codes {
			codes[i] = random.Uint32N(size)
		}
		b.Cols[columnIndex(name)] = vector.Coded(dict, codes)
	}
	return b
}

func perRow(b *testing.B, expressions []string, run func(*Expr, *vector.Batch, *vector.Arena) error) {
	batch, arena := events(), new(vector.Arena)
	for _, sql := range expressions {
		e := mustBind(b, sql, zoneOf(b, "America/New_York"))
		b.Run(sql, func(b *testing.B) {
			for b.Loop() {
				arena.Reset()
				must(b, run(e, batch, arena))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*batch.Len), "ns/row")
		})
	}
}

func BenchmarkSelect(b *testing.B) {
	perRow(b, []string{"i > 1000", "n < 500", "t = 'v3'", "t IN ('v1', 'v2') AND i > 1000", "t = 'v3' OR i > 1000", "u = 'v42'", "i IN (1, 2, 3)"},
		func(e *Expr, batch *vector.Batch, arena *vector.Arena) error {
			_, err := e.Select(batch, nil, arena)
			return err
		})
}

func BenchmarkEval(b *testing.B) {
	perRow(b, []string{
		"i > 1000", "i + 1", "n * 2", "n / 3", "tz::date", "date_trunc('hour', tz)", "extract(dow FROM tz)", "tz + interval '1 day'",
		"floor(extract(epoch FROM tz) / 300) * 300", "date_trunc('hour', tz) + interval '5 minutes' * floor(extract(minute FROM tz) / 5)",
		"to_char(tz, 'YYYY-MM-DD')", "CASE WHEN t = 'v3' THEN i ELSE 0 END", "CASE WHEN t = 'v3' THEN n ELSE 0 END", "upper(t)", "upper(u)",
	}, func(e *Expr, batch *vector.Batch, arena *vector.Arena) error {
		_, err := e.Eval(batch, arena)
		return err
	})
}

func BenchmarkSteady(b *testing.B) {
	z := zoneOf(b, "America/New_York")
	first, last := buckets(calendar.ByMinute, z, testNow, 20)
	for _, sql := range []string{"tz >= '2026-03-01' AND tz < '2026-04-01'", "date_trunc('day', tz)", "floor(extract(epoch FROM tz) / 300) * 300"} {
		e := mustBind(b, sql, z)
		b.Run(sql, func(b *testing.B) {
			for b.Loop() {
				e.Steady(columnIndex("tz"), first, last)
			}
		})
	}
}

func BenchmarkParse(b *testing.B) {
	for b.Loop() {
		_, err := ParseSQL("SELECT date_trunc('day', ts), count(DISTINCT user_id) FROM clicks WHERE event = 'view' AND ts >= '2026-03-01' GROUP BY 1 ORDER BY 1")
		must(b, err)
	}
}

func BenchmarkBind(b *testing.B) {
	const sql = "t = 'view' AND tz >= '2026-03-01' AND date_trunc('day', tz) < now()"
	node, err := ParseExpression(sql)
	must(b, err)
	for b.Loop() {
		_, err := testBinder(sql, calendar.UTC).Bind(node)
		must(b, err)
	}
}
