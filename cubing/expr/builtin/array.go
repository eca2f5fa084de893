package builtin

import (
	"bytes"
	"slices"

	"livecube/cubing/vector"
)

func init() {
	fnRow("array", anyArray, func(c *call, row int) list {
		for _, arg := range c.args {
			c.addElement(cell{arg, row})
		}
		return list{}
	}, anyElement).variadic().takingNulls().total()
	fn2("array element", anyArray, integer, anyElement, func(c *call, a list, i int64) cell {
		c.gaveNull = i < 1 || i > int64(a.len())
		return a.at(int(i) - 1)
	}).total()
	fn3("array slice", anyArray, integer, integer, anyArray, func(_ *call, a list, from, to int64) list {
		return list{elems: a.elems, lo: a.lo + max(int(from), 1) - 1, hi: a.lo + min(int(to), a.len())}
	}).total()

	fn1("cardinality", anyArray, integer, func(_ *call, a list) int64 { return int64(a.len()) }).total()
	fn1("array_ndims", anyArray, integer, func(c *call, a list) int64 { return c.bound(a, 1, 1) }).total()
	fn2("array_lower", anyArray, integer, integer, func(c *call, a list, dimension int64) int64 { return c.bound(a, dimension, 1) }).total()
	for _, name := range []string{"array_length", "array_upper"} {
		fn2(name, anyArray, integer, integer, func(c *call, a list, dimension int64) int64 { return c.bound(a, dimension, a.len()) }).total()
	}
	for _, name := range []string{"||", "array_cat"} {
		fn2(name, anyArray, anyArray, anyArray, func(c *call, a, b list) list {
			c.gaveNull = a.null && b.null
			a.appendTo(c.out.Elems)
			return b
		}).takingNulls().total()
	}
	for _, name := range []string{"||", "array_append"} {
		fn2(name, anyArray, anyElement, anyArray, func(c *call, a list, x cell) list {
			a.appendTo(c.out.Elems)
			c.addElement(x)
			return list{}
		}).takingNulls().total()
	}
	for _, name := range []string{"||", "array_prepend"} {
		fn2(name, anyElement, anyArray, anyArray, func(c *call, x cell, a list) list { c.addElement(x); return a }).takingNulls().total()
	}
	fn2("@>", anyArray, anyArray, boolean, func(c *call, a, b list) bool { return c.countIn(b, a) == b.len() })
	fn2("<@", anyArray, anyArray, boolean, func(c *call, a, b list) bool { return c.countIn(a, b) == a.len() })
	fn2("&&", anyArray, anyArray, boolean, func(c *call, a, b list) bool { return c.countIn(a, b) > 0 })
	defineArraySearches()

	fn2("array_to_string", anyArray, text, text, func(c *call, a list, separator []byte) []byte { return c.joinList(a, separator, nil) }).zoned()
	fn3("array_to_string", anyArray, text, textOrNull, text, func(c *call, a list, separator []byte, ifNull cell) []byte {
		return c.joinList(a, separator, &ifNull)
	}).takingNulls().zoned().strictIn(0, 1)
	fnRow("string_to_array", textArray, (*call).splitText, text, text).takingNulls().strictIn(0)
	fnRow("string_to_array", textArray, (*call).splitText, text, text, text).takingNulls().strictIn(0)
	fn2("width_bucket", anyElement, anyArray, integer, (*call).thresholdBucket)
}

func defineArraySearches() {
	fn2("array_position", anyArray, anyElement, integer, func(c *call, a list, x cell) int64 {
		i := a.index(x)
		c.gaveNull = i < 0
		return int64(i) + 1
	}).takingNulls().total()
	fn2("array_positions", anyArray, anyElement, lists(vector.Int4), func(c *call, a list, x cell) list {
		for i := range a.len() {
			if a.at(i).compare(x) == 0 {
				c.out.Elems.AppendInt(int64(i) + 1)
			}
		}
		return list{}
	}).takingNulls().strictIn(0).total()
	fn2("array_remove", anyArray, anyElement, anyArray, func(c *call, a list, x cell) list {
		for i := range a.len() {
			if a.at(i).compare(x) != 0 {
				c.addElement(a.at(i))
			}
		}
		return list{}
	}).takingNulls().strictIn(0).total()
	fn3("array_replace", anyArray, anyElement, anyElement, anyArray, func(c *call, a list, old, with cell) list {
		for i := 0; i < a.len() && c.err == nil; i++ {
			if a.at(i).compare(old) == 0 {
				c.addElement(with)
			} else {
				c.addElement(a.at(i))
			}
		}
		return list{}
	}).takingNulls().strictIn(0)
}

// addElement appends to the array that is being built for the current row.
func (c *call) addElement(x cell) {
	if c.affords(weight(c.out) - c.charged) {
		c.out.Elems.AppendFrom(x.Vector, x.row)
	}
}

// addText is addElement for text.
func (c *call) addText(s []byte) {
	if c.affords(weight(c.out) - c.charged) {
		c.out.Elems.AppendText(s)
	}
}

// bound returns a bound of an array's only dimension, or else NULL.
func (c *call) bound(a list, dimension int64, bound int) int64 {
	c.gaveNull = a.len() == 0 || dimension != 1
	return int64(bound)
}

// index returns the first place of x, which may be NULL, or else -1.
func (l list) index(x cell) int {
	for i := range l.len() {
		if l.at(i).compare(x) == 0 {
			return i
		}
	}
	return -1
}

// countIn counts the elements of a that equal one of b.
func (c *call) countIn(a, b list) (n int) {
	if !c.spend(a.len() * b.len()) {
		return 0
	}
	for i := range a.len() {
		n += vector.Bit(!a.at(i).null() && b.index(a.at(i)) >= 0)
	}
	return n
}

func (c *call) joinList(a list, separator []byte, ifNull *cell) []byte {
	var between []byte
	for i := range a.len() {
		x := a.at(i)
		if x.null() && ifNull != nil {
			x = *ifNull
		}
		if !x.null() && c.write(between) {
			c.output(c.buf, x)
			between = separator
		}
	}
	return c.buf
}

func (c *call) splitText(row int) list {
	s, separator := c.text(0, row), c.text(1, row)
	add := func(field []byte) bool {
		if len(c.args) > 2 && !c.args[2].IsNull(row) && bytes.Equal(field, c.text(2, row)) {
			c.out.Elems.AppendNull()
		} else {
			c.addText(field)
		}
		return c.err == nil
	}
	switch {
	case len(s) == 0:
	case c.args[1].IsNull(row):
		bytes.SplitSeq(s, nil)(add)
	case len(separator) == 0:
		add(s)
	default:
		bytes.SplitSeq(s, separator)(add)
	}
	return list{}
}

func (c *call) thresholdBucket(x cell, thresholds list) int64 {
	if nulls := thresholds.elems.Nulls; nulls != nil && slices.Contains(nulls[thresholds.lo:thresholds.hi], true) {
		c.fail(nullNotAllowed, "thresholds array must not contain NULLs")
	}
	low, high := 0, thresholds.len()
	for low < high {
		if middle := (low + high) / 2; x.compare(thresholds.at(middle)) < 0 {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return int64(low)
}
