package sql

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"livecube/cubing/expr"
	"livecube/cubing/measure"
	"livecube/internal/fault"
	"livecube/serving/plan"
)

// block binds the expressions of one SELECT, and builds its plan from the bottom.
type block struct {
	*binder
	scope *scope
	node  plan.Node
	// aggs are the aggregates met so far. Expressions use their columns.
	aggs []plan.AggDef
	// mentions has the first reference to each column in the clauses that
	// grouping restricts.
	mentions map[int]mention
}

type mention struct {
	path     []string
	location int32
}

// clause is a place for an expression.
type clause struct {
	name       string
	aggregates bool
}

var (
	selectClause  = clause{"SELECT", true}
	whereClause   = clause{"WHERE", false}
	groupClause   = clause{"GROUP BY", false}
	havingClause  = clause{"HAVING", true}
	orderClause   = clause{"ORDER BY", true}
	limitClause   = clause{"LIMIT", false}
	offsetClause  = clause{"OFFSET", false}
	insideAggCall = clause{"", false}
)

// in returns the binder of the expressions in a clause.
func (k *block) in(c clause) *expr.Binder {
	b := k.base
	b.Column = func(path []string, location int32) (*expr.Expr, error) {
		value, err := k.scope.resolve(path)
		if err != nil {
			return nil, err.At(k.base.Position(location))
		}
		if c.aggregates {
			k.mention(value, mention{path, location})
		}
		return value, nil
	}
	b.Special = func(node *ast.Node) (*expr.Expr, error) { return k.special(node, c) }
	return &b
}

func (k *block) mention(value *expr.Expr, m mention) {
	if _, seen := k.mentions[value.Index]; !seen && value.Op == expr.OpColumn {
		k.mentions[value.Index] = m
	}
}

// special binds the parts of an expression that are more than a function of one row.
func (k *block) special(node *ast.Node, c clause) (*expr.Expr, error) {
	switch node := node.Node.(type) {
	case *ast.Node_SubLink:
		return nil, unsupported("a subquery in an expression").At(k.base.Position(node.SubLink.Location))
	case *ast.Node_GroupingFunc:
		return nil, unsupported("GROUPING").At(k.base.Position(node.GroupingFunc.Location))
	case *ast.Node_FuncCall:
		if call := node.FuncCall; call.Over != nil {
			return nil, unsupported("a window function").At(k.base.Position(call.Location))
		} else if measure.IsAggregate(call) {
			return k.aggregate(call, c)
		}
	}
	return nil, nil
}

func (k *block) aggregate(node *ast.FuncCall, c clause) (*expr.Expr, error) {
	switch {
	case c == insideAggCall:
		return nil, k.errorAt(node.Location, fault.Grouping, "aggregate function calls cannot be nested")
	case !c.aggregates:
		return nil, k.errorAt(node.Location, fault.Grouping, "aggregate functions are not allowed in %s", c.name)
	}
	call, err := measure.Bind(k.in(insideAggCall), node)
	if err != nil {
		return nil, err
	}
	parts := make([]*expr.Expr, len(call.Parts))
	for i, part := range call.Parts {
		same := slices.IndexFunc(k.aggs, func(agg plan.AggDef) bool { return agg.Equal(part) })
		if same < 0 {
			same, k.aggs = len(k.aggs), append(k.aggs, plan.AggDef{Col: k.query.NewColumn(part.String(), part.Type()), Aggregate: part})
		}
		parts[i] = k.aggs[same].Col
	}
	return call.Value(parts)
}
