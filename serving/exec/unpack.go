package exec

import (
	"context"
	"slices"

	"livecube/cubing/cuboid"
	"livecube/cubing/vector"
	"livecube/serving/plan"
)

// unpack emits ids as the codes of their dictionary, so that no operator above
// needs their values until they are shown.
func (x *Execution) unpack(ctx context.Context, n *plan.Unpack, emit sink) error {
	return x.run(ctx, n.Input, func(worker int, batch *vector.Batch, arena *vector.Arena) error {
		sets, others := batch.Cols[n.Set.Index], &vector.Batch{Cols: slices.Clone(batch.Cols)}
		others.Cols[n.Set.Index] = nil
		scratch := vector.BorrowArena().Until(ctx)
		defer scratch.Return()
		var ids *vector.Vector
		var all []uint32
		rows, codes := arena.Codes(cuboid.BatchRows)[:0], arena.Codes(cuboid.BatchRows)[:0]
		flush := func() error {
			if scratch.Reset(); len(rows) == 0 || ctx.Err() != nil {
				return context.Cause(ctx)
			}
			out := others.Take(rows, scratch)
			out.Cols[n.Col.Index] = vector.Coded(ids, codes)
			rows, codes = rows[:0], codes[:0]
			return emit(worker, out, scratch)
		}
		for i := range batch.Len {
			flat, row := sets.Resolve(i)
			if all = flat.Sets.At(row).AppendCodes(all[:0]); len(all) > 0 && ids == nil {
				typed := *flat.Elems
				typed.Type, ids = n.Col.Type, &typed
			}
			for rest := all; len(rest) > 0; {
				taken := min(len(rest), cuboid.BatchRows-len(codes))
				codes, rest = append(codes, rest[:taken]...), rest[taken:]
				for len(rows) < len(codes) {
					rows = append(rows, uint32(i))
				}
				if len(codes) == cuboid.BatchRows {
					if err := flush(); err != nil {
						return err
					}
				}
			}
		}
		return flush()
	})
}
