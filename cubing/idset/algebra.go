package idset

import (
	"context"
	"math/bits"
	"slices"
)

// Op is an operation on two sets. It treats code 0 like any other.
type Op uint8

// The operations. Each is the parts of a Venn diagram that it keeps.
const (
	And    = inBoth
	AndNot = inFirst
	Xor    = inFirst | inSecond
	Or     = inFirst | inSecond | inBoth
)

const (
	inFirst Op = 1 << iota
	inSecond
	inBoth
)

// keeps returns 1 if op keeps a part, and else 0.
func (op Op) keeps(part Op) int { return bit(op&part != 0) }

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// Pairs is a list of pairs of sets. At may be called from several goroutines.
type Pairs struct {
	Len int
	At  func(i int) (a, b Set)
	// Limit is above every code.
	Limit int
}

func (p Pairs) spans() spans {
	return divide(p.Len, func(i int) int { a, b := p.At(i); return a.work() + b.work() })
}

// MaxSize bounds the bytes of the sets that Apply makes.
func (op Op) MaxSize(p Pairs) (size int) {
	for i := range p.Len {
		size += op.maxSize(p.At(i))
	}
	return size
}

func (op Op) maxSize(a, b Set) int {
	switch {
	case op == And:
		return min(a.Size(), b.Size())
	case op == AndNot:
		return a.Size()
	case len(a.Words) > 0 && len(b.Words) > 0:
		return max(a.Size(), b.Size())
	}
	return a.Size() + b.Size()
}

// Apply returns the result for each pair.
func (op Op) Apply(ctx context.Context, p Pairs) (Column, error) {
	return p.spans().build(ctx, p.Limit, func(u *union, from, to int, out *Column) {
		for i := from; i < to; i++ {
			a, b := p.At(i)
			op.appendTo(out, a, b, u)
		}
	})
}

// Lens sets lens[i] to the Len of the result for pair i, or to its Count if
// code 0 is not to be counted. It builds no set.
func (op Op) Lens(ctx context.Context, p Pairs, countNull bool, lens []int64) error {
	return p.spans().each(ctx, p.Limit, func(u *union, _, from, to int) {
		for i := from; i < to; i++ {
			a, b := p.At(i)
			both := overlap(a, b, u)
			n := both * op.keeps(inBoth)
			if op&inFirst != 0 {
				n += a.Len() - both
			}
			if op&inSecond != 0 {
				n += b.Len() - both
			}
			if !countNull && op.keepsNull(a, b) {
				n--
			}
			lens[i] = int64(n)
		}
	})
}

func (op Op) keepsNull(a, b Set) bool {
	parts := [2][2]Op{{0, inSecond}, {inFirst, inBoth}}
	return op&parts[bit(a.HasNull())][bit(b.HasNull())] != 0
}

// overlap counts the codes that are in both a and b.
func overlap(a, b Set, u *union) int {
	a, b = probeFirst(a, b)
	switch {
	case len(a.Words) > 0:
		n := min(len(a.Words), len(b.Words))
		return countCommon(a.Words[:n], b.Words[:n])
	case len(b.Words) > 0:
		return countHits(a.Run, b.Words)
	}
	u.spare = u.appendSieved(u.spare[:0], a.Run, b, true)
	return len(u.spare)
}

// probeFirst puts first the set whose codes are cheaper to seek in the other.
func probeFirst(a, b Set) (Set, Set) {
	if len(b.Words) == 0 && (len(a.Words) > 0 || len(a.Run) > len(b.Run)) {
		return b, a
	}
	return a, b
}

// appendTo appends the result for a and b to c, using u as scratch.
func (op Op) appendTo(c *Column, a, b Set, u *union) {
	if op != AndNot {
		a, b = probeFirst(a, b)
	}
	start := len(c.codes)
	switch {
	case a.isEmpty() && op&inSecond != 0:
		c.Append(b)
	case b.isEmpty() && op&inFirst != 0:
		c.Append(a)
	case len(a.Words) == 0 && op&inSecond == 0:
		c.codes = u.appendSieved(c.codes, a.Run, b, op == And)
		c.endRun(start)
	case op == Or && len(a.Words)+len(b.Words) == 0 && len(a.Run)+len(b.Run) > len(u.words)/4:
		u.addRun(a.Run)
		u.addRun(b.Run)
		u.appendTo(c)
	case len(a.Words) == 0 && len(b.Words) == 0:
		c.codes = op.appendMerged(c.codes, a.Run, b.Run)
		c.endRun(start)
	default:
		c.appendOwned(op.dense(a, b))
	}
}

