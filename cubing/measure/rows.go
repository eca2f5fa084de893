package measure

import (
	"context"
	"math"
	"strings"

	"livecube/cubing/dict"
	"livecube/cubing/expr"
	"livecube/cubing/sorting"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/internal/radix"
)

// gathering describes an aggregate that needs all the rows of a group at once.
type gathering struct {
	// more has the types of the columns after the first.
	more     []vector.Type
	distinct bool
	order    []sortKey
	output   func(ctx context.Context, rows *groupedRows) (*vector.Vector, error)
}

// sortKey orders rows by one of their columns.
type sortKey struct {
	column int
	direction
}

// groupedRows has the rows of group g, in order, at order[starts[g]:starts[g+1]].
type groupedRows struct {
	columns               []*vector.Vector
	owners, order, starts []uint32
}

func (r *groupedRows) groups() int { return len(r.starts) - 1 }

func (r *groupedRows) of(group int) []uint32 { return r.order[r.starts[group]:r.starts[group+1]] }

// each calls visit for every group, and stops soon after ctx has ended.
func (r *groupedRows) each(ctx context.Context, visit func(rows []uint32)) error {
	for group := 0; group < r.groups() && ctx.Err() == nil; group++ {
		visit(r.of(group))
	}
	return context.Cause(ctx)
}

func (g gathering) newFunc(format string, result func(vector.Type) vector.Type) *Func {
	return &Func{
		format:         format,
		IgnoresRepeats: g.distinct,
		NeedsRows:      !g.distinct || len(g.more) == 0,
		result:         result,
		state:          blob,
		storable:       neverStored("it keeps whole rows"),
		newAccumulator: func(arg vector.Type) Accumulator {
			a := &gatherer{gathering: g, types: append([]vector.Type{arg}, g.more...)}
			if a.columns = a.newColumns(); g.distinct {
				a.seen = dict.NewGroups(append([]vector.Type{vector.Int8.Type()}, a.types...))
			}
			return a
		},
	}
}

// gatherer keeps rows in the order of their arrival.
type gatherer struct {
	gathering
	types  []vector.Type
	groups int
	// With DISTINCT the rows are in seen, each after its group, and not in these.
	owners  []uint32
	columns []*vector.Vector
	seen    *dict.Groups
	// seenBytes is the room that the rows in seen take once written out.
	seenBytes int
}

func (a *gatherer) newColumns() []*vector.Vector {
	columns := make([]*vector.Vector, len(a.types))
	for i, t := range a.types {
		columns[i] = vector.New(t, 0)
	}
	return columns
}

func (a *gatherer) Grow(groups int) { a.groups = groups }

// Size includes the room to put the rows in order and to copy them out.
func (a *gatherer) Size() int {
	rows, size := len(a.owners), (&vector.Batch{Cols: a.columns}).Size()
	if a.seen != nil {
		rows, size = a.seen.Len(), a.seen.Size()+a.seenBytes/2
	}
	return 2*size + rows*(16+sorting.BytesPerRow*vector.Bit(len(a.order) > 0))
}

func (a *gatherer) Add(groups []uint32, in Input) error {
	return a.addRows(groups, append([]*vector.Vector{in.Values}, in.More...), in.Arena)
}

const (
	// maxGathered bytes of each of two columns can be joined under 32-bit offsets.
	maxGathered = math.MaxInt32
	// maxUnpacked bounds the copies of long values that one batch can make before
	// the query is charged for them.
	maxUnpacked = 256 << 20
)

var errUnpacked = fault.New(fault.LimitExceeded, "an aggregate is given over %d MiB of values in one batch of rows", maxUnpacked>>20)

func (a *gatherer) addRows(groups []uint32, columns []*vector.Vector, arena *vector.Arena) error {
	if a.seen != nil {
		if a.addDistinct(groups, columns, arena); a.seenBytes > maxGathered {
			return errTooMany
		}
		return nil
	}
	a.owners = append(a.owners, groups...)
	for i, held := range a.columns {
		if !columns[i].IsFlat() && columns[i].FlatSize(0, len(groups)) > maxUnpacked {
			return errUnpacked
		}
		if held.AppendAll(columns[i]); max(len(held.Bytes), held.Len) > maxGathered {
			return errTooMany
		}
	}
	return nil
}

