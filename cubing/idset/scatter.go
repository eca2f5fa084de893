package idset

import "livecube/internal/radix"

// Ordering is a column of codes sorted once, from which the sets of any
// grouping of its rows come out sorted.
type Ordering struct {
	rows  []uint32
	codes []uint32 // of rows, ascending
}

// NewOrdering sorts a column of codes.
func NewOrdering(codes []uint32) *Ordering {
	o := &Ordering{rows: radix.Order(codes), codes: make([]uint32, len(codes))}
	for i, row := range o.rows {
		o.codes[i] = codes[row]
	}
	return o
}

// Scatter returns, for each of n groups, the set of codes of the rows that
// groups assigns to it.
func (o *Ordering) Scatter(groups []uint32, n int) Column {
	starts := make([]uint32, n+1)
	for _, group := range groups {
		starts[group]++
	}
	radix.Starts(starts)

	// A repeated code follows itself in its group. It is written again but the
	// cursor stays, which costs less than a branch that cannot be predicted.
	type cursor struct{ next, last uint32 }
	cursors := make([]cursor, n)
	for group := range cursors {
		cursors[group] = cursor{next: starts[group], last: bitmapMark}
	}
	spread := make([]uint32, len(groups))
	for i, row := range o.rows {
		c, code := &cursors[groups[row]], o.codes[i]
		next := c.next
		spread[next] = code
		if code != c.last {
			next++
		}
		*c = cursor{next: next, last: code}
	}

	// Closing the gaps in place never overtakes the runs still to be moved.
	column := Column{offsets: append(make([]uint32, 0, n+1), 0), codes: spread[:0]}
	for group, c := range cursors {
		start := len(column.codes)
		column.codes = append(column.codes, spread[starts[group]:c.next]...)
		column.endRun(start)
	}
	column.Trim()
	return column
}
