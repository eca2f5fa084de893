package segments

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"livecube/coord"
	"livecube/internal/fault"
	"livecube/internal/memory"
)

var schedules = flag.Int("schedules", 1000, "how many schedules TestSimulation runs")

const stepsInASchedule = 48

// TestSimulation takes a table through seeded schedules of work, in which any
// step of I/O may fail or be the process's last, and checks it after each step.
// A seed fixes the work; which of several concurrent writes fails can vary.
func TestSimulation(t *testing.T) {
	for seed := range uint64(*schedules) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			newSimulation(t, seed).run()
		})
	}
}

// simulation is a rig, and what its table ought to hold.
type simulation struct {
	*rig
	choice *rand.Rand
	// topic has the records made so far. Of those, appended are visible, durable
	// must survive a crash, and served have been visible at some time.
	topic                     [2][]sale
	appended, durable, served [2]int
	uploads                   []*sentUpload
	readers                   []reader
	sales                     int64
}

type sentUpload struct {
	key   string
	sales []sale
	// One that is neither present nor absent for certain may be either, but whole.
	present, absent bool
}

// reader holds a snapshot, which must go on giving what it gave at first.
type reader struct {
	snapshot *Snapshot
	held     map[int64]sale
}

func newSimulation(t *testing.T, seed uint64) *simulation {
	options := Options{CompactRows: 8, BlockRows: 16, Budget: memory.NewBudget(1 << 30)}
	if seed%8 == 0 {
		options.Budget.Cache = 0
	}
	return &simulation{rig: newRig(t, newWorld(seed), salesFile, options), choice: rand.New(rand.NewPCG(seed, 2))}
}

func (s *simulation) run() {
	ctx := context.Background()
	steps := []func() error{
		s.streamSome, s.streamSome, s.streamSome, s.streamSome, s.seal, s.seal, s.uploadSome, s.uploadSome, s.repeatUpload,
		func() error { return s.table.tendHead(ctx) },
		func() error { return s.table.tendHistory(ctx) },
		func() error { return s.table.tendHistory(ctx) },
		s.compact, s.cleanUp, s.cleanUp, s.openReader, s.closeReader, s.upheaval,
	}
	s.watch()
	for range stepsInASchedule {
		s.endanger()
		err := steps[s.choice.IntN(len(steps))]()
		if s.setDecide(nil); fault.Is(err, fault.Internal) || fault.Is(err, fault.Corrupt) {
			s.t.Fatal(err)
		}
		if s.isDead() {
			s.recover()
		}
		s.check()
	}

	for len(s.readers) > 0 {
		s.must(s.closeReader())
	}
	s.meanwhile = nil
	s.must(s.Apply(coord.Command{Forget: &coord.Objects{}})) // a delayed command takes effect
	for p := range s.topic {
		s.must(s.streamTo(p, len(s.topic[p])))
	}
	s.must(s.compact())
	s.checkNoStrays()
	s.store.history.Cache.Drop(func(string) bool { return true })
	s.check()
}

// endanger picks how likely each step of I/O is to go wrong, often not at all.
func (s *simulation) endanger() {
	if odds := []int{0, 3, 10, 30}[s.choice.IntN(4)]; odds > 0 {
		// A catalog that has lost its quorum fails every command from then on.
		lasting, down := s.choice.IntN(4) == 0, false
		s.setDecide(func(step string) mishap {
			if lasting && step == "command" {
				if down = down || s.random.IntN(4) == 0; down {
					return lost
				}
			}
			if s.random.IntN(odds) > 0 || step == "disk" && s.random.IntN(2) > 0 {
				return nothing
			}
			return mishap(1 + s.random.IntN(int(mishaps)-1))
		})
	}
}

// watch lets readers come in the middle of other work, on both sides of a commit.
func (s *simulation) watch() {
	s.meanwhile = func(c coord.Command) {
		if c.Commit != nil && s.choice.IntN(6) == 0 {
			_ = s.openReader() // a read may fail
		}
	}
}

// recover starts a new process, which may itself fail or die as it starts.
func (s *simulation) recover() {
	s.readers = nil
	for s.isDead() {
		s.shutDown()
		if s.choice.IntN(4) > 0 {
			s.must(s.open())
			break
		}
		s.endanger()
		err := s.open()
		if s.setDecide(nil); err != nil {
			s.die()
		}
	}
	if s.table == nil || s.table.Positions("topic").Incarnation < 0 {
		s.must(s.define())
	}
	s.watch()
	for p := range s.topic {
		s.appended[p] = int(s.position(int32(p)).Offset)
		if s.appended[p] < s.durable[p] || s.appended[p] < s.served[p] && !s.table.MayHaveServedMore() {
			s.t.Fatalf("partition %d is back at %d, from %d sealed and %d served", p, s.appended[p], s.durable[p], s.served[p])
		}
	}
}

func (s *simulation) invent(n int) []sale {
	sales := make([]sale, n)
	for i := range sales {
		s.sales++
		sales[i] = sale{user: fmt.Sprint("u", s.choice.Int64N(2+s.sales)), amount: s.sales, bad: s.choice.IntN(12) == 0}
		if !sales[i].bad {
			sales[i].day = []string{"2026-06-01", "2026-06-01", "2026-06-01", "2026-06-02", "2026-07-01"}[s.choice.IntN(5)]
		}
	}
	return sales
}

