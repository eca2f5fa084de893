package vector

import (
	"bytes"
	"cmp"
	"slices"

	"livecube/cubing/idset"
	"livecube/internal/radix"
)

// The codes in a Bitmap's sets are rows of its Elems, in which row 0 is NULL and
// the others are distinct. Elems is an id dictionary, or a dictionary local to
// one result, or nil if every set is empty. A NULL row holds an empty set.

// BitmapOf returns the type of a set of values. Integers of all widths mix.
func BitmapOf(elem Kind) Type {
	if elem.IsInteger() {
		elem = Int8
	}
	return Type{Kind: Bitmap, Elem: elem}
}

// CommonElems returns a dictionary in which the codes of both a and b keep
// their meaning, if there is one. Either may be nil.
func CommonElems(a, b *Vector) (elems *Vector, ok bool) {
	switch {
	case a == nil || b == nil || a == b:
		return cmp.Or(a, b), true
	case a.Shared == 0 || a.Shared != b.Shared:
		return nil, false
	case b.Len > a.Len:
		return b, true
	}
	return a, true
}

// SetAt returns the set in row i of a Bitmap in any form.
func (v *Vector) SetAt(i int) idset.Set {
	v, i = v.Resolve(i)
	return v.Sets.At(i)
}

// Members returns the values in row i of a Bitmap, ascending and without NULL.
func (v *Vector) Members(i int) *Vector {
	v, i = v.Resolve(i)
	members, set := New(v.Type.Elem.Type(), 0), v.Sets.At(i)
	codes := set.AppendCodes(nil)[Bit(set.HasNull()):]
	switch elems := v.Elems; {
	case len(codes) == 0:
	case v.Type.Elem == Int8:
		values := Gather(make([]int64, len(codes)), elems.Ints, codes)
		return OfInts(members.Type, Gather(make([]int64, len(codes)), values, radix.Order(values))...)
	default:
		// Gathered first, the values are sorted within the cache.
		members = Coded(elems, codes).Clone()
		order := radix.Sequence(len(codes))
		slices.SortFunc(order, func(a, b uint32) int { return bytes.Compare(members.Text(int(a)), members.Text(int(b))) })
		return Coded(members, order)
	}
	return members
}

// appendSetOf appends a set whose codes are rows of elems.
func (v *Vector) appendSetOf(set idset.Set, elems *Vector) {
	if common, ok := CommonElems(v.Elems, elems); ok {
		v.Elems = common
		v.AppendSet(set)
		return
	}
	if v.recoder == nil {
		v.recodeAll()
	}
	v.AppendSet(v.recoder.recode(set, elems))
}

// recodeAll moves v to a dictionary of its own, which can take any value.
func (v *Vector) recodeAll() {
	v.recoder = &recoder{values: Null(v.Type.Elem.Type()), codes: map[string]uint32{}, tables: map[uint64]*codeTable{}}
	var sets idset.Column
	for i := range v.Len {
		sets.Append(v.recoder.recode(v.Sets.At(i), v.Elems))
	}
	v.Sets, v.Elems = sets, v.recoder.values
}

// recoder matches the codes of several dictionaries by value.
type recoder struct {
	values *Vector
	codes  map[string]uint32 // by AppendKey
	// tables has each id dictionary's by name, and the last local one's under 0.
	tables map[uint64]*codeTable
	key    []byte
	run    []uint32
}

// codeTable has the new code for each row of a dictionary, or 0 if unknown.
type codeTable struct {
	source *Vector
	codes  []uint32
}

// recode returns set in r's codes. The result is valid until the next call.
func (r *recoder) recode(set idset.Set, elems *Vector) idset.Set {
	table := r.tables[elems.Shared]
	if table == nil || elems.Shared == 0 && table.source != elems {
		table = &codeTable{source: elems}
		r.tables[elems.Shared] = table
	}
	table.codes = append(table.codes, make([]uint32, max(0, elems.Len-len(table.codes)))...)
	known := table.codes
	r.run = set.AppendCodes(r.run[:0])
	for i, code := range r.run {
		if code != 0 && known[code] == 0 {
			known[code] = r.intern(elems, int(code))
		}
		r.run[i] = known[code]
	}
	slices.Sort(r.run)
	return idset.Set{Run: r.run}
}

func (r *recoder) intern(elems *Vector, row int) uint32 {
	r.key = elems.AppendKey(r.key[:0], row)
	code, ok := r.codes[string(r.key)]
	if !ok {
		code = uint32(r.values.Len)
		r.codes[string(r.key)] = code
		r.values.AppendFrom(elems, row)
	}
	return code
}

// mapEntrySize is about what a short key and its code take in a Go map.
const mapEntrySize = 56

func (r *recoder) size() int {
	if r == nil {
		return 0
	}
	size := mapEntrySize*len(r.codes) + len(r.values.Bytes) + 4*cap(r.run)
	for _, table := range r.tables {
		size += 4 * cap(table.codes)
	}
	return size
}
