package sketch

import (
	"math"
	"slices"

	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// A quantile sketch is a DDSketch: it counts values in buckets whose bounds are
// the powers of growth. No bucket is ever collapsed, as all floats fit in
// under 150,000 of them.
const (
	// growth leaves a value just under 1% from the middle of its bucket, so that
	// rounding cannot take the error over.
	growth    = 1.02
	logGrowth = 0.02856915219677089396 // to base 2
	// maxPower is beyond the powers of the least and the greatest float.
	maxPower = 37_600
	// maxCount keeps the sum of a sketch's counts within 63 bits.
	maxCount = 1 << 45
)

// The keys of values that have no logarithm. Other keys are even for positive
// values and odd for negative ones, and skip these.
const (
	keyZero = iota
	keyNaN
	keyInfinity
	keyMinusInfinity
	specialKeys
)

// Bucket returns the key of the bucket that holds x. Everyday numbers have keys
// close together, whatever their signs.
func Bucket(x float64) int64 {
	negative := int64(vector.Bit(x < 0))
	switch {
	case x == 0:
		return keyZero
	case math.IsNaN(x):
		return keyNaN
	case math.IsInf(x, 0):
		return keyInfinity + negative
	}
	key := 2*int64(math.Ceil(math.Log2(math.Abs(x))/logGrowth)) + negative
	if key >= 0 {
		key += specialKeys
	}
	return key
}

// smallBuckets spares the commonest values a logarithm.
var smallBuckets = func() (keys [1 << 12]int16) {
	for x := range keys {
		keys[x] = int16(Bucket(float64(x)))
	}
	return keys
}()

// IntegerBucket is Bucket for an integer.
func IntegerBucket(x int64) int64 {
	if uint64(x) < uint64(len(smallBuckets)) {
		return int64(smallBuckets[x])
	}
	return Bucket(float64(x))
}

// middle returns the value that stands for those in a bucket.
func middle(key int64) float64 {
	if key >= specialKeys {
		key -= specialKeys
	} else if key >= 0 {
		return [specialKeys]float64{keyNaN: math.NaN(), keyInfinity: math.Inf(1), keyMinusInfinity: math.Inf(-1)}[key]
	}
	// Squaring a root keeps the steps in range when only the result just is.
	root := math.Exp2(float64(key>>1) * logGrowth / 2)
	return min(root*(2/(1+growth))*root, math.MaxFloat64) * float64(1-2*(key&1))
}

// AppendBuckets encodes the counts of buckets, whose keys ascend.
func AppendBuckets(dst []byte, counts []Pair) []byte {
	return AppendPairs(append(dst, byte(Buckets)), counts)
}

// ReadBuckets decodes a quantile sketch into scratch.
func ReadBuckets(scratch []Pair, state []byte) ([]Pair, error) {
	counts, err := Buckets.read(scratch, state, -2*maxPower, 2*maxPower, maxCount)
	if err == nil && len(counts) == 0 { // a group with no values has a NULL state
		err = ErrMalformed
	}
	return counts, err
}

// Quantile estimates the value that percentile_disc would pick. It reorders counts.
func Quantile(counts []Pair, fraction float64) float64 {
	slices.SortFunc(counts, func(a, b Pair) int { return int(place(a.Key) - place(b.Key)) })
	total := int64(0)
	for _, bucket := range counts {
		total += bucket.Note
	}
	before := int64(math.Ceil(fraction*float64(total))) - 1
	for len(counts) > 1 && before >= counts[0].Note {
		before, counts = before-counts[0].Note, counts[1:]
	}
	return middle(counts[0].Key)
}

// place orders keys as their values are ordered, with NaN last.
func place(key int64) int64 {
	const beyond = 4 * maxPower
	if key >= 0 && key < specialKeys {
		return [specialKeys]int64{keyNaN: beyond + 1, keyInfinity: beyond, keyMinusInfinity: -beyond}[key]
	}
	return (key>>1 + 2*maxPower) * (1 - 2*(key&1))
}

// CheckFraction refuses what cannot be the fraction of a percentile.
func CheckFraction(fraction float64) error {
	if fraction >= 0 && fraction <= 1 {
		return nil
	}
	return fault.New(fault.NumericOutOfRange, "percentile value %g is not between 0 and 1", fraction)
}
