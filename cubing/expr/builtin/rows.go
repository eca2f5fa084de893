package builtin

import (
	"math"

	"livecube/cubing/vector"
)

// eachRow builds the result from f's value for the rows that are not NULL.
// Where rows come in long runs, as time buckets do, f sees only the first of each.
func eachRow[R any](c *call, result sql[R], f func(row int) R) *vector.Vector {
	starts, codes := c.runs()
	n := c.rows
	if starts != nil {
		n = len(starts)
	}
	out, rowCost := vector.New(c.result, n), c.constantCost()
	c.out, c.charged = out, 0
	for row := range n {
		if starts != nil {
			row = int(starts[row])
		}
		if c.isNull(row) {
			out.AppendNull()
			continue
		}
		c.gaveNull, c.buf = false, c.buf[:0]
		switch x := f(row); {
		case c.err != nil:
			return nil
		case c.gaveNull:
			out.AppendNull()
		default:
			result.put(out, x)
		}
		made := weight(out)
		if !c.spend(made - c.charged + rowCost) {
			return nil
		}
		c.charged = made
	}
	if starts != nil {
		return vector.Coded(out, codes)
	}
	return out
}

// Runs are sought in minRunRows rows or more, and used if they average longRun.
const (
	minRunRows = 64
	longRun    = 4
)

// runs returns the first row of each run of like arguments, and each row's run.
// It returns nil if the runs are short.
func (c *call) runs() (starts, codes []uint32) {
	if c.rows < minRunRows {
		return nil, nil
	}
	codes = c.Arena.Codes(c.rows)
	clear(codes)
	for _, arg := range c.args {
		switch {
		case arg.IsConst():
		case arg.Dict != nil:
			markChanges(codes, arg.Codes)
		case arg.Holder() == vector.InInts:
			markChanges(codes, arg.Ints)
		case arg.Holder() == vector.InFloats:
			for i := 1; i < c.rows; i++ {
				codes[i] |= uint32(vector.Bit(math.Float64bits(arg.Floats[i]) != math.Float64bits(arg.Floats[i-1])))
			}
		default:
			return nil, nil
		}
		markChanges(codes, arg.Nulls)
	}
	starts = c.Arena.Codes(c.rows / longRun)[:1]
	starts[0] = 0
	for row, changed := range codes {
		if changed != 0 {
			if len(starts) == c.rows/longRun {
				return nil, nil
			}
			starts = append(starts, uint32(row))
		}
		codes[row] = uint32(len(starts) - 1)
	}
	return starts, codes
}

func markChanges[T int64 | uint32 | bool](marks []uint32, values []T) {
	for i := 1; i < len(values); i++ {
		marks[i] |= uint32(vector.Bit(values[i] != values[i-1]))
	}
}

// hugeConstant is the weight from which reading a constant for each row is charged.
const hugeConstant = 64 << 10

func (c *call) constantCost() (cost int) {
	for _, arg := range c.args {
		if arg.IsConst() && c.rows > 1 && weight(arg.Dict) > hugeConstant {
			cost += weight(arg.Dict)
		}
	}
	return cost
}

// weight estimates the bytes of a flat vector's text and elements.
func weight(v *vector.Vector) int {
	if v.Type.Kind == vector.Array {
		return 8*v.Elems.Len + len(v.Elems.Bytes)
	}
	return len(v.Bytes)
}
