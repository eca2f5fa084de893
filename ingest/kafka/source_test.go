package kafka

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"livecube/coord"
	"livecube/internal/fault"
)

func TestALogThatEndsInAMarker(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, "earliest")
	r.begin("a", 1, 2, 4)(kgo.TryCommit)
	r.start()
	r.wantLatest(7)
	for _, stop := range []func(){r.crash, r.shutDown, r.crash} {
		stop()
		r.start()
		r.wantLatest(7)
	}
	if p := r.partitions()[0]; p.Offset != 4 || p.Counts != (coord.Counts{Accepted: 3}) {
		t.Error(r.state())
	}
}

func TestOnlyCommittedTransactionsCount(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, "earliest")
	r.start()
	r.begin("a", 1)(kgo.TryCommit)
	r.begin("a", 100)(kgo.TryAbort)
	r.begin("a", 200)(kgo.TryAbort)
	r.begin("a", 2)(kgo.TryCommit)
	end := r.begin("a", 400)
	r.wantLatest(3)
	end(kgo.TryCommit)
	r.wantLatest(403)
}

func TestALogThatEndsInAbortedRecords(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, "earliest")
	r.sell(0, 1)
	endFirst := r.begin("first", 100, 200)
	endSecond := r.begin("second", 2)
	endFirst(kgo.TryAbort) // its marker lies past the last stable offset
	r.start()
	r.wantLatest(1)
	r.crash()
	r.start()
	r.eventually("readiness", func() bool { return r.source.Ready() == nil })
	r.wantSum(1)
	endSecond(kgo.TryCommit)
	r.wantLatest(3)
}

func TestGapsLeftByCompactionAreNoAlarm(t *testing.T) {
	t.Parallel()
	r := newRig(t, 0, "earliest")
	r.must(r.cluster.CreateTopic(testTopic, 1, map[string]string{"cleanup.policy": "compact", "delete.retention.ms": "0"}))
	// leave sends tombstones, which compaction removes, and then a sale.
	leave := func(gap int, key string) {
		for range gap {
			r.send(&kgo.Record{Key: []byte("gone"), Timestamp: time.Now().Add(-time.Hour)})
		}
		r.send(&kgo.Record{Key: []byte(key), Value: sale(0, 1).Value})
		r.cluster.Compact()
	}
	leave(0, "at 0")
	leave(3, "at 4")
	r.start()
	r.wantLatest(2)
	r.shutDown()
	leave(4, "at 9")
	r.start()
	r.wantLatest(3)
	if p := r.partitions()[0]; p.Offset != 10 || p.Counts != (coord.Counts{Accepted: 3}) {
		t.Error(r.state())
	}
}

func TestARecreatedTopicStops(t *testing.T) {
	t.Parallel()
	for _, running := range []bool{true, false} {
		r := newRig(t, 1, "earliest")
		r.sell(0, 1, 1, 1)
		r.start()
		r.wantLatest(3)
		if !running {
			r.shutDown()
		}
		r.must(r.cluster.DeleteTopic(testTopic))
		r.must(r.cluster.CreateTopic(testTopic, 1, nil))
		r.producer = r.client()
		r.sell(0, 10, 10, 10, 10, 10)
		if !running {
			r.start()
		}
		r.wantStop("was deleted and recreated")
		r.wantHint("livecube resume sales --restart-topic")
		r.wantSum(3)
	}
}

func TestExpiredOffsetsStopTheirPartitionAlone(t *testing.T) {
	t.Parallel()
	for _, read := range [][]int{{1, 2}, nil} { // with a leader epoch to resume from, and without
		r := newRig(t, 2, "earliest")
		r.sell(0, read...)
		r.start()
		r.must(r.source.WaitLatest(r.ctx()))
		r.shutDown()
		before := r.sum()
		r.sell(0, 100, 100, 100)
		r.must(r.cluster.DeleteRecords(testTopic, 0, int64(len(read)+2)))
		r.start()
		r.wantStop(fmt.Sprintf("removed offsets %d to %d", len(read), len(read)+1))
		r.sell(1, 4)
		r.eventually("the other partition's row", func() bool { return r.sum() == before+4 })
	}
}

func TestStartLatestReadsLaterPartitionsInFull(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, "latest")
	r.sell(0, 100)
	r.must(r.start().WaitStarted(r.ctx()))
	r.sell(0, 1)
	grow := func() {
		_, err := kadm.NewClient(r.producer).CreatePartitions(r.ctx(), 1, testTopic)
		r.must(err)
		r.producer = r.client()
	}
	grow()
	r.sell(1, 2, 4)
	r.wantLatest(7)

	grow()
	r.sell(2, 8)
	r.eventually("the partition that no query asked for", func() bool { return r.sum() == 15 })

	r.crash()
	grow()
	r.sell(3, 16)
	r.start()
	r.wantLatest(31)
}

func TestStartAtATime(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2, "2026-03-02T09:00:00Z")
	at := func(record *kgo.Record, hour int) *kgo.Record {
		record.Timestamp = time.Date(2026, time.March, 2, hour, 0, 0, 0, time.UTC)
		return record
	}
	r.send(at(sale(0, 100), 8), at(sale(0, 1), 9), at(sale(0, 2), 10), at(sale(1, 100), 8))
	r.start()
	r.wantLatest(3)
	r.sell(1, 4)
	r.wantLatest(7)
}

func TestATopicThatComesLaterIsReadInFull(t *testing.T) {
	t.Parallel()
	r := newRig(t, 0, "latest")
	r.wantFault(r.start().WaitStarted(r.ctx()), fault.Unavailable, `the topic "sales" does not exist`)
	r.wantLatest(0)
	r.wantFault(r.source.State().Topics[0].Problem, fault.Unavailable, "does not exist")
	r.must(r.cluster.CreateTopic(testTopic, 2, nil))
	r.sell(1, 1, 2)
	r.wantLatest(3)
	if len(r.source.State().Problems()) > 0 {
		t.Error(r.state())
	}
}

func TestBadRecordsAreRejectedOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2, "earliest")
	values := []string{`{"amt":1}`, `{"amt":`, `{"amt":"lots"}`, `[3,4]`, `{"amt":2}`}
	for _, value := range values {
		r.send(&kgo.Record{Partition: 1, Value: []byte(value)})
	}
	r.sell(0, 0)
	for _, stop := range []func(){r.crash, r.shutDown, r.crash} {
		r.start()
		r.wantLatest(3)
		rejects := r.store.Rejects("sales")
		if counts := r.partitions()[1].Counts; len(rejects) != 3 || counts != (coord.Counts{Accepted: 2, Rejected: 3}) {
			t.Fatalf("rejects %+v; %s", rejects, r.state())
		}
		for i, cause := range []string{"invalid JSON", `column "amt"`, "not a JSON object"} {
			got := rejects[i]
			if got.Partition != 1 || got.Offset != int64(i+1) || string(got.Payload) != values[i+1] || !strings.Contains(got.Reason, cause) {
				t.Errorf("reject %d is %+v", i, got)
			}
		}
		stop()
	}
}

func TestTombstonesAreCounted(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, "earliest")
	r.send(sale(0, 5), &kgo.Record{Key: []byte("a")}, sale(0, 7), &kgo.Record{Value: []byte{}}, &kgo.Record{Key: []byte("b")})
	r.start()
	r.wantLatest(12)
	if r.partitions()[0].Counts != (coord.Counts{Accepted: 2, Rejected: 1, Tombstones: 2}) {
		t.Error(r.state())
	}
}
