package builtin

import (
	"slices"

	"livecube/cubing/vector"
)

var inSet = definePrepared("in set", []int{1}, prepareSet, boolean, anyElement, anyArray).total()

// InSet returns the test for whether a value is in a constant, non-empty array.
func InSet() *Instance { return inSet.instantiate(boolean.Type, nil) }

// set is the right side of IN.
type set struct {
	sorted  []cell // without NULLs
	hasNull bool
	ints    map[int64]bool
	keys    map[string]bool
}

// shortSet is the most items that are quicker to compare than to hash.
const shortSet = 8

func prepareSet(c *call) behaviour {
	items, s := listAt(c.args[1], 0), &set{}
	for i := range items.len() {
		if items.at(i).null() {
			s.hasNull = true
		} else {
			s.sorted = append(s.sorted, items.at(i))
		}
	}
	slices.SortFunc(s.sorted, cell.compare)
	if kind := items.elems.Type.Kind; items.elems.Holder() == vector.InInts && kind != vector.Numeric {
		s.ints = make(map[int64]bool, len(s.sorted))
		for _, x := range s.sorted {
			s.ints[x.Int(x.row)] = true
		}
	} else if kind == vector.Text {
		s.keys = make(map[string]bool, len(s.sorted))
		for _, x := range s.sorted {
			s.keys[x.Str(x.row)] = true
		}
	}
	return behaviour{s.run, s.trend}
}

func (s *set) run(c *call) *vector.Vector {
	out, truths := c.lendInts()
	switch {
	case s.ints != nil && len(s.sorted) <= shortSet:
		clear(truths)
		values := c.args[0].Flatten(c.Arena).Ints
		for _, item := range s.sorted {
			wanted := item.Int(item.row)
			for i, x := range values {
				truths[i] |= int64(vector.Bit(x == wanted))
			}
		}
	case s.ints != nil:
		for i, x := range c.args[0].Flatten(c.Arena).Ints {
			truths[i] = int64(vector.Bit(s.ints[x]))
		}
	case s.keys != nil:
		for i := range truths {
			truths[i] = int64(vector.Bit(s.keys[string(c.text(0, i))]))
		}
	default:
		for i := range truths {
			_, found := slices.BinarySearchFunc(s.sorted, cell{c.args[0], i}, cell.compare)
			truths[i] = int64(vector.Bit(found))
		}
	}
	if s.hasNull {
		out.Nulls = c.Arena.Bools(c.rows)
		for i, truth := range truths {
			out.Nulls[i] = truth == 0 || c.isNull(i)
		}
	}
	return out
}

// trend is constant while no item lies within the stretch.
func (s *set) trend(stretch *Stretch) bool {
	low, _ := stretch.ends()
	next, _ := slices.BinarySearchFunc(s.sorted, low, cell.compare)
	return next == len(s.sorted) || !stretch.holds(s.sorted[next])
}

// Quantified returns the function of a value and an array that is true if a
// boolean operator is for any element, or else for all of them.
func Quantified(op *Instance, all bool) *Instance {
	f := &Func{Name: op.Name + " any", TakesNulls: true}
	if all {
		f.Name = op.Name + " all"
	}
	f.run = func(c *call) *vector.Vector {
		tests, firsts := c.testElements(op)
		if c.err != nil {
			return nil
		}
		return eachRow(c, boolean, func(row int) bool {
			items, decided, unknown := listAt(c.args[1], row), false, false
			for i := firsts[row]; i < firsts[row]+items.len(); i++ {
				unknown = unknown || tests.IsNull(i)
				decided = decided || !tests.IsNull(i) && (tests.Int(i) == 0) == all
			}
			c.gaveNull = items.null || unknown && !decided
			return decided != all
		})
	}
	return f.instantiate(boolean.Type, nil)
}

// testElements applies op to each row's value and each element of its array.
// A row's tests start at firsts[row].
func (c *call) testElements(op *Instance) (tests *vector.Vector, firsts []int) {
	var owners, elements []uint32
	for row := range c.rows {
		items := listAt(c.args[1], row)
		if !c.spend(8 * items.len()) {
			return nil, nil
		}
		firsts = append(firsts, len(owners))
		for i := items.lo; i < items.hi; i++ {
			owners, elements = append(owners, uint32(row)), append(elements, uint32(i))
		}
	}
	if owners == nil {
		return nil, firsts
	}
	args := []*vector.Vector{c.args[0].Take(owners, c.Arena), flatUnder(c.args[1]).Elems.Take(elements, c.Arena)}
	tests, err := op.Apply(args, len(owners), c.Env)
	c.ok(err)
	return tests, firsts
}
