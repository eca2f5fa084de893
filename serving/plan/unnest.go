package plan

import (
	"slices"

	"livecube/cubing/expr"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// unnester decorrelates any subquery, as Neumann and Kemper describe in
// "Unnesting Arbitrary Queries": it runs the subquery once for all the distinct
// values of the outer columns, its domain, which every operator then carries
// along and keeps apart.
type unnester struct {
	*Query
	// source gives the rows of the outer query, and outer the columns in use.
	source Node
	outer  []*expr.Expr
}

func (q *Query) unnest(j *Join, used Set) (Node, error) {
	u := unnester{Query: q}
	var spellings []Def // a subquery can tell 1.0 from 1.00, so the domain must too
	for _, col := range j.Left.Outputs() {
		if !used.Has(col.Index) {
			continue
		}
		if col.Type.Kind == vector.Bitmap {
			return nil, fault.New(fault.NotSupported, "this use of an outer query's bitmap in a subquery is not supported")
		}
		if u.outer = append(u.outer, col); hasSpellings(col) {
			spellings = append(spellings, q.Define(cast(col, vector.Text.Type())))
		}
	}
	if len(spellings) > 0 {
		j.Left, u.outer = Extend(j.Left, spellings...), append(u.outer, Cols(spellings)...)
	}
	j.Left = q.Repeatable(j.Left)
	u.source = j.Left
	right, domain, err := u.push(j.Right)
	if err != nil {
		return nil, err
	}
	j.Right, j.Cond = right, expr.And(SameAs(u.outer, domain), j.Cond)
	return j, nil
}

// domain returns a new copy of the domain.
func (u unnester) domain() (Node, []*expr.Expr) {
	source, renaming := u.Clone(u.source)
	cols := u.Like(u.outer...)
	return &Aggregate{Input: source, Keys: PairUp(cols, renaming.All(u.outer))}, cols
}

// use makes expressions use a copy of the domain in place of the outer columns.
func (u unnester) use(domain []*expr.Expr, exprs []**expr.Expr) {
	renaming := Renaming{}
	for i, col := range u.outer {
		renaming[col.Index] = domain[i]
	}
	renaming.applyTo(exprs)
}

// push returns n's rows for every value of the domain, and the columns that say which.
func (u unnester) push(n Node) (Node, []*expr.Expr, error) {
	if err := u.Check(); err != nil {
		return nil, nil, err
	}
	if !Free(n).Meets(Used(u.outer...)) {
		source, domain := u.domain()
		return &Join{Kind: Inner, Left: n, Right: source}, domain, nil
	}
	switch n := n.(type) {
	case *Join:
		return u.pushJoin(n)
	case *Union:
		return u.pushUnion(n)
	}
	input, domain, err := u.push(*n.Inputs()[0])
	if err != nil {
		return nil, nil, err
	}
	*n.Inputs()[0] = input
	u.use(domain, n.Exprs())
	switch n := n.(type) {
	case *Project:
		n.Defs = append(n.Defs, Keep(domain...)...)
	case *Window:
		n.PartitionBy = slices.Concat(domain, n.PartitionBy)
	case *Limit:
		return u.limitEach(n, domain), domain, nil
	case *Aggregate:
		total := len(n.Keys) == 0
		if n.Keys = append(n.Keys, Keep(domain...)...); total {
			source, all := u.domain()
			return u.fillMissing(source, n, SameAs(all, domain)), all, nil
		}
	}
	return n, domain, nil
}

// limitEach applies a limit to the rows of each value of the domain.
func (u unnester) limitEach(l *Limit, domain []*expr.Expr) Node {
	input, order := l.Input, []SortKey(nil)
	if sort, ok := input.(*Sort); ok {
		input, order = sort.Input, sort.Keys
	}
	numbered, number := u.RowNumber(input, slices.Clone(domain), order)
	conds := []*expr.Expr{call(">", number, expr.Int(l.Offset))}
	if l.Count != NoLimit {
		conds = append(conds, call("<=", call("-", number, expr.Int(l.Offset)), expr.Int(l.Count)))
	}
	return &Sort{Input: Where(numbered, conds...), Keys: []SortKey{{Expr: number}}, Top: NoLimit}
}

func (u unnester) pushJoin(j *Join) (_ Node, domain []*expr.Expr, err error) {
	outer := Used(u.outer...)
	if j.Kind == Inner && !Free(j.Left).Meets(outer) {
		j.Left, j.Right = j.Right, j.Left
	}
	if j.Left, domain, err = u.push(j.Left); err != nil {
		return nil, nil, err
	}
	if j.Kind != Full && !Free(j.Right).Meets(outer) {
		u.use(domain, j.Exprs())
		return j, domain, nil
	}
	right, rightDomain, err := u.push(j.Right)
	if err != nil {
		return nil, nil, err
	}
	u.use(domain, j.Exprs())
	j.Right, j.Cond = right, expr.And(SameAs(domain, rightDomain), j.Cond)
	if j.Kind != Full {
		return j, domain, nil
	}
	either := u.Like(domain...)
	for i := range domain {
		domain[i] = call("coalesce", domain[i], rightDomain[i])
	}
	return Extend(j, PairUp(either, domain)...), either, nil
}

func (u unnester) pushUnion(n *Union) (Node, []*expr.Expr, error) {
	for i, branch := range n.Branches {
		pushed, domain, err := u.push(branch)
		if err != nil {
			return nil, nil, err
		}
		u.use(domain, pointers(n.From[i]))
		n.Branches[i], n.From[i] = pushed, append(n.From[i], domain...)
	}
	domain := u.Like(u.outer...)
	n.Cols = append(n.Cols, domain...)
	return n, domain, nil
}
