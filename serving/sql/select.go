package sql

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"livecube/cubing/expr"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/serving/plan"
)

// maxTargets is PostgreSQL's limit on a select list.
const maxTargets = 1664

// maxAggregates leaves room for an average, which is two, in every target.
const maxAggregates = 2 * maxTargets

// checkLength holds a list of keys to the same limit as targets, as PostgreSQL does.
func checkLength(n int) error {
	if n > maxTargets {
		return fault.New(fault.LimitExceeded, "target lists can have at most %d entries", maxTargets)
	}
	return nil
}

// maxDepth bounds queries inside queries, the branches of set operations included.
const maxDepth = 1000

func (b *binder) selectStmt(stmt *ast.SelectStmt, outer *scope) (_ relation, err error) {
	b.depth++
	defer func() { b.depth-- }()
	switch {
	case stmt == nil || stmt.IntoClause != nil || len(stmt.LockingClause) > 0:
		return relation{}, fault.New(fault.ReadOnly, "a query can only read")
	case b.depth > maxDepth:
		return relation{}, fault.New(fault.TooComplex, "queries are nested more than %d deep", maxDepth)
	}
	if err := b.query.Check(); err != nil {
		return relation{}, err
	}
	if outer, err = b.with(stmt.WithClause, outer); err != nil {
		return relation{}, err
	}
	var rel relation
	switch {
	case stmt.Op != ast.SetOperation_SETOP_NONE:
		rel, err = b.setOperation(stmt, outer)
	case stmt.ValuesLists != nil:
		rel, err = b.valuesList(stmt.ValuesLists, outer)
	default:
		return b.selectBlock(stmt, outer)
	}
	if err != nil || stmt.SortClause == nil && stmt.LimitCount == nil && stmt.LimitOffset == nil {
		return rel, err
	}
	names := &scope{outer: outer, tables: []namedTable{{columns: rel.columns}}, columns: rel.columns}
	return b.newBlock(rel.node, names).finish(stmt, slices.Clone(rel.columns))
}

func (b *binder) selectBlock(stmt *ast.SelectStmt, outer *scope) (relation, error) {
	node, names, err := b.from(stmt.FromClause, outer)
	if err != nil {
		return relation{}, err
	}
	k := b.newBlock(node, names)
	if stmt.WhereClause != nil {
		cond, err := k.in(whereClause).BindBool(stmt.WhereClause, whereClause.name)
		if err == nil {
			err = k.filter(cond)
		}
		if err != nil {
			return relation{}, err
		}
	}
	if err := k.declareWindows(stmt.WindowClause); err != nil {
		return relation{}, err
	}
	targets, err := k.targets(stmt.TargetList)
	if err != nil {
		return relation{}, err
	}
	return k.finish(stmt, targets)
}

// filter keeps the rows for which a condition, which may be nil, is true.
func (k *block) filter(cond *expr.Expr) error {
	cond = k.twoValued(cond)
	err := k.attach(cond)
	k.node = plan.Where(k.node, cond)
	return err
}

// finish does all that comes after WHERE.
func (k *block) finish(stmt *ast.SelectStmt, targets []column) (relation, error) {
	if err := checkLength(max(len(stmt.SortClause), len(stmt.DistinctClause))); err != nil {
		return relation{}, err
	}
	order, err := k.orderBy(stmt.SortClause, targets)
	if err != nil {
		return relation{}, err
	}
	distinctOn, err := k.distinctOn(stmt.DistinctClause, targets, order)
	if err != nil {
		return relation{}, err
	}
	var final []**expr.Expr
	for i := range targets {
		final = append(final, &targets[i].value)
	}
	for i := range order {
		final = append(final, &order[i].Expr)
	}
	for i := range distinctOn {
		final = append(final, &distinctOn[i])
	}
	if err := k.compute(stmt, targets, final); err != nil {
		return relation{}, err
	}
	if distinctOn != nil {
		k.keepRanked("row_number", distinctOn, order, 1)
	} else if stmt.DistinctClause != nil {
		if err := k.distinct(targets, order); err != nil {
			return relation{}, err
		}
	}
	if err := k.sortAndLimit(stmt, order); err != nil {
		return relation{}, err
	}
	project := &plan.Project{Input: k.node}
	for i := range targets {
		value, before := targets[i].value, len(project.Defs)
		if targets[i].value = k.define(&project.Defs, value); len(project.Defs) == before {
			// Equal outputs are still two columns, of which a grouping set may have one.
			targets[i].value = k.query.Like(value)[0]
			project.Defs = append(project.Defs, plan.Def{Col: targets[i].value, Expr: value})
		}
	}
	return relation{node: project, columns: targets}, nil
}

// compute does grouping, windows and set-returning functions, in that order, and
// leaves the final expressions ready to be evaluated on the block's rows.
func (k *block) compute(stmt *ast.SelectStmt, targets []column, final []**expr.Expr) error {
	var steps []plan.Node
	later := append(slices.Clone(final), k.expand.Exprs()...)
	for _, window := range k.windows.nodes() {
		steps, later = append(steps, window), append(later, window.Exprs()...)
	}
	if err := k.group(stmt, targets, later); err != nil {
		return err
	}
	if len(k.expand.Funcs) > 0 {
		steps = append(steps, &k.expand)
	}
	for _, step := range steps {
		if err := k.attach(values(step.Exprs())...); err != nil {
			return err
		}
		*step.Inputs()[0], k.node = k.node, step
	}
	return k.attach(values(final)...)
}

// targets binds a select list.
func (k *block) targets(list []*ast.Node) ([]column, error) {
	var targets []column
	exprs := k.in(selectClause)
	for _, node := range list {
		target := node.GetResTarget()
		if fields := target.Val.GetColumnRef().GetFields(); len(fields) > 0 && fields[len(fields)-1].GetAStar() != nil {
			all, err := k.star(names(fields[:len(fields)-1]), target.Location)
			if err != nil {
				return nil, err
			}
			targets = append(targets, all...)
		} else {
			value, err := exprs.Bind(target.Val)
			if err != nil {
				return nil, err
			}
			name := target.Name
			if name == "" {
				name = expr.ColumnName(target.Val)
			}
			if targets = append(targets, column{name: name, value: expr.Resolved(value), written: target.Val}); value.Type.Kind == vector.Unknown {
				targets[len(targets)-1].untyped = value
			}
		}
		if err := checkLength(len(targets)); err != nil {
			return nil, err
		}
	}
	return targets, nil
}

func (k *block) star(qualifier []string, location int32) ([]column, error) {
	columns := k.scope.columns
	if len(qualifier) > 0 {
		table, err := k.scope.table(qualifier[len(qualifier)-1])
		if err != nil {
			return nil, err.At(k.base.Position(location))
		}
		columns = table.columns
	} else if len(k.scope.tables) == 0 {
		return nil, k.errorAt(location, fault.Syntax, "SELECT * with no tables specified is not valid")
	}
	for _, c := range columns {
		k.mention(c.value, mention{[]string{c.name}, location})
	}
	return columns, nil
}
