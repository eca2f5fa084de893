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
	// So are these, each until the plan has reached the place for it.
	subqueries []subquery
	groupings  []grouping
	windows    windows
	expand     plan.Expand
	// mentions has the first reference to each column in the clauses that
	// grouping restricts.
	mentions map[int]mention
}

type mention struct {
	path     []string
	location int32
}

// clause is a place for an expression, and what it may hold.
type clause struct {
	name                      string
	aggregates, windows, sets bool
}

var (
	selectClause  = clause{name: "SELECT", aggregates: true, windows: true, sets: true}
	orderClause   = clause{name: "ORDER BY", aggregates: true, windows: true, sets: true}
	onClause      = clause{name: "DISTINCT ON", aggregates: true, windows: true, sets: true}
	havingClause  = clause{name: "HAVING", aggregates: true}
	whereClause   = clause{name: "WHERE"}
	joinClause    = clause{name: "JOIN conditions"}
	groupClause   = clause{name: "GROUP BY"}
	limitClause   = clause{name: "LIMIT"}
	offsetClause  = clause{name: "OFFSET"}
	valuesClause  = clause{name: "VALUES"}
	insideAggCall = clause{name: "the arguments of an aggregate"}
)

func (b *binder) newBlock(node plan.Node, names *scope) *block {
	return &block{binder: b, node: node, scope: names, mentions: map[int]mention{}}
}

// in returns the binder of the expressions in a clause.
func (k *block) in(c clause) *expr.Binder {
	b := k.base.Fork()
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
	return b
}

func (k *block) mention(value *expr.Expr, m mention) {
	for _, index := range value.Columns() {
		if _, seen := k.mentions[index]; !seen {
			k.mentions[index] = m
		}
	}
}

// special binds the parts of an expression that are more than a function of one row.
func (k *block) special(node *ast.Node, c clause) (*expr.Expr, error) {
	if err := k.query.Check(); err != nil {
		return nil, err
	}
	if link := node.GetSubLink(); link != nil {
		return k.subquery(link, c)
	}
	if operator := node.GetAExpr(); operator.GetLexpr().GetRowExpr() != nil && operator.Rexpr.GetSubLink() != nil {
		return nil, unsupported("comparing a row with a subquery").WithHint("IN takes rows.").At(k.base.Position(operator.Location))
	}
	if call := node.GetGroupingFunc(); call != nil {
		return k.grouping(call, c)
	}
	switch call := node.GetFuncCall(); {
	case call == nil:
	case isWindowCall(call):
		return k.windowCall(call, c)
	case measure.IsAggregate(call):
		return k.aggregate(call, c)
	case isSetFunc(call):
		return k.setCall(call, c)
	}
	return nil, nil
}

func (k *block) aggregate(node *ast.FuncCall, c clause) (*expr.Expr, error) {
	if c == insideAggCall {
		return nil, k.errorAt(node.Location, fault.Grouping, "aggregate function calls cannot be nested")
	}
	call, err := measure.Bind(k.in(insideAggCall), node)
	if err != nil {
		return nil, err
	}
	parts := make([]*expr.Expr, len(call.Parts))
	for i, part := range call.Parts {
		if used := plan.Used(values(part.Exprs())...); len(used) > 0 && used.Within(k.scope.outer.visible()) {
			return nil, unsupported("an aggregate of only an outer query's columns").At(k.base.Position(node.Location))
		}
		if !c.aggregates {
			return nil, k.errorAt(node.Location, fault.Grouping, "aggregate functions are not allowed in %s", c.name)
		}
		same := slices.IndexFunc(k.aggs, func(agg plan.AggDef) bool { return agg.Equal(part) })
		if same < 0 && len(k.aggs) == maxAggregates {
			return nil, fault.New(fault.LimitExceeded, "a SELECT can have at most %d aggregates", maxAggregates)
		}
		if same < 0 {
			same, k.aggs = len(k.aggs), append(k.aggs, plan.AggDef{Col: k.query.NewColumn(part.String(), part.Type()), Aggregate: part})
		}
		parts[i] = k.aggs[same].Col
	}
	return call.Value(parts)
}

func values(exprs []**expr.Expr) []*expr.Expr {
	all := make([]*expr.Expr, len(exprs))
	for i, e := range exprs {
		all[i] = *e
	}
	return all
}

// define returns the column of defs that has a value, adding one if need be. A
// column of the block's own rows stands for itself.
func (k *block) define(defs *[]plan.Def, value *expr.Expr) *expr.Expr {
	if i := slices.IndexFunc(*defs, func(def plan.Def) bool { return expr.Equal(def.Expr, value) }); i >= 0 {
		return (*defs)[i].Col
	}
	def := k.query.Define(value)
	if def.Col == value && k.scope.outer.visible().Has(value.Index) {
		def.Col = k.query.Like(value)[0]
	}
	*defs = append(*defs, def)
	return def.Col
}
