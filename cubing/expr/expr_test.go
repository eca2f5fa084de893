package expr

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"livecube/cubing/calendar"
	"livecube/cubing/expr/builtin"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

func TestStringShowsWhatWasBound(t *testing.T) {
	z := zoneOf(t, "Asia/Tokyo")
	for sql, want := range map[string]string{
		"5 < i AND (b OR t LIKE 'it''s%')": "i > 5 AND (b OR t LIKE 'it''s%')",
		"i = 2.0":                          "i = 2",
		"i < 2.5":                          "i::numeric < 2.5",
		"d >= now() - interval '10:22:23.456789' + '15 hours'": "d >= '2026-03-11'::date",
		"tz < date '2026-03-01'":                               "tz < '2026-02-28 15:00:00+00'::timestamptz",
		"t = ANY ('{a,b}')":                                    "t IN ('a', 'b')",
		"NOT i IS NULL":                                        "NOT (i IS NULL)",
		"(i + 1) * -j":                                         "(i + 1) * (- j)",
		"CASE WHEN 1 = 2 THEN 0 WHEN b THEN a[1] END":          "CASE WHEN b THEN a[1] ELSE NULL END",
		"floor(extract(epoch FROM tz) / 60)":                   "floor(extract('epoch' FROM tz) / 60)",
	} {
		if got := mustBind(t, sql, z).String(); got != want {
			t.Errorf("%s: got %s, want %s", sql, got, want)
		}
	}
}

func TestKeysAreEqualJustForEqualExpressions(t *testing.T) {
	tokyo := zoneOf(t, "Asia/Tokyo")
	groups := [][]*Expr{{mustBind(t, "tz::date", tokyo)}, {mustBind(t, "ts::date", tokyo), mustBind(t, "date(ts)", calendar.UTC)}}
	for _, spellings := range []string{
		"tz::date", "n + 1.0", "n + 1.00", "i > 1; 1 < i; i > 2 - 1; i > 1.0", "f * 0", "f * '-0'", "t || 'NULL'", "t || NULL; NULL::text", "NULL::int",
		"ceil(n); pg_catalog.ceiling(n)", "tz + '1 day'", "tz + '24 hours'", "i - (j - s)", "i - j - s", "i BETWEEN 1 AND 2; i >= 1 AND i <= 2",
	} {
		var group []*Expr
		for sql := range strings.SplitSeq(spellings, ";") {
			group = append(group, mustBind(t, sql, calendar.UTC))
		}
		groups = append(groups, group)
	}
	for i, group := range groups {
		for j, others := range groups {
			for _, e := range group {
				if other := others[0]; Equal(e, other) != (i == j) || (e.Key() == other.Key()) != (i == j) {
					t.Errorf("%s and %s: Equal is %v", e.Key(), other.Key(), Equal(e, other))
				}
			}
		}
	}
}

func TestRewriteSeesEveryPartAndFolds(t *testing.T) {
	e := mustBind(t, "floor(n / 2) IN (3, 4) AND j BETWEEN 1 AND i", calendar.UTC)
	if got := e.Columns(); !slices.Equal(got, []int{2, 3, 5}) || !e.Uses(3) || e.Uses(0) || len(Conjuncts(e)) != 3 {
		t.Errorf("got columns %v and conjuncts %v", got, Conjuncts(e))
	}
	half, constant := mustBind(t, "n / 2", calendar.UTC), mustBind(t, "3.5", calendar.UTC)
	got := e.Rewrite(func(part *Expr) *Expr {
		if Equal(part, half) {
			return constant
		}
		return nil
	})
	if got.String() != "j >= 1 AND j <= i" || e.Rewrite(func(*Expr) *Expr { return nil }) != e {
		t.Errorf("got %s", got)
	}
	if And(nil, nil) != nil || Conjuncts(nil) != nil || !Equal(nil, nil) || Equal(nil, e) {
		t.Error("nil is not the absence of a condition")
	}
}

