package exec

import (
	"context"
	"slices"

	"livecube/cubing/cuboid"
	"livecube/cubing/dict"
	"livecube/cubing/expr"
	"livecube/cubing/sorting"
	"livecube/cubing/vector"
	"livecube/internal/memory"
	"livecube/internal/parallel"
	"livecube/internal/radix"
	"livecube/serving/plan"
)

const (
	// paneRows is the fewest rows worth a task of their own.
	paneRows = 2 * cuboid.BatchRows
	// paneBytesPerRow covers sorting a pane, and later its runs and frames.
	paneBytesPerRow = sorting.BytesPerRow + 8
)

// window buffers rows with their keys as extra columns, and groups them by
// partition. All cores then sort, compute and emit panes of whole partitions.
func (x *Execution) window(ctx context.Context, n *plan.Window, emit sink) error {
	exprs := slices.Clone(n.PartitionBy)
	for _, key := range n.OrderBy {
		exprs = append(exprs, key.Expr)
	}
	// A key that is a column needs no copy.
	var computed []*expr.Expr
	places := make([]int, len(exprs))
	for i, e := range exprs {
		if places[i] = e.Index; e.Op != expr.OpColumn {
			places[i], computed = x.query.Width+len(computed), append(computed, e)
		}
	}
	all := x.newBuffers()
	defer all.release()
	err := x.run(ctx, n.Input, func(worker int, batch *vector.Batch, arena *vector.Arena) error {
		keys, err := expr.EvalAll(computed, batch, arena)
		if err != nil {
			return err
		}
		return all[worker].add(&vector.Batch{Len: batch.Len, Cols: slices.Concat(batch.Cols, keys)})
	})
	if err != nil {
		return err
	}
	held, err := all.joined()
	if err != nil || held.rows.Len == 0 {
		return err
	}
	keys := make([]*vector.Vector, len(places))
	for i, place := range places {
		keys[i] = held.rows.Cols[place]
	}
	order, starts, err := partitionRows(ctx, held, keys[:len(n.PartitionBy)])
	if err != nil {
		return err
	}
	input, panes := &vector.Batch{Len: held.rows.Len, Cols: held.rows.Cols[:x.query.Width]}, cutPanes(starts)
	return parallel.Each(ctx, len(panes), parallel.Cores(), func(worker, task int) error {
		p := &pane{meter: memory.Meter{Account: x.env.Account}, orderBy: n.OrderBy, arena: vector.BorrowArena().Until(ctx)}
		defer p.release()
		if err := p.load(ctx, input, keys[len(n.PartitionBy):], order, panes[task]); err != nil {
			return err
		}
		for _, def := range n.Funcs {
			if err := p.addColumn(ctx, def); err != nil {
				return err
			}
		}
		return p.serve(ctx, worker, emit)
	})
}

// partitionRows lists the held rows by partition, and where each partition starts
// in that list. The last start is its length.
func partitionRows(ctx context.Context, held *buffer, keys []*vector.Vector) (order, starts []uint32, err error) {
	n, types := held.rows.Len, make([]vector.Type, len(keys))
	for i, key := range keys {
		types[i] = key.Type
	}
	const listBytes = 4
	if err := held.meter.Set(held.rows.Size() + 4*listBytes*n); err != nil {
		return nil, nil, err
	}
	if len(keys) == 0 {
		return radix.Sequence(n), []uint32{0, uint32(n)}, nil
	}
	partitions, groups, keyed := dict.NewGroups(types), make([]uint32, n), vector.Batch{Len: n, Cols: keys}
	for from := 0; from < n; from += cuboid.BatchRows {
		to := min(from+cuboid.BatchRows, n)
		partitions.Assign(keyed.Slice(from, to).Cols, groups[from:to])
		if err := held.meter.Set(held.rows.Size() + 4*listBytes*n + partitions.Size()); err != nil {
			return nil, nil, err
		}
		if err := context.Cause(ctx); err != nil {
			return nil, nil, err
		}
	}
	order, starts = radix.Group(radix.Sequence(n), groups, partitions.Len())
	return order, starts, held.meter.Set(held.rows.Size() + listBytes*(n+len(starts)))
}

// cutPanes divides the starts of partitions. Each part ends with the next one's first.
func cutPanes(starts []uint32) (panes [][]uint32) {
	for len(starts) > 1 {
		count, _ := slices.BinarySearch(starts[:len(starts)-1], starts[0]+paneRows)
		panes, starts = append(panes, starts[:count+1]), starts[count:]
	}
	return panes
}

// pane is some whole partitions, one after another and each in order. It serves
// one goroutine.
type pane struct {
	rows    *vector.Batch
	orderBy []plan.SortKey
	keys    []*vector.Vector
	// partitions and peers divide the rows. peers is nil until it is needed.
	partitions, peers runs

	arena *vector.Arena
	meter memory.Meter
	// held is the bytes kept to the end, to which a function adds its scratch.
	held int
}

