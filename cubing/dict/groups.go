package dict

import (
	"encoding/binary"
	"math/bits"

	"livecube/cubing/vector"
)

// Groups numbers the distinct tuples of some key columns from 0, in the order
// in which they first appear. NULL is a value like any other. With no keys
// there is always exactly one group.
//
// Each value is coded first. A tuple's codes, side by side in one word, then
// index a table directly if they are few bits, and are hashed if not. Tuples of
// more than 64 bits are hashed as bytes.
type Groups struct {
	coders []coder
	widths []int // bits that each key has in a word
	len    int
	rows   int // rows seen, which earn a larger direct table

	// One of these is in use. The tables hold group+1, and 0 where empty.
	direct []uint32
	hashed []hashedGroup
	wide   *Dictionary

	codes   [][]uint32 // of the block in hand, by key
	scratch []uint32
	words   []uint64
}

type hashedGroup struct {
	word  uint64
	group uint32
}

const (
	// groupBlock rows of codes stay in the first-level cache between passes.
	groupBlock = 1024
	// A direct table may have directSlotsPerRow slots for each row seen, up to
	// maxDirectBits, and minDirectBits in any case.
	minDirectBits     = 12
	maxDirectBits     = 24
	directSlotsPerRow = 8
)

// NewGroups returns an empty numbering of tuples of the given types.
func NewGroups(keys []vector.Type) *Groups {
	g := &Groups{coders: make([]coder, len(keys)), widths: make([]int, len(keys)), codes: make([][]uint32, len(keys))}
	for i, t := range keys {
		if g.coders[i].typ = t; len(keys) > 1 && t.HasSpellings() {
			g.coders[i].spelled = vector.New(t, 0)
		}
	}
	if len(keys) == 0 {
		g.len = 1
	}
	return g
}

// Len returns the number of groups.
func (g *Groups) Len() int { return g.len }

// Keys returns the key columns, with one row for each group.
func (g *Groups) Keys() []*vector.Vector {
	keys := make([]*vector.Vector, len(g.coders))
	for i := range g.coders {
		keys[i] = g.coders[i].values()
	}
	return keys
}

// Size estimates the bytes that g holds.
func (g *Groups) Size() int {
	size := 4*len(g.direct) + 16*len(g.hashed)
	if g.wide != nil {
		size += g.wide.Size()
	}
	for i := range g.coders {
		size += g.coders[i].size()
	}
	return size
}

// Assign sets groups[i] to the group of row i of keys.
func (g *Groups) Assign(keys []*vector.Vector, groups []uint32) {
	if len(keys) == 0 {
		clear(groups)
		return
	}
	g.rows += len(groups)
	if n := min(groupBlock, len(groups)); len(g.words) < n {
		g.words, g.scratch = make([]uint64, n), make([]uint32, n*len(keys))
	}
	for from := 0; from < len(groups); from += groupBlock {
		block := groups[from:min(from+groupBlock, len(groups))]
		g.code(keys, from, len(block))
		switch {
		case g.direct != nil:
			g.assignDirect(g.pack(g.words[:len(block)], g.codes), block)
		case g.hashed != nil:
			g.assignHashed(g.pack(g.words[:len(block)], g.codes), block)
		default:
			g.assignWide(block)
		}
	}
}

// code fills g.codes, and rebuilds the table if they no longer suit it.
func (g *Groups) code(keys []*vector.Vector, from, n int) {
	stale, total := g.len == 0, 0
	for k := range g.coders {
		codes, renumbered := g.coders[k].code(keys[k], from, g.scratch[k*n:(k+1)*n])
		width := bits.Len(uint(g.coders[k].limit() - 1))
		stale = stale || renumbered || width != g.widths[k] && g.wide == nil
		g.codes[k], g.widths[k] = codes, width
		total += width
	}
	direct := total <= minDirectBits || total <= maxDirectBits && 1<<total <= g.rows*directSlotsPerRow
	if stale || direct && g.direct == nil || g.hashed != nil && 2*(g.len+n) > len(g.hashed) {
		g.rebuild(total, direct, n)
	}
}

// rebuild makes a table of the groups so far, with room for more.
func (g *Groups) rebuild(totalBits int, direct bool, more int) {
	members := make([][]uint32, len(g.coders))
	for k := range members {
		members[k] = g.coders[k].members
	}
	g.direct, g.hashed, g.wide = nil, nil, nil
	switch {
	case direct:
		g.direct = make([]uint32, 1<<totalBits)
		for group, word := range g.pack(make([]uint64, g.len), members) {
			g.direct[word] = uint32(group) + 1
		}
	case totalBits <= 64:
		g.hashed = make([]hashedGroup, 2<<bits.Len(uint(g.len+more)))
		for group, word := range g.pack(make([]uint64, g.len), members) {
			*g.slot(word) = hashedGroup{word: word, group: uint32(group) + 1}
		}
	default:
		g.wide = New(vector.Text.Type())
		g.wide.Intern(asBytes(members, g.len), 0, make([]uint32, g.len))
	}
}

// pack lays each row's codes side by side in a word.
func (g *Groups) pack(words []uint64, codes [][]uint32) []uint64 {
	for i, code := range codes[0][:len(words)] {
		words[i] = uint64(code)
	}
	for k := 1; k < len(codes); k++ {
		width := g.widths[k] & 63
		for i, code := range codes[k][:len(words)] {
			words[i] = words[i]<<width | uint64(code)
		}
	}
	return words
}

// add makes a group of one row of the block in hand, and returns its number+1.
func (g *Groups) add(row int) uint32 {
	for k := range g.coders {
		g.coders[k].add(row, g.codes[k][row])
	}
	g.len++
	return uint32(g.len)
}

func (g *Groups) assignDirect(words []uint64, groups []uint32) {
	table := g.direct
	groups = groups[:len(words)]
	for i, word := range words {
		group := table[word]
		if group == 0 {
			group = g.add(i)
			table[word] = group
		}
		groups[i] = group - 1
	}
}

func (g *Groups) assignHashed(words []uint64, groups []uint32) {
	for i, word := range words {
		slot := g.slot(word)
		if slot.group == 0 {
			*slot = hashedGroup{word: word, group: g.add(i)}
		}
		groups[i] = slot.group - 1
	}
}

// slot returns the slot that holds word, or the empty one where it would go.
func (g *Groups) slot(word uint64) *hashedGroup {
	mask := len(g.hashed) - 1
	for i := int(hashInt(int64(word))); ; i++ {
		if slot := &g.hashed[i&mask]; slot.word == word || slot.group == 0 {
			return slot
		}
	}
}

func (g *Groups) assignWide(groups []uint32) {
	g.wide.Intern(asBytes(g.codes, len(groups)), 0, groups)
	for i, code := range groups {
		if int(code) > g.len {
			g.add(i)
		}
		groups[i] = code - 1
	}
}

func asBytes(codes [][]uint32, rows int) *vector.Vector {
	tuples := vector.New(vector.Text.Type(), rows)
	for i := range rows {
		for _, column := range codes {
			tuples.Bytes = binary.AppendUvarint(tuples.Bytes, uint64(column[i]))
		}
		tuples.EndText()
	}
	return tuples
}
