package expr

import (
	"livecube/cubing/expr/builtin"
	"livecube/cubing/vector"
)

// Select returns those of the ascending rows for which e is true. nil rows
// stand for all of b. The result is never nil, and may live in the arena.
func (e *Expr) Select(b *vector.Batch, rows []uint32, arena *vector.Arena) ([]uint32, error) {
	if err := arena.Abandoned(); err != nil {
		return nil, err
	}
	f := e.frame(b, arena)
	if rows != nil {
		f.rows, f.len = rows, len(rows)
	}
	return f.selectRows(e, arena.Codes(f.len))
}

// selectRows writes the chosen rows to dst, which may be f.rows.
func (f frame) selectRows(e *Expr, dst []uint32) ([]uint32, error) {
	switch {
	case f.len == 0:
		return dst[:0], nil
	case f.fewValues(e):
		values, codes, err := f.perValue(e)
		if err != nil {
			return nil, err
		}
		return selectCoded(dst, f.rows, codes, truths(values, true, f.env.Arena)), nil
	case e.Op == OpAnd:
		for _, arg := range e.Args {
			var err error
			if f.rows, err = f.selectRows(arg, dst); err != nil {
				return nil, err
			}
			f.len = len(f.rows)
		}
		return f.rows, nil
	}
	if column, within, ok := f.rangeTest(e); ok {
		return dropNulls(selectRange(dst, f.rows, column.Ints, within), column.Nulls), nil
	}
	v, err := f.eval(e)
	if err != nil {
		return nil, err
	}
	if f.rows == nil {
		f.rows = f.places()
	}
	return keep(dst, f.rows, truths(v, true, f.env.Arena), true), nil
}

// rangeTest recognises the comparison of a column of Ints with a constant.
func (f frame) rangeTest(e *Expr) (column *vector.Vector, within builtin.Range, ok bool) {
	op := builtin.ComparisonOf(e.Name)
	if e.Op != OpCall || op == 0 || e.Args[0].unlabelled().Op != OpColumn || !e.Args[1].isConst() || !f.cols[e.sole].IsFlat() {
		return nil, within, false
	}
	within, ok = op.Range(f.cols[e.sole], e.Args[1].Value)
	return f.cols[e.sole], within, ok
}

// The loops below store every row and advance past the chosen ones, so that
// they have no branch to mispredict.

func selectRange(dst, rows []uint32, values []int64, within builtin.Range) []uint32 {
	n := 0
	if rows == nil {
		for row, x := range values {
			dst[n] = uint32(row)
			n += within.Test(x)
		}
	}
	for _, row := range rows {
		dst[n] = row
		n += within.Test(values[row])
	}
	return dst[:n]
}

// selectCoded takes one code for each of rows.
func selectCoded(dst, rows, codes []uint32, chosen []bool) []uint32 {
	n := 0
	if rows == nil {
		for row, code := range codes {
			dst[n] = uint32(row)
			n += vector.Bit(chosen[code])
		}
	}
	for i, row := range rows {
		dst[n] = row
		n += vector.Bit(chosen[codes[i]])
	}
	return dst[:n]
}

func dropNulls(rows []uint32, nulls []bool) []uint32 {
	if nulls == nil {
		return rows
	}
	n := 0
	for _, row := range rows {
		rows[n] = row
		n += vector.Bit(!nulls[row])
	}
	return rows[:n]
}
