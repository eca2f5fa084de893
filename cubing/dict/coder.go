package dict

import "livecube/cubing/vector"

// coder codes one key column. While its input is coded by one id dictionary it
// passes those codes through, so that grouping by an id never reads an id.
type coder struct {
	typ   vector.Type
	ids   *vector.Vector
	local *Dictionary
	// members has the code of each group's value.
	members []uint32
	// spelled, if not nil, has each group's value as its own first row had it. The
	// dictionary has only one of 1.0 and 1.00, which may be another group's.
	spelled *vector.Vector
	// The block in hand starts at row from of input.
	input *vector.Vector
	from  int
}

// add notes the value of a new group, which is in a row of the block in hand.
func (c *coder) add(row int, code uint32) {
	if c.members = append(c.members, code); c.spelled != nil {
		c.spelled.AppendFrom(c.input, c.from+row)
	}
}

// code returns the codes of rows from to from+len(scratch), and reports
// whether it had to renumber members.
func (c *coder) code(v *vector.Vector, from int, scratch []uint32) (codes []uint32, renumbered bool) {
	if c.spelled != nil {
		c.input, c.from = v, from
	}
	if c.local == nil {
		if v.IsIDs() && (c.ids == nil || c.ids.Shared == v.Dict.Shared) {
			c.ids = Longer(c.ids, v.Dict)
			return v.Codes[from : from+len(scratch)], false
		}
		c.local = New(c.typ)
		if renumbered = c.ids != nil; renumbered {
			c.local.Intern(vector.Coded(c.ids, c.members), 0, c.members)
		}
	}
	c.local.Intern(v, from, scratch)
	return scratch, renumbered
}

// limit returns a number above every code so far.
func (c *coder) limit() int {
	if c.local == nil {
		return c.ids.Len
	}
	return c.local.Len()
}

// values returns the value of each group.
func (c *coder) values() *vector.Vector {
	switch {
	case c.spelled != nil:
		return c.spelled.Slice(0, c.spelled.Len)
	case c.local != nil:
		return vector.Coded(c.local.Values(), c.members)
	case c.ids != nil:
		return vector.Coded(c.ids, c.members)
	}
	return vector.New(c.typ, 0)
}

func (c *coder) size() int {
	if c.local == nil {
		return 4 * cap(c.members)
	}
	return 4*cap(c.members) + c.local.Size() + c.spelled.Size()
}
