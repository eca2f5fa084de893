package sql

import (
	"slices"
	"strings"

	"livecube/cubing/expr"
	"livecube/internal/fault"
	"livecube/serving/plan"
)

// scope is the names that the expressions of one query block can use.
type scope struct {
	outer *scope
	// tables are found by a qualified name, and columns by a bare one or *.
	tables  []namedTable
	columns []column
	// ctes are those of one WITH clause.
	ctes []cte
}

type namedTable struct {
	name    string
	columns []column
	// anyCase lets a cube's columns, whose names keep their case, go unquoted.
	anyCase bool
}

// resolve finds the column that a possibly qualified name means.
func (s *scope) resolve(path []string) (*expr.Expr, *fault.Error) {
	name := path[len(path)-1]
	if len(path) > 1 {
		table, err := s.table(path[len(path)-2])
		if err != nil {
			return nil, err
		}
		only := scope{tables: []namedTable{*table}, columns: table.columns}
		if value, err := only.find(name); value != nil || err != nil {
			return value, err
		}
		return nil, only.undefined(table.name+"."+name, name)
	}
	for level := s; level != nil; level = level.outer {
		if value, err := level.find(name); value != nil || err != nil {
			return value, err
		}
	}
	if table, _ := s.table(name); table != nil {
		return nil, unsupported("a whole row as a value").WithHint("Name one of the columns of %q.", name)
	}
	return nil, s.undefined(`"`+name+`"`, name)
}

func (s *scope) table(name string) (*namedTable, *fault.Error) {
	for level := s; level != nil; level = level.outer {
		if i := slices.IndexFunc(level.tables, func(t namedTable) bool { return t.name == name }); i >= 0 {
			return &level.tables[i], nil
		}
	}
	return nil, fault.New(fault.UndefinedTable, "missing FROM-clause entry for table %q", name)
}

// find looks for a bare name at this level only.
func (s *scope) find(name string) (*expr.Expr, *fault.Error) {
	var found *expr.Expr
	for _, c := range s.columns {
		if !s.matches(c, name) {
			continue
		}
		if found != nil {
			return nil, fault.New(fault.AmbiguousColumn, "column reference %q is ambiguous", name)
		}
		found = c.value
	}
	return found, nil
}

func (s *scope) matches(c column, name string) bool {
	return c.name == name || strings.EqualFold(c.name, name) &&
		slices.ContainsFunc(s.tables, func(t namedTable) bool { return t.anyCase && slices.Contains(t.columns, c) })
}

func (s *scope) undefined(shown, name string) *fault.Error {
	err := fault.New(fault.UndefinedColumn, "column %s does not exist", shown)
	known := make([]string, len(s.columns))
	for i, c := range s.columns {
		known[i] = c.name
	}
	if nearest, likely := fault.Nearest(name, known); likely {
		return err.WithHint("Perhaps you meant the column %q.", nearest)
	}
	return err
}

// visible returns the columns that s and the scopes around it can name.
func (s *scope) visible() plan.Set {
	var all []*expr.Expr
	for ; s != nil; s = s.outer {
		for _, table := range s.tables {
			for _, c := range table.columns {
				all = append(all, c.value)
			}
		}
	}
	return plan.Used(all...)
}
