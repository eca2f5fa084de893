package cuboid

import (
	"context"
	"slices"

	"livecube/cubing/expr"
	"livecube/cubing/vector"
)

// sieve is the codes that a condition such as user_id = 'u42' lets through. It
// spares a scan the ids' values, and often whole files. The condition itself is
// still tested on what passes.
type sieve struct {
	column int
	codes  []uint32
	words  []uint64
}

// maxProbed is the most codes that are worth looking for in a bloom filter.
const maxProbed = 8

// newSieve returns nil if no condition names particular ids.
func newSieve(conditions []*expr.Expr, lookUp func(column int, values *vector.Vector) []uint32) *sieve {
	for _, e := range conditions {
		if e.Op != expr.OpCall || e.Name != "=" && e.Name != "in" || e.Args[0].Op != expr.OpColumn ||
			slices.ContainsFunc(e.Args[1:], func(arg *expr.Expr) bool { return arg.Op != expr.OpConst || arg.Type != e.Args[0].Type }) {
			continue
		}
		values := vector.New(e.Args[0].Type, len(e.Args)-1)
		for _, arg := range e.Args[1:] {
			values.AppendFrom(arg.Value, 0)
		}
		codes := lookUp(e.Args[0].Index, values)
		if codes == nil {
			continue
		}
		s := &sieve{column: e.Args[0].Index, words: make([]uint64, slices.Max(codes)/64+1)}
		s.codes = slices.DeleteFunc(codes, func(code uint32) bool { return code == 0 })
		for _, code := range s.codes {
			s.words[code/64] |= 1 << (code % 64)
		}
		return s
	}
	return nil
}

// mayPass reports whether a table may have a row that passes.
func (s *sieve) mayPass(ctx context.Context, scan *Scan, table *Table) (bool, error) {
	if table.MayHold == nil || len(s.codes) > maxProbed {
		return len(s.codes) > 0, nil
	}
	return table.MayHold(ctx, fieldID(scan.cube, s.column), s.codes)
}

func (s *sieve) rows(ids *vector.Vector, arena *vector.Arena) []uint32 {
	rows, words := arena.Codes(ids.Len)[:0], s.words
	for row, code := range ids.Codes {
		if int(code/64) < len(words) && words[code/64]>>(code%64)&1 != 0 {
			rows = append(rows, uint32(row))
		}
	}
	return rows
}
