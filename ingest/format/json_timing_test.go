package format

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"livecube/configs"
	"livecube/loadtest/clicks"
)

// styles are the ways in which producers write the same event.
var styles = map[string]func(event string, random *rand.Rand) string{
	"compact": func(event string, _ *rand.Rand) string { return event },
	"spaced": func(event string, _ *rand.Rand) string {
		return strings.NewReplacer(`":`, `": `, `,"`, `, "`).Replace(event)
	},
	"nulls omitted": func(event string, _ *rand.Rand) string {
		return strings.NewReplacer(`,"campaign":null`, "", `,"amount":null`, "").Replace(event)
	},
	"unknown fields": func(event string, _ *rand.Rand) string {
		return `{"trace":{"id":"0af7651916cd43dd","sampled":true},"tags":["a","b"],` + event[1:]
	},
	"shuffled": func(event string, random *rand.Rand) string {
		var fields map[string]json.RawMessage
		_ = json.Unmarshal([]byte(event), &fields)
		members := slices.Sorted(maps.Keys(fields))
		random.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
		for i, key := range members {
			members[i] = `"` + key + `":` + string(fields[key])
		}
		return "{" + strings.Join(members, ",") + "}"
	},
}

func clicksIn(t testing.TB, style string, n int) (Decoder, []Record) {
	file, err := configs.FS.ReadFile("clicks.yaml")
	if err != nil {
		t.Fatal(err)
	}
	generator, random := clicks.New(clicks.Config{Seed: 1, Events: 10_000_000}), rand.New(rand.NewPCG(1, 2))
	events := make([]string, n)
	for i := range events {
		event := generator.Next()
		events[i] = styles[style](string(event.AppendJSON(nil)), random)
	}
	return newTestDecoder(t, strings.Replace(string(file), "cube: clicks", "", 1)), recordsOf(events...)
}

func TestEveryStyleGivesTheSameRowsWithNoAllocationPerRow(t *testing.T) {
	plain, records := clicksIn(t, "compact", 1000)
	want, _ := plain.Decode(records)
	for style := range styles {
		d, records := clicksIn(t, style, 1000)
		got, rejects := d.Decode(records)
		if got.Len != len(records) {
			t.Fatalf("%s: %v", style, rejects[0].Reason)
		}
		for row := range got.Len {
			if showRow(got, row) != showRow(want, row) {
				t.Fatalf("%s: got %s, want %s", style, showRow(got, row), showRow(want, row))
			}
		}
		if allocations := testing.AllocsPerRun(3, func() { d.Decode(records) }); allocations > float64(2*len(got.Cols)) {
			t.Errorf("%s: %v allocations a batch", style, allocations)
		}
	}
}

func BenchmarkClicks(b *testing.B) {
	for _, style := range slices.Sorted(maps.Keys(styles)) {
		b.Run(style, func(b *testing.B) {
			d, records := clicksIn(b, style, 16<<10)
			b.ReportAllocs()
			for b.Loop() {
				d.Decode(records)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(records)), "ns/event")
		})
	}
}
