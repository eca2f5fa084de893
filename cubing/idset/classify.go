package idset

import "context"

// Classifier sorts codes into classes by which sets of a column hold them. The
// sets come in groups, and a code has a class in each group that has it.
//
// Classes form a tree: adding a set moves each of its codes from its node to
// that node's child for the set. So the work is a step for each code of each set.
type Classifier struct {
	sets  *Column
	nodes []classNode // node 0 is the root
	// at has each code's node, and met the codes that have left the root.
	at, met []uint32
	scratch []uint32

	// leaves has the node of each class. codes[i] is in class owners[i].
	leaves, codes, owners []uint32
}

type classNode struct {
	parent, row uint32
	// child is the node's child for the set childRow-1.
	child, childRow uint32
	class           uint32 // plus 1; 0 unless a code ended here
}

// NewClassifier returns a classifier of the codes in sets.
func NewClassifier(sets *Column) *Classifier {
	return &Classifier{sets: sets, nodes: make([]classNode, 1), at: make([]uint32, sets.Limit())}
}

// Add adds a set, by its row, to the present group.
func (c *Classifier) Add(row uint32) {
	c.scratch = c.sets.At(int(row)).AppendCodes(c.scratch[:0])
	for _, code := range c.scratch {
		from := c.at[code]
		if c.nodes[from].childRow != row+1 {
			c.nodes[from].child, c.nodes[from].childRow = uint32(len(c.nodes)), row+1
			c.nodes = append(c.nodes, classNode{parent: from, row: row})
		}
		if c.at[code] = c.nodes[from].child; from == 0 {
			c.met = append(c.met, code)
		}
	}
}

// EndGroup fixes the classes of the present group, and starts the next.
func (c *Classifier) EndGroup() {
	for _, code := range c.met {
		node := &c.nodes[c.at[code]]
		if node.class == 0 {
			c.leaves = append(c.leaves, c.at[code])
			node.class = uint32(len(c.leaves))
		}
		c.owners, c.at[code] = append(c.owners, node.class-1), 0
	}
	c.codes, c.met = append(c.codes, c.met...), c.met[:0]
}

// Len returns the number of classes in the groups that have ended.
func (c *Classifier) Len() int { return len(c.leaves) }

// Size returns the bytes that c holds.
func (c *Classifier) Size() int {
	return 20*cap(c.nodes) + 4*(cap(c.at)+cap(c.met)+cap(c.scratch)+cap(c.leaves)+cap(c.codes)+cap(c.owners))
}

// AppendRows appends the rows whose sets hold a class.
func (c *Classifier) AppendRows(rows []uint32, class int) []uint32 {
	for node := c.leaves[class]; node != 0; node = c.nodes[node].parent {
		rows = append(rows, c.nodes[node].row)
	}
	return rows
}

// Sets returns n sets, of which set into[i] has the codes of class i. It ends
// the use of c.
func (c *Classifier) Sets(ctx context.Context, into []uint32, n int) (Column, error) {
	for i, class := range c.owners {
		c.owners[i] = into[class]
	}
	var sets Collector
	sets.Grow(n)
	if err := sets.AddCodes(c.owners, c.codes, len(c.at)); err != nil {
		return Column{}, err
	}
	return sets.Sets(ctx)
}
