package dict

import "livecube/cubing/vector"

// translation remembers the codes of another dictionary's values, so that a
// coded vector costs one hash a value rather than one a row.
type translation struct {
	source *vector.Vector
	rows   int      // rows met so far that are coded by source
	codes  []uint32 // code+1 for each row of source; 0 until it is met

	// Scratch space of learn.
	fresh     *vector.Vector
	freshRows []uint32
}

func (d *Dictionary) internCoded(source *vector.Vector, rows, codes []uint32) {
	t := &d.translation
	if t.source != source {
		*t = translation{source: source, codes: t.codes[:0]}
	}
	// A table for a large dictionary has to be earned.
	if t.rows += len(rows); t.rows < source.Len/16 {
		for i, row := range rows {
			codes[i] = d.internRow(source, int(row))
		}
		return
	}
	if len(t.codes) == 0 {
		t.codes = append(t.codes, make([]uint32, source.Len)...)
	}
	known := t.codes
	codes = codes[:len(rows)]
	if d.isLargeText() {
		d.learn(source, rows)
	}
	for i, row := range rows {
		code := known[row]
		if code == 0 {
			code = d.internRow(source, int(row)) + 1
			known[row] = code
		}
		codes[i] = code - 1
	}
}

// learn translates together those of some rows of source that have not been met.
func (d *Dictionary) learn(source *vector.Vector, rows []uint32) {
	t := &d.translation
	if t.fresh == nil {
		t.fresh = vector.New(source.Type, len(rows))
	}
	t.fresh.Truncate(0)
	t.freshRows = t.freshRows[:0]
	for _, row := range rows {
		if t.codes[row] == 0 {
			t.codes[row], t.freshRows = 1, append(t.freshRows, row)
		}
	}
	t.fresh.AppendAll(vector.Coded(source, t.freshRows))
	codes := make([]uint32, len(t.freshRows))
	d.internLarge(t.fresh, codes)
	for i, row := range t.freshRows {
		t.codes[row] = codes[i] + 1
	}
}

// scaledCodes remembers the codes of narrow numerics of one scale by their
// digits, which are far quicker to hash than a key that 1.0 and 1.00 share.
type scaledCodes struct {
	scale  uint8
	digits *Dictionary
	codes  []uint32 // by code in digits
}

func (d *Dictionary) internScaled(v *vector.Vector, from int, codes []uint32) {
	if d.scaled == nil || d.scaled.scale != v.Scale {
		d.scaled = &scaledCodes{scale: v.Scale, digits: New(vector.Int8.Type()), codes: []uint32{0}}
	}
	s := d.scaled
	s.digits.Intern(&vector.Vector{Type: vector.Int8.Type(), Len: v.Len, Ints: v.Ints, Nulls: v.Nulls}, from, codes)
	for i, code := range codes {
		if int(code) == len(s.codes) {
			s.codes = append(s.codes, d.internRow(v, from+i))
		}
		codes[i] = s.codes[code]
	}
}

// Concat joins vectors of one type and any form into a new one, in the form
// that suits a column at rest: ids stay ids, text is coded with a dictionary
// of its own, and the rest is flat.
func Concat(t vector.Type, parts ...*vector.Vector) *vector.Vector {
	rows := 0
	for _, part := range parts {
		rows += part.Len
	}
	if ids := sharedDictionary(parts); ids != nil {
		codes := make([]uint32, 0, rows)
		for _, part := range parts {
			codes = append(codes, part.Codes...)
		}
		return vector.Coded(ids, codes)
	}
	if t.Kind != vector.Text {
		flat := vector.New(t, rows)
		for _, part := range parts {
			flat.AppendAll(part)
		}
		return flat
	}
	d, codes := New(t), make([]uint32, 0, rows)
	for _, part := range parts {
		codes = codes[:len(codes)+part.Len]
		d.Intern(part, 0, codes[len(codes)-part.Len:])
	}
	return vector.Coded(d.Values(), codes)
}

// sharedDictionary returns the id dictionary that codes all parts, if any.
func sharedDictionary(parts []*vector.Vector) *vector.Vector {
	var longest *vector.Vector
	for _, part := range parts {
		if !part.IsIDs() || part.Dict.Shared != parts[0].Dict.Shared {
			return nil
		}
		longest = Longer(longest, part.Dict)
	}
	return longest
}

// Longer returns the later of two prefixes of one id dictionary. Either may be nil.
func Longer(a, b *vector.Vector) *vector.Vector {
	if a == nil || b != nil && b.Len > a.Len {
		return b
	}
	return a
}
