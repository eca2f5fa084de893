package coord

// Counts says what became of the records in some offsets. Transaction markers,
// aborted records and gaps left by log compaction count as nothing.
type Counts struct {
	Accepted   int64 `json:"accepted,omitempty"`
	Rejected   int64 `json:"rejected,omitempty"`
	Filtered   int64 `json:"filtered,omitempty"`
	Tombstones int64 `json:"tombstones,omitempty"`
}

// NoEpoch is the leader epoch of a position before which nothing was read.
const NoEpoch = -1

// Position is how far a Kafka partition has been read.
type Position struct {
	// Offset is the next offset to read.
	Offset int64 `json:"offset"`
	// Epoch is the leader epoch of the last record read, by which the broker
	// detects a truncated log.
	Epoch int32 `json:"epoch"`
	// Counts covers everything before Offset.
	Counts
}

// PartitionID names a partition of one incarnation of a topic.
type PartitionID struct{ Topic, Partition int32 }

// Range is the offsets From to To, half open and not empty, of one partition.
type Range struct {
	// Topic is an index in Table.Topics.
	Topic     int32 `json:"topic,omitempty"`
	Partition int32 `json:"partition"`
	From      int64 `json:"from"`
	To        int64 `json:"to"`
	// Epoch is the leader epoch of the last record in the range.
	Epoch int32 `json:"epoch"`
	Counts
}

// ID returns the range's partition.
func (r Range) ID() PartitionID { return PartitionID{r.Topic, r.Partition} }

// Read returns the number of records.
func (c Counts) Read() int64 { return c.Accepted + c.Rejected + c.Filtered + c.Tombstones }

// Plus returns the sum of two counts.
func (c Counts) Plus(more Counts) Counts {
	return Counts{c.Accepted + more.Accepted, c.Rejected + more.Rejected, c.Filtered + more.Filtered, c.Tombstones + more.Tombstones}
}

// After returns the position that follows r, and whether r starts at p.
func (p Position) After(r Range) (Position, bool) {
	return Position{Offset: r.To, Epoch: r.Epoch, Counts: p.Plus(r.Counts)}, r.From == p.Offset && r.To > r.From
}

// JoinRanges returns one range for each partition of ranges, in which those of
// a partition follow on from each other.
func JoinRanges(ranges []Range) []Range {
	var joined []Range
	places := map[PartitionID]int{}
	for _, r := range ranges {
		if i, ok := places[r.ID()]; ok {
			r.From, r.Counts = joined[i].From, joined[i].Plus(r.Counts)
			joined[i] = r
			continue
		}
		places[r.ID()], joined = len(joined), append(joined, r)
	}
	return joined
}
