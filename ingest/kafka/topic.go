package kafka

import (
	"math"

	"livecube/coord"
	"livecube/internal/fault"
	"livecube/segments"
)

// unrecorded is the incarnation of a topic that the table knows nothing of.
const unrecorded = -1

// topic is guarded by Source.mu, but for its name.
type topic struct {
	name string
	// incarnation and knownID are those of what the table has read.
	incarnation int32
	knownID     string
	partitions  map[int32]*partition

	// found and problem are the outcome of the last survey.
	found   layout
	problem *fault.Error
	// absent says that the topic was missing then, and has never been read.
	absent bool
}

// partition is guarded by Source.mu, but for its topic and id.
type partition struct {
	topic *topic
	id    coord.PartitionID

	// appended is what the table holds.
	appended coord.Position
	// cursor follows the last record that entered the pipeline, whose leader
	// epoch was cursorEpoch.
	cursor      int64
	cursorEpoch int32
	// No offset from voidFrom up to voidTo has a record to deliver.
	voidFrom, voidTo int64

	// end is the last stable offset, and replayTo the first that was heard.
	end, replayTo int64

	assigned bool  // the consumer is fetching it
	stop     *loss // what an operator must accept before it is read again
	problem  *fault.Error
}

// topic returns nil for a name that is not one of the source's.
func (s *Source) topic(name string) *topic {
	for _, t := range s.topics {
		if t.name == name {
			return t
		}
	}
	return nil
}

func (s *Source) partitionsLocked(yield func(*partition) bool) {
	for _, t := range s.topics {
		for _, p := range t.partitions {
			if !yield(p) {
				return
			}
		}
	}
}

// adopt takes over the table's partitions that the topic lacks.
func (t *topic) adopt(held segments.Positions) {
	t.incarnation, t.knownID = held.Incarnation, held.TopicID
	for id, at := range held.Partitions {
		if t.partitions[id] == nil {
			t.partitions[id] = &partition{
				topic: t, id: coord.PartitionID{Topic: held.Incarnation, Partition: id},
				appended: at, cursor: at.Offset, cursorEpoch: at.Epoch, end: at.Offset, replayTo: math.MaxInt64,
			}
		}
	}
}

// rewind goes back to what the table holds, for a new consumer. A stop that has
// been reached lasts as long as its incarnation; any other will be met again.
func (t *topic) rewind(held segments.Positions) {
	if held.Incarnation != t.incarnation {
		clear(t.partitions)
	}
	for id, p := range t.partitions {
		if p.appended = held.Partitions[id]; !p.isAtStop() {
			p.stop, p.problem = nil, nil
		}
		p.cursor, p.cursorEpoch, p.assigned = p.appended.Offset, p.appended.Epoch, false
	}
	t.adopt(held)
}

// isAtStop reports whether the partition is stopped, and nothing before the stop
// that could be read again is missing from the table.
func (p *partition) isAtStop() bool {
	return p.stop != nil && (p.appended.Offset == p.cursor || p.stop.cause == coord.Recreated)
}

// reached is the offset before which the table lacks nothing.
func (p *partition) reached() int64 {
	if p.appended.Offset >= p.voidFrom {
		return max(p.appended.Offset, p.voidTo)
	}
	return p.appended.Offset
}

func (p *partition) lag() int64 { return max(0, p.end-p.reached()) }
