package coord

import (
	"maps"
	"slices"
	"time"
)

// Topic is an incarnation of a Kafka topic: a stretch of a table's reading in
// which offsets only ever grow, and without holes. An operator's skip or restart
// ends one and starts the next, so an offset within one never changes meaning.
//
// One with no partitions is of a topic that was missing or has been recreated.
// All that such a topic holds came after the cube, and is read.
type Topic struct {
	Name string `json:"name"`
	// ID is Kafka's, if the brokers have told it.
	ID string `json:"id,omitempty"`
	// Partitions says how far the table's history covers each partition.
	Partitions map[int32]Partition `json:"partitions,omitempty"`
	Ended      bool                `json:"ended,omitempty"`
}

// Partition is a Kafka partition's position in history, and who may move it.
type Partition struct {
	Position
	Owner string `json:"owner"`
}

// GapCause says why a partition could not be read on from where it was.
type GapCause string

// The causes of gaps.
const (
	Expired   GapCause = "expired"   // retention removed offsets that had not been read
	Truncated GapCause = "truncated" // Kafka lost offsets that had been read
	Oversized GapCause = "oversized" // a batch is too large to decompress
	Recreated GapCause = "recreated" // the topic is a new one with the old name
)

// Gap records that an operator had a partition go on at the offset To, when its
// next offset was From.
type Gap struct {
	Time      time.Time `json:"time"`
	Topic     string    `json:"topic"`
	Partition int32     `json:"partition"`
	From      int64     `json:"from"`
	To        int64     `json:"to"`
	Cause     GapCause  `json:"cause"`
	Reason    string    `json:"reason"`
}

// Incarnation returns the index in Topics of a topic's present incarnation, or -1.
func (t *Table) Incarnation(topic string) int32 {
	return int32(slices.IndexFunc(t.Topics, func(other Topic) bool { return other.Name == topic && !other.Ended }))
}

// Open returns a partition, if it has started and its incarnation has not ended.
func (t *Table) Open(id PartitionID) (Partition, bool) {
	if id.Topic < 0 || int(id.Topic) >= len(t.Topics) || t.Topics[id.Topic].Ended {
		return Partition{}, false
	}
	partition, started := t.Topics[id.Topic].Partitions[id.Partition]
	return partition, started
}

// Covers reports whether history holds a range. Once true, it stays so.
func (t *Table) Covers(r Range) bool {
	return int(r.Topic) < len(t.Topics) && t.Topics[r.Topic].Partitions[r.Partition].Offset >= r.To
}

// HasStarted reports whether any partition has ever had a position.
func (t *Table) HasStarted() bool {
	return slices.ContainsFunc(t.Topics, func(topic Topic) bool { return len(topic.Partitions) > 0 })
}

// editable returns a copy of topics in which those not ended may be changed.
func editable(topics []Topic) []Topic {
	topics = slices.Clone(topics)
	for i := range topics {
		if !topics[i].Ended {
			topics[i].Partitions = maps.Clone(topics[i].Partitions)
		}
	}
	return topics
}

func (c *Catalog) startPartitions(start *StartPartitions, node string) error {
	table, err := c.edit(start.Table)
	if err != nil {
		return err
	}
	if table.Incarnation(start.Topic) < 0 {
		table.Topics = append(table.Topics, Topic{Name: start.Topic})
	}
	topic := &table.Topics[table.Incarnation(start.Topic)]
	if topic.ID != "" && topic.ID != start.TopicID {
		return conflict("table %q reads the topic %q with id %s, not %s", table.Name, topic.Name, topic.ID, start.TopicID)
	}
	topic.ID = start.TopicID
	for partition, offset := range start.Offsets {
		if topic.Partitions == nil {
			topic.Partitions = map[int32]Partition{}
		}
		if _, started := topic.Partitions[partition]; !started {
			topic.Partitions[partition] = Partition{Position: Position{Offset: offset, Epoch: NoEpoch}, Owner: node}
		}
	}
	return nil
}

// advance moves partitions past ranges, each of which must start where history
// ends and belong to the writer.
func (t *Table) advance(ranges []Range, node string) error {
	for _, r := range ranges {
		partition, _ := t.Open(r.ID())
		if partition.Owner != node {
			return conflict("node %s does not own partition %d of table %q", node, r.Partition, t.Name)
		}
		next, follows := partition.After(r)
		if !follows {
			return conflict("offsets %d to %d of partition %d do not follow on from the history of table %q, which ends at %d",
				r.From, r.To, r.Partition, t.Name, partition.Offset)
		}
		t.Topics[r.Topic].Partitions[r.Partition] = Partition{Position: next, Owner: node}
	}
	return nil
}

func (c *Catalog) pause(pause *Pause) error {
	table, err := c.edit(pause.Table)
	if err == nil {
		table.Paused = pause.Paused
	}
	return err
}

func (c *Catalog) skip(skip *Skip, now time.Time) error {
	table, err := c.edit(skip.Table)
	if err != nil {
		return err
	}
	if skip.Incarnation < 0 || skip.Incarnation != table.Incarnation(skip.Topic) {
		return conflict("the topic %q of table %q has been resumed already", skip.Topic, table.Name)
	}
	old := &table.Topics[skip.Incarnation]
	if !maps.EqualFunc(old.Partitions, skip.Held, func(p Partition, held int64) bool { return p.Offset == held }) {
		return conflict("the history of table %q lacks some of what has been read from the topic %q", table.Name, skip.Topic)
	}
	next := Topic{Name: old.Name, ID: old.ID, Partitions: maps.Clone(old.Partitions)}
	table.Gaps = slices.Clip(table.Gaps)
	for _, gap := range skip.Gaps {
		partition, started := next.Partitions[gap.Partition]
		if !started || partition.Offset != gap.From {
			return conflict("partition %d of the topic %q is not at offset %d", gap.Partition, skip.Topic, gap.From)
		}
		partition.Offset, partition.Epoch = gap.To, NoEpoch
		next.Partitions[gap.Partition] = partition
		gap.Time, gap.Topic = now, skip.Topic
		table.Gaps = append(table.Gaps, gap)
	}
	if skip.Restart {
		next = Topic{Name: old.Name}
	}
	old.Ended = true
	table.Topics = append(table.Topics, next)
	return nil
}
