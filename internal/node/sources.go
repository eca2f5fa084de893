package node

import (
	"context"
	"log/slog"
	"sync"

	"livecube/ingest/kafka"
	"livecube/segments"
)

// sources runs the Kafka source of each table that has one.
type sources struct {
	log     *slog.Logger
	mu      sync.RWMutex
	running map[*segments.Table]*kafka.Source
}

func newSources(log *slog.Logger) *sources {
	return &sources{log: log, running: map[*segments.Table]*kafka.Source{}}
}

// of returns nil for a table with no source.
func (s *sources) of(table *segments.Table) *kafka.Source {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.running[table]
}

func (s *sources) start(table *segments.Table) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if table.Cube().Source != nil && s.running[table] == nil {
		s.running[table] = kafka.Start(table, s.log.With("table", table.Cube().Name))
	}
}

func (s *sources) stop(table *segments.Table) {
	s.mu.Lock()
	source := s.running[table]
	delete(s.running, table)
	s.mu.Unlock()
	if source != nil {
		source.Close()
	}
}

func (s *sources) close(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var closing sync.WaitGroup
	for _, source := range s.running {
		closing.Go(source.Close)
	}
	closing.Wait()
	return nil
}
