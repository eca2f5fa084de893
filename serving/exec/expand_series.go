package exec

import (
	"slices"

	"github.com/cockroachdb/apd/v3"

	"livecube/cubing/calendar"
	"livecube/cubing/expr"
	"livecube/cubing/numeric"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/serving/plan"
)

var errZeroStep = fault.New(fault.InvalidParameter, "step size cannot equal zero")

func newSeries(f plan.SetFunc) (generator, error) {
	switch t := f.Col.Type; {
	case t.Kind == vector.Numeric:
		return new(decimalSeries), nil
	case t.Kind.IsTime():
		sum, err := expr.Call(f.Zone, "+", expr.Column(0, "", t), expr.Column(1, "", vector.Interval.Type()))
		return &timeSeries{intSeries: intSeries{typ: t}, sum: sum, zoned: f.Zone != nil && f.Zone != calendar.UTC}, err
	}
	return &intSeries{typ: f.Col.Type}, nil
}

func anyNull(args []*vector.Vector, row int) bool {
	return slices.ContainsFunc(args, func(arg *vector.Vector) bool { return arg.IsNull(row) })
}

// intSeries counts in even steps.
type intSeries struct {
	typ            vector.Type
	at, stop, step int64
	done           bool
}

func (s *intSeries) start(args []*vector.Vector, row int) error {
	if s.done = anyNull(args, row); s.done {
		return nil
	}
	return s.count(args[0].Int(row), args[1].Int(row), args[2].Int(row))
}

func (s *intSeries) count(start, stop, step int64) error {
	if step == 0 {
		return errZeroStep
	}
	s.at, s.stop, s.step = start, stop, step
	s.done = s.passed()
	return nil
}

func (s *intSeries) passed() bool { return s.at != s.stop && s.at > s.stop == (s.step > 0) }

func (s *intSeries) next(out *vector.Vector, limit int) (*vector.Vector, error) {
	if s.done {
		return out, nil
	}
	// Unsigned, the distances cannot overflow.
	distance, stride := uint64(s.stop-s.at), uint64(s.step)
	if s.step < 0 {
		distance, stride = -distance, -stride
	}
	if steps := distance / stride; steps < uint64(limit) {
		limit, s.done = int(steps)+1, true
	}
	if out == nil {
		out = vector.New(s.typ, limit)
	}
	at, step := s.at, s.step
	for range limit {
		out.AppendInt(at)
		at += step
	}
	s.at = at
	return out, nil
}

func (*intSeries) size() int { return 0 }

// timeSeries adds an interval again and again. Steps of months, and of days where
// clocks change, are uneven: intSeries.step then gives just their direction.
type timeSeries struct {
	intSeries
	zoned bool
	// sum adds the columns of operands, which is nil if steps are even.
	sum      *expr.Expr
	operands *vector.Batch
}

func (s *timeSeries) start(args []*vector.Vector, row int) error {
	if s.done = anyNull(args, row); s.done {
		return nil
	}
	steps, at := args[2].Resolve(row)
	span := steps.Spans[at]
	step := int64(span.Days)*calendar.Day + span.Micros
	const maxEvenDays = 1 << 20 // keeps step far from overflow
	days := []int64{int64(span.Days), span.Micros / calendar.Day}
	s.operands = nil
	if span.Months != 0 || span.Days != 0 && s.zoned || slices.Max(days) > maxEvenDays || slices.Min(days) < -maxEvenDays {
		s.operands = &vector.Batch{Len: 1, Cols: []*vector.Vector{vector.OfInts(s.typ, 0), steps.Slice(at, at+1)}}
		step = int64(vector.Compare(steps, at, &vector.Vector{Type: steps.Type, Len: 1, Spans: []vector.Span{{}}}, 0))
	}
	return s.count(args[0].Int(row), args[1].Int(row), step)
}

func (s *timeSeries) next(out *vector.Vector, limit int) (*vector.Vector, error) {
	if s.operands == nil {
		return s.intSeries.next(out, limit)
	}
	if out == nil {
		out = vector.New(s.typ, 0)
	}
	for ; limit > 0 && !s.done; limit-- {
		out.AppendInt(s.at)
		s.operands.Cols[0].Ints[0] = s.at
		sum, err := s.sum.Eval(s.operands, nil)
		if err != nil {
			return nil, err
		}
		s.at = sum.Int(0)
		s.done = s.passed()
	}
	return out, nil
}

// decimalSeries counts in numeric. Its first value shows only the start's digits.
type decimalSeries struct {
	at, stop, step apd.Decimal
	done           bool
}

func (s *decimalSeries) start(args []*vector.Vector, row int) error {
	if s.done = anyNull(args, row); s.done {
		return nil
	}
	for i, x := range []*apd.Decimal{&s.at, &s.stop, &s.step} {
		flat, at := args[i].Resolve(row)
		if x.Set(flat.Decimal(at, x)).Form != apd.Finite {
			return fault.New(fault.InvalidParameter, "%s cannot be NaN or infinity", []string{"start value", "stop value", "step size"}[i])
		}
	}
	if s.step.IsZero() {
		return errZeroStep
	}
	return nil
}

func (s *decimalSeries) next(out *vector.Vector, limit int) (*vector.Vector, error) {
	if out == nil {
		out = vector.New(vector.Numeric.Type(), 0)
	}
	for ; limit > 0 && !s.done && s.at.Cmp(&s.stop) != s.step.Sign(); limit-- {
		out.AppendDecimal(&s.at)
		if err := numeric.Add(&s.at, &s.at, &s.step); err != nil {
			return nil, err
		}
	}
	return out, nil
}

func (*decimalSeries) size() int { return 0 }
