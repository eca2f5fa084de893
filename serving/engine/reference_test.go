package engine_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// This file is the naive reference: events as structs, and queries as Go
// functions beside their SQL. It shares no code with the product.

// event has nil for NULL.
type event struct {
	Time    time.Time `json:"ts"`
	User    *string   `json:"user_id"`
	Account *int64    `json:"account"`
	Kind    *string   `json:"kind"`
	Shop    *int64    `json:"shop"`
	Slow    bool      `json:"slow"`
	Cents   *int64    `json:"-"`
	Amount  *string   `json:"amount"`
	Big     *int64    `json:"big"`
}

const referenceCube = `
cube: events
time: ts
zone: %s
columns:
  ts: timestamptz
  user_id: text
  account: bigint
  kind: text
  shop: integer
  slow: boolean
  amount: decimal(18,2)
  big: bigint
measures:
  - sum(amount)
  - sum(big)
  - min(amount)
  - max(ts)
  - max(kind)
  - count(distinct user_id)
  - count(distinct account)
  - count(distinct user_id) filter (where amount > 0)
cuboids:
  - {grain: minute, by: [kind]}
  - {grain: hour, by: [kind, shop]}
  - {grain: month, by: [shop, slow]}
  - {grain: year, by: [account]}
  - {by: [kind, slow]}
  - {grain: day, by: [kind, shop, slow], combinations: {max: 2}}
`

// world is the random choices that events and queries share.
type world struct {
	*rand.Rand
	start time.Time
	span  time.Duration
	users int
}

func pick[T any](w *world, choices ...T) T { return choices[w.IntN(len(choices))] }

func orNull[T any](w *world, value T) *T {
	if w.IntN(8) == 0 {
		return nil
	}
	return &value
}

// moment is often on the edge of a bucket.
func (w *world) moment() time.Time {
	t := w.start.Add(time.Duration(w.Int64N(int64(w.span))))
	return t.Truncate(pick(w, time.Microsecond, time.Millisecond, time.Minute, time.Hour)).Add(pick(w, 0, 0, 0, -time.Microsecond)).UTC()
}

func (w *world) event() event {
	e := event{
		Time:    w.moment(),
		User:    orNull(w, fmt.Sprint("u", w.IntN(w.users))),
		Account: orNull(w, int64(w.IntN(20)-10)<<32+5),
		Kind:    orNull(w, pick(w, "view", "cart", "buy", "", "é")),
		Shop:    orNull(w, int64(w.IntN(5))),
		Slow:    w.IntN(2) == 0,
		Cents:   orNull(w, int64(w.IntN(20_000)-5_000)),
		Big:     orNull(w, int64(w.Uint64())),
	}
	if e.Cents != nil {
		e.Amount = new(decimal(big.NewInt(*e.Cents)))
	}
	return e
}

func decimal(cents *big.Int) string {
	return new(big.Rat).SetFrac(cents, big.NewInt(100)).FloatString(2)
}

func text[T any](value *T) string {
	if value == nil {
		return "NULL"
	}
	return fmt.Sprint(*value)
}

// term is an expression in SQL and in Go.
type term[T any] struct {
	sql string
	of  func(event) T
}

func (w *world) key(zone *time.Location) term[string] {
	local := func(sql, layout string) term[string] {
		return term[string]{sql, func(e event) string { return e.Time.In(zone).Format(layout) }}
	}
	return pick(w,
		term[string]{"kind", func(e event) string { return text(e.Kind) }},
		term[string]{"shop", func(e event) string { return text(e.Shop) }},
		term[string]{"account", func(e event) string { return text(e.Account) }},
		term[string]{"slow::text", func(e event) string { return fmt.Sprint(e.Slow) }},
		term[string]{"user_id", func(e event) string { return text(e.User) }},
		term[string]{"CASE WHEN shop < 2 THEN 'few' ELSE 'many' END", func(e event) string {
			return map[bool]string{true: "few", false: "many"}[e.Shop != nil && *e.Shop < 2]
		}},
		local("ts::date", time.DateOnly),
		local("left(date_trunc('month', ts)::date::text, 7)", "2006-01"),
		local("extract(year FROM ts)", "2006"),
		local("date_trunc('hour', ts::timestamp)", "2006-01-02 15:00:00"),
		term[string]{"(ts AT TIME ZONE 'UTC')::date", func(e event) string { return e.Time.Format(time.DateOnly) }},
		term[string]{"floor(extract(epoch FROM ts) / 300)", func(e event) string { return fmt.Sprint(e.Time.Unix() / 300) }},
	)
}

func (w *world) condition(zone *time.Location) term[bool] {
	a, b := w.moment(), w.moment()
	literal := func(t time.Time) string { return "'" + t.Format(time.RFC3339Nano) + "'" }
	day := a.In(zone).Format(time.DateOnly)
	return pick(w,
		term[bool]{"kind = 'view'", func(e event) bool { return text(e.Kind) == "view" }},
		term[bool]{"shop IN (1, 3)", func(e event) bool { return text(e.Shop) == "1" || text(e.Shop) == "3" }},
		term[bool]{"kind IS NULL", func(e event) bool { return e.Kind == nil }},
		term[bool]{"NOT slow", func(e event) bool { return !e.Slow }},
		term[bool]{"amount > 0", func(e event) bool { return e.Cents != nil && *e.Cents > 0 }},
		term[bool]{"ts >= " + literal(a), func(e event) bool { return !e.Time.Before(a) }},
		term[bool]{"ts < " + literal(a), func(e event) bool { return e.Time.Before(a) }},
		term[bool]{"ts <> " + literal(a), func(e event) bool { return !e.Time.Equal(a) }},
		term[bool]{"ts BETWEEN " + literal(a) + " AND " + literal(b), func(e event) bool { return !e.Time.Before(a) && !e.Time.After(b) }},
		term[bool]{"ts::date = '" + day + "'", func(e event) bool { return e.Time.In(zone).Format(time.DateOnly) == day }},
		term[bool]{"extract(hour FROM ts) < 9", func(e event) bool { return e.Time.In(zone).Hour() < 9 }},
		term[bool]{"(ts > " + literal(a) + " OR kind = 'buy')", func(e event) bool { return e.Time.After(a) || text(e.Kind) == "buy" }},
	)
}

