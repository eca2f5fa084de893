package plan

import (
	"slices"

	"livecube/cubing/expr"
	"livecube/cubing/measure"
	"livecube/cubing/vector"
)

// joinBelowSets lifts an Unpack through a join that ignores its id.
func joinBelowSets(_ *Query, j *Join) Node {
	for _, slot := range j.Inputs() {
		u, ok := (*slot).(*Unpack)
		if ok && j.Kind != Full && (slot == &j.Left || j.Kind == Inner) && !j.Cond.Uses(u.Col.Index) {
			*slot, u.Input = u.Input, j
			return u
		}
	}
	return nil
}

// setJoin is a join of two Unpacks on their ids.
type setJoin struct {
	*Query
	left, right *Unpack
	nullsMatch  bool
	// rest is the other conditions, which do not use the ids.
	rest *expr.Expr
}

// joinSets does a join on ids as AND and AND NOT of their sets.
func joinSets(q *Query, j *Join) Node {
	left, leftOK := j.Left.(*Unpack)
	right, rightOK := j.Right.(*Unpack)
	if !leftOK || !rightOK || j.Kind == Single {
		return nil
	}
	onIDs, rest := correlated(j.Cond, Used(left.Col, right.Col))
	if len(onIDs) != 1 {
		return nil
	}
	key, ok := equality(onIDs[0], Used(left.Col), Used(right.Col))
	if !ok || !isColumn(widened(key.Left), left.Col) || !isColumn(widened(key.Right), right.Col) {
		return nil
	}
	s := setJoin{Query: q, left: left, right: right, nullsMatch: key.NullsMatch, rest: expr.And(rest...)}
	switch j.Kind {
	case Inner:
		both := s.pairs()
		return Extend(both, Def{Col: right.Col, Expr: cast(both.Col, right.Col.Type)})
	case Semi, Anti:
		return s.tested(j.Kind == Semi)
	}
	return s.outer(j)
}

// widened looks past a cast from one integer type to a wider one.
func widened(e *expr.Expr) *expr.Expr {
	if e.Op == expr.OpCast && e.Type.Kind.IsInteger() && e.Args[0].Type.Kind.IsInteger() && e.Args[0].Type.Kind <= e.Type.Kind {
		return e.Args[0]
	}
	return e
}

// matchable returns the part of a set that can match.
func (s setJoin) matchable(set *expr.Expr) *expr.Expr {
	if s.nullsMatch {
		return set
	}
	return call("bitmap mask", set, expr.Bool(true), expr.Bool(false))
}

// pairs is the inner join, with the left side's id only.
func (s setJoin) pairs() *Unpack {
	join := &Join{Kind: Inner, Left: s.left.Input, Right: s.right.Input, Cond: s.rest}
	both := s.matchable(call("bitmap_and", s.left.Set, s.right.Set))
	return s.unpack(join, slices.Concat(s.left.others(), s.right.others()), both, s.left.Col)
}

// tested is the semi-join or the anti-join. Each left row meets the union of
// the right sets that pass the other conditions with it.
func (s setJoin) tested(matching bool) *Unpack {
	union := measure.Aggregate{Func: measure.Union, Arg: s.right.Set}
	set, others := s.left.Set, s.left.others()
	var input Node
	var theirs *expr.Expr
	if s.rest == nil {
		all := &Aggregate{Input: s.right.Input}
		input, theirs = &Join{Kind: Inner, Left: s.left.Input, Right: all}, s.aggregate(all, union)
	} else {
		numbered, number := s.RowNumber(s.left.Input, nil, nil)
		each := &Aggregate{Input: &Join{Kind: Left, Left: numbered, Right: s.right.Input, Cond: s.rest}, Keys: Keep(number)}
		for _, col := range others {
			if col.Type.Kind == vector.Bitmap { // it cannot be a key, and is its own union
				each.Aggs = append(each.Aggs, AggDef{Col: col, Aggregate: measure.Aggregate{Func: measure.Union, Arg: col}})
			} else {
				each.Keys = append(each.Keys, Keep(col)...)
			}
		}
		input, set, theirs = each, s.aggregate(each, measure.Aggregate{Func: measure.Union, Arg: set}), s.aggregate(each, union)
	}
	name := "bitmap_andnot"
	if matching {
		name = "bitmap_and"
	}
	return s.unpack(input, others, call(name, set, s.matchable(theirs)), s.left.Col)
}

// outer is a Left, Full or Mark join: the union of the ids that match and those
// that do not, with flags that say which sides each row has.
func (s setJoin) outer(j *Join) Node {
	columns := s.left.others()
	if j.Kind != Mark {
		columns = append(columns, s.right.others()...)
	}
	hasLeft, hasRight := s.NewColumn("has left", vector.Bool.Type()), s.NewColumn("has right", vector.Bool.Type())
	set, id := s.NewColumn("set of "+s.left.Col.Name, s.left.Set.Type), s.Like(s.left.Col)[0]
	if s.right.Col.Type.Kind > id.Type.Kind {
		id = s.Like(s.right.Col)[0]
	}
	all := &Union{Cols: slices.Concat(columns, []*expr.Expr{hasLeft, hasRight, set})}
	lefts, rights := s.common(s.left), s.common(s.right)

	add := func(left, right bool, build func(part setJoin) *Unpack) {
		renaming := Renaming{}
		part := setJoin{Query: s.Query, left: s.read(lefts, s.left, renaming), right: s.read(rights, s.right, renaming), nullsMatch: s.nullsMatch}
		part.rest = renaming.Apply(s.rest)
		u, from := build(part), renaming.All(columns)
		for i, col := range from {
			if !produced(u).Has(col.Index) {
				from[i] = expr.Null(col.Type)
			}
		}
		all.Add(u.Input, append(from, expr.Bool(left), expr.Bool(right), u.Set)...)
	}
	if j.Kind == Mark {
		add(true, true, func(part setJoin) *Unpack { return part.tested(true) })
	} else {
		add(true, true, setJoin.pairs)
	}
	add(true, false, func(part setJoin) *Unpack { return part.tested(false) })

	idOf := func(side *Unpack, present *expr.Expr) Def {
		return Def{Col: side.Col, Expr: choose(present, cast(id, side.Col.Type), expr.Null(side.Col.Type))}
	}
	defs := append(Keep(columns...), idOf(s.left, expr.Bool(true)), idOf(s.right, hasRight))
	switch j.Kind {
	case Mark:
		defs[len(defs)-1] = Def{Col: j.Marked, Expr: hasRight}
	case Full:
		defs[len(defs)-2] = idOf(s.left, hasLeft)
		add(false, true, func(part setJoin) *Unpack {
			part.left, part.right = part.right, part.left
			return part.tested(false)
		})
	}
	return &Project{Input: &Unpack{Input: all, Set: set, Col: id}, Defs: defs}
}

// common lets the sets of one side be read several times.
func (s setJoin) common(u *Unpack) *Common {
	body, renaming := s.Clone(u.Input)
	return &Common{Name: "the sets of " + u.Col.Name, Root: body, Cols: renaming.All(u.Input.Outputs())}
}

// read returns a copy of u that reads c, and adds its columns to a renaming.
func (s setJoin) read(c *Common, u *Unpack, renaming Renaming) *Unpack {
	node, cols := s.Read(c)
	for i, col := range u.Input.Outputs() {
		renaming[col.Index] = cols[i]
	}
	return &Unpack{Input: node, Set: renaming.Apply(u.Set), Col: s.Like(u.Col)[0]}
}