func (a *gatherer) addDistinct(groups []uint32, columns []*vector.Vector, arena *vector.Arena) {
	next, numbers := uint32(a.seen.Len()), arena.Codes(len(groups))
	owners := vector.OfInts(vector.Int8.Type(), widened(groups, arena)...)
	a.seen.Assign(append([]*vector.Vector{owners}, columns...), numbers)
	for i, number := range numbers {
		if number == next {
			for _, column := range columns {
				a.seenBytes += column.FlatSize(i, i+1)
			}
			next++
		}
	}
}

func (a *gatherer) rows() (owners []uint32, columns []*vector.Vector) {
	if a.seen == nil {
		return a.owners, a.columns
	}
	keys := a.seen.Keys()
	owners = make([]uint32, a.seen.Len())
	for i := range owners {
		owners[i] = uint32(keys[0].Int(i))
	}
	return owners, keys[1:]
}

func (a *gatherer) absorb(other Accumulator, groups []uint32) error {
	owners, columns := other.(*gatherer).rows()
	return a.addRows(vector.Gather(owners, groups, owners), columns, nil)
}

func (a *gatherer) Merge(groups []uint32, states *vector.Vector, arena *vector.Arena) error {
	var owners []uint32
	columns := a.newColumns()
	_ = eachBlob(groups, states, func(group uint32, state []byte) error { // cannot fail
		for rest := unread(state); len(rest) > 0; owners = append(owners, group) {
			for _, column := range columns {
				rest.readValue(column)
			}
		}
		return nil
	})
	return a.addRows(owners, columns, arena)
}

func (a *gatherer) grouped(ctx context.Context, keys []sortKey) (*groupedRows, error) {
	r := new(groupedRows)
	r.owners, r.columns = a.rows()
	sorter := make(sorting.Sorter, len(keys))
	for i, key := range keys {
		sorter[i] = sorting.Column{Values: r.columns[key.column], Desc: key.desc, NullsFirst: key.nullsFirst}
	}
	order, err := sorter.Order(ctx, len(r.owners), len(r.owners))
	if err != nil {
		return nil, err
	}
	r.order, r.starts = radix.Group(order, vector.Gather(make([]uint32, len(order)), r.owners, order), a.groups)
	return r, nil
}

func (a *gatherer) State() (*vector.Vector, error) {
	rows, err := a.grouped(context.Background(), nil)
	if err != nil {
		return nil, err
	}
	return blobs(a.groups, func(dst []byte, group int) []byte {
		for _, row := range rows.of(group) {
			for _, column := range rows.columns {
				dst = appendValue(dst, column, int(row))
			}
		}
		return dst
	})
}

func (a *gatherer) finish(ctx context.Context) (*vector.Vector, error) {
	rows, err := a.grouped(ctx, a.order)
	if err != nil {
		return nil, err
	}
	return a.output(ctx, rows)
}

// onceEach returns a with its Func applied to each distinct row of arguments once.
func (a Aggregate) onceEach() Aggregate {
	f := a.Func
	g := gathering{more: typesOf(a.More), distinct: true}
	g.output = func(ctx context.Context, rows *groupedRows) (*vector.Vector, error) {
		inner := f.newAccumulator(rows.columns[0].Type)
		inner.Grow(rows.groups())
		if err := inner.Add(rows.owners, Input{Values: rows.columns[0], More: rows.columns[1:]}); err != nil {
			return nil, err
		}
		return Result(ctx, inner)
	}
	a.Func = g.newFunc(strings.Replace(f.format, "(", "(DISTINCT ", 1), f.result)
	a.Func.NeedsRows = f.NeedsRows
	return a
}

// distinctRows counts the distinct rows of some values, NULLs and all.
func distinctRows(fields []*expr.Expr) Aggregate {
	g := gathering{more: typesOf(fields[1:]), distinct: true}
	g.output = func(ctx context.Context, rows *groupedRows) (*vector.Vector, error) {
		counts := vector.New(vector.Int8.Type(), rows.groups())
		return counts, rows.each(ctx, func(rows []uint32) { counts.AppendInt(int64(len(rows))) })
	}
	return Aggregate{Func: g.newFunc("count(DISTINCT ROW(%s))", bigint), Arg: fields[0], More: fields[1:]}
}

func typesOf(values []*expr.Expr) []vector.Type {
	types := make([]vector.Type, len(values))
	for i, value := range values {
		types[i] = value.Type
	}
	return types
}
