package engine_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"livecube/segments"
)

func TestScansSkipWhatCannotMatter(t *testing.T) {
	const rows = 120_000
	h := newHarness(t, func(o *segments.Options) { o.BlockRows = 40_000 })
	h.Create("{cube: e, time: ts, columns: {ts: timestamptz, id: bigint, n: integer}, measures: [count(distinct id)], cuboids: []}")
	records := make([]string, rows)
	for n := range records { // three rows share each time
		records[n] = fmt.Sprintf(`{"ts": %d, "id": %d, "n": %d}`, time.Date(2026, 3, 1, 0, 0, n/3*10, 0, time.UTC).Unix(), n/2, n)
	}
	h.upload("e", records[:rows-10]...)
	h.compact("e")
	h.stream("e", 0, records[rows-10:]...)

	for sql, want := range map[string][]string{
		"SELECT n FROM e ORDER BY ts DESC, n LIMIT 2 OFFSET 30":               {"119967", "119968"},
		"SELECT n FROM e ORDER BY ts, n DESC LIMIT 2":                         {"2", "1"},
		"SELECT n FROM e WHERE id = 30000 ORDER BY n":                         {"60000", "60001"},
		"SELECT extract(epoch FROM max(ts) - min(ts))::integer FROM e":        {"399990"},
		"SELECT sum(n) FROM e WHERE ts < '2026-03-01 00:00:15' AND id <> 100": {"15"},
	} {
		if got := h.query(sql); !slices.Equal(got.lines(), want) || got.stats.DetailRows > rows/2 {
			t.Errorf("%s: got %v from %d rows, want %v", sql, got.lines(), got.stats.DetailRows, want)
		}
	}
}
