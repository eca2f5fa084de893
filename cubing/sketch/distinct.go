package sketch

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"livecube/cubing/vector"
)

// A distinct-count sketch is a HyperLogLog. A hash's first bits pick a register,
// which keeps the greatest rank seen: the place of the first 1 in the rest.
const (
	precision = 14
	// RegisterCount gives a standard error of 1.04/√RegisterCount, or 0.81%.
	RegisterCount = 1 << precision
	maxRank       = 64 - precision + 1
	// maxSparse registers in use are stored as pairs, in half the room of all.
	maxSparse = RegisterCount / 4
	// seed is part of the stored format.
	seed = 0x6c69766563756265
)

// Registers has a rank for each register, and 0 for one not in use.
type Registers [RegisterCount]uint8

// Hashes hashes each row of v by what it is, so that equal values agree on any
// node and in any type of integer. The hash of a NULL is arbitrary.
func Hashes(v *vector.Vector, arena *vector.Arena) []int64 {
	hashes := arena.Ints(v.Len)
	switch flat := cmp.Or(v.Dict, v); {
	case flat.Holder() == vector.InBytes && v.Codes != nil:
		// Passes of their own let the cache misses in a large dictionary overlap.
		starts := vector.Gather(arena.Codes(v.Len), flat.Offsets, v.Codes)
		ends := vector.Gather(arena.Codes(v.Len), flat.Offsets[1:], v.Codes)
		for i, start := range starts {
			hashes[i] = hash(flat.Bytes[start:ends[i]])
		}
	case flat.Holder() == vector.InInts && v.Type.Kind != vector.Numeric:
		var word [8]byte
		for i, x := range v.Flatten(arena).Ints {
			binary.LittleEndian.PutUint64(word[:], uint64(x))
			hashes[i] = hash(word[:])
		}
	default:
		var key []byte
		for i := range hashes {
			if _, row := v.Resolve(i); flat.Holder() == vector.InBytes {
				hashes[i] = hash(flat.Text(row))
			} else {
				key = flat.AppendKey(key[:0], row)
				hashes[i] = hash(key)
			}
		}
	}
	return hashes
}

func hash(data []byte) int64 { return int64(xxh3.HashSeed(data, seed)) }

// Register returns a hash's register as the key, and its rank as the note.
func Register(hashed int64) Pair {
	word := uint64(hashed)
	return Pair{int64(word >> (64 - precision)), int64(bits.LeadingZeros64(word<<precision|1<<(precision-1)) + 1)}
}

// Raise records a rank.
func (r *Registers) Raise(p Pair) { r[p.Key] = max(r[p.Key], uint8(p.Note)) }

// Merge records the ranks of other.
func (r *Registers) Merge(other *Registers) {
	for i, rank := range other {
		r[i] = max(r[i], rank)
	}
}

// InUse appends the registers that are in use to dst.
func (r *Registers) InUse(dst []Pair) []Pair {
	for i, rank := range r {
		if rank != 0 {
			dst = append(dst, Pair{int64(i), int64(rank)})
		}
	}
	return dst
}

// AppendRegisters encodes the registers in use, whose keys ascend.
func AppendRegisters(dst []byte, inUse []Pair) []byte {
	if len(inUse) <= maxSparse {
		return AppendPairs(append(dst, byte(SparseRegisters)), inUse)
	}
	var all Registers
	for _, p := range inUse {
		all.Raise(p)
	}
	return append(append(dst, byte(DenseRegisters)), all[:]...)
}

// ReadRegisters decodes a distinct-count sketch: a sparse one into scratch, and
// a dense one as registers that alias state.
func ReadRegisters(scratch []Pair, state []byte) (sparse []Pair, dense *Registers, err error) {
	if body, err := DenseRegisters.Body(state); err == nil && len(body) == RegisterCount && slices.Max(body) <= maxRank {
		return scratch[:0], (*Registers)(body), nil
	}
	sparse, err = SparseRegisters.read(scratch, state, 0, RegisterCount-1, maxRank)
	return sparse, nil, err
}

// Cardinality estimates how many distinct values left some registers in use. It
// is Ertl's improved estimator (arXiv:1702.01284), which has no bias at small
// counts. The correction for counts near 2^64 is left out.
func Cardinality(inUse []Pair) int64 {
	if len(inUse) == 0 {
		return 0
	}
	sum := RegisterCount * unusedWeight(1-float64(len(inUse))/RegisterCount)
	for _, p := range inUse {
		sum += 1 / float64(int64(1)<<p.Note)
	}
	return int64(math.Round(RegisterCount * RegisterCount / (2 * math.Ln2) / sum))
}

// unusedWeight sums the paper's series σ for a share of unused registers below 1.
func unusedWeight(share float64) float64 {
	sum := share
	for factor, before := 1.0, -1.0; sum != before; factor *= 2 {
		share *= share
		before, sum = sum, sum+share*factor
	}
	return sum
}
