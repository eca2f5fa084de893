// Package exec runs plans. Operators push batches up to their consumer from all
// cores at once; those that need all their input first collect it by worker.
package exec

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"livecube/cubing/cuboid"
	"livecube/cubing/expr"
	"livecube/cubing/model"
	"livecube/cubing/vector"
	"livecube/internal/memory"
	"livecube/internal/parallel"
	"livecube/serving/plan"
)

// Env is what a plan runs against.
type Env struct {
	// View gives a cube's events in the query's snapshot.
	View       func(*model.Cube) View
	Account    *memory.Account
	DetailOnly bool
}

// View is a cube's events at one moment.
type View interface {
	Segments() []*cuboid.Segment
	// LookUp is cuboid.Query.LookUp.
	LookUp(column int, values *vector.Vector) []uint32
}

// sink takes a batch that lives, like the arena's loans, until it returns. Calls
// with one worker number, which is below parallel.Cores, never overlap. Rows
// that have an order come from one worker, in that order.
type sink func(worker int, batch *vector.Batch, arena *vector.Arena) error

// Execution is one run of a query.
type Execution struct {
	env     Env
	query   *plan.Query
	scans   map[*plan.Scan]*cuboid.Scan
	commons map[*plan.Common]*vector.Batch
	// peeked are the plans that the optimiser ran, and Rules those that it applied.
	peeked []plan.Node
	Rules  []string
}

// Prepare optimises a query, and chooses what each scan reads.
func Prepare(ctx context.Context, query *plan.Query, env Env) (*Execution, error) {
	x := &Execution{env: env, query: query, scans: map[*plan.Scan]*cuboid.Scan{}, commons: map[*plan.Common]*vector.Batch{}}
	x.Rules = query.Optimise(planning{x, ctx}, !env.DetailOnly)
	return x, x.prepareAll(ctx, query.Root)
}

// planning is what the optimiser sees of an execution.
type planning struct {
	*Execution
	ctx context.Context
}

func (p planning) Rows(root plan.Node, cols []*expr.Expr) (*vector.Batch, error) {
	if err := p.prepareAll(p.ctx, root); err != nil {
		return nil, err
	}
	p.peeked = append(p.peeked, root)
	return p.collect(p.ctx, root, cols)
}

func (p planning) Times(cube *model.Cube) cuboid.Span {
	times := cuboid.Span{First: math.MaxInt64, Last: math.MinInt64}
	for _, segment := range p.env.View(cube).Segments() {
		times = times.Join(segment.Times())
	}
	return times
}

func (x *Execution) prepareAll(ctx context.Context, root plan.Node) error {
	for _, c := range plan.Commons(root) {
		if x.commons[c] == nil {
			if err := x.prepareScans(ctx, c.Root); err != nil {
				return err
			}
		}
	}
	if err := x.prepareScans(ctx, root); err != nil {
		return err
	}
	return context.Cause(ctx)
}

// Run hands emit the result, one batch at a time, with a column for each output.
func (x *Execution) Run(ctx context.Context, emit func(*vector.Batch) error) error {
	var mu sync.Mutex
	return x.run(ctx, x.query.Root, func(_ int, batch *vector.Batch, _ *vector.Arena) error {
		out := picked(batch, x.query.Outputs)
		for i, column := range out.Cols {
			if column.IsIDs() { // one by one, each id would wait for memory
				out.Cols[i] = column.Flatten(nil)
			}
		}
		mu.Lock()
		defer mu.Unlock()
		return emit(out)
	})
}

// run hands emit a node's rows, in batches that are not empty.
func (x *Execution) run(ctx context.Context, node plan.Node, emit sink) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	return x.operate(ctx, node, func(worker int, batch *vector.Batch, arena *vector.Arena) error {
		const bytesPerColumn = 8
		return x.holding(ctx, arena.Uncounted()+bytesPerColumn*len(batch.Cols), func() error { return emit(worker, batch, arena) })
	})
}

// holding charges for a batch while the operators above work on it. Each of them
// may make another, so in a deep plan they add up.
func (x *Execution) holding(ctx context.Context, bytes int, work func() error) error {
	meter := memory.Meter{Account: x.env.Account}
	defer meter.Release()
	if err := cmp.Or(meter.Set(bytes), ctx.Err()); err != nil {
		return err
	}
	return work()
}

