package measure

import (
	"context"
	"math/bits"

	"livecube/cubing/sketch"
)

// rank asks for the key that has some number of occurrences before it.
type rank struct {
	before int64
	key    *int64
}

// selectBins keeps a round's counters in the first-level cache.
const selectBins = 1 << 10

// selectKeys answers ranks, which ascend, without a full sort. Each round cuts
// the range of keys into bins and keeps those that hold a rank, so the time is
// linear whatever the keys are. It gives up once ctx has ended.
func selectKeys(ctx context.Context, counts []sketch.Pair, ranks []rank) {
	if len(counts) <= 4*insertedPairs {
		selectSorted(sorted(counts), ranks)
		return
	}
	low, high := counts[0].Key, counts[0].Key
	for _, p := range counts {
		low, high = min(low, p.Key), max(high, p.Key)
	}
	shift := max(bits.Len64(uint64(high-low))-bits.Len(selectBins-1), 0)
	var bins [selectBins]sketch.Pair
	for _, p := range counts {
		bins[uint64(p.Key-low)>>shift].Note += p.Note
	}
	if shift == 0 {
		for bin := range bins {
			bins[bin].Key = low + int64(bin)
		}
		selectSorted(bins[:], ranks)
		return
	}
	wanted := shareOut(bins[:], ranks)
	parts := make([][]sketch.Pair, len(wanted))
	for _, p := range counts {
		if part := bins[uint64(p.Key-low)>>shift].Key; part > 0 {
			parts[part-1] = append(parts[part-1], p)
		}
	}
	for i := 0; i < len(parts) && ctx.Err() == nil; i++ {
		selectKeys(ctx, parts[i], wanted[i])
	}
}

func selectSorted(counts []sketch.Pair, ranks []rank) {
	passed := int64(0)
	for _, r := range ranks {
		for passed+counts[0].Note <= r.before {
			passed, counts = passed+counts[0].Note, counts[1:]
		}
		*r.key = counts[0].Key
	}
}

// shareOut makes each rank count from the start of its bin, and returns the
// ranks of each bin that has any. Those bins get the keys 1, 2 and so on.
func shareOut(bins []sketch.Pair, ranks []rank) (wanted [][]rank) {
	for bin, before := 0, int64(0); len(ranks) > 0; bin++ {
		n := 0
		for ; n < len(ranks) && ranks[n].before-before < bins[bin].Note; n++ {
			ranks[n].before -= before
		}
		if before += bins[bin].Note; n > 0 {
			wanted, ranks = append(wanted, ranks[:n]), ranks[n:]
			bins[bin].Key = int64(len(wanted))
		}
	}
	return wanted
}
