package cuboid

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"livecube/cubing/calendar"
	"livecube/cubing/expr"
	"livecube/cubing/idset"
	"livecube/cubing/measure"
	"livecube/cubing/model"
	"livecube/cubing/vector"
	"livecube/internal/parallel"
	"livecube/internal/radix"
)

// Builder makes the cuboids of one cube. It is safe for concurrent use.
type Builder struct {
	cube   *model.Cube
	states []measure.Aggregate
	// parents lists, for each of the cube's cuboids, those that cover it.
	parents [][]int
	// waves lists the cuboids so that all parents are in earlier waves.
	waves [][]int
}

// NewBuilder works out which of a cube's cuboids can be rolled up from which.
func NewBuilder(cube *model.Cube) *Builder {
	shapes := cube.Cuboids
	b := &Builder{cube: cube, parents: make([][]int, len(shapes))}
	for _, state := range cube.States {
		b.states = append(b.states, state.Aggregate)
	}
	order := radix.Sequence(len(shapes))
	slices.SortStableFunc(order, func(i, j uint32) int {
		return cmp.Or(cmp.Compare(len(shapes[j].By), len(shapes[i].By)), cmp.Compare(shapes[i].Grain, shapes[j].Grain))
	})
	depths := make([]int, len(shapes))
	for i, child := range order {
		for _, parent := range order[:i] {
			if shapes[parent].Covers(shapes[child]) {
				b.parents[child] = append(b.parents[child], int(parent))
				depths[child] = max(depths[child], depths[parent]+1)
			}
		}
		if depths[child] == len(b.waves) {
			b.waves = append(b.waves, nil)
		}
		b.waves[depths[child]] = append(b.waves[depths[child]], int(child))
	}
	return b
}

