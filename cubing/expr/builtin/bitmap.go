package builtin

import (
	"context"

	"livecube/cubing/idset"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

var anyBitmap = cells(vector.Type{Kind: vector.Bitmap, Elem: commonKind})

// The functions with a space in their names are the optimiser's. They see code
// 0, which stands for NULL and which users never see.
func init() {
	ops := map[string]idset.Op{"bitmap_and": idset.And, "bitmap_or": idset.Or, "bitmap_andnot": idset.AndNot, "bitmap_xor": idset.Xor}
	for name, op := range ops {
		define(name, combineSets(op), anyBitmap, anyBitmap, anyBitmap).total()
	}
	for counter, countNull := range map[string]bool{"bitmap_count": false, "bitmap size": true} {
		define(counter, countSets(countNull), bigint, anyBitmap).total()
		for name, op := range ops {
			define(counter+" of "+name, countCombined(op, countNull), bigint, anyBitmap, anyBitmap).total()
		}
	}
	define("bitmap mask", maskSets, anyBitmap, anyBitmap, boolean, boolean).takingNulls().strictIn(0).total()
}

// Fused names a function that computes outer(inner(...)) at once, if there is one.
func Fused(outer, inner string) (name string, ok bool) {
	name = outer + " of " + inner
	return name, registry[name] != nil
}

// setPairs returns the call's first two arguments in the codes of one dictionary.
func (c *call) setPairs() (pairs idset.Pairs, elems *vector.Vector) {
	a, b := c.args[0], c.args[1]
	elems, ok := vector.CommonElems(flatUnder(a).Elems, flatUnder(b).Elems)
	if !ok {
		both := vector.New(a.Type, 0)
		a, b = appendUsed(both, a), appendUsed(both, b)
		elems = both.Elems
	}
	pairs = idset.Pairs{Len: c.rows, Limit: max(flatUnder(a).Sets.Limit(), flatUnder(b).Sets.Limit())}
	pairs.At = func(row int) (idset.Set, idset.Set) {
		if c.isNull(row) {
			return idset.Set{}, idset.Set{}
		}
		return a.SetAt(row), b.SetAt(row)
	}
	return pairs, elems
}

// appendUsed appends to dst, once each, the values that v's rows use. It returns
// v coded by dst.
func appendUsed(dst, v *vector.Vector) *vector.Vector {
	codes, places := make([]uint32, v.Len), map[int]uint32{}
	for i := range codes {
		flat, row := v.Resolve(i)
		place, ok := places[row]
		if !ok {
			place = uint32(dst.Len)
			places[row] = place
			dst.AppendFrom(flat, row)
		}
		codes[i] = place
	}
	return vector.Coded(dst, codes)
}

// maxSetBytes bounds the sets made for one batch of rows, which no account is
// charged for unless an operator keeps them.
const maxSetBytes = 1 << 30

var errTooManySets = fault.New(fault.LimitExceeded, "an expression makes over %d MiB of bitmaps for one batch of rows", maxSetBytes>>20)

func combineSets(op idset.Op) kernel {
	return func(c *call) *vector.Vector {
		pairs, elems := c.setPairs()
		if c.rows*(pairs.Limit/4+2048) > maxSetBytes && op.MaxSize(pairs) > maxSetBytes {
			c.ok(errTooManySets)
			return nil
		}
		sets, err := op.Apply(context.Background(), pairs)
		c.ok(err)
		return &vector.Vector{Type: c.result, Len: c.rows, Nulls: c.nulls, Sets: sets, Elems: elems}
	}
}

func countCombined(op idset.Op, countNull bool) kernel {
	return func(c *call) *vector.Vector {
		pairs, _ := c.setPairs()
		out, counts := c.lendInts()
		c.ok(op.Lens(context.Background(), pairs, countNull, counts))
		return out
	}
}

func countSets(countNull bool) kernel {
	return func(c *call) *vector.Vector {
		out, counts := c.lendInts()
		for row := range counts {
			set := c.args[0].SetAt(row)
			counts[row] = int64(set.Len() - vector.Bit(!countNull && set.HasNull()))
		}
		return out
	}
}

// maskSets keeps a set's ids if the second argument is true, and its NULL if
// the third is.
func maskSets(c *call) *vector.Vector {
	in := c.args[0]
	keeps := func(arg, row int) bool { return !c.args[arg].IsNull(row) && c.args[arg].Int(row) != 0 }
	changes := false
	for row := 0; row < c.rows && !changes; row++ {
		set := in.SetAt(row)
		changes = !keeps(1, row) && len(set.Run)+len(set.Words) > vector.Bit(set.HasNull()) || !keeps(2, row) && set.HasNull()
	}
	if !changes {
		return in
	}
	// Rows that repeat a set under the same mask share the result.
	type choice struct {
		row       int
		ids, null bool
	}
	out := &vector.Vector{Type: c.result, Elems: flatUnder(in).Elems}
	codes, made := c.Arena.Codes(c.rows), map[choice]uint32{}
	for row := range codes {
		flat, at := in.Resolve(row)
		key := choice{at, keeps(1, row), keeps(2, row)}
		if code, ok := made[key]; ok {
			codes[row] = code
			continue
		}
		if codes[row] = uint32(out.Len); !in.IsFlat() {
			made[key] = codes[row]
		}
		if c.isNull(row) {
			out.AppendNull()
		} else {
			out.AppendSet(flat.Sets.At(at).Masked(key.ids, key.null))
		}
	}
	if out.Len == c.rows {
		return out
	}
	return vector.Coded(out, codes)
}
