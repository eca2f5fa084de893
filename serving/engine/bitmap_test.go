package engine_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"livecube/internal/fault"
	"livecube/serving/api"
)

const visitsCube = `
cube: visits
time: ts
columns: {ts: timestamptz, who: text, other: text, account: integer, kind: text, shop: integer}
measures: [bitmap_agg(who), count(distinct other), count(distinct account)]
cuboids: [{grain: day, by: [kind, shop]}]
`

// visit has "" or 0 for NULL.
type visit struct {
	Time    time.Time `json:"ts"`
	Who     string    `json:"who,omitempty"`
	Other   string    `json:"other,omitempty"`
	Account int       `json:"account,omitempty"`
	Kind    string    `json:"kind"`
	Shop    int       `json:"shop"`
}

// members is a set in ascending order.
type members[T cmp.Ordered] []T

func membersOf[T cmp.Ordered](visits []visit, id func(visit) T, where func(visit) bool) members[T] {
	var null T
	set := map[T]bool{}
	for _, v := range visits {
		if id(v) != null && (where == nil || where(v)) {
			set[id(v)] = true
		}
	}
	return slices.Sorted(maps.Keys(set))
}

func (m members[T]) has(x T) bool { _, found := slices.BinarySearch(m, x); return found }

func (m members[T]) and(o members[T]) members[T] {
	return slices.DeleteFunc(slices.Clone(m), func(x T) bool { return !o.has(x) })
}

func (m members[T]) andNot(o members[T]) members[T] { return slices.DeleteFunc(slices.Clone(m), o.has) }

func (m members[T]) or(o members[T]) members[T] {
	return slices.Sorted(slices.Values(slices.Concat(m, o.andNot(m))))
}

func (m members[T]) String() string {
	return strings.NewReplacer(" ", ",", "[", "{", "]", "}").Replace(fmt.Sprint([]T(m)))
}

// bitmapAnswers gives queries of one value that cuboids can answer, with that value.
func bitmapAnswers(visits []visit) map[string]any {
	who := func(where func(visit) bool) members[string] {
		return membersOf(visits, func(v visit) string { return v.Who }, where)
	}
	kind := func(kinds ...string) members[string] {
		return who(func(v visit) bool { return slices.Contains(kinds, v.Kind) })
	}
	day := func(d int) members[string] { return who(func(v visit) bool { return v.Time.Day() == d }) }
	shop := func(s int) members[string] { return who(func(v visit) bool { return v.Shop == s }) }
	accountsOn := func(d int) members[int] {
		return membersOf(visits, func(v visit) int { return v.Account }, func(v visit) bool { return v.Time.Day() == d })
	}
	all, a, b := who(nil), kind("a"), kind("b")
	others := membersOf(visits, func(v visit) string { return v.Other }, nil)
	accounts := membersOf(visits, func(v visit) int { return v.Account }, nil)
	shops := membersOf(visits, func(v visit) int { return v.Shop }, nil)
	const ofA, ofB = "bitmap_agg(who) FILTER (WHERE kind = 'a')", "bitmap_agg(CASE WHEN kind = 'b' THEN who END)"
	const days = "(SELECT ts::date AS d, bitmap_agg(who) AS b, bitmap_agg(other) AS o FROM visits GROUP BY 1) t"
	everyDay := day(1).and(day(2)).and(day(3))
	return map[string]any{
		"bitmap_agg(who)":                           all,
		"bitmap_agg(account)::text":                 accounts,
		"bitmap_agg(account)::integer[]":            accounts,
		"bitmap_agg(account)::text[]":               accounts,
		"bitmap_agg(shop + 0)":                      shops,
		"bitmap_agg(who) FILTER (WHERE kind = 'z')": "{}",
		"bitmap_count(bitmap_agg(who))":             len(all),

		"bitmap_and(" + ofA + ", " + ofB + ")":                  a.and(b),
		"bitmap_or(" + ofA + ", " + ofB + ")":                   a.or(b),
		"bitmap_andnot(" + ofA + ", " + ofB + ")":               a.andNot(b),
		"bitmap_xor(" + ofA + ", " + ofB + ")":                  a.or(b).andNot(a.and(b)),
		"bitmap_count(bitmap_andnot(" + ofA + ", " + ofB + "))": len(a.andNot(b)),
		"bitmap_and(" + ofA + ", NULL)":                         "NULL",
		"coalesce(NULL, " + ofA + ")":                           a,

		// Several dictionaries.
		"bitmap_and(" + ofA + ", bitmap_agg(other))":               a.and(others),
		"bitmap_count(bitmap_or(bitmap_agg(other), " + ofA + "))":  len(a.or(others)),
		"bitmap_andnot(bitmap_agg(shop), bitmap_agg(account))":     shops.andNot(accounts),
		"bitmap_agg(CASE WHEN kind = 'a' THEN who ELSE 'new' END)": a.or(members[string]{"new"}),
		"bitmap_contains(bitmap_agg(who), 'u3')":                   fmt.Sprint(all.has("u3"))[:1],
		"bitmap_contains(bitmap_agg(who), 'nobody')":               "f",
		"bitmap_contains(bitmap_agg(account), max(shop))":          fmt.Sprint(accounts.has(3))[:1],

		"intersect_count(who, kind, ARRAY['a', 'b'])":                           len(a.and(b)),
		"intersect_value(who, kind, '{a,b|c}')":                                 a.and(kind("b", "c", "b|c")),
		"intersect_value(who, shop, ARRAY[1, 2, 3])":                            shop(1).and(shop(2)).and(shop(3)),
		"intersect_value(who, shop, ARRAY['1|2', '3'])":                         shop(1).or(shop(2)).and(shop(3)),
		"intersect_value(account, ts::date, ARRAY['2026-03-01', '2026-03-03'])": accountsOn(1).and(accountsOn(3)),
		"intersect_value(who, shop, ARRAY[2]) FILTER (WHERE kind = 'a')":        who(func(v visit) bool { return v.Shop == 2 && v.Kind == "a" }),
		"intersect_count(who, kind, ARRAY['a', 'z'])":                           0,
		"intersect_count(who, kind, ARRAY['a', NULL])":                          0,
		"intersect_count(who, kind, ARRAY[]::text[])":                           0,
		"intersect_count(who, shop, ARRAY[1.4])":                                0,

		"bitmap_union(b) OVER (ORDER BY d ROWS 1 PRECEDING) FROM " + days + " ORDER BY d DESC LIMIT 1": day(2).or(day(3)),
		"bitmap_intersect(b) OVER (ORDER BY d) FROM " + days + " ORDER BY d DESC LIMIT 1":              everyDay,
		"count(DISTINCT who) FROM (SELECT who FROM visits UNION ALL SELECT other FROM visits) t":       len(all.or(others)),
		"bitmap_contains(b, 'u' || (d - '2026-02-20')) FROM " + days + " ORDER BY d LIMIT 1":           fmt.Sprint(day(1).has("u9"))[:1],

		"bitmap_union(b) FROM " + days:                                     all,
		"bitmap_intersect(b) FROM " + days:                                 everyDay,
		"bitmap_union(b) FILTER (WHERE d IS NULL) FROM " + days:            "{}",
		"bitmap_intersect(b) FILTER (WHERE d IS NULL) FROM " + days:        "NULL",
		"bitmap_union(CASE WHEN d = '2026-03-01' THEN b END) FROM " + days: day(1),
		"bitmap_intersect(CASE WHEN d = '2026-03-01' THEN o ELSE b END) FROM " + days: day(2).and(day(3)).and(
			membersOf(visits, func(v visit) string { return v.Other }, func(v visit) bool { return v.Time.Day() == 1 })),
		"bitmap_union(b) FROM (SELECT bitmap_agg(other) AS b FROM visits UNION ALL SELECT " + ofA + " FROM visits) t": a.or(others),
	}
}

