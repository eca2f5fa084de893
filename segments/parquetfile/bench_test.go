package parquetfile

import (
	"cmp"
	"slices"
	"testing"

	"livecube/cubing/idset"
	"livecube/cubing/vector"
	"livecube/loadtest/clicks"
)

// clickEvents returns the second day of the standard workload, in time order,
// with a code for each user in the order of first arrival.
func clickEvents() (events []clicks.Event, codes map[uint32]uint32) {
	const all, perDay = 10_000_000, 10_000_000 / 14
	generator := clicks.New(clicks.Config{Seed: 1, Events: all})
	codes = map[uint32]uint32{}
	for i := range 2 * perDay {
		event := generator.Next()
		if codes[event.Number] == 0 {
			codes[event.Number] = uint32(len(codes) + 1)
		}
		if i >= perDay {
			events = append(events, event)
		}
	}
	slices.SortFunc(events, func(a, b clicks.Event) int { return cmp.Compare(a.Time, b.Time) })
	return events, codes
}

func (tb *table) addText(name string, events []clicks.Event, values []string, index func(*clicks.Event) int16) {
	dict, codes := vector.Null(vector.Text.Type()), make([]uint32, len(events))
	dict.AppendAll(vector.OfText(values...))
	for i := range events {
		codes[i] = uint32(index(&events[i]) + 1)
	}
	tb.add(Field{Name: name, Type: dict.Type}, vector.Coded(dict, codes))
}

// addInts adds a column in which 0 stands for NULL.
func (tb *table) addInts(name string, t vector.Type, rows int, at func(row int) int64) {
	v := vector.New(t, rows)
	for row := range rows {
		if x := at(row); x != 0 {
			v.AppendInt(x)
		} else {
			v.AppendNull()
		}
	}
	tb.add(Field{Name: name, Type: t}, v)
}

func clicksDetail(events []clicks.Event, codes map[uint32]uint32) *table {
	tb, users := new(table), make([]uint32, len(events))
	for i, event := range events {
		users[i] = codes[event.Number]
	}
	tb.addInts("ts", vector.Timestamptz.Type(), len(events), func(i int) int64 { return events[i].Time * 1000 })
	tb.add(Field{Name: "user_id", Type: testIDs.Type, IDs: testIDs, Bloom: true}, vector.Coded(testIDs, users))
	tb.addText("event", events, clicks.Kinds.Values, func(e *clicks.Event) int16 { return e.Kind })
	tb.addText("platform", events, clicks.Platforms.Values, func(e *clicks.Event) int16 { return e.Platform })
	tb.addText("country", events, clicks.Countries.Values, func(e *clicks.Event) int16 { return e.Country })
	tb.addText("city", events, clicks.Cities, func(e *clicks.Event) int16 { return e.City })
	tb.addText("channel", events, clicks.Channels.Values, func(e *clicks.Event) int16 { return e.Channel })
	tb.addText("app_version", events, clicks.AppVersions.Values, func(e *clicks.Event) int16 { return e.AppVersion })
	tb.addText("category", events, clicks.Categories.Values, func(e *clicks.Event) int16 { return e.Category })
	tb.addText("page", events, clicks.Pages.Values, func(e *clicks.Event) int16 { return e.Page })
	tb.addText("campaign", events, clicks.Campaigns.Values, func(e *clicks.Event) int16 { return e.Campaign })
	tb.addInts("amount", vector.Decimal(18, 2), len(events), func(i int) int64 { return int64(events[i].Cents) })
	tb.addInts("latency_ms", vector.Int4.Type(), len(events), func(i int) int64 { return int64(events[i].LatencyMS) })
	return tb
}

// clicksCuboid groups events by hour, category and page.
func clicksCuboid(events []clicks.Event, codes map[uint32]uint32) *table {
	const hour = 3_600_000
	compare := func(a, b clicks.Event) int {
		return cmp.Or(cmp.Compare(a.Time/hour, b.Time/hour), cmp.Compare(a.Category, b.Category), cmp.Compare(a.Page, b.Page))
	}
	events = slices.SortedFunc(slices.Values(events), compare)
	cells := slices.CompactFunc(slices.Clone(events), func(a, b clicks.Event) bool { return compare(a, b) == 0 })
	counts, sums := make([]int64, len(cells)), make([]int64, len(cells))
	users := vector.New(vector.Type{Kind: vector.Bitmap, Elem: vector.Int8}, len(cells))
	for i, cell := range cells {
		var run []uint32
		for ; len(events) > 0 && compare(events[0], cell) == 0; events = events[1:] {
			counts[i], sums[i], run = counts[i]+1, sums[i]+int64(events[0].Cents), append(run, codes[events[0].Number])
		}
		slices.Sort(run)
		users.AppendSet(idset.Set{Run: slices.Compact(run)})
	}
	tb := new(table)
	tb.addInts("bucket", vector.Timestamptz.Type(), len(cells), func(i int) int64 { return cells[i].Time / hour * hour * 1000 })
	tb.addText("category", cells, clicks.Categories.Values, func(e *clicks.Event) int16 { return e.Category })
	tb.addText("page", cells, clicks.Pages.Values, func(e *clicks.Event) int16 { return e.Page })
	tb.addInts("count", vector.Int8.Type(), len(cells), func(i int) int64 { return counts[i] })
	tb.addInts("sum", vector.Decimal(38, 2), len(cells), func(i int) int64 { return sums[i] })
	tb.add(Field{Name: "users", Type: users.Type, IDs: testIDs}, users)
	return tb
}

// clicksDictionary lists the users' ids.
func clicksDictionary(events []clicks.Event) *table {
	tb, ids, seen := new(table), vector.OfText(), map[uint32]bool{}
	for _, event := range events {
		if !seen[event.Number] {
			seen[event.Number] = true
			ids.AppendText(event.AppendID(nil))
		}
	}
	tb.add(Field{Name: "value", Type: ids.Type}, ids)
	return tb
}

// BenchmarkClicks writes and reads a day of detail and the files that go with
// it: whole, and then column by column.
func BenchmarkClicks(b *testing.B) {
	events, codes := clickEvents()
	detail, cuboid := clicksDetail(events, codes), clicksCuboid(events, codes)
	b.Run("detail", detail.benchmark)
	b.Run("cuboid", cuboid.benchmark)
	b.Run("dictionary", clicksDictionary(events).benchmark)
	b.Run("tiny", clicksCuboid(events[:12], codes).benchmark)
	for name, tb := range map[string]*table{"detail": detail, "cuboid": cuboid} {
		for i, field := range tb.fields {
			b.Run(name+"."+field.Name, (&table{tb.fields[i : i+1], tb.columns[i : i+1]}).benchmark)
		}
	}
}

func (tb *table) benchmark(b *testing.B) {
	data, sum := tb.encode(b)
	report := func(b *testing.B) {
		rows := float64(tb.columns[0].Len)
		b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/rows, "ns/row")
		b.ReportMetric(float64(len(data))/rows, "bytes/row")
	}
	b.Run("write", func(b *testing.B) {
		for b.Loop() {
			tb.encode(b)
		}
		report(b)
	})
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			f := open(b, data, sum)
			for _, field := range tb.fields {
				if _, err := f.Column(field); err != nil {
					b.Fatal(err)
				}
			}
		}
		report(b)
	})
}
