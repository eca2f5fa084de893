package loadtest

import (
	"math"
	"testing"
	"time"

	"livecube/loadtest/internal/feed"
)

func TestFreshnessFollowsEachPartition(t *testing.T) {
	p := newProbe(&feed.Feed{Partitions: 2}, nil)
	at := time.UnixMilli
	answer := func(ms, wantLacking int64, visible ...int64) {
		t.Helper()
		if _, lacking, err := p.saw(visible, at(ms)); err != nil || lacking != wantLacking {
			t.Fatalf("at %d ms: lacking %d, %v; want %d", ms, lacking, err, wantLacking)
		}
	}
	p.ackedAt(0, at(0))
	p.ackedAt(0, at(0))
	p.ackedAt(0, at(5))
	// The total is right, but partition 1's events must not stand in for partition 0's.
	answer(10, 2, 1, 2)
	p.ackedAt(1, at(11))
	p.ackedAt(1, at(11))
	answer(40, 0, 3, 2)

	// The waits were 0, 0, 10, 35 and 40 ms.
	got := p.freshness.summary()
	if got.Count != 5 || math.Abs(got.P50-10) > 0.1 || math.Abs(got.P90-35) > 0.35 || math.Abs(got.Max-40) > 0.4 {
		t.Errorf("freshness is %+v", got)
	}
	if _, _, err := p.saw([]int64{4, 1}, at(50)); err == nil {
		t.Error("a partition went backwards unnoticed")
	}
}
