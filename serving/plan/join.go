package plan

import (
	"slices"

	"livecube/cubing/expr"
	"livecube/cubing/vector"
)

// JoinKind says what a join makes of each left row and its matches.
type JoinKind uint8

// The kinds of join. A right join is a left join with its sides swapped.
const (
	Inner  JoinKind = iota // a row for each match
	Left                   // the same, or one row padded with NULL if there is none
	Full                   // as Left, and the unmatched right rows too
	Single                 // as Left, but a second match is an error
	Semi                   // the left row if it has a match
	Anti                   // the left row if it has none
	Mark                   // the left row, and whether it has a match
)

var joinNames = [...]string{"Join", "Left join", "Full join", "Single-row join", "Semi join", "Anti join", "Mark join"}

// Pairs reports whether the join's rows have the right side's columns.
func (k JoinKind) Pairs() bool { return k <= Single }

// Join matches the rows of two inputs for which Cond, which may be nil, is true.
type Join struct {
	Kind        JoinKind
	Left, Right Node
	Cond        *expr.Expr
	// Marked is the boolean column that a Mark join adds.
	Marked *expr.Expr
	// HoldLeft says to keep the left input in memory and stream the right one,
	// rather than the other way round.
	HoldLeft bool
	// Needed is the columns that are used above, as of the last pruning.
	Needed Set
}

// Inputs implements Node.
func (j *Join) Inputs() []*Node { return []*Node{&j.Left, &j.Right} }

// Exprs implements Node.
func (j *Join) Exprs() []**expr.Expr { return []**expr.Expr{&j.Cond} }

// Outputs implements Node.
func (j *Join) Outputs() []*expr.Expr { return appendOutputs(nil, j) }

// appendOutputs takes linear time however long a chain of joins is.
func appendOutputs(cols []*expr.Expr, node Node) []*expr.Expr {
	switch n := node.(type) {
	case *Filter:
		return appendOutputs(cols, n.Input)
	case *Join:
		if cols = appendOutputs(cols, n.Left); n.Kind.Pairs() {
			return appendOutputs(cols, n.Right)
		}
		if n.Kind == Mark {
			return append(cols, n.Marked)
		}
		return cols
	}
	return append(cols, node.Outputs()...)
}

func (j *Join) String() string {
	text := joinNames[j.Kind] + clause("on", j.Cond)
	if j.HoldLeft {
		text += " (holds the first input)"
	}
	return text
}

func (j Join) clone() Node { return &j }

func (j *Join) defined() []**expr.Expr {
	if j.Kind != Mark {
		return nil
	}
	return []**expr.Expr{&j.Marked}
}

// Equality is a conjunct that equates an expression of each of two sides.
type Equality struct {
	Left, Right *expr.Expr
	// NullsMatch is true for IS NOT DISTINCT FROM.
	NullsMatch bool
}

// Equalities splits a join's condition into what can be hashed and the rest.
func (j *Join) Equalities() (keys []Equality, rest []*expr.Expr) {
	left, right := produced(j.Left), produced(j.Right)
	for _, conjunct := range expr.Conjuncts(j.Cond) {
		if key, ok := equality(conjunct, left, right); ok {
			keys = append(keys, key)
		} else {
			rest = append(rest, conjunct)
		}
	}
	return keys, rest
}

func equality(e *expr.Expr, left, right Set) (Equality, bool) {
	key, name := Equality{}, "="
	if e.Op == expr.OpNot {
		e, name, key.NullsMatch = e.Args[0], "is distinct from", true
	}
	if e.Op != expr.OpCall || e.Name != name {
		return key, false
	}
	if key.Left, key.Right = e.Args[0], e.Args[1]; !Used(key.Left).Within(left) {
		key.Left, key.Right = key.Right, key.Left
	}
	a, b, usedLeft, usedRight := key.Left.Type.Kind, key.Right.Type.Kind, Used(key.Left), Used(key.Right)
	alike := a == b && a != vector.Bitmap || a.IsInteger() && b.IsInteger()
	return key, alike && len(usedLeft) > 0 && len(usedRight) > 0 && usedLeft.Within(left) && usedRight.Within(right)
}

// SameAs returns the condition that each of a is not distinct from the same of b.
func SameAs(a, b []*expr.Expr) *expr.Expr {
	same := make([]*expr.Expr, len(a))
	for i := range a {
		same[i] = expr.Not(call("is distinct from", a[i], b[i]))
	}
	return expr.And(same...)
}

// Union gives all the rows of its branches. Column i has the value From[b][i] in
// those of branch b.
type Union struct {
	Branches []Node
	From     [][]*expr.Expr
	Cols     []*expr.Expr
}

// Add adds a branch.
func (u *Union) Add(branch Node, from ...*expr.Expr) {
	u.Branches, u.From = append(u.Branches, branch), append(u.From, from)
}

// defs returns what the columns mean in one branch.
func (u *Union) defs(branch int) []Def { return PairUp(u.Cols, u.From[branch]) }

// Inputs implements Node.
func (u *Union) Inputs() []*Node {
	inputs := make([]*Node, len(u.Branches))
	for i := range inputs {
		inputs[i] = &u.Branches[i]
	}
	return inputs
}

// Exprs implements Node.
func (u *Union) Exprs() []**expr.Expr { return (&Literal{Rows: u.From}).Exprs() }

// Outputs implements Node.
func (u *Union) Outputs() []*expr.Expr { return u.Cols }

func (*Union) String() string { return "Union all" }

func (u Union) clone() Node {
	u.Branches, u.From, u.Cols = slices.Clone(u.Branches), cloneRows(u.From), slices.Clone(u.Cols)
	return &u
}

func (u *Union) defined() []**expr.Expr { return pointers(u.Cols) }
