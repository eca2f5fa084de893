package plan

import (
	"fmt"
	"slices"
	"strconv"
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
	// Frame is nil for the functions that see the whole partition whatever it is.
	Frame *Frame
}

// Frame says which rows of the partition a function sees from each row. It is immutable.
type Frame struct {
	Unit       FrameUnit
	Start, End Bound
	Exclude    Exclusion
}

// FrameUnit is what the bounds of a frame count.
type FrameUnit string

// The units.
const (
	FrameRows   FrameUnit = "rows"
	FrameRange  FrameUnit = "range"
	FrameGroups FrameUnit = "groups"
)

// Exclusion names the rows left out of a frame, if it is not empty.
type Exclusion string

// The exclusions.
const (
	ExcludeRow   Exclusion = "current row"
	ExcludeGroup Exclusion = "group"
	ExcludeTies  Exclusion = "ties"
)

// Bound is the first or the last place in a frame. The zero value is the current row.
type Bound struct {
	// Offset counts the rows, or else the groups of peers, after the current one.
	Offset int64
	// Value, if not nil, gives the sort key at the bound from that of the current
	// row. That is its column 0, whatever the query's column 0 is.
	Value *expr.Expr
}

// Unbounded is an Offset that reaches past the end of any partition.
const Unbounded = 1 << 32

func (f *Frame) String() string {
	text := fmt.Sprintf("%s between %s and %s", f.Unit, f.Start, f.End)
	if f.Exclude != "" {
		text += " exclude " + string(f.Exclude)
	}
	return text
}

func (b Bound) String() string {
	distance := strconv.FormatInt(max(b.Offset, -b.Offset), 10)
	if b.Offset == Unbounded || b.Offset == -Unbounded {
		distance = "unbounded"
	}
	switch {
	case b.Value != nil:
		return b.Value.String()
	case b.Offset < 0:
		return distance + " preceding"
	case b.Offset > 0:
		return distance + " following"
	}
	return "current row"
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
		exprs = append(append(exprs, pointers(w.Funcs[i].Args)...), w.Funcs[i].Aggregate.Exprs()...)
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
	call := d.Name + "(" + list(d.Args) + ")"
	if d.Aggregate.Func != nil {
		call = d.Aggregate.String()
	}
	if d.Frame != nil {
		call += " over (" + d.Frame.String() + ")"
	}
	return call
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