// dense returns the result as new words. If a is a run, op is symmetric.
func (op Op) dense(a, b Set) []uint64 {
	if op != AndNot && (len(a.Words) == 0 || len(b.Words) > 0 && len(a.Words) < len(b.Words) != (op == And)) {
		a, b = b, a
	}
	words := slices.Clone(a.Words)
	if more := wordsFor(b.limit()) - len(words); more > 0 && op&inSecond != 0 {
		words = append(words, make([]uint64, more)...)
	}
	combine(op, words, b.Words[:min(len(words), len(b.Words))])
	switch run := below(b.Run, 64*len(words)); op {
	case Or:
		setBits(words, run)
	case AndNot:
		for _, code := range run {
			words[code/64] &^= 1 << (code % 64)
		}
	case Xor:
		for _, code := range run {
			words[code/64] ^= 1 << (code % 64)
		}
	}
	return words
}

// below returns the codes of a run that are below limit.
func below(run []uint32, limit int) []uint32 {
	if len(run) == 0 || int(run[len(run)-1]) < limit {
		return run
	}
	n, _ := slices.BinarySearch(run, uint32(limit))
	return run[:n]
}

// appendMerged appends the result for two runs. It has no branch that depends
// on their codes.
func (op Op) appendMerged(dst, a, b []uint32) []uint32 {
	n := len(dst)
	dst = slices.Grow(dst, len(a)+len(b))[:n+len(a)+len(b)]
	i, j := 0, 0
	for i < len(a) && j < len(b) {
		x, y := a[i], b[j]
		fromA, fromB := bit(x <= y), bit(y <= x)
		dst[n] = min(x, y)
		n += int(op) >> ((fromA + 2*fromB - 1) & 3) & 1
		i, j = i+fromA, j+fromB
	}
	dst = append(dst[:n], a[i:][:(len(a)-i)*op.keeps(inFirst)]...)
	return append(dst, b[j:][:(len(b)-j)*op.keeps(inSecond)]...)
}

// appendSieved appends the codes of run that other has, or those that it lacks.
func (u *union) appendSieved(dst, run []uint32, other Set, has bool) []uint32 {
	switch {
	case len(run) == 0:
		return dst
	case len(other.Words) > 0:
		return appendProbed(dst, run, other.Words, has)
	case 2*len(run)*bits.Len(uint(len(other.Run))) < len(other.Run):
		for _, code := range run {
			if other.Contains(code) == has {
				dst = append(dst, code)
			}
		}
		return dst
	}
	// Unlike the steps of a merge, these do not wait for each other.
	setRuns(u.words, [][]uint32{other.Run})
	dst = appendProbed(dst, run, u.words, has)
	u.unset(other.Run)
	return dst
}

func appendProbed(dst, run []uint32, words []uint64, has bool) []uint32 {
	inside, n, flip := below(run, 64*len(words)), len(dst), uint64(bit(!has))
	dst = slices.Grow(dst, len(run))[:n+len(run)]
	for _, code := range inside {
		dst[n] = code
		n += int(words[code/64]>>(code%64)&1 ^ flip)
	}
	if has {
		return dst[:n]
	}
	return append(dst[:n], run[len(inside):]...)
}

func countHits(run []uint32, words []uint64) int {
	n := uint64(0)
	for _, code := range below(run, 64*len(words)) {
		n += words[code/64] >> (code % 64) & 1
	}
	return int(n)
}

// Intersections returns, for each group, the codes common to the sets of c that
// rows[starts[group]:starts[group+1]] names. A group with no sets gets none.
func (c *Column) Intersections(ctx context.Context, rows, starts []uint32) (Column, error) {
	work := func(group int) (work int) {
		for _, row := range rows[starts[group]:starts[group+1]] {
			work += c.At(int(row)).work()
		}
		return work
	}
	return divide(len(starts)-1, work).build(ctx, c.limit, func(u *union, from, to int, out *Column) {
		var steps [2]Column
		for group := from; group < to; group++ {
			var common Set
			for i, row := range rows[starts[group]:starts[group+1]] {
				if i == 0 {
					common = c.At(int(row))
					continue
				}
				step := &steps[i%2]
				*step = Column{offsets: step.offsets[:min(1, len(step.offsets))], codes: step.codes[:0]}
				And.appendTo(step, common, c.At(int(row)), u)
				common = step.At(0)
			}
			out.Append(common)
		}
	})
}
