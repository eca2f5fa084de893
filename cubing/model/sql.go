package model

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"livecube/cubing/expr"
	"livecube/cubing/measure"
	"livecube/internal/fault"
)

// maxTerms bounds a computed column with the others that it uses written out,
// since each level of them can double its size.
const maxTerms = 10_000

// binder binds SQL from the file; column gives the value of a column by index.
func (b *builder) binder(sql string, column func(i int) (*expr.Expr, error)) *expr.Binder {
	resolve := func(names []string, _ int32) (*expr.Expr, error) {
		if len(names) == 2 && names[0] == b.Name {
			names = names[1:]
		}
		i, err := b.findColumn(strings.Join(names, "."))
		if err != nil {
			return nil, err
		}
		return column(i)
	}
	return &expr.Binder{SQL: sql, Zone: b.Zone, Immutable: true, Column: resolve, Special: refuseSpecial}
}

// refuseSpecial explains two things that cannot be part of a row's expression.
func refuseSpecial(tree *ast.Node) (*expr.Expr, error) {
	if call := tree.GetFuncCall(); call != nil && measure.IsAggregate(call) {
		return nil, fault.New(fault.Grouping, "an aggregate is not allowed here").WithHint("List it by itself under measures.")
	}
	if tree.GetSqlvalueFunction().GetOp() == ast.SQLValueFunctionOp_SVFOP_USER {
		return nil, fault.New(fault.Syntax, "user without quotes means the database user, not a column")
	}
	return nil, nil
}

func (b *builder) storedColumn(i int) (*expr.Expr, error) {
	return expr.Column(i, b.Columns[i].Name, b.Columns[i].Type), nil
}

// sqlWord matches a word of SQL, or a quoted string or name to skip.
var sqlWord = regexp.MustCompile(`'[^']*'|"[^"]*"|\w+`)

// sqlError reports a failure to parse or bind the SQL in n, named by what.
func (b *builder) sqlError(n *node, what string, err error) error {
	located := n.locate(fmt.Errorf("%s: %w", what, err))
	if located.Code != fault.Syntax {
		return located
	}
	for _, word := range sqlWord.FindAllString(n.text, -1) {
		if i, ok := b.Column(word); ok && isKeyword(word) {
			return located.WithHint(`%s is a keyword in SQL. To mean the column, write "%s" in double quotes.`, word, b.Columns[i].Name)
		}
	}
	return located
}

// isKeyword reports whether SQL reads a word as something other than a column.
func isKeyword(word string) bool {
	tree, err := expr.ParseExpression(word)
	return err != nil || tree.GetSqlvalueFunction() != nil
}

// bindComputed binds column i if it is computed, after those that it uses.
func (b *builder) bindComputed(i int) error {
	column, spec := &b.Columns[i], &b.specs[i]
	n := spec.options.get("sql")
	if n == nil || column.Computed != nil {
		return nil
	}
	if spec.binding {
		return n.errorf("column %q is computed from itself, directly or through other columns", column.Name).
			WithHint("To compute from a field of the same name, read that into a column of its own with {field: %s}.", column.Name)
	}
	sql, err := n.scalar("sql")
	if err != nil {
		return err
	}
	spec.binding = true
	var usedErr error // from a column that this one uses, so with a line of its own
	e, err := b.bindExpression(sql, func(used int) (*expr.Expr, error) {
		if usedErr = b.bindComputed(used); usedErr != nil || b.Columns[used].Computed != nil {
			return b.Columns[used].Computed, usedErr
		}
		return b.storedColumn(used)
	})
	if err == nil && spec.options.get("type") != nil {
		e, err = expr.Cast(b.Zone, e, column.Type)
	}
	switch {
	case usedErr != nil:
		return usedErr
	case err != nil:
		return b.sqlError(n, "column "+column.Name, err)
	}
	column.Computed = expr.Resolved(e)
	if spec.options.get("type") == nil {
		column.Type = column.Computed.Type
	}
	return checkComputed(n, column)
}

func (b *builder) bindExpression(sql string, column func(i int) (*expr.Expr, error)) (*expr.Expr, error) {
	tree, err := expr.ParseExpression(sql)
	if err != nil {
		return nil, err
	}
	return b.binder(sql, column).Bind(tree)
}

func checkComputed(n *node, column *Column) error {
	if !isStorable(column.Type) {
		return n.errorf("column %q would have type %s, which a column cannot have", column.Name, column.Type).WithHint(typesHint)
	}
	if hasTooManyTerms(column.Computed) {
		return limitError(n.line, "column %q has more than %d terms once the columns that it uses are written out", column.Name, maxTerms)
	}
	return nil
}

func hasTooManyTerms(e *expr.Expr) bool {
	terms := 0
	e.Walk(func(*expr.Expr) bool {
		terms++
		return terms <= maxTerms
	})
	return terms > maxTerms
}
