package measure

import (
	"context"

	"livecube/cubing/dict"
	"livecube/cubing/expr"
	"livecube/cubing/idset"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/internal/radix"
)

// Distinct counts distinct values exactly. Its state is the set of their codes
// in an id dictionary.
var Distinct = &Func{
	format:         "count(DISTINCT %s)",
	IgnoresRepeats: true,
	result:         bigint,
	state:          func(arg vector.Type) vector.Type { return vector.Type{Kind: vector.Bitmap, Elem: arg.Kind} },
	newAccumulator: func(arg vector.Type) Accumulator { return &distinct{arg: arg, of: Count} },
	storable: func(arg *expr.Expr) error {
		if arg.Op != expr.OpColumn {
			return fault.New(fault.InvalidDefinition, "a count(distinct) measure takes a column, not %s", arg).
				WithHint("Declare the expression as a computed column, and count that.")
		}
		if arg.Type.Kind != vector.Text && !arg.Type.Kind.IsInteger() {
			return fault.New(fault.InvalidDefinition, "a count(distinct) measure takes a text or integer column, and %s is %s", arg, arg.Type).
				WithHint("List the column in a cuboid's `by` instead; its distinct values can then be counted.")
		}
		return nil
	},
}

// distinctOf gives, for a Func that repeats matter to, the Func that sees each
// value once.
var distinctOf = map[*Func]*Func{
	Count: Distinct,
	Sum: {
		format:         "sum(DISTINCT %s)",
		IgnoresRepeats: true,
		result:         sumType,
		newAccumulator: func(arg vector.Type) Accumulator { return &distinct{arg: arg, of: Sum} },
		storable: func(*expr.Expr) error {
			return fault.New(fault.InvalidDefinition, "count is the only measure that can have DISTINCT")
		},
	},
}

// distinct gathers each group's distinct values, and applies a Func to them.
// Values that arrive as the codes of one id dictionary stay packed in sets.
type distinct struct {
	arg    vector.Type
	of     *Func
	groups int

	ids  *vector.Vector // the id dictionary
	sets idset.Collector

	pairs *dict.Groups // (group, value), for all other values
}

func (d *distinct) Grow(groups int) {
	d.groups = groups
	d.sets.Grow(groups)
}

func (d *distinct) Size() int {
	if d.pairs == nil {
		return d.sets.Size()
	}
	return d.sets.Size() + d.pairs.Size()
}

// packs reports whether codes of the dictionary can join the sets.
func (d *distinct) packs(ids *vector.Vector) bool {
	if ids == nil || ids.Shared == 0 || d.ids != nil && d.ids.Shared != ids.Shared {
		return false
	}
	d.ids = dict.Longer(d.ids, ids)
	return true
}

func (d *distinct) Add(groups []uint32, in Input) error {
	switch v := in.Values; {
	case !v.IsIDs() || !d.packs(v.Dict):
		owners := in.Arena.Ints(len(groups))
		for i, group := range groups {
			owners[i] = int64(group)
		}
		d.addPairs(vector.OfInts(vector.Int8.Type(), owners...), v, in.Arena)
	case in.Ordering != nil:
		d.sets.AddOrdered(groups, in.Ordering)
	default:
		d.sets.AddCodes(groups, v.Codes, v.Dict.Len)
	}
	return nil
}

func (d *distinct) addPairs(owners, values *vector.Vector, arena *vector.Arena) {
	if d.pairs == nil {
		d.pairs = dict.NewGroups([]vector.Type{vector.Int8.Type(), d.arg})
	}
	d.pairs.Assign([]*vector.Vector{owners, values}, arena.Codes(values.Len))
}

func (d *distinct) Merge(groups []uint32, states *vector.Vector, arena *vector.Arena) error {
	flat, rows := states, states.Codes
	if states.IsConst() {
		flat = states.Clone()
	} else if !states.IsFlat() {
		flat = states.Dict
	}
	if d.packs(flat.Elems) {
		d.sets.AddSets(groups, &flat.Sets, rows)
	} else {
		d.unpack(groups, states, arena)
	}
	return nil
}

// unpack adds the values of sets as pairs.
func (d *distinct) unpack(groups []uint32, sets *vector.Vector, arena *vector.Arena) {
	for i, group := range groups {
		flat, row := sets.Resolve(i)
		if codes := flat.Sets.At(row).AppendCodes(nil); len(codes) > 0 {
			owner := vector.OfInts(vector.Int8.Type(), int64(group))
			d.addPairs(vector.Const(owner, len(codes)), vector.Coded(flat.Elems, codes), arena)
		}
	}
}

func (d *distinct) absorb(from Accumulator, groups []uint32) error {
	other := from.(*distinct)
	if d.packs(other.ids) {
		d.sets.Absorb(&other.sets, groups)
	} else if other.ids != nil {
		d.unpack(groups, other.packed(), nil)
	}
	if other.pairs == nil {
		return nil
	}
	owners, values := other.ownedValues()
	return d.Add(vector.Gather(owners, groups, owners), Input{Values: values})
}

// ownedValues lists the pairs.
func (d *distinct) ownedValues() (groups []uint32, values *vector.Vector) {
	keys := d.pairs.Keys()
	groups = make([]uint32, d.pairs.Len())
	for i := range groups {
		groups[i] = uint32(keys[0].Int(i))
	}
	return groups, keys[1]
}

func (d *distinct) packed() *vector.Vector {
	t := vector.Type{Kind: vector.Bitmap, Elem: d.arg.Kind}
	return &vector.Vector{Type: t, Len: d.groups, Sets: d.sets.Sets(), Elems: d.ids}
}

func (d *distinct) State() (*vector.Vector, error) {
	if d.pairs != nil {
		panic("measure: a distinct state holds values that are not ids")
	}
	return d.packed(), nil
}

func (d *distinct) finish(ctx context.Context) (*vector.Vector, error) {
	if d.of == Count && d.pairs == nil {
		counts, err := d.sets.Counts(ctx)
		return vector.OfInts(vector.Int8.Type(), counts...), err
	}
	if d.ids != nil {
		d.unpack(radix.Sequence(d.groups), d.packed(), nil)
	}
	inner := d.of.newAccumulator(d.arg)
	inner.Grow(d.groups)
	if d.pairs != nil {
		groups, values := d.ownedValues()
		if err := inner.Add(groups, Input{Values: values}); err != nil {
			return nil, err
		}
	}
	return Result(ctx, inner)
}
