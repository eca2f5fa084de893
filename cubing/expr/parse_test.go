package expr

import (
	"strings"
	"testing"
	"time"

	"livecube/cubing/calendar"
	"livecube/internal/fault"
)

// patience is far above what any input takes, and far below what an unguarded one does.
const patience = 10 * time.Second

func nest(open, inner, end string, depth int) string {
	return strings.Repeat(open, depth) + inner + strings.Repeat(end, depth)
}

func TestParseRefusesHostileText(t *testing.T) {
	for name, c := range map[string]struct {
		sql  string
		code fault.Code
	}{
		"size":             {strings.Repeat(" ", MaxSQLBytes) + "1", fault.LimitExceeded},
		"NUL":              {"1 \x00 + 1", fault.InvalidEncoding},
		"encoding":         {"'\xff'", fault.InvalidEncoding},
		"calls":            {nest("f(", "1", ")", 100_000), fault.TooComplex},
		"arrays":           {"ARRAY" + nest("[", "1", "]", 100_000), fault.TooComplex},
		"cases":            {nest("CASE WHEN b THEN ", "1", " END", 20_000), fault.TooComplex},
		"sums":             {nest("1+", "1", "", 100_000), fault.TooComplex},
		"negations":        {nest("NOT ", "b", "", 100_000), fault.TooComplex},
		"subqueries":       {nest("((SELECT ", "1", ")+1)", 40), fault.TooComplex},
		"behind comments":  {nest("(/**/(SELECT ", "1", ")+1)", 40), fault.TooComplex},
		"joins":            {"1 FROM " + nest("((SELECT 1 FROM ", "t", ") a CROSS JOIN b)", 40), fault.TooComplex},
		"substrings":       {nest("SubString (", "t", ", 1)", 40), fault.TooComplex},
		"overlays":         {nest("overlay/*(*/(", "t", ", u, 1)", 40), fault.TooComplex},
		"objects":          {nest("json_object(", "t", ", u)", 40), fault.TooComplex},
		"labels as covers": {nest("((SELECT 1 AS end, 2 AS case, ", "1", ")+1)", 40), fault.TooComplex},
	} {
		if _, err := ParseSQL("SELECT " + c.sql); !fault.Is(err, c.code) {
			t.Errorf("%s: got %v, want %s", name, err, c.code)
		}
	}
}

func TestParseTakesLargeOrdinaryText(t *testing.T) {
	for _, sql := range []string{
		"i IN (" + strings.Repeat("-1, ", 100_000) + "1)",
		strings.Repeat("(i = 1 AND t = 'a') OR ", 10_000) + "b",
		"CASE " + strings.Repeat("WHEN i = 1 THEN substring(t, 1, 2) ", 5000) + "END",
		"1 FROM " + nest("(SELECT * FROM ", "t", ") x", 100),
		"1 UNION " + nest("(", "(SELECT 1)", " UNION (SELECT 2))", 50),
		"'" + strings.Repeat("((SELECT ", 1000) + "'",
	} {
		if _, err := ParseSQL("SELECT " + sql); err != nil {
			t.Errorf("%.40s: %v", sql, err)
		}
	}
}

func TestParseExpressionTakesOnlyOne(t *testing.T) {
	for sql, position := range map[string]int{"": 1, "1, 2": 2, "i j": 3, "'é' FROM t": 5, "1; SELECT 2": 0, "1 ORDER BY 1": 0, "1 UNION SELECT 2": 0} {
		if _, err := ParseExpression(sql); !fault.Is(err, fault.Syntax) || fault.From(err).Position != position {
			t.Errorf("%q: got %+v, want a syntax error at %d", sql, err, position)
		}
	}
}

func TestBindingStaysBounded(t *testing.T) {
	for name, sql := range map[string]string{
		"depth":       nest("i + ", "1", "", 2*maxDepth),
		"BETWEEN":     nest("(", "b", " BETWEEN b AND b)", 60),
		"NULLIF":      nest("nullif(", "i", ", l)", 60),
		"simple CASE": nest("CASE ", "i", " WHEN 1 THEN 2 WHEN 2 THEN 1 END", 60),
		"IN":          nest("(", "b", " IN (b, b, b))", 60),
		"ANY":         nest("(", "b", " > ANY ('{t,f,t}'))", 60),
	} {
		if _, err := bindText(sql, calendar.UTC); !fault.Is(err, fault.TooComplex) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func withinPatience(t *testing.T, f func()) {
	start := time.Now()
	if f(); time.Since(start) > patience {
		t.Errorf("took %v", time.Since(start))
	}
}

func FuzzGuard(f *testing.F) {
	f.Add("((SELECT ", "1", ")+1)", uint16(14))
	f.Add("(((SELECT ", "1 +", ")+1))", uint16(7))
	f.Add("x IN ((WITH a AS (SELECT ", "1", ") SELECT 1), 2)", uint16(30))
	f.Add("substring(", "t", ", 1)", uint16(14))
	f.Add("b BETWEEN b AND NOT ", "b", "", uint16(50_000))
	f.Fuzz(func(t *testing.T, open, inner, end string, depth uint16) {
		withinPatience(t, func() {
			if _, err := ParseSQL("SELECT " + nest(open, inner, end, int(depth))); err != nil && fault.From(err).Code == fault.Internal {
				t.Error(err)
			}
		})
	})
}

func FuzzExpression(f *testing.F) {
	for _, file := range corpusFiles(f) {
		for i, line := range readCorpus(f, file) {
			if line.zone != "" && i%3 == 0 {
				f.Add(line.text)
			}
		}
	}
	b, z := batchOf(f, corpusRows()), zoneOf(f, "America/New_York")
	f.Fuzz(func(t *testing.T, sql string) {
		withinPatience(t, func() {
			e, err := bindText(sql, z)
			if err == nil {
				e.Steady(columnIndex("tz"), []int64{0, calendar.MinTime}, []int64{calendar.Day, calendar.MaxTime})
				_, err = e.Eval(b, nil)
			}
			if err != nil && fault.From(err).Code == fault.Internal {
				t.Error(err)
			}
		})
	})
}
