package kafka

import (
	"errors"
	"math/bits"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// pollBytes is the memory that the records of one poll are meant to take:
	// two full tasks. As much again is being fetched meanwhile.
	pollBytes = 12 << 20
	// maxPollBytes is where decompression is put off until the next poll.
	maxPollBytes = 2 * pollBytes
	// maxBatchBytes bounds one batch once it is decompressed. Brokers take
	// batches of 1 MiB by default, and JSON rarely shrinks twentyfold.
	maxBatchBytes = 128 << 20
	// A fetch asks one broker for this many compressed bytes. The first batch is
	// returned whatever its size.
	minFetchBytes, maxFetchBytes = 16 << 10, 8 << 20

	recordOverhead = int(unsafe.Sizeof(kgo.Record{}) + unsafe.Sizeof(&kgo.Record{}))
)

// errOverBudget makes the client end a fetch before a batch, and ask for that
// batch again.
var errOverBudget = errors.New("too much is waiting to be polled")

// meter bounds the memory of what has been fetched but not polled. Kafka's own
// limits count compressed bytes, so they are steered by how much the last
// batches grew; if the next ones grow far more, decompression stops short.
type meter struct {
	kgo.Decompressor
	pools   *pools
	brokers atomic.Int64
	// wire and held are the batches' bytes since the last poll, as they were
	// sent and as they are in memory.
	wire, held atomic.Int64
}

// Decompress implements kgo.Decompressor.
func (m *meter) Decompress(src []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if m.held.Load() > maxPollBytes {
		return nil, errOverBudget
	}
	out, err := m.Decompressor.Decompress(src, codec)
	if err == nil {
		m.pools.grew(len(src), len(out))
		m.held.Add(int64(cap(out)))
	}
	return out, err
}

// OnFetchBatchRead implements kgo.HookFetchBatchRead.
func (m *meter) OnFetchBatchRead(_ kgo.BrokerMetadata, _ string, _ int32, batch kgo.FetchBatchMetrics) {
	m.count(batch)
}

func (m *meter) count(batch kgo.FetchBatchMetrics) {
	if batch.NumRecords > 0 { // else it may have been put off
		m.wire.Add(int64(batch.CompressedBytes))
		m.held.Add(int64(batch.CompressedBytes + batch.NumRecords*recordOverhead))
	}
}

// polled starts a new budget, and fits the size of the next fetches to it.
func (m *meter) polled(client *kgo.Client) {
	wire, held := m.wire.Swap(0), m.held.Swap(0)
	if wire == 0 || held == 0 {
		return
	}
	share := pollBytes * wire / held / max(1, m.brokers.Load())
	client.UpdateFetchMaxBytes(int32(min(max(share, minFetchBytes), maxFetchBytes)), maxFetchBytes)
}

// growthUnit is the denominator of pools.growth.
const growthUnit = 256

// pools lends the client the memory of records and of decompressed batches,
// which comes back when the last record of a batch is recycled.
type pools struct {
	bytes   slicePool[byte]
	records slicePool[kgo.Record]
	// growth is the most that recent batches grew when decompressed.
	growth atomic.Int64
}

// grew notes the sizes of a batch. An earlier, higher growth fades slowly, since
// a small batch between large ones grows less than they do.
func (p *pools) grew(compressed, size int) {
	before := p.growth.Load()
	p.growth.Store(max(int64(size*growthUnit/max(1, compressed)), before-before/32))
}

// GetDecompressBytes implements kgo.PoolDecompressBytes. A guess that is too
// small only costs an allocation.
func (p *pools) GetDecompressBytes(compressed []byte, _ kgo.CompressionCodecType) []byte {
	guess := len(compressed) * int(p.growth.Load()) / growthUnit
	return p.bytes.get(min(guess+guess/32, pollBytes))
}

// PutDecompressBytes implements kgo.PoolDecompressBytes.
func (p *pools) PutDecompressBytes(b []byte) { p.bytes.put(b) }

// GetRecords implements kgo.PoolRecords.
func (p *pools) GetRecords(n int) []kgo.Record { return p.records.get(n) }

// PutRecords implements kgo.PoolRecords.
func (p *pools) PutRecords(records []kgo.Record) { p.records.put(records) }

// slicePool keeps slices by their capacity, in powers of two. The client clears
// all of a slice that it returns, so a small batch must not get a large one.
type slicePool[T any] [bits.UintSize]sync.Pool

func (p *slicePool[T]) get(n int) []T {
	class := bits.Len(uint(max(n, 1) - 1))
	if s, ok := p[class].Get().(*[]T); ok {
		return *s
	}
	return make([]T, 0, 1<<class)
}

func (p *slicePool[T]) put(s []T) {
	if cap(s) > 0 {
		class := bits.Len(uint(cap(s))) - 1
		s = s[: 0 : 1<<class]
		p[class].Put(&s)
	}
}
