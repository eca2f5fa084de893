package segments

import (
	"context"
	"slices"

	"livecube/coord"
	"livecube/cubing/calendar"
	"livecube/cubing/cuboid"
	"livecube/cubing/model"
	"livecube/internal/fault"
	"livecube/internal/parallel"
	"livecube/segments/history"
)

// writer prepares one commit to a table's history. Compactions, uploads and
// merges all write through it. It must end with commit or abandon.
type writer struct {
	*Table
	change *history.Change
	next   coord.Commit
}

func (t *Table) newWriter() *writer {
	return &writer{Table: t, change: t.store.history.NewChange(), next: coord.Commit{ID: coord.NewID(), Table: t.ref}}
}

// commit repeats a command of unknown outcome once, which the catalog takes as
// one.
func (w *writer) commit() error {
	defer w.store.cleaner.wake()
	command := coord.Command{Commit: &w.next}
	err := w.change.Commit(command)
	switch {
	case !fault.Is(err, fault.Unavailable):
		return err
	case w.change.Commit(command) != nil:
		return unknownOutcome{err}
	}
	return nil
}

// unknownOutcome marks the failure of a commit that may yet have happened.
type unknownOutcome struct{ error }

func (e unknownOutcome) Unwrap() error { return e.error }

func (w *writer) abandon() {
	w.change.Abandon()
	w.store.cleaner.wake()
}

// write adds segments and rejects for some contents.
func (w *writer) write(ctx context.Context, c *contents) error {
	w.next.Ranges = coord.JoinRanges(append(w.next.Ranges, c.ranges...))
	if err := w.writeRejects(ctx, c.rejects); err != nil || c.rows == 0 {
		return err
	}
	parts := cuboid.Whole(c.detail...)
	if slices.ContainsFunc(c.detail, func(t *cuboid.Table) bool { return t.Unsorted }) {
		rows, err := cuboid.Gather(ctx, w.Cube(), parts)
		if err != nil {
			return err
		}
		parts = cuboid.Whole(cuboid.NewDetail(w.Cube(), rows))
	}
	return w.split(ctx, parts, calendar.ByYear)
}

func (w *writer) writeRejects(ctx context.Context, tables []*cuboid.Table) error {
	for _, batch := range batches(tables, w.store.buildBytes(), func(t *cuboid.Table) int64 { return t.Memory }) {
		joined, err := w.joinRejects(ctx, batch)
		if err != nil {
			return err
		}
		files, err := w.change.Write(ctx, w.folder.Rejects(joined))
		if err != nil {
			return err
		}
		w.next.Rejects = append(w.next.Rejects, files...)
	}
	return nil
}

// batches cuts items into runs whose sizes add up to no more than limit, but
// for single items that exceed it.
func batches[T any](items []T, limit int64, size func(T) int64) [][]T {
	var runs [][]T
	for from := 0; from < len(items); {
		to, total := from+1, size(items[from])
		for ; to < len(items) && total+size(items[to]) <= limit; to++ {
			total += size(items[to])
		}
		runs, from = append(runs, items[from:to]), to
	}
	return runs
}

// split writes a segment for each period of a grain that sorted detail has rows
// in, but cuts a period with many rows into those of the next finer grain.
func (w *writer) split(ctx context.Context, parts []cuboid.Part, grain calendar.Grain) error {
	if w.Cube().Time == model.NoTime {
		return w.writePeriod(ctx, parts)
	}
	for len(parts) > 0 {
		period, rest, err := cuboid.CutPeriod(ctx, w.Cube(), parts, grain)
		switch {
		case err != nil:
		case grain > calendar.ByDay && cuboid.RowsIn(period) > w.store.options.BlockRows/4:
			err = w.split(ctx, period, grain-1)
		default:
			err = w.writePeriod(ctx, period)
		}
		if err != nil {
			return err
		}
		parts = rest
	}
	return nil
}

// writePeriod cubes one period's detail block by block. The blocks make one
// segment, or several if their cuboids are too large to merge.
func (w *writer) writePeriod(ctx context.Context, parts []cuboid.Part) error {
	var d draft
	for len(parts) > 0 {
		var block []cuboid.Part
		block, parts = cuboid.CutRows(parts, w.blockRows(parts))
		built, err := w.build(ctx, block)
		if err != nil {
			return err
		}
		d.newDetail, d.cuboids = built.Detail, append(d.cuboids, built.Cuboids...)
		if d.mergeBytes += mergeBytes(built); len(parts) == 0 || d.mergeBytes > 2*w.store.buildBytes() {
			err, d = w.finish(ctx, d), draft{}
		} else {
			err = w.writeDetail(ctx, &d)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// blockRows returns the size that cuts parts into equal blocks that are small enough.
func (w *writer) blockRows(parts []cuboid.Part) int {
	rows, most := cuboid.RowsIn(parts), w.buildRows(w.store.options.BlockRows)
	blocks := (rows + most - 1) / most
	return (rows + blocks - 1) / blocks
}

// draft is a segment in the making.
type draft struct {
	detail    []coord.File
	newDetail []*cuboid.Table // not written yet
	// cuboids has each of the cube's, once for each part of the events.
	cuboids    []*cuboid.Table
	mergeBytes int64
}

func (w *writer) writeDetail(ctx context.Context, d *draft) error {
	files, err := w.writeTables(ctx, d.newDetail)
	d.detail, d.newDetail = append(d.detail, files...), nil
	return err
}

func (w *writer) writeTables(ctx context.Context, tables []*cuboid.Table) ([]coord.File, error) {
	contents := make([]history.Content, len(tables))
	for i, table := range tables {
		contents[i] = w.folder.Content(table)
	}
	return w.change.Write(ctx, contents...)
}

// finish merges a draft's cuboids, and adds it to the commit as a segment.
func (w *writer) finish(ctx context.Context, d draft) error {
	shapes := w.Cube().Cuboids
	cuboids := make([]*cuboid.Table, len(shapes))
	err := parallel.Each(ctx, len(shapes), parallel.Cores(), func(_, i int) (err error) {
		var inputs []*cuboid.Table
		for j := i; j < len(d.cuboids); j += len(shapes) {
			inputs = append(inputs, d.cuboids[j])
		}
		if cuboids[i] = inputs[0]; len(inputs) > 1 {
			cuboids[i], err = w.builder.RollUp(ctx, shapes[i], inputs...)
		}
		return err
	})
	if err != nil {
		return err
	}
	totals, err := w.builder.Totals(ctx, cuboids)
	if err != nil {
		return err
	}
	files, err := w.writeTables(ctx, slices.Concat(d.newDetail, cuboids, totals))
	if err != nil {
		return err
	}
	w.next.Segments = append(w.next.Segments, &coord.Segment{
		ID:      coord.NewID(),
		Detail:  slices.Concat(d.detail, files[:len(d.newDetail)]),
		Cuboids: files[len(d.newDetail):],
	})
	return nil
}