func (x *Execution) operate(ctx context.Context, node plan.Node, emit sink) error {
	switch n := node.(type) {
	case *plan.Scan:
		return x.scan(ctx, n, emit)
	case *plan.Virtual:
		return x.virtual(ctx, n, emit)
	case *plan.Literal:
		return x.literal(ctx, n, emit)
	case *plan.Filter:
		return x.filter(ctx, n, emit)
	case *plan.Project:
		return x.project(ctx, n, emit)
	case *plan.Aggregate:
		return x.aggregate(ctx, n, emit)
	case *plan.Sort:
		return x.sort(ctx, n, emit)
	case *plan.Window:
		return x.window(ctx, n, emit)
	case *plan.Expand:
		return x.expand(ctx, n, emit)
	case *plan.Join:
		return x.join(ctx, n, emit)
	case *plan.Union:
		return x.union(ctx, n, emit)
	case *plan.Shared:
		return x.shared(ctx, n, emit)
	case *plan.Unpack:
		return x.unpack(ctx, n, emit)
	case *plan.ByID:
		return x.byID(ctx, n, emit)
	case *plan.Limit:
		return x.limit(ctx, n, emit)
	}
	panic(fmt.Sprintf("exec: no operator for %T", node))
}

// batch returns a batch in which cols have the given values.
func (x *Execution) batch(rows int, cols []*expr.Expr, values []*vector.Vector) *vector.Batch {
	batch := &vector.Batch{Len: rows, Cols: make([]*vector.Vector, x.query.Width)}
	for i, col := range cols {
		batch.Cols[col.Index] = values[i]
	}
	return batch
}

// picked returns a batch of just some columns, in order.
func picked(batch *vector.Batch, cols []*expr.Expr) *vector.Batch {
	out := &vector.Batch{Len: batch.Len, Cols: make([]*vector.Vector, len(cols))}
	for i, col := range cols {
		out.Cols[i] = batch.Cols[col.Index]
	}
	return out
}

// serve emits rows that an operator holds: in the given order from one worker,
// or if order is nil from all.
func serve(ctx context.Context, rows *vector.Batch, order []uint32, emit sink) error {
	n, workers := rows.Len, parallel.Cores()
	if order != nil {
		n, workers = len(order), 1
	}
	return parallel.Each(ctx, (n+cuboid.BatchRows-1)/cuboid.BatchRows, workers, func(worker, task int) error {
		arena := vector.BorrowArena().Until(ctx)
		defer arena.Return()
		from, to := task*cuboid.BatchRows, min((task+1)*cuboid.BatchRows, n)
		if order != nil {
			return emit(worker, rows.Take(order[from:to], arena), arena)
		}
		return emit(worker, rows.Slice(from, to), arena)
	})
}

// Stats is what a query's scans read.
type Stats struct {
	Cuboids           []string
	Cells, DetailRows int64
}

// Stats sums up the scans.
func (x *Execution) Stats() Stats {
	stats := Stats{Cuboids: []string{}}
	for node, scan := range x.scans {
		cells, detailRows := scan.Read()
		stats.Cells, stats.DetailRows = stats.Cells+cells, stats.DetailRows+detailRows
		for _, use := range scan.Uses() {
			if use.Shape != nil {
				stats.Cuboids = append(stats.Cuboids, node.Cube.ShapeName(*use.Shape))
			}
		}
	}
	slices.Sort(stats.Cuboids)
	stats.Cuboids = slices.Compact(stats.Cuboids)
	return stats
}

// Explain shows the plan, with what each scan reads and why.
func (x *Execution) Explain() []string {
	notes := func(node plan.Node) []string {
		if scan, ok := node.(*plan.Scan); ok && x.scans[scan] != nil {
			return x.scans[scan].Explain()
		}
		return nil
	}
	lines := plan.Explain(x.query.Root, notes)
	for _, root := range x.peeked {
		lines = append(lines, "While planning:")
		for _, line := range plan.Explain(root, notes) {
			lines = append(lines, "  "+line)
		}
	}
	return lines
}
