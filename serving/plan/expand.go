package plan

import (
	"slices"

	"livecube/cubing/calendar"
	"livecube/cubing/expr"
)

// Expand repeats each row once for each value of some set-returning functions.
// They run side by side, the shorter ones padded with NULL.
type Expand struct {
	Input Node
	Funcs []SetFunc
	// Ordinality, if not nil, numbers the rows made of each input row from 1.
	Ordinality *expr.Expr
}

// SetFunc gives a column the values of the function Name of Args.
type SetFunc struct {
	Col  *expr.Expr
	Name string
	Args []*expr.Expr
	// Zone is where a series of timestamptz counts its days and months.
	Zone *calendar.Zone
}

// The functions, to which the binder reduces all others.
const (
	// Series takes a start, a stop and a step.
	Series = "generate_series"
	// Unnest takes an array or a bitmap.
	Unnest = "unnest"
	// Once gives its argument as the only value.
	Once = "once"
)

// Inputs implements Node.
func (e *Expand) Inputs() []*Node { return []*Node{&e.Input} }

// Exprs implements Node.
func (e *Expand) Exprs() []**expr.Expr {
	var exprs []**expr.Expr
	for _, f := range e.Funcs {
		exprs = append(exprs, pointers(f.Args)...)
	}
	return exprs
}

// Outputs implements Node.
func (e *Expand) Outputs() []*expr.Expr { return plus(e.Input.Outputs(), e.defined()) }

func (e *Expand) String() string {
	if e.Ordinality != nil {
		return "Expand " + list(e.Funcs) + " with ordinality"
	}
	return "Expand " + list(e.Funcs)
}

func (f SetFunc) String() string {
	if f.Zone != nil {
		return f.Name + "(" + list(f.Args) + ", " + f.Zone.Name() + ")"
	}
	return f.Name + "(" + list(f.Args) + ")"
}

func (e Expand) clone() Node {
	e.Funcs = slices.Clone(e.Funcs)
	for i := range e.Funcs {
		e.Funcs[i].Args = slices.Clone(e.Funcs[i].Args)
	}
	return &e
}

func (e *Expand) defined() []**expr.Expr {
	var cols []**expr.Expr
	for i := range e.Funcs {
		cols = append(cols, &e.Funcs[i].Col)
	}
	if e.Ordinality != nil {
		cols = append(cols, &e.Ordinality)
	}
	return cols
}
