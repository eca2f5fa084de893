package plan

import (
	"slices"

	"livecube/cubing/cuboid"
	"livecube/cubing/expr"
	"livecube/cubing/measure"
	"livecube/cubing/model"
	"livecube/cubing/vector"
)

// The rules here put an Aggregate directly on a scan that is further below one,
// if a cuboid can then stand in for the scan. Its cells come with a count where
// repeats matter above (the weighted view), and with none where they do not.

// site is a scan, perhaps under a Project, and what lies between it and the top.
type site struct {
	slot *Node
	scan *Scan
	// defs gives the columns at the slot in terms of the scan's.
	defs []Def
	// between is the nodes above it. padded says that one pads its rows with NULL.
	between []Node
	padded  bool
}

// maxBetween bounds the search for sites, each of which rewrites all above it.
const maxBetween = 32

// sites lists the scans whose repeated rows give just so many repeats at slot.
func sites(slot *Node, between []Node, padded bool) []site {
	if len(between) > maxBetween {
		return nil
	}
	below := append(slices.Clip(between), *slot)
	switch n := (*slot).(type) {
	case *Scan:
		return []site{{slot, n, Keep(n.Cols...), between, padded}}
	case *Project:
		if scan, ok := n.Input.(*Scan); ok {
			return []site{{slot, scan, n.Defs, between, padded}}
		}
	case *Filter, *Expand, *Unpack:
		return sites(n.Inputs()[0], below, padded)
	case *Join:
		all := sites(&n.Left, below, padded || n.Kind == Full)
		if n.Kind < Single {
			all = append(all, sites(&n.Right, below, padded || n.Kind != Inner)...)
		}
		return all
	}
	return nil
}

// keying collects the keys that let cells stand for a site's rows.
type keying struct {
	*Query
	site
	keys []Def
}

// rewrite returns e in terms of keys. A column is a key as it is, but for time:
// there the key is the largest part of e that uses nothing else, such as its day.
func (k *keying) rewrite(e *expr.Expr) *expr.Expr {
	own := Used(Cols(k.defs)...)
	return e.Rewrite(func(node *expr.Expr) *expr.Expr {
		used := Used(node)
		if !used.Meets(own) {
			return node
		}
		if !used.Within(own) {
			return k.stepped(node)
		}
		value := inline(node, k.defs)
		if node.Op != expr.OpColumn && (!k.isTime(Used(value)) || k.padded && !isNull(nulled(node, own))) {
			return nil
		}
		return k.key(&k.keys, value)
	})
}

// isTime reports whether columns of the scan are just its time column.
func (s site) isTime(columns Set) bool {
	return s.scan.Cube.Time != model.NoTime && slices.Equal(columns, Set{s.scan.Base + s.scan.Cube.Time})
}

func isNull(e *expr.Expr) bool { return e.Op == expr.OpConst && e.Value.IsNull(0) }

// edits are changes to expressions that are made only if a rule goes through.
type edits map[**expr.Expr]*expr.Expr

func (k *keying) rewriteAll(exprs []**expr.Expr) edits {
	for _, n := range k.between {
		exprs = append(exprs, n.Exprs()...)
	}
	changes := edits{}
	for _, e := range exprs {
		changes[e] = k.rewrite(*e)
	}
	return changes
}

func (changes edits) apply() {
	for e, value := range changes {
		*e = value
	}
}

// covered reports whether cuboids can answer an aggregate of a scan, through
// either view.
func (q *Query) covered(a *Aggregate) bool {
	scan := a.Input.(*Scan)
	return cuboid.Covers(scan.Cube, scan.Query(a)) || setView(q, a.clone().(*Aggregate)) != nil
}

// aggregateBeforeJoin does as much of an aggregate as it can on one scan below it.
func aggregateBeforeJoin(q *Query, a *Aggregate) Node {
	for _, s := range sites(&a.Input, nil, false) {
		if len(s.between) == 0 {
			continue
		}
		if node := q.aggregateAt(a, s); node != nil {
			return node
		}
	}
	return nil
}

func (q *Query) aggregateAt(a *Aggregate, s site) Node {
	k, cells := &keying{Query: q, site: s}, &Aggregate{Input: s.scan}
	changes := k.rewriteAll(defExprs(a.Keys))
	above := make([]measure.Aggregate, len(a.Aggs))
	for i, agg := range a.Aggs {
		if part, finish, ok := k.stored(agg.Aggregate); ok {
			above[i] = measure.Aggregate{Func: finish, Arg: q.aggregate(cells, part), Filter: k.rewrite(agg.Filter)}
			continue
		}
		if above[i] = agg.Map(k.rewrite); agg.Func.IgnoresRepeats {
			continue
		}
		weight := q.aggregate(cells, measure.Aggregate{Func: measure.Count})
		if s.padded {
			weight = call("coalesce", weight, expr.Int(1))
		}
		var ok bool
		if above[i], ok = weighted(above[i], weight); !ok {
			return nil
		}
	}
	if cells.Keys = k.keys; len(cells.Keys) == 0 { // so that no rows give no cell
		cells.Keys = []Def{q.Define(expr.Bool(true))}
	}
	if !q.covered(cells) {
		return nil
	}
	changes.apply()
	*s.slot = cells
	return q.replaceAggs(a, above)
}

