package upload

import (
	"bytes"
	"fmt"
	"testing"

	"livecube/configs"
	"livecube/loadtest/clicks"
	"livecube/segments/segmentstest"
)

// BenchmarkLoad times whole uploads of clicks, up to their commit.
func BenchmarkLoad(b *testing.B) {
	file, err := configs.FS.ReadFile("clicks.yaml")
	if err != nil {
		b.Fatal(err)
	}
	for _, events := range []int64{1, 500_000} {
		b.Run(fmt.Sprint(events), func(b *testing.B) {
			var body bytes.Buffer
			if err := clicks.New(clicks.Config{Seed: 1, Events: events}).WriteLines(&body, events); err != nil {
				b.Fatal(err)
			}
			table := segmentstest.Open(b).Create(string(file))
			b.ReportAllocs()
			for b.Loop() {
				if counts, err := Load(b.Context(), table, bytes.NewReader(body.Bytes()), Options{}); counts.Accepted != events {
					b.Fatal(counts, err)
				}
			}
		})
	}
}
