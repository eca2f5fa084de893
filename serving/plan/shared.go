package plan

import (
	"fmt"
	"slices"
	"strings"

	"livecube/cubing/expr"
	"livecube/cubing/vector"
)

// Common is a plan that runs once, however many Shared nodes read its columns.
type Common struct {
	Name string
	Root Node
	Cols []*expr.Expr

	rows float64 // the estimate, once made
}

// Shared reads a Common plan's columns into its own.
type Shared struct {
	leaf
	Common *Common
	Cols   []*expr.Expr
}

// Exprs implements Node.
func (*Shared) Exprs() []**expr.Expr { return nil }

// Outputs implements Node.
func (s *Shared) Outputs() []*expr.Expr { return s.Cols }

func (s *Shared) String() string { return "Read " + s.Common.Name }

func (s Shared) clone() Node {
	s.Cols = slices.Clone(s.Cols)
	return &s
}

func (s *Shared) defined() []**expr.Expr { return pointers(s.Cols) }

// Read returns a node that gives the rows of c, and its new columns. A plan that
// depends on an outer query cannot run once, so it is copied.
func (q *Query) Read(c *Common) (Node, []*expr.Expr) {
	if len(Free(c.Root)) > 0 {
		node, renaming := q.Clone(c.Root)
		return node, renaming.All(c.Cols)
	}
	cols := q.Like(c.Cols...)
	return &Shared{Common: c, Cols: slices.Clone(cols)}, cols
}

// Repeatable returns a plan like n whose clones all give the same rows.
func (q *Query) Repeatable(n Node) Node {
	if repeatable(n) || len(Free(n)) > 0 {
		return n
	}
	body, renaming := q.Clone(n)
	return &Shared{Common: &Common{Name: "a subquery", Root: body, Cols: renaming.All(n.Outputs())}, Cols: slices.Clone(n.Outputs())}
}

// repeatable reports whether the order in which cores finish cannot show in a
// plan's rows. What it reads of a Common plan is the same each time.
func repeatable(root Node) bool {
	same := true
	Walk(root, func(node Node) {
		switch n := node.(type) {
		case *Limit, *Window, *Virtual:
			same = false
		case *Sort:
			same = same && n.Top == NoLimit
		case *Aggregate:
			same = same && !slices.ContainsFunc(n.Aggs, func(agg AggDef) bool {
				return agg.Func.NeedsRows || agg.Col.Type.Kind == vector.Float8 && !agg.Func.IgnoresRepeats
			})
		}
	})
	return same
}

// Commons lists the Common plans under a node, each after those that it reads.
func Commons(root Node) []*Common {
	var all []*Common
	seen := map[*Common]bool{}
	var visit func(Node)
	visit = func(n Node) {
		if shared, ok := n.(*Shared); ok && !seen[shared.Common] {
			seen[shared.Common] = true
			Walk(shared.Common.Root, visit)
			all = append(all, shared.Common)
		}
	}
	Walk(root, visit)
	return all
}

// roots points to the query's plan and to the Common ones, readers last.
func roots(root *Node) []*Node {
	var all []*Node
	for _, c := range Commons(*root) {
		all = append(all, &c.Root)
	}
	return append(all, root)
}

// replaceAll offers f each node from the top down, and leaves a replacement alone.
func replaceAll(slot *Node, f func(Node) Node) {
	if replacement := f(*slot); replacement != nil {
		*slot = replacement
		return
	}
	for _, input := range (*slot).Inputs() {
		replaceAll(input, f)
	}
}

// roomToInline is the width up to which a Common plan is copied for each reader.
const roomToInline = MaxWidth / 8

// inlineCommons puts each Common plan in the place of its readers, where rules
// can fit it to each. shareEqualPlans joins again those that stay alike.
func (o *optimiser) inlineCommons(root *Node) {
	all, readers := roots(root), map[*Common]int{}
	for _, slot := range all {
		Walk(*slot, func(n Node) {
			if shared, ok := n.(*Shared); ok {
				readers[shared.Common]++
			}
		})
	}
	for _, slot := range all {
		replaceAll(slot, func(n Node) Node {
			shared, ok := n.(*Shared)
			if !ok || o.Width > roomToInline || o.copied > maxCopied/8 || readers[shared.Common] > 1 && !repeatable(shared.Common.Root) {
				return nil
			}
			o.applied = append(o.applied, "inline common plan")
			body, renaming := o.Clone(shared.Common.Root)
			return &Project{Input: body, Defs: PairUp(shared.Cols, renaming.All(shared.Common.Cols))}
		})
	}
}

// shareEqualPlans makes plans with one signature run once. It takes only those
// that hold all their rows in any case.
func (o *optimiser) shareEqualPlans(root *Node) {
	var holders []Node
	for _, slot := range roots(root) {
		Walk(*slot, func(n Node) {
			switch n.(type) {
			case *Aggregate, *ByID, *Window, *Sort:
				holders = append(holders, n)
			}
		})
	}
	names, signatures, counts := map[string]int{}, map[Node]string{}, map[string]int{}
	for _, n := range holders {
		names[n.String()]++
	}
	for _, n := range holders {
		if o.Check() == nil && names[n.String()] > 1 {
			signatures[n] = signature(n)
			counts[signatures[n]]++
		}
	}
	commons := map[string]*Common{}
	for _, slot := range roots(root) {
		replaceAll(slot, func(n Node) Node {
			key := signatures[n]
			if counts[key] < 2 {
				return nil
			}
			if commons[key] == nil {
				body, renaming := o.Clone(n)
				commons[key] = &Common{Name: fmt.Sprint("common plan ", len(commons)+1), Root: body, Cols: renaming.All(n.Outputs())}
				prune(body, Used(commons[key].Cols...))
				o.applied = append(o.applied, "share equal plans")
			}
			return &Shared{Common: commons[key], Cols: slices.Clone(n.Outputs())}
		})
	}
}

// signature is equal for plans that differ only in the numbers of their columns.
func signature(n Node) string {
	canonical, _ := new(Query).Clone(n)
	var text strings.Builder
	Walk(canonical, func(n Node) {
		fmt.Fprintf(&text, "%s\x00%d", n, len(n.Inputs()))
		if shared, ok := n.(*Shared); ok {
			fmt.Fprintf(&text, "%p", shared.Common)
		}
		for _, e := range slices.Concat(n.Exprs(), n.defined()) {
			if text.WriteByte(0); *e != nil {
				text.WriteString((*e).Key())
			}
		}
	})
	return text.String()
}
