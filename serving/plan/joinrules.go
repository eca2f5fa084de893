package plan

import (
	"slices"

	"livecube/cubing/expr"
)

// filterIntoJoin moves each conjunct above a join as far down as it may go.
func filterIntoJoin(_ *Query, f *Filter) Node {
	j, ok := f.Input.(*Join)
	if !ok || j.Kind == Full {
		return nil
	}
	if j.Kind == Inner {
		j.Cond = expr.And(j.Cond, f.Cond)
		return j
	}
	onLeft, others := split(f.Cond, produced(j.Left))
	if len(onLeft) == 0 {
		return nil
	}
	j.Left = Where(j.Left, onLeft...)
	return Where(j, others...)
}

// conditionIntoInputs filters each side of a join by what concerns it alone.
func conditionIntoInputs(_ *Query, j *Join) Node {
	if j.Kind == Full || j.Cond == nil {
		return nil
	}
	onRight, rest := split(j.Cond, produced(j.Right))
	var onLeft []*expr.Expr
	if j.Kind == Inner || j.Kind == Semi {
		onLeft, rest = split(expr.And(rest...), produced(j.Left))
	}
	if len(onLeft)+len(onRight) == 0 {
		return nil
	}
	j.Left, j.Right, j.Cond = Where(j.Left, onLeft...), Where(j.Right, onRight...), expr.And(rest...)
	return j
}

// outerToInner drops the padded rows of a join that a filter would drop.
func outerToInner(_ *Query, f *Filter) Node {
	j, ok := f.Input.(*Join)
	if !ok || j.Kind != Left && j.Kind != Full {
		return nil
	}
	rejectsPadded := func(side Node) bool {
		columns := produced(side)
		return slices.ContainsFunc(expr.Conjuncts(f.Cond), func(conjunct *expr.Expr) bool {
			padded := nulled(conjunct, columns)
			return padded.Op == expr.OpConst && !isTrue(padded)
		})
	}
	switch {
	case j.Kind == Left && rejectsPadded(j.Right):
		j.Kind = Inner
	case j.Kind == Full && rejectsPadded(j.Left):
		j.Kind = Left
	case j.Kind == Full && rejectsPadded(j.Right):
		j.Kind, j.Left, j.Right = Left, j.Right, j.Left
	default:
		return nil
	}
	return f
}

// markToSemi turns a Mark join whose mark a filter demands, or forbids, into a
// Semi or an Anti join.
func markToSemi(_ *Query, f *Filter) Node {
	j, ok := f.Input.(*Join)
	if !ok || j.Kind != Mark {
		return nil
	}
	for _, conjunct := range expr.Conjuncts(f.Cond) {
		switch {
		case isColumn(conjunct, j.Marked):
			j.Kind = Semi
		case conjunct.Op == expr.OpNot && isColumn(conjunct.Args[0], j.Marked):
			j.Kind = Anti
		default:
			continue
		}
		f.Input = Extend(j, Def{Col: j.Marked, Expr: expr.Bool(j.Kind == Semi)})
		return f
	}
	return nil
}

// testThroughProject lets a join that only tests for matches look past a Project.
func testThroughProject(_ *Query, j *Join) Node {
	if j.Kind.Pairs() {
		return nil
	}
	return absorbProject(j, &j.Right)
}

// projectAboveJoin lifts a Project that only renames or has constants, so that
// it does not keep other rules from the join's inputs.
func projectAboveJoin(_ *Query, j *Join) Node {
	for _, slot := range j.Inputs() {
		project, ok := (*slot).(*Project)
		if !ok || j.Kind == Full || slot == &j.Right && j.Kind != Inner {
			continue
		}
		_, packed := project.Input.(*Unpack)
		computes := func(def Def) bool { return len(def.Expr.Args) > 0 }
		if slices.ContainsFunc(project.Defs, computes) && !packed || !canInline(j, project.Defs) {
			continue
		}
		outputs := j.Outputs()
		absorbProject(j, slot)
		lifted := &Project{Input: j}
		for _, col := range outputs {
			lifted.Defs = append(lifted.Defs, Def{Col: col, Expr: inline(col, project.Defs)})
		}
		return lifted
	}
	return nil
}

// filterBeforeUnion filters each branch.
func filterBeforeUnion(q *Query, f *Filter) Node {
	u, ok := f.Input.(*Union)
	if !ok || !q.fitsBranches(f, u) {
		return nil
	}
	for i := range u.Branches {
		if !canInline(f, u.defs(i)) {
			return nil
		}
	}
	for i, branch := range u.Branches {
		u.Branches[i] = Where(branch, inline(f.Cond, u.defs(i)))
	}
	return u
}

// flattenUnion takes in the branches of a union that is itself a branch, and
// looks past a branch's Project.
func flattenUnion(_ *Query, u *Union) Node {
	for i, branch := range u.Branches {
		row := &Literal{Rows: u.From[i : i+1]}
		if absorbProject(row, &u.Branches[i]) != nil {
			return u
		}
		inner, ok := branch.(*Union)
		for b := 0; ok && b < len(inner.Branches); b++ {
			ok = canInline(row, inner.defs(b))
		}
		if !ok {
			continue
		}
		from := make([][]*expr.Expr, len(inner.Branches))
		for b := range from {
			for _, e := range u.From[i] {
				from[b] = append(from[b], inline(e, inner.defs(b)))
			}
		}
		u.Branches, u.From = slices.Replace(u.Branches, i, i+1, inner.Branches...), slices.Replace(u.From, i, i+1, from...)
		return u
	}
	return nil
}

// filterBeforeWindow drops whole partitions before their functions are computed.
func filterBeforeWindow(_ *Query, f *Filter) Node {
	w, ok := f.Input.(*Window)
	if !ok {
		return nil
	}
	bare := slices.DeleteFunc(slices.Clone(w.PartitionBy), func(e *expr.Expr) bool { return e.Op != expr.OpColumn })
	return filterBelow(f, &w.Input, Used(bare...))
}

func filterBeforeExpand(_ *Query, f *Filter) Node {
	if e, ok := f.Input.(*Expand); ok {
		return filterBelow(f, &e.Input, produced(e.Input))
	}
	return nil
}

// filterBelow moves the conjuncts that use only some columns to a slot of f's input.
func filterBelow(f *Filter, slot *Node, columns Set) Node {
	moved, others := split(f.Cond, columns)
	if len(moved) == 0 {
		return nil
	}
	*slot = Where(*slot, moved...)
	return Where(f.Input, others...)
}
