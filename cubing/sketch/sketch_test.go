package sketch

import (
	"encoding/hex"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"livecube/cubing/vector"
)

func TestBucketsHoldEveryFloatWithinOnePercent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	values := []float64{0, 1, -1, math.MaxFloat64, -math.MaxFloat64, 1e-320, math.SmallestNonzeroFloat64, math.Inf(1), math.Inf(-1), math.NaN()}
	for range 100_000 {
		values = append(values, math.Float64frombits(random.Uint64()), random.NormFloat64())
	}
	slices.SortFunc(values, vector.CompareFloats)
	for i, x := range values {
		counts, err := ReadBuckets(nil, AppendBuckets(nil, []Pair{{Bucket(x), 1}}))
		if err != nil {
			t.Fatal(x, err)
		}
		// Floats under 1e-320 are themselves too far apart.
		if got := Quantile(counts, 0.5); vector.CompareFloats(got, x) != 0 && !(math.Abs(got-x) < max(0.01*math.Abs(x), 1e-322)) {
			t.Fatalf("%v comes back as %v", x, got)
		}
		if i > 0 && place(Bucket(values[i-1])) > place(Bucket(x)) {
			t.Fatalf("%v is placed after %v", values[i-1], x)
		}
	}
}

func TestCardinalityKeepsItsStandardError(t *testing.T) {
	const trials = 40
	next := int64(0)
	for _, n := range []int{1, 10, 1000, 10_000, 40_000, 300_000} {
		var bias, squares float64
		for range trials {
			var r Registers
			values := vector.New(vector.Int8.Type(), n)
			for ; values.Len < n; next++ {
				values.AppendInt(next)
			}
			for _, hashed := range Hashes(values, nil) {
				r.Raise(Register(hashed))
			}
			miss := float64(Cardinality(r.InUse(nil)))/float64(n) - 1
			bias, squares = bias+miss/trials, squares+miss*miss/trials
		}
		if math.Abs(bias) > 0.004 || math.Sqrt(squares) > 0.0105 {
			t.Errorf("%d values: bias %.4f, standard error %.4f", n, bias, math.Sqrt(squares))
		}
	}
}

// Stored cuboids depend on these bytes, and so on the hash and the buckets.
func TestFormatsDoNotDrift(t *testing.T) {
	hashed := func(v *vector.Vector) []byte { return AppendRegisters(nil, []Pair{Register(Hashes(v, nil)[0])}) }
	spread := Repeated(1, 0, 2)
	for want, got := range map[string][]byte{
		"018901018a0102fc0aac02": AppendBuckets(nil, []Pair{{Bucket(-0.5), 1}, {Bucket(0), 2}, {Bucket(1000), 300}}),
		"0298c50101":             hashed(vector.OfText("u42")),
		"023001":                 hashed(vector.OfInts(vector.Int4.Type(), 42)),
		"028ee30102":             hashed(vector.OfInts(vector.Decimal(6, 2), 4250)),
		"04000000000000004000000000000000400000000000000000": spread.Append(nil, Moments),
	} {
		if hex.EncodeToString(got) != want {
			t.Errorf("got %x, want %s", got, want)
		}
	}
}

func FuzzStates(f *testing.F) {
	spread := Repeated(1, 2, 3)
	f.Add(AppendBuckets(nil, []Pair{{-7, 1}, {0, 2}, {90, 300}}))
	f.Add(AppendRegisters(nil, []Pair{{3, 1}, {9000, 20}}))
	f.Add(spread.Append(nil, CoMoments))
	f.Fuzz(func(t *testing.T, state []byte) {
		if counts, err := ReadBuckets(nil, state); err == nil && vector.CompareFloats(Quantile(counts, 0), Quantile(counts, 1)) > 0 {
			t.Error("the least value is above the greatest")
		}
		if sparse, _, err := ReadRegisters(nil, state); err == nil {
			again, _, err := ReadRegisters(nil, AppendRegisters(nil, sparse))
			if len(sparse) <= maxSparse && (err != nil || !slices.Equal(again, sparse) || Cardinality(sparse) < int64(len(sparse))) {
				t.Errorf("%v came back as %v (%v), estimated at %d", sparse, again, err, Cardinality(sparse))
			}
		}
		if s, err := ReadSpread(state); err == nil && !slices.Equal(s.Append(nil, Format(state[0])), state) {
			t.Errorf("%v changed its bytes", s)
		}
	})
}
