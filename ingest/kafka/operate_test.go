package kafka

import (
	"context"
	"slices"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"livecube/coord"
	"livecube/internal/fault"
	"livecube/segments"
)

func (r *rig) resume(consent Consent) error { return r.source.Resume(r.ctx(), consent) }

// wantGaps checks the record, but for its times and reasons.
func (r *rig) wantGaps(want ...coord.Gap) {
	r.Helper()
	got := r.store.Options.Catalog.Catalog().Tables["sales"].Gaps
	if !slices.EqualFunc(got, want, func(a, b coord.Gap) bool {
		b.Topic, b.Time, b.Reason = testTopic, a.Time, a.Reason
		return a == b && a.Reason != "" && !a.Time.IsZero()
	}) {
		r.Fatalf("the gaps are %+v, want %+v", got, want)
	}
}

// wantLasting checks a sum now, after a crash, and after a compaction and a restart.
func (r *rig) wantLasting(sum int64) {
	r.Helper()
	r.wantLatest(sum)
	r.crash()
	r.start()
	r.wantLatest(sum)
	r.must(r.store.Get("sales").Compact(r.ctx()))
	r.wantSum(sum)
	r.shutDown()
	r.start()
	r.wantLatest(sum)
}

func (r *rig) recreate(partitions int32) {
	r.must(r.cluster.DeleteTopic(testTopic))
	r.must(r.cluster.CreateTopic(testTopic, partitions, nil))
	r.producer = r.client()
}

func TestAPauseSurvivesACrash(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, "earliest")
	r.sell(0, 1, 2)
	r.start()
	r.wantLatest(3)
	r.must(r.source.Pause(r.ctx()))
	r.must(r.source.WaitLatest(r.ctx()))
	r.sell(0, 4)
	for range 2 {
		r.wantFault(r.source.WaitLatest(r.ctx()), fault.WrongState, "is paused")
		r.wantHint("livecube resume sales")
		r.must(r.source.Ready())
		if p := r.partitions()[0]; p.State != Paused || p.Lag != 1 || !r.source.Stopped() {
			t.Fatal(r.state())
		}
		r.wantSum(3)
		r.crash()
		r.start()
	}
	r.must(r.resume(Consent{}))
	r.wantLasting(7)
	r.must(r.resume(Consent{SkipGap: true, RestartTopic: true}))
	r.wantLatest(7)
	r.wantGaps()
}

func TestPausesUnderLoadLoseNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, 4, "earliest")
	r.start()
	const rounds, each = 8, 20_000
	var callers sync.WaitGroup
	for range rounds {
		records := make([]*kgo.Record, each)
		for i := range records {
			records[i] = sale(int32(i%4), 1)
		}
		r.send(records...)
		callers.Go(func() { _ = r.source.WaitLatest(t.Context()) }) // it may meet the pause
		r.must(r.source.Pause(r.ctx()))
		r.must(r.resume(Consent{}))
	}
	callers.Wait()
	r.wantLasting(rounds * each)
}

func TestARecreatedTopicIsReadOnceRestarted(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2, "latest")
	r.must(r.start().WaitStarted(r.ctx()))
	r.sell(0, 1, 1, 1)
	r.wantLatest(3)
	r.recreate(1)
	r.sell(0, 10, 10, 10, 10, 10)
	r.wantStop("recreated")
	r.wantFault(r.resume(Consent{SkipGap: true}), fault.WrongState, "recreated")
	r.wantSum(3)
	r.wantGaps()

	r.must(r.resume(Consent{RestartTopic: true}))
	r.wantLasting(53)
	r.wantGaps(coord.Gap{From: 3, Cause: coord.Recreated}, coord.Gap{Partition: 1, Cause: coord.Recreated})
}

