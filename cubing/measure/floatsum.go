package measure

import (
	"context"
	"math"
	"slices"

	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// overflowed is the NaN that stands for a sum of finite values that has left the
// range of floats. It fails the queries that meet it, and not the building of a cuboid.
const overflowed = 0x7ff8_0000_0f10_0f10

func hasOverflowed(x float64) bool { return math.Float64bits(x) == overflowed }

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

type floatSum struct {
	sums []float64
	seen []bool
}

func (s *floatSum) Grow(groups int) { s.sums, s.seen = grown(s.sums, groups), grown(s.seen, groups) }

func (s *floatSum) Size() int { return 9 * cap(s.sums) }

func (s *floatSum) Add(groups []uint32, in Input) error {
	v := in.Values.Flatten(in.Arena)
	for i, x := range v.Floats {
		if v.Nulls != nil && v.Nulls[i] {
			continue
		}
		group := groups[i]
		before := s.sums[group]
		sum := before + x*float64(in.weight(i))
		if !isFinite(sum) && (isFinite(before) && isFinite(x) || hasOverflowed(before) || hasOverflowed(x)) {
			sum = math.Float64frombits(overflowed)
		}
		s.sums[group], s.seen[group] = sum, true
	}
	return nil
}

func (s *floatSum) Merge(groups []uint32, states *vector.Vector, arena *vector.Arena) error {
	return s.Add(groups, Input{Values: states, Arena: arena})
}

func (s *floatSum) State() (*vector.Vector, error) {
	return &vector.Vector{Type: vector.Float8.Type(), Len: len(s.sums), Floats: s.sums, Nulls: unseen(s.seen)}, nil
}

func (s *floatSum) finish(context.Context) (*vector.Vector, error) {
	if slices.ContainsFunc(s.sums, hasOverflowed) {
		return nil, fault.New(fault.NumericOutOfRange, "value out of range: overflow")
	}
	return s.State()
}
