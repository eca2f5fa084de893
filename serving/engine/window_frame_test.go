package engine_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// frameNull stands for NULL, and sorts as it does by default.
const frameNull = math.MaxInt32

type frameRow struct{ id, partition, key, value int }

// frameCase is a random window, and a naive way to find its frames.
type frameCase struct {
	unit, exclude    string
	desc, nullsFirst bool
	// start and end are offsets, or ±frameNull for unbounded.
	start, end int
}

func randomFrame(r *rand.Rand) frameCase {
	offset := func() int { return []int{0, r.IntN(7) - 3, r.IntN(200) - 100, r.IntN(200) - 100}[r.IntN(4)] }
	c := frameCase{
		unit:    []string{"rows", "range", "groups"}[r.IntN(3)],
		exclude: []string{"no others", "no others", "current row", "group", "ties"}[r.IntN(5)],
		desc:    r.IntN(2) == 0, nullsFirst: r.IntN(2) == 0, start: offset(), end: offset(),
	}
	if cmp.Compare(c.start, 0) > cmp.Compare(c.end, 0) {
		c.start, c.end = c.end, c.start
	}
	if r.IntN(4) == 0 {
		c.start = -frameNull
	}
	if r.IntN(4) == 0 {
		c.end = frameNull
	}
	return c
}

func (c frameCase) String() string {
	bound := func(offset int) string {
		distance := strings.Replace(strconv.Itoa(max(offset, -offset)), strconv.Itoa(frameNull), "unbounded", 1)
		return []string{distance + " preceding", "current row", distance + " following"}[1+cmp.Compare(offset, 0)]
	}
	order := "k" + map[bool]string{true: " desc"}[c.desc] + map[bool]string{true: " nulls first", false: " nulls last"}[c.nullsFirst]
	if c.unit == "rows" {
		order += ", id"
	}
	return fmt.Sprintf("partition by p order by %s %s between %s and %s exclude %s", order, c.unit, bound(c.start), bound(c.end), c.exclude)
}

// place maps a key to a number that ascends in the window's order, with NULL far away.
func (c frameCase) place(row frameRow) int {
	switch {
	case row.key == frameNull && c.nullsFirst:
		return -1 << 20
	case row.key == frameNull:
		return 1 << 20
	case c.desc:
		return -row.key
	}
	return row.key
}

// answers gives the row that the test's query should for each id of a partition.
func (c frameCase) answers(rows []frameRow, want map[string]string) {
	slices.SortStableFunc(rows, func(a, b frameRow) int { return c.place(a) - c.place(b) })
	places := make([]int, len(rows))
	for i, row := range rows {
		switch {
		case c.unit == "range":
			places[i] = c.place(row)
		case i > 0 && c.unit == "groups" && row.key == rows[i-1].key:
			places[i] = places[i-1]
		case i > 0:
			places[i] = places[i-1] + 1
		}
	}
	for i, row := range rows {
		var frame []int
		start, end := c.start, c.end
		if c.unit == "range" && row.key == frameNull { // an offset from NULL leads to its peers
			start, end = start/frameNull*frameNull, end/frameNull*frameNull
		}
		for j, other := range rows {
			distance := places[j] - places[i]
			excluded := distance == 0 && (c.exclude == "group" || c.exclude == "current row" && i == j || c.exclude == "ties" && i != j)
			if distance >= start && distance <= end && !excluded {
				frame = append(frame, other.value)
			}
		}
		want[strconv.Itoa(row.id)] = c.summary(frame)
	}
}

const (
	frameAggregates = `count(*) over w, sum(v) over w, sum(v::float8) over w, min(v) over w, max((v + 1000)::text) over w,
		max(v) filter (where v % 3 = 0) over w, sum(v::bigint << 52) over w`
	// frameValues depend on the order of peers.
	frameValues = ", first_value(v) over w, last_value(v) over w, nth_value(v, 3) over w"
)

func frameText(x int) string {
	return strings.Replace(strconv.Itoa(x), strconv.Itoa(frameNull), "NULL", 1)
}

func (c frameCase) summary(frame []int) string {
	values := slices.DeleteFunc(slices.Clone(frame), func(v int) bool { return v == frameNull })
	cells := []string{strconv.Itoa(len(frame)), "NULL", "NULL", "NULL", "NULL", "NULL", "NULL"}
	if len(values) > 0 {
		sum := 0
		for _, v := range values {
			sum += v
		}
		cells[1], cells[2], cells[3], cells[4] = frameText(sum), frameText(sum), frameText(slices.Min(values)), frameText(slices.Max(values)+1000)
		cells[6] = strconv.FormatFloat(math.Ldexp(float64(sum), 52), 'f', 0, 64)
	}
	if thirds := slices.DeleteFunc(values, func(v int) bool { return v%3 != 0 }); len(thirds) > 0 {
		cells[5] = frameText(slices.Max(thirds))
	}
	for _, n := range []int{0, len(frame) - 1, 2} {
		if c.unit == "rows" && n >= 0 && n < len(frame) {
			cells = append(cells, frameText(frame[n]))
		} else if c.unit == "rows" {
			cells = append(cells, "NULL")
		}
	}
	return strings.Join(cells, "|")
}

func TestFramesMatchNaiveReference(t *testing.T) {
	h := newHarness(t)
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		c, partitions, keys := randomFrame(r), make([][]frameRow, 1+r.IntN(4)), 1+r.IntN(1<<r.IntN(10))
		orNull := func(x int) int { return []int{x, frameNull}[r.IntN(10)/9] }
		var columns [4][]string
		for id := range 1 + r.IntN(300) {
			row := frameRow{id, r.IntN(len(partitions)), orNull(r.IntN(keys)), orNull(r.IntN(900))}
			partitions[row.partition] = append(partitions[row.partition], row)
			for i, x := range []int{row.id, row.partition, row.key, row.value} {
				columns[i] = append(columns[i], frameText(x))
			}
		}
		want, functions, arrays := map[string]string{}, frameAggregates, make([]string, len(columns))
		for _, rows := range partitions {
			c.answers(rows, want)
		}
		for i, column := range columns {
			arrays[i] = "'{" + strings.Join(column, ",") + "}'::int[]"
		}
		if c.unit == "rows" {
			functions += frameValues
		}
		query := fmt.Sprintf("select id, %s from unnest(%s) t(id, p, k, v) window w as (%s)", functions, strings.Join(arrays, ", "), c)
		for _, cells := range h.query(query).rows {
			if got := strings.Join(cells[1:], "|"); got != want[cells[0]] {
				t.Fatalf("seed %d, %s, id %s:\n got %s\nwant %s", seed, c, cells[0], got, want[cells[0]])
			}
			delete(want, cells[0])
		}
		if len(want) > 0 {
			t.Fatalf("seed %d, %s: %d rows are missing", seed, c, len(want))
		}
	}
}
