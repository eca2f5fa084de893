package measure_test

import (
	"math/rand/v2"
	"testing"

	"livecube/cubing/calendar"
	"livecube/cubing/expr"
	"livecube/cubing/measure"
	"livecube/cubing/value"
	"livecube/cubing/vector"
)

// table is rows in numbered groups. Its columns are named a, b, c and so on.
type table struct {
	testing.TB
	groups  int
	owners  []uint32
	columns []*vector.Vector
}

func newTable(t testing.TB, random *rand.Rand, groups int, columns ...*vector.Vector) *table {
	owners := make([]uint32, columns[0].Len)
	for i := range owners {
		owners[i] = uint32(random.IntN(groups))
	}
	return &table{t, groups, owners, columns}
}

func ints(n int, at func() int64) *vector.Vector {
	v := vector.New(vector.Int8.Type(), n)
	for range n {
		v.AppendInt(at())
	}
	return v
}

func must[T any](t testing.TB) func(T, error) T {
	return func(result T, err error) T {
		t.Helper()
		check(t, err)
		return result
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t *table) bind(sql string) *measure.Call {
	tree, err := expr.ParseExpression(sql)
	check(t, err)
	b := &expr.Binder{SQL: sql, Zone: calendar.UTC, Column: func(names []string, _ int32) (*expr.Expr, error) {
		index := int(names[0][0] - 'a')
		return expr.Column(index, names[0], t.columns[index].Type), nil
	}}
	return must[*measure.Call](t)(measure.Bind(b, tree.GetFuncCall()))
}

// fed returns an accumulator that has had rows from to to, in batches.
func (t *table) fed(part measure.Aggregate, from, to int) measure.Accumulator {
	const batchRows = 8192
	accumulator, arena := part.NewAccumulator(), new(vector.Arena)
	accumulator.Grow(t.groups)
	for ; from < to; from += batchRows {
		arena.Reset()
		batch := (&vector.Batch{Cols: t.columns}).Slice(from, min(from+batchRows, to))
		groups := t.owners[from:][:batch.Len]
		if part.Filter != nil {
			rows := must[[]uint32](t)(part.Filter.Select(batch, nil, arena))
			batch, groups = batch.Take(rows, arena), vector.Gather(arena.Codes(len(rows)), groups, rows)
		}
		values := must[[]*vector.Vector](t)(expr.EvalAll(append([]*expr.Expr{part.Arg}, part.More...), batch, arena))
		check(t, accumulator.Add(groups, measure.Input{Values: values[0], More: values[1:], Arena: arena}))
	}
	return accumulator
}

// whole feeds all rows to one accumulator.
func (t *table) whole(part measure.Aggregate) measure.Accumulator {
	return t.fed(part, 0, len(t.owners))
}

// inPieces cuts the rows at random, and joins the pieces by Merge or by Absorb.
func (t *table) inPieces(random *rand.Rand) func(measure.Aggregate) measure.Accumulator {
	return func(part measure.Aggregate) measure.Accumulator {
		all := t.fed(part, 0, 0)
		for from := 0; from < len(t.owners); {
			to := min(from+random.IntN(1+len(t.owners)/2)+random.IntN(2), len(t.owners))
			// Each piece numbers the groups in its own way.
			shift, piece, groups := random.IntN(t.groups), *t, make([]uint32, t.groups)
			piece.owners = make([]uint32, to)
			for i := from; i < to; i++ {
				piece.owners[i] = (t.owners[i] + uint32(shift)) % uint32(t.groups)
			}
			for group := range groups {
				groups[(group+shift)%t.groups] = uint32(group)
			}
			if fed := piece.fed(part, from, to); random.IntN(2) == 0 {
				check(t, measure.Absorb(all, fed, groups))
			} else {
				check(t, all.Merge(groups, must[*vector.Vector](t)(fed.State()), nil))
			}
			from = to
		}
		return all
	}
}

// eval returns a call's value for each group, from accumulators that fill makes.
func (t *table) eval(sql string, fill func(measure.Aggregate) measure.Accumulator) *vector.Vector {
	call, results := t.bind(sql), &vector.Batch{Len: t.groups}
	var columns []*expr.Expr
	for i, part := range call.Parts {
		results.Cols = append(results.Cols, must[*vector.Vector](t)(measure.Result(t.Context(), fill(part))))
		columns = append(columns, expr.Column(i, "", part.Type()))
	}
	return must[*vector.Vector](t)(must[*expr.Expr](t)(call.Value(columns)).Eval(results, nil)).Flatten(nil)
}

func textOf(v *vector.Vector, row int) string {
	if v.IsNull(row) {
		return "NULL"
	}
	return string(value.AppendText(nil, v, row, calendar.UTC))
}
