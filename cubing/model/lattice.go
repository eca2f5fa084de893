package model

import (
	"iter"
	"math/big"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"
)

// maxLattices bounds the work on lattices that repeat each other's cuboids.
const maxLattices = 64

const pruningHint = "Prune with combinations: max limits the dimensions in a cuboid, mandatory lists those that all have, " +
	"hierarchies those that refine each other, and joint those that go together. Or use several smaller lattices."

// lattice is a pruned set of combinations of dimensions: Kylin's aggregation
// group. A cuboid has the mandatory ones, and one choice each from some units.
type lattice struct {
	mandatory []FieldID
	units     []unit
	// room is how many units a cuboid may draw on.
	room int
}

// unit lists choices that exclude each other. A hierarchy offers each of its
// prefixes; a joint set or a free dimension offers only itself.
type unit [][]FieldID

// size counts the cuboids without making them.
func (l *lattice) size() *big.Int {
	ways := make([]big.Int, l.room+1) // ways[k]: to draw on k of the units so far
	ways[0].SetInt64(1)
	var more big.Int
	for _, u := range l.units {
		choices := big.NewInt(int64(len(u)))
		for k := l.room; k > 0; k-- {
			ways[k].Add(&ways[k], more.Mul(&ways[k-1], choices))
		}
	}
	total := new(big.Int)
	for k := range ways {
		total.Add(total, &ways[k])
	}
	return total
}

// cuboids yields each cuboid's dimensions, in a slice that it reuses. Every
// step of the walk is a cuboid, so pruned ones cost nothing.
func (l *lattice) cuboids() iter.Seq[[]FieldID] {
	return func(yield func([]FieldID) bool) { extend(slices.Clone(l.mandatory), l.units, l.room, yield) }
}

func extend(by []FieldID, units []unit, room int, yield func([]FieldID) bool) bool {
	if !yield(by) {
		return false
	}
	for i := 0; i < len(units) && room > 0; i++ {
		for _, choice := range units[i] {
			if !extend(append(by, choice...), units[i+1:], room-1, yield) {
				return false
			}
		}
	}
	return true
}

// latticeReader applies a lattice's rules to the dimensions in its by.
type latticeReader struct {
	*builder
	lattice
	by []FieldID
	// ruled gives the rule that has taken a dimension.
	ruled map[FieldID]string
}

// readLattice reads the combinations of an entry in cuboids.
func (b *builder) readLattice(entry *node, by []FieldID) (*lattice, error) {
	at := entry.key("combinations")
	if b.lattices++; b.lattices > maxLattices {
		return nil, limitError(at.line, "the cube has more than %d lattices", maxLattices)
	}
	rules := entry.get("combinations")
	if rules == nil {
		return nil, at.errorf("combinations needs rules, or {} for every combination")
	}
	if err := rules.checkKeys("combinations", "max", "mandatory", "hierarchies", "joint"); err != nil {
		return nil, err
	}
	r := &latticeReader{builder: b, by: by, ruled: map[FieldID]string{}}
	if err := r.readRules(rules); err != nil {
		return nil, err
	}
	if size := r.size(); size.Cmp(big.NewInt(MaxCuboids)) > 0 {
		return nil, limitError(at.line, "this lattice has %s cuboids, and a cube may have %s",
			humanize.BigComma(size), humanize.Comma(MaxCuboids)).WithHint(pruningHint)
	}
	return &r.lattice, nil
}

func (r *latticeReader) readRules(rules *node) (err error) {
	if r.mandatory, err = r.take(rules.get("mandatory"), "mandatory"); err != nil {
		return err
	}
	if err := r.readUnits(rules, "hierarchies", prefixes); err != nil {
		return err
	}
	if err := r.readUnits(rules, "joint", func(ids []FieldID) unit { return unit{ids} }); err != nil {
		return err
	}
	for _, id := range r.by {
		if r.ruled[id] == "" {
			r.units = append(r.units, unit{{id}})
		}
	}
	return r.readMax(rules.get("max"))
}

func prefixes(ids []FieldID) (u unit) {
	for i := range ids {
		u = append(u, ids[:i+1])
	}
	return u
}

// readUnits reads a rule that is a list of lists of dimensions.
func (r *latticeReader) readUnits(rules *node, rule string, choices func([]FieldID) unit) error {
	groups, err := rules.get(rule).list(rule)
	if err != nil {
		return err
	}
	for _, group := range groups {
		if group.kind != list || len(group.items) == 0 {
			return group.errorf("%s must be a list of lists of columns, as in [[country, city]]", rule)
		}
		ids, err := r.take(group, rule)
		if err != nil {
			return err
		}
		r.units = append(r.units, choices(ids))
	}
	return nil
}

// take reads dimensions for a rule, which must be the only one to have them.
func (r *latticeReader) take(n *node, rule string) ([]FieldID, error) {
	ids, err := r.readDimensions(n, rule)
	for _, id := range ids {
		name := r.Columns[r.ColumnByID(id)].Name
		if !slices.Contains(r.by, id) {
			return nil, n.errorf("column %q is in %s but not in by", name, rule)
		}
		if other := r.ruled[id]; other != "" {
			return nil, n.errorf("column %q is in %s, and already in %s; a column can be under one rule only", name, rule, other)
		}
		r.ruled[id] = rule
	}
	return ids, err
}

func (r *latticeReader) readMax(n *node) error {
	if r.room = len(r.units); n == nil {
		return nil
	}
	limit, err := strconv.Atoi(n.text)
	switch {
	case err != nil || limit < 1:
		return n.errorf("max must be a whole number, 1 or more")
	case limit < len(r.mandatory):
		return n.errorf("max is %d, but the %d mandatory dimensions count towards it", limit, len(r.mandatory))
	}
	r.room = min(r.room, limit-len(r.mandatory))
	return nil
}
