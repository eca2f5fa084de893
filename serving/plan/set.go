package plan

import (
	"slices"

	"livecube/cubing/expr"
)

// Set is an immutable set of column numbers, in ascending order.
type Set []int

// Used returns the columns that expressions use. Some may be nil.
func Used(exprs ...*expr.Expr) Set {
	var all Set
	for _, e := range exprs {
		e.Walk(func(node *expr.Expr) bool {
			if node.Op == expr.OpColumn {
				all = append(all, node.Index)
			}
			return true
		})
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// usedBy returns the columns that a node's own expressions use.
func usedBy(n Node) Set {
	var exprs []*expr.Expr
	for _, e := range n.Exprs() {
		exprs = append(exprs, *e)
	}
	return Used(exprs...)
}

// Has reports whether s holds a column.
func (s Set) Has(column int) bool {
	_, found := slices.BinarySearch(s, column)
	return found
}

// Plus returns the columns in either set.
func (s Set) Plus(other Set) Set {
	all := slices.Concat(s, other)
	slices.Sort(all)
	return slices.Compact(all)
}

// Minus returns the columns of s that other lacks.
func (s Set) Minus(other Set) Set { return slices.DeleteFunc(slices.Clone(s), other.Has) }

// Meets reports whether the sets share a column.
func (s Set) Meets(other Set) bool { return slices.ContainsFunc(s, other.Has) }

// Within reports whether other has every column of s.
func (s Set) Within(other Set) bool {
	return !slices.ContainsFunc(s, func(column int) bool { return !other.Has(column) })
}
