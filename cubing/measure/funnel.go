package measure

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"livecube/cubing/expr"
	"livecube/cubing/sketch"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/internal/parallel"
)

// maxSteps is how many steps have a bit in a word.
const maxSteps = 64

// windowFunnel takes a row's time, the last time of a chain that starts at the
// row, and a condition for each step.
var windowFunnel = &Func{
	format:         "window_funnel(%s)",
	IgnoresRepeats: true,
	result:         func(vector.Type) vector.Type { return vector.Int4.Type() },
	state:          blob,
	newAccumulator: func(vector.Type) Accumulator { return new(funnel) },
	storable:       neverStored("it keeps the time of every step"),
}

func init() { define(defineFunnel, "window_funnel") }

func defineFunnel(args arguments) (*Call, error) {
	if len(args.values) < 3 {
		return nil, nil
	}
	if len(args.values) > 2+maxSteps {
		return nil, fault.New(fault.LimitExceeded, "window_funnel takes at most %d steps", maxSteps)
	}
	time, deadline, err := args.funnelTimes()
	if deadline == nil {
		return nil, err
	}
	part := Aggregate{Func: windowFunnel, Arg: time, More: []*expr.Expr{deadline}}
	for i := 2; i < len(args.values); i++ {
		step, err := args.as(i, vector.Bool)
		if step == nil {
			return nil, err
		}
		part.More = append(part.More, step)
	}
	return single(part), nil
}

// funnelTimes returns a row's time and the end of its window, in one type that
// fitsKey, or nil if the two arguments do not go together.
func (a arguments) funnelTimes() (time, deadline *expr.Expr, err error) {
	time, window := a.values[1], a.values[0]
	switch kind := time.Type.Kind; {
	case kind == vector.Date && window.Type.Kind.IsInteger():
		window, err = a.as(0, vector.Int4, vector.Int2, vector.Int8)
	case kind.IsTime():
		window, err = a.as(0, vector.Interval)
	case kind.IsInteger() && window.Type.Kind.IsInteger():
		window, err = a.as(0, vector.Int8, numbers...)
	case slices.Contains(numbers, kind):
		window, err = a.as(0, vector.Numeric, numbers...)
	default:
		window = nil
	}
	if window == nil {
		return nil, nil, err
	}
	if window.Op != expr.OpConst || window.Value.IsNull(0) || vector.Compare(window.Value, 0, zeroOf(window.Type), 0) < 0 {
		return nil, nil, fault.New(fault.InvalidParameter, "the window of window_funnel must be a constant, and neither NULL nor negative")
	}
	if deadline, err = expr.Call(a.zone, "+", time, window); err == nil && !fitsKey(deadline.Type) {
		deadline, err = expr.Cast(a.zone, deadline, vector.Float8.Type())
	}
	if err == nil {
		time, err = expr.Cast(a.zone, time, deadline.Type)
	}
	if err != nil {
		return nil, nil, err
	}
	return time, deadline, nil
}

func zeroOf(t vector.Type) *vector.Vector {
	zero := vector.Null(t)
	zero.Nulls = nil
	return zero
}

// funnel keeps, by time, the deadline of each row that is a first step, and
// the bits of the later steps of each row that has any.
type funnel struct {
	groups        int
	starts, steps ledger
}

func (f *funnel) Grow(groups int) { f.groups = groups }

func (f *funnel) Size() int { return f.starts.size() + f.steps.size() + 16*f.groups }