// streamSome cuts its batches anew after a crash, as Kafka would.
func (s *simulation) streamSome() error {
	p := s.choice.IntN(len(s.topic))
	s.topic[p] = append(s.topic[p], s.invent(1+s.choice.IntN(4))...)
	return s.streamTo(p, len(s.topic[p])-s.choice.IntN(2))
}

func (s *simulation) streamTo(p, end int) error {
	if end <= s.appended[p] {
		return nil
	}
	if err := s.stream(int32(p), s.topic[p][s.appended[p]:end]); err != nil {
		return err
	}
	s.appended[p], s.served[p] = end, max(s.served[p], end)
	if s.appended == s.served {
		s.table.Replayed()
	}
	return nil
}

// madeDurable notes the success of a call that promises durability.
func (s *simulation) madeDurable(err error) error {
	if err == nil && !s.isDead() {
		s.durable = s.appended
	}
	return err
}

func (s *simulation) seal() error { return s.madeDurable(s.table.Seal(context.Background())) }

func (s *simulation) compact() error { return s.madeDurable(s.table.Compact(context.Background())) }

func (s *simulation) cleanUp() error {
	if len(s.readers) > 0 {
		return s.clean(time.Millisecond)
	}
	return s.clean(time.Minute)
}

func (s *simulation) uploadSome() error {
	u := &sentUpload{sales: s.invent([]int{1, 2, 3, 3, 3, 20}[s.choice.IntN(6)])}
	if s.choice.IntN(3) > 0 {
		u.key = fmt.Sprint("key", len(s.uploads))
	}
	s.uploads = append(s.uploads, u)
	return s.send(u)
}

// repeatUpload does what a client may: it repeats an upload that has a key, or
// one that it was told had failed.
func (s *simulation) repeatUpload() error {
	for _, i := range s.choice.Perm(len(s.uploads)) {
		if u := s.uploads[i]; u.key != "" || u.absent {
			return s.send(u)
		}
	}
	return nil
}

func (s *simulation) send(u *sentUpload) error {
	u.absent = false
	counts, err := s.upload(u.key, u.sales)
	if err == nil && counts.Read() != int64(len(u.sales)) {
		s.t.Fatalf("an upload of %d got the reply %+v", len(u.sales), counts)
	}
	u.present = u.present || err == nil
	u.absent = err != nil && u.key == "" && !strings.Contains(err.Error(), "may or may not")
	return err
}

// upheaval kills the process, stops it, drops the table, or fills the disk.
func (s *simulation) upheaval() error {
	switch s.choice.IntN(4) {
	case 0:
		s.die()
	case 1:
		_ = s.madeDurable(s.store.Close(context.Background()))
		s.store = nil
		s.die()
	case 2:
		s.drop()
	default:
		disk := s.disk
		disk.TestingSetDiskUsage(vfs.DiskUsage{AvailBytes: 1 << 20, TotalBytes: 1 << 40})
		defer disk.TestingSetDiskUsage(vfs.DiskUsage{AvailBytes: 1 << 40, TotalBytes: 1 << 40})
		_, _ = s.compact(), s.cleanUp()
	}
	return nil
}

// drop drops the table and creates it again, repeating what fails.
func (s *simulation) drop() {
	for old := s.table.ref; s.table != nil && s.table.ref == old; s.findTable() {
		if _ = s.store.Drop(s.table); s.isDead() {
			s.readers = nil
			s.setDecide(nil)
			s.restart()
		}
		s.endanger()
	}
	s.appended, s.durable, s.served, s.uploads = [2]int{}, [2]int{}, [2]int{}, nil
	for s.define() != nil && !s.isDead() {
		s.setDecide(nil)
	}
	s.watch()
}

func (s *simulation) openReader() error {
	snapshot, err := s.store.Snapshot(s.table)
	s.must(err)
	held, err := s.read(snapshot)
	if err != nil {
		snapshot.Close()
		return err
	}
	s.checkHeld(held)
	s.readers = append(s.readers, reader{snapshot, held})
	return nil
}

func (s *simulation) closeReader() error {
	if len(s.readers) == 0 {
		return nil
	}
	s.setDecide(nil)
	first := s.readers[0]
	held, err := s.read(first.snapshot)
	if err != nil || !maps.Equal(held, first.held) {
		s.t.Fatalf("a snapshot had %v, and now has %v: %v", first.held, held, err)
	}
	first.snapshot.Close()
	s.readers = s.readers[1:]
	return nil
}

func (s *simulation) check() {
	held, err := s.readNow()
	s.must(err)
	s.checkHeld(held)
	for p, records := range s.topic {
		want := coord.Position{Offset: int64(s.appended[p])}
		for _, record := range records[:s.appended[p]] {
			if record.bad {
				want.Rejected++
			}
		}
		want.Accepted = want.Offset - want.Rejected
		if got := s.position(int32(p)); got.Offset != want.Offset || got.Counts != want.Counts {
			s.t.Fatalf("partition %d is at %+v, not %+v", p, got, want)
		}
	}
}

// checkHeld requires exactly the appended records and some whole uploads.
func (s *simulation) checkHeld(held map[int64]sale) {
	want := map[int64]sale{}
	expect := func(sales []sale) {
		for _, one := range sales {
			want[one.amount] = one
		}
	}
	for p, records := range s.topic {
		expect(records[:s.appended[p]])
	}
	for _, u := range s.uploads {
		if _, seen := held[u.sales[0].amount]; seen && !u.absent || u.present {
			u.present = true
			expect(u.sales)
		}
	}
	if !maps.Equal(held, want) {
		s.t.Fatalf("the table holds\n%v\nand not\n%v", held, want)
	}
}
