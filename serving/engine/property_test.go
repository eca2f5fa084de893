package engine_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"livecube/segments"
	"livecube/serving/api"
)

var seeds = flag.Uint64("seeds", 24, "how many random histories to run")

var zones = []string{"UTC", "America/New_York", "Asia/Kathmandu", "Australia/Lord_Howe", "America/St_Johns"}

// history is one random life of a cube: what was sent, and what the store did.
type history struct {
	*harness
	*world
	zone string
	// logs are the Kafka partitions, with nil for a bad record.
	logs     [3][]*event
	uploaded []event
	// layers and fromCuboids show that the run tested what it is meant to.
	layers      map[string]bool
	fromCuboids int
}

// However events are batched, sealed, compacted, merged, lost in a crash and
// read again, cuboids, detail and the reference give one answer.
func TestAnswersDoNotDependOnStorage(t *testing.T) {
	layers, fromCuboids := map[string]bool{}, 0
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			w := &world{Rand: rand.New(rand.NewPCG(seed, 0))}
			w.span = pick(w, 20*time.Minute, 30*time.Hour, 9*24*time.Hour, 500*24*time.Hour)
			// Around the end of summer time in North America, and its start on Lord Howe.
			w.start = pick(w, time.Date(2010, 11, 7, 3, 0, 0, 0, time.UTC), time.Date(2024, 10, 5, 15, 30, 0, 0, time.UTC)).Add(-w.span / 2)
			w.users = pick(w, 5, 600, 100_000)
			h := &history{world: w, zone: pick(w, zones...), layers: layers}
			h.harness = newHarness(t, func(o *segments.Options) {
				o.SealRows, o.CompactRows, o.BlockRows = pick(w, 100, 1000, 0), pick(w, 2000, 0), pick(w, 1000, 0)
			})
			h.Create(fmt.Sprintf(referenceCube, h.zone))
			for range 14 {
				h.step()
				h.check()
			}
			fromCuboids += h.fromCuboids
		})
	}
	if !t.Failed() && *seeds >= 10 && (len(layers) < 3 || fromCuboids < int(*seeds)*10) {
		t.Errorf("the runs met only the layers %v, and used cuboids %d times", layers, fromCuboids)
	}
}

func (h *history) step() {
	switch h.IntN(12) {
	case 0:
		h.seal("events")
	case 1:
		h.compact("events")
	case 2:
		h.Restart()
	case 3:
		h.Crash()
	case 4, 5:
		var records []string
		for range 1 + h.IntN(pick(h.world, 3, 600)) {
			e := h.event()
			h.uploaded, records = append(h.uploaded, e), append(records, toJSON(e))
		}
		h.upload("events", records...)
	default:
		partition := h.IntN(len(h.logs))
		for range 1 + h.IntN(pick(h.world, 3, 100, 1500)) {
			h.logs[partition] = append(h.logs[partition], orNull(h.world, h.event()))
		}
	}
	h.consume()
	if h.IntN(20) == 0 {
		time.Sleep(250 * time.Millisecond) // the head gets cubed
	}
}

// consume reads each partition from the table's position to its end.
func (h *history) consume() {
	for partition, log := range h.logs {
		for batch := range slices.Chunk(log[h.offset("events", int32(partition)):], pick(h.world, 7, 300, 5000)) {
			records := make([]string, len(batch))
			for i, e := range batch {
				records[i] = toJSON(e) // "null" for a bad record
			}
			h.stream("events", int32(partition), records...)
		}
	}
}

func (h *history) check() {
	events, bad := slices.Clone(h.uploaded), 0
	for _, e := range slices.Concat(h.logs[:]...) {
		if e == nil {
			bad++
		} else {
			events = append(events, *e)
		}
	}
	rejects := h.harness.query("SELECT count(*), count(DISTINCT partition * 1000000 + record_offset) FROM system.rejects").lines()[0]
	if want := fmt.Sprint(bad, "|", bad); rejects != want {
		h.t.Fatalf("rejects: %s, want %s", rejects, want)
	}
	for _, layer := range h.harness.query("SELECT DISTINCT layer FROM system.segments").lines() {
		h.layers[layer] = true
	}
	for range 8 {
		name := pick(h.world, h.zone, h.zone, pick(h.world, zones...))
		zone, err := time.LoadLocation(name)
		h.must(err)
		sql, want := h.world.query(zone, events)
		for _, cuboids := range []bool{true, false} {
			got, err := h.try(api.Query{SQL: sql, Zone: name, Cuboids: &cuboids})
			if err != nil {
				h.t.Fatalf("%s: %v", sql, err)
			}
			if lines := slices.Sorted(slices.Values(got.lines())); !slices.Equal(lines, want) {
				h.t.Fatalf("%s\nin %s, from %v, the cube being in %s:\n got %q\nwant %q", sql, name, got.stats.Cuboids, h.zone, lines, want)
			}
			if got.stats.Cells > 0 {
				h.fromCuboids++
			}
		}
	}
}
