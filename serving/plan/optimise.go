package plan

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

var simplifications = []rule{
	on("merge filters", mergeFilters),
	on("filter in scan", filterInScan),
	on("filter before project", filterBeforeProject),
	on("filter before aggregate", filterBeforeAggregate),
	on("filter before sort", filterBeforeSort),
	on("merge projects", mergeProjects),
	on("drop idle project", dropIdleProject),
	on("aggregate through project", aggregateThroughProject),
	on("use computed columns", useComputedColumns),
	on("limit before project", limitBeforeProject),
	on("top n", topN),
}

// Optimise rewrites the plan into a cheaper one with the same result, and
// returns the names of the rules that it applied.
func (q *Query) Optimise() []string {
	o := optimiser{Query: q}
	o.simplify(&q.Root, simplifications)
	prune(q.Root, Used(q.Outputs...))
	o.simplify(&q.Root, simplifications)
	return o.applied
}

type optimiser struct {
	*Query
	applied []string
}

// maxRewrites bounds the time spent on a huge query. Any prefix of the rewrites
// leaves a correct plan.
const maxRewrites = 2000

// simplify applies rules from the leaves up until none applies.
func (o *optimiser) simplify(slot *Node, rules []rule) {
	for again := true; again && len(o.applied) < maxRewrites; {
		for _, input := range (*slot).Inputs() {
			o.simplify(input, rules)
		}
		again = false
		for _, r := range rules {
			if better := r.apply(o.Query, *slot); better != nil {
				*slot, o.applied, again = better, append(o.applied, r.name), true
				break
			}
		}
	}
}
