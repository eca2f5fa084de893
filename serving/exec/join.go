package exec

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"livecube/cubing/cuboid"
	"livecube/cubing/dict"
	"livecube/cubing/expr"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/internal/memory"
	"livecube/internal/parallel"
	"livecube/internal/radix"
	"livecube/serving/plan"
)

// hashJoin holds one input, indexed by its keys, and streams the other past it.
// With no keys every held row is a candidate, which makes it a nested loop.
type hashJoin struct {
	*Execution
	*plan.Join
	held, streamed joinSide
	rest           *expr.Expr
	emit           sink

	rows  *vector.Batch // held, at the query's column numbers
	index *dict.Index
	// The held rows with key g are members[starts[g]:starts[g+1]].
	members, starts []uint32
	// matched marks held rows, if the join's kind asks which have a match.
	matched []atomic.Bool
}

type joinSide struct {
	node plan.Node
	keys []*expr.Expr
	// tested are the side's columns that rest uses, and kept those that go on.
	tested, kept []*expr.Expr
	// alone says that each of its rows comes out by itself, if unmatched or in a
	// join that makes no pairs.
	alone bool
}

func (x *Execution) join(ctx context.Context, n *plan.Join, emit sink) error {
	equalities, rest := n.Equalities()
	j := &hashJoin{Execution: x, Join: n, rest: expr.And(rest...), emit: emit}
	j.streamed, j.held = j.side(n.Left, n.Kind != plan.Inner, true), j.side(n.Right, n.Kind == plan.Full, n.Kind.Pairs())
	var strict []int // the keys on which NULL matches nothing
	for i, e := range equalities {
		j.streamed.keys, j.held.keys = append(j.streamed.keys, e.Left), append(j.held.keys, e.Right)
		if !e.NullsMatch {
			strict = append(strict, i)
		}
	}
	if n.HoldLeft {
		j.streamed, j.held = j.held, j.streamed
	}

	meter := memory.Meter{Account: x.env.Account}
	defer meter.Release()
	cols := slices.Concat(j.held.kept, j.held.tested, columnsIn(j.held.node, plan.Used(j.held.keys...)))
	cols = columnsIn(j.held.node, plan.Used(cols...))
	held, err := x.hold(ctx, j.held.node, cols)
	if err != nil {
		return err
	}
	defer held.release()
	j.rows = x.batch(held.rows.Len, cols, held.rows.Cols)
	if j.rows.Len == 0 && !j.streamed.alone {
		return nil
	}
	if err := j.build(ctx, strict, &meter); err != nil {
		return err
	}
	finders := make([]*dict.Finder, parallel.Cores())
	err = x.run(ctx, j.streamed.node, func(worker int, batch *vector.Batch, arena *vector.Arena) error {
		if finders[worker] == nil {
			finders[worker] = j.index.NewFinder()
		}
		return j.probe(ctx, worker, finders[worker], batch, arena)
	})
	if err != nil || !j.held.alone {
		return err
	}
	return j.emitHeld(ctx)
}

func (j *hashJoin) side(node plan.Node, alone, visible bool) joinSide {
	side := joinSide{node: node, tested: columnsIn(node, plan.Used(j.rest)), alone: alone}
	if visible {
		side.kept = columnsIn(node, j.Needed)
	}
	return side
}

func columnsIn(node plan.Node, wanted plan.Set) []*expr.Expr {
	return slices.DeleteFunc(slices.Clone(node.Outputs()), func(col *expr.Expr) bool { return !wanted.Has(col.Index) })
}

// build indexes the held rows. Those with a NULL in a strict key go to a last
// group that no probe finds.
func (j *hashJoin) build(ctx context.Context, strict []int, meter *memory.Meter) error {
	types := make([]vector.Type, len(j.held.keys))
	for i, key := range j.held.keys {
		types[i] = key.Type
	}
	groups, owners := dict.NewGroups(types), make([]uint32, j.rows.Len)
	arena := vector.BorrowArena().Until(ctx)
	defer arena.Return()
	for from := 0; from < j.rows.Len; from += cuboid.BatchRows {
		arena.Reset()
		batch := j.rows.Slice(from, min(from+cuboid.BatchRows, j.rows.Len))
		keys, err := expr.EvalAll(j.held.keys, batch, arena)
		if err != nil {
			return err
		}
		groups.Assign(keys, owners[from:from+batch.Len])
		const bytesPerRow = 16
		if err := meter.Set(groups.Size() + bytesPerRow*j.rows.Len); err != nil || ctx.Err() != nil {
			return cmp.Or(err, context.Cause(ctx))
		}
	}
	keys := groups.Keys()
	for _, k := range strict {
		for row, group := range owners {
			if int(group) < groups.Len() && keys[k].IsNull(int(group)) {
				owners[row] = uint32(groups.Len())
			}
		}
	}
	j.members, j.starts = radix.Group(radix.Sequence(j.rows.Len), owners, groups.Len()+1)
	if j.index = groups.Index(); j.held.alone {
		j.matched = make([]atomic.Bool, j.rows.Len)
	}
	return nil
}

