package measure

import (
	"cmp"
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
	state:          setOf,
	newAccumulator: func(arg vector.Type) Accumulator { return &distinct{arg: arg, of: Count} },
	storable:       storableIDs,
}

func storableIDs(arg *expr.Expr) error {
	if arg.Op != expr.OpColumn {
		return fault.New(fault.InvalidDefinition, "a count(distinct) measure takes a column, not %s", arg).
			WithHint("Declare the expression as a computed column, and count that.")
	}
	if arg.Type.Kind != vector.Text && !arg.Type.Kind.IsInteger() {
		return fault.New(fault.InvalidDefinition, "a count(distinct) measure takes a text or integer column, and %s is %s", arg, arg.Type).
			WithHint("List the column in a cuboid's `by` instead; its distinct values can then be counted.")
	}
	return nil
}

// SumDistinct adds each distinct value once.
var SumDistinct = &Func{
	format:         "sum(DISTINCT %s)",
	IgnoresRepeats: true,
	result:         sumType,
	newAccumulator: func(arg vector.Type) Accumulator { return &distinct{arg: arg, of: Sum} },
	storable: func(*expr.Expr) error {
		return fault.New(fault.InvalidDefinition, "count is the only measure that can have DISTINCT")
	},
}

// distinctOf gives, for a Func that repeats matter to, the Func that sees each
// value once.
var distinctOf = map[*Func]*Func{Count: Distinct, Sum: SumDistinct}

// distinct gathers the set of each group's values. Its result is a Func of
// those values, or the sets themselves if of is nil.
type distinct struct {
	arg    vector.Type
	of     *Func
	groups int

	// Values that arrive as the codes of one dictionary keep those codes.
	elems  *vector.Vector
	packed idset.Collector

	// All others are coded by value.
	local *dict.Dictionary
	loose idset.Collector
}

func (d *distinct) Grow(groups int) {
	d.groups = groups
	d.packed.Grow(groups)
	d.loose.Grow(groups)
}

func (d *distinct) Size() int {
	size := d.packed.Size() + d.loose.Size()
	if d.local != nil {
		size += d.local.Size()
	}
	return size
}

// packs reports whether the codes of a dictionary can join the packed sets.
func (d *distinct) packs(elems *vector.Vector) bool {
	common, ok := vector.CommonElems(d.elems, elems)
	if ok {
		d.elems = common
	}
	return ok
}

func (d *distinct) Add(groups []uint32, in Input) error {
	switch v := in.Values; {
	case !v.IsIDs() || !d.packs(v.Dict):
		return d.addLoose(groups, v, in.Arena.Codes(v.Len))
	case in.Ordering != nil:
		d.packed.AddOrdered(groups, in.Ordering)
		return nil
	default:
		return d.packed.AddCodes(groups, v.Codes, v.Dict.Len)
	}
}

func (d *distinct) addLoose(groups []uint32, values *vector.Vector, scratch []uint32) error {
	if d.local == nil {
		d.local = dict.New(d.arg)
	}
	d.local.Intern(values, 0, scratch)
	return d.loose.AddCodes(groups, scratch, d.local.Len())
}

func (d *distinct) Merge(groups []uint32, states *vector.Vector, arena *vector.Arena) error {
	flat, rows := states, states.Codes
	if !states.IsFlat() {
		flat = states.Dict
	}
	if !d.packs(flat.Elems) {
		return eachMember(context.Background(), groups, states, d.addByValue)
	}
	if states.IsConst() {
		rows = arena.Codes(len(groups))
		clear(rows)
	}
	d.packed.AddSets(groups, &flat.Sets, rows)
	return nil
}

func (d *distinct) addByValue(groups []uint32, values *vector.Vector) error {
	return d.addLoose(groups, values, make([]uint32, values.Len))
}

// memberBatch is how many members of sets are passed on at a time.
const memberBatch = 64 << 10

// eachMember passes the values in sets to visit in batches, those of row i as
// members of groups[i]. NULL is among them.
func eachMember(ctx context.Context, groups []uint32, sets *vector.Vector, visit func([]uint32, *vector.Vector) error) error {
	var owners, codes []uint32
	for i, group := range groups {
		flat, row := sets.Resolve(i)
		for codes = flat.Sets.At(row).AppendCodes(codes); len(owners) < len(codes); {
			owners = append(owners, group)
		}
		if len(codes) < memberBatch && i < len(groups)-1 {
			continue
		}
		for from := 0; from < len(codes); from += memberBatch {
			to := min(from+memberBatch, len(codes))
			if err := cmp.Or(context.Cause(ctx), visit(owners[from:to], vector.Coded(flat.Elems, codes[from:to]))); err != nil {
				return err
			}
		}
		owners, codes = owners[:0], codes[:0]
	}
	return nil
}

func (d *distinct) absorb(from Accumulator, groups []uint32) error {
	ctx, other := context.Background(), from.(*distinct)
	if d.packs(other.elems) {
		d.packed.Absorb(&other.packed, groups)
	} else if err := d.loosen(ctx, &other.packed, other.elems, groups); err != nil {
		return err
	}
	if other.local == nil {
		return nil
	}
	return d.loosen(ctx, &other.loose, other.local.Values(), groups)
}

// loosen adds set i of a collector, whose codes are rows of elems, to groups[i] by value.
func (d *distinct) loosen(ctx context.Context, from *idset.Collector, elems *vector.Vector, groups []uint32) error {
	sets, err := from.Sets(ctx)
	if err != nil {
		return err
	}
	return eachMember(ctx, groups, d.bitmap(sets, elems), d.addByValue)
}

func (d *distinct) bitmap(sets idset.Column, elems *vector.Vector) *vector.Vector {
	return &vector.Vector{Type: setOf(d.arg), Len: sets.Len(), Sets: sets, Elems: elems}
}

// settle leaves everything in the packed sets.
func (d *distinct) settle(ctx context.Context) (err error) {
	switch {
	case d.local == nil:
	case d.elems != nil && d.local.Len() == 1: // NULL has code 0 in every dictionary
		d.packed.Absorb(&d.loose, radix.Sequence(d.groups))
	default:
		if d.elems != nil {
			err = d.loosen(ctx, &d.packed, d.elems, radix.Sequence(d.groups))
		}
		d.packed, d.elems = d.loose, d.local.Values()
	}
	d.local, d.loose = nil, idset.Collector{}
	return err
}

func (d *distinct) sets(ctx context.Context) (*vector.Vector, error) {
	if err := d.settle(ctx); err != nil {
		return nil, err
	}
	sets, err := d.packed.Sets(ctx)
	return d.bitmap(sets, d.elems), err
}

func (d *distinct) State() (*vector.Vector, error) { return d.sets(context.Background()) }

func (d *distinct) finish(ctx context.Context) (*vector.Vector, error) {
	if err := d.settle(ctx); err != nil {
		return nil, err
	}
	if d.of == Count {
		counts, err := d.packed.Counts(ctx)
		return vector.OfInts(vector.Int8.Type(), counts...), err
	}
	sets, err := d.sets(ctx)
	if d.of == nil || err != nil {
		return sets, err
	}
	inner := d.of.newAccumulator(d.arg)
	inner.Grow(d.groups)
	add := func(groups []uint32, values *vector.Vector) error { return inner.Add(groups, Input{Values: values}) }
	if err := eachMember(ctx, radix.Sequence(d.groups), sets, add); err != nil {
		return nil, err
	}
	return Result(ctx, inner)
}
