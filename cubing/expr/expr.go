// Package expr is the one expression engine: it binds PostgreSQL expressions,
// evaluates them on vectors, and reasons about how they vary with time.
package expr

import (
	"hash/maphash"
	"slices"

	"livecube/cubing/expr/builtin"
	"livecube/cubing/vector"
)

// Op is the kind of an expression node.
type Op uint8

// The operators that planners look into. Everything else is an OpCall.
const (
	OpColumn Op = iota // column Index of the batch
	OpConst            // Value
	OpAnd              // two or more Args
	OpOr               // two or more Args
	OpNot              // Args[0]
	OpCase             // Args are condition, result, condition, result, ..., else
	OpCast             // Args[0] as Type
	OpCall             // the function or operator Name, on Args
)

// Expr is an immutable, typed expression, made by this package's builders.
type Expr struct {
	Op   Op
	Type vector.Type
	Args []*Expr
	// Index is an OpColumn's place in vector.Batch.Cols.
	Index int
	// Name is an OpCall's function or operator, or an OpColumn's name for display.
	Name string
	// Value is an OpConst's value: a flat vector of one row.
	Value *vector.Vector

	fn *builtin.Instance // of an OpNot, an OpCast or an OpCall, except "in" and "coalesce"
	// shortcut, if set, is an equivalent that is evaluated instead.
	shortcut *Expr
	sole     int  // the only column used, or noColumn or manyColumns
	size     int  // nodes in the tree, counting shared ones each time
	steps    int  // nodes evaluated, which leaves out the items of IN
	mayFail  bool // some input may raise an error
	// digest is the same for Equal expressions. It tells most others apart at once,
	// as planners compare each of a statement's terms with all the rest.
	digest uint64
	// failure is the error of a constant part. Binding reports it, unless the
	// part turns out to be unreachable.
	failure error
}

// digestSeed keeps a query's text from choosing its collisions.
var digestSeed = maphash.MakeSeed()

const (
	noColumn    = -1
	manyColumns = -2
)

// Walk visits e and, while visit returns true, its descendants.
func (e *Expr) Walk(visit func(*Expr) bool) {
	if e != nil && visit(e) {
		for _, arg := range e.Args {
			arg.Walk(visit)
		}
	}
}

// Size counts e's nodes, each as often as Walk visits it.
func (e *Expr) Size() int { return e.size }

// Columns returns the distinct columns that e uses, in order.
func (e *Expr) Columns() []int {
	var columns []int
	e.Walk(func(node *Expr) bool {
		if node.sole >= 0 {
			columns = append(columns, node.sole)
		}
		return node.sole == manyColumns
	})
	slices.Sort(columns)
	return slices.Compact(columns)
}

// Uses reports whether e uses a column.
func (e *Expr) Uses(column int) bool {
	if e == nil || e.sole != manyColumns {
		return e != nil && e.sole == column && column >= 0
	}
	return slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.Uses(column) })
}

// rewriteAllowance is small because a plan is rewritten many times.
const rewriteAllowance = 16 << 10

// Rewrite replaces parts of e from the top down. f returns a replacement of
// the same type, or nil to descend. Parts that become constant are folded, but
// those that are costly or fail are left for a row to reach.
func (e *Expr) Rewrite(f func(*Expr) *Expr) *Expr {
	if e == nil {
		return nil
	}
	if replacement := f(e); replacement != nil {
		return replacement
	}
	var args []*Expr
	for i, arg := range e.Args {
		if rewritten := arg.Rewrite(f); rewritten != arg {
			if args == nil {
				args = slices.Clone(e.Args)
			}
			args[i] = rewritten
		}
	}
	if args == nil {
		return e
	}
	b := newBuilder(nil)
	b.env.Keep(rewriteAllowance)
	rewritten := b.simplify(&Expr{Op: e.Op, Type: e.Type, Name: e.Name, Args: args, fn: e.fn})
	if rewritten.failure != nil {
		rewritten.failure, rewritten.sole = nil, manyColumns // so that nothing folds it again
	}
	return rewritten
}

// Conjuncts returns the conditions that must all be true for e to be.
func Conjuncts(e *Expr) []*Expr {
	var conjuncts []*Expr
	e.Walk(func(node *Expr) bool {
		if node.Op != OpAnd {
			conjuncts = append(conjuncts, node)
		}
		return node.Op == OpAnd
	})
	return conjuncts
}

// Equal reports whether a and b have the same Key. Either may be nil.
func Equal(a, b *Expr) bool {
	switch {
	case a == b || a == nil || b == nil:
		return a == b
	case a.digest != b.digest || a.Op != b.Op || a.size != b.size || a.sole != b.sole || a.Type != b.Type:
		return false
	case a.Op == OpColumn:
		return true
	case a.Op == OpConst:
		return builtin.Identical(a.Value, 0, b.Value, 0)
	}
	return a.Name == b.Name && a.zoneName() == b.zoneName() && slices.EqualFunc(a.Args, b.Args, Equal)
}

// zoneName names the zone on which the node itself depends, if any.
func (e *Expr) zoneName() string {
	if e.fn == nil || e.fn.Zone == nil {
		return ""
	}
	return e.fn.Zone.Name()
}

func (e *Expr) isConst() bool { return e.Op == OpConst }

func (e *Expr) isNull() bool { return e.Op == OpConst && e.Value.IsNull(0) }

func (e *Expr) isCall(name string) bool { return e.Op == OpCall && e.Name == name }

// is reports whether e is the constant true or false.
func (e *Expr) is(truth bool) bool {
	return e.Op == OpConst && !e.Value.IsNull(0) && (e.Value.Ints[0] != 0) == truth
}
