package kafka

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"livecube/coord"
	"livecube/internal/fault"
	"livecube/segments"
)

func TestEveryRecordCountsOnceThroughCrashes(t *testing.T) {
	t.Parallel()
	const partitions = 100
	r, random := newRig(t, partitions, "earliest", kfake.NumBrokers(3)), rand.New(rand.NewPCG(1, 2))
	codecs := []kgo.CompressionCodec{
		kgo.NoCompression(), kgo.SnappyCompression(), kgo.GzipCompression(), kgo.Lz4Compression(), kgo.ZstdCompression(),
	}
	sum, bad := 0, 0
	r.start()
	for round, codec := range codecs {
		r.producer = r.client(kgo.ProducerBatchCompression(codec), kgo.ProducerLinger(5*time.Millisecond))
		records := make([]*kgo.Record, 40_000)
		for i := range records {
			amount := random.IntN(1000)
			records[i] = sale(min(random.Int32N(2*partitions), partitions-1), amount)
			if amount == 0 {
				records[i].Value, bad = []byte("bad"), bad+1
			}
			sum += amount
		}
		r.send(records...)
		if round%2 == 0 {
			r.must(r.store.Get("sales").Seal(r.ctx()))
		} else {
			r.crash()
			r.start()
		}
	}
	r.wantLatest(int64(sum))
	if got := len(r.store.Rejects("sales")); got != bad {
		t.Errorf("%d rejects, want %d", got, bad)
	}
}

// watchedTable calls a function before each Append.
type watchedTable struct {
	Table
	appending func()
}

func (w watchedTable) Append(ctx context.Context, chunk *segments.Chunk, ranges []coord.Range) error {
	w.appending()
	return w.Table.Append(ctx, chunk, ranges)
}

func TestATrickleIsGathered(t *testing.T) {
	t.Parallel()
	var appends atomic.Int64
	r := newRig(t, 1, "earliest")
	r.wrap = func(table Table) Table { return watchedTable{table, func() { appends.Add(1) }} }
	r.start()
	r.wantLatest(0)
	began := time.Now()
	for range 1000 {
		r.sell(0, 1)
	}
	r.wantLatest(1000)
	if most := int64(time.Since(began)/gatherFor) + 2; appends.Load() > most {
		t.Errorf("%d appends, want at most %d", appends.Load(), most)
	}
}

func TestConcurrentCallersEachSeeTheirOwnRecord(t *testing.T) {
	t.Parallel()
	r := newRig(t, 8, "earliest")
	r.start()
	ctx := r.ctx()
	var callers sync.WaitGroup
	for partition := range int32(8) {
		callers.Go(func() {
			for sent := int64(1); sent <= 10; sent++ {
				produced, waited := r.producer.ProduceSync(ctx, sale(partition, 1)).FirstErr(), r.source.WaitLatest(ctx)
				if at := r.store.Get("sales").Positions(testTopic).Partitions; produced != nil || waited != nil || at[partition].Accepted != sent {
					t.Errorf("after %d records: %+v, errors %v and %v", sent, at[partition], produced, waited)
					return
				}
			}
		})
	}
	callers.Wait()
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// The first records do not shrink, so fetches are large when the others come.
func TestMemoryIsBoundedWhenBatchesSuddenlyShrinkAThousandfold(t *testing.T) {
	const dense, sparse, size = 20, 500, 900_000
	r := newRig(t, 1, "earliest")
	r.producer = r.client(kgo.ProducerBatchCompression(kgo.NoCompression()))
	padded := fmt.Appendf(nil, `{"amt":1,"padding":"%s"}`, strings.Repeat("x", size))
	for i := range dense + sparse {
		if i == dense {
			r.producer = r.client(kgo.ProducerBatchCompression(kgo.ZstdCompression()))
		}
		r.send(&kgo.Record{Value: padded})
	}
	before, most, appends := liveHeap(), int64(0), 0
	r.wrap = func(table Table) Table {
		return watchedTable{table, func() {
			if appends++; appends%4 == 0 {
				most = max(most, liveHeap()-before)
			}
		}}
	}
	r.start()
	r.wantLatest(dense + sparse)
	if most > 110<<20 {
		t.Errorf("%d MiB were in use", most>>20)
	}
}

func TestAnOversizedBatchStops(t *testing.T) {
	r := newRig(t, 1, "earliest")
	r.sell(0, 1)
	r.producer = r.client(kgo.ProducerBatchCompression(kgo.ZstdCompression()),
		kgo.ProducerBatchMaxBytes(2*maxBatchBytes), kgo.BrokerMaxWriteBytes(4*maxBatchBytes))
	r.send(&kgo.Record{Value: make([]byte, maxBatchBytes)})
	// The row before the batch is held up, and a skip must not take it along.
	flaky := new(flakyTable)
	flaky.broken.Store(true)
	r.wrap = func(table Table) Table { flaky.Table = table; return flaky }
	r.start()
	r.wantStop("the batch of offset 1 is larger than the limit")
	r.eventually("the failure", func() bool { p := r.source.State().Problem; return p != nil && p.Code == fault.IO })
	r.wantFault(r.resume(Consent{SkipGap: true}), fault.IO, "the disk is full")
	r.must(r.source.Pause(r.ctx()))
	flaky.broken.Store(false)
	_ = r.resume(Consent{SkipGap: true}) // it may meet the batch again before it returns
	r.wantStop("larger than the limit")
	r.eventually("the row before it", func() bool { return r.sum() == 1 })
	r.sell(0, 2)
	r.must(r.resume(Consent{SkipGap: true}))
	r.wantLatest(3)
	r.wantGaps(coord.Gap{From: 1, To: 2, Cause: coord.Oversized})
}
