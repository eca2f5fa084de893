package loadtest

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/DataDog/sketches-go/ddsketch"
	"github.com/dustin/go-humanize"
)

// Report is the outcome of a load test whose answers were all right.
type Report struct {
	// Rate is what was asked for; 0 is flat out.
	Rate        int    `json:"rate"`
	Partitions  int    `json:"partitions"`
	Compression string `json:"compression"`
	Clients     int    `json:"clients"`

	Events int64 `json:"events"`
	// Bytes counts JSON before compression.
	Bytes int64 `json:"bytes"`
	// Seconds runs until the last event was acknowledged, VisibleSeconds until
	// an answer included it.
	Seconds         float64 `json:"seconds"`
	VisibleSeconds  float64 `json:"visible_seconds"`
	EventsPerSecond float64 `json:"events_per_second"`

	// Freshness runs from an event's acknowledgement to the arrival of the
	// first answer that includes it.
	Freshness Latency `json:"freshness"`
	// Probe is the latency of the query that measures Freshness, and is part of it.
	Probe            Latency        `json:"probe"`
	Queries          []QueryLatency `json:"queries"`
	QueriesPerSecond float64        `json:"queries_per_second"`
	// VerifiedGroups is how many groups had their rows, sum and users checked.
	VerifiedGroups int `json:"verified_groups"`
}

// Latency sums up a number of waits, in milliseconds, each within 1%.
type Latency struct {
	Count int64   `json:"count"`
	P50   float64 `json:"p50_ms"`
	P90   float64 `json:"p90_ms"`
	P99   float64 `json:"p99_ms"`
	Max   float64 `json:"max_ms"`
}

// QueryLatency is the latency of one query of the mix, as its client saw it.
type QueryLatency struct {
	Name string `json:"name"`
	Latency
}

// String lays the report out for a terminal.
func (r *Report) String() string {
	var text strings.Builder
	asked := "flat out"
	if r.Rate > 0 {
		asked = "asked for " + humanize.Comma(int64(r.Rate))
	}
	fmt.Fprintf(&text, "Produced  %s events (%s, %s) to %d partitions in %.2f s: %s a second, %s\n",
		humanize.Comma(r.Events), humanize.Bytes(uint64(r.Bytes)), r.Compression, r.Partitions,
		r.Seconds, humanize.Comma(int64(r.EventsPerSecond)), asked)
	fmt.Fprintf(&text, "Visible   all after %.2f s: %s a second\n",
		r.VisibleSeconds, humanize.Comma(int64(float64(r.Events)/r.VisibleSeconds)))
	fmt.Fprintf(&text, "Queried   %.1f a second from %d clients, caches off\n", r.QueriesPerSecond, r.Clients)
	fmt.Fprintf(&text, "Verified  rows, sums and distinct users of %s groups\n\n", humanize.Comma(int64(r.VerifiedGroups)))

	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "ms\t%11s%9s%9s%9s%9s\n", "count", "p50", "p90", "p99", "max")
	for _, q := range append([]QueryLatency{{"freshness", r.Freshness}, {"freshness probe", r.Probe}}, r.Queries...) {
		fmt.Fprintf(table, "%s\t%11s%9.2f%9.2f%9.2f%9.2f\n", q.Name, humanize.Comma(q.Count), q.P50, q.P90, q.P99, q.Max)
	}
	_ = table.Flush() // a strings.Builder cannot fail
	return text.String()
}

// latencies gathers waits in bounded memory. It is not goroutine-safe. The
// sketch's errors are dropped, as only constants and negative counts cause them.
type latencies struct{ sketch *ddsketch.DDSketch }

func newLatencies() *latencies {
	const accuracy = 0.01
	sketch, _ := ddsketch.NewDefaultDDSketch(accuracy)
	return &latencies{sketch}
}

func (l *latencies) add(wait time.Duration, times int64) {
	_ = l.sketch.AddWithCount(max(wait, 0).Seconds()*1000, float64(times))
}

func (l *latencies) summary() Latency {
	if l.sketch.IsEmpty() {
		return Latency{}
	}
	at, _ := l.sketch.GetValuesAtQuantiles([]float64{0.5, 0.9, 0.99, 1})
	return Latency{Count: int64(l.sketch.GetCount()), P50: at[0], P90: at[1], P99: at[2], Max: at[3]}
}
