package coord

// Counts says what became of the records in some offsets. Transaction markers,
// aborted records and gaps left by log compaction count as nothing.
type Counts struct {
	Accepted   int64 `json:"accepted,omitempty"`
	Rejected   int64 `json:"rejected,omitempty"`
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

// Range is the offsets From to To, half open and not empty, of one partition.
type Range struct {
	Partition int32 `json:"partition"`
	From      int64 `json:"from"`
	To        int64 `json:"to"`
	// Epoch is the leader epoch of the last record in the range.
	Epoch int32 `json:"epoch"`
	Counts
}
