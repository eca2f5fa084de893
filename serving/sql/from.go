package sql

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"livecube/internal/fault"
	"livecube/serving/plan"
)

// from binds a FROM clause, and returns its rows and the names that it brings.
func (b *binder) from(items []*ast.Node, outer *scope) (plan.Node, *scope, error) {
	all := source{node: plan.OneRow(), names: &scope{outer: outer}}
	for i, item := range items {
		next, err := b.fromItem(item, outer, all.names)
		if err == nil && i > 0 {
			next, err = b.crossJoin(all, next)
		}
		if err != nil {
			return nil, nil, err
		}
		all = next
	}
	return all.node, all.names, nil
}

// source is an item of FROM. The outer scope of its names is the query's.
type source struct {
	node  plan.Node
	names *scope
}

// fromItem binds one item. lateral has the names of the items before it too.
func (b *binder) fromItem(item *ast.Node, outer, lateral *scope) (source, error) {
	var (
		rel   relation
		table namedTable
		alias *ast.Alias
		err   error
	)
	switch item := item.Node.(type) {
	case *ast.Node_RangeVar:
		rel, err = b.table(item.RangeVar, outer)
		table, alias = namedTable{name: item.RangeVar.Relname, anyCase: true}, item.RangeVar.Alias
	case *ast.Node_RangeSubselect:
		if alias = item.RangeSubselect.Alias; !item.RangeSubselect.Lateral {
			lateral = outer
		}
		rel, err = b.selectStmt(item.RangeSubselect.Subquery.GetSelectStmt(), lateral)
	case *ast.Node_RangeFunction:
		rel, table.name, err = b.newBlock(plan.OneRow(), &scope{outer: lateral}).rangeFunction(item.RangeFunction)
		alias = item.RangeFunction.Alias
	case *ast.Node_JoinExpr:
		joined, err := b.join(item.JoinExpr, outer, lateral)
		if alias = item.JoinExpr.Alias; err != nil || alias == nil {
			return joined, err
		}
		rel = relation{joined.node, slices.Clone(joined.names.columns)}
	default:
		err = unsupported("this kind of FROM item")
	}
	if err != nil {
		return source{}, err
	}
	if alias != nil {
		table.name = alias.Aliasname
	}
	if table.columns, err = renamed(rel.columns, table.name, alias.GetColnames()); err != nil {
		return source{}, err
	}
	for i := range table.columns {
		table.columns[i].untyped, table.columns[i].written = nil, nil
	}
	return source{rel.node, &scope{outer: outer, tables: []namedTable{table}, columns: table.columns}}, b.query.Check()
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

func (b *binder) table(ref *ast.RangeVar, outer *scope) (relation, error) {
	if common := outer.cte(ref.Relname); common != nil && ref.Schemaname == "" {
		return b.read(common, ref)
	}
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
	return whole(b.query.NewVirtual(table)), nil
}

// whole returns all of a node's columns under their own names.
func whole(node plan.Node) relation {
	rel := relation{node: node}
	for _, col := range node.Outputs() {
		rel.columns = append(rel.columns, column{name: col.Name, value: col})
	}
	return rel
}
