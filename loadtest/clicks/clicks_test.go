package clicks

import (
	"bytes"
	"encoding/json"
	"math"
	"testing"
	"time"
)

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if math.Abs(got-want) > want*tolerance {
		t.Errorf("%s is %g, want about %g", what, got, want)
	}
}

func TestStandardWorkloadHasItsStatedShape(t *testing.T) {
	const events = 10_000_000
	g := New(Config{Seed: 1, Events: events})
	perUser := make([]int32, g.users)
	var late, campaigns, amounts, users, busiest, newest int64
	for range events {
		e := g.Next()
		if perUser[e.Number]++; perUser[e.Number] == 1 {
			users++
		}
		busiest = max(busiest, int64(perUser[e.Number]))
		if e.Time < newest {
			late++
		}
		if newest = max(newest, e.Time); newest-e.Time > MaxLateness.Milliseconds() {
			t.Fatalf("an event is %d ms late", newest-e.Time)
		}
		if e.Campaign != NoCampaign {
			campaigns++
		}
		if e.Cents != 0 {
			amounts++
		}
	}
	near(t, "users", float64(users), 850_000, 0.02)
	near(t, "late events", float64(late), events/100, 0.02)
	near(t, "events with a campaign", float64(campaigns), events/5, 0.01)
	near(t, "events with an amount", float64(amounts), events/25, 0.05)
	near(t, "span", float64(newest-DefaultStart.UnixMilli()), float64(DefaultSpan.Milliseconds()), 1e-5)
	if busiest < 100*events/users {
		t.Errorf("the busiest user has only %d events", busiest)
	}
}

func lines(t *testing.T, c Config) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := New(c).WriteLines(&file, c.Events); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestJSONHoldsTheEvents(t *testing.T) {
	config := Config{Seed: 2, Events: 100_000}
	file := lines(t, config)
	near(t, "bytes an event", float64(len(file))/float64(config.Events), 260, 0.02)

	twin := New(config)
	values := map[string]map[any]bool{}
	traits := map[any][5]any{}
	for line := range bytes.Lines(file) {
		var row map[string]any
		if err := json.Unmarshal(line, &row); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		e := twin.Next()
		amount, _ := row["amount"].(float64)
		if row["ts"] != time.UnixMilli(e.Time).UTC().Format("2006-01-02T15:04:05.000Z") ||
			len(row["user_id"].(string)) != 18 || amount != float64(e.Cents)/100 ||
			(row["event"] == "purchase") != (amount > 0) {
			t.Fatalf("%s does not hold %+v", line, e)
		}
		fixed := [5]any{row["platform"], row["country"], row["city"], row["channel"], row["app_version"]}
		if known, ok := traits[row["user_id"]]; ok && known != fixed {
			t.Fatalf("%s changes its user, who was %v", line, known)
		}
		traits[row["user_id"]] = fixed
		for name, value := range row {
			if values[name] == nil {
				values[name] = map[any]bool{}
			}
			values[name][value] = true
		}
	}
	near(t, "users", float64(len(traits)), 0.085*float64(config.Events), 0.05)
	for name, want := range map[string]float64{
		"platform": 4, "country": 60, "channel": 20, "app_version": 30,
		"event": 12, "category": 200, "page": 50, "campaign": 500,
	} {
		near(t, "values of "+name, float64(len(values[name])), want, 0.005)
	}
}

func TestSeedAndCohortDecideTheStream(t *testing.T) {
	config := Config{Seed: 3, Events: 2000}
	file := lines(t, config)
	if !bytes.Equal(file, lines(t, config)) {
		t.Error("one seed gave two streams")
	}
	if bytes.Equal(file, lines(t, Config{Seed: 4, Events: 2000})) {
		t.Error("two seeds gave one stream")
	}
	config.Cohort = 1
	g := New(config)
	for range config.Events {
		if e := g.Next(); bytes.Contains(file, e.AppendID(nil)) {
			t.Fatalf("two cohorts share the user %s", e.AppendID(nil))
		}
	}
}

func BenchmarkEvent(b *testing.B) {
	g := New(Config{Events: 10_000_000})
	line := make([]byte, 0, 512)
	b.ReportAllocs()
	for b.Loop() {
		e := g.Next()
		line = e.AppendJSON(line[:0])
	}
}
