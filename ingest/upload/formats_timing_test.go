//go:build unix

package upload

import (
	"bytes"
	"context"
	"fmt"
	"syscall"
	"testing"

	"livecube/cubing/vector"
	"livecube/segments"
)

func cpuNanoseconds(b *testing.B) int64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return usage.Utime.Nano() + usage.Stime.Nano()
}

// BenchmarkFormats gives the CPU time that each format takes from the bytes of a
// body to typed rows, on all threads and with garbage collection.
func BenchmarkFormats(b *testing.B) {
	for _, events := range []int{50_000, 500_000} {
		cube, files := clicksFiles(b, events)
		for _, file := range files {
			b.Run(fmt.Sprintf("%s/%d", file.name, events), func(b *testing.B) {
				l := loader{
					Options: Options{SpoolDir: b.TempDir()},
					cube:    cube,
					encode:  func(context.Context, *vector.Batch, []segments.Reject) (*segments.Chunk, error) { return nil, nil },
					add:     func(context.Context, *segments.Chunk) error { return nil },
				}
				start := cpuNanoseconds(b)
				for b.Loop() {
					if err := l.read(b.Context(), bytes.NewReader(file.body), unknownKind); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(cpuNanoseconds(b)-start)/float64(b.N*events), "cpu-ns/event")
			})
		}
	}
}
