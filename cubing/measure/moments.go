package measure

import (
	"strings"
	"unsafe"

	"livecube/cubing/expr"
	"livecube/cubing/sketch"
	"livecube/cubing/vector"
)

// moments summarises floats, and coMoments pairs of them with y first. One
// state serves every statistic of the same arguments.
var (
	moments   = momentsFunc("moments(%s)", sketch.Moments)
	coMoments = momentsFunc("comoments(%s)", sketch.CoMoments)
)

func momentsFunc(format string, stored sketch.Format) *Func {
	return &Func{
		format:         format,
		result:         blob,
		newAccumulator: func(vector.Type) Accumulator { return &spreads{format: stored} },
	}
}

func init() {
	for name := range strings.FieldsSeq(`corr covar_pop covar_samp regr_avgx regr_avgy regr_count
		regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy`) {
		define(func(args arguments) (*Call, error) { return defineRegression(args, name) }, name)
	}
}

func defineRegression(args arguments, name string) (*Call, error) {
	if len(args.values) != 2 {
		return nil, nil
	}
	y, err := args.float(0)
	if y == nil {
		return nil, err
	}
	x, err := args.float(1)
	if x == nil {
		return nil, err
	}
	part := Aggregate{Func: coMoments, Arg: y, More: []*expr.Expr{x}}
	if args.distinct {
		part = part.onceEach()
	}
	return args.finishedBy(name+" of", part), nil
}

type spreads struct {
	format sketch.Format
	all    []sketch.Spread
}

func (s *spreads) Grow(groups int) { s.all = grown(s.all, groups) }

// Size includes the encoded states.
func (s *spreads) Size() int { return 2 * cap(s.all) * int(unsafe.Sizeof(sketch.Spread{})) }

func (s *spreads) Add(groups []uint32, in Input) error {
	xs, ys := in.Values.Flatten(in.Arena), (*vector.Vector)(nil)
	if s.format == sketch.CoMoments {
		xs, ys = in.More[0].Flatten(in.Arena), xs
	}
	for i, group := range groups {
		if xs.Nulls != nil && xs.Nulls[i] || ys != nil && ys.Nulls != nil && ys.Nulls[i] {
			continue
		}
		y := 0.0
		if ys != nil {
			y = ys.Floats[i]
		}
		if weight := in.weight(i); weight == 1 {
			s.all[group].Add(xs.Floats[i], y)
		} else {
			s.all[group].Merge(sketch.Repeated(xs.Floats[i], y, float64(weight)))
		}
	}
	return nil
}

func (s *spreads) Merge(groups []uint32, states *vector.Vector, _ *vector.Arena) error {
	return eachBlob(groups, states, func(group uint32, state []byte) error {
		other, err := sketch.ReadSpread(state)
		s.all[group].Merge(other)
		return err
	})
}

func (s *spreads) State() (*vector.Vector, error) {
	return blobs(len(s.all), func(dst []byte, group int) []byte { return s.all[group].Append(dst, s.format) })
}