func (f *funnel) Add(groups []uint32, in Input) error {
	matched := in.Arena.Ints(len(groups))
	clear(matched)
	for step, condition := range in.More[1:] {
		condition = condition.Flatten(in.Arena)
		for i, holds := range condition.Ints[:len(groups)] {
			matched[i] |= holds & int64(vector.Bit(condition.Nulls == nil || !condition.Nulls[i])) << (step & 63)
		}
	}
	times, nulls := keysOf(in.Values, in.Arena)
	deadlines, _ := keysOf(in.More[0], in.Arena)
	for i, steps := range matched {
		if steps == 0 || nulls != nil && nulls[i] {
			continue
		}
		if steps&1 != 0 {
			f.starts.add(groups[i], times[i], deadlines[i])
		}
		if steps != 1 {
			f.steps.add(groups[i], times[i], steps&^1)
		}
	}
	return nil
}

func (f *funnel) absorb(from Accumulator, groups []uint32) error {
	other := from.(*funnel)
	f.starts.absorb(&other.starts, groups)
	f.steps.absorb(&other.steps, groups)
	return nil
}

func (f *funnel) sheets(ctx context.Context) (starts, steps *sheet, err error) {
	ledgers, sheets := [2]*ledger{&f.starts, &f.steps}, [2]*sheet{}
	workers := 1 + vector.Bit(f.steps.len > pagePairs)
	err = parallel.Each(ctx, len(ledgers), workers, func(_, i int) (err error) {
		sheets[i], err = ledgers[i].sheet(ctx, f.groups)
		return err
	})
	return sheets[0], sheets[1], err
}

// State gives the number of a group's starts, and then its starts and its steps.
func (f *funnel) State() (*vector.Vector, error) {
	starts, steps, err := f.sheets(context.Background())
	if err != nil {
		return nil, err
	}
	return blobs(f.groups, func(dst []byte, group int) []byte {
		return sketch.AppendPairs(appendInts(dst, int64(len(starts.of(group)))), slices.Concat(starts.of(group), steps.of(group)))
	})
}

func (f *funnel) Merge(groups []uint32, states *vector.Vector, _ *vector.Arena) error {
	var pairs []sketch.Pair
	return eachBlob(groups, states, func(group uint32, state []byte) (err error) {
		rest := unread(state)
		starts := int(rest.int())
		pairs, err = sketch.ReadPairs(pairs[:0], rest)
		for i, p := range pairs {
			if i < starts {
				f.starts.add(group, p.Key, p.Note)
			} else {
				f.steps.add(group, p.Key, p.Note)
			}
		}
		return err
	})
}

func (f *funnel) finish(ctx context.Context) (*vector.Vector, error) {
	starts, steps, err := f.sheets(ctx)
	if err != nil {
		return nil, err
	}
	levels := make([]int64, f.groups)
	return vector.OfInts(vector.Int4.Type(), levels...), starts.spread(ctx, func(from, to int) error {
		var deadlines [maxSteps]int64
		for group := from; group < to && ctx.Err() == nil; group++ {
			levels[group] = int64(longestChain(starts.of(group), steps.of(group), &deadlines))
		}
		return context.Cause(ctx)
	})
}

// longestChain sweeps through time. deadlines[s] is the latest deadline of a
// chain that has got to step s, counting from 0; no other such chain can go further.
func longestChain(starts, steps []sketch.Pair, deadlines *[maxSteps]int64) (level int) {
	if len(starts) == 0 || len(steps) == 0 {
		return min(len(starts), 1)
	}
	level, deadlines[0], starts = 1, math.MinInt64, sorted(starts)
	first := starts[0].Key
	for _, moment := range folded(steps, func(a, b int64) int64 { return a | b }) {
		for ; len(starts) > 0 && starts[0].Key <= moment.Key; starts = starts[1:] {
			deadlines[0] = max(deadlines[0], starts[0].Note)
		}
		for rest := uint64(moment.Note); rest != 0 && moment.Key >= first; rest &= rest - 1 {
			switch step := bits.TrailingZeros64(rest); {
			case step > level || deadlines[step-1] < moment.Key:
			case step == level:
				deadlines[step] = deadlines[step-1]
				level++
			default:
				deadlines[step] = max(deadlines[step], deadlines[step-1])
			}
		}
	}
	return level
}
