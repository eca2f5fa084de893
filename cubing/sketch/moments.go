package sketch

import (
	"encoding/binary"
	"math"
)

// Spread has the moments of some floats, or of pairs of them, from which their
// variance and their regression follow. It is updated by the method of Youngs
// and Cramer, which never subtracts two large sums of squares.
//
// Sums of products are NaN once a value is not finite. They are infinite only
// if they have overflowed, and then stay so.
type Spread struct {
	N float64
	// SumX is the sum of x, and XX that of the squares of x less its mean.
	SumX, XX float64
	// These are 0 unless the values are pairs.
	SumY, YY, XY float64
}

// Overflowed reports whether s has lost its meaning.
func (s *Spread) Overflowed() bool { return math.IsInf(s.XX, 0) || math.IsInf(s.YY, 0) }

// Add records one pair. The conversions keep products from being fused with
// sums, so that all processors round alike.
func (s *Spread) Add(x, y float64) {
	if ordinary := math.Abs(x)+math.Abs(y)+math.Abs(s.SumX)+math.Abs(s.SumY) < 1e150; !ordinary || s.N == 0 {
		s.Merge(Repeated(x, y, 1))
		return
	}
	s.N, s.SumX, s.SumY = s.N+1, s.SumX+x, s.SumY+y
	dx, dy, pairs := float64(x*s.N)-s.SumX, float64(y*s.N)-s.SumY, s.N*(s.N-1)
	s.XX += dx * dx / pairs
	s.YY += dy * dy / pairs
	s.XY += dx * dy / pairs
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// Repeated returns the moments of a pair that occurs n times.
func Repeated(x, y, n float64) Spread {
	s := Spread{N: n, SumX: x * n, SumY: y * n}
	s.XX, s.YY = squares(0, 0, s.SumX), squares(0, 0, s.SumY)
	if !isFinite(x) {
		s.XX, s.XY = math.NaN(), math.NaN()
	}
	if !isFinite(y) {
		s.YY, s.XY = math.NaN(), math.NaN()
	}
	return s
}

// Merge records all that other has.
func (s *Spread) Merge(other Spread) {
	switch {
	case other.N == 0 || s.Overflowed():
	case s.N == 0 || other.Overflowed():
		*s = other
	default:
		n := s.N + other.N
		dx, dy, both := s.SumX/s.N-other.SumX/other.N, s.SumY/s.N-other.SumY/other.N, s.N*other.N
		s.N, s.SumX, s.SumY = n, s.SumX+other.SumX, s.SumY+other.SumY
		s.XX = squares(s.XX+other.XX, both*dx*dx/n, s.SumX)
		s.YY = squares(s.YY+other.YY, both*dy*dy/n, s.SumY)
		s.XY += other.XY + both*dx*dy/n
	}
}

// squares adds to a sum of squares, and marks it if the sum of the values has overflowed.
func squares(before, more, sum float64) float64 {
	if !isFinite(sum) && !math.IsNaN(before) {
		return math.Inf(1)
	}
	return before + more
}

func (s *Spread) fields(f Format) []*float64 {
	all := []*float64{&s.N, &s.SumX, &s.XX, &s.SumY, &s.YY, &s.XY}
	if f == Moments {
		return all[:3]
	}
	return all
}

// Append encodes s as Moments or as CoMoments.
func (s *Spread) Append(dst []byte, f Format) []byte {
	dst = append(dst, byte(f))
	for _, field := range s.fields(f) {
		dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(*field))
	}
	return dst
}

// ReadSpread decodes Moments or CoMoments.
func ReadSpread(state []byte) (s Spread, err error) {
	f := Moments
	if len(state) > 0 && Format(state[0]) == CoMoments {
		f = CoMoments
	}
	body, err := f.Body(state)
	fields := s.fields(f)
	if err != nil || len(body) != 8*len(fields) {
		return s, ErrMalformed
	}
	for i, field := range fields {
		*field = math.Float64frombits(binary.LittleEndian.Uint64(body[8*i:]))
	}
	if !isFinite(s.N) || s.N < 0 || s.N != math.Trunc(s.N) || s.XX < 0 || s.YY < 0 {
		return s, ErrMalformed
	}
	return s, nil
}
