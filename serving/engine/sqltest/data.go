// Package sqltest makes random cubes and random queries about them, from a seed.
// Every query has one right answer, whatever the order in which rows are read,
// and means the same to PostgreSQL. The package shares no code with the product.
package sqltest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"time"
)

// World is a set of tables, and the source of queries about them.
type World struct {
	Tables []*Table

	random *rand.Rand
	zone   string
	// The tables' times lie in span from start.
	start time.Time
	span  time.Duration
	ids   int
}

// Table is a cube and its rows.
type Table struct {
	Name    string
	Columns []Column
	// Rows have the text of each value that is not NULL.
	Rows []map[string]string

	// time names the time column, and cubing is the end of the cube file.
	time, zone, cubing string
}

// Column is a column of a Table.
type Column struct {
	Name, Type string

	kind kind
	role role
	// options are more keys for the cube file.
	options string
}

// role is what cuboids can do with a column.
type role int

const (
	dimension role = iota // or an id
	eventTime
	measured
	detail
)

var zones = []string{"UTC", "America/New_York", "Asia/Kathmandu", "Australia/Lord_Howe", "America/St_Johns", "America/Sao_Paulo", "Pacific/Apia"}

// Clocks changed at these times: back in New York, forward by half an hour on
// Lord Howe, past midnight in São Paulo, and past a whole day in Apia.
var clockChanges = []time.Time{
	time.Date(2010, 11, 7, 6, 0, 0, 0, time.UTC), time.Date(2024, 10, 5, 15, 30, 0, 0, time.UTC),
	time.Date(2017, 10, 15, 3, 0, 0, 0, time.UTC), time.Date(2011, 12, 30, 10, 0, 0, 0, time.UTC),
}

// New makes the world of a seed.
func New(seed uint64) *World {
	w := &World{random: rand.New(rand.NewPCG(seed, 0))}
	w.zone, w.ids = pick(w, zones...), pick(w, 6, 40, 40, 150)
	w.span = pick(w, 30*time.Hour, 6*24*time.Hour, 6*24*time.Hour, 70*24*time.Hour)
	w.start = pick(w, clockChanges...).Add(-w.span / 2)
	ordered := pick(w, Column{Type: "date", kind: date}, Column{Type: "timestamp", kind: timestamp})
	w.add(pick(w, 300, 600, 2500), &Table{Name: "events", time: "ts", cubing: eventCubing, Columns: []Column{
		{"ts", "timestamptz", instant, eventTime, ""},
		{"user_id", "text", user, dimension, ", dictionary: users"},
		{"account", "bigint", account, dimension, ", dictionary: accounts"},
		{"kind", "text", text, dimension, ""},
		{"shop", "integer", integer, dimension, ""},
		{"items", "smallint", integer, measured, ""},
		{"bulk", "boolean", boolean, dimension, ", sql: items > 2"},
		{"amount", "decimal(18,2)", money, measured, ""},
		{"big", "bigint", huge, measured, ""},
		{"score", "double precision", float, measured, ""},
		{"note", "text", text, detail, ""},
	}})
	w.add(100, &Table{Name: "orders", time: "placed", cubing: orderCubing, Columns: []Column{
		{"placed", ordered.Type, ordered.kind, eventTime, ""},
		{"user_id", "text", user, dimension, ""},
		{"account", "bigint", account, dimension, ", dictionary: accounts"},
		{"kind", "text", text, dimension, ""},
		{"amount", "decimal(30,2)", money, measured, ""},
	}})
	w.add(40, &Table{Name: "profiles", cubing: profileCubing, Columns: []Column{
		{"user_id", "text", user, dimension, ", dictionary: users"},
		{"account", "integer", account, dimension, pick(w, "", ", dictionary: accounts")},
		{"tier", "text", text, dimension, ""},
		{"day", "date", date, dimension, ""},
	}})
	w.add(7, &Table{Name: "shops", Columns: []Column{
		{"shop", "smallint", integer, dimension, ""},
		{"kind", "text", text, dimension, ""},
		{"weight", "bigint", integer, dimension, ""},
		{"opened", "timestamptz", instant, dimension, ""},
	}})
	return w
}