func TestBinderReadsClockAndParameters(t *testing.T) {
	z := zoneOf(t, "Pacific/Kiritimati")
	for sql, want := range map[string]string{
		"now()": "2026-03-11 00:22:23.456789+14", "current_date": "2026-03-11", "localtimestamp(1)": "2026-03-11 00:22:23.5",
		"timestamp 'yesterday'": "2026-03-10 00:00:00", "age(date '2025-03-10')": "1 year 1 day", "$1 + 1": "42", "$1 || $2": "417",
	} {
		node, err := ParseExpression(sql)
		must(t, err)
		binder := testBinder(sql, z)
		binder.Params = []*Expr{Literal("41"), Int(7)}
		if e, err := binder.Bind(node); err != nil || textOf(e.Value, 0, z) != want {
			t.Errorf("%s: got %s, %v; want %s", sql, e, err, want)
		}
		binder.Immutable = true
		if _, err := binder.Bind(node); err == nil {
			t.Errorf("%s passes for immutable", sql)
		}
	}
}

func TestColumnName(t *testing.T) {
	for sql, want := range map[string]string{
		"x.y": "y", "1 + 1": "?column?", "lower(t)::int": "lower", "1::int": "int4", "CASE WHEN b THEN 1 END": "case", "CASE WHEN b THEN 1 ELSE i END": "i",
		"a[1]": "a", "current_timestamp(0)": "current_timestamp", "least(1)": "least", "(SELECT max(i))": "max", "extract(day FROM d)": "extract",
	} {
		node, err := ParseExpression(sql)
		if must(t, err); ColumnName(node) != want {
			t.Errorf("%s: got %s, want %s", sql, ColumnName(node), want)
		}
	}
}

// The answers follow from TimescaleDB's rule: buckets count from Monday
// 2000-01-03, or from January 2000, in UTC unless a zone is given.
func TestTimeBucket(t *testing.T) {
	b, z := batchOf(t, corpusRows()), zoneOf(t, "Asia/Tokyo")
	for sql, want := range map[string]string{
		"time_bucket('5 minutes', timestamp '2026-03-10 10:07:23')":                  "timestamp | 2026-03-10 10:05:00",
		"time_bucket('1 week', date '2026-03-08')":                                   "date | 2026-03-02",
		"time_bucket('3 months', date '1999-12-31')":                                 "date | 1999-10-01",
		"time_bucket('1 week', date '2026-03-08', date '2023-01-01')":                "date | 2026-03-08",
		"time_bucket('1 day', timestamptz '2026-03-10 08:00')":                       "timestamptz | 2026-03-09 09:00:00+09",
		"time_bucket('1 day', timestamptz '2026-03-10 08:00', 'Asia/Tokyo')":         "timestamptz | 2026-03-10 00:00:00+09",
		"time_bucket('1 hour', timestamp '2026-03-10 10:07', interval '15 minutes')": "timestamp | 2026-03-10 09:15:00",
		"time_bucket(10, -1)":              "integer | -10",
		"time_bucket('1 month 1 day', ts)": "!0A000",
		"time_bucket('0 days', ts)":        "!22023",
	} {
		if got := answer(t, sql, z, b); got != want {
			t.Errorf("%s: got %s, want %s", sql, got, want)
		}
	}
}

func TestWhatCannotBeDoneAlikeIsRefused(t *testing.T) {
	for _, sql := range []string{
		"random()", `t ~ '(a)\1'`, "t ~ 'a(?=b)'", `t ~ '\ya'`, "substring(t FROM 'a+?b+')", "f::real", "ts::time", "ARRAY[a]", `t COLLATE "en_US"`,
		"to_char(i, 'RN')", "to_char(iv, 'Day')", "current_time", "n::numeric(50)", "(SELECT 1)",
	} {
		if _, err := bindText(sql, calendar.UTC); !fault.Is(err, fault.NotSupported) {
			t.Errorf("%s: got %v", sql, err)
		}
	}
}

