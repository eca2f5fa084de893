package builtin

import (
	"livecube/cubing/vector"
)

// lendInts returns the result, with the arguments' NULLs and values to fill in.
func (c *call) lendInts() (*vector.Vector, []int64) {
	values := c.Arena.Ints(c.rows)
	return &vector.Vector{Type: c.result, Len: c.rows, Nulls: c.nulls, Ints: values}, values
}

// lendFloats is lendInts for floats.
func (c *call) lendFloats() (*vector.Vector, []float64) {
	values := c.Arena.Floats(c.rows)
	return &vector.Vector{Type: c.result, Len: c.rows, Nulls: c.nulls, Floats: values}, values
}

// operand is an argument of fixed width. Masking lets one loop serve both
// constants and columns.
type operand[T any] struct {
	values []T
	mask   int
}

func (o operand[T]) at(row int) T { return o.values[row&o.mask] }

func (s sql[T]) operand(c *call, arg int) operand[T] {
	if v := c.args[arg]; v.IsConst() {
		return operand[T]{s.values(v.Dict), 0}
	}
	return operand[T]{s.values(c.args[arg].Flatten(c.Arena)), -1}
}

// lift1 makes a kernel of a function of one row.
func lift1[A, R any](a sql[A], r sql[R], f func(*call, A) R) kernel {
	if a.values == nil || r.lend == nil {
		return func(c *call) *vector.Vector {
			return eachRow(c, r, func(i int) R { return f(c, a.get(c, 0, i)) })
		}
	}
	return func(c *call) *vector.Vector {
		x, nulls := a.operand(c, 0), c.nulls
		out, values := r.lend(c)
		for i := range values {
			if nulls == nil || !nulls[i] {
				values[i] = f(c, x.at(i))
			}
		}
		return out
	}
}

// lift2 is lift1 for two arguments.
func lift2[A, B, R any](a sql[A], b sql[B], r sql[R], f func(*call, A, B) R) kernel {
	if a.values == nil || b.values == nil || r.lend == nil {
		return func(c *call) *vector.Vector {
			return eachRow(c, r, func(i int) R { return f(c, a.get(c, 0, i), b.get(c, 1, i)) })
		}
	}
	return func(c *call) *vector.Vector {
		x, y, nulls := a.operand(c, 0), b.operand(c, 1), c.nulls
		out, values := r.lend(c)
		for i := range values {
			if nulls == nil || !nulls[i] {
				values[i] = f(c, x.at(i), y.at(i))
			}
		}
		return out
	}
}

func fn0[R any](name string, r sql[R], x R) *Func {
	return define(name, func(c *call) *vector.Vector { return eachRow(c, r, func(int) R { return x }) }, r)
}

func fn1[A, R any](name string, a sql[A], r sql[R], f func(*call, A) R) *Func {
	return define(name, lift1(a, r, f), r, a)
}

func fn2[A, B, R any](name string, a sql[A], b sql[B], r sql[R], f func(*call, A, B) R) *Func {
	return define(name, lift2(a, b, r, f), r, a, b)
}

func fn3[A, B, C, R any](name string, a sql[A], b sql[B], c3 sql[C], r sql[R], f func(*call, A, B, C) R) *Func {
	return define(name, func(c *call) *vector.Vector {
		return eachRow(c, r, func(i int) R { return f(c, a.get(c, 0, i), b.get(c, 1, i), c3.get(c, 2, i)) })
	}, r, a, b, c3)
}

func fn4[A, B, C, D, R any](name string, a sql[A], b sql[B], c3 sql[C], d sql[D], r sql[R], f func(*call, A, B, C, D) R) *Func {
	return define(name, func(c *call) *vector.Vector {
		return eachRow(c, r, func(i int) R {
			return f(c, a.get(c, 0, i), b.get(c, 1, i), c3.get(c, 2, i), d.get(c, 3, i))
		})
	}, r, a, b, c3, d)
}

// fnRow defines a function that reads its own arguments.
func fnRow[R any](name string, r sql[R], f func(c *call, row int) R, params ...typed) *Func {
	return define(name, func(c *call) *vector.Vector {
		return eachRow(c, r, func(i int) R { return f(c, i) })
	}, r, params...)
}

// strictIn makes the result NULL wherever one of some arguments is.
func (f *Func) strictIn(args ...int) *Func {
	run := f.run
	f.run = func(c *call) *vector.Vector {
		for _, arg := range args {
			c.addNulls(c.args[arg].NullRows(c.Arena))
		}
		return run(c)
	}
	return f
}

// commuted defines f's operator with its two operands the other way round.
func (f *Func) commuted() *Func {
	other := *f
	other.Params = []vector.Type{f.Params[1], f.Params[0]}
	other.run = func(c *call) *vector.Vector {
		c.args = []*vector.Vector{c.args[1], c.args[0]}
		return f.run(c)
	}
	if f.trend != nil {
		other.trend = func(s *Stretch) bool {
			args, arg := s.Args, s.Arg
			s.Args, s.Arg = []*vector.Vector{args[1], args[0]}, 1-arg
			defer func() { s.Args, s.Arg = args, arg }()
			return f.trend(s)
		}
	}
	registry[f.Name] = append(registry[f.Name], &other)
	return f
}
