package measure

import (
	"cmp"
	"context"
	"math"
	"slices"

	"livecube/cubing/calendar"
	"livecube/cubing/expr"
	"livecube/cubing/sketch"
	"livecube/cubing/vector"
	"livecube/internal/radix"
)

func init() {
	defineWithinGroup(func(args arguments) (*Call, error) { return definePercentile(args, "percentile_disc", false) }, "percentile_disc")
	defineWithinGroup(func(args arguments) (*Call, error) { return definePercentile(args, "percentile_cont", true) }, "percentile_cont")
}

func definePercentile(args arguments, name string, continuous bool) (*Call, error) {
	if len(args.values) != 1 || len(args.order) != 1 {
		return nil, nil
	}
	fraction, err := args.fraction(0)
	if fraction == nil {
		return nil, err
	}
	by := args.order[0]
	value, item := by.value, by.value.Type
	switch {
	case !continuous || item.Kind == vector.Interval:
	case !slices.Contains(numbers, item.Kind):
		return nil, nil
	case fitsKey(item): // only the chosen values need to become floats
		item = vector.Float8.Type()
	default:
		item = vector.Float8.Type()
		if value, err = expr.Cast(args.zone, value, item); err != nil {
			return nil, err
		}
	}
	result := item
	if fraction.Type.Kind == vector.Array {
		if result = arrayOf(item); item.Kind == vector.Array {
			return nil, nil
		}
	}
	f := withinGroupFunc(name+"(%[2]s)", by.direction, func(vector.Type) vector.Type { return result }, func(arg vector.Type) Accumulator {
		return &percentile{sample: newSample(arg, fraction.Type), result: result, desc: by.desc, continuous: continuous}
	})
	call := single(Aggregate{Func: f, Arg: value, More: []*expr.Expr{fraction}})
	if fraction.Op != expr.OpConst {
		// Using the fraction outside the aggregate makes SQL require one for each group.
		call.finish = func(parts []*expr.Expr) (*expr.Expr, error) {
			given, err := expr.Call(args.zone, "is not null", fraction)
			if err != nil {
				return nil, err
			}
			return expr.Case(args.zone, given, parts[0], expr.Null(result))
		}
	}
	return call, nil
}

// fraction returns argument i as a float or an array of floats, if it can be either.
func (a arguments) fraction(i int) (*expr.Expr, error) {
	if t := a.values[i].Type; t.Kind == vector.Array && slices.Contains(numbers, t.Elem) {
		return expr.Cast(a.zone, a.values[i], arrayOf(vector.Float8.Type()))
	}
	return a.float(i)
}

// percentile picks values at fractions of the way through a group, or between them.
type percentile struct {
	sample
	result           vector.Type
	desc, continuous bool
}

// picks has an item for each fraction of each group.
type picks struct {
	starts []uint32
	// fractions become the shares of the way from the below keys to the above ones.
	fractions    *vector.Vector
	below, above []int64
}

func (p *percentile) finish(ctx context.Context) (*vector.Vector, error) {
	counts, err := p.ordered(ctx)
	if err != nil {
		return nil, err
	}
	all, err := p.newPicks(counts)
	if err != nil {
		return nil, err
	}
	err = counts.spread(ctx, func(from, to int) error {
		var ranks []rank
		for group := from; group < to; group++ {
			if ranks = p.ranks(ranks[:0], all, group, counts.of(group)); len(ranks) > 0 {
				selectKeys(ctx, counts.of(group), ranks)
			}
		}
		return context.Cause(ctx)
	})
	if err != nil {
		return nil, err
	}
	values := p.keyer.values(all.below, all.fractions.Nulls)
	if p.continuous {
		values, err = interpolate(values, p.keyer.values(all.above, all.fractions.Nulls), all.fractions)
	}
	if err != nil || p.settings.Type.Kind != vector.Array {
		return values, err
	}
	values.Type = p.result.Elem.Type()
	nulls := nullsWhere(counts.groups(), func(group int) bool { return len(counts.of(group)) == 0 || p.settingOf[group] == 0 })
	return &vector.Vector{Type: p.result, Len: counts.groups(), Offsets: all.starts, Elems: values, Nulls: nulls}, nil
}

// Size includes the picks.
func (p *percentile) Size() int { return p.sample.Size() + 5*p.settingBytes }

// newPicks lists the fractions. Those of a group with no values are NULL.
func (p *percentile) newPicks(counts *sheet) (*picks, error) {
	rows := slices.Clone(p.settingOf)
	for group := range rows {
		if len(counts.of(group)) == 0 {
			rows[group] = 0
		}
	}
	all := &picks{fractions: vector.Coded(p.settings, rows).Clone()}
	given := p.settings
	if given.Type.Kind == vector.Array {
		given, all.starts, all.fractions = given.Elems, all.fractions.Offsets, all.fractions.Elems
	} else {
		all.starts = radix.Sequence(len(rows) + 1)
	}
	all.below, all.above = make([]int64, all.fractions.Len), make([]int64, all.fractions.Len)
	for i, fraction := range given.Floats {
		if err := sketch.CheckFraction(fraction); err != nil && !given.IsNull(i) {
			return nil, err
		}
	}
	return all, nil
}

// ranks appends the places that a group's picks need, in order.
func (p *percentile) ranks(ranks []rank, all *picks, group int, counts []sketch.Pair) []rank {
	total := int64(0)
	for _, count := range counts {
		total += count.Note
	}
	want := func(place float64, key *int64) {
		if p.desc {
			place = float64(total-1) - place
		}
		ranks = append(ranks, rank{int64(place), key})
	}
	for i := all.starts[group]; i < all.starts[group+1]; i++ {
		switch fraction := &all.fractions.Floats[i]; {
		case all.fractions.IsNull(int(i)):
		case p.continuous:
			place := float64(*fraction * float64(total-1))
			want(math.Floor(place), &all.below[i])
			want(math.Ceil(place), &all.above[i])
			*fraction = place - math.Floor(place)
		default:
			want(max(math.Ceil(*fraction*float64(total))-1, 0), &all.below[i])
		}
	}
	slices.SortFunc(ranks, func(a, b rank) int { return cmp.Compare(a.before, b.before) })
	return ranks
}

// interpolate goes some shares of the way from one value to another.
func interpolate(from, to, shares *vector.Vector) (*vector.Vector, error) {
	if from.Type.Kind == vector.Interval {
		return evaluate("CASE WHEN c = 0 THEN a ELSE (b - a) * c + a END", from, to, shares)
	}
	from, err := evaluate("a::float8", from)
	if err == nil {
		to, err = evaluate("a::float8", to)
	}
	if err != nil {
		return nil, err
	}
	for i, share := range shares.Floats {
		if share != 0 { // not in SQL, where an overflow is an error
			from.Floats[i] += float64(share * (to.Floats[i] - from.Floats[i]))
		}
	}
	return from, nil
}

// evaluate returns a new flat vector with the values of a formula.
func evaluate(sql string, columns ...*vector.Vector) (*vector.Vector, error) {
	values := make([]*expr.Expr, len(columns))
	for i, column := range columns {
		values[i] = expr.Column(i, "", column.Type)
	}
	e, err := formula(calendar.UTC, sql, values...)
	if err != nil {
		return nil, err
	}
	v, err := e.Eval(&vector.Batch{Len: columns[0].Len, Cols: columns}, nil)
	if err != nil {
		return nil, err
	}
	return v.Clone(), nil
}
