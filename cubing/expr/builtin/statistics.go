package builtin

import (
	"math"

	"github.com/cockroachdb/apd/v3"

	"livecube/cubing/numeric"
	"livecube/cubing/sketch"
	"livecube/cubing/vector"
)

// The functions here turn the states of aggregates into their values. A space
// in each name keeps it apart from those that queries call.

var (
	state      = sql[[]byte]{Type: vector.Blob.Type(), get: (*call).text}
	floatArray = lists(vector.Float8)
	// floatOrNull is written a row at a time, so that gaveNull applies.
	floatOrNull = sql[float64]{Type: float8.Type, put: float8.put}
)

// statistics give a value, and whether it is defined, for at least one row.
var statistics = map[string]func(s sketch.Spread) (float64, bool){
	"var_pop":     func(s sketch.Spread) (float64, bool) { return s.XX / s.N, true },
	"var_samp":    func(s sketch.Spread) (float64, bool) { return s.XX / (s.N - 1), s.N > 1 },
	"stddev_pop":  func(s sketch.Spread) (float64, bool) { return math.Sqrt(s.XX / s.N), true },
	"stddev_samp": func(s sketch.Spread) (float64, bool) { return math.Sqrt(s.XX / (s.N - 1)), s.N > 1 },
	"covar_pop":   func(s sketch.Spread) (float64, bool) { return s.XY / s.N, true },
	"covar_samp":  func(s sketch.Spread) (float64, bool) { return s.XY / (s.N - 1), s.N > 1 },
	"corr":        func(s sketch.Spread) (float64, bool) { return s.XY / math.Sqrt(s.XX*s.YY), s.XX != 0 && s.YY != 0 },
	"regr_avgx":   func(s sketch.Spread) (float64, bool) { return s.SumX / s.N, true },
	"regr_avgy":   func(s sketch.Spread) (float64, bool) { return s.SumY / s.N, true },
	"regr_sxx":    func(s sketch.Spread) (float64, bool) { return s.XX, true },
	"regr_syy":    func(s sketch.Spread) (float64, bool) { return s.YY, true },
	"regr_sxy":    func(s sketch.Spread) (float64, bool) { return s.XY, true },
	"regr_slope":  func(s sketch.Spread) (float64, bool) { return s.XY / s.XX, s.XX != 0 },
	"regr_intercept": func(s sketch.Spread) (float64, bool) {
		return (s.SumY - s.SumX*s.XY/s.XX) / s.N, s.XX != 0
	},
	"regr_r2": func(s sketch.Spread) (float64, bool) {
		if s.YY == 0 {
			return 1, s.XX != 0
		}
		return s.XY * s.XY / (s.XX * s.YY), s.XX != 0
	},
}

func init() {
	for name, statistic := range statistics {
		fn1(name+" of", state, floatOrNull, func(c *call, encoded []byte) float64 {
			s, err := sketch.ReadSpread(encoded)
			if c.ok(err) && s.Overflowed() {
				c.overflow()
			}
			x, defined := statistic(s)
			c.gaveNull = !defined || s.N == 0
			return x
		})
	}
	fn1("regr_count of", state, bigint, func(c *call, encoded []byte) int64 {
		s, err := sketch.ReadSpread(encoded)
		c.ok(err)
		return int64(s.N)
	})
	defineExactVariance("var_pop of", 0, false)
	defineExactVariance("var_samp of", 1, false)
	defineExactVariance("stddev_pop of", 0, true)
	defineExactVariance("stddev_samp of", 1, true)
	define("percentile of", percentiles, float8, state, float8)
	define("percentile of", percentiles, floatArray, state, floatArray)
}

// defineExactVariance defines a function of a count, a sum and a sum of squares.
// lost is the number of degrees of freedom that the mean takes.
func defineExactVariance(name string, lost int64, root bool) {
	fn3(name, bigint, decimal, decimal, decimal, func(c *call, n int64, sum, squares *apd.Decimal) *apd.Decimal {
		result := &c.decimals[len(c.decimals)-1]
		if c.gaveNull = n <= lost; c.gaveNull {
			return result
		}
		c.ok(numeric.Variance(result, n, n-lost, sum, squares))
		if root && !result.IsZero() {
			c.ok(numeric.SqrtAtScale(result, result))
		}
		return result
	})
}

// percentiles asks quantile sketches for one fraction each, or an array of them.
func percentiles(c *call) *vector.Vector {
	out := vector.New(c.result, c.rows)
	var counts []sketch.Pair
	var err error
	put := func(dst, fractions *vector.Vector, i int) {
		if !fractions.IsNull(i) && c.ok(sketch.CheckFraction(fractions.Floats[i])) {
			dst.AppendFloat(sketch.Quantile(counts, fractions.Floats[i]))
		} else {
			dst.AppendNull()
		}
	}
	for row := range c.rows {
		if c.isNull(row) {
			out.AppendNull()
			continue
		}
		if counts, err = sketch.ReadBuckets(counts, c.text(0, row)); !c.ok(err) {
			return nil
		}
		fractions, i := c.args[1].Resolve(row)
		if c.result.Kind != vector.Array {
			put(out, fractions, i)
			continue
		}
		for e := fractions.Offsets[i]; e < fractions.Offsets[i+1] && c.spend(len(counts)); e++ {
			put(out.Elems, fractions.Elems, int(e))
		}
		out.EndArray()
	}
	return out
}
