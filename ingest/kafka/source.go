// Package kafka feeds a cube from a topic, so that every committed record
// counts once.
//
// The table keeps the offsets, so there is no consumer group. Three loops run:
// the surveyor asks the brokers which partitions exist and where they end, the
// consumer moves records through an ingest.Pipeline, and the prober finds the
// offsets for which no record will ever come.
package kafka

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"livecube/coord"
	"livecube/cubing/model"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/segments"
)

// Table is what a Source needs of a segments.Table.
type Table interface {
	Cube() *model.Cube
	Positions(topic string) segments.Positions
	StartPartitions(ctx context.Context, topic, topicID string, offsets map[int32]int64) error
	Encode(ctx context.Context, rows *vector.Batch, rejects []segments.Reject) (*segments.Chunk, error)
	Append(ctx context.Context, chunk *segments.Chunk, ranges []coord.Range) error
	SetBacklog(behind bool)
	MayHaveServedMore() bool
	Replayed()
}

// Source reads one topic into one table. Its methods are goroutine-safe.
type Source struct {
	table  Table
	config *model.Source
	log    *slog.Logger

	// consumer only fetches. All other requests go through admin, so that none
	// queues behind a fetch that is waiting for records.
	consumer, admin *kgo.Client
	meter           *meter

	stop    context.CancelFunc
	running sync.WaitGroup
	// surveyNow and probeNow wake their loops.
	surveyNow, probeNow chan struct{}

	// replaying and stopped repeat what mu guards, for the sake of queries.
	replaying, stopped atomic.Bool

	mu sync.Mutex
	// changed is closed and replaced whenever anything below changes.
	changed    chan struct{}
	partitions map[int32]*partition
	// knownID is the id of the topic that the table has read, and topic what the
	// last survey found.
	knownID string
	topic   layout
	// surveysBegun and surveysDone count surveys, failed ones too.
	surveysBegun, surveysDone uint64
	// topicAbsent says that the topic was missing when the source last looked,
	// and has never been read.
	topicAbsent bool
	// replayTo holds the ends that the first good survey found, while replaying.
	replayTo map[int32]int64
	behind   bool
	closed   bool

	// The problems of the source as a whole. Only fatal is permanent.
	fatal, surveyProblem, tableProblem *fault.Error
	// lastLogged is the message of the last partition's problem in the log.
	lastLogged string
}

// Start begins to read the topic of the table's cube from where the table has
// got to. It returns at once; whatever goes wrong shows in State.
func Start(table Table, log *slog.Logger) *Source {
	cube := table.Cube()
	ctx, stop := context.WithCancel(context.Background())
	s := &Source{
		table:      table,
		config:     cube.Source,
		log:        log.With("table", cube.Name, "topic", cube.Source.Topic),
		stop:       stop,
		surveyNow:  make(chan struct{}, 1),
		probeNow:   make(chan struct{}, 1),
		changed:    make(chan struct{}),
		partitions: map[int32]*partition{},
	}
	s.replaying.Store(table.MayHaveServedMore())
	s.adoptPositions()
	if err := s.connect(); err != nil {
		s.halt(fault.New(fault.InvalidDefinition, "cannot use the Kafka brokers %v: %w", s.config.Brokers, err))
		return s
	}
	s.running.Go(func() { s.surveyLoop(ctx) })
	s.running.Go(func() { s.probeLoop(ctx) })
	s.running.Go(func() {
		if err := s.consume(ctx); ctx.Err() == nil {
			s.halt(fault.From(err))
		}
	})
	return s
}

const (
	// fetchWait is how long a broker may hold a fetch that has nothing to return.
	// It does not delay records, but a new partition waits that long for its
	// first fetch.
	fetchWait = 100 * time.Millisecond
	// adminRetries is low so that a request fails with its cause, not with its
	// deadline. The surveyor tries again anyway.
	adminRetries = 2
	adminBackoff = 50 * time.Millisecond
)

func (s *Source) connect() (err error) {
	pools := new(pools)
	shared := []kgo.Opt{kgo.SeedBrokers(s.config.Brokers...), kgo.ClientID("livecube"), kgo.DisableClientMetrics()}
	s.admin, err = kgo.NewClient(append([]kgo.Opt{
		kgo.RequestRetries(adminRetries),
		kgo.RetryBackoffFn(func(int) time.Duration { return adminBackoff }),
		kgo.WithPools(pools),
		kgo.MaxDecompressBatchBytes(maxBatchBytes),
	}, shared...)...)
	if err != nil {
		return err
	}
	s.meter = &meter{Decompressor: s.boundedDecompressor(), pools: pools}
	s.consumer, err = kgo.NewClient(append([]kgo.Opt{
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchMaxWait(fetchWait),
		kgo.FetchMaxBytes(minFetchBytes),
		kgo.FetchMaxPartitionBytes(maxFetchBytes),
		kgo.MetadataMinAge(surveyEvery), // follows a leader that has moved
		kgo.WithPools(pools),
		kgo.WithDecompressor(s.meter),
		kgo.WithHooks(s.meter),
	}, shared...)...)
	if err != nil {
		s.admin.Close()
	}
	return err
}

// boundedDecompressor returns franz-go's decompressor with its limit on a
// batch, which only a client can set.
func (s *Source) boundedDecompressor() kgo.Decompressor {
	return s.admin.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
}

// Close stops reading. Once it returns, the source no longer uses the table.
func (s *Source) Close() {
	s.update(func() { s.closed = true })
	s.stop()
	s.running.Wait()
	if s.consumer != nil {
		s.consumer.Close()
		s.admin.Close()
	}
}

// halt stops every partition for good.
func (s *Source) halt(problem *fault.Error) {
	s.log.Error("the Kafka source has stopped", "problem", problem)
	s.update(func() {
		s.fatal = problem
		for _, p := range s.partitions {
			p.problem, p.stopped = problem, true
		}
	})
	if s.consumer != nil {
		s.consumer.PurgeTopicsFromConsuming(s.config.Topic)
	}
}

// wake asks a loop for another round, unless one is already due.
func wake(loop chan<- struct{}) {
	select {
	case loop <- struct{}{}:
	default:
	}
}

// sleep waits for a time or for a wake, which may be nil.
func sleep(ctx context.Context, d time.Duration, woken <-chan struct{}) error {
	select {
	case <-time.After(d):
	case <-woken:
	case <-ctx.Done():
	}
	return ctx.Err()
}
