package measure

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/cockroachdb/apd/v3"

	"livecube/cubing/expr"
	"livecube/cubing/numeric"
	"livecube/cubing/sketch"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// quantileSketch has the sketch itself as its result, so that one state gives
// any number of percentiles.
var quantileSketch = &Func{
	format:         "percentile_approx(%s)",
	result:         blob,
	newAccumulator: func(vector.Type) Accumulator { return &buckets{tally: newTally()} },
}

func init() { define(definePercentileApprox, "percentile_approx") }

// definePercentileApprox lets the fraction be left out, as a cube's measure does.
func definePercentileApprox(args arguments) (*Call, error) {
	if len(args.values) == 0 || len(args.values) > 2 || !slices.Contains(numbers, args.values[0].Type.Kind) {
		return nil, nil
	}
	call := single(args.part(quantileSketch, args.values[0]))
	if len(args.values) == 1 {
		call.finish = func([]*expr.Expr) (*expr.Expr, error) {
			return nil, fault.New(fault.UndefinedFunction, "percentile_approx needs a fraction in a query").
				WithHint("Write, for example, percentile_approx(%s, 0.95).", args.values[0])
		}
		return call, nil
	}
	fraction, err := args.fraction(1)
	if fraction == nil {
		return nil, err
	}
	call.finish = func(parts []*expr.Expr) (*expr.Expr, error) {
		return expr.Call(args.zone, "percentile of", parts[0], fraction)
	}
	return call, nil
}

// buckets counts the values in each bucket of each group's sketch.
type buckets struct {
	tally
	scratch []sketch.Pair
}

func (b *buckets) Add(groups []uint32, in Input) error {
	v, keys := in.Values.Flatten(in.Arena), in.Arena.Ints(len(groups))
	for i, x := range v.Floats {
		keys[i] = sketch.Bucket(x)
	}
	for i, x := range v.Ints {
		keys[i] = scaledBucket(x, v.Scale)
	}
	for i := range v.Wide {
		keys[i] = decimalBucket(&v.Wide[i])
	}
	b.addAll(groups, keys, v.Nulls, in.Weights)
	return nil
}

// scaledBucket is the bucket of the float nearest to x / 10^scale, so that it
// does not depend on whether a batch is narrow or wide.
func scaledBucket(x int64, scale uint8) int64 {
	const exactInFloat = 1 << 53
	switch {
	case scale == 0:
		return sketch.IntegerBucket(x)
	case x > -exactInFloat && x < exactInFloat && int(scale) < len(numeric.Pow10):
		return sketch.Bucket(float64(x) / float64(numeric.Pow10[scale]))
	}
	return decimalBucket(apd.New(x, -int32(scale)))
}

func decimalBucket(x *apd.Decimal) int64 {
	if x.Form == apd.NaN {
		return sketch.Bucket(math.NaN())
	}
	nearest, _ := x.Float64() // one too large for a float acts as an infinity
	return sketch.Bucket(nearest)
}

func (b *buckets) Merge(groups []uint32, states *vector.Vector, _ *vector.Arena) error {
	return eachBlob(groups, states, func(group uint32, state []byte) (err error) {
		b.scratch, err = sketch.ReadBuckets(b.scratch, state)
		b.addPairs(group, b.scratch)
		return err
	})
}

func (b *buckets) absorb(other Accumulator, groups []uint32) error {
	b.ledger.absorb(other.(*buckets).settled(), groups)
	return nil
}

func (b *buckets) State() (*vector.Vector, error) { return b.finish(context.Background()) }

func (b *buckets) finish(ctx context.Context) (*vector.Vector, error) {
	counts, err := b.counts(ctx)
	if err != nil {
		return nil, err
	}
	states, err := blobs(counts.groups(), func(dst []byte, group int) []byte {
		if len(counts.of(group)) == 0 || ctx.Err() != nil {
			return dst
		}
		return sketch.AppendBuckets(dst, folded(counts.of(group), plus))
	})
	return states, cmp.Or(err, context.Cause(ctx))
}
