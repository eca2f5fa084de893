package plan

import (
	"math"
	"slices"

	"livecube/cubing/expr"
	"livecube/cubing/model"
	"livecube/cubing/vector"
)

// foldConstantFilter removes a filter that passes everything, and all below one
// that passes nothing. The builders of expressions have folded their constants.
func foldConstantFilter(_ *Query, f *Filter) Node {
	switch {
	case slices.ContainsFunc(expr.Conjuncts(f.Cond), isNull):
	case f.Cond.Op != expr.OpConst:
		return nil
	case isTrue(f.Cond):
		return f.Input
	}
	return &Literal{Cols: slices.Clone(f.Outputs())}
}

func mergeFilters(_ *Query, f *Filter) Node {
	if below, ok := f.Input.(*Filter); ok {
		return Where(below.Input, below.Cond, f.Cond)
	}
	return nil
}

// split divides a condition's conjuncts by whether they use only some columns.
func split(cond *expr.Expr, columns Set) (within, others []*expr.Expr) {
	for _, conjunct := range expr.Conjuncts(cond) {
		if Used(conjunct).Within(columns) {
			within = append(within, conjunct)
		} else {
			others = append(others, conjunct)
		}
	}
	return within, others
}

func filterInScan(_ *Query, f *Filter) Node {
	scan, ok := f.Input.(*Scan)
	if !ok {
		return nil
	}
	own, others := split(f.Cond, Used(scan.Cols...))
	if len(own) == 0 {
		return nil
	}
	scan.Filter = expr.And(scan.Filter, expr.And(own...))
	return Where(scan, others...)
}

func filterBeforeProject(_ *Query, f *Filter) Node {
	project, ok := f.Input.(*Project)
	if !ok || !canInline(f, project.Defs) {
		return nil
	}
	project.Input = Where(project.Input, inline(f.Cond, project.Defs))
	return project
}

// filterBeforeAggregate drops whole groups before they are made.
func filterBeforeAggregate(_ *Query, f *Filter) Node {
	agg, ok := f.Input.(*Aggregate)
	if !ok || len(agg.Keys) == 0 || !canInline(f, agg.Keys) {
		return nil
	}
	onKeys, others := split(f.Cond, Used(slices.DeleteFunc(Cols(agg.Keys), hasSpellings)...))
	if len(onKeys) == 0 {
		return nil
	}
	agg.Input = Where(agg.Input, inline(expr.And(onKeys...), agg.Keys))
	return Where(agg, others...)
}

// hasSpellings reports whether equal values of e can be told apart, as 1.0 and
// 1.00 can.
func hasSpellings(e *expr.Expr) bool { return e.Type.HasSpellings() }

func filterBeforeSort(_ *Query, f *Filter) Node {
	sort, ok := f.Input.(*Sort)
	if !ok || sort.Top != NoLimit {
		return nil
	}
	sort.Input = Where(sort.Input, f.Cond)
	return sort
}

// maxInlined bounds an expression's nodes after inlining, which would double
// them at each level of SELECT x + x AS x.
const maxInlined = 2000

// canInline reports whether a node's expressions stay small with defs inlined,
// and would not work out a set that is also worked out elsewhere.
func canInline(n Node, defs []Def) bool {
	uses := map[int]int{}
	for _, e := range n.Exprs() {
		(*e).Walk(func(node *expr.Expr) bool {
			if node.Op == expr.OpColumn {
				uses[node.Index]++
			}
			return true
		})
	}
	added, mayUse := 0, 1
	switch n.(type) {
	case *Filter, *Join: // they pass the column on
		mayUse = 0
	}
	for _, def := range defs {
		if def.Expr.Type.Kind == vector.Bitmap && len(def.Expr.Args) > 0 && uses[def.Col.Index] > mayUse {
			return false
		}
		added += uses[def.Col.Index] * (def.Expr.Size() - 1)
	}
	return added <= maxInlined
}

// absorbProject makes a node read the input of the Project in its slot, if there is one.
func absorbProject(n Node, slot *Node) Node {
	project, ok := (*slot).(*Project)
	if !ok || !canInline(n, project.Defs) {
		return nil
	}
	for _, e := range n.Exprs() {
		*e = inline(*e, project.Defs)
	}
	*slot = project.Input
	return n
}

func mergeProjects(_ *Query, p *Project) Node { return absorbProject(p, &p.Input) }

func aggregateThroughProject(_ *Query, a *Aggregate) Node { return absorbProject(a, &a.Input) }

func dropIdleProject(_ *Query, p *Project) Node {
	computes := func(def Def) bool { return def.Expr.Op != expr.OpColumn || def.Expr.Index != def.Col.Index }
	if slices.ContainsFunc(p.Defs, computes) || len(p.Defs) != len(p.Input.Outputs()) {
		return nil
	}
	return p.Input
}

// useComputedColumns puts a computed column in place of its expression, since
// cuboids may have the one and not the other's inputs.
func useComputedColumns(_ *Query, a *Aggregate) Node {
	scan, ok := a.Input.(*Scan)
	if !ok {
		return nil
	}
	changed := false
	for i, column := range scan.Cube.Columns {
		groups := func(shape model.Shape) bool { return slices.Contains(shape.By, column.ID) }
		// Time is better left to the buckets.
		if column.Computed == nil || len(column.Computed.Args) == 0 || column.Computed.Uses(scan.Cube.Time) ||
			!slices.ContainsFunc(scan.Cube.Cuboids, groups) {
			continue
		}
		replace := func(node *expr.Expr) *expr.Expr {
			if node.Op != column.Computed.Op || node.Type != column.Type || !expr.Equal(scan.InCube(node), column.Computed) {
				return nil
			}
			changed = true
			return scan.expose(i)
		}
		for _, e := range append(defExprs(a.Keys), &scan.Filter) {
			*e = (*e).Rewrite(replace)
		}
	}
	if !changed {
		return nil
	}
	return a
}

func limitBeforeProject(_ *Query, l *Limit) Node {
	project, ok := l.Input.(*Project)
	if !ok {
		return nil
	}
	l.Input, project.Input = project.Input, l
	return project
}

func topN(_ *Query, l *Limit) Node {
	sort, ok := l.Input.(*Sort)
	if !ok || sort.Top != NoLimit || l.Count == NoLimit || l.Count > math.MaxInt32-l.Offset {
		return nil
	}
	sort.Top = l.Offset + l.Count
	if l.Offset == 0 {
		return sort
	}
	return l
}
