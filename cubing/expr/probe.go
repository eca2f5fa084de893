package expr

import (
	"slices"

	"livecube/cubing/expr/builtin"
	"livecube/cubing/vector"
)

// probes are the points at which a function is evaluated to find its reach.
type probes struct {
	rows []uint32 // for each point, the row of the arguments' ends to start from
	cuts []cut
}

// A cut is a point inside a span: the value that one argument has there.
type cut struct {
	point, arg int
	value      int64
}

// call is the reach of a function. A span is bounded if all the arguments are,
// at most one of them varies, and the function has a trend in that one.
func (a *analysis) call(fn *builtin.Instance, args []reach) reach {
	r := a.uniform(0, nil)
	ends := make([]*vector.Vector, len(args))
	for i, arg := range args {
		ends[i] = arg.ends
	}
	p := probes{rows: make([]uint32, 0, 2*len(r.facts))}
	for span := range r.facts {
		all, varying, moving := bounded, 0, 0
		for i, arg := range args {
			facts := arg.facts[span]
			all, r.facts[span] = all&facts, r.facts[span]|facts&^bounded
			if facts&varies != 0 {
				varying, moving = varying+1, i
			}
		}
		if !fn.Total {
			r.facts[span] |= risky
		}
		switch {
		case all != bounded || varying > 1:
		case varying == 0 || !fn.TakesNulls && slices.ContainsFunc(args, func(arg reach) bool { return arg.isNull(span) }):
			p.rows = append(p.rows, uint32(2*span))
		default:
			a.stretch.Args, a.stretch.Arg, a.stretch.Row = ends, moving, 2*span
			if fn.Split(&a.stretch) {
				p.addStretch(&a.stretch)
			}
		}
	}
	if len(p.rows) > 0 {
		r.bound(p.rows, a.probe(fn, ends, p))
	}
	return r
}

// addStretch adds both ends of each of a stretch's pieces.
func (p *probes) addStretch(s *builtin.Stretch) {
	low := uint32(s.Row)
	p.rows = append(p.rows, low, low+1)
	for _, last := range s.Cuts {
		p.cuts = append(p.cuts, cut{len(p.rows), s.Arg, last}, cut{len(p.rows) + 1, s.Arg, last + 1})
		p.rows = append(p.rows, low, low)
	}
}

// outcome is a function's value at each point, except where it failed.
type outcome struct {
	values *vector.Vector
	failed []bool // nil if it never did
}

func (a *analysis) probe(fn *builtin.Instance, ends []*vector.Vector, p probes) outcome {
	args := (&vector.Batch{Cols: ends}).Take(p.rows, nil)
	for _, c := range p.cuts {
		args.Cols[c.arg] = args.Cols[c.arg].Flatten(nil) // a copy, as Take's Ints are
		args.Cols[c.arg].Ints[c.point] = c.value
	}
	values, err := fn.Apply(args.Cols, args.Len, &a.env)
	if err == nil {
		return outcome{values: values}
	}
	o := outcome{vector.New(fn.Type, args.Len), make([]bool, args.Len)}
	for point := range args.Len {
		one, err := fn.Apply(args.Slice(point, point+1).Cols, 1, &a.env)
		if o.failed[point] = err != nil; err != nil {
			one = vector.Null(fn.Type)
		}
		o.values.AppendAll(one)
	}
	return o
}

// bound records the least and the greatest outcome of each span probed.
func (r *reach) bound(rows []uint32, o outcome) {
	picks := make([]uint32, 2*len(r.facts))
	for start, end := 0, 0; start < len(rows); start = end {
		span := rows[start] / 2
		for end < len(rows) && rows[end]/2 == span {
			end++
		}
		if o.failed != nil && slices.Contains(o.failed[start:end], true) {
			continue
		}
		least, greatest, facts := extremes(o.values, start, end)
		r.facts[span], picks[2*span], picks[2*span+1] = facts, uint32(least), uint32(greatest)
	}
	r.ends = o.values.Take(picks, nil)
}

// extremes finds the least and the greatest of some rows of v.
func extremes(v *vector.Vector, start, end int) (least, greatest int, f facts) {
	least, greatest, f = start, start, fixed
	for i := start + 1; i < end; i++ {
		if builtin.Identical(v, start, v, i) {
			continue
		}
		if v.IsNull(start) || v.IsNull(i) || !builtin.Bounds(v, start, i) {
			return start, start, varies
		}
		if f |= varies; vector.Compare(v, i, v, least) < 0 {
			least = i
		} else if vector.Compare(v, i, v, greatest) > 0 {
			greatest = i
		}
	}
	if f != fixed && least == greatest {
		f = varies // equal values that print differently
	}
	return least, greatest, f
}
