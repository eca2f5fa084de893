package exec

import (
	"context"

	"livecube/cubing/cuboid"
	"livecube/cubing/expr"
	"livecube/cubing/value"
	"livecube/cubing/vector"
	"livecube/internal/memory"
	"livecube/serving/plan"
)

// generator gives the values of a set-returning function, for one row at a time.
type generator interface {
	// start turns to a row of the function's arguments.
	start(args []*vector.Vector, row int) error
	// next appends up to limit more of the row's values to out, which may be nil.
	next(out *vector.Vector, limit int) (*vector.Vector, error)
	// size estimates the bytes held.
	size() int
}

func newGenerator(f plan.SetFunc) (generator, error) {
	if f.Name == plan.Series {
		return newSeries(f)
	}
	return &elements{whole: f.Name == plan.Once}, nil
}

// elements generates what is in an array or a bitmap, or else its whole argument.
type elements struct {
	whole  bool
	values *vector.Vector
	// Rows from to to of values are still to come.
	from, to int
}

func (e *elements) start(args []*vector.Vector, row int) error {
	switch flat, at := args[0].Resolve(row); {
	case e.whole:
		e.values, e.from, e.to = args[0], row, row+1
	case flat.IsNull(at):
		e.from, e.to = 0, 0
	case flat.Type.Kind == vector.Array:
		e.values, e.from, e.to = flat.Elems, int(flat.Offsets[at]), int(flat.Offsets[at+1])
	default:
		e.values = value.Elements(flat, at)
		e.from, e.to = 0, e.values.Len
	}
	return nil
}

func (e *elements) next(out *vector.Vector, limit int) (*vector.Vector, error) {
	from, to := e.from, min(e.from+limit, e.to)
	switch e.from = to; {
	case from == to:
	case out != nil && out.IsFlat():
		for row := from; row < to; row++ {
			out.AppendFrom(e.values, row)
		}
	default:
		out = appended(out, e.values.Slice(from, to))
	}
	return out, nil
}

func (e *elements) size() int {
	if e.values == nil {
		return 0
	}
	return 4 * cap(e.values.Codes)
}

// expansion turns one batch into as many as its rows' values fill.
type expansion struct {
	node       *plan.Expand
	generators []generator
	args       [][]*vector.Vector
	meter      memory.Meter

	// The batch being filled: each row's input row and place among its values, and
	// the values of each function.
	sources  []uint32
	ordinals []int64
	values   []*vector.Vector
}

func (x *Execution) expand(ctx context.Context, n *plan.Expand, emit sink) error {
	return x.run(ctx, n.Input, func(worker int, batch *vector.Batch, arena *vector.Arena) error {
		e := &expansion{node: n, meter: memory.Meter{Account: x.env.Account}, values: make([]*vector.Vector, len(n.Funcs))}
		defer e.meter.Release()
		for _, f := range n.Funcs {
			g, err := newGenerator(f)
			if err != nil {
				return err
			}
			args, err := expr.EvalAll(f.Args, batch, arena)
			if err != nil {
				return err
			}
			e.generators, e.args = append(e.generators, g), append(e.args, args)
		}
		return e.run(batch.Len, func() error { return e.flush(ctx, worker, batch, emit) })
	})
}

func (e *expansion) run(rows int, flush func() error) error {
	for row := range rows {
		for i, g := range e.generators {
			if err := g.start(e.args[i], row); err != nil {
				return err
			}
		}
		for made := int64(0); ; {
			count, err := e.generate()
			if err != nil {
				return err
			}
			sources, ordinals := e.sources, e.ordinals
			for range count {
				made++
				sources, ordinals = append(sources, uint32(row)), append(ordinals, made)
			}
			if e.sources, e.ordinals = sources, ordinals; len(sources) < cuboid.BatchRows {
				break
			}
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return flush()
}

// generate adds values until the row has no more or the batch is full, pads the
// functions that ran out first, and returns how many rows that made.
func (e *expansion) generate() (count int, err error) {
	before := len(e.sources)
	for i, g := range e.generators {
		if e.values[i], err = g.next(e.values[i], cuboid.BatchRows-before); err != nil {
			return 0, err
		}
		if e.values[i] != nil {
			count = max(count, e.values[i].Len-before)
		}
	}
	for i, values := range e.values {
		if count == 0 || values != nil && values.Len == before+count {
			continue
		}
		if values == nil {
			values = vector.New(e.node.Funcs[i].Col.Type, count)
		}
		for e.values[i] = values.Flatten(nil); e.values[i].Len < before+count; {
			e.values[i].AppendNull()
		}
	}
	return count, nil
}

func (e *expansion) flush(ctx context.Context, worker int, input *vector.Batch, emit sink) error {
	if err := context.Cause(ctx); err != nil || len(e.sources) == 0 {
		return err
	}
	arena := vector.BorrowArena().Until(ctx)
	defer arena.Return()
	out, size := input.Take(e.sources, arena), 0
	for i, f := range e.node.Funcs {
		out.Cols[f.Col.Index], size = e.values[i], size+e.values[i].Size()+e.generators[i].size()
	}
	if col := e.node.Ordinality; col != nil {
		out.Cols[col.Index] = vector.OfInts(col.Type, e.ordinals...)
	}
	if err := e.meter.Set(size); err != nil {
		return err
	}
	clear(e.values)
	e.sources, e.ordinals = e.sources[:0], e.ordinals[:0]
	return emit(worker, out, arena)
}