// Build makes a segment of some detail: its rows in time order, and every
// cuboid, each from its smallest parent.
func (b *Builder) Build(ctx context.Context, parts []Part) (*Segment, error) {
	rows, err := Gather(ctx, b.cube, parts)
	if err != nil {
		return nil, err
	}
	detail := NewDetail(b.cube, rows)
	source := b.newDetailSource(rows, detail.Times)
	built := make([]*Table, len(b.cube.Cuboids))
	for _, wave := range b.waves {
		err := parallel.Each(ctx, len(wave), parallel.Cores(), func(_, task int) (err error) {
			i := wave[task]
			if len(b.parents[i]) == 0 {
				built[i], err = b.fromDetail(b.cube.Cuboids[i], source)
				return err
			}
			smallest := slices.MinFunc(b.parents[i], func(p, q int) int { return cmp.Compare(built[p].Memory, built[q].Memory) })
			built[i], err = b.RollUp(ctx, b.cube.Cuboids[i], built[smallest])
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return &Segment{Detail: []*Table{detail}, Cuboids: built}, nil
}

// detailSource is sorted rows, with the work that their cuboids share.
type detailSource struct {
	rows      *vector.Batch
	times     Span
	buckets   [calendar.NoGrain]func() *vector.Vector
	orderings func() map[int]*idset.Ordering
}

func (b *Builder) newDetailSource(rows *vector.Batch, times Span) *detailSource {
	source := &detailSource{rows: rows, times: times}
	for grain := range source.buckets {
		source.buckets[grain] = sync.OnceValue(func() *vector.Vector {
			return bucketed(b.cube, calendar.Grain(grain), rows.Cols[b.cube.Time])
		})
	}
	source.orderings = sync.OnceValue(func() map[int]*idset.Ordering {
		orderings := map[int]*idset.Ordering{}
		for _, state := range b.states {
			if state.Func == measure.Distinct && state.Filter == nil {
				orderings[state.Arg.Index] = idset.NewOrdering(rows.Cols[state.Arg.Index].Codes)
			}
		}
		return orderings
	})
	return source
}

// bucketColumn is where a build puts its bucket key: after the cube's fields,
// since measures may still need the time column itself.
func (b *Builder) bucketColumn() int { return len(b.cube.Columns) + len(b.cube.States) }

// keys returns a cuboid's dimensions, and then its bucket if it has a grain.
func (b *Builder) keys(shape model.Shape) []*expr.Expr {
	keys := make([]*expr.Expr, 0, len(shape.By)+1)
	for _, id := range shape.By {
		index := b.cube.ColumnByID(id)
		keys = append(keys, expr.Column(index, b.cube.Columns[index].Name, b.cube.Columns[index].Type))
	}
	if shape.Grain != calendar.NoGrain {
		keys = append(keys, expr.Column(b.bucketColumn(), "bucket", b.cube.Columns[b.cube.Time].Type))
	}
	return keys
}

func (b *Builder) fromDetail(shape model.Shape, source *detailSource) (*Table, error) {
	arena := vector.BorrowArena()
	defer arena.Return()
	batch := &vector.Batch{Len: source.rows.Len, Cols: slices.Clip(source.rows.Cols)}
	if shape.Grain != calendar.NoGrain {
		batch.Cols = append(batch.Cols, source.buckets[shape.Grain]())
	}
	keys := b.keys(shape)
	a := NewAggregator(keys, b.states, nil)
	a.orderings = source.orderings()
	if err := a.Add(RowRecipe(keys, b.states), batch, arena); err != nil {
		return nil, err
	}
	return b.table(shape, a, source.times)
}

// ErrZoneChanged says that stored buckets are not those that the cube's zone
// gives today, so the cuboid has to be built from detail again.
var ErrZoneChanged = errors.New("the time zone's rules have changed since a cuboid was built")

// RollUp makes one cuboid out of others that cover its shape and hold different
// events: a smaller cuboid out of its parent, or one out of several segments'.
func (b *Builder) RollUp(ctx context.Context, shape model.Shape, inputs ...*Table) (*Table, error) {
	keys := b.keys(shape)
	recipe := &Recipe{keys: keys}
	for i := range b.states {
		state := len(b.cube.Columns) + i
		recipe.feeds = append(recipe.feeds, feed{into: i, state: state, weight: none, columns: []int{state}})
	}
	a, times := NewAggregator(keys, b.states, nil), inputs[0].Times
	for _, input := range inputs {
		batch, err := b.cells(ctx, input, shape.Grain, recipe.columns())
		if err == nil {
			err = a.Add(recipe, batch, nil)
		}
		if err != nil {
			return nil, err
		}
		times = times.Join(input.Times)
	}
	return b.table(shape, a, times)
}

// cells reads some columns of a cuboid, with its buckets coarsened to grain.
func (b *Builder) cells(ctx context.Context, input *Table, grain calendar.Grain, columns []int) (*vector.Batch, error) {
	batch := newBatch(b.cube, input.Rows)
	for _, column := range columns {
		if column == b.bucketColumn() {
			continue
		}
		packed, err := input.Columns.Column(ctx, fieldID(b.cube, column))
		if err != nil {
			return nil, err
		}
		batch.Cols[column] = packed.Unpack()
	}
	if grain == calendar.NoGrain {
		return batch, nil
	}
	firsts, lasts, err := timeBounds(ctx, b.cube, input)
	if err != nil {
		return nil, err
	}
	for _, stored := range buckets(firsts, lasts, Part{Table: input, To: input.Rows}) {
		if stored.Span != Bucket(b.cube, input.Shape.Grain, stored.First) {
			return nil, ErrZoneChanged
		}
	}
	batch.Cols = append(batch.Cols, bucketed(b.cube, grain, firsts.Unpack()))
	return batch, nil
}

// table turns an aggregator's groups into a cuboid.
func (b *Builder) table(shape model.Shape, a *Aggregator, times Span) (*Table, error) {
	cells, err := a.States()
	if err != nil {
		return nil, err
	}
	held := Held{}
	if shape.Grain != calendar.NoGrain {
		firsts := cells.Cols[len(shape.By)].Flatten(nil)
		if !slices.IsSorted(firsts.Ints) {
			cells = cells.Take(radix.Order(firsts.Ints), nil)
			firsts = cells.Cols[len(shape.By)].Flatten(nil)
		}
		lasts := make([]int64, firsts.Len)
		for i, first := range firsts.Ints {
			if i > 0 && first == firsts.Ints[i-1] {
				lasts[i] = lasts[i-1]
			} else {
				lasts[i] = Bucket(b.cube, shape.Grain, first).Last
			}
		}
		held[model.BucketFirst], held[model.BucketLast] = vector.Pack(firsts), vector.Pack(vector.OfInts(firsts.Type, lasts...))
	}
	for i, id := range shape.By {
		held[id] = vector.Pack(AtRest(cells.Cols[i]))
	}
	for i, states := range cells.Cols[len(cells.Cols)-len(b.states):] {
		held[b.cube.States[i].ID] = vector.Pack(states.Flatten(nil))
	}
	return Hold(&shape, cells.Len, times, held), nil
}
