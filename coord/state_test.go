package coord

import (
	"encoding/json"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// machine applies commands as node "a" in its present epoch.
type machine struct {
	*State
	t   *testing.T
	now time.Time
}

var clicks = TableRef{Name: "clicks", ID: 1}

func newMachine(t *testing.T) *machine {
	m := &machine{State: NewState(), t: t, now: time.Unix(1e9, 0).UTC()}
	m.accept(Command{Join: &Join{Cluster: "c"}})
	m.accept(Command{CreateTable: &CreateTable{Name: "clicks", Dictionaries: map[string]vector.Kind{"users": vector.Text}}})
	m.accept(Command{StartPartitions: &StartPartitions{Table: clicks, TopicID: "t", Offsets: map[int32]int64{0: 5}}})
	return m
}

func (m *machine) apply(c Command) error {
	if c.Time = m.now; c.Node == "" {
		c.Node, c.Epoch = "a", m.Catalog.Epochs["a"]
	}
	return m.Apply(m.Catalog.Version+1, &c)
}

func (m *machine) accept(c Command) {
	m.t.Helper()
	published := m.Catalog
	before := dump(published)
	if err := m.apply(c); err != nil {
		m.t.Fatal(err)
	}
	if dump(published) != before {
		m.t.Fatal("a published version changed")
	}
}

func (m *machine) refuse(why string, c Command) {
	m.t.Helper()
	before := dump(m.State)
	if err := m.apply(c); err == nil || dump(m.State) != before {
		m.t.Errorf("%s: the command was accepted or changed the state: %v", why, err)
	}
}

func dump(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}

// commit registers a segment's objects, and returns the command that adds it.
func (m *machine) commit(id string, objects ...string) Command {
	m.t.Helper()
	m.accept(Command{Register: &Objects{Names: objects}})
	segment := &Segment{ID: id}
	for _, name := range objects {
		segment.Detail = append(segment.Detail, File{Object: name})
	}
	return Command{Commit: &Commit{ID: id, Table: clicks, Segments: []*Segment{segment}}}
}

func (m *machine) wantRetired(names ...string) {
	m.t.Helper()
	if got := slices.Sorted(maps.Keys(m.Retired)); !slices.Equal(got, names) {
		m.t.Errorf("retired: %v, want %v", got, names)
	}
}

func TestACompactionCountsOnce(t *testing.T) {
	m := newMachine(t)
	first, rival := m.commit("s1", "x"), m.commit("s2", "y")
	first.Commit.Ranges = []Range{{From: 5, To: 9, Counts: Counts{Accepted: 4}}}
	for why, r := range map[string]Range{"gap": {From: 6, To: 9}, "overlap": {From: 4, To: 9}, "unknown partition": {Partition: 1, To: 9}} {
		rival.Commit.Ranges = []Range{r}
		m.refuse(why, rival)
	}
	m.accept(first)
	m.accept(first)
	rival.Commit.Ranges = first.Commit.Ranges
	m.refuse("the range is done", rival)
	m.accept(Command{Abandon: &Objects{Names: []string{"x", "y"}}})
	m.wantRetired("y")
	if table := m.Catalog.Tables["clicks"]; len(table.Segments) != 1 || table.Topics[0].Partitions[0].Offset != 9 || table.Topics[0].Partitions[0].Accepted != 4 {
		t.Errorf("got %s", dump(table))
	}
}

func TestOnlyTheOwnerInItsPresentEpochCommits(t *testing.T) {
	m := newMachine(t)
	paused := m.commit("s1", "x")
	paused.Commit.Ranges = []Range{{From: 5, To: 9}}
	m.accept(Command{Node: "b", Join: &Join{}})
	paused.Node, paused.Epoch = "b", 1
	m.refuse("another node", paused)
	m.accept(Command{Join: &Join{}})
	paused.Node = "a"
	m.refuse("an earlier epoch", paused)
	m.wantRetired("x")
}

func TestARewriteNeedsItsInputs(t *testing.T) {
	m := newMachine(t)
	m.accept(m.commit("s1", "kept", "small"))
	merge, rival := m.commit("s2", "new"), m.commit("s3", "late")
	merge.Commit.Segments[0].Detail = append(merge.Commit.Segments[0].Detail, File{Object: "kept"})
	merge.Commit.OldSegments, rival.Commit.OldSegments = []string{"s1"}, []string{"s1"}
	m.accept(merge)
	m.refuse("its input is gone", rival)
	m.refuse("unregistered", Command{Commit: &Commit{ID: "r", Table: clicks, Rejects: []File{{Object: "stray"}}}})
	m.wantRetired("small")
	m.accept(Command{DropTable: &clicks})
	m.wantRetired("kept", "new", "small")
	m.accept(Command{CreateTable: &CreateTable{Name: "clicks"}})
	m.refuse("a new table of that name", m.commit("s4", "z"))
}

func TestIdempotencyKeysLastADay(t *testing.T) {
	m := newMachine(t)
	upload := func(id string) Command {
		return Command{Commit: &Commit{ID: id, Table: clicks, Receipts: map[string]Counts{"key": {Accepted: 1}}}}
	}
	m.accept(upload("u1"))
	m.now = m.now.Add(ReceiptLife)
	m.refuse("within the day", upload("u2"))
	m.now = m.now.Add(time.Second)
	m.accept(upload("u2"))
}

func TestIDsAreAppendedAtTheEndAndArchivedWhole(t *testing.T) {
	m := newMachine(t)
	add := func(from, count int) Command {
		return Command{AppendIDs: &AppendIDs{Name: "users", ID: 2, Batch: IDBatch{From: from, Count: count}}}
	}
	archive := func(object string, from, rows int) Command {
		m.accept(Command{Register: &Objects{Names: []string{object}}})
		return Command{ArchiveIDs: &ArchiveIDs{Name: "users", ID: 2, From: from, Part: File{Object: object, Rows: rows}}}
	}
	m.accept(add(1, 3))
	m.refuse("stale length", add(1, 2))
	m.accept(add(4, 2))
	m.refuse("half a batch", archive("p0", 1, 4))
	m.accept(archive("p1", 1, 3))
	m.accept(add(6, 1))
	m.refuse("half a part", archive("p2", 2, 4))
	m.accept(archive("p3", 1, 5))
	m.wantRetired("p1")
	if d := m.Catalog.Dictionaries["users"]; d.Len != 7 || d.Archived() != 6 || len(d.Tail) != 1 {
		t.Errorf("got %s", dump(d))
	}
	m.refuse("another kind", Command{CreateTable: &CreateTable{Name: "b", Dictionaries: map[string]vector.Kind{"users": vector.Int8}}})
}

func TestEveryDamagedByteIsNoticed(t *testing.T) {
	entry, _ := Command{AppendIDs: &AppendIDs{Batch: IDBatch{Values: []byte("ids")}}}.encode()
	if c, err := decodeCommand(entry); err != nil || string(c.AppendIDs.Batch.Values) != "ids" {
		t.Fatalf("got %+v, %v", c, err)
	}
	for i := range entry {
		damaged := slices.Clone(entry)
		damaged[i] ^= 0x10
		if _, err := decodeCommand(damaged); !fault.Is(err, fault.Corrupt) {
			t.Fatalf("byte %d: got %v", i, err)
		}
	}
}

func TestTheCatalogSurvivesRestartsAndItsLogShrinks(t *testing.T) {
	dir := t.TempDir()
	open := func() *Raft {
		r, err := Open(t.Context(), dir, "a", slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		return r
	}
	r := open()
	commands := []Command{
		{CreateTable: &CreateTable{Name: "clicks"}},
		{Commit: &Commit{ID: "u", Table: clicks, Receipts: map[string]Counts{"key": {Accepted: 3}}}},
	}
	for i := range 40 {
		commands = append(commands, Command{Forget: &Objects{Names: slices.Repeat([]string{"some/long/object/name"}, 20_000/(1+i*i))}})
	}
	for _, c := range commands {
		if err := r.Apply(c); err != nil {
			t.Fatal(err)
		}
	}
	for _, stop := range []func(*Raft) error{(*Raft).shutDown, (*Raft).Close} { // from the log, then from a snapshot
		if err := stop(r); err != nil {
			t.Fatal(err)
		}
		r = open()
		if counts, _ := r.Receipt(clicks.ID, "key"); counts.Accepted != 3 || r.Catalog().Tables["clicks"] == nil {
			t.Errorf("lost: %s", dump(r.Catalog()))
		}
	}
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(filepath.Join(dir, logName)); err != nil || info.Size() > 1<<20 {
		t.Errorf("the log is still %d bytes: %v", info.Size(), err)
	}
}