func TestASkippedGapStaysOnRecord(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2, "earliest")
	r.sell(0, 1, 2)
	r.start()
	r.wantLatest(3)
	r.shutDown()
	r.sell(0, 100, 100, 100, 4)
	r.must(r.cluster.DeleteRecords(testTopic, 0, 4))
	r.start()
	r.wantStop("removed offsets 2 to 3")
	r.wantHint("livecube resume sales --skip-gap")
	r.sell(1, 8)
	r.eventually("the other partition's row", func() bool { return r.sum() == 11 })

	r.must(r.cluster.DeleteRecords(testTopic, 0, 5)) // retention does not wait for the operator
	r.wantFault(r.resume(Consent{RestartTopic: true}), fault.WrongState, "removed offsets 2 to 4")
	r.must(r.resume(Consent{SkipGap: true}))
	r.wantLasting(15)
	r.wantGaps(coord.Gap{From: 2, To: 5, Cause: coord.Expired})
	if counts := r.partitions()[0].Counts; counts != (coord.Counts{Accepted: 3}) {
		t.Error(r.state())
	}
}

func TestOffsetsThatExpireDuringAPause(t *testing.T) {
	t.Parallel()
	for _, first := range []Consent{{}, {SkipGap: true}} {
		r := newRig(t, 1, "earliest")
		r.must(r.start().WaitStarted(r.ctx()))
		r.must(r.source.Pause(r.ctx()))
		r.sell(0, 100, 100, 1)
		r.must(r.cluster.DeleteRecords(testTopic, 0, 2))
		if !first.SkipGap {
			r.wantFault(r.resume(first), fault.WrongState, "removed offsets 0 to 1")
		}
		r.must(r.resume(Consent{SkipGap: true}))
		r.wantLatest(1)
		r.wantGaps(coord.Gap{To: 2, Cause: coord.Expired})
	}
}

// The broker only claims a truncation, so the 2 and the 4 stand for new records
// at old offsets. Readers meanwhile must never see the old ones twice.
func TestReadingGoesBackAfterATruncation(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, "earliest")
	r.sell(0, 1, 2, 4)
	r.start()
	r.wantLatest(7)
	r.shutDown()
	r.truncateTo(1)
	r.start()
	r.wantStop("Kafka has lost offsets 1 to 2")
	r.must(r.source.Pause(r.ctx()))
	r.wantFault(r.resume(Consent{}), fault.WrongState, "truncated")

	ctx, stop := context.WithCancel(r.ctx())
	var reader sync.WaitGroup
	reader.Go(func() {
		for ctx.Err() == nil {
			if sum := r.sum(); sum != 7 && sum != 9 && sum != 13 {
				t.Errorf("a reader saw %d", sum)
				return
			}
		}
	})
	err := r.resume(Consent{SkipGap: true})
	stop()
	reader.Wait()
	r.must(err)
	r.wantLatest(13)
	r.crash()
	r.start()
	r.wantLatest(13)
	r.wantGaps(coord.Gap{From: 3, To: 1, Cause: coord.Truncated})
}

// lateTable reports that a skip failed, and lets the test have it take effect.
type lateTable struct {
	Table
	land func() error
}

func (l *lateTable) Skip(ctx context.Context, topic string, gaps []coord.Gap, restart bool) error {
	l.land = func() error { return l.Table.Skip(ctx, topic, gaps, restart) }
	return errElection
}

func TestAFailedSkipLeavesTheSourceAsItWas(t *testing.T) {
	t.Parallel()
	r, late := newRig(t, 2, "earliest"), new(lateTable)
	r.must(r.store.Get("sales").StartPartitions(r.ctx(), testTopic, "", map[int32]int64{0: 0, 1: 0}))
	r.sell(0, 100, 1)
	r.must(r.cluster.DeleteRecords(testTopic, 0, 1))
	r.wrap = func(table Table) Table { late.Table = table; return late }
	r.start()
	r.wantStop("removed offset 0")
	r.wantFault(r.resume(Consent{SkipGap: true}), fault.Unavailable, "no leader")
	r.sell(1, 2)
	r.eventually("the other partition's row", func() bool { return r.sum() == 2 })
	r.wantStop("removed offset 0")

	r.must(late.land())
	err := r.store.Get("sales").Append(r.ctx(), new(segments.Chunk), []coord.Range{{Partition: 1, From: 1, To: 2}})
	r.wantFault(err, fault.Conflict, "do not follow on")
	r.must(r.resume(Consent{}))
	r.wantLatest(3)
}
