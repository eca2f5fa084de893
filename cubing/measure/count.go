package measure

import "livecube/cubing/vector"

// Count counts rows, or values that are not NULL.
var Count = &Func{
	format:         "count(%s)",
	result:         bigint,
	newAccumulator: func(vector.Type) Accumulator { return new(counter) },
}

func init() {
	define(func(args arguments) (*Call, error) {
		switch {
		case args.row && args.distinct:
			return single(distinctRows(args.values)), nil
		case args.row: // a row is never NULL, even if its fields are
			return single(Aggregate{Func: Count}), nil
		case len(args.values) > 1:
			return nil, nil
		}
		return single(args.part(Count, args.only())), nil
	}, "count")
}

type counter struct{ counts []int64 }

func (c *counter) Grow(groups int) { c.counts = grown(c.counts, groups) }

func (c *counter) Size() int { return 8 * cap(c.counts) }

func (c *counter) Add(groups []uint32, in Input) error {
	counts, nulls := c.counts, []bool(nil)
	if in.Values != nil {
		nulls = in.Values.NullRows(in.Arena)
	}
	switch {
	case in.Weights != nil:
		for i, weight := range in.Weights {
			if nulls == nil || !nulls[i] {
				counts[groups[i]] += weight
			}
		}
	case nulls != nil:
		for i, null := range nulls[:len(groups)] {
			counts[groups[i]] += int64(vector.Bit(!null))
		}
	case len(counts) == 1:
		counts[0] += int64(len(groups))
	default:
		for _, group := range groups {
			counts[group]++
		}
	}
	return nil
}

func (c *counter) Merge(groups []uint32, states *vector.Vector, arena *vector.Arena) error {
	return c.Add(groups, Input{Weights: states.Flatten(arena).Ints})
}

func (c *counter) State() (*vector.Vector, error) {
	return vector.OfInts(vector.Int8.Type(), c.counts...), nil
}
