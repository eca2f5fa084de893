package expr

import (
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// maxMade bounds all the values made for one batch, as each expression's
// allowance bounds only its own.
const maxMade = 256 << 20

var errMadeTooMuch = fault.New(fault.LimitExceeded, "expressions make over %d MiB of values for one batch of rows", maxMade>>20)

// EvalAll evaluates each of some expressions.
func EvalAll(exprs []*Expr, b *vector.Batch, arena *vector.Arena) ([]*vector.Vector, error) {
	values, made := make([]*vector.Vector, len(exprs)), 0
	for i, e := range exprs {
		var err error
		if values[i], err = e.Eval(b, arena); err != nil {
			return nil, err
		}
		if made += e.Made(values[i]); made > maxMade {
			return nil, errMadeTooMuch
		}
	}
	return values, nil
}

// Made estimates the bytes that it took to make v, a result of e.
func (e *Expr) Made(v *vector.Vector) int {
	const small = 1 << 20
	if len(e.Args) == 0 {
		return 0
	}
	size := v.Size()
	if size > small { // most of it may be an input's, which v shares
		size = min(size, v.FlatSize(0, v.Len))
	}
	return size
}
