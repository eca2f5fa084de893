package sql

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"livecube/cubing/expr"
	"livecube/internal/fault"
	"livecube/serving/plan"
)

// unified casts each column of some rows to the type that they have in common,
// and returns new columns of those types.
func (b *binder) unified(context string, names []string, rows [][]*expr.Expr) ([]column, error) {
	columns := make([]column, len(names))
	for i, name := range names {
		values := make([]*expr.Expr, len(rows))
		for r, row := range rows {
			values[r] = row[i]
		}
		common, err := expr.CommonType(context, values...)
		for r := 0; err == nil && r < len(rows); r++ {
			rows[r][i], err = expr.Cast(b.base.Zone, values[r], common)
		}
		if err != nil {
			return nil, err
		}
		columns[i] = column{name: name, value: b.query.NewColumn(name, common)}
	}
	return columns, nil
}

func (b *binder) setOperation(stmt *ast.SelectStmt, outer *scope) (relation, error) {
	word := strings.TrimPrefix(stmt.Op.String(), "SETOP_")
	union, names := new(plan.Union), []string(nil)
	for _, side := range []*ast.SelectStmt{stmt.Larg, stmt.Rarg} {
		rel, err := b.selectStmt(side, outer)
		if err != nil {
			return relation{}, err
		}
		var from []*expr.Expr
		for _, c := range rel.columns {
			if from = append(from, cmp.Or(c.untyped, c.value)); side == stmt.Larg {
				names = append(names, c.name)
			}
		}
		if union.Add(rel.node, from...); len(from) != len(names) {
			return relation{}, fault.New(fault.Syntax, "each %s query must have the same number of columns", word)
		}
	}
	columns, err := b.unified(word, names, union.From)
	if err != nil {
		return relation{}, err
	}
	rel := relation{node: union, columns: columns}
	if union.Cols = rel.values(); stmt.Op == ast.SetOperation_SETOP_UNION && stmt.All {
		return rel, nil
	}
	for _, col := range union.Cols {
		if err := checkComparable(col); err != nil {
			return relation{}, err
		}
	}
	if stmt.Op == ast.SetOperation_SETOP_UNION {
		rel.node = b.distinctRows(union, union.Cols)
	} else {
		rel.node = b.compareBranches(union, stmt.Op == ast.SetOperation_SETOP_INTERSECT, stmt.All)
	}
	return rel, nil
}

// distinctRows keeps one of each row. Even rows with no columns may be none.
func (b *binder) distinctRows(input plan.Node, cols []*expr.Expr) plan.Node {
	if len(cols) == 0 {
		return &plan.Limit{Input: input, Count: 1}
	}
	return &plan.Aggregate{Input: input, Keys: plan.Keep(cols...)}
}

// compareBranches gives the rows of a union's first branch that the second has,
// or lacks. To heed repeats it numbers those of each row on both sides.
func (b *binder) compareBranches(u *plan.Union, intersect, all bool) plan.Node {
	var sides [2]plan.Node
	cols := [2][]*expr.Expr{slices.Clone(u.Cols), b.query.Like(u.Cols...)}
	for i := range sides {
		sides[i] = &plan.Project{Input: u.Branches[i], Defs: plan.PairUp(cols[i], u.From[i])}
		if all {
			numbered, number := b.query.RowNumber(sides[i], slices.Clone(cols[i]), nil)
			sides[i], cols[i] = numbered, append(cols[i], number)
		}
	}
	if !all {
		sides[0] = b.distinctRows(sides[0], cols[0])
	}
	j := &plan.Join{Kind: plan.Anti, Left: sides[0], Right: sides[1], Cond: plan.SameAs(cols[0], cols[1])}
	if intersect {
		j.Kind = plan.Semi
	}
	return j
}

// valuesList binds VALUES. Rows that are more than constants are queries of one row.
func (b *binder) valuesList(lists []*ast.Node, outer *scope) (relation, error) {
	union, constant := new(plan.Union), true
	for _, list := range lists {
		k := b.newBlock(plan.OneRow(), &scope{outer: outer})
		row := make([]*expr.Expr, len(list.GetList().Items))
		for i, item := range list.GetList().Items {
			var err error
			if row[i], err = k.in(valuesClause).Bind(item); err != nil {
				return relation{}, err
			}
		}
		if err := k.attach(row...); err != nil {
			return relation{}, err
		}
		if union.Add(k.node, row...); len(row) != len(union.From[0]) {
			return relation{}, fault.New(fault.Syntax, "VALUES lists must all be the same length")
		}
		constant = constant && len(plan.Used(row...)) == 0
	}
	names := make([]string, len(union.From[0]))
	for i := range names {
		names[i] = fmt.Sprint("column", i+1)
	}
	columns, err := b.unified("VALUES", names, union.From)
	rel := relation{node: union, columns: columns}
	if union.Cols = rel.values(); constant {
		rel.node = &plan.Literal{Cols: union.Cols, Rows: union.From}
	}
	return rel, err
}
