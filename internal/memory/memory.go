// Package memory divides one node-wide limit among heads, caches and queries.
package memory

import (
	"sync/atomic"

	"github.com/dustin/go-humanize"

	"livecube/internal/fault"
)

// Budget is a node's memory limit and its shares. What the shares leave is for
// fetch buffers, background jobs and the garbage collector.
type Budget struct {
	Limit   int64
	Cache   int64 // decoded columns
	IDs     *Pool // id dictionaries; the cache gives up what they use
	Heads   *Pool // rows not yet sealed
	Queries *Pool // the working state of all running queries
}

// NewBudget divides limit bytes.
func NewBudget(limit int64) *Budget {
	return &Budget{
		Limit:   limit,
		Cache:   limit * 35 / 100,
		IDs:     &Pool{limit: limit * 25 / 100},
		Heads:   &Pool{limit: limit * 10 / 100},
		Queries: &Pool{limit: limit * 30 / 100},
	}
}

// Pool counts the bytes in use against a share.
type Pool struct {
	limit int64
	used  atomic.Int64
}

// Add records bytes taken, or given back if negative.
func (p *Pool) Add(bytes int64) { p.used.Add(bytes) }

// Used returns the bytes in use.
func (p *Pool) Used() int64 { return p.used.Load() }

// Limit returns the size of the share.
func (p *Pool) Limit() int64 { return p.limit }

// Account is one query's part of a pool. It is safe for concurrent use.
type Account struct {
	pool *Pool
	used atomic.Int64
}

// NewAccount opens an account, which must be closed.
func (p *Pool) NewAccount() *Account { return &Account{pool: p} }

// smallQueryShare is the fraction of a pool that a query may use even when
// others have filled it, so that it is the large one that fails.
const smallQueryShare = 64

// Add records bytes taken, or given back if negative. It fails if the query is
// past its share. A nil Account has no limit.
func (a *Account) Add(bytes int64) error {
	if a == nil || bytes == 0 {
		return nil
	}
	mine, all := a.used.Add(bytes), a.pool.used.Add(bytes)
	if bytes < 0 || all <= a.pool.limit || mine <= a.pool.limit/smallQueryShare {
		return nil
	}
	return fault.New(fault.OutOfMemory, "the query needs more than %s of memory, and all queries together may use %s",
		humanize.IBytes(uint64(mine)), humanize.IBytes(uint64(a.pool.limit))).
		WithHint("Narrow the query, add a cuboid that covers it, or raise --memory.")
}

// Close gives back all that the account holds.
func (a *Account) Close() { a.pool.Add(-a.used.Swap(0)) }

// Meter charges an account for one structure that changes size.
type Meter struct {
	Account *Account
	charged int64
}

// Set records the structure's present size.
func (m *Meter) Set(bytes int) error {
	change := int64(bytes) - m.charged
	m.charged = int64(bytes)
	return m.Account.Add(change)
}

// Release records that the structure is gone.
func (m *Meter) Release() {
	_ = m.Set(0) // giving back cannot fail
}
