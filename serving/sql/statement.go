// Package sql turns the text of a statement into a plan, checking names and
// types as PostgreSQL does.
package sql

import (
	"context"

	"github.com/sqlc-dev/oliphant/ast"

	"livecube/cubing/calendar"
	"livecube/cubing/expr"
	"livecube/cubing/model"
	"livecube/internal/fault"
	"livecube/serving/plan"
)

// Catalog finds the tables that a statement names.
type Catalog interface {
	// Cube also says about how many rows the cube has.
	Cube(name string) (cube *model.Cube, rows int64, err error)
	// System returns a table of the schema `system`.
	System(name string) (*plan.VirtualTable, error)
}

// Session is what a statement's meaning depends on besides its text.
type Session struct {
	Catalog Catalog
	Zone    *calendar.Zone
	Now     int64
	Params  []*expr.Expr
}

// Statement is a bound query, or a request to explain one.
type Statement struct {
	*plan.Query
	Explain, Analyze, Verbose bool
}

// Bind parses and binds one statement.
func Bind(ctx context.Context, text string, session Session) (*Statement, error) {
	parsed, err := expr.ParseSQL(text)
	if err != nil {
		return nil, err
	}
	switch len(parsed.Stmts) {
	case 0:
		return nil, fault.New(fault.Syntax, "the query is empty")
	case 1:
	default:
		return nil, fault.New(fault.Syntax, "a request takes one statement, and this has %d", len(parsed.Stmts))
	}
	statement, node := &Statement{Query: plan.NewQuery(ctx)}, parsed.Stmts[0].Stmt
	if explain := node.GetExplainStmt(); explain != nil {
		if err := statement.readOptions(explain); err != nil {
			return nil, err
		}
		statement.Explain, node = true, explain.Query
	}
	if node.GetSelectStmt() == nil {
		return nil, fault.New(fault.NotSupported, "only SELECT and EXPLAIN are supported").
			WithHint("`livecube apply` creates tables, and rows come from Kafka or `livecube load`.")
	}
	b := &binder{
		query:   statement.Query,
		catalog: session.Catalog,
		base:    expr.Binder{SQL: text, Zone: session.Zone, Now: session.Now, Params: session.Params},
	}
	result, err := b.selectStmt(node.GetSelectStmt(), nil)
	if err != nil {
		return nil, err
	}
	statement.Root = result.node
	for _, column := range result.columns {
		statement.Names, statement.Outputs = append(statement.Names, column.name), append(statement.Outputs, column.value)
	}
	return statement, nil
}

func (s *Statement) readOptions(explain *ast.ExplainStmt) error {
	for _, node := range explain.Options {
		option := node.GetDefElem()
		word := option.Arg.GetString_().GetSval()
		on := option.Arg == nil || word == "true" || word == "on" || option.Arg.GetInteger().GetIval() == 1
		switch {
		case option.Defname == "analyze":
			s.Analyze = on
		case option.Defname == "verbose":
			s.Verbose = on
		case option.Defname == "format" && word != "text":
			return fault.New(fault.NotSupported, "EXPLAIN has only the text format")
		}
	}
	return nil
}

// binder binds one statement.
type binder struct {
	query   *plan.Query
	catalog Catalog
	// base has the settings of every expression's binder.
	base expr.Binder
	// depth counts the queries being bound, one inside another.
	depth int
}

// relation is a plan and the columns that SQL sees of it.
type relation struct {
	node    plan.Node
	columns []column
}

type column struct {
	name  string
	value *expr.Expr
	// untyped is the literal that the column was, if it has only been made text
	// for want of another type. A set operation may yet give it one.
	untyped *expr.Expr
	// written is the item of a select list that gave the column, if one did.
	written *ast.Node
}

func (b *binder) errorAt(location int32, code fault.Code, format string, args ...any) *fault.Error {
	return fault.New(code, format, args...).At(b.base.Position(location))
}

func unsupported(what string) *fault.Error {
	return fault.New(fault.NotSupported, "%s is not supported yet", what)
}

func names(nodes []*ast.Node) []string {
	texts := make([]string, len(nodes))
	for i, node := range nodes {
		texts[i] = node.GetString_().GetSval()
	}
	return texts
}
