package cuboid

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"livecube/cubing/calendar"
	"livecube/cubing/expr"
	"livecube/cubing/measure"
	"livecube/cubing/model"
	"livecube/cubing/vector"
)

// Query is what is wanted of a cube: aggregates by keys, or if Columns is not
// nil the rows themselves.
type Query struct {
	Filter     *expr.Expr
	Keys       []*expr.Expr
	Aggregates []measure.Aggregate
	Columns    []int
	// DetailOnly forbids the use of cuboids.
	DetailOnly bool
	// LookUp, if not nil, gives the codes of values of an id column, with 0 for one
	// that has none. For any other column it gives nil.
	LookUp func(column int, values *vector.Vector) []uint32
}

// Scan is a query with the choice of what to read for it: for each segment and
// span of time, the cheapest table that gives the exact answer.
type Scan struct {
	cube   *model.Cube
	query  Query
	timing timing

	// The three ways to read. Cuboids and inBounds detail skip the time bounds.
	cells, inBounds, anyDetail *reading
	// dimensions are what a cuboid must have.
	dimensions []model.FieldID

	// Either may be nil.
	sieve  *sieve
	cutoff *Cutoff
	// endsOnly says that nothing is asked but the first and the last time.
	endsOnly bool

	reads []read
	// cellsRead and rowsRead count what the tasks have looked at.
	cellsRead, rowsRead atomic.Int64
	// tooCoarse has, by grain, an expression that varied within a bucket.
	tooCoarse [calendar.NoGrain + 1]*expr.Expr
}

// read is one piece of a scan's work.
type read struct {
	Part
	how *reading
	// buckets gives a cuboid's cells the time that stands for their rows.
	buckets []bucket
}

