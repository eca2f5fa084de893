package vector

import (
	"context"
	"sync"
)

// Arena lends slices that live until its next Reset, so that a scan works in
// the same few cache lines batch after batch. Their contents are arbitrary.
// A nil Arena allocates on the heap. An Arena serves one goroutine.
type Arena struct {
	ints   slab[int64]
	floats slab[float64]
	codes  slab[uint32]
	bools  slab[bool]
	// counted is what Uncounted has reported since the last Reset.
	counted int
	// work, if not nil, ends when nobody wants what the arena is lent for.
	work context.Context
}

var arenas = sync.Pool{New: func() any { return new(Arena) }}

// BorrowArena returns an arena whose memory may still be in cache.
func BorrowArena() *Arena { return arenas.Get().(*Arena) }

// Return ends the use of a borrowed arena, and of all that it lent.
func (a *Arena) Return() {
	a.Reset()
	a.work = nil
	arenas.Put(a)
}

// Until ties the work done in a to ctx, and returns a. One batch can take
// seconds, if a statement has thousands of expressions.
func (a *Arena) Until(ctx context.Context) *Arena {
	a.work = ctx
	return a
}

// Abandoned returns an error once the context given to Until has ended.
func (a *Arena) Abandoned() error {
	if a == nil || a.work == nil {
		return nil
	}
	return a.work.Err()
}

// Ints lends n int64s.
func (a *Arena) Ints(n int) []int64 {
	if a == nil {
		return make([]int64, n)
	}
	return a.ints.lend(n)
}

// Floats lends n float64s.
func (a *Arena) Floats(n int) []float64 {
	if a == nil {
		return make([]float64, n)
	}
	return a.floats.lend(n)
}

// Codes lends n uint32s, for codes or row numbers.
func (a *Arena) Codes(n int) []uint32 {
	if a == nil {
		return make([]uint32, n)
	}
	return a.codes.lend(n)
}

// Bools lends n bools.
func (a *Arena) Bools(n int) []bool {
	if a == nil {
		return make([]bool, n)
	}
	return a.bools.lend(n)
}

// Reset takes back everything lent.
func (a *Arena) Reset() {
	if a != nil {
		a.ints.used, a.floats.used, a.codes.used, a.bools.used, a.counted = 0, 0, 0, 0, 0
	}
}

// Lent returns about how many bytes are out on loan.
func (a *Arena) Lent() int {
	if a == nil {
		return 0
	}
	return 8*(a.ints.used+a.floats.used) + 4*a.codes.used + a.bools.used
}

// Uncounted returns the part of Lent that it has not returned before.
func (a *Arena) Uncounted() int {
	if a == nil {
		return 0
	}
	before := a.counted
	a.counted = a.Lent()
	return max(0, a.counted-before)
}

type slab[T any] struct {
	memory []T
	used   int
}

// lend never returns nil, which would make a coded vector read as a constant.
func (s *slab[T]) lend(n int) []T {
	if s.used+n > len(s.memory) || s.memory == nil {
		// Earlier loans keep the old memory alive for as long as they need it.
		s.memory, s.used = make([]T, max(n, 2*len(s.memory))), 0
	}
	s.used += n
	return s.memory[s.used-n : s.used : s.used]
}
