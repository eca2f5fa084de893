package format

import (
	"github.com/cockroachdb/apd/v3"

	"livecube/cubing/vector"
	"livecube/internal/fault"
)

const (
	// computeRows is how many rows of a computed column are evaluated at once.
	computeRows = 1024
	// retryPieces is how many pieces a run of rows is cut into when it fails.
	// Two cuts reach single rows, so no row is evaluated more than three times.
	retryPieces = 32
)

// computeColumns fills the computed columns from the others.
func (b *builder) computeColumns(rows int) {
	clear(b.batch.Cols)
	for _, in := range b.inputs {
		b.batch.Cols[in.column] = b.columns[in.column].Vector
	}
	b.batch.Len = rows
	for i, column := range b.cube.Columns {
		if column.Computed != nil {
			b.compute(i, 0, rows, computeRows)
		}
	}
}

// compute appends rows from to to of a computed column, step rows at a time,
// and refuses those on which its expression fails.
func (b *builder) compute(index, from, to, step int) {
	column, out := &b.cube.Columns[index], b.columns[index].Vector
	for lo := from; lo < to; lo += step {
		hi := min(lo+step, to)
		b.arena.Reset()
		result, err := column.Computed.Eval(b.batch.Slice(lo, hi), &b.arena)
		if err == nil && column.Type.Precision > 0 && hasNaN(result) {
			err = fault.New(fault.NumericOutOfRange, "NaN cannot be stored as %s", column.Type)
		}
		switch {
		case err == nil:
			out.AppendAll(result)
		case hi-lo > 1:
			b.compute(index, lo, hi, step/retryPieces)
		default:
			out.AppendNull()
			b.refuseValue(lo, index, err)
		}
	}
}

// hasNaN reports whether decimals include a NaN, which Parquet's lack.
func hasNaN(v *vector.Vector) bool {
	for i := range v.Len {
		flat, row := v.Resolve(i)
		if flat.Wide == nil {
			return false
		}
		if !flat.IsNull(row) && flat.Wide[row].Form == apd.NaN {
			return true
		}
	}
	return false
}
