package measure

import (
	"context"

	"livecube/cubing/sketch"
	"livecube/cubing/vector"
	"livecube/internal/radix"
)

// distinctSketch estimates how many values are distinct. From the sets of a
// count(DISTINCT) measure it gives the same estimate as from the rows.
var distinctSketch = &Func{
	format:         "approx_count_distinct(%s)",
	IgnoresRepeats: true,
	Stored:         Distinct,
	result:         bigint,
	state:          blob,
	newAccumulator: func(arg vector.Type) Accumulator { return &registers{sets: distinct{arg: arg}} },
}

func init() {
	define(func(args arguments) (*Call, error) {
		arg := args.only()
		if arg == nil || isBitmap(arg) {
			return nil, nil
		}
		return single(args.part(distinctSketch, arg)), nil
	}, "approx_count_distinct")
}

// registers keeps a sketch for each group. A group's ranks go to a ledger until
// it has had enough of them to earn all of its registers.
type registers struct {
	ledger
	dense     []*sketch.Registers
	listed    []uint16
	denseSize int
	// sets unites exact sets, so that each of their members is hashed once.
	sets    distinct
	hasSets bool

	scratch []sketch.Pair
}

// maxListedRanks in a ledger take about the room of all the registers.
const maxListedRanks = sketch.RegisterCount / 32

func (r *registers) Grow(groups int) {
	r.dense, r.listed = grown(r.dense, groups), grown(r.listed, groups)
	r.sets.Grow(groups)
}

// Size includes the encoded states.
func (r *registers) Size() int { return r.size() + 10*cap(r.dense) + 2*r.denseSize + r.sets.Size() }

func (r *registers) Add(groups []uint32, in Input) error {
	hashes, nulls := sketch.Hashes(in.Values, in.Arena), in.Values.NullRows(in.Arena)
	for i, group := range groups {
		if nulls == nil || !nulls[i] {
			r.raise(group, sketch.Register(hashes[i]))
		}
	}
	return nil
}

func (r *registers) raise(group uint32, rank sketch.Pair) {
	if r.dense[group] != nil || r.listed[group] == maxListedRanks {
		r.all(group).Raise(rank)
		return
	}
	r.listed[group]++
	r.add(group, rank.Key, rank.Note)
}

func (r *registers) all(group uint32) *sketch.Registers {
	if r.dense[group] == nil {
		r.dense[group] = new(sketch.Registers)
		r.denseSize += sketch.RegisterCount
	}
	return r.dense[group]
}

func (r *registers) Merge(groups []uint32, states *vector.Vector, arena *vector.Arena) error {
	if states.Type.Kind == vector.Bitmap {
		r.hasSets = true
		return r.sets.Merge(groups, states, arena)
	}
	return eachBlob(groups, states, func(group uint32, state []byte) error {
		sparse, dense, err := sketch.ReadRegisters(r.scratch, state)
		if r.scratch = sparse; dense != nil {
			r.all(group).Merge(dense)
		}
		for _, rank := range sparse {
			r.raise(group, rank)
		}
		return err
	})
}

func (r *registers) absorb(from Accumulator, groups []uint32) error {
	other := from.(*registers)
	r.ledger.absorb(&other.ledger, groups)
	for i, dense := range other.dense {
		if dense != nil {
			r.all(groups[i]).Merge(dense)
		}
	}
	r.hasSets = r.hasSets || other.hasSets
	return Absorb(&r.sets, &other.sets, groups)
}

// listedRanks ends the accumulator's use.
func (r *registers) listedRanks(ctx context.Context) (*sheet, error) {
	if r.hasSets {
		sets, err := r.sets.sets(ctx)
		if err == nil {
			err = eachMember(ctx, radix.Sequence(len(r.dense)), sets, func(groups []uint32, values *vector.Vector) error {
				return r.Add(groups, Input{Values: values})
			})
		}
		if err != nil {
			return nil, err
		}
	}
	return r.sheet(ctx, len(r.dense))
}

// inUse returns a group's registers that are in use, perhaps in scratch.
func (r *registers) inUse(listed *sheet, group int, scratch *[]sketch.Pair) []sketch.Pair {
	dense := r.dense[group]
	if dense == nil {
		return folded(listed.of(group), greater)
	}
	for _, rank := range listed.of(group) {
		dense.Raise(rank)
	}
	*scratch = dense.InUse((*scratch)[:0])
	return *scratch
}

func (r *registers) State() (*vector.Vector, error) {
	listed, err := r.listedRanks(context.Background())
	if err != nil {
		return nil, err
	}
	return blobs(len(r.dense), func(dst []byte, group int) []byte {
		if inUse := r.inUse(listed, group, &r.scratch); len(inUse) > 0 {
			return sketch.AppendRegisters(dst, inUse)
		}
		return dst
	})
}

func (r *registers) finish(ctx context.Context) (*vector.Vector, error) {
	listed, err := r.listedRanks(ctx)
	if err != nil {
		return nil, err
	}
	counts := make([]int64, len(r.dense))
	return vector.OfInts(vector.Int8.Type(), counts...), listed.spread(ctx, func(from, to int) error {
		var scratch []sketch.Pair
		for group := from; group < to && ctx.Err() == nil; group++ {
			counts[group] = sketch.Cardinality(r.inUse(listed, group, &scratch))
		}
		return context.Cause(ctx)
	})
}
