package segments

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"livecube/cubing/cuboid"
	"livecube/internal/fault"
	"livecube/internal/memory"
)

func (r *rig) rejects() (n int, bytes int64) {
	for _, file := range r.Catalog().Tables["sales"].Rejects {
		n, bytes = n+file.Rows, bytes+file.Bytes
	}
	return n, bytes
}

func (r *rig) warnings() string {
	snapshot, err := r.store.Snapshot(r.table)
	r.must(err)
	defer snapshot.Close()
	return fmt.Sprint(snapshot.Views[0].Warnings())
}

func TestRejectsExpireAndTheirCountsStay(t *testing.T) {
	ctx, r := context.Background(), newRig(t, newWorld(0), salesFile+"retention: {rejects: 7d}", Options{})
	for i := range int64(20) {
		r.must(r.stream(0, append(salesOf("2026-06-01", 100+i), sale{amount: i, bad: true})))
		r.must(r.table.Compact(ctx))
	}
	if files := len(r.Catalog().Tables["sales"].Rejects); files >= 4*mergeFanIn {
		t.Errorf("%d files were not merged", files)
	}
	for _, after := range []struct{ days, want int }{{6, 20}, {8, 0}} {
		r.must(r.table.expireRejects(time.Now().Add(time.Duration(after.days) * 24 * time.Hour)))
		if n, _ := r.rejects(); n != after.want || r.position(0).Rejected != 20 {
			t.Errorf("after %d days, %d are held and %d counted", after.days, n, r.position(0).Rejected)
		}
	}
	r.checkNoStrays()
	r.wantTotal(20*100 + 190)
}

func TestAFloodOfRejectsKeepsTheNewest(t *testing.T) {
	r := newRig(t, newWorld(0), salesFile+"retention: {reject_bytes: 20kB}", Options{})
	for i := range int64(50) {
		_, err := r.upload("", []sale{{amount: i, user: rand.Text(), bad: true}})
		r.must(errors.Join(err, r.table.tendHistory(context.Background())))
	}
	held, err := r.readNow()
	r.must(err)
	if n, bytes := r.rejects(); bytes > 20_000 || n < 2 || !held[49].bad || held[0].bad {
		t.Errorf("%d bytes hold %v", bytes, held)
	}
	r.checkNoStrays()
}

func TestAFullDiskStopsIngestUntilThereIsRoom(t *testing.T) {
	ctx, r := context.Background(), newRig(t, newWorld(0), salesFile, Options{SealRows: 2})
	r.table.headJob.start(r.table.life, cubeEvery, r.table.log, &r.store.jobs.Failures, r.table.tendHead)
	r.disk.TestingSetDiskUsage(vfs.DiskUsage{AvailBytes: 1 << 20})
	r.must(r.stream(0, salesOf("2026-06-01", 1, 2, 4, 8)))
	if err := r.stream(0, salesOf("2026-06-01", 16)); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("a full head took more: %v", err)
	}
	if problems := r.table.Problems(); len(problems) != 1 || !strings.Contains(problems[0].Error(), "/sealed has 1.0 MiB free") {
		t.Fatalf("the problems are %v", problems)
	}
	r.wantTotal(15)

	r.disk.TestingSetDiskUsage(vfs.DiskUsage{AvailBytes: 1 << 40})
	for deadline := time.Now().Add(time.Minute); len(r.table.Problems()) > 0; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal(r.table.Problems())
		}
	}
	r.must(errors.Join(r.stream(0, salesOf("2026-06-01", 16)), r.table.Compact(ctx)))
	r.wantTotal(31)
}

func TestFullDictionariesRefuseOnlyNewIDs(t *testing.T) {
	r := newRig(t, newWorld(0), salesFile, Options{Budget: memory.NewBudget(1 << 20)})
	var total, next int64
	send := func() error {
		sales := make([]sale, 100)
		for i := range sales {
			sales[i] = sale{day: "2026-06-01", user: fmt.Sprintf("user-%040d", next+int64(i)), amount: next + int64(i)}
		}
		_, err := r.upload("", sales)
		if err == nil {
			total, next = total+100*next+4950, next+100
		}
		return err
	}
	err := send()
	for err == nil && next < 100_000 {
		err = send()
	}
	pool := r.options.Budget.IDs
	if !fault.Is(err, fault.OutOfMemory) || pool.Used() > 2*pool.Limit() || !strings.Contains(r.warnings(), `"sales.user_id" has`) {
		t.Fatalf("at %d bytes: %v; the warnings are %s", pool.Used(), err, r.warnings())
	}
	r.must(r.stream(0, []sale{{day: "2026-06-01", user: fmt.Sprintf("user-%040d", 7), amount: -1}}))
	r.wantTotal(total - 1)

	r.shutDown()
	r.options.Budget = memory.NewBudget(1 << 30)
	r.must(errors.Join(r.open(), send()))
	if r.wantTotal(total); r.warnings() != "[]" {
		t.Error(r.warnings())
	}
}

func TestTimesOverCenturiesMakeASegmentAYearAndAWarning(t *testing.T) {
	r := newSalesRig(t)
	var sales []sale
	for i := range int64(1200) {
		sales = append(sales, salesOf(fmt.Sprintf("%d-%02d-01", 1950+i/12, 1+i%12), i)...)
	}
	_, err := r.upload("", sales)
	if r.must(err); r.segments() != 100 || !strings.Contains(r.warnings(), "from 1950-01-01 to 2049-12-01") {
		t.Errorf("%d segments; the warnings are %s", r.segments(), r.warnings())
	}
}

func TestACuboidWithACellARowIsReported(t *testing.T) {
	cube := newSalesRig(t).table.Cube()
	for _, c := range []struct{ rows, cells, want int }{{1_000_000, 950_000, 1}, {1_000_000, 500_000, 0}, {1000, 1000, 0}} {
		segment := &cuboid.Segment{Detail: []*cuboid.Table{{Rows: c.rows}}, Cuboids: []*cuboid.Table{{Rows: c.cells}}}
		if got := crowdedCuboids(cube, []*cuboid.Segment{segment}); len(got) != c.want {
			t.Errorf("%+v: %v", c, got)
		}
	}
}
