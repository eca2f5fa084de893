package plan

import (
	"livecube/cubing/calendar"
	"livecube/cubing/expr"
	"livecube/cubing/vector"
)

// The rules build only expressions whose types they have checked, and which do
// not depend on a zone. One that fails all the same is a bug.

func must(e *expr.Expr, err error) *expr.Expr {
	if err != nil {
		panic("plan: " + err.Error())
	}
	return e
}

func call(name string, args ...*expr.Expr) *expr.Expr {
	return must(expr.Call(calendar.UTC, name, args...))
}

func cast(e *expr.Expr, t vector.Type) *expr.Expr { return must(expr.Cast(calendar.UTC, e, t)) }

// choose returns CASE WHEN cond THEN yes ELSE no END, with the type of yes.
func choose(cond, yes, no *expr.Expr) *expr.Expr {
	return cast(must(expr.Case(calendar.UTC, cond, yes, no)), yes.Type)
}

func isTrue(e *expr.Expr) bool {
	return e.Op == expr.OpConst && !e.Value.IsNull(0) && e.Value.Ints[0] != 0
}

func isColumn(e, col *expr.Expr) bool {
	return e != nil && e.Op == expr.OpColumn && e.Index == col.Index
}

// nulled returns e with NULL in place of some columns, folded as far as it goes.
func nulled(e *expr.Expr, columns Set) *expr.Expr {
	return e.Rewrite(func(node *expr.Expr) *expr.Expr {
		if node.Op == expr.OpColumn && columns.Has(node.Index) {
			return expr.Null(node.Type)
		}
		return nil
	})
}

// produced returns the columns of a node's rows.
func produced(n Node) Set { return Used(n.Outputs()...) }

// PairUp defines each of cols as the value in the same place.
func PairUp(cols, values []*expr.Expr) []Def {
	defs := make([]Def, len(cols))
	for i := range defs {
		defs[i] = Def{Col: cols[i], Expr: values[i]}
	}
	return defs
}

// Like makes new columns with the names and types of others.
func (q *Query) Like(exprs ...*expr.Expr) []*expr.Expr {
	cols := make([]*expr.Expr, len(exprs))
	for i, e := range exprs {
		cols[i] = q.NewColumn(e.String(), e.Type)
	}
	return cols
}

// key returns the column of defs that has a value, adding one if need be.
func (q *Query) key(defs *[]Def, value *expr.Expr) *expr.Expr {
	for _, def := range *defs {
		if expr.Equal(def.Expr, value) {
			return def.Col
		}
	}
	*defs = append(*defs, q.Define(value))
	return (*defs)[len(*defs)-1].Col
}
