package builtin

import (
	"slices"

	"livecube/cubing/vector"
)

// "time step" is for the planner; SQL text cannot name it. It gives the latest
// of some ascending times that is not after its argument, or else one before
// them all, and so compares with each of them as the argument does.
func init() {
	define("time step", timeStep, anyElement, anyElement, anyArray).total().trending(inFirst(monotone))
}

func timeStep(c *call) *vector.Vector {
	list := listAt(c.args[1], 0)
	bounds := list.elems.Ints[list.lo:list.hi]
	out, steps := c.lendInts()
	for i, t := range c.args[0].Flatten(c.Arena).Ints {
		switch at, exact := slices.BinarySearch(bounds, t); {
		case exact:
			steps[i] = t
		case at == 0:
			steps[i] = bounds[0] - 1
		default:
			steps[i] = bounds[at-1]
		}
	}
	return out
}
