package segments

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"livecube/coord"
	"livecube/internal/fault"
	"livecube/internal/memory"
)

func newSalesRig(t *testing.T) *rig { return newRig(t, newWorld(0), salesFile, Options{}) }

// failAt makes the nth step of I/O from now suffer a mishap, and tells if it
// came. Once a command is lost so are the rest, as when there is no quorum.
func (r *rig) failAt(n int, m mishap) (came func() bool) {
	r.setDecide(func(step string) mishap {
		if n--; n == -1 || n < 0 && m == lost && step == "command" {
			return m
		}
		return nothing
	})
	return func() bool {
		r.setDecide(nil)
		return n < 0
	}
}

func TestEveryMishapAtEveryStepOfASealAndACompaction(t *testing.T) {
	ctx, sales := context.Background(), salesOf("2026-06-01", 1, 2, 4, 8)
	for m := refused; m < mishaps; m++ {
		for step, came := 0, true; came; step++ {
			t.Run(fmt.Sprintf("mishap %d at %d", m, step), func(t *testing.T) {
				came = false
				r := newSalesRig(t)
				r.must(r.stream(0, sales))
				happened := r.failAt(step, m)
				_, _ = r.table.Compact(ctx), r.clean(time.Minute)
				if came = happened(); r.isDead() {
					r.restart()
					if r.position(0).Offset == 0 {
						r.must(r.stream(0, sales))
					}
				}
				r.wantTotal(15)
				r.must(r.table.Compact(ctx))
				r.checkNoStrays()
				r.restart()
				r.wantTotal(15)
			})
		}
	}
}

func TestAWriterThatPausedBeforeItsCommitIsTurnedDown(t *testing.T) {
	ctx, sales := context.Background(), salesOf("2026-06-01", 1, 2, 4, 8)
	a := newSalesRig(t)
	a.must(a.stream(0, sales))
	var b *rig
	a.meanwhile = func(c coord.Command) {
		if c.Commit != nil && b == nil {
			a.disk = newWorld(0).disk
			b = newRig(t, a.world, salesFile, Options{})
			b.must(b.stream(0, sales))
			b.must(b.table.Compact(ctx))
		}
	}
	if err := a.table.Compact(ctx); !fault.Is(err, fault.Conflict) {
		t.Fatalf("the first writer got %v", err)
	}
	a.wantTotal(15)
	b.wantTotal(15)
	b.checkNoStrays()
}

func TestALateEventCountsAllThroughACompaction(t *testing.T) {
	ctx, r := context.Background(), newSalesRig(t)
	r.must(r.stream(0, append(salesOf("2026-06-01", 1), salesOf("2026-06-02", 2)...)))
	r.must(r.table.Compact(ctx))
	r.must(r.stream(0, append(salesOf("2026-06-03", 4), salesOf("2026-06-01", 8)...)))
	r.meanwhile = func(coord.Command) { r.wantTotal(15) }
	r.must(r.table.Compact(ctx))
	r.checkNoStrays()
	r.wantTotal(15)
}

func TestASegmentThatIsMovedUnreadableOrDamagedGivesAnError(t *testing.T) {
	budget := memory.NewBudget(1 << 30)
	budget.Cache = 0
	r := newRig(t, newWorld(0), salesFile, Options{Budget: budget})
	for i, day := range []string{"2024-01-01", "2025-01-01", "2026-01-01"} {
		_, err := r.upload("", salesOf(day, 1<<i))
		r.must(err)
	}
	victim := r.Catalog().Tables["sales"].Segments[1].Detail[0].Object
	sound, failures := r.objects[victim], 0
	look := func() {
		r.store.history.Cache.Drop(func(string) bool { return true })
		switch held, err := r.readNow(); {
		case err != nil && strings.Contains(err.Error(), victim):
			failures++
		case err != nil || held[2] != salesOf("2025-01-01", 2)[0] || len(held) != 3:
			t.Fatalf("got %v, %v", held, err)
		}
	}
	delete(r.objects, victim)
	look()
	r.objects[victim] = sound
	r.setDecide(func(step string) mishap { return map[string]mishap{"read " + victim: refused}[step] })
	if look(); failures != 2 {
		t.Fatal("a missing or unreadable file went unnoticed")
	}
	r.setDecide(nil)
	for i := range sound {
		sound[i] ^= 0x10
		look()
		sound[i] ^= 0x10
	}
	r.wantTotal(7)
}

func TestIDsSeenAtOnceAndAcrossACrashStayDistinct(t *testing.T) {
	r := newSalesRig(t)
	batch := func(first int64, users ...string) (sales []sale) {
		for i, user := range users {
			sales = append(sales, sale{day: "2026-06-01", user: user, amount: first + int64(i)})
		}
		return sales
	}
	var both sync.WaitGroup
	var errs [2]error
	both.Go(func() { _, errs[0] = r.upload("", batch(10, "u1", "u2")) })
	both.Go(func() { _, errs[1] = r.upload("", batch(20, "u3", "u1")) })
	both.Wait()
	r.must(errors.Join(errs[:]...))
	r.failAt(0, crashAfter)
	if _, err := r.upload("", batch(30, "u4")); err == nil {
		t.Fatal("the upload outlived its process")
	}
	r.restart()
	_, err := r.upload("", batch(30, "u4"))
	r.must(err)
	held, err := r.readNow()
	r.must(err)
	users := map[string]bool{}
	for _, s := range held {
		users[s.user] = true
	}
	if codes := r.Catalog().Dictionaries["sales.user_id"].Len - 1; len(held) != 5 || codes != 4 ||
		!slices.Equal(slices.Sorted(maps.Keys(users)), []string{"u1", "u2", "u3", "u4"}) {
		t.Fatalf("%d codes for %v", codes, held)
	}
}
