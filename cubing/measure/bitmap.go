package measure

import (
	"context"

	"livecube/cubing/vector"
)

// IDs gives the set of a group's values. The set keeps NULL, as code 0, and is
// empty if there are no rows.
var IDs = &Func{
	format:         "bitmap_agg(%s)",
	IgnoresRepeats: true,
	Stored:         Distinct,
	result:         setOf,
	newAccumulator: func(arg vector.Type) Accumulator { return &distinct{arg: arg} },
	storable:       storableIDs,
}

// Union unites sets. It ignores NULLs, and is empty if there are no sets.
var Union = &Func{
	format:         "bitmap_union(%s)",
	IgnoresRepeats: true,
	result:         sameType,
	newAccumulator: func(arg vector.Type) Accumulator { return &uniter{distinct{arg: arg.Elem.Type()}} },
}

// UnionCount counts the ids in a Union without building it.
var UnionCount = &Func{
	format:         "bitmap_count(bitmap_union(%s))",
	IgnoresRepeats: true,
	result:         bigint,
	state:          sameType,
	newAccumulator: func(arg vector.Type) Accumulator { return &uniter{distinct{arg: arg.Elem.Type(), of: Count}} },
}

func init() {
	define(overOne(IDs, idKinds...), "bitmap_agg")
	define(overOne(Union, vector.Bitmap), "bitmap_union")
}

// idKinds are the kinds that a bitmap can hold.
var idKinds = []vector.Kind{vector.Text, vector.Int2, vector.Int4, vector.Int8}

func setOf(arg vector.Type) vector.Type { return vector.BitmapOf(arg.Kind) }

// overOne defines a function that applies f to one argument of one of the kinds.
func overOne(f *Func, kinds ...vector.Kind) definition {
	return func(args arguments) (*Call, error) {
		arg := args.only(kinds...)
		if arg == nil {
			return nil, nil
		}
		return &Call{Parts: []Aggregate{{Func: f, Arg: arg}}}, nil
	}
}

// uniter is a distinct whose raw rows are already sets.
type uniter struct{ distinct }

func (u *uniter) Add(groups []uint32, in Input) error {
	if err := u.Merge(groups, in.Values, in.Arena); err != nil {
		return err
	}
	return u.packed.Retain(context.Background())
}

func (u *uniter) absorb(from Accumulator, groups []uint32) error {
	return u.distinct.absorb(&from.(*uniter).distinct, groups)
}
