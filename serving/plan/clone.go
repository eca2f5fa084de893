package plan

import (
	"livecube/cubing/expr"
)

// Renaming maps columns, by number, to what takes their place.
type Renaming map[int]*expr.Expr

// Apply returns e with the columns replaced.
func (r Renaming) Apply(e *expr.Expr) *expr.Expr {
	return e.Rewrite(func(node *expr.Expr) *expr.Expr {
		if node.Op == expr.OpColumn {
			return r[node.Index]
		}
		return nil
	})
}

// All is Apply for each of some expressions.
func (r Renaming) All(exprs []*expr.Expr) []*expr.Expr {
	renamed := make([]*expr.Expr, len(exprs))
	for i, e := range exprs {
		renamed[i] = r.Apply(e)
	}
	return renamed
}

func (r Renaming) applyTo(exprs []**expr.Expr) {
	for _, e := range exprs {
		*e = r.Apply(*e)
	}
}

// Clone copies a plan, giving the copy columns of its own.
func (q *Query) Clone(n Node) (Node, Renaming) {
	renaming := Renaming{}
	return q.cloneWith(n, renaming), renaming
}

func (q *Query) cloneWith(original Node, renaming Renaming) Node {
	n := original.clone()
	for _, input := range n.Inputs() {
		*input = q.cloneWith(*input, renaming)
	}
	switch n := n.(type) { // a table's columns keep their distance from its base
	case *Scan:
		all := q.NewScan(n.Cube, n.Rows)
		for i, col := range all.Cols {
			renaming[n.Base+i] = col
		}
		n.Base = all.Base
	case *Virtual:
		all := q.NewVirtual(n.Table)
		for i, col := range all.Cols {
			renaming[n.Base+i] = col
		}
		n.Base = all.Base
	}
	for _, col := range n.defined() {
		if renaming[(*col).Index] == nil {
			renaming[(*col).Index] = q.NewColumn((*col).Name, (*col).Type)
		}
	}
	renaming.applyTo(n.defined())
	renaming.applyTo(n.Exprs())
	q.copied += terms(n)
	return n
}

// terms measures a node without its inputs.
func terms(n Node) int {
	size := nodeTerms
	for _, e := range n.Exprs() {
		if *e != nil {
			size += (*e).Size()
		}
	}
	return size
}

// fitsBranches reports whether there is room for a copy of n in each branch of u.
func (q *Query) fitsBranches(n Node, u *Union) bool {
	return q.copied+terms(n)*len(u.Branches) <= maxCopied/4
}

// Free returns the columns that a plan uses but does not produce: those of the
// query that it is a subquery of.
func Free(n Node) Set {
	var used, defined []*expr.Expr
	Walk(n, func(n Node) {
		for _, e := range n.Exprs() {
			used = append(used, *e)
		}
		for _, col := range n.defined() {
			defined = append(defined, *col)
		}
		if scan, ok := n.(*Scan); ok {
			defined = append(defined, scan.Filter) // it may use columns that were pruned
		}
	})
	return Used(used...).Minus(Used(defined...))
}
