package builtin

import (
	"math"

	"github.com/cockroachdb/apd/v3"

	"livecube/cubing/calendar"
	"livecube/cubing/vector"
)

// maxCuts bounds the pieces of a stretch. A year has two or three zone periods.
const maxCuts = 8

// Stretch is a range of one argument over which the others keep their values.
// No value in it is NULL, and if it is numeric, all have one scale.
type Stretch struct {
	// Args hold the values at the low end in Row, and at the high end in Row+1.
	Args     []*vector.Vector
	Arg, Row int
	// Cuts are the last values of all the pieces but the final one. Only an
	// argument that is held in Ints is ever cut.
	Cuts []int64

	zone *calendar.Zone
}

// A trend cuts a stretch into pieces, on each of which the function only rises
// or only falls, and fails nowhere unless it fails at an end. It returns false
// if it cannot.
type trend func(s *Stretch) bool

// Split cuts s into pieces such that the function's values at their ends bound
// all its values, and reports whether it could.
func (in *Instance) Split(s *Stretch) bool {
	s.Cuts, s.zone = s.Cuts[:0], in.Zone
	if s.zone == nil {
		s.zone = calendar.UTC
	}
	return in.fitted.trend != nil && in.fitted.trend(s)
}

func (s *Stretch) ends() (low, high cell) {
	return cell{s.Args[s.Arg], s.Row}, cell{s.Args[s.Arg], s.Row + 1}
}

func (s *Stretch) ints() (low, high int64) {
	return s.Args[s.Arg].Int(s.Row), s.Args[s.Arg].Int(s.Row + 1)
}

// holds reports whether x lies within the stretch.
func (s *Stretch) holds(x cell) bool {
	low, high := s.ends()
	return low.compare(x) <= 0 && x.compare(high) <= 0
}

// cut divides the stretch by end, which gives the last value of x's piece.
func (s *Stretch) cut(end func(x int64) int64) bool {
	for x, high := s.ints(); len(s.Cuts) <= maxCuts; x++ {
		if x = end(x); x >= high {
			return true
		}
		s.Cuts = append(s.Cuts, x)
	}
	return false
}

func monotone(*Stretch) bool { return true }

// inFirst restricts a trend to the first argument.
func inFirst(t trend) trend {
	return func(s *Stretch) bool { return s.Arg == 0 && t(s) }
}

// offZero is the trend of a function that is monotone on each side of zero,
// but near it may underflow, turn round or change its result's scale.
func offZero(s *Stretch) bool {
	low, high := s.ends()
	return low.sign()*high.sign() > 0
}

func (x cell) sign() int {
	v, row := x.Resolve(x.row)
	if v.Type.Kind == vector.Float8 {
		return vector.CompareFloats(v.Floats[row], 0)
	}
	var scratch apd.Decimal
	return v.Decimal(row, &scratch).Sign()
}

// Bounds reports whether rows i and j of v, of which neither is NULL, can be
// the ends of a Stretch.
func Bounds(v *vector.Vector, i, j int) bool {
	flat, i := v.Resolve(i)
	_, j = v.Resolve(j)
	switch flat.Holder() {
	case vector.InFloats:
		return math.Abs(flat.Floats[i]) <= math.MaxFloat64 && math.Abs(flat.Floats[j]) <= math.MaxFloat64
	case vector.InWide:
		x, y := &flat.Wide[i], &flat.Wide[j]
		return x.Form == apd.Finite && y.Form == apd.Finite && x.Exponent == y.Exponent
	case vector.InElems, vector.InSets:
		return false
	}
	return true
}
