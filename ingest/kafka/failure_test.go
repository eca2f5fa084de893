package kafka

import (
	"context"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"livecube/coord"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/segments"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// door lets a test cut a broker off while its port stays the test's own.
type door struct {
	net.Listener
	shut atomic.Bool
}

func (d *door) Accept() (net.Conn, error) {
	conn, err := d.Listener.Accept()
	return doorway{conn, d}, err
}

type doorway struct {
	net.Conn
	door *door
}

func (w doorway) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	if w.door.shut.Load() {
		w.Close()
		return 0, net.ErrClosed
	}
	return n, err
}

func TestAnOutageIsVisibleAndPasses(t *testing.T) {
	t.Parallel()
	d := new(door)
	r := newRig(t, 1, "earliest", kfake.ListenFn(func(network, address string) (_ net.Listener, err error) {
		d.Listener, err = net.Listen(network, address)
		return d, err
	}))
	r.sell(0, 1, 2)
	r.start()
	r.wantLatest(3)

	d.shut.Store(true)
	r.wantFault(r.source.WaitLatest(r.ctx()), fault.Unavailable, "is unreachable")
	r.must(r.source.Ready())

	r.crash()
	r.wantFault(r.start().WaitStarted(r.ctx()), fault.Unavailable, "is unreachable")
	r.wantFault(r.source.Ready(), fault.Unavailable, "is unreachable")
	if !r.store.Get("sales").MayHaveServedMore() || r.partitions()[0].State != Retrying {
		t.Fatal(r.state())
	}

	d.shut.Store(false)
	r.eventually("readiness", func() bool { return r.source.Ready() == nil })
	r.wantSum(3)
	if r.store.Get("sales").MayHaveServedMore() {
		t.Error("the table was not told of the replay")
	}
}

func TestWaitLatestGivesUpOnASilentBroker(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, "earliest")
	r.start()
	r.wantLatest(0)
	r.cluster.ControlKey(kmsg.ListOffsets.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		r.cluster.KeepControl()
		return nil, nil, true
	})
	began := time.Now()
	r.wantFault(r.source.WaitLatest(r.ctx()), fault.Unavailable, "no answer within")
	if took := time.Since(began); took >= 2*requestTimeout {
		t.Errorf("took %v", took)
	}
}

func TestLeadersMove(t *testing.T) {
	t.Parallel()
	r := newRig(t, 4, "earliest", kfake.NumBrokers(3))
	r.start()
	for round := range int32(3) {
		r.producer = r.client()
		r.send(sale(0, 1), sale(1, 1), sale(2, 1), sale(3, 1))
		r.wantLatest(int64(4 * (round + 1)))
		for partition := range int32(4) {
			r.must(r.cluster.MoveTopicPartition(testTopic, partition, (partition+round)%3))
		}
	}
}

// truncateTo has the broker say that the epoch which was read ends at an offset.
func (r *rig) truncateTo(offset int64) {
	r.cluster.ControlKey(kmsg.OffsetForLeaderEpoch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
		response.Topics = []kmsg.OffsetForLeaderEpochResponseTopic{{
			Topic: testTopic, Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{EndOffset: offset}},
		}}
		return response, nil, true
	})
}

func TestATruncatedLogStops(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, "earliest")
	r.sell(0, 1, 2, 4)
	r.start()
	r.wantLatest(7)
	r.shutDown()
	r.sell(0, 100) // the log has grown again, so the position is in range
	r.truncateTo(1)
	r.start()
	r.wantStop("Kafka has lost offsets 1 to 2")
	r.wantSum(7)
}

func TestAPositionPastTheEndStops(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, "earliest")
	r.sell(0, 100)
	r.must(r.store.Get("sales").StartPartitions(r.ctx(), testTopic, "", map[int32]int64{0: 5}))
	r.start()
	r.wantStop("Kafka has lost offsets 1 to 4")
	r.wantSum(0)
}

func TestARefusedFetchIsVisibleAndRetried(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2, "earliest")
	r.send(sale(0, 1), sale(1, 2))
	refusal := r.cluster.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.Fetch}, Partitions: []int32{0}, Err: kerr.TopicAuthorizationFailed, Count: -1,
	})
	r.wantFault(r.start().WaitLatest(r.ctx()), fault.Unavailable, "TOPIC_AUTHORIZATION_FAILED")
	r.eventually("one partition retrying and the other read", func() bool {
		return r.partitions()[0].State == Retrying && r.sum() == 2
	})
	refusal.Remove()
	r.eventually("the refused row", func() bool { return r.sum() == 3 })
	r.wantLatest(3)
}

// flakyTable fails two calls in three, and every Append while it is broken.
type flakyTable struct {
	Table
	encodes, appends atomic.Int64
	broken           atomic.Bool
}

var errElection = fault.New(fault.Unavailable, "no leader")

func (f *flakyTable) Encode(ctx context.Context, rows *vector.Batch, rejects []segments.Reject) (*segments.Chunk, error) {
	if f.encodes.Add(1)%3 != 0 {
		return nil, errElection
	}
	return f.Table.Encode(ctx, rows, rejects)
}

func (f *flakyTable) Append(ctx context.Context, chunk *segments.Chunk, ranges []coord.Range) error {
	if f.broken.Load() {
		return fault.New(fault.IO, "the disk is full")
	}
	if f.appends.Add(1)%3 != 0 {
		return errElection
	}
	return f.Table.Append(ctx, chunk, ranges)
}

func TestAFailingTableLosesNothing(t *testing.T) {
	t.Parallel()
	r, flaky := newRig(t, 1, "earliest"), new(flakyTable)
	r.wrap = func(table Table) Table { flaky.Table = table; return flaky }
	r.start()
	r.sell(0, 1, 2, 4)
	r.wantLatest(7)

	flaky.broken.Store(true)
	r.sell(0, 8)
	r.wantFault(r.source.WaitLatest(r.ctx()), fault.IO, "the disk is full")
	flaky.broken.Store(false)
	r.eventually("recovery", func() bool { return r.source.State().Problem == nil })
	r.wantLatest(15)
}

func TestNotReadyUntilReplayed(t *testing.T) {
	t.Parallel()
	r, flaky := newRig(t, 1, "earliest"), new(flakyTable)
	r.sell(0, 1, 2)
	r.start()
	r.wantLatest(3)
	r.crash()

	flaky.broken.Store(true)
	r.wrap = func(table Table) Table { flaky.Table = table; return flaky }
	r.must(r.start().WaitStarted(r.ctx()))
	r.wantFault(r.source.Ready(), fault.Unavailable, "before a crash")
	flaky.broken.Store(false)
	r.eventually("readiness", func() bool { return r.source.Ready() == nil })
	r.wantSum(3)

	r.source.Close()
	r.wantFault(r.source.WaitLatest(r.ctx()), fault.Unavailable, "closed")
}
