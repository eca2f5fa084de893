// Package engine takes a query through all its steps, for every front end:
// binding, planning, waiting for the sources, a snapshot, and the run.
package engine

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"livecube/cubing/calendar"
	"livecube/cubing/model"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/internal/memory"
	"livecube/internal/parallel"
	"livecube/serving/api"
	"livecube/serving/exec"
	"livecube/serving/sql"
	"livecube/serving/system"
)

// Engine answers queries. It is safe for concurrent use.
type Engine struct {
	Node system.Node
	// Zone is for queries that name none.
	Zone    *calendar.Zone
	Timeout time.Duration
	Memory  *memory.Pool
}

// Query runs one statement and writes its result.
func (e *Engine) Query(ctx context.Context, query api.Query, result api.ResultWriter) (api.Stats, error) {
	started, timeout := time.Now(), e.Timeout
	if query.TimeoutMS > 0 && query.TimeoutMS < timeout.Milliseconds() {
		timeout = time.Duration(query.TimeoutMS) * time.Millisecond
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	stats := api.Stats{QueryID: fmt.Sprintf("%016x", rand.Uint64())}
	err := parallel.Guarded(func() error { return e.run(ctx, query, result, &stats) })
	stats.ElapsedMS = float64(time.Since(started).Microseconds()) / 1000
	switch {
	case err == nil || ctx.Err() == nil:
		return stats, err
	case time.Since(started) >= timeout:
		return stats, fault.New(fault.Canceled, "canceling statement due to statement timeout after %s", timeout).
			WithHint("Narrow the query, add a cuboid that covers it, or raise the time-out.")
	}
	return stats, fault.New(fault.Canceled, "canceling statement: %w", context.Cause(ctx))
}

func (e *Engine) run(ctx context.Context, query api.Query, result api.ResultWriter, stats *api.Stats) error {
	tables := &catalog{node: e.Node}
	session, err := e.session(query, tables)
	if err != nil {
		return err
	}
	statement, err := sql.Bind(ctx, query.SQL, session)
	if err != nil {
		return err
	}
	if stats.Behind, err = tables.await(ctx, query.Consistency); err != nil {
		return err
	}
	snapshot, err := e.Node.Store.Snapshot(tables.cubes...)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	account := e.Memory.NewAccount()
	defer account.Close()

	execution, err := exec.Prepare(ctx, statement.Query, exec.Env{
		View:       func(cube *model.Cube) exec.View { return snapshot.Views[tables.index(cube)] },
		Account:    account,
		DetailOnly: query.Cuboids != nil && !*query.Cuboids,
	})
	if err != nil {
		return err
	}
	defer func() {
		read := execution.Stats()
		stats.Cuboids, stats.Cells, stats.DetailRows = read.Cuboids, read.Cells, read.DetailRows
	}()
	if statement.Explain {
		return explain(ctx, execution, statement, session.Zone, result)
	}
	types := make([]vector.Type, len(statement.Outputs))
	for i, output := range statement.Outputs {
		types[i] = output.Type
	}
	if err := result.Begin(statement.Names, types, session.Zone); err != nil {
		return err
	}
	return execution.Run(ctx, result.Write)
}

func (e *Engine) session(query api.Query, tables sql.Catalog) (session sql.Session, err error) {
	session = sql.Session{Catalog: tables, Zone: e.Zone, Now: time.Now().UnixMicro()}
	if query.Zone != "" {
		if session.Zone, err = calendar.LoadZone(query.Zone); err != nil {
			return session, err
		}
	}
	session.Params, err = parameters(query.Params)
	return session, err
}

func explain(ctx context.Context, execution *exec.Execution, statement *sql.Statement, zone *calendar.Zone, result api.ResultWriter) error {
	lines := execution.Explain()
	if statement.Verbose {
		rules := slices.Compact(slices.Sorted(slices.Values(execution.Rules)))
		lines = append(lines, "Rules: "+strings.Join(rules, ", "))
	}
	if statement.Analyze {
		rows, started := 0, time.Now()
		err := execution.Run(ctx, func(batch *vector.Batch) error {
			rows += batch.Len
			return nil
		})
		if err != nil {
			return err
		}
		lines = append(lines, fmt.Sprintf("Ran in %.3f ms and gave %d rows", time.Since(started).Seconds()*1000, rows))
	}
	if err := result.Begin([]string{"QUERY PLAN"}, []vector.Type{vector.Text.Type()}, zone); err != nil {
		return err
	}
	return result.Write(&vector.Batch{Len: len(lines), Cols: []*vector.Vector{vector.OfText(lines...)}})
}
