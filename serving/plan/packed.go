package plan

import (
	"slices"

	"livecube/cubing/expr"
)

// Unpack gives each row once for every id in its set, which is never NULL. The
// set's code 0 gives a NULL id.
//
// It is how a plan speaks of a cuboid's set view. The rules of setrules.go lift
// it through operators that can work on whole sets, and most often it vanishes
// into a count. Wherever it stays, running it is right, if slower.
type Unpack struct {
	Input Node
	// Set is a column of Input.
	Set, Col *expr.Expr
}

// Inputs implements Node.
func (u *Unpack) Inputs() []*Node { return []*Node{&u.Input} }

// Exprs implements Node.
func (u *Unpack) Exprs() []**expr.Expr { return []**expr.Expr{&u.Set} }

// Outputs implements Node.
func (u *Unpack) Outputs() []*expr.Expr { return plus(u.others(), u.defined()) }

// others lists the input's columns but for the set.
func (u *Unpack) others() []*expr.Expr {
	return slices.DeleteFunc(slices.Clone(u.Input.Outputs()), func(col *expr.Expr) bool { return isColumn(col, u.Set) })
}

func (u *Unpack) String() string { return "Unpack " + u.Col.String() }

func (u Unpack) clone() Node { return &u }

func (u *Unpack) defined() []**expr.Expr { return []**expr.Expr{&u.Col} }

// ByID is an Aggregate by Keys and by the ids of each row's Set, without
// unpacking them: it gives a row for each distinct outcome, with the IDs that
// have it.
type ByID struct {
	Aggregate
	Set, IDs *expr.Expr
}

// Exprs implements Node.
func (b *ByID) Exprs() []**expr.Expr { return append(b.Aggregate.Exprs(), &b.Set) }

// Outputs implements Node.
func (b *ByID) Outputs() []*expr.Expr { return append(b.Aggregate.Outputs(), b.IDs) }

func (b *ByID) String() string { return b.Aggregate.String() + " for each id in " + b.Set.String() }

func (b ByID) clone() Node {
	b.Aggregate = *b.Aggregate.clone().(*Aggregate)
	return &b
}

func (b *ByID) defined() []**expr.Expr { return append(b.Aggregate.defined(), &b.IDs) }