// runs divides rows into consecutive runs: run i is rows r[i] to r[i+1].
type runs []uint32

func (r runs) all(yield func(from, to uint32) bool) {
	for i := 1; i < len(r) && yield(r[i-1], r[i]); i++ {
	}
}

func (p *pane) release() {
	p.arena.Return()
	p.meter.Release()
}

// check charges for the pane and some scratch, and notices the end of the query.
func (p *pane) check(ctx context.Context, scratch int) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	return p.meter.Set(p.held + scratch)
}

// load gathers and sorts the partitions that start at the given places in order.
func (p *pane) load(ctx context.Context, input *vector.Batch, keys []*vector.Vector, order, starts []uint32) error {
	order = order[starts[0]:starts[len(starts)-1]]
	width := len(keys)
	for _, col := range input.Cols {
		width += vector.Bit(col != nil)
	}
	const gatheredBytes = 9 // a value or a code, and a NULL mark
	p.held = len(order) * (paneBytesPerRow + gatheredBytes*width)
	if err := p.check(ctx, 0); err != nil {
		return err
	}
	p.partitions = make(runs, len(starts))
	for i, start := range starts {
		p.partitions[i] = start - starts[0]
	}
	if len(keys) > 0 {
		// Sorting a copy of the keys keeps the comparisons in cache.
		keyed, sorted := (&vector.Batch{Cols: keys}).Take(order, nil), radix.Sequence(len(order))
		by := newSorter(p.orderBy, keyed.Cols)
		for from, to := range p.partitions.all {
			if err := by.Sort(ctx, sorted[from:to], int(to-from)); err != nil {
				return err
			}
		}
		p.keys = keyed.Take(sorted, nil).Cols
		order = vector.Gather(make([]uint32, len(order)), order, sorted)
	}
	p.rows = input.Take(order, nil)
	return nil
}

// peerRuns divides the partitions into runs of rows with equal sort keys.
func (p *pane) peerRuns() runs {
	if len(p.keys) == 0 {
		return p.partitions
	}
	if p.peers != nil {
		return p.peers
	}
	first := make([]bool, p.rows.Len+1)
	for _, start := range p.partitions {
		first[start] = true
	}
	for _, key := range p.keys {
		markChanges(key, first)
	}
	p.peers = make(runs, 0, len(first))
	for row, starts := range first {
		if starts {
			p.peers = append(p.peers, uint32(row))
		}
	}
	return p.peers
}

// markChanges marks the rows of v that differ from the row before.
func markChanges(v *vector.Vector, changed []bool) {
	if plainInts(v) {
		for row := 1; row < v.Len; row++ {
			changed[row] = changed[row] || v.Ints[row] != v.Ints[row-1]
		}
		return
	}
	for row := 1; row < v.Len; row++ {
		changed[row] = changed[row] || vector.Compare(v, row, v, row-1) != 0
	}
}

func plainInts(v *vector.Vector) bool {
	return v.IsFlat() && v.Holder() == vector.InInts && v.Nulls == nil
}

func (p *pane) addColumn(ctx context.Context, def plan.WindowDef) error {
	values, err := p.compute(ctx, def)
	if err != nil {
		return err
	}
	p.rows.Cols[def.Col.Index], p.held = values, p.held+values.Size()
	return p.check(ctx, 0)
}

// eval computes an expression for rows of the pane, a batch at a time.
func (p *pane) eval(ctx context.Context, e *expr.Expr, rows *vector.Batch) (*vector.Vector, error) {
	if e.Op == expr.OpColumn || e.Op == expr.OpConst {
		return e.Eval(rows, nil)
	}
	values := vector.New(e.Type, rows.Len)
	for from := 0; from < rows.Len; from += cuboid.BatchRows {
		p.arena.Reset()
		part, err := e.Eval(rows.Slice(from, min(from+cuboid.BatchRows, rows.Len)), p.arena)
		if err != nil {
			return nil, err
		}
		if from == 0 && part.IsIDs() {
			values = nil
		}
		if values, err = p.extend(ctx, values, part); err != nil {
			return nil, err
		}
	}
	p.held += values.Size()
	return values, nil
}

// extend appends to a vector under construction, which may be nil.
func (p *pane) extend(ctx context.Context, values, more *vector.Vector) (*vector.Vector, error) {
	if values = appended(values, more); len(values.Bytes) > maxBuffered {
		return nil, errTooMany
	}
	return values, p.check(ctx, values.Size())
}

func (p *pane) serve(ctx context.Context, worker int, emit sink) error {
	for from := 0; from < p.rows.Len; from += cuboid.BatchRows {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		p.arena.Reset()
		if err := emit(worker, p.rows.Slice(from, min(from+cuboid.BatchRows, p.rows.Len)), p.arena); err != nil {
			return err
		}
	}
	return nil
}