func TestBitmapsInEveryLayer(t *testing.T) {
	for _, users := range []int{40, 3000} {
		h, random := newHarness(t), rand.New(rand.NewPCG(uint64(users), 0))
		h.Create(visitsCube)
		name := func() string { return strings.TrimSuffix(fmt.Sprint("u", random.IntN(users)), "u0") }
		var visits []visit
		for layer, settle := range []func(string){h.compact, h.seal, func(string) {}} {
			var records []string
			for range 30 + users {
				v := visit{
					Time: time.Date(2026, 3, 1+random.IntN(3), random.IntN(24), 0, 0, 0, time.UTC),
					Who:  name(), Other: name(), Account: random.IntN(users) - users/2,
					Kind: []string{"a", "b", "c", "b|c"}[random.IntN(4)], Shop: 1 + random.IntN(3),
				}
				visits, records = append(visits, v), append(records, toJSON(v))
			}
			h.stream("visits", 0, records...)
			if layer == 0 {
				h.seal("visits")
			}
			settle("visits")
			for sql, want := range bitmapAnswers(visits) {
				h.checkBitmaps(sql, fmt.Sprint(want), layer < 2)
			}
		}
	}
}

func (h *harness) checkBitmaps(sql, want string, cubed bool) {
	h.t.Helper()
	if sql = "SELECT " + sql; !strings.Contains(sql, " FROM ") {
		sql += " FROM visits"
	}
	for _, cuboids := range []bool{true, false} {
		got, err := h.try(api.Query{SQL: sql, Cuboids: &cuboids})
		switch {
		case err != nil:
			h.t.Errorf("%s: %v", sql, err)
		case !slices.Equal(got.lines(), []string{want}):
			h.t.Errorf("%s:\n got %.200s\nwant %.200s", sql, got.lines(), want)
		case cubed && cuboids && got.stats.DetailRows > 0:
			h.t.Errorf("%s read %d detail rows", sql, got.stats.DetailRows)
		}
	}
}

func TestBitmapErrors(t *testing.T) {
	h := newHarness(t)
	h.Create(visitsCube)
	for sql, code := range map[string]fault.Code{
		"bitmap_agg(ts)":    fault.UndefinedFunction,
		"bitmap_union(who)": fault.UndefinedFunction,
		"bitmap_and(bitmap_agg(who), bitmap_agg(account))": fault.UndefinedFunction,
		"bitmap_agg(who) = bitmap_agg(who)":                fault.UndefinedFunction,
		"bitmap_contains(bitmap_agg(who), 1)":              fault.UndefinedFunction,
		"coalesce(bitmap_agg(who), bitmap_agg(account))":   fault.DatatypeMismatch,
		"bitmap_agg(account)::date[]":                      fault.CannotCoerce,
		"bitmap_count('{1}')":                              fault.CannotCoerce,
		`"bitmap size"(bitmap_agg(who))`:                   fault.UndefinedFunction,
		"intersect_count(who, kind)":                       fault.UndefinedFunction,
		"intersect_count(who, kind, ARRAY[1])":             fault.UndefinedFunction,
		"intersect_count(who, kind, ARRAY[other])":         fault.NotSupported,
		"intersect_count(who, shop, ARRAY['x'])":           fault.InvalidText,
	} {
		if _, err := h.try(api.Query{SQL: "SELECT " + sql + " FROM visits"}); !fault.Is(err, code) {
			t.Errorf("%s: got %v, want code %v", sql, err, code)
		}
	}
}