func TestTextIsBounded(t *testing.T) {
	b := batchOf(t, slices.Repeat(corpusRows(), 100))
	for i := range b.Len {
		b.Cols[columnIndex("l")].Ints[i] = int64(i)
	}
	for _, sql := range []string{
		"repeat(t, 2000000000)", "lpad(t, 2000000000)", "repeat(t, 100000)", "format('%*s', 2000000000, t)", "repeat('x', 2000000000)",
		"replace(repeat(t, 1000), 'o', repeat(t, 10000))", "regexp_replace(repeat(t, 1000), '', repeat(t, 10000), 'g')", "strpos(repeat('x', 10000000), t)",
		"repeat(t, 10000) LIKE '%' || repeat('_', 100000) || 'x%'", "array_to_string(string_to_array(repeat(t, 1000), NULL), repeat(t, 10000))",
		"t ~ (repeat('a{250}', 70) || l)", "concat(" + strings.Repeat("repeat('x', 10000000), ", 50) + "t)",
	} {
		e, err := bindText(sql, calendar.UTC)
		if err == nil {
			_, err = e.Eval(b, nil)
		}
		if !fault.Is(err, fault.LimitExceeded) {
			t.Errorf("%.60s: got %v", sql, err)
		}
	}
}

func TestHugeExpressionsLeaveTheArenaAlone(t *testing.T) {
	e := mustBind(t, strings.Repeat("j + 1 = 7 OR tz::date = '2026-01-01' OR ", 2000)+"b", calendar.UTC)
	arena := new(vector.Arena)
	if v, err := e.Eval(batchOf(t, corpusRows()), arena); err != nil || textOf(v, 0, nil) != "t" || !reflect.DeepEqual(arena, new(vector.Arena)) {
		t.Errorf("got %+v, %v", v, err)
	}
	first, last := buckets(calendar.ByHour, calendar.UTC, testNow, 50_000)
	withinPatience(t, func() { e.Steady(columnIndex("tz"), first, last) })
}

func TestLongList(t *testing.T) {
	var items []string
	for i := range 10_000 {
		items = append(items, fmt.Sprint(7*i))
	}
	b := batchOf(t, corpusRows())
	for _, sql := range []string{"i IN (" + strings.Join(items, ",") + ")", "i::text IN ('" + strings.Join(items, "','") + "')"} {
		if got := answer(t, sql, calendar.UTC, b); got != "boolean | t | t | f | f | NULL | f | f | f" {
			t.Errorf("%.20s: got %s", sql, got)
		}
	}
}

func TestDictionariesAreKept(t *testing.T) {
	ids := vector.Null(vector.Int4.Type())
	for id := range int64(1000) {
		ids.AppendInt(id)
	}
	ids.Shared = 1
	b := batchOf(t, corpusRows())
	b.Cols[columnIndex("i")] = vector.Coded(ids, []uint32{5, 0, 900, 5, 7, 8, 9, 10})
	for _, sql := range []string{"i::bigint", "CASE WHEN b THEN i END"} {
		if v, err := mustBind(t, sql, calendar.UTC).Eval(b, nil); err != nil || !v.IsIDs() || v.Int(0) != 4 {
			t.Errorf("%s: got %+v, %v", sql, v, err)
		}
	}
	b.Cols[columnIndex("t")] = vector.Coded(vector.OfText("unused", "1", "2"), []uint32{2, 1, 1, 1, 2, 2, 1, 1})
	if v, err := mustBind(t, "t::int + 1", calendar.UTC).Eval(b, nil); err != nil || v.Codes == nil || v.Dict.Len != 2 || v.Int(0) != 3 {
		t.Errorf("got %+v, %v", v, err)
	}
}

func TestEveryFunctionIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/functions.md")
	must(t, err)
	for _, name := range builtin.Names() {
		if !strings.Contains(string(page), "`"+name+"`") && !strings.Contains(string(page), "`"+name+"(") && name != "not" && name != "array" {
			t.Errorf("%s is not in docs/functions.md", name)
		}
	}
}
