package measure

import (
	"unsafe"

	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// spanSum adds the fields of intervals apart. Only a final sum has to be in
// range, so the order of the rows does not matter.
type spanSum struct{ sums []spanTotal }

type spanTotal struct{ months, days, micros total }

func (s *spanSum) Grow(groups int) { s.sums = grown(s.sums, groups) }

func (s *spanSum) Size() int { return cap(s.sums) * int(unsafe.Sizeof(spanTotal{})) }

func (s *spanSum) Add(groups []uint32, in Input) error {
	for i, group := range groups {
		flat, row := in.Values.Resolve(i)
		if flat.IsNull(row) {
			continue
		}
		sum, x, weight := &s.sums[group], flat.Spans[row], in.weight(i)
		sum.months.addTimes(int64(x.Months), weight)
		sum.days.addTimes(int64(x.Days), weight)
		sum.micros.addTimes(x.Micros, weight)
	}
	return nil
}

func (s *spanSum) Merge(groups []uint32, states *vector.Vector, _ *vector.Arena) error {
	return s.Add(groups, Input{Values: states})
}

func (s *spanSum) State() (*vector.Vector, error) {
	fits32 := func(t total) bool { return t.fits() && int64(t.low) == int64(int32(t.low)) }
	v := vector.New(vector.Interval.Type(), len(s.sums))
	for _, sum := range s.sums {
		switch {
		case sum.micros.terms == 0:
			v.AppendNull()
		case fits32(sum.months) && fits32(sum.days) && sum.micros.fits():
			v.AppendSpan(vector.Span{Months: int32(sum.months.low), Days: int32(sum.days.low), Micros: int64(sum.micros.low)})
		default:
			return nil, fault.New(fault.DatetimeOverflow, "interval out of range")
		}
	}
	return v, nil
}
