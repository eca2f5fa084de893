package plan

import (
	"math"
	"slices"

	"livecube/cubing/expr"
)

// Guesses at what cannot be known without reading. They only have to tell a
// large input from a small one.
const (
	keptByEquality = 0.1
	keptByOthers   = 0.4
	// A key has about groupsPerKey values, unless it is an id, of which there is
	// one for every rowsPerID rows.
	groupsPerKey = 30
	rowsPerID    = 10
	rowsPerValue = 100 // of a set-returning function
	idsPerSet    = 10_000
)

// estimate guesses how many rows a node gives.
func estimate(node Node) float64 {
	switch n := node.(type) {
	case *Scan:
		return float64(n.Rows)*selectivity(n.Filter) + 1
	case *Literal:
		return float64(len(n.Rows))
	case *Virtual:
		return rowsPerValue
	case *Shared:
		return n.Common.estimate()
	case *Filter:
		return estimate(n.Input) * selectivity(n.Cond)
	case *Aggregate:
		return groupsIn(n)
	case *Join:
		keys, _ := n.Equalities()
		if n.Kind >= Single {
			return estimate(n.Left)
		}
		return joined(estimate(n.Left), estimate(n.Right), len(keys) > 0, n.Cond != nil)
	case *Union:
		rows := 0.0
		for _, branch := range n.Branches {
			rows += estimate(branch)
		}
		return rows
	case *Expand:
		return estimate(n.Input) * rowsPerValue
	case *Unpack:
		return estimate(n.Input) * idsPerSet
	case *Sort:
		return atMost(estimate(n.Input), n.Top)
	case *Limit:
		return atMost(estimate(n.Input), n.Count)
	}
	return estimate(*node.Inputs()[0])
}

func (c *Common) estimate() float64 {
	if c.rows == 0 {
		c.rows = estimate(c.Root) + 1
	}
	return c.rows
}

func atMost(rows float64, limit int64) float64 {
	if limit == NoLimit {
		return rows
	}
	return min(rows, float64(limit))
}

func selectivity(cond *expr.Expr) float64 {
	kept := 1.0
	for _, conjunct := range expr.Conjuncts(cond) {
		if conjunct.Name == "=" || conjunct.Name == "in" {
			kept *= keptByEquality
		} else {
			kept *= keptByOthers
		}
	}
	return kept
}

func groupsIn(a *Aggregate) float64 {
	rows, groups := estimate(a.Input), math.Pow(groupsPerKey, float64(len(a.Keys)))
	if scan, ok := a.Input.(*Scan); ok && slices.ContainsFunc(a.Keys, func(key Def) bool { return scan.isID(key.Expr) }) {
		groups *= rows / rowsPerID / groupsPerKey
	}
	return max(1, min(rows, groups))
}

// joined guesses a join's rows, taking an equality to be on one side's key.
func joined(left, right float64, keyed, conditional bool) float64 {
	switch {
	case keyed:
		return left + right // of two ways to the same size, the one with less to hold wins
	case conditional:
		return left * right * keptByOthers
	}
	return left * right
}

// maxOrdered bounds the inputs of a join tree that is worth cubic time to order.
const maxOrdered = 24

func isSmall(e *expr.Expr) bool { return e == nil || e.Size() <= maxInlined }

// orderJoins rebuilds each tree of inner joins by joining, again and again, the
// two inputs that give the fewest rows. So inputs with no condition between
// them come last.
func (o *optimiser) orderJoins(slot *Node) {
	var inputs []Node
	var conds []*expr.Expr
	var collect func(n Node)
	collect = func(n Node) {
		if j, ok := n.(*Join); ok && j.Kind == Inner {
			conds = append(conds, expr.Conjuncts(j.Cond)...)
			collect(j.Left)
			collect(j.Right)
		} else {
			inputs = append(inputs, n)
		}
	}
	if collect(*slot); len(inputs) > 2 && len(inputs) <= maxOrdered && isSmall(expr.And(conds...)) && !o.spent() {
		*slot = greedyJoins(inputs, conds)
		o.applied = append(o.applied, "order joins")
	}
	for _, n := range inputs {
		for _, input := range n.Inputs() {
			o.orderJoins(input)
		}
	}
}

func greedyJoins(nodes []Node, conds []*expr.Expr) Node {
	type input struct {
		node    Node
		rows    float64
		columns Set
	}
	var inputs []input
	for _, n := range nodes {
		inputs = append(inputs, input{n, estimate(n), produced(n)})
	}
	for len(inputs) > 1 {
		var best input
		var first, second int
		var rest []*expr.Expr
		all := expr.And(conds...)
		for i, a := range inputs {
			for j, b := range inputs[i+1:] {
				columns := a.columns.Plus(b.columns)
				own, others := split(all, columns)
				keyed := slices.ContainsFunc(own, func(e *expr.Expr) bool {
					_, ok := equality(e, a.columns, b.columns)
					return ok
				})
				if rows := joined(a.rows, b.rows, keyed, len(own) > 0); best.node == nil || rows < best.rows {
					best = input{&Join{Kind: Inner, Left: a.node, Right: b.node, Cond: expr.And(own...)}, rows, columns}
					first, second, rest = i, i+1+j, others
				}
			}
		}
		inputs[first], conds = best, rest
		inputs = slices.Delete(inputs, second, second+1)
	}
	return Where(inputs[0].node, conds...)
}

// holdSmallerSide makes each join keep its smaller input in memory.
func holdSmallerSide(_ *Query, j *Join) Node {
	if j.HoldLeft || j.Kind == Single || j.Cond == nil && !j.Kind.Pairs() || estimate(j.Left) >= estimate(j.Right) {
		return nil
	}
	j.HoldLeft = true
	return j
}
