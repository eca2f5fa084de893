package memory

import (
	"testing"

	"livecube/internal/fault"
)

func TestTheLargeQueryFailsAlone(t *testing.T) {
	pool := NewBudget(1 << 30).Queries
	large, small := Meter{Account: pool.NewAccount()}, Meter{Account: pool.NewAccount()}
	if err := large.Set(int(pool.Limit())); err != nil {
		t.Fatal(err)
	}
	if err := small.Set(1 << 20); err != nil {
		t.Errorf("a small query failed: %v", err)
	}
	if err := large.Set(int(pool.Limit()) + 1); !fault.Is(err, fault.OutOfMemory) {
		t.Errorf("a query past the share got %v", err)
	}
	large.Account.Close()
	small.Release()
	if pool.Used() != 0 {
		t.Errorf("%d bytes were not given back", pool.Used())
	}
}
