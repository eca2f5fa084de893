package builtin

import (
	"sync"

	"livecube/cubing/calendar"
	"livecube/cubing/dict"
	"livecube/cubing/vector"
	"livecube/internal/radix"
)

func init() {
	define("bitmap_contains", setContains, boolean, cells(vector.BitmapOf(vector.Int8)), bigint).total()
	define("bitmap_contains", setContains, boolean, cells(vector.BitmapOf(vector.Text)), text).total()
}

func setContains(c *call) *vector.Vector {
	codes := c.codesIn(flatUnder(c.args[0]).Elems, c.args[1])
	out, truths := c.lendInts()
	for row, code := range codes {
		truths[row] = int64(vector.Bit(code != 0 && c.args[0].SetAt(row).Contains(code)))
	}
	return out
}

// codesIn returns the row of a Bitmap's Elems that has each of the values, or 0.
func (c *call) codesIn(elems, values *vector.Vector) []uint32 {
	codes := c.Arena.Codes(values.Len)
	_, alike := vector.CommonElems(elems, flatUnder(values))
	switch {
	case elems == nil:
		clear(codes)
	case values.IsConst():
		code := elems.Len - 1
		for code > 0 && vector.Compare(elems, code, values, 0) != 0 {
			code--
		}
		fill(codes, uint32(code))
	case alike && values.IsFlat():
		return radix.Sequence(values.Len)
	case alike:
		return values.Codes
	default:
		index := elemIndexes.Get().(*elemIndex)
		index.of(elems).Lookup(values.Flatten(c.Arena), codes)
		elemIndexes.Put(index)
	}
	return codes
}

// elemIndex finds the rows of a Bitmap's Elems by value.
type elemIndex struct {
	elems *vector.Vector
	rows  *dict.Dictionary
}

// elemIndexes carries an index from one batch to the next, until it is collected.
var elemIndexes = sync.Pool{New: func() any { return new(elemIndex) }}

func (x *elemIndex) of(elems *vector.Vector) *dict.Dictionary {
	if x.elems != elems {
		x.elems, x.rows = elems, dict.New(elems.Type)
	}
	if x.rows.Len() < elems.Len {
		x.rows.Extend(elems.Slice(x.rows.Len(), elems.Len))
	}
	return x.rows
}

// bitmapCast lists a set's members in ascending order, and casts that array.
func bitmapCast(from, to vector.Type) *Func {
	members := lists(from.Elem)
	if _, err := Cast(calendar.UTC, members.Type, to); err != nil {
		return nil
	}
	toArray := lift1(anything, members, func(_ *call, set cell) list {
		elems := set.Members(set.row)
		return list{elems: elems, hi: elems.Len}
	})
	return newCast(func(c *call) *vector.Vector {
		c.result = members.Type
		array := toArray(c)
		rest, err := Cast(c.zone, members.Type, to)
		if c.result = to; c.err != nil || !c.ok(err) {
			return nil
		}
		out, err := rest.Apply([]*vector.Vector{array}, c.rows, c.Env)
		c.ok(err)
		return out
	})
}
