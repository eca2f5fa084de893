package expr

import (
	"slices"

	"livecube/cubing/expr/builtin"
	"livecube/cubing/vector"
)

// Steady reports, for each span from first[i] to last[i] of a date or time
// column, that e's value, or its error, cannot depend on which value in the
// span the column has, whatever the other columns hold. False means only that
// this could not be shown.
//
// It works from the leaves up, on all spans at once, keeping each node's least
// and greatest value where the functions' trends allow that.
func (e *Expr) Steady(column int, first, last []int64) []bool {
	if !e.Uses(column) {
		return slices.Repeat([]bool{true}, len(first))
	}
	a := analysis{column: column, first: first, last: last, nodesLeft: max(minNodes, maxNodeSpans/max(len(first), 1))}
	steady := make([]bool, len(first))
	for i, facts := range a.reach(e).facts {
		steady[i] = facts&varies == 0 || first[i] == last[i]
	}
	return steady
}

// The analysis gives up, to bound its time and memory, once it has looked at
// minNodes nodes and also at maxNodeSpans pairs of a node and a span.
const (
	minNodes     = 100
	maxNodeSpans = 1 << 20
)

// facts is what is known of a node over one span.
type facts uint8

const (
	varies  facts = 1 << iota // it may depend on the time
	risky                     // it may raise an error
	bounded                   // its ends are known: NULL only if it does not vary, and never risky
)

// fixed is the facts of a node that has one known value.
const fixed = bounded

// reach is what is known of a node over every span.
type reach struct {
	facts []facts
	// ends has the least value over span i in row 2i, and the greatest in the
	// next. Those rows are arbitrary unless the span is bounded.
	ends *vector.Vector
}

// is reports whether a boolean is fixed at a truth over a span.
func (r reach) is(span int, truth bool) bool {
	return r.facts[span] == fixed && !r.ends.IsNull(2*span) && (r.ends.Int(2*span) != 0) == truth
}

func (r reach) isNull(span int) bool { return r.facts[span] == fixed && r.ends.IsNull(2*span) }

type analysis struct {
	column      int
	first, last []int64
	nodesLeft   int
	env         builtin.Env
	stretch     builtin.Stretch
}

func (a *analysis) uniform(f facts, ends *vector.Vector) reach {
	return reach{slices.Repeat([]facts{f}, len(a.first)), ends}
}

func (a *analysis) reach(e *Expr) reach {
	a.nodesLeft--
	switch {
	case e.isConst():
		return a.uniform(fixed, vector.Const(e.Value, 2*len(a.first)))
	case !e.Uses(a.column) && e.mayFail:
		return a.uniform(risky, nil)
	case !e.Uses(a.column):
		return a.uniform(0, nil)
	case e.shortcut != nil:
		return a.reach(e.shortcut)
	case e.Op == OpColumn:
		return a.time(e.Type)
	}
	args := make([]reach, len(e.Args))
	for i, arg := range e.Args {
		if args[i] = a.reach(arg); a.nodesLeft < 0 {
			return a.uniform(varies|risky, nil)
		}
	}
	switch {
	case e.fn != nil:
		return a.call(e.fn, args)
	case e.Op == OpCase:
		return a.chosen(e.Type, args, caseArm)
	case e.Op == OpCall:
		return a.chosen(e.Type, args, coalesceArm)
	}
	return a.chosen(e.Type, args, func(args []reach, span int) (int, facts) { return junctionArm(args, span, e.Op == OpOr) })
}

func (a *analysis) time(t vector.Type) reach {
	least, greatest := builtin.Limits(t.Kind)
	r := a.uniform(bounded|varies, vector.OfInts(t, make([]int64, 2*len(a.first))...))
	for i := range r.facts {
		first, last := min(max(a.first[i], least), greatest), max(min(a.last[i], greatest), least)
		if r.ends.Ints[2*i], r.ends.Ints[2*i+1] = first, last; first == last {
			r.facts[i] = fixed
		}
	}
	return r
}

// noArm means that no one arm gives a node its value over a span.
const noArm = -1

// chosen is the reach of a node that takes its value from one of its
// arguments. pick returns that argument, or else noArm and the node's facts.
func (a *analysis) chosen(t vector.Type, args []reach, pick func(args []reach, span int) (int, facts)) reach {
	r := a.uniform(0, vector.New(t, 2*len(a.first)))
	for span := range r.facts {
		arm, facts := pick(args, span)
		if arm != noArm {
			facts = args[arm].facts[span]
		}
		r.facts[span] = facts
		for row := 2 * span; row < 2*span+2; row++ {
			if facts&bounded != 0 {
				r.ends.AppendFrom(args[arm].ends, row)
			} else {
				r.ends.AppendNull()
			}
		}
	}
	return r
}

func caseArm(args []reach, span int) (int, facts) {
	var seen facts
	decided, result := true, len(args)-1
	for i := 0; i < result; i += 2 {
		if args[i].is(span, true) {
			result = i + 1
			break
		}
		if args[i].facts[span] != fixed {
			decided, seen = false, seen|args[i].facts[span]|args[i+1].facts[span]
		}
	}
	if decided {
		return result, 0
	}
	return noArm, (seen | args[result].facts[span]) &^ bounded
}

func coalesceArm(args []reach, span int) (int, facts) {
	var seen facts
	decided := true
	for i, arg := range args {
		if arg.isNull(span) && i < len(args)-1 {
			continue
		}
		final := arg.facts[span]&bounded != 0 || i == len(args)-1
		if final && decided {
			return i, 0
		}
		if decided, seen = false, seen|arg.facts[span]; final {
			break
		}
	}
	return noArm, seen &^ bounded
}

// junctionArm judges an OR if decisive is true, and else an AND. A decisive arm
// settles it, unless those before it may have raised an error.
func junctionArm(args []reach, span int, decisive bool) (int, facts) {
	var seen facts
	allFixed, arm := true, 0
	for i, arg := range args {
		if arg.is(span, decisive) {
			if seen&risky == 0 {
				return i, 0
			}
			break
		}
		if arg.isNull(span) {
			arm = i
		}
		allFixed, seen = allFixed && arg.facts[span] == fixed, seen|arg.facts[span]
	}
	if allFixed {
		return arm, 0
	}
	return noArm, seen &^ bounded
}
