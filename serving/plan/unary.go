package plan

import (
	"fmt"
	"slices"

	"livecube/cubing/expr"
	"livecube/cubing/measure"
)

// Filter keeps the rows for which Cond is true.
type Filter struct {
	Input Node
	Cond  *expr.Expr
}

// Where returns input filtered by the conditions, if there are any.
func Where(input Node, conds ...*expr.Expr) Node {
	if cond := expr.And(conds...); cond != nil {
		return &Filter{Input: input, Cond: cond}
	}
	return input
}

// Inputs implements Node.
func (f *Filter) Inputs() []*Node { return []*Node{&f.Input} }

// Exprs implements Node.
func (f *Filter) Exprs() []**expr.Expr { return []**expr.Expr{&f.Cond} }

// Outputs implements Node.
func (f *Filter) Outputs() []*expr.Expr { return f.Input.Outputs() }

func (f *Filter) String() string { return "Filter " + f.Cond.String() }

func (f Filter) clone() Node { return &f }

func (*Filter) defined() []**expr.Expr { return nil }

// Project computes Defs for each row, and drops all other columns.
type Project struct {
	Input Node
	Defs  []Def
}

// Inputs implements Node.
func (p *Project) Inputs() []*Node { return []*Node{&p.Input} }

// Exprs implements Node.
func (p *Project) Exprs() []**expr.Expr { return defExprs(p.Defs) }

// Outputs implements Node.
func (p *Project) Outputs() []*expr.Expr { return Cols(p.Defs) }

func (p *Project) String() string { return "Project " + list(Values(p.Defs)) }

func (p Project) clone() Node {
	p.Defs = slices.Clone(p.Defs)
	return &p
}

func (p *Project) defined() []**expr.Expr { return defCols(p.Defs) }

// Extend returns input's columns and some more.
func Extend(input Node, defs ...Def) *Project {
	return &Project{Input: input, Defs: append(Keep(input.Outputs()...), defs...)}
}

// Aggregate gives a row for each distinct tuple of Keys; with no keys, exactly one.
type Aggregate struct {
	Input Node
	Keys  []Def
	Aggs  []AggDef
}

// AggDef gives a column the value of an aggregate.
type AggDef struct {
	Col *expr.Expr
	measure.Aggregate
}

// Inputs implements Node.
func (a *Aggregate) Inputs() []*Node { return []*Node{&a.Input} }

// Exprs implements Node.
func (a *Aggregate) Exprs() []**expr.Expr {
	exprs := defExprs(a.Keys)
	for i := range a.Aggs {
		exprs = append(exprs, a.Aggs[i].Exprs()...)
	}
	return exprs
}

// Outputs implements Node.
func (a *Aggregate) Outputs() []*expr.Expr {
	cols := Cols(a.Keys)
	for _, agg := range a.Aggs {
		cols = append(cols, agg.Col)
	}
	return cols
}

func (a *Aggregate) String() string {
	switch {
	case len(a.Aggs) == 0:
		return "Distinct " + list(Values(a.Keys))
	case len(a.Keys) == 0:
		return "Aggregate " + list(a.Aggs)
	}
	return "Aggregate " + list(a.Aggs) + " by " + list(Values(a.Keys))
}

func (a Aggregate) clone() Node {
	a.Keys, a.Aggs = slices.Clone(a.Keys), slices.Clone(a.Aggs)
	for i := range a.Aggs {
		a.Aggs[i].More = slices.Clone(a.Aggs[i].More)
	}
	return &a
}

func (a *Aggregate) defined() []**expr.Expr {
	cols := defCols(a.Keys)
	for i := range a.Aggs {
		cols = append(cols, &a.Aggs[i].Col)
	}
	return cols
}

// NoLimit is the limit that keeps every row.
const NoLimit = -1

// Sort orders rows. Only the first Top are needed, unless that is NoLimit.
type Sort struct {
	Input Node
	Keys  []SortKey
	Top   int64
}

// SortKey is one item of an ORDER BY.
type SortKey struct {
	Expr             *expr.Expr
	Desc, NullsFirst bool
}

func (k SortKey) String() string {
	text := k.Expr.String()
	if k.Desc {
		text += " DESC"
	}
	switch {
	case k.NullsFirst && !k.Desc:
		text += " NULLS FIRST"
	case !k.NullsFirst && k.Desc:
		text += " NULLS LAST"
	}
	return text
}

func sortExprs(keys []SortKey) []**expr.Expr {
	exprs := make([]**expr.Expr, len(keys))
	for i := range keys {
		exprs[i] = &keys[i].Expr
	}
	return exprs
}

// Inputs implements Node.
func (s *Sort) Inputs() []*Node { return []*Node{&s.Input} }

// Exprs implements Node.
func (s *Sort) Exprs() []**expr.Expr { return sortExprs(s.Keys) }

// Outputs implements Node.
func (s *Sort) Outputs() []*expr.Expr { return s.Input.Outputs() }

func (s *Sort) String() string {
	if s.Top != NoLimit {
		return fmt.Sprintf("Top %d by %s", s.Top, list(s.Keys))
	}
	return "Sort by " + list(s.Keys)
}

func (s Sort) clone() Node {
	s.Keys = slices.Clone(s.Keys)
	return &s
}

func (*Sort) defined() []**expr.Expr { return nil }

// Limit skips Offset rows and then keeps Count, which may be NoLimit.
type Limit struct {
	Input         Node
	Offset, Count int64
}

// Inputs implements Node.
func (l *Limit) Inputs() []*Node { return []*Node{&l.Input} }

// Exprs implements Node.
func (*Limit) Exprs() []**expr.Expr { return nil }

// Outputs implements Node.
func (l *Limit) Outputs() []*expr.Expr { return l.Input.Outputs() }

func (l *Limit) String() string {
	switch {
	case l.Offset == 0:
		return fmt.Sprintf("Limit %d", l.Count)
	case l.Count == NoLimit:
		return fmt.Sprintf("Offset %d", l.Offset)
	}
	return fmt.Sprintf("Limit %d offset %d", l.Count, l.Offset)
}

func (l Limit) clone() Node { return &l }

func (*Limit) defined() []**expr.Expr { return nil }
