package coord

import "testing"

// read commits a range, and returns it.
func (m *machine) read(id string, r Range) Range {
	m.t.Helper()
	m.accept(Command{Commit: &Commit{ID: id, Table: clicks, Ranges: []Range{r}}})
	return r
}

func TestHistoryCoversARangeForGood(t *testing.T) {
	for name, c := range map[string]struct {
		to      int64
		restart bool
	}{"forwards": {to: 20}, "backwards": {to: 6}, "restart": {restart: true}} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			before := m.read("before", Range{From: 5, To: 9, Counts: Counts{Accepted: 4}})
			skip := func(held int64) Command {
				return Command{Skip: &Skip{Table: clicks, Held: map[int32]int64{0: held}, Gaps: []Gap{{From: 9, To: c.to}}, Restart: c.restart}}
			}
			m.refuse("more is held than history has", skip(10))
			m.accept(skip(9))
			m.refuse("a repeat", skip(9))
			m.refuse("an ended incarnation", Command{Commit: &Commit{ID: "late", Table: clicks, Ranges: []Range{{From: 9, To: 10}}}})
			accepted := int64(4)
			if c.restart {
				m.accept(Command{StartPartitions: &StartPartitions{Table: clicks, TopicID: "new", Offsets: map[int32]int64{0: 0}}})
				accepted = 0
			}
			m.refuse("another topic", Command{StartPartitions: &StartPartitions{Table: clicks, TopicID: "other"}})

			after := Range{Topic: 1, From: c.to, To: c.to + 1}
			if table := m.Catalog.Tables["clicks"]; !table.Covers(before) || table.Covers(after) {
				t.Fatalf("after the skip: %s", dump(table))
			}
			m.read("after", after)
			table := m.Catalog.Tables["clicks"]
			if p, _ := table.Open(after.ID()); !table.Covers(before) || !table.Covers(after) || p.Accepted != accepted ||
				len(table.Gaps) != 1 || !table.Gaps[0].Time.Equal(m.now) {
				t.Fatalf("after more was read: %s", dump(table))
			}
		})
	}
}

func TestTopicsHaveTheirOwnOffsets(t *testing.T) {
	m := newMachine(t)
	m.accept(Command{StartPartitions: &StartPartitions{Table: clicks, Topic: "second", TopicID: "u", Offsets: map[int32]int64{0: 0}}})
	ranges := JoinRanges([]Range{{From: 5, To: 6}, {Topic: 1, From: 0, To: 2}, {From: 6, To: 7}})
	m.accept(Command{Commit: &Commit{ID: "both", Table: clicks, Ranges: ranges}})
	if topics := m.Catalog.Tables["clicks"].Topics; topics[0].Partitions[0].Offset != 7 || topics[1].Partitions[0].Offset != 2 {
		t.Error(dump(topics))
	}
}
