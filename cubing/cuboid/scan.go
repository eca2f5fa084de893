package cuboid

import (
	"context"
	"slices"
	"sort"

	"livecube/cubing/expr"
	"livecube/cubing/vector"
	"livecube/internal/parallel"
)

// BatchRows is how many rows a scan handles at a time: enough to hide the cost
// of a step, and few enough that a batch's columns stay in a core's cache.
const BatchRows = 8192

// reading is how to turn a table's rows into batches.
type reading struct {
	recipe *Recipe
	filter *expr.Expr
	// tested are the filter's columns, and kept are read for the rows that pass.
	tested, kept, needed []int
}

func newReading(recipe *Recipe, conditions []*expr.Expr, kept []int) *reading {
	r := &reading{recipe: recipe, filter: expr.And(conditions...), kept: kept}
	r.tested = r.filter.Columns()
	r.needed = slices.Concat(r.tested, kept)
	slices.Sort(r.needed)
	r.needed = slices.Compact(r.needed)
	return r
}

// Task is a share of a scan for one goroutine.
type Task struct {
	scan *Scan
	read read
}

// Tasks cuts the scan into enough tasks to keep the cores evenly busy. A task
// fetches its columns once, so they are no smaller than that takes.
func (s *Scan) Tasks() []Task {
	size := max(2*BatchRows, s.volume()/(8*parallel.Cores()))
	tasks := make([]Task, 0, len(s.reads))
	for _, r := range s.reads {
		rows := r.To - r.From
		for pieces, i := (rows+size-1)/size, 0; i < pieces; i++ {
			piece := r
			piece.From, piece.To = r.From+rows*i/pieces, r.From+rows*(i+1)/pieces
			tasks = append(tasks, Task{s, piece})
		}
	}
	if s.cutoff != nil {
		s.cutoff.order(tasks)
	}
	return tasks
}

// volume returns how many rows and cells the scan may read.
func (s *Scan) volume() int {
	rows := 0
	for _, r := range s.reads {
		rows += r.To - r.From
	}
	return rows
}

// Read returns how many cells and rows of detail the scan has read so far.
func (s *Scan) Read() (cells, detailRows int64) { return s.cellsRead.Load(), s.rowsRead.Load() }

// Run hands emit the task's rows that pass the filter, a batch at a time. A
// batch lives in the arena, which Run resets, until emit returns.
func (t Task) Run(ctx context.Context, arena *vector.Arena, emit func(*vector.Batch) error) error {
	if sieve := t.scan.sieve; sieve != nil {
		if may, err := sieve.mayPass(ctx, t.scan, t.read.Table); err != nil || !may {
			return err
		}
	}
	c := cursor{Task: t, arena: arena, packed: make([]*vector.Packed, len(newBatch(t.scan.cube, 0).Cols))}
	cutoff, counter := t.scan.cutoff, &t.scan.rowsRead
	if t.read.Table.Shape != nil {
		counter = &t.scan.cellsRead
	}
	for done := 0; done < t.read.To-t.read.From; done += BatchRows {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		part := Part{t.read.Table, t.read.From + done, min(t.read.From+done+BatchRows, t.read.To)}
		if cutoff != nil {
			if cutoff.flip != 0 {
				part.From, part.To = max(t.read.To-done-BatchRows, t.read.From), t.read.To-done
			}
			if needed, err := cutoff.needs(ctx, t.scan, part); err != nil || !needed {
				return err
			}
		}
		counter.Add(int64(part.To - part.From))
		arena.Reset()
		batch, err := c.batch(ctx, part.From, part.To)
		if err == nil && batch != nil {
			err = emit(batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// cursor holds the columns that a task has fetched.
type cursor struct {
	Task
	arena  *vector.Arena
	packed []*vector.Packed
}

// batch returns nil if no row passes, and then fetches no more columns than the
// filter needs.
func (c *cursor) batch(ctx context.Context, from, to int) (*vector.Batch, error) {
	how, batch := c.read.how, newBatch(c.scan.cube, to-from)
	var rows []uint32
	var err error
	if sieve := c.scan.sieve; sieve != nil {
		ids, err := c.column(ctx, sieve.column, from, to, nil)
		if err != nil {
			return nil, err
		}
		if rows = sieve.rows(ids, c.arena); len(rows) == 0 {
			return nil, nil
		}
	}
	for _, column := range how.tested {
		if batch.Cols[column], err = c.column(ctx, column, from, to, nil); err != nil {
			return nil, err
		}
	}
	if how.filter != nil {
		if rows, err = how.filter.Select(batch, rows, c.arena); err != nil || len(rows) == 0 {
			return nil, err
		}
		if len(rows) == batch.Len {
			rows = nil
		} else {
			batch = newBatch(c.scan.cube, len(rows))
		}
	}
	for _, column := range how.kept {
		if batch.Cols[column] == nil {
			if batch.Cols[column], err = c.column(ctx, column, from, to, rows); err != nil {
				return nil, err
			}
		}
	}
	return batch, nil
}

func (c *cursor) column(ctx context.Context, column, from, to int, rows []uint32) (*vector.Vector, error) {
	if column == c.scan.cube.Time && c.read.Table.Shape != nil {
		times := c.bucketTimes(from, to)
		if rows != nil {
			times = times.Take(rows, c.arena)
		}
		return times, nil
	}
	if c.packed[column] == nil {
		packed, err := c.read.Table.Columns.Column(ctx, fieldID(c.scan.cube, column))
		if err != nil {
			return nil, err
		}
		c.packed[column] = packed
	}
	return c.packed[column].Read(from, to, rows, c.arena), nil
}

// bucketTimes gives cells the first time of their bucket, coded so that an
// expression of time runs once a bucket.
func (c *cursor) bucketTimes(from, to int) *vector.Vector {
	all := c.read.buckets
	all = all[sort.Search(len(all), func(i int) bool { return all[i].to > from }):]
	all = all[:sort.Search(len(all), func(i int) bool { return all[i].from >= to })]
	times := vector.New(c.scan.cube.Columns[c.scan.cube.Time].Type, len(all))
	for _, b := range all {
		times.AppendInt(b.First)
	}
	if len(all) == 1 {
		return vector.Const(times, to-from)
	}
	codes := c.arena.Codes(to - from)
	for code, b := range all {
		for row := max(b.from, from); row < min(b.to, to); row++ {
			codes[row-from] = uint32(code)
		}
	}
	return vector.Coded(times, codes)
}

// Each runs tasks on all cores, or on one if they are too few rows to repay
// waking another. Calls of emit with one worker number never overlap.
func (s *Scan) Each(ctx context.Context, emit func(worker int, batch *vector.Batch, arena *vector.Arena) error) error {
	return s.each(ctx, func(worker int, _ *Recipe, batch *vector.Batch, arena *vector.Arena) error {
		return emit(worker, batch, arena)
	})
}

func (s *Scan) each(ctx context.Context, emit func(int, *Recipe, *vector.Batch, *vector.Arena) error) error {
	tasks := s.Tasks()
	workers := min(parallel.Cores(), 1+s.volume()/(2*BatchRows))
	return parallel.Each(ctx, len(tasks), workers, func(worker, task int) error {
		arena := vector.BorrowArena().Until(ctx)
		defer arena.Return()
		return tasks[task].Run(ctx, arena, func(batch *vector.Batch) error {
			return emit(worker, tasks[task].read.how.recipe, batch, arena)
		})
	})
}

// Feed aggregates all that the scan reads, with workers made for its query.
func (s *Scan) Feed(ctx context.Context, workers *Workers) error { return s.each(ctx, workers.Add) }
