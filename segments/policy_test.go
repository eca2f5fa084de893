package segments

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"livecube/coord"
)

// daily returns some sales for each of the days from 2019 on, in order.
func daily(days, each int) []sale {
	var sales []sale
	for i := range days * each {
		day := time.Date(2019, 1, 1+i/each, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
		sales = append(sales, sale{day: day, user: "u", amount: int64(i + 1)})
	}
	return sales
}

func (r *rig) segments() int { return len(r.Catalog().Tables["sales"].Segments) }

func TestSevenSparseYearsMakeFewFiles(t *testing.T) {
	r, sales := newSalesRig(t), daily(7*365, 1)
	for month := range slices.Chunk(sales, 30) {
		_, err := r.upload("", month)
		r.must(errors.Join(err, r.table.tendHistory(context.Background())))
	}
	r.checkNoStrays()
	if r.segments() != 7 || len(r.objects) > 3*7 {
		t.Errorf("%d segments in %d files", r.segments(), len(r.objects))
	}
	r.wantTotal(int64(len(sales) * (len(sales) + 1) / 2))
}

func TestLateDataIsMergedWithoutRewritingAllEachTime(t *testing.T) {
	ctx, r := context.Background(), newRig(t, newWorld(0), salesFile, Options{BlockRows: 1000})
	_, err := r.upload("", daily(1, 900))
	r.must(errors.Join(err, r.table.Compact(ctx)))
	large := r.Catalog().Tables["sales"].Segments[0]
	for i := range int64(100) {
		_, err := r.upload("", salesOf("2019-01-01", 1000+i))
		if r.must(errors.Join(err, r.table.tendHistory(ctx))); r.segments() > 2*mergeFanIn {
			t.Fatalf("%d segments after %d late events", r.segments(), i+1)
		}
	}
	if !slices.Contains(r.Catalog().Tables["sales"].Segments, large) {
		t.Error("the large segment was rewritten for a few late events")
	}
	if r.must(r.table.Compact(ctx)); r.segments() != 1 {
		t.Errorf("%d segments after a full compaction", r.segments())
	}
}

func TestUploadsInAnyOrderConvergeOnOneLayout(t *testing.T) {
	ctx := context.Background()
	for seed := range uint64(3) {
		// January has too many rows for one period, and so has the year; February has not.
		r, sales := newRig(t, newWorld(0), salesFile, Options{BlockRows: 100}), daily(31+10, 10)
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(sales), func(i, j int) { sales[i], sales[j] = sales[j], sales[i] })
		for some := range slices.Chunk(sales, 20+30*int(seed)) {
			_, err := r.upload("", some)
			r.must(errors.Join(err, r.table.tendHistory(ctx)))
		}
		r.must(r.table.Compact(ctx))
		merges := r.store.jobs.Merges.Load()
		if r.must(r.table.Compact(ctx)); r.segments() != 31+1 || r.store.jobs.Merges.Load() != merges {
			t.Errorf("seed %d: %d segments, and %d more merges", seed, r.segments(), r.store.jobs.Merges.Load()-merges)
		}
		r.wantTotal(410 * 411 / 2)
	}
}

func TestSmallUploadsShareCommits(t *testing.T) {
	const uploads = 20
	r := newSalesRig(t)
	queue := &r.table.uploads
	queue.committing.Lock() // as if a commit were under way
	var all sync.WaitGroup
	var errs [uploads]error
	var replies [uploads]coord.Counts
	for i := range uploads {
		all.Go(func() { replies[i], errs[i] = r.upload("", salesOf("2026-06-01", int64(i+1))) })
	}
	for waiting := 0; waiting < uploads; runtime.Gosched() {
		queue.mu.Lock()
		if queue.waiting != nil {
			waiting = len(queue.waiting.uploads)
		}
		queue.mu.Unlock()
	}
	queue.committing.Unlock()
	all.Wait()
	r.must(errors.Join(errs[:]...))
	if r.segments() != 1 || slices.ContainsFunc(replies[:], func(c coord.Counts) bool { return c.Accepted != 1 }) {
		t.Errorf("%d segments, and the replies %v", r.segments(), replies)
	}
	r.wantTotal(uploads * (uploads + 1) / 2)
}
