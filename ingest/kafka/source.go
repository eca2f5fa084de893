// Package kafka feeds a cube from its topics, so that every committed record
// counts once.
//
// The table keeps the offsets, so the source joins no consumer group. Four loops
// run: the surveyor asks the brokers which partitions exist and where they end,
// the consumer moves records through an ingest.Pipeline, the prober finds the
// offsets for which no record will ever come, and the reporter copies the offsets
// to a group for the sake of lag tools. An operator's command ends all four, changes
// the table's positions, and starts them again from there.
package kafka

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"livecube/coord"
	"livecube/cubing/model"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/internal/secret"
	"livecube/segments"
)

// Table is what a Source needs of a segments.Table.
type Table interface {
	Cube() *model.Cube
	Positions(topic string) segments.Positions
	StartPartitions(ctx context.Context, topic, topicID string, offsets map[int32]int64) error
	Paused() bool
	SetPaused(ctx context.Context, paused bool) error
	Skip(ctx context.Context, topic string, gaps []coord.Gap, restart bool) error
	Encode(ctx context.Context, rows *vector.Batch, rejects []segments.Reject) (*segments.Chunk, error)
	Append(ctx context.Context, chunk *segments.Chunk, ranges []coord.Range) error
	SetBacklog(behind bool)
	MayHaveServedMore() bool
	Replayed()
}

// Source reads a cube's topics into its table. Its methods are goroutine-safe.
type Source struct {
	table   Table
	config  *model.Source
	secrets secret.Reader
	log     *slog.Logger
	topics  []*topic // in order of name

	// operating is held to start or end the loops, and is taken before mu.
	operating sync.Mutex
	// clients is nil while the loops are not running.
	*clients
	stop    context.CancelFunc
	running sync.WaitGroup
	// surveyNow and probeNow wake their loops.
	surveyNow, probeNow chan struct{}

	// replaying and stopped repeat what mu guards, for the sake of queries.
	replaying, stopped atomic.Bool

	mu sync.Mutex
	// changed is closed and replaced whenever a topic or anything below changes.
	changed chan struct{}
	// surveysBegun and surveysDone number surveys, failed ones too.
	surveysBegun, surveysDone uint64
	behind, closed            bool

	// The problems of the source as a whole. Only the last two pass by themselves.
	fatal, paused, tableProblem, registryProblem *fault.Error
	// lastLogged is the message of the last partition's problem in the log.
	lastLogged string
}

// Start begins to read the topics of the table's cube from where the table has
// got to. It returns at once; whatever goes wrong shows in State.
func Start(table Table, secrets secret.Reader, log *slog.Logger) *Source {
	s := &Source{
		table:     table,
		config:    table.Cube().Source,
		secrets:   secrets,
		log:       log.With("table", table.Cube().Name),
		surveyNow: make(chan struct{}, 1),
		probeNow:  make(chan struct{}, 1),
		changed:   make(chan struct{}),
	}
	for _, name := range s.config.Topics {
		s.topics = append(s.topics, &topic{name: name, incarnation: unrecorded, partitions: map[int32]*partition{}})
	}
	s.replaying.Store(table.MayHaveServedMore())
	s.startLoops()
	return s
}

func (s *Source) startLoops() {
	s.update(func() {
		s.fatal, s.paused, s.tableProblem = nil, nil, nil
		if name := s.table.Cube().Name; s.table.Paused() {
			s.paused = fault.New(fault.WrongState, "cube %q is paused", name).WithHint("To go on reading, run `livecube resume %s`.", name)
		}
		for _, t := range s.topics {
			t.rewind(s.table.Positions(t.name))
		}
	})
	var err error
	if s.clients, err = connect(s.config, s.secrets); err != nil {
		s.halt(fault.New(fault.InvalidDefinition, "cannot use the Kafka brokers %v: %w", s.config.Brokers, err))
		return
	}
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.running.Go(func() { s.surveyLoop(ctx) })
	s.running.Go(func() { s.probeLoop(ctx) })
	s.running.Go(func() { s.reportLoop(ctx) })
	s.running.Go(func() {
		if err := s.consume(ctx); ctx.Err() == nil {
			s.halt(fault.From(err).WithHint("To try again, run `livecube resume %s`.", s.table.Cube().Name))
			stop()
		}
	})
}

// endLoops drops what has been fetched but not appended.
func (s *Source) endLoops() {
	if s.clients != nil {
		s.stop()
		s.running.Wait()
		s.disconnect()
		s.clients = nil
	}
}

// Close stops reading. Once it returns, the source no longer uses the table.
func (s *Source) Close() {
	s.update(func() { s.closed = true })
	s.operating.Lock()
	defer s.operating.Unlock()
	s.endLoops()
}

// halt reports that nothing is being read.
func (s *Source) halt(problem *fault.Error) {
	s.log.Error("the Kafka source has stopped", "problem", problem)
	s.update(func() { s.fatal = problem })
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
