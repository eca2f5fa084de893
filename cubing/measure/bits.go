package measure

import "livecube/cubing/vector"

func init() {
	for name, op := range map[string]bitOp{"bit_and": bitAnd, "bit_or": bitOr, "bit_xor": bitXor} {
		f := &Func{
			format:         name + "(%s)",
			IgnoresRepeats: op != bitXor,
			result:         sameType,
			newAccumulator: func(arg vector.Type) Accumulator { return &bitFold{typ: arg, op: op} },
		}
		defineSimple(f, []vector.Kind{vector.Int2, vector.Int4, vector.Int8}, name)
	}
}

type bitOp uint8

const (
	bitAnd bitOp = iota
	bitOr
	bitXor
)

type bitFold struct {
	typ  vector.Type
	op   bitOp
	bits []int64
	seen []bool
}

func (f *bitFold) Grow(groups int) { f.bits, f.seen = grown(f.bits, groups), grown(f.seen, groups) }

func (f *bitFold) Size() int { return 9 * cap(f.bits) }

func (f *bitFold) Add(groups []uint32, in Input) error {
	values, nulls := keysOf(in.Values, in.Arena)
	for i, group := range groups {
		if nulls != nil && nulls[i] {
			continue
		}
		switch x := values[i]; {
		case f.op == bitAnd && f.seen[group]:
			f.bits[group] &= x
		case f.op != bitXor:
			f.bits[group] |= x
		case in.Weights == nil || in.Weights[i]%2 == 1:
			f.bits[group] ^= x
		}
		f.seen[group] = true
	}
	return nil
}

func (f *bitFold) Merge(groups []uint32, states *vector.Vector, arena *vector.Arena) error {
	return f.Add(groups, Input{Values: states, Arena: arena})
}

func (f *bitFold) State() (*vector.Vector, error) {
	return valuesOf(f.typ, f.bits, unseen(f.seen)), nil
}
