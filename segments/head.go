package segments

import (
	"context"
	"slices"
	"time"

	"livecube/coord"
	"livecube/cubing/cuboid"
	"livecube/segments/layout"
)

const (
	// tinyRows are cubed again with the next rows rather than kept as a piece.
	tinyRows = 2048
	// headFanIn pieces of like size are cubed again as one. A head then has few
	// pieces for a query to visit, and a row is cubed few times.
	headFanIn = 4
	// backlogPatience is how long a backlog may keep rows from being cubed.
	backlogPatience = 2 * time.Second
	// minBuildRows keeps builds worthwhile even in a huge lattice.
	minBuildRows = 4096
)

// buildBytes is the most memory that one build's result should take.
func (s *Store) buildBytes() int64 { return min(s.options.Budget.Limit/16, 256<<20) }

// buildRows returns how many rows to cube at once, up to most: fewer if the
// rows are wide or have many cuboids.
func (t *Table) buildRows(most int) int {
	return min(most, max(minBuildRows, int(t.store.buildBytes()/t.cubedRowBytes.Load())))
}

// build cubes some detail, and learns from the result how much room rows take.
func (t *Table) build(ctx context.Context, parts []cuboid.Part) (*cuboid.Segment, error) {
	segment, err := t.builder.Build(ctx, parts)
	if err != nil {
		return nil, err
	}
	// Small builds have about a cell a row, and say little about large ones.
	if rows := segment.Rows(); rows >= t.buildRows(t.store.options.SealRows)/2 {
		t.cubedRowBytes.Store(memoryOf(segment.Tables())/int64(rows) + 1)
	}
	return segment, nil
}

func memoryOf(tables []*cuboid.Table) int64 {
	var bytes int64
	for _, table := range tables {
		bytes += table.Memory
	}
	return bytes
}

// fullness is 1 for a head that is due to be sealed for its size. When heads
// have used up their share of memory, each may keep only a fair part of it.
func (t *Table) fullness(l *layers) float64 {
	bytes := t.store.buildBytes()
	if heads := t.store.options.Budget.Heads; heads.Used() > heads.Limit() {
		bytes = min(bytes, heads.Limit()/int64(2*max(1, len(*t.store.tables.Load()))))
	}
	return max(float64(l.headRows)/float64(t.buildRows(t.store.options.SealRows)), float64(l.headBytes)/float64(bytes))
}

// tendHead seals the head if it is full or old, and else cubes its tail.
func (t *Table) tendHead(ctx context.Context) error {
	t.headWork.Lock()
	defer t.headWork.Unlock()
	l := t.layers.Load()
	switch head := l.head(); {
	case len(head) == 0:
		return nil
	case t.fullness(l) >= 1 || time.Since(head[0].Born) >= t.store.options.SealAfter:
		return t.sealHead(ctx)
	case len(l.tail) == 0 || t.backlog.Load() && time.Since(l.tail[0].Born) < backlogPatience:
		return nil
	}
	return t.cubeTail(ctx, l)
}

// cubeTail makes one cubed piece of the tail and of the pieces before it that
// are not much larger.
func (t *Table) cubeTail(ctx context.Context, l *layers) error {
	head, kept := l.head(), len(l.cubed)
	for {
		rows, like := recordsOf(head[kept:]...), kept
		for like > 0 && recordsOf(head[like-1]) <= max(2*rows, tinyRows) {
			like--
		}
		if like == kept || kept-like < headFanIn && recordsOf(head[kept-1]) > tinyRows {
			break
		}
		kept = like
	}
	piece, err := t.cube(ctx, head[kept:])
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.editLocked(func(next *layers) {
		next.cubed, next.tail = slices.Concat(head[:kept], []*layout.Piece{piece}), slices.Clone(next.tail[len(l.tail):])
		next.measureHead()
	})
	return nil
}

func rowsOf(pieces []*layout.Piece) int {
	rows := 0
	for _, piece := range pieces {
		rows += piece.Rows()
	}
	return rows
}

// recordsOf counts rejects too, or a flood of them would be copied again and again.
func recordsOf(pieces ...*layout.Piece) int {
	records := rowsOf(pieces)
	for _, piece := range pieces {
		if piece.Rejects != nil {
			records += piece.Rejects.Rows
		}
	}
	return records
}

func (l *layers) measureHead() {
	l.headRows, l.headBytes = 0, 0
	for _, piece := range l.head() {
		l.headRows, l.headBytes = l.headRows+piece.Rows(), l.headBytes+piece.Bytes()
	}
}

// cube makes one piece, with every cuboid, of consecutive pieces.
func (t *Table) cube(ctx context.Context, pieces []*layout.Piece) (*layout.Piece, error) {
	var all contents
	for _, piece := range pieces {
		all.addPiece(piece)
	}
	rejects, err := t.joinRejects(ctx, all.rejects)
	if err != nil {
		return nil, err
	}
	piece := &layout.Piece{Rejects: rejects, Ranges: coord.JoinRanges(all.ranges), Born: pieces[0].Born}
	if all.rows > 0 {
		segment, err := t.build(ctx, cuboid.Whole(all.detail...))
		if err != nil {
			return nil, err
		}
		piece.Segment = *segment
	}
	return piece, nil
}

// Seal makes all that is in the head durable.
func (t *Table) Seal(ctx context.Context) error {
	ctx, cancel := t.whileAlive(ctx)
	defer cancel()
	t.headWork.Lock()
	defer t.headWork.Unlock()
	return t.sealHead(ctx)
}

func (t *Table) sealHead(ctx context.Context) error {
	l, started := t.layers.Load(), time.Now()
	head, err := l.head(), context.Cause(ctx)
	if len(head) == 0 || err != nil {
		return err
	}
	if err := t.store.sealed.CheckRoom(l.headBytes); err != nil { // before the work of cubing
		return err
	}
	piece := head[0]
	if len(head) > 1 || len(l.tail) > 0 {
		if piece, err = t.cube(ctx, head); err != nil {
			return err
		}
	}
	t.lastSeq++ // even if Put fails, since the cache may know the number by then
	if piece, err = t.store.sealed.Put(ctx, t.schema, t.ref.ID, t.lastSeq, piece); err != nil {
		return err
	}

	t.mu.Lock()
	t.editLocked(func(next *layers) {
		next.sealed, next.cubed, next.tail = append(slices.Clip(next.sealed), piece), nil, slices.Clone(next.tail[len(l.tail):])
		next.measureHead()
	})
	close(t.headroom)
	t.headroom = make(chan struct{})
	t.mu.Unlock()

	t.store.jobs.Seals.Add(1)
	t.log.Debug("sealed", "rows", piece.Rows(), "bytes", piece.Bytes(), "took", time.Since(started))
	t.historyJob.wake()
	return nil
}
