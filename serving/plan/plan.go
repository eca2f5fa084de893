// Package plan holds the relational form of a query, and the rules that improve it.
//
// Every column has one number throughout a query, which is also its place in a
// batch. So a rule can move an expression from one node to another unchanged.
package plan

import (
	"context"
	"strings"

	"livecube/cubing/expr"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// Query is a bound statement.
type Query struct {
	Root Node
	// Names and Outputs are the result's columns.
	Names   []string
	Outputs []*expr.Expr
	// Width is the number of columns made so far.
	Width int

	// ctx ends the binding and the optimising.
	ctx context.Context
	// joins and copied count toward maxJoins and maxCopied.
	joins, copied int
	optimiser     *optimiser
}

// NewQuery returns a query with no plan yet, on which work stops when ctx ends.
func NewQuery(ctx context.Context) *Query { return &Query{ctx: ctx} }

// MaxWidth bounds a query's columns, of which each table that it names and each
// expression that it selects makes more. A batch has a place for every one.
const MaxWidth = 40_000

// maxCopied bounds the terms in the copies of plans that subqueries, WITH and
// grouping sets need, which nesting makes exponential. A node counts for nodeTerms.
const (
	maxCopied = 1 << 20
	nodeTerms = 16
)

// Check refuses a query that has grown too large, or run out of time.
func (q *Query) Check() error {
	switch {
	case q.Width > MaxWidth:
		return fault.New(fault.TooComplex, "the query is too complex: its tables and subqueries have over %d columns in all", MaxWidth)
	case q.copied > maxCopied:
		return fault.New(fault.TooComplex, "the query is too complex: its subqueries and grouping sets expand to over %d terms", maxCopied)
	}
	return q.ctx.Err()
}

// maxName cuts a column's name, which may be the text of an expression of other
// such columns.
const maxName = 200

// NewColumn makes a column. The name is for EXPLAIN.
func (q *Query) NewColumn(name string, t vector.Type) *expr.Expr {
	if len(name) > maxName {
		name = strings.ToValidUTF8(name[:maxName], "") + "..."
	}
	q.Width++
	return expr.Column(q.Width-1, name, t)
}

// Define makes a column for an expression, unless it is one.
func (q *Query) Define(e *expr.Expr) Def {
	if e.Op == expr.OpColumn {
		return Def{Col: e, Expr: e}
	}
	return Def{Col: q.NewColumn(e.String(), e.Type), Expr: e}
}

// Node is a relational operator. Rules change nodes in place, through the
// pointers that these methods return.
type Node interface {
	Inputs() []*Node
	// Exprs lists the expressions that the node evaluates. Some may be nil.
	Exprs() []**expr.Expr
	// Outputs lists the columns of the node's rows.
	Outputs() []*expr.Expr
	// String is the node's line in EXPLAIN.
	String() string

	// clone copies the node, so that changes through the copy's pointers leave it alone.
	clone() Node
	// defined points to the columns that the node gives values.
	defined() []**expr.Expr
}

// Def gives a column its value.
type Def struct{ Col, Expr *expr.Expr }

// Cols lists the columns that defs define.
func Cols(defs []Def) []*expr.Expr {
	cols := make([]*expr.Expr, len(defs))
	for i, def := range defs {
		cols[i] = def.Col
	}
	return cols
}

// Values lists the expressions of defs.
func Values(defs []Def) []*expr.Expr {
	values := make([]*expr.Expr, len(defs))
	for i, def := range defs {
		values[i] = def.Expr
	}
	return values
}

// Keep returns definitions that pass columns on as they are.
func Keep(cols ...*expr.Expr) []Def {
	defs := make([]Def, len(cols))
	for i, col := range cols {
		defs[i] = Def{Col: col, Expr: col}
	}
	return defs
}

func defExprs(defs []Def) []**expr.Expr {
	exprs := make([]**expr.Expr, len(defs))
	for i := range defs {
		exprs[i] = &defs[i].Expr
	}
	return exprs
}

func pointers(exprs []*expr.Expr) []**expr.Expr {
	all := make([]**expr.Expr, len(exprs))
	for i := range exprs {
		all[i] = &exprs[i]
	}
	return all
}

func defCols(defs []Def) []**expr.Expr {
	cols := make([]**expr.Expr, len(defs))
	for i := range defs {
		cols[i] = &defs[i].Col
	}
	return cols
}

// inline returns e with the columns that defs define replaced by their values.
func inline(e *expr.Expr, defs []Def) *expr.Expr {
	return e.Rewrite(func(node *expr.Expr) *expr.Expr {
		if node.Op == expr.OpColumn {
			for _, def := range defs {
				if def.Col.Index == node.Index {
					return def.Expr
				}
			}
		}
		return nil
	})
}

// Walk visits a node and then all below it.
func Walk(n Node, visit func(Node)) {
	visit(n)
	for _, input := range n.Inputs() {
		Walk(*input, visit)
	}
}
