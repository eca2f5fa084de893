package kafka

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"livecube/coord"
	"livecube/ingest"
	"livecube/ingest/format"
	"livecube/segments"
)

// run is one or more consecutive records of a partition. It also stands for the
// offsets from from on that had nothing to deliver.
type run struct {
	partition *partition
	from      int64
	records   []*kgo.Record
}

func (r run) end() int64 { return r.records[len(r.records)-1].Offset + 1 }

// task becomes one chunk. It has at most one run of a partition.
type task struct {
	runs    []run
	records int
	bytes   int

	events []format.Record // the records that carry an event
	ranges []coord.Range   // one for each run
	chunk  *segments.Chunk
}

// cutTasks submits the runs as tasks of about equal size.
func cutTasks(runs []run, submit func(*task) error) error {
	total := 0
	for _, r := range runs {
		total += len(r.records)
	}
	tasks := max(1, (total+ingest.TaskRecords-1)/ingest.TaskRecords)
	maxRecords, maxBytes := (total+tasks-1)/tasks, ingest.TaskBytes()
	for len(runs) > 0 {
		t := new(task)
		for len(runs) > 0 && t.records < maxRecords && t.bytes < maxBytes && !t.has(runs[0].partition) {
			if t.take(&runs[0], maxRecords, maxBytes); len(runs[0].records) == 0 {
				runs = runs[1:]
			}
		}
		if err := submit(t); err != nil {
			return err
		}
	}
	return nil
}

func (t *task) has(p *partition) bool {
	return slices.ContainsFunc(t.runs, func(r run) bool { return r.partition == p })
}

// take moves records from the start of r into the task, until that is full.
func (t *task) take(r *run, maxRecords, maxBytes int) {
	n := 0
	for ; n < len(r.records) && t.records < maxRecords && t.bytes < maxBytes; n++ {
		record := r.records[n]
		t.records++
		t.bytes += len(record.Key) + len(record.Value)
		for _, header := range record.Headers {
			t.bytes += len(header.Value)
		}
	}
	taken := run{partition: r.partition, from: r.from, records: r.records[:n]}
	t.runs = append(t.runs, taken)
	r.from, r.records = taken.end(), r.records[n:]
}

var eventLists slicePool[format.Record]

// gather returns the task's events, and counts them as accepted.
func (t *task) gather() []format.Record {
	events := eventLists.get(t.records)
	for _, r := range t.runs {
		counts, before := coord.Counts{}, len(events)
		for _, record := range r.records {
			switch {
			case record.Attrs.IsControl():
			case record.Value == nil:
				counts.Tombstones++
			default:
				events = append(events, format.Record{
					Value: record.Value, Partition: record.Partition, Offset: record.Offset, Envelope: (*envelope)(record),
				})
			}
		}
		counts.Accepted = int64(len(events) - before)
		epoch := r.records[len(r.records)-1].LeaderEpoch
		t.ranges = append(t.ranges, coord.Range{
			Topic: r.partition.id.Topic, Partition: r.partition.id.Partition, From: r.from, To: r.end(), Epoch: epoch, Counts: counts,
		})
	}
	t.events = events
	return events
}

// countLosses takes the events that gave no row out of the accepted ones. The
// rejects are in the order of the runs.
func (t *task) countLosses(rejects []segments.Reject) {
	events := t.events
	for i, r := range t.runs {
		counts := &t.ranges[i].Counts
		for j := range events[:counts.Accepted] {
			if events[j].Filtered {
				counts.Filtered++
			}
		}
		for len(rejects) > 0 && rejects[0].Partition == r.partition.id.Partition && rejects[0].Topic == r.partition.topic.name {
			counts.Rejected, rejects = counts.Rejected+1, rejects[1:]
		}
		events = events[counts.Accepted:]
		counts.Accepted -= counts.Filtered + counts.Rejected
	}
}

// recycle gives back the memory of the records, which the chunk does not share.
func (t *task) recycle() {
	for i, r := range t.runs {
		for _, record := range r.records {
			record.Recycle()
		}
		t.runs[i].records = nil
	}
	clear(t.events)
	eventLists.put(t.events)
	t.events = nil
}

// envelope shows a record as a format.Envelope.
type envelope kgo.Record

func (e *envelope) TopicName() string { return e.Topic }
func (e *envelope) KeyBytes() []byte  { return e.Key }
func (e *envelope) Millis() int64     { return e.Timestamp.UnixMilli() }

func (e *envelope) Header(name string) []byte {
	for _, header := range slices.Backward(e.Headers) {
		if header.Key == name {
			return header.Value
		}
	}
	return nil
}
