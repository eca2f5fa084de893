package builtin

import (
	"encoding/binary"
	"hash/maphash"
	"math"

	"github.com/cockroachdb/apd/v3"

	"livecube/cubing/vector"
)

// Part holds the values of some rows of a result.
type Part struct {
	Rows   []uint32
	Values *vector.Vector
}

func (p Part) allNull() bool { return p.Values.IsConst() && p.Values.IsNull(0) }

// Merge assembles n rows from parts that hold each of them once, in order.
func Merge(t vector.Type, n int, parts []Part, arena *vector.Arena) *vector.Vector {
	var model *vector.Vector // the flat vector under the first part with values
	sameIDs, fixedWidth := true, true
	for _, p := range parts {
		if len(p.Rows) == n {
			return Relabel(p.Values, t)
		}
		if p.allNull() {
			continue
		}
		flat := flatUnder(p.Values)
		if model == nil {
			model = flat
		}
		sameIDs = sameIDs && p.Values.IsIDs() && flat == model
		fixedWidth = fixedWidth && flat.Holder() <= vector.InFloats && flat.Scale == model.Scale
	}
	switch {
	case model == nil:
		return vector.Const(vector.Null(t), n)
	case sameIDs:
		return Relabel(mergeIDs(model, n, parts, arena), t)
	case fixedWidth:
		return mergeFixed(&vector.Vector{Type: t, Len: n, Scale: model.Scale}, parts, arena)
	}
	return mergeCoded(t, n, parts, arena)
}

func flatUnder(v *vector.Vector) *vector.Vector {
	if v.Dict != nil {
		return v.Dict
	}
	return v
}

// mergeIDs keeps the codes of an id dictionary, in which 0 is NULL.
func mergeIDs(ids *vector.Vector, n int, parts []Part, arena *vector.Arena) *vector.Vector {
	codes := arena.Codes(n)
	clear(codes)
	for _, p := range parts {
		if !p.allNull() {
			scatter(codes, p.Rows, p.Values.Codes)
		}
	}
	return vector.Coded(ids, codes)
}

func mergeFixed(out *vector.Vector, parts []Part, arena *vector.Arena) *vector.Vector {
	floats := out.Type.Kind == vector.Float8
	if floats {
		out.Floats = arena.Floats(out.Len)
	} else {
		out.Ints = arena.Ints(out.Len)
	}
	for _, p := range parts {
		if nulls := p.Values.NullRows(arena); nulls != nil {
			if out.Nulls == nil {
				out.Nulls = fill(arena.Bools(out.Len), false)
			}
			scatter(out.Nulls, p.Rows, nulls)
		}
		switch {
		case p.allNull():
		case floats:
			scatter(out.Floats, p.Rows, p.Values.Flatten(arena).Floats)
		default:
			scatter(out.Ints, p.Rows, p.Values.Flatten(arena).Ints)
		}
	}
	return out
}

// mergeCoded copies each part's values, or its dictionary if that is smaller.
func mergeCoded(t vector.Type, n int, parts []Part, arena *vector.Arena) *vector.Vector {
	dict, codes := vector.New(t, 0), arena.Codes(n)
	for _, p := range parts {
		base, v := uint32(dict.Len), p.Values
		switch {
		case v.IsConst():
			dict.AppendAll(v.Dict)
			for _, row := range p.Rows {
				codes[row] = base
			}
		case v.Dict != nil && v.Dict.Len < v.Len:
			dict.AppendAll(v.Dict)
			for i, row := range p.Rows {
				codes[row] = base + v.Codes[i]
			}
		default:
			dict.AppendAll(v)
			for i, row := range p.Rows {
				codes[row] = base + uint32(i)
			}
		}
	}
	return vector.Coded(dict, codes)
}

func scatter[T any](dst []T, rows []uint32, src []T) {
	for i, row := range rows {
		dst[row] = src[i]
	}
}

// Relabel returns v as type t, which holds its values in the same way.
func Relabel(v *vector.Vector, t vector.Type) *vector.Vector {
	if v.Type == t {
		return v
	}
	out := *v
	out.Type = t
	if !t.Kind.IsInteger() {
		out.Shared = 0
	}
	if v.Dict != nil {
		out.Dict = Relabel(v.Dict, t)
	}
	return &out
}

// Identical reports whether two values of one kind are equal and also print
// alike, unlike 1.0 and 1.00, or 0 and -0.
func Identical(a *vector.Vector, i int, b *vector.Vector, j int) bool {
	a, i = a.Resolve(i)
	b, j = b.Resolve(j)
	if a.Ints != nil && b.Ints != nil && a.Nulls == nil && b.Nulls == nil {
		return a.Ints[i] == b.Ints[j] && a.Scale == b.Scale
	}
	var x, y [64]byte
	return string(appendIdentity(x[:0], a, i)) == string(appendIdentity(y[:0], b, j))
}

// Digest returns a hash of a value in a flat vector, which Identical values share.
func Digest(seed maphash.Seed, v *vector.Vector, row int) uint64 {
	if v.Type.Kind == vector.Text && !v.IsNull(row) { // too long, perhaps, to copy
		return maphash.Bytes(seed, v.Text(row))
	}
	var scratch [64]byte
	return maphash.Bytes(seed, appendIdentity(scratch[:0], v, row))
}

// appendIdentity appends bytes that are equal just for Identical values.
func appendIdentity(dst []byte, v *vector.Vector, row int) []byte {
	if v.IsNull(row) {
		return append(dst, 0)
	}
	v, row = v.Resolve(row)
	switch v.Type.Kind {
	case vector.Bitmap:
		dst = append(dst, 1+byte(vector.Bit(v.Sets.At(row).HasNull())))
	case vector.Numeric:
		var scratch apd.Decimal
		return append(v.Decimal(row, &scratch).Append(append(dst, 1), 'e'), 0)
	case vector.Float8:
		return binary.AppendUvarint(append(dst, 1), math.Float64bits(v.Floats[row]))
	case vector.Interval:
		s := v.Spans[row]
		return binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(append(dst, 1), int64(s.Months)), int64(s.Days)), s.Micros)
	case vector.Array:
		for e := v.Offsets[row]; e < v.Offsets[row+1]; e++ {
			dst = appendIdentity(dst, v.Elems, int(e))
		}
		return append(dst, 2)
	}
	return v.AppendKey(dst, row)
}
