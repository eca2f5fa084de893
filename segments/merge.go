package segments

import (
	"context"
	"errors"
	"slices"
	"time"

	"livecube/coord"
	"livecube/cubing/calendar"
	"livecube/cubing/cuboid"
)

// mergeHistory rewrites historical segments and rejects until the policy is
// content. The caller holds historyWork, so nothing else retires an input.
func (t *Table) mergeHistory(ctx context.Context, full bool) error {
	entry, err := t.entry()
	if err != nil || entry == t.merged && !full {
		return err
	}
	blockRows := t.store.options.BlockRows
	p := policy{
		cube: t.Cube(), periodRows: 2 * blockRows, tinyRows: blockRows / 64,
		splitRows: t.store.options.CompactRows, cuboidBytes: 4 * t.store.buildBytes(), full: full,
	}
	// Segments that uploads add meanwhile are left for the next run, or it might never end.
	segments := slices.Clone(entry.Segments)
	for {
		opened := t.openHistory(&coord.Table{Segments: segments}).segments
		rewrites := p.rewrites(opened)
		if len(rewrites) == 0 {
			break
		}
		listed := map[*cuboid.Segment]*coord.Segment{}
		for i, segment := range opened {
			listed[segment] = segments[i]
		}
		segments = slices.Clone(segments)
		for _, r := range rewrites {
			commit, err := t.rewrite(ctx, r, listed)
			if err != nil {
				return err
			}
			segments = slices.DeleteFunc(segments, func(s *coord.Segment) bool { return slices.Contains(commit.OldSegments, s.ID) })
			segments = append(segments, commit.Segments...)
		}
	}
	if err := t.mergeRejects(ctx, entry.Rejects); err != nil {
		return err
	}
	t.merged = entry
	return nil
}

func (t *Table) rewrite(ctx context.Context, r rewrite, listed map[*cuboid.Segment]*coord.Segment) (*coord.Commit, error) {
	w, started := t.newWriter(), time.Now()
	defer w.abandon()
	var detail []*cuboid.Table
	var files []coord.File
	for _, input := range r.inputs {
		w.next.OldSegments = append(w.next.OldSegments, listed[input].ID)
		detail, files = append(detail, input.Detail...), append(files, listed[input].Detail...)
	}
	err := t.store.heavily(ctx, func() error {
		if r.split != calendar.NoGrain {
			return w.split(ctx, cuboid.Whole(detail...), r.split)
		}
		err := w.merge(ctx, r.inputs, detail, files)
		if errors.Is(err, cuboid.ErrZoneChanged) {
			return w.writePeriod(ctx, cuboid.Whole(detail...))
		}
		return err
	})
	if err == nil {
		err = w.commit()
	}
	if err != nil {
		return nil, err
	}
	t.store.jobs.Merges.Add(1)
	t.log.Debug("merged", "from", len(r.inputs), "to", len(w.next.Segments), "rows", eventsIn(r.inputs), "took", time.Since(started))
	return &w.next, nil
}

// merge makes one segment of several. Their cuboids are merged as they are, and
// of their detail, in files, only small blocks are written again.
func (w *writer) merge(ctx context.Context, inputs []*cuboid.Segment, detail []*cuboid.Table, files []coord.File) error {
	var d draft
	for _, input := range inputs {
		d.cuboids = append(d.cuboids, input.Cuboids[:len(w.Cube().Cuboids)]...)
	}
	blockRows := w.buildRows(w.store.options.BlockRows)
	var small []int
	for i, table := range detail {
		if table.Rows < blockRows/8 {
			small = append(small, i)
		} else {
			d.detail = append(d.detail, files[i])
		}
	}
	for _, block := range batches(small, int64(blockRows), func(i int) int64 { return int64(detail[i].Rows) }) {
		if len(block) == 1 {
			d.detail = append(d.detail, files[block[0]])
			continue
		}
		var parts []cuboid.Part
		for _, i := range block {
			parts = append(parts, cuboid.Whole(detail[i])...)
		}
		rows, err := cuboid.Gather(ctx, w.Cube(), parts)
		if err == nil && d.newDetail != nil {
			err = w.writeDetail(ctx, &d)
		}
		if err != nil {
			return err
		}
		d.newDetail = []*cuboid.Table{cuboid.NewDetail(w.Cube(), rows)}
	}
	return w.finish(ctx, d)
}
