package node

import (
	"context"
	"log/slog"
	"sync"

	"livecube/ingest/kafka"
	"livecube/internal/fault"
	"livecube/internal/secret"
	"livecube/segments"
	"livecube/serving/api"
)

// sources runs the Kafka source of each table that has one.
type sources struct {
	secrets secret.Reader
	log     *slog.Logger
	mu      sync.RWMutex
	running map[*segments.Table]*kafka.Source
}

func newSources(secrets secret.Reader, log *slog.Logger) *sources {
	return &sources{secrets: secrets, log: log, running: map[*segments.Table]*kafka.Source{}}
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
		s.running[table] = kafka.Start(table, s.secrets, s.log)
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

func (b *backend) Pause(ctx context.Context, name string) error {
	source, err := b.source(name)
	if err != nil {
		return err
	}
	return source.Pause(ctx)
}

func (b *backend) Resume(ctx context.Context, name string, accepted api.Resume) error {
	source, err := b.source(name)
	if err != nil {
		return err
	}
	return source.Resume(ctx, kafka.Consent(accepted))
}

func (b *backend) source(name string) (*kafka.Source, error) {
	table, err := b.state.Store.Table(name)
	if err != nil {
		return nil, err
	}
	if source := b.sources.of(table); source != nil {
		return source, nil
	}
	return nil, fault.New(fault.WrongObjectType, "cube %q has no Kafka source", name)
}
