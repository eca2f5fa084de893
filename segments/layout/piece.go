package layout

import (
	"time"

	"livecube/coord"
	"livecube/cubing/cuboid"
)

// Piece is a segment of the head or the sealed layer: all that came of some
// Kafka offsets, which may be no events at all. It is immutable.
type Piece struct {
	cuboid.Segment
	Rejects *cuboid.Table // nil if there are none
	Ranges  []coord.Range
	// Born is when its first record was read.
	Born time.Time
	// Seq numbers a table's sealed pieces in order, from 1.
	Seq uint64
}

// Stored lists all of the piece's tables.
func (p *Piece) Stored() []*cuboid.Table {
	tables := p.Tables()
	if p.Rejects != nil {
		tables = append(tables[:len(tables):len(tables)], p.Rejects)
	}
	return tables
}

// Bytes returns the piece's size in its layer.
func (p *Piece) Bytes() int64 {
	var bytes int64
	for _, table := range p.Stored() {
		bytes += table.Bytes
	}
	return bytes
}

// InHistory reports whether a table's history holds the piece. A compaction
// takes whole pieces, so one range tells.
func (p *Piece) InHistory(table *coord.Table) bool {
	return table.Covers(p.Ranges[0])
}