// probe joins one streamed batch, in pieces of at most a batch of pairs.
func (j *hashJoin) probe(ctx context.Context, worker int, finder *dict.Finder, batch *vector.Batch, arena *vector.Arena) error {
	keys, err := expr.EvalAll(j.streamed.keys, batch, arena)
	if err != nil {
		return err
	}
	groups, found := arena.Codes(batch.Len), arena.Bools(batch.Len)
	finder.Find(keys, groups, arena)
	clear(found)
	p := pairs{join: j, worker: worker, batch: batch, found: found, arena: vector.BorrowArena().Until(ctx)}
	defer p.arena.Return()
	p.streamed, p.held = arena.Codes(cuboid.BatchRows)[:0], arena.Codes(cuboid.BatchRows)[:0]
	// One match settles a streamed row, if that is all that is asked.
	settles := !j.Kind.Pairs() && !j.held.alone
	for row, group := range groups {
		if group == dict.NoGroup {
			continue
		}
		candidates := j.members[j.starts[group]:j.starts[group+1]]
		switch {
		case len(candidates) == 0 || j.Kind.Pairs() || j.rest != nil:
		case settles:
			found[row] = true
			continue
		case j.matched[candidates[0]].Load(): // and so are the others, or about to be
			continue
		}
		for _, candidate := range candidates {
			p.streamed, p.held = append(p.streamed, uint32(row)), append(p.held, candidate)
			if len(p.held) < cuboid.BatchRows {
				continue
			}
			if err := p.flush(ctx); err != nil {
				return err
			}
			if settles && found[row] {
				break
			}
		}
	}
	if err := p.flush(ctx); err != nil || !j.streamed.alone {
		return err
	}
	return j.emitAlone(worker, batch, j.streamed, j.held, found, arena)
}

// pairs is candidate matches for one streamed batch.
type pairs struct {
	join           *hashJoin
	worker         int
	batch          *vector.Batch
	found          []bool
	streamed, held []uint32
	arena          *vector.Arena
}

var errSecondRow = fault.New(fault.Cardinality, "more than one row returned by a subquery used as an expression")

// flush tests the pairs, notes and emits those that match, and starts afresh.
func (p *pairs) flush(ctx context.Context) error {
	j, streamed, held := p.join, p.streamed, p.held
	p.streamed, p.held = streamed[:0], held[:0]
	if p.arena.Reset(); len(held) == 0 || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if j.rest != nil {
		passed, err := j.rest.Select(p.joined(streamed, j.streamed.tested, held, j.held.tested), nil, p.arena)
		if err != nil || len(passed) == 0 {
			return err
		}
		streamed, held = vector.Gather(streamed, streamed, passed), vector.Gather(held, held, passed)
	}
	for _, row := range streamed {
		if j.Kind == plan.Single && p.found[row] {
			return errSecondRow
		}
		p.found[row] = true
	}
	if j.matched != nil {
		for _, row := range held {
			if !j.matched[row].Load() {
				j.matched[row].Store(true)
			}
		}
	}
	if !j.Kind.Pairs() {
		return nil
	}
	return j.emit(p.worker, p.joined(streamed, j.streamed.kept, held, j.held.kept), p.arena)
}

func (p *pairs) joined(streamed []uint32, streamedCols []*expr.Expr, held []uint32, heldCols []*expr.Expr) *vector.Batch {
	out := p.join.batch(len(held), nil, nil)
	for _, col := range streamedCols {
		out.Cols[col.Index] = p.batch.Cols[col.Index].Take(streamed, p.arena)
	}
	for _, col := range heldCols {
		out.Cols[col.Index] = p.join.rows.Cols[col.Index].Take(held, p.arena)
	}
	return out
}

// emitAlone emits those rows of one side that the join's kind gives by themselves.
func (j *hashJoin) emitAlone(worker int, batch *vector.Batch, side, other joinSide, found []bool, arena *vector.Arena) error {
	rows, n := arena.Codes(batch.Len), 0
	for row, matched := range found {
		rows[n] = uint32(row)
		n += vector.Bit(j.Kind == plan.Mark || matched == (j.Kind == plan.Semi))
	}
	if n == 0 {
		return nil
	}
	out := j.batch(n, nil, nil)
	for _, col := range side.kept {
		out.Cols[col.Index] = batch.Cols[col.Index].Take(rows[:n], arena)
	}
	for _, col := range other.kept {
		out.Cols[col.Index] = vector.Const(vector.Null(col.Type), n)
	}
	if j.Kind == plan.Mark {
		marks := arena.Ints(n)
		for row, matched := range found {
			marks[row] = int64(vector.Bit(matched))
		}
		out.Cols[j.Marked.Index] = vector.OfInts(j.Marked.Type, marks...)
	}
	return j.emit(worker, out, arena)
}

func (j *hashJoin) emitHeld(ctx context.Context) error {
	tasks := (j.rows.Len + cuboid.BatchRows - 1) / cuboid.BatchRows
	return parallel.Each(ctx, tasks, parallel.Cores(), func(worker, task int) error {
		arena := vector.BorrowArena().Until(ctx)
		defer arena.Return()
		from := task * cuboid.BatchRows
		batch := j.rows.Slice(from, min(from+cuboid.BatchRows, j.rows.Len))
		found := arena.Bools(batch.Len)
		for i := range found {
			found[i] = j.matched[from+i].Load()
		}
		return j.emitAlone(worker, batch, j.held, j.streamed, found, arena)
	})
}
