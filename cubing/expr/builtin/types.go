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