// aggregate is an aggregate in SQL, with %s for its argument, and in Go.
type aggregate struct {
	call, arg string
	of        func([]event) string
}

func values[T any](events []event, field func(event) *T) (present []T) {
	for _, e := range events {
		if value := field(e); value != nil {
			present = append(present, *value)
		}
	}
	return present
}

func countDistinct[T comparable](arg string, field func(event) *T) aggregate {
	return aggregate{"count(DISTINCT %s)", arg, func(events []event) string {
		seen := map[T]bool{}
		for _, value := range values(events, field) {
			seen[value] = true
		}
		return fmt.Sprint(len(seen))
	}}
}

// folded is NULL where there are no values.
func folded[T any](call, arg string, field func(event) *T, fold func([]T) string) aggregate {
	return aggregate{call, arg, func(events []event) string {
		if present := values(events, field); len(present) > 0 {
			return fold(present)
		}
		return "NULL"
	}}
}

func total(values []int64) *big.Int {
	sum := new(big.Int)
	for _, value := range values {
		sum.Add(sum, big.NewInt(value))
	}
	return sum
}

func (w *world) aggregate(zone *time.Location) (sql string, of func([]event) string) {
	cents, shop, kind := func(e event) *int64 { return e.Cents }, func(e event) *int64 { return e.Shop }, func(e event) *string { return e.Kind }
	whole := func(values []int64) string { return total(values).String() }
	a := pick(w,
		aggregate{"count(%s)", "1", func(events []event) string { return fmt.Sprint(len(events)) }},
		aggregate{"count(%s)", "amount", func(events []event) string { return fmt.Sprint(len(values(events, cents))) }},
		aggregate{"count(%s)", "kind", func(events []event) string { return fmt.Sprint(len(values(events, kind))) }},
		countDistinct("user_id", func(e event) *string { return e.User }),
		countDistinct("user_id", func(e event) *string { return e.User }),
		countDistinct("account", func(e event) *int64 { return e.Account }),
		countDistinct("kind", kind),
		countDistinct("ts::date", func(e event) *string { return new(e.Time.In(zone).Format(time.DateOnly)) }),
		folded("sum(%s)", "amount", cents, func(values []int64) string { return decimal(total(values)) }),
		folded("sum(%s)", "big", func(e event) *int64 { return e.Big }, whole),
		folded("sum(%s)", "shop", shop, whole),
		folded("sum(DISTINCT %s)", "shop", shop, func(values []int64) string { return whole(slices.Compact(slices.Sorted(slices.Values(values)))) }),
		folded("min(%s)", "amount", cents, func(values []int64) string { return decimal(big.NewInt(slices.Min(values))) }),
		folded("max(%s)", "kind", kind, slices.Max[[]string]),
		folded("min(%s)", "kind", kind, slices.Min[[]string]),
	)
	condition := w.condition(zone)
	filtered := func(events []event) string { return a.of(where(events, condition)) }
	switch w.IntN(6) {
	case 0:
		return fmt.Sprintf(a.call+" FILTER (WHERE %s)", a.arg, condition.sql), filtered
	case 1:
		return fmt.Sprintf(a.call, "CASE WHEN "+condition.sql+" THEN "+a.arg+" END"), filtered
	}
	return fmt.Sprintf(a.call, a.arg), a.of
}

func where(events []event, condition term[bool]) []event {
	return slices.DeleteFunc(slices.Clone(events), func(e event) bool { return !condition.of(e) })
}

// query returns a random query, and its rows over events in sorted order.
func (w *world) query(zone *time.Location, events []event) (sql string, rows []string) {
	var selected, conditions, positions []string
	for range w.IntN(3) {
		condition := w.condition(zone)
		conditions, events = append(conditions, condition.sql), where(events, condition)
	}
	groups := map[string][]event{"": events}
	for i := range w.IntN(3) {
		key, finer := w.key(zone), map[string][]event{}
		for prefix, members := range groups {
			for _, e := range members {
				finer[prefix+key.of(e)+"|"] = append(finer[prefix+key.of(e)+"|"], e)
			}
		}
		groups, selected, positions = finer, append(selected, key.sql), append(positions, fmt.Sprint(i+1))
	}
	var folds []func([]event) string
	for range 1 + w.IntN(3) {
		call, fold := w.aggregate(zone)
		selected, folds = append(selected, call), append(folds, fold)
	}
	for row, members := range groups {
		for _, fold := range folds {
			row += fold(members) + "|"
		}
		rows = append(rows, strings.TrimSuffix(row, "|"))
	}
	slices.Sort(rows)
	sql = "SELECT " + strings.Join(selected, ", ") + " FROM events WHERE " + strings.Join(append(conditions, "true"), " AND ")
	if positions != nil {
		sql += " GROUP BY " + strings.Join(positions, ", ")
	}
	return sql, rows
}
