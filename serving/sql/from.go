package sql

import (
	"github.com/sqlc-dev/oliphant/ast"

	"livecube/cubing/expr"
	"livecube/internal/fault"
	"livecube/serving/plan"
)

// from binds a FROM clause, and returns its rows and the names that it brings.
func (b *binder) from(items []*ast.Node, outer *scope) (plan.Node, *scope, error) {
	if len(items) == 0 {
		return plan.OneRow(), &scope{outer: outer}, nil
	}
	if len(items) > 1 {
		return nil, nil, unsupported("a join")
	}
	return b.fromItem(items[0], outer)
}

func (b *binder) fromItem(item *ast.Node, outer *scope) (plan.Node, *scope, error) {
	var (
		rel   relation
		table namedTable
		alias *ast.Alias
		err   error
	)
	switch item := item.Node.(type) {
	case *ast.Node_RangeVar:
		rel, err = b.table(item.RangeVar)
		table, alias = namedTable{name: item.RangeVar.Relname, anyCase: true}, item.RangeVar.Alias
	case *ast.Node_RangeSubselect:
		rel, err = b.selectStmt(item.RangeSubselect.Subquery.GetSelectStmt(), outer)
		alias = item.RangeSubselect.Alias
	case *ast.Node_JoinExpr:
		err = unsupported("a join")
	default:
		err = unsupported("this kind of FROM item")
	}
	if err != nil {
		return nil, nil, err
	}
	if alias != nil {
		table.name = alias.Aliasname
	}
	if table.columns, err = renamed(rel.columns, table.name, alias.GetColnames()); err != nil {
		return nil, nil, err
	}
	return rel.node, &scope{outer: outer, tables: []namedTable{table}, columns: table.columns}, nil
}

// renamed gives the first columns the names in an alias.
func renamed(columns []column, table string, aliases []*ast.Node) ([]column, error) {
	if len(aliases) > len(columns) {
		return nil, fault.New(fault.InvalidColumnReference, "table %q has %d columns available but %d columns specified", table, len(columns), len(aliases))
	}
	for i, name := range names(aliases) {
		columns[i].name = name
	}
	return columns, nil
}

func (b *binder) table(ref *ast.RangeVar) (relation, error) {
	var rel relation
	var err error
	switch {
	case ref.Catalogname != "" && ref.Catalogname != "livecube":
		err = fault.New(fault.NotSupported, "cross-database references are not implemented: %s.%s.%s", ref.Catalogname, ref.Schemaname, ref.Relname)
	case ref.Schemaname == "" || ref.Schemaname == "public":
		rel, err = b.cube(ref.Relname)
	case ref.Schemaname == "system":
		rel, err = b.system(ref.Relname)
	default:
		err = fault.New(fault.UndefinedTable, "relation \"%s.%s\" does not exist", ref.Schemaname, ref.Relname)
	}
	if err != nil {
		return relation{}, fault.From(err).At(b.base.Position(ref.Location))
	}
	return rel, nil
}

func (b *binder) cube(name string) (relation, error) {
	cube, rows, err := b.catalog.Cube(name)
	if err != nil {
		return relation{}, err
	}
	return whole(b.query.NewScan(cube, rows)), nil
}

func (b *binder) system(name string) (relation, error) {
	table, err := b.catalog.System(name)
	if err != nil {
		return relation{}, err
	}
	node := &plan.Virtual{Table: table, Base: b.query.Width, Cols: make([]*expr.Expr, len(table.Columns))}
	for i, name := range table.Columns {
		node.Cols[i] = b.query.NewColumn(name, table.Types[i])
	}
	return whole(node), nil
}

// whole returns all of a node's columns under their own names.
func whole(node plan.Node) relation {
	rel := relation{node: node}
	for _, col := range node.Outputs() {
		rel.columns = append(rel.columns, column{col.Name, col})
	}
	return rel
}
