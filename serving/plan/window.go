package plan

import (
	"slices"
	"strings"

	"livecube/cubing/expr"
	"livecube/cubing/measure"
	"livecube/cubing/vector"
)

// Window adds to each row the values of functions over its partition.
type Window struct {
	Input       Node
	PartitionBy []*expr.Expr
	OrderBy     []SortKey
	Funcs       []WindowDef
}

// WindowDef gives a column the value of a window function: the aggregate if it
// has a Func, and else the function Name of Args.
type WindowDef struct {
	Col       *expr.Expr
	Name      string
	Args      []*expr.Expr
	Aggregate measure.Aggregate
}

// RowNumber numbers the rows of each partition from 1, in a new column.
func (q *Query) RowNumber(input Node, partitionBy []*expr.Expr, orderBy []SortKey) (*Window, *expr.Expr) {
	number := q.NewColumn("row_number", vector.Int8.Type())
	return &Window{Input: input, PartitionBy: partitionBy, OrderBy: orderBy, Funcs: []WindowDef{{Col: number, Name: "row_number"}}}, number
}

// Inputs implements Node.
func (w *Window) Inputs() []*Node { return []*Node{&w.Input} }

// Exprs implements Node.
func (w *Window) Exprs() []**expr.Expr {
	exprs := append(pointers(w.PartitionBy), sortExprs(w.OrderBy)...)
	for i := range w.Funcs {
		exprs = slices.Concat(exprs, pointers(w.Funcs[i].Args), w.Funcs[i].Aggregate.Exprs())
	}
	return exprs
}

// Outputs implements Node.
func (w *Window) Outputs() []*expr.Expr { return plus(w.Input.Outputs(), w.defined()) }

// plus returns some columns, and those that a node defines.
func plus(cols []*expr.Expr, defined []**expr.Expr) []*expr.Expr {
	cols = slices.Clone(cols)
	for _, col := range defined {
		cols = append(cols, *col)
	}
	return cols
}

func (w *Window) String() string {
	var text strings.Builder
	text.WriteString("Window " + list(w.Funcs))
	if len(w.PartitionBy) > 0 {
		text.WriteString(" partition by " + list(w.PartitionBy))
	}
	if len(w.OrderBy) > 0 {
		text.WriteString(" order by " + list(w.OrderBy))
	}
	return text.String()
}

func (d WindowDef) String() string {
	if d.Aggregate.Func != nil {
		return d.Aggregate.String()
	}
	return d.Name + "(" + list(d.Args) + ")"
}

func (w Window) clone() Node {
	w.PartitionBy, w.OrderBy, w.Funcs = slices.Clone(w.PartitionBy), slices.Clone(w.OrderBy), slices.Clone(w.Funcs)
	for i := range w.Funcs {
		f := &w.Funcs[i]
		f.Args, f.Aggregate.More = slices.Clone(f.Args), slices.Clone(f.Aggregate.More)
	}
	return &w
}

func (w *Window) defined() []**expr.Expr {
	cols := make([]**expr.Expr, len(w.Funcs))
	for i := range w.Funcs {
		cols[i] = &w.Funcs[i].Col
	}
	return cols
}