const (
	eventCubing = `
measures: [sum(amount), sum(big), sum(items), sum(score), min(amount), max(amount), max(ts), max(score),
  count(distinct user_id), count(distinct account)]
cuboids:
  - {grain: minute, by: [kind]}
  - {grain: hour, by: [kind, shop]}
  - {grain: month, by: [shop, bulk]}
  - {grain: year, by: [account]}
  - {by: [kind, bulk]}
  - {grain: day, by: [kind, shop, bulk], combinations: {}}`
	orderCubing = `
measures: [sum(amount), min(amount), count(distinct user_id), count(distinct account)]
cuboids: [{grain: day, by: [kind]}, {grain: month}, {by: [kind]}]`
	profileCubing = `
measures: [count(distinct user_id), count(distinct account)]
cuboids: [{by: [tier]}, {by: [tier, day]}]`
)

// File returns the table's cube file.
func (t *Table) File() string {
	file := fmt.Sprintf("cube: %s\nzone: %s\n", t.Name, t.zone)
	if t.time != "" {
		file += "time: " + t.time + "\n"
	}
	file += "columns:"
	for _, c := range t.Columns {
		file += fmt.Sprintf("\n  %s: {type: %q%s}", c.Name, c.Type, c.options)
	}
	return file + t.cubing
}

func (w *World) add(rows int, t *Table) {
	t.zone, w.Tables = w.zone, append(w.Tables, t)
	for range rows {
		row := map[string]string{}
		for _, c := range t.Columns {
			if c.role == eventTime || !w.oneIn(9) {
				row[c.Name] = w.datum(c)
			}
		}
		delete(row, "bulk")
		if items, err := strconv.Atoi(row["items"]); err == nil {
			row["bulk"] = strconv.FormatBool(items > 2)
		}
		t.Rows = append(t.Rows, row)
	}
}

func (w *World) datum(c Column) string {
	switch {
	case c.kind == account && c.Type == "integer":
		return strconv.Itoa(w.id())
	case c.kind == money && w.oneIn(60):
		return pick(w, "9999999999999999.99", "-9999999999999999.99")
	}
	return w.value(c.kind)
}

// id favours low numbers, so that some ids are in every set and others in few.
func (w *World) id() int { return w.random.IntN(1 + w.random.IntN(w.ids)) }

// value returns the text of a value.
func (w *World) value(k kind) string {
	switch k {
	case boolean:
		return pick(w, "true", "false")
	case integer:
		return strconv.Itoa(w.random.IntN(6) - 1)
	case user:
		if w.oneIn(15) {
			return pick(w, "", "ü", "0")
		}
		return fmt.Sprint("u", w.id())
	case account:
		if w.oneIn(15) {
			return fmt.Sprint(pick[int64](w, -1, 1<<32, math.MaxInt64, math.MinInt64))
		}
		return strconv.Itoa(w.id())
	case huge:
		return fmt.Sprint(pick(w, math.MaxInt64, math.MinInt64, 0, int64(w.random.Uint64())>>w.random.IntN(64)))
	case money:
		return fmt.Sprintf("%.2f", float64(w.random.IntN(pick(w, 8, 4000))-3)/pick(w, 2.0, 100))
	case float:
		if w.oneIn(150) {
			return pick(w, "NaN", "Infinity", "-Infinity")
		}
		return fmt.Sprint(float64(w.random.IntN(80)-20) / 4)
	case date:
		return w.moment().Format(time.DateOnly)
	case timestamp:
		return w.moment().Format("2006-01-02 15:04:05.999999")
	case instant:
		return w.moment().Format(time.RFC3339Nano)
	}
	return pick(w, "view", "view", "cart", "cart", "buy", "Buy", "", "日本é")
}

// moment returns a time that is often at the edge of a bucket, or just beside it.
func (w *World) moment() time.Time {
	at := w.start.Add(time.Duration(w.random.Int64N(int64(w.span))))
	if w.oneIn(6) {
		at = w.start.Add(w.span/2 + time.Duration(w.random.IntN(240)-120)*time.Minute)
	}
	at = at.Truncate(pick(w, time.Microsecond, time.Minute, 15*time.Minute, time.Hour, time.Hour, 24*time.Hour))
	return at.Add(pick(w, 0, 0, 0, 0, -time.Microsecond, time.Microsecond))
}

func pick[T any](w *World, choices ...T) T { return choices[w.random.IntN(len(choices))] }

func (w *World) oneIn(n int) bool { return w.random.IntN(n) == 0 }

// maybe returns text one time in n.
func (w *World) maybe(n int, text string) string {
	if w.oneIn(n) {
		return text
	}
	return ""
}
