// Package sql turns the text of a statement into a plan, checking names and
// types as PostgreSQL does.
package sql

import (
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
	Explain, Analyze bool
}

// Bind parses and binds one statement.
func Bind(text string, session Session) (*Statement, error) {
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
	statement, node := &Statement{Query: new(plan.Query)}, parsed.Stmts[0].Stmt
	if explain := node.GetExplainStmt(); explain != nil {
		if statement.Analyze, err = wantsAnalyze(explain); err != nil {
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

func wantsAnalyze(explain *ast.ExplainStmt) (analyze bool, err error) {
	for _, node := range explain.Options {
		switch option := node.GetDefElem(); {
		case option.Defname == "analyze":
			word := option.Arg.GetString_().GetSval()
			analyze = option.Arg == nil || word == "true" || word == "on" || option.Arg.GetInteger().GetIval() == 1
		case option.Defname == "format" && option.Arg.GetString_().GetSval() != "text":
			return false, fault.New(fault.NotSupported, "EXPLAIN has only the text format")
		}
	}
	return analyze, nil
}

// binder binds one statement.
type binder struct {
	query   *plan.Query
	catalog Catalog
	// base has the settings of every expression's binder.
	base expr.Binder
}

// relation is a plan and the columns that SQL sees of it.
type relation struct {
	node    plan.Node
	columns []column
}

type column struct {
	name  string
	value *expr.Expr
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