// stored returns the part of an aggregate that the site's cells keep, if they do.
// An id that is a key stays one.
func (k *keying) stored(agg measure.Aggregate) (part measure.Aggregate, finish *measure.Func, ok bool) {
	if agg.Arg == nil || !Used(agg.Arg).Within(Used(Cols(k.defs)...)) || k.padded && agg.Arg.Op != expr.OpColumn {
		return agg, nil, false
	}
	agg.Arg, agg.Filter = inline(agg.Arg, k.defs), nil
	if agg.Func.IgnoresRepeats && Used(agg.Arg).Within(Used(Values(k.keys)...)) || !cuboid.Stores(k.scan.Cube, agg.Map(k.scan.InCube)) {
		return agg, nil, false
	}
	return partial(agg)
}

// distinctBeforeTest gives a join that only tests for matches each one once.
func distinctBeforeTest(q *Query, j *Join) Node {
	if j.Kind.Pairs() || j.Cond == nil {
		return nil
	}
	for _, s := range sites(&j.Right, []Node{j}, false) {
		k := &keying{Query: q, site: s}
		changes := k.rewriteAll(nil)
		if cells := (&Aggregate{Input: s.scan, Keys: k.keys}); len(k.keys) > 0 && q.covered(cells) {
			changes.apply()
			*s.slot = cells
			return j
		}
	}
	return nil
}

// existenceFromCells asks cuboids, not detail, whether any row passes a filter.
func existenceFromCells(q *Query, l *Limit) Node {
	scan, ok := l.Input.(*Scan)
	if !ok || len(scan.Cols) > 0 || l.Offset > 0 || l.Count != 1 {
		return nil
	}
	if cells := (&Aggregate{Input: scan, Keys: []Def{q.Define(expr.Bool(true))}}); q.covered(cells) {
		return cells
	}
	return nil
}

// aggregateBeforeUnion aggregates each branch, if one of them gains a cuboid.
func aggregateBeforeUnion(q *Query, a *Aggregate) Node {
	u, ok := a.Input.(*Union)
	if !ok || !q.fitsBranches(a, u) {
		return nil
	}
	parts, above := make([]measure.Aggregate, len(a.Aggs)), make([]measure.Aggregate, len(a.Aggs))
	merged := &Union{Cols: q.Like(Cols(a.Keys)...)}
	for i, agg := range a.Aggs {
		var finish *measure.Func
		if parts[i], finish, ok = partial(agg.Aggregate); !ok || parts[i].Func == measure.IDs && !hasIDs(agg.Arg.Type) {
			return nil
		}
		above[i] = measure.Aggregate{Func: finish, Arg: q.NewColumn(agg.Col.Name, parts[i].Type())}
		merged.Cols = append(merged.Cols, above[i].Arg)
	}
	gains := false
	for b, branch := range u.Branches {
		if !canInline(a, u.defs(b)) {
			return nil
		}
		inBranch := func(e *expr.Expr) *expr.Expr { return inline(e, u.defs(b)) }
		cells, from := &Aggregate{Input: branch}, []*expr.Expr(nil)
		for _, key := range a.Keys {
			from = append(from, q.key(&cells.Keys, inBranch(key.Expr)))
		}
		for _, part := range parts {
			from = append(from, q.aggregate(cells, part.Map(inBranch)))
		}
		_, isScan := branch.(*Scan)
		gains = gains || isScan && q.covered(cells)
		merged.Add(cells, from...)
	}
	if !gains {
		return nil
	}
	for i := range a.Keys {
		a.Keys[i] = Def{Col: a.Keys[i].Col, Expr: merged.Cols[i]}
	}
	a.Input = merged
	return q.replaceAggs(a, above)
}

// hasIDs reports whether values of a type can be in a bitmap.
func hasIDs(t vector.Type) bool { return t.Kind == vector.Text || t.Kind.IsInteger() }

// setView answers an aggregate that ignores repeats, and needs an id for more
// than counting it, from the sets of that id in a cuboid.
func setView(q *Query, a *Aggregate) Node {
	scan, ok := a.Input.(*Scan)
	if !ok || slices.ContainsFunc(a.Aggs, func(agg AggDef) bool { return !agg.Func.IgnoresRepeats }) {
		return nil
	}
	used := usedBy(a).Plus(usedBy(scan))
	i := slices.IndexFunc(used, func(column int) bool { return scan.isID(scan.column(column - scan.Base)) })
	if i < 0 || cuboid.Covers(scan.Cube, scan.Query(a)) {
		return nil
	}
	source := *scan
	id := source.expose(used[i] - scan.Base)
	onID, onOthers := correlated(scan.Filter, Used(id))
	source.Filter = expr.And(onOthers...)

	k := &keying{Query: q, site: site{scan: scan}}
	for _, column := range used.Minus(Used(id)) {
		k.defs = append(k.defs, Keep(source.expose(column-scan.Base))...)
	}
	above := a.clone().(*Aggregate)
	for i, key := range above.Keys {
		if key.Expr.Uses(id.Index) {
			above.Keys[i].Expr = k.rewrite(key.Expr)
		} else if above.Keys[i].Expr = key.Col; !slices.Contains(k.keys, key) {
			k.keys = append(k.keys, key)
		}
	}
	for i := range above.Aggs {
		above.Aggs[i].Aggregate = above.Aggs[i].Map(k.rewrite)
	}
	idFilter := k.rewrite(expr.And(onID...))
	cells := &Aggregate{Input: &source, Keys: k.keys}
	set := q.aggregate(cells, measure.Aggregate{Func: measure.IDs, Arg: id})
	if !cuboid.Covers(scan.Cube, source.Query(cells)) {
		return nil
	}
	above.Input = Where(&Unpack{Input: cells, Set: set, Col: id}, idFilter)
	return above
}
