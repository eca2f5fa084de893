package exec

import (
	"context"
	"math"

	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/serving/plan"
)

const (
	invalidNtile    fault.Code = "22014"
	invalidNthValue fault.Code = "22016"
)

// nowhere stands for a row outside the partition or the frame.
const nowhere = math.MaxUint32

// compute returns a function's value for each row of the pane.
func (p *pane) compute(ctx context.Context, def plan.WindowDef) (_ *vector.Vector, err error) {
	if def.Aggregate.Func != nil {
		return p.aggregate(ctx, def.Aggregate, def.Frame)
	}
	args := make([]*vector.Vector, len(def.Args))
	for i, arg := range def.Args {
		if args[i], err = p.eval(ctx, arg, p.rows); err != nil {
			return nil, err
		}
	}
	switch def.Name {
	case "row_number":
		return p.rowNumbers(), nil
	case "rank":
		return p.ranks(func(r ranking) int64 { return r.before + 1 }), nil
	case "dense_rank":
		return p.ranks(func(r ranking) int64 { return r.groupsBefore + 1 }), nil
	case "percent_rank":
		return p.shares(func(r ranking) float64 { return float64(r.before) / float64(max(r.total-1, 1)) }), nil
	case "cume_dist":
		return p.shares(func(r ranking) float64 { return float64(r.before+r.peers) / float64(r.total) }), nil
	case "ntile":
		return p.tiles(args[0])
	case "lag":
		return p.shifted(ctx, args, -1)
	case "lead":
		return p.shifted(ctx, args, +1)
	}
	return p.framedValues(ctx, def, args)
}

func (p *pane) rowNumbers() *vector.Vector {
	numbers := make([]int64, p.rows.Len)
	for from, to := range p.partitions.all {
		for row := from; row < to; row++ {
			numbers[row] = int64(row-from) + 1
		}
	}
	return vector.OfInts(vector.Int8.Type(), numbers...)
}

// ranking is the place of a group of peers in its partition.
type ranking struct{ before, peers, total, groupsBefore int64 }

func byRanking[T any](p *pane, value func(ranking) T) []T {
	values := make([]T, p.rows.Len)
	for peers := range p.peersByPartition {
		first, end := peers[0], peers[len(peers)-1]
		for group := range len(peers) - 1 {
			from, to := peers[group], peers[group+1]
			x := value(ranking{int64(from - first), int64(to - from), int64(end - first), int64(group)})
			for row := from; row < to; row++ {
				values[row] = x
			}
		}
	}
	return values
}

// peersByPartition yields the runs of peers in each partition.
func (p *pane) peersByPartition(yield func(runs) bool) {
	peers := p.peerRuns()
	for _, end := range p.partitions[1:] {
		count := 1
		for peers[count] < end {
			count++
		}
		if !yield(peers[:count+1]) {
			return
		}
		peers = peers[count:]
	}
}

func (p *pane) ranks(rank func(ranking) int64) *vector.Vector {
	return vector.OfInts(vector.Int8.Type(), byRanking(p, rank)...)
}

func (p *pane) shares(share func(ranking) float64) *vector.Vector {
	return &vector.Vector{Type: vector.Float8.Type(), Len: p.rows.Len, Floats: byRanking(p, share)}
}

// tiles deals each partition into buckets, the earlier ones a row larger. As in
// PostgreSQL, the first count that is not NULL holds from its row on.
func (p *pane) tiles(counts *vector.Vector) (*vector.Vector, error) {
	tiles := vector.New(vector.Int4.Type(), p.rows.Len)
	for from, to := range p.partitions.all {
		total := int64(to - from)
		for ; from < to && counts.IsNull(int(from)); from++ {
			tiles.AppendNull()
		}
		if from == to {
			continue
		}
		buckets := counts.Int(int(from))
		if buckets <= 0 {
			return nil, fault.New(invalidNtile, "argument of ntile must be greater than zero")
		}
		for tile := int64(1); from < to; tile++ {
			for size := (total + buckets - tile) / buckets; size > 0 && from < to; size, from = size-1, from+1 {
				tiles.AppendInt(tile)
			}
		}
	}
	return tiles, nil
}

// shifted is lag or lead, whose arguments are a value, an offset and a default.
func (p *pane) shifted(ctx context.Context, args []*vector.Vector, direction int64) (*vector.Vector, error) {
	values, sources := args[0], make([]uint32, p.rows.Len)
	offsets := vector.Const(vector.OfInts(vector.Int4.Type(), 1), p.rows.Len)
	if len(args) > 1 {
		offsets = args[1]
	}
	for from, to := range p.partitions.all {
		for row := from; row < to; row++ {
			switch source := int64(row) + direction*offsets.Int(int(row)); {
			case offsets.IsNull(int(row)):
				sources[row] = nowhere
			case source >= int64(from) && source < int64(to):
				sources[row] = uint32(source)
			case len(args) > 2:
				sources[row] = uint32(p.rows.Len) + row
			default:
				sources[row] = nowhere
			}
		}
	}
	return p.pick(ctx, sources, values, args[min(2, len(args)):]...)
}

// framedValues is first_value, last_value or nth_value.
func (p *pane) framedValues(ctx context.Context, def plan.WindowDef, args []*vector.Vector) (*vector.Vector, error) {
	f, err := p.frames(ctx, def.Frame)
	if err != nil {
		return nil, err
	}
	sources := make([]uint32, p.rows.Len)
	for row := range sources {
		switch {
		case def.Name == "first_value":
			sources[row] = f.nth(row, 0)
		case def.Name == "last_value":
			sources[row] = f.nth(row, f.size(row)-1)
		case args[1].IsNull(row):
			sources[row] = nowhere
		case args[1].Int(row) <= 0:
			return nil, fault.New(invalidNthValue, "argument of nth_value must be greater than zero")
		default:
			sources[row] = f.nth(row, uint32(args[1].Int(row)-1))
		}
	}
	return p.pick(ctx, sources, args[0])
}

// pick returns the given rows of values followed by more, and NULL for nowhere.
func (p *pane) pick(ctx context.Context, rows []uint32, values *vector.Vector, more ...*vector.Vector) (_ *vector.Vector, err error) {
	null := vector.Null(values.Type)
	if values.IsIDs() {
		null = vector.Coded(values.Dict, []uint32{0})
	}
	all := appended(nil, null)
	for _, part := range append([]*vector.Vector{values}, more...) {
		if all.Len+part.Len > maxBuffered {
			return nil, errTooMany
		}
		for from := 0; from < part.Len && err == nil; from += paneRows {
			all, err = p.extend(ctx, all, part.Slice(from, min(from+paneRows, part.Len)))
		}
		if err != nil {
			return nil, err
		}
	}
	for i := range rows {
		rows[i]++ // nowhere wraps round to the NULL
	}
	return all.Take(rows, nil), nil
}
