package node

import (
	"context"
	"io"
	"runtime/metrics"
	"sync"
	"time"

	"livecube/cubing/calendar"
	"livecube/ingest/upload"
	"livecube/internal/memory"
	"livecube/segments"
	"livecube/serving/api"
	"livecube/serving/engine"
	"livecube/serving/system"
)

// backend does what the front ends are asked to.
type backend struct {
	engine.Engine
	state   system.Node
	sources *sources
	zone    *calendar.Zone
	budget  *memory.Budget
	version string
	started time.Time
	// defining keeps a table and its source in step.
	defining sync.Mutex

	uploadLimits upload.Limits
	spoolDir     string
}

func (b *backend) Tables(context.Context) ([]api.Table, error) {
	tables := []api.Table{}
	err := b.state.EachView(func(view *segments.View) error {
		tables = append(tables, b.state.Describe(view))
		return nil
	})
	return tables, err
}

func (b *backend) Table(_ context.Context, name string) (described api.Table, err error) {
	table, err := b.state.Store.Table(name)
	if err != nil {
		return described, err
	}
	err = b.state.View(table, func(view *segments.View) error {
		described = b.state.Describe(view)
		return nil
	})
	return described, err
}

func (b *backend) Status(ctx context.Context) (api.Status, error) {
	held := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(held)
	self := api.Node{
		ID: name, Role: "leader", Version: b.version, Started: b.started, Ready: b.Ready() == nil,
		MemoryUsed: int64(held[0].Value.Uint64() - held[1].Value.Uint64()), MemoryLimit: b.budget.Limit,
	}
	tables, err := b.Tables(ctx)
	return api.Status{Nodes: []api.Node{self}, Tables: tables}, err
}

// startPatience is how long Apply waits for a source to find its start offsets,
// so that `start: latest` means the moment of the reply.
const startPatience = 3 * time.Second

func (b *backend) Apply(ctx context.Context, name string, file []byte, dryRun bool) (api.Applied, error) {
	b.defining.Lock()
	defer b.defining.Unlock()
	cube, isNew, err := b.state.Store.Define(ctx, name, file, b.zone, true)
	if err == nil && isNew {
		err = b.sources.secrets.Check(cube.Secrets...)
	}
	if err == nil && isNew && !dryRun {
		_, _, err = b.state.Store.Define(ctx, name, file, b.zone, false)
	}
	if err != nil {
		return api.Applied{}, err
	}
	applied := api.Applied{Result: "unchanged"}
	if isNew {
		applied.Result = "created"
		if dryRun {
			applied.Table = system.DescribeCube(cube, string(file))
			return applied, nil
		}
	}
	// Even if it is unchanged: an earlier call may have created it and then failed.
	if err := b.startSource(ctx, name); err != nil {
		return api.Applied{}, err
	}
	applied.Table, err = b.Table(ctx, name)
	return applied, err
}

func (b *backend) startSource(ctx context.Context, name string) error {
	table, err := b.state.Store.Table(name)
	if err != nil || b.sources.of(table) != nil {
		return err
	}
	b.sources.start(table)
	if source := b.sources.of(table); source != nil {
		ctx, cancel := context.WithTimeout(ctx, startPatience)
		defer cancel()
		_ = source.WaitStarted(ctx) // the reply lists a failure among the table's problems
	}
	return nil
}

func (b *backend) Drop(_ context.Context, name string) error {
	b.defining.Lock()
	defer b.defining.Unlock()
	table, err := b.state.Store.Table(name)
	if err != nil {
		return err
	}
	b.sources.stop(table)
	if err = b.state.Store.Drop(table); err != nil {
		b.sources.start(table)
	}
	return err
}

func (b *backend) Upload(ctx context.Context, name string, body io.Reader, options upload.Options) (api.Uploaded, error) {
	table, err := b.state.Store.Table(name)
	if err != nil {
		return api.Uploaded{}, err
	}
	var warnings []string
	options.Limits, options.SpoolDir = b.uploadLimits, b.spoolDir
	options.Warn = func(warning string) { warnings = append(warnings, warning) }
	counts, err := upload.Load(ctx, table, body, options)
	return api.Uploaded{Accepted: counts.Accepted, Rejected: counts.Rejected, Warnings: warnings}, err
}

func (b *backend) Seal(ctx context.Context, name string) error {
	return b.flush(ctx, name, (*segments.Table).Seal)
}

func (b *backend) Compact(ctx context.Context, name string) error {
	return b.flush(ctx, name, (*segments.Table).Compact)
}

// flush reads a table's source to its present end, and then moves its rows down.
// A source that is stopped or unreachable does not hold up what has been read;
// the table's problems show it.
func (b *backend) flush(ctx context.Context, name string, move func(*segments.Table, context.Context) error) error {
	table, err := b.state.Store.Table(name)
	if err != nil {
		return err
	}
	if source := b.sources.of(table); source != nil {
		_ = source.WaitLatest(ctx)
	}
	return move(table, ctx)
}

func (b *backend) Ready() error {
	for _, table := range b.state.Store.Tables() {
		if source := b.sources.of(table); source != nil {
			if err := source.Ready(); err != nil {
				return err
			}
		}
	}
	return nil
}
