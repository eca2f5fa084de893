package segments

import (
	"context"
	"maps"

	"livecube/coord"
	"livecube/internal/fault"
)

// Positions is how far a table has read one incarnation of a topic.
type Positions struct {
	// Incarnation is the Topic of the ranges that follow on. It is -1 until
	// StartPartitions has been called for the topic.
	Incarnation int32
	TopicID     string
	Partitions  map[int32]coord.Position
}

// Positions returns how far each partition of a topic has been appended.
func (t *Table) Positions(topic string) Positions {
	t.mu.Lock()
	defer t.mu.Unlock()
	held := Positions{Incarnation: -1}
	entry, err := t.entry()
	if err != nil {
		return held
	}
	for i, incarnation := range entry.Topics {
		if incarnation.Name != topic {
			continue
		}
		held = Positions{Incarnation: int32(i), TopicID: incarnation.ID, Partitions: map[int32]coord.Position{}}
		ahead := false
		for partition, p := range incarnation.Partitions {
			held.Partitions[partition] = t.appended.at(coord.PartitionID{Topic: int32(i), Partition: partition}, p)
			ahead = ahead || held.Partitions[partition].Offset != p.Offset
		}
		// A skip that seemed to fail may take effect after more was appended. The
		// next incarnation would read that again, so it waits for a restart.
		if ahead {
			break
		}
	}
	return held
}

// appended has the position of each partition that pieces have moved since the
// table was opened. The others are where history is.
type appended map[coord.PartitionID]coord.Position

func (a appended) at(id coord.PartitionID, history coord.Partition) coord.Position {
	if position, moved := a[id]; moved {
		return position
	}
	return history.Position
}

// reach adds up the offsets of all partitions. It is less if any piece is missing.
func (a appended) reach(entry *coord.Table) (sum int64) {
	for i, topic := range entry.Topics {
		for partition, history := range topic.Partitions {
			sum += a.at(coord.PartitionID{Topic: int32(i), Partition: partition}, history).Offset
		}
	}
	return sum
}

// advance moves past ranges of different partitions, if all of them follow on.
func (a appended) advance(entry *coord.Table, ranges []coord.Range) error {
	next := make(appended, len(ranges))
	for _, r := range ranges {
		history, open := entry.Open(r.ID())
		position := a.at(r.ID(), history)
		after, follows := position.After(r)
		if next[r.ID()] = after; !open || !follows {
			return fault.New(fault.Conflict, "offsets %d to %d of partition %d do not follow on from %d", r.From, r.To, r.Partition, position.Offset)
		}
	}
	maps.Copy(a, next)
	return nil
}

// StartPartitions durably records where partitions that have no position start.
// With no offsets, it records that the topic was found missing.
func (t *Table) StartPartitions(_ context.Context, topic, topicID string, offsets map[int32]int64) error {
	start := &coord.StartPartitions{Table: t.ref, Topic: topic, TopicID: topicID, Offsets: offsets}
	return t.store.options.Catalog.Apply(coord.Command{StartPartitions: start})
}

// Paused reports whether an operator has paused the table's source.
func (t *Table) Paused() bool {
	entry, err := t.entry()
	return err == nil && entry.Paused
}

// SetPaused records a pause or its end. It seals the head first, since a paused
// source could not read that again after a crash. Nothing may be appended meanwhile.
func (t *Table) SetPaused(ctx context.Context, paused bool) error {
	if err := t.Seal(ctx); err != nil {
		return err
	}
	return t.store.options.Catalog.Apply(coord.Command{Pause: &coord.Pause{Table: t.ref, Paused: paused}})
}

// Skip puts gaps on record, and starts a topic's next incarnation after them or,
// to restart, with no partitions. It first moves all that is held to history, so
// that no replay can undo it. Nothing may be appended meanwhile.
func (t *Table) Skip(ctx context.Context, topic string, gaps []coord.Gap, restart bool) error {
	ctx, cancel := t.whileAlive(ctx)
	defer cancel()
	if err := t.flush(ctx); err != nil {
		return err
	}
	held := t.Positions(topic)
	skip := &coord.Skip{Table: t.ref, Topic: topic, Incarnation: held.Incarnation, Held: map[int32]int64{}, Gaps: gaps, Restart: restart}
	for partition, position := range held.Partitions {
		skip.Held[partition] = position.Offset
	}
	return t.store.options.Catalog.Apply(coord.Command{Skip: skip})
}
