package builtin

import (
	"github.com/cockroachdb/apd/v3"

	"livecube/cubing/vector"
)

// typed is a parameter or a result in a definition.
type typed interface{ sqlType() vector.Type }

// sql ties an SQL type to the Go type T of its values.
type sql[T any] struct {
	vector.Type
	get func(c *call, arg, row int) T
	put func(out *vector.Vector, x T)
	// Types of fixed width are also read and written a vector at a time.
	values func(flat *vector.Vector) []T
	lend   func(c *call) (*vector.Vector, []T)
}

func (s sql[T]) sqlType() vector.Type { return s.Type }

// The SQL types. Text, decimals and lists that a function receives are
// read-only, and those that it returns are copied.
var (
	smallint, integer, bigint = heldInInts(vector.Int2), heldInInts(vector.Int4), heldInInts(vector.Int8)
	integers                  = []sql[int64]{smallint, integer, bigint}

	date, timestamp, timestamptz = heldInInts(vector.Date), heldInInts(vector.Timestamp), heldInInts(vector.Timestamptz)
	timestamps                   = []sql[int64]{timestamp, timestamptz}

	boolean = sql[bool]{
		Type: vector.Bool.Type(),
		get:  func(c *call, arg, row int) bool { return c.args[arg].Int(row) != 0 },
		put:  func(out *vector.Vector, x bool) { out.AppendInt(int64(vector.Bit(x))) },
	}
	float8 = sql[float64]{
		Type:   vector.Float8.Type(),
		get:    func(c *call, arg, row int) float64 { v, i := c.args[arg].Resolve(row); return v.Floats[i] },
		put:    (*vector.Vector).AppendFloat,
		values: func(flat *vector.Vector) []float64 { return flat.Floats },
		lend:   (*call).lendFloats,
	}
	decimal = sql[*apd.Decimal]{
		Type: vector.Numeric.Type(),
		get: func(c *call, arg, row int) *apd.Decimal {
			v, i := c.args[arg].Resolve(row)
			return v.Decimal(i, &c.decimals[arg])
		},
		put: (*vector.Vector).AppendDecimal,
	}
	text = sql[[]byte]{
		Type: vector.Text.Type(),
		get:  (*call).text,
		put:  (*vector.Vector).AppendText,
	}
	interval = sql[vector.Span]{
		Type: vector.Interval.Type(),
		get:  func(c *call, arg, row int) vector.Span { return spanAt(c.args[arg], row) },
		put:  (*vector.Vector).AppendSpan,
	}

	anything   = cells(vector.Type{Kind: anyKind})
	anyScalar  = cells(vector.Type{Kind: scalarKind})
	anyElement = cells(vector.Type{Kind: commonKind})
	textOrNull = cells(vector.Text.Type())
	anyArray   = lists(commonKind)
	textArray  = lists(vector.Text)
)

func heldInInts(k vector.Kind) sql[int64] {
	return sql[int64]{
		Type:   k.Type(),
		get:    func(c *call, arg, row int) int64 { return c.args[arg].Int(row) },
		put:    (*vector.Vector).AppendInt,
		values: func(flat *vector.Vector) []int64 { return flat.Ints },
		lend:   (*call).lendInts,
	}
}

func (c *call) text(arg, row int) []byte {
	v, i := c.args[arg].Resolve(row)
	return v.Text(i)
}

func spanAt(v *vector.Vector, row int) vector.Span {
	v, row = v.Resolve(row)
	return v.Spans[row]
}

// cell is a value of any type, left where it lies.
type cell struct {
	*vector.Vector
	row int
}

func (x cell) null() bool { return x.IsNull(x.row) }

func (x cell) compare(y cell) int { return vector.Compare(x.Vector, x.row, y.Vector, y.row) }

func cells(t vector.Type) sql[cell] {
	return sql[cell]{
		Type: t,
		get:  func(c *call, arg, row int) cell { return cell{c.args[arg], row} },
		put:  func(out *vector.Vector, x cell) { out.AppendFrom(x.Vector, x.row) },
	}
}

// list is an array: rows lo to hi of elems. A function that returns one may
// first append elements to c.out.Elems, and those come before the list's own.
type list struct {
	elems  *vector.Vector
	lo, hi int
	null   bool
}

func (l list) len() int { return l.hi - l.lo }

func (l list) at(i int) cell { return cell{l.elems, l.lo + i} }

func (l list) appendTo(elems *vector.Vector) {
	for i := l.lo; i < l.hi; i++ {
		elems.AppendFrom(l.elems, i)
	}
}

func listAt(v *vector.Vector, row int) list {
	if v.IsNull(row) {
		return list{null: true}
	}
	v, row = v.Resolve(row)
	return list{elems: v.Elems, lo: int(v.Offsets[row]), hi: int(v.Offsets[row+1])}
}

func lists(elem vector.Kind) sql[list] {
	return sql[list]{
		Type: vector.Type{Kind: vector.Array, Elem: elem},
		get:  func(c *call, arg, row int) list { return listAt(c.args[arg], row) },
		put:  func(out *vector.Vector, x list) { x.appendTo(out.Elems); out.EndArray() },
	}
}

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

// eachRow builds the result from f's value for every row that is not NULL.
func eachRow[R any](c *call, result sql[R], f func(row int) R) *vector.Vector {
	out := vector.New(c.result, c.rows)
	c.out = out
	rowCost := c.constantCost()
	c.charged = 0
	for row := range c.rows {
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
	return out
}

// constantCost is the charge for reading huge constants again for every row.
func (c *call) constantCost() (cost int) {
	for _, arg := range c.args {
		if arg.IsConst() && c.rows > 1 && weight(arg.Dict) > baseAllowance>>8 {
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
			c.addNulls(Nulls(c.args[arg], c.Arena))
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