// Plan chooses what to read from segments, all of which have events.
func Plan(ctx context.Context, cube *model.Cube, query Query, segments []*Segment) (*Scan, error) {
	s := &Scan{cube: cube, query: query, timing: timing{cube: cube}}
	s.analyse()
	spans := make([]bucket, len(segments))
	for i, segment := range segments {
		spans[i].Span = segment.Times()
	}
	for i, v := range s.timing.judge(spans) {
		if v.excluded {
			continue
		}
		if err := s.planSegment(ctx, segments[i], spans[i].Span, v); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Covers reports whether one of a cube's cuboids has all that a query needs,
// so that it reads detail only for ragged ends of time.
func Covers(cube *model.Cube, query Query) bool {
	s := &Scan{cube: cube, query: query, timing: timing{cube: cube}}
	if s.analyse(); s.cells == nil {
		return false
	}
	return slices.ContainsFunc(cube.Cuboids, func(shape model.Shape) bool {
		return shape.Covers(model.Shape{Grain: calendar.NoGrain, By: s.dimensions}) && s.timing.suits(shape.Grain)
	})
}

func (s *Scan) analyse() {
	var conditions []*expr.Expr
	for _, conjunct := range expr.Conjuncts(s.query.Filter) {
		if slices.Equal(conjunct.Columns(), []int{s.cube.Time}) {
			s.timing.bounds = append(s.timing.bounds, conjunct)
		} else {
			conditions = append(conditions, conjunct)
		}
	}
	if s.query.LookUp != nil {
		s.sieve = newSieve(conditions, s.query.LookUp)
	}
	s.endsOnly = len(conditions)+len(s.query.Keys) == 0 && s.query.Columns == nil && !s.query.DetailOnly &&
		!slices.ContainsFunc(s.query.Aggregates, func(a measure.Aggregate) bool {
			return a.Func != measure.Min && a.Func != measure.Max || a.Filter != nil || a.Arg.Op != expr.OpColumn || a.Arg.Index != s.cube.Time
		})
	var rows *Recipe
	columns := s.query.Columns
	if columns == nil {
		rows = RowRecipe(s.query.Keys, s.query.Aggregates)
		columns = rows.columns()
	}
	s.inBounds = newReading(rows, conditions, columns)
	s.anyDetail = newReading(rows, slices.Concat(s.timing.bounds, conditions), columns)
	if rows == nil || s.query.DetailOnly {
		return
	}

	cells := cellRecipe(s.cube, s.query.Keys, s.query.Aggregates)
	if cells == nil {
		return
	}
	s.cells = newReading(cells, conditions, cells.columns())
	for _, column := range s.cells.needed {
		if column < len(s.cube.Columns) && column != s.cube.Time {
			s.dimensions = append(s.dimensions, s.cube.Columns[column].ID)
		}
	}
	slices.Sort(s.dimensions)
	for _, e := range slices.Concat(conditions, cells.exprs()) {
		if e.Uses(s.cube.Time) {
			s.timing.others = append(s.timing.others, e)
		}
	}
}

// candidates returns the cuboids that have the columns, cheapest first.
func (s *Scan) candidates(segment *Segment) []*Table {
	if s.cells == nil {
		return nil
	}
	var covering []*Table
	for _, table := range segment.Cuboids {
		if table.Shape.Covers(model.Shape{Grain: calendar.NoGrain, By: s.dimensions}) {
			covering = append(covering, table)
		}
	}
	slices.SortStableFunc(covering, func(a, b *Table) int {
		return cmp.Or(cmp.Compare(a.Rows, b.Rows), cmp.Compare(len(a.Shape.By), len(b.Shape.By)), cmp.Compare(b.Shape.Grain, a.Shape.Grain))
	})
	return covering
}

// planSegment serves what it can from the cheapest cuboid, passes the buckets
// that are too coarse down to a finer one, and the last of them to detail.
func (s *Scan) planSegment(ctx context.Context, segment *Segment, times Span, whole verdict) error {
	left, tried := []Span{times}, calendar.NoGrain
	for _, table := range s.candidates(segment) {
		if whole.unsteady == nil {
			s.reads = append(s.reads, read{Part{table, 0, table.Rows}, s.cells, []bucket{{times, 0, table.Rows}}})
			return nil
		}
		s.tooCoarse[calendar.NoGrain] = whole.unsteady
		if table.Shape.Grain >= tried {
			continue
		}
		var err error
		if left, err = s.planCuboid(ctx, table, left); err != nil || len(left) == 0 {
			return err
		}
		tried = table.Shape.Grain
	}
	for _, table := range segment.Detail {
		if err := s.planDetail(ctx, table, left, whole.included); err != nil {
			return err
		}
	}
	return nil
}

// planCuboid reads the buckets in spans that can stand for their rows, and
// returns the spans of the others.
func (s *Scan) planCuboid(ctx context.Context, table *Table, spans []Span) (left []Span, err error) {
	firsts, lasts, err := timeBounds(ctx, s.cube, table)
	if err != nil {
		return nil, err
	}
	var all []bucket
	for _, span := range spans {
		part, err := Within(ctx, s.cube, table, span)
		if err != nil {
			return nil, err
		}
		for _, b := range buckets(firsts, lasts, part) {
			b.Span = b.Clip(span)
			all = append(all, b)
		}
	}
	leftTo := none
	for i, v := range s.timing.judge(all) {
		switch b := all[i]; {
		case v.excluded:
		case v.unsteady == nil:
			r := s.extend(Part{table, b.from, b.to}, s.cells)
			r.buckets = append(r.buckets, b)
		case b.from == leftTo: // no event lies between the two buckets
			left[len(left)-1].Last, leftTo = b.Last, b.to
		default:
			left, leftTo = append(left, b.Span), b.to
			s.tooCoarse[table.Shape.Grain] = v.unsteady
		}
	}
	return left, nil
}

// planDetail reads the rows in spans, skipping the batches that the time bounds
// exclude.
func (s *Scan) planDetail(ctx context.Context, table *Table, spans []Span, included bool) error {
	how := s.anyDetail
	if included {
		how = s.inBounds
	}
	if table.Unsorted { // its segment has no cuboids, so spans is all of it
		s.extend(Part{table, 0, table.Rows}, how)
		return nil
	}
	for _, span := range spans {
		part, err := Within(ctx, s.cube, table, span)
		switch {
		case err != nil:
			return err
		case part.From == part.To:
		case included && s.endsOnly:
			s.extend(Part{table, part.From, part.From + 1}, how)
			s.extend(Part{table, part.To - 1, part.To}, how)
		case included:
			s.extend(part, how)
		default:
			if err := s.planBatches(ctx, part); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Scan) planBatches(ctx context.Context, part Part) error {
	bounds := timing{cube: s.cube, bounds: s.timing.bounds}
	if bounds.judge([]bucket{{Span: part.Table.Times}})[0].excluded {
		return nil
	}
	times, _, err := timeBounds(ctx, s.cube, part.Table)
	if err != nil {
		return err
	}
	var batches []bucket
	for from := part.From; from < part.To; from += BatchRows {
		to := min(from+BatchRows, part.To)
		batches = append(batches, bucket{Span{times.Int(from), times.Int(to - 1)}, from, to})
	}
	for i, v := range bounds.judge(batches) {
		switch batch := (Part{part.Table, batches[i].from, batches[i].to}); {
		case v.included:
			s.extend(batch, s.inBounds)
		case !v.excluded:
			s.extend(batch, s.anyDetail)
		}
	}
	return nil
}

// extend adds part to the last read if it follows on, and else starts a new one.
func (s *Scan) extend(part Part, how *reading) *read {
	if n := len(s.reads); n > 0 {
		if last := &s.reads[n-1]; last.Table == part.Table && last.To == part.From && last.how == how {
			last.To = part.To
			return last
		}
	}
	s.reads = append(s.reads, read{Part: part, how: how})
	return &s.reads[len(s.reads)-1]
}
