package expr

import "livecube/cubing/vector"

// EvalAll evaluates each of some expressions.
func EvalAll(exprs []*Expr, b *vector.Batch, arena *vector.Arena) ([]*vector.Vector, error) {
	values := make([]*vector.Vector, len(exprs))
	for i, e := range exprs {
		var err error
		if values[i], err = e.Eval(b, arena); err != nil {
			return nil, err
		}
	}
	return values, nil
}
