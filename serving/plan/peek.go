package plan

import (
	"slices"

	"livecube/cubing/cuboid"
	"livecube/cubing/expr"
	"livecube/cubing/model"
	"livecube/cubing/vector"
)

// Data lets the optimiser look at the snapshot that the query will read.
type Data interface {
	// Rows returns all the rows of a plan, with a vector for each of cols.
	Rows(root Node, cols []*expr.Expr) (*vector.Batch, error)
	// Times spans a cube's events. First > Last if it has none.
	Times(cube *model.Cube) cuboid.Span
}

// peek returns the values of some expressions over n's rows, or nil if there
// are more than most. An error is left for the query itself, which may not get
// as far as raising it.
func (o *optimiser) peek(n Node, values []*expr.Expr, most int64) *vector.Batch {
	body, renaming := o.Clone(n)
	cols := o.Like(values...)
	var root Node = &Limit{Input: &Project{Input: body, Defs: PairUp(cols, renaming.All(values))}, Count: most + 1}
	o.optimise(&root, cols)
	rows, err := o.data.Rows(root, cols)
	if err != nil || int64(rows.Len) > most {
		return nil
	}
	return rows
}

// resolveSubqueries runs each subquery that does not depend on the rows around
// it, and puts its value in its place. The value can then prune time and be
// tested on cuboids like any constant.
func (o *optimiser) resolveSubqueries(slot *Node) {
	for _, input := range (*slot).Inputs() {
		o.resolveSubqueries(input)
	}
	j, ok := (*slot).(*Join)
	if !ok || j.Cond != nil || j.Kind != Single && j.Kind != Mark || o.spent() {
		return
	}
	source, cols := j.Right, j.Right.Outputs()
	if j.Kind == Mark {
		source, cols = &Limit{Input: existence(j.Right), Count: 1}, nil
	}
	rows := o.peek(source, cols, 1)
	if rows == nil {
		return
	}
	resolved := Extend(j.Left)
	if j.Kind == Mark {
		resolved.Defs = append(resolved.Defs, Def{Col: j.Marked, Expr: expr.Bool(rows.Len > 0)})
	}
	for i, col := range cols {
		value := vector.Null(col.Type)
		if rows.Len > 0 {
			value = vector.New(col.Type, 1)
			value.AppendFrom(rows.Cols[i], 0)
		}
		resolved.Defs = append(resolved.Defs, Def{Col: col, Expr: expr.Const(value)})
	}
	*slot, o.applied = resolved, append(o.applied, "resolve subquery")
}

// maxSteps bounds the steps of a function of time.
const maxSteps = 20_000

type peekKey struct {
	node  Node
	value string
}

// stepped returns, for a comparison of the time column with a value from
// another input of a join, one that a step function of time decides. The steps
// are all the values that there are, so between them time does not matter, and
// cuboids can serve. It returns nil if e is no such comparison.
func (k *keying) stepped(e *expr.Expr) *expr.Expr {
	comparisons := []string{">=", "<", "<=", ">"} // with time on the left, the last two cut after the value
	op := slices.Index(comparisons, e.Name)
	if e.Op != expr.OpCall || op < 0 || !e.Args[0].Type.Kind.IsTime() || e.Args[0].Type != e.Args[1].Type {
		return nil
	}
	for side, arg := range e.Args {
		time, bound := inline(arg, k.defs), e.Args[1-side]
		if arg.Op != expr.OpColumn || time.Op != expr.OpColumn || !k.isTime(Used(time)) || k.slot == nil {
			continue
		}
		values := k.valuesOf(bound)
		if values == nil {
			continue
		}
		var steps []int64
		for i := range values.Len {
			if !values.IsNull(i) {
				steps = append(steps, values.Int(i)+int64(op/2^side))
			}
		}
		if slices.Sort(steps); len(steps) == 0 {
			return nil
		}
		args := []*expr.Expr{bound, bound}
		args[side] = k.key(&k.keys, timeStep(time, steps))
		return call(e.Name, args...)
	}
	return nil
}

// timeStep returns the latest of some ascending times that is not after a time.
func timeStep(time *expr.Expr, steps []int64) *expr.Expr {
	array := vector.New(vector.Type{Kind: vector.Array, Elem: time.Type.Kind}, 1)
	array.Elems = vector.OfInts(time.Type, steps...)
	array.EndArray()
	return call("time step", time, expr.Const(array))
}

// isCheap reports whether the distinct values of e over n's rows take little to find.
func (q *Query) isCheap(n Node, e *expr.Expr) bool {
	switch n := n.(type) {
	case *Unpack:
		return !e.Uses(n.Col.Index) && q.isCheap(n.Input, e)
	case *Project:
		return q.isCheap(n.Input, inline(e, n.Defs))
	case *Scan:
		if q.covered(&Aggregate{Input: n, Keys: []Def{q.Define(e)}}) {
			return true
		}
	}
	return estimate(n) <= maxSteps
}

// valuesOf returns all that e can be, if it comes from a small input of a join
// above the site. A row that a join pads adds none, as e must then be NULL.
func (k *keying) valuesOf(e *expr.Expr) *vector.Vector {
	used, o := Used(e), k.optimiser
	if len(used) == 0 || !isNull(nulled(e, used)) {
		return nil
	}
	for _, n := range k.between {
		for _, input := range n.Inputs() {
			other := *input
			if input == k.slot || slices.Contains(k.between, other) || !used.Within(produced(other)) ||
				!k.isCheap(other, e) || !repeatable(other) {
				continue
			}
			key := peekKey{other, e.Key()}
			if _, known := o.peeked[key]; !known {
				o.peeked[key] = nil
				distinct := &Aggregate{Input: other, Keys: PairUp(o.Like(e), []*expr.Expr{e})}
				if rows := o.peek(distinct, distinct.Outputs(), maxSteps); rows != nil && rows.Len > 0 {
					o.peeked[key] = rows.Cols[0]
				}
			}
			return o.peeked[key]
		}
	}
	return nil
}
