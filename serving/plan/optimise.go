package plan

import (
	"slices"

	"livecube/cubing/expr"
	"livecube/cubing/vector"
)

// rule improves the plan at one node. It returns the node's replacement, which
// has at least the same outputs and may be the node itself, changed; or nil if
// it does not apply.
type rule struct {
	name  string
	apply func(q *Query, n Node) Node
}

// on adapts a rule for one type of node.
func on[N Node](name string, apply func(q *Query, n N) Node) rule {
	return rule{name, func(q *Query, n Node) Node {
		if typed, ok := n.(N); ok {
			return apply(q, typed)
		}
		return nil
	}}
}

// simplifications move work toward the leaves and remove idle nodes.
func simplifications() []rule {
	return []rule{
		on("fold constant filter", foldConstantFilter),
		on("merge filters", mergeFilters),
		on("filter in scan", filterInScan),
		on("filter before project", filterBeforeProject),
		on("filter before aggregate", filterBeforeAggregate),
		on("filter before sort", filterBeforeSort),
		on("filter before union", filterBeforeUnion),
		on("filter before window", filterBeforeWindow),
		on("filter before expand", filterBeforeExpand),
		on("outer join to inner", outerToInner),
		on("mark join to semi", markToSemi),
		on("filter into join", filterIntoJoin),
		on("condition into inputs", conditionIntoInputs),
		on("test through project", testThroughProject),
		on("project above join", projectAboveJoin),
		on("merge projects", mergeProjects),
		on("drop idle project", dropIdleProject),
		on("flatten union", flattenUnion),
		on("aggregate through project", aggregateThroughProject),
		on("use computed columns", useComputedColumns),
		on("limit before project", limitBeforeProject),
		on("top n", topN),
	}
}

// cubeRules bring aggregates to scans that cuboids cover, and keep ids packed.
func cubeRules() []rule {
	return []rule{
		on("set view", setView),
		on("filter sets", filterSets),
		on("project sets", projectSets),
		on("union sets", unionSets),
		on("join sets", joinSets),
		on("join below sets", joinBelowSets),
		on("aggregate sets", aggregateSets),
		on("distinct before test", distinctBeforeTest),
		on("existence from cells", existenceFromCells),
		on("aggregate before join", aggregateBeforeJoin),
		on("aggregate before union", aggregateBeforeUnion),
	}
}

// The rule lists are filled at start because some rules optimise subplans.
var simpleRules, allRules []rule

func init() { simpleRules, allRules = simplifications(), append(simplifications(), cubeRules()...) }

// Optimise rewrites the plan into a cheaper one with the same result, and
// returns the names of the rules that it applied.
func (q *Query) Optimise(data Data, useCuboids bool) []string {
	o := &optimiser{Query: q, data: data, rules: simpleRules, peeked: map[peekKey]*vector.Vector{}}
	if useCuboids {
		o.rules = allRules
	}
	q.optimiser = o
	o.inlineCommons(&q.Root)
	for _, root := range roots(&q.Root) {
		o.resolveSubqueries(root)
	}
	o.optimise(&q.Root, q.Outputs)
	return o.applied
}

type optimiser struct {
	*Query
	data    Data
	rules   []rule
	applied []string
	peeked  map[peekKey]*vector.Vector
}

func (o *optimiser) optimise(root *Node, outputs []*expr.Expr) {
	each := func(pass func(*Node)) {
		for _, slot := range roots(root) {
			pass(slot)
		}
	}
	pruneAll := func() {
		if o.ctx.Err() != nil { // the plan will not run
			return
		}
		prune(*root, Used(outputs...))
		for _, c := range Commons(*root) {
			prune(c.Root, Used(c.Cols...))
		}
	}
	// Fewer columns let more rules apply, and rules leave columns unused.
	for round, rules := range [][]rule{simpleRules, o.rules, o.rules} {
		before := len(o.applied)
		if pruneAll(); round == 1 && len(rules) > len(simpleRules) {
			o.coarsenAggregates(*root, outputs)
		}
		each(func(slot *Node) { o.simplify(slot, rules) })
		each(o.orderJoins)
		if len(rules) == len(o.rules) && len(o.applied) == before {
			break
		}
	}
	each(func(slot *Node) { o.simplify(slot, []rule{on("hold smaller side", holdSmallerSide)}) })
	pruneAll()
	o.shareEqualPlans(root)
}

// maxRewrites bounds the time spent on a huge query. Any prefix of the rewrites
// leaves a correct plan.
const maxRewrites = 3000

func (o *optimiser) spent() bool { return len(o.applied) >= maxRewrites || o.Check() != nil }

// simplify applies rules from the leaves up until none applies.
func (o *optimiser) simplify(slot *Node, rules []rule) {
	for !o.spent() {
		for _, input := range (*slot).Inputs() {
			o.simplify(input, rules)
		}
		if o.spent() || !slices.ContainsFunc(rules, func(r rule) bool { return o.try(r, slot) }) {
			return
		}
	}
}

func (o *optimiser) try(r rule, slot *Node) bool {
	better := r.apply(o.Query, *slot)
	if better != nil {
		*slot, o.applied = better, append(o.applied, r.name)
	}
	return better != nil
}

// RuleNames lists all that Optimise may report.
func RuleNames() []string {
	names := []string{"inline common plan", "resolve subquery", "coarsen aggregates", "order joins", "hold smaller side", "share equal plans"}
	for _, r := range allRules {
		names = append(names, r.name)
	}
	return names
}
