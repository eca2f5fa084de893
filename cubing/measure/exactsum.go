package measure

import (
	"math/bits"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/cockroachdb/apd/v3"

	"livecube/cubing/numeric"
	"livecube/cubing/vector"
)

// exactSum adds narrow values in 128 bits, which no number of rows can
// overflow. A sum shows as many digits as its most precise term, so each scale
// has a lane of its own; there is nearly always just one.
type exactSum struct {
	typ    vector.Type
	groups int
	lanes  []sumLane
	wide   []*apd.Decimal // by group; nil until a wide value arrives
}

type sumLane struct {
	scale  uint8
	totals []total
}

type total struct {
	low   uint64
	high  int64
	terms int64
}

func (t *total) add(low uint64, high int64) {
	var carry uint64
	t.low, carry = bits.Add64(t.low, low, 0)
	t.high += high + int64(carry)
}

func (t *total) addTimes(x, weight int64) {
	high, low := bits.Mul64(uint64(x), uint64(weight))
	t.add(low, int64(high)-x>>63&weight) // the unsigned product, corrected for x's sign
	t.terms++
}

func (t *total) fits() bool { return t.high == int64(t.low)>>63 }

func (s *exactSum) Grow(groups int) { s.groups = groups }

func (s *exactSum) Size() int {
	return len(s.lanes)*s.groups*int(unsafe.Sizeof(total{})) + len(s.wide)*64
}

func (s *exactSum) lane(scale uint8) []total {
	for i := range s.lanes {
		if lane := &s.lanes[i]; lane.scale == scale {
			lane.totals = grown(lane.totals, s.groups)
			return lane.totals
		}
	}
	s.lanes = append(s.lanes, sumLane{scale: scale})
	return s.lane(scale)
}

func (s *exactSum) Add(groups []uint32, in Input) error {
	v := in.Values.Flatten(in.Arena)
	if v.Wide != nil {
		return s.addWide(groups, v, in.Weights)
	}
	totals, values := s.lane(v.Scale), v.Ints[:len(groups)]
	switch {
	case in.Weights != nil:
		for i, x := range values {
			if v.Nulls == nil || !v.Nulls[i] {
				totals[groups[i]].addTimes(x, in.Weights[i])
			}
		}
	case v.Nulls != nil:
		// Most values are often NULL, and their groups are then not worth a cache miss.
		rows, n := in.Arena.Codes(len(groups)), 0
		for i, null := range v.Nulls[:len(groups)] {
			rows[n] = uint32(i)
			n += vector.Bit(!null)
		}
		for _, i := range rows[:n] {
			x, t := values[i], &totals[groups[i]]
			t.add(uint64(x), x>>63)
			t.terms++
		}
	default:
		for i, x := range values {
			t := &totals[groups[i]]
			t.add(uint64(x), x>>63)
			t.terms++
		}
	}
	return nil
}

func (s *exactSum) addWide(groups []uint32, v *vector.Vector, weights []int64) error {
	var product, weight apd.Decimal
	for i, group := range groups {
		if v.IsNull(i) {
			continue
		}
		term := &v.Wide[i]
		if weights != nil {
			if err := numeric.Mul(&product, term, weight.SetInt64(weights[i])); err != nil {
				return err
			}
			term = &product
		}
		if err := s.addDecimal(int(group), term); err != nil {
			return err
		}
	}
	return nil
}

func (s *exactSum) addDecimal(group int, term *apd.Decimal) error {
	s.wide = grown(s.wide, s.groups)
	if s.wide[group] == nil {
		s.wide[group] = new(apd.Decimal)
	}
	return numeric.Add(s.wide[group], s.wide[group], term)
}

func (s *exactSum) Merge(groups []uint32, states *vector.Vector, arena *vector.Arena) error {
	return s.Add(groups, Input{Values: states, Arena: arena})
}

func (s *exactSum) State() (*vector.Vector, error) {
	if v := s.narrowState(); v != nil {
		return v, nil
	}
	for _, lane := range s.lanes {
		for group, t := range lane.totals {
			if t.terms == 0 {
				continue
			}
			digits := new(apd.BigInt).SetMathBigInt(decimal128.New(t.high, t.low).BigInt())
			if err := s.addDecimal(group, apd.NewWithBigInt(digits, -int32(lane.scale))); err != nil {
				return nil, err
			}
		}
	}
	v := vector.New(s.typ, s.groups)
	for _, sum := range grown(s.wide, s.groups) {
		if sum == nil {
			v.AppendNull()
		} else {
			v.AppendDecimal(sum)
		}
	}
	return v, nil
}

// narrowState returns nil unless all sums have one scale and fit 64 bits.
func (s *exactSum) narrowState() *vector.Vector {
	if len(s.lanes) != 1 || s.wide != nil {
		return nil
	}
	totals := s.lane(s.lanes[0].scale)
	v := &vector.Vector{Type: s.typ, Len: s.groups, Scale: s.lanes[0].scale, Ints: make([]int64, s.groups)}
	for group := range totals {
		if !totals[group].fits() {
			return nil
		}
		v.Ints[group] = int64(totals[group].low)
	}
	v.Nulls = nullsWhere(s.groups, func(group int) bool { return totals[group].terms == 0 })
	return v
}
