package sql

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"livecube/cubing/expr"
	"livecube/internal/fault"
	"livecube/serving/plan"
)

// cte is a query that WITH has named.
type cte struct {
	name    string
	columns []string
	// plan is nil in a WITH RECURSIVE until the query has been bound.
	plan *plan.Common
}

// with returns the scope in which a WITH clause's names hold.
func (b *binder) with(clause *ast.WithClause, outer *scope) (*scope, error) {
	if clause == nil {
		return outer, nil
	}
	names := &scope{outer: outer}
	for _, node := range clause.Ctes {
		item := node.GetCommonTableExpr()
		if slices.ContainsFunc(names.ctes, func(c cte) bool { return c.name == item.Ctename }) {
			return nil, b.errorAt(item.Location, duplicateAlias, "WITH query name %q specified more than once", item.Ctename)
		}
		inner := names
		if clause.Recursive {
			inner = &scope{outer: names, ctes: []cte{{name: item.Ctename}}}
		}
		rel, err := b.selectStmt(item.Ctequery.GetSelectStmt(), inner)
		if err == nil {
			rel.columns, err = renamed(rel.columns, item.Ctename, item.Aliascolnames)
		}
		if err != nil {
			return nil, err
		}
		bound := cte{name: item.Ctename, plan: &plan.Common{Name: item.Ctename, Root: rel.node, Cols: rel.values()}}
		for _, c := range rel.columns {
			bound.columns = append(bound.columns, c.name)
		}
		names.ctes = append(names.ctes, bound)
	}
	return names, nil
}

func (s *scope) cte(name string) *cte {
	for ; s != nil; s = s.outer {
		if i := slices.IndexFunc(s.ctes, func(c cte) bool { return c.name == name }); i >= 0 {
			return &s.ctes[i]
		}
	}
	return nil
}

func (b *binder) read(c *cte, ref *ast.RangeVar) (relation, error) {
	if c.plan == nil {
		return relation{}, b.errorAt(ref.Location, fault.NotSupported, "recursive queries are not supported").
			WithHint("generate_series makes ranges of numbers and times.")
	}
	node, cols := b.query.Read(c.plan)
	rel := relation{node: node}
	for i, col := range cols {
		rel.columns = append(rel.columns, column{name: c.columns[i], value: col})
	}
	return rel, nil
}

func (r relation) values() []*expr.Expr {
	all := make([]*expr.Expr, len(r.columns))
	for i, c := range r.columns {
		all[i] = c.value
	}
	return all
}
