package dict

import (
	"math"
	"sync"

	"livecube/cubing/vector"
)

// NoGroup is what a Finder gives for a tuple that has no group.
const NoGroup = math.MaxUint32

// Index is a finished Groups, in which any number of Finders look tuples up.
type Index struct {
	groups *Groups
	// byValue is the same numbering for probes that are not coded as the ids in
	// groups are.
	byValue func() *Groups
}

// Index ends the use of g.
func (g *Groups) Index() *Index {
	return &Index{groups: g, byValue: sync.OnceValue(func() *Groups {
		keys, types := g.Keys(), make([]vector.Type, len(g.coders))
		for k := range keys {
			types[k], keys[k] = g.coders[k].typ, keys[k].Flatten(nil)
		}
		again := NewGroups(types)
		again.Assign(keys, make([]uint32, g.len))
		return again
	})}
}

// Finder looks tuples up for one goroutine.
type Finder struct {
	index   *Index
	readers map[*Dictionary]*Dictionary
}

// NewFinder returns a finder in the index.
func (x *Index) NewFinder() *Finder { return &Finder{index: x, readers: map[*Dictionary]*Dictionary{}} }

// Find sets groups[i] to the group of row i of keys, or to NoGroup.
func (f *Finder) Find(keys []*vector.Vector, groups []uint32, arena *vector.Arena) {
	g := f.index.groups
	clear(groups)
	if len(keys) == 0 {
		return
	}
	if g.len == 0 {
		for i := range groups {
			groups[i] = NoGroup
		}
		return
	}
	for k, v := range keys {
		if c := &g.coders[k]; c.local == nil && (!v.IsIDs() || v.Dict.Shared != c.ids.Shared) {
			g = f.index.byValue()
			break
		}
	}
	codes := make([][]uint32, len(keys))
	for k, v := range keys {
		codes[k] = f.code(&g.coders[k], v, groups, arena)
	}
	if g.wide != nil {
		found := arena.Codes(len(groups))
		f.reader(g.wide).Intern(asBytes(codes, len(groups)), 0, found)
		for i, code := range found {
			if groups[i] |= code - 1; code == absent {
				groups[i] = NoGroup
			}
		}
		return
	}
	for from := 0; from < len(groups); from += groupBlock {
		var words [groupBlock]uint64
		block := groups[from:min(from+groupBlock, len(groups))]
		for i, word := range g.pack(words[:len(block)], codes) {
			if g.direct != nil {
				block[i] |= g.direct[word] - 1
			} else {
				block[i] |= g.slot(word).group - 1
			}
		}
		for k := range codes {
			codes[k] = codes[k][len(block):]
		}
	}
}

// code returns the codes of v's values. One that c lacks gets 0, and its row NoGroup.
func (f *Finder) code(c *coder, v *vector.Vector, groups []uint32, arena *vector.Arena) []uint32 {
	codes := arena.Codes(len(groups))
	if c.local == nil {
		copy(codes, v.Codes)
	} else {
		f.reader(c.local).Intern(v, 0, codes)
	}
	limit := uint32(c.limit())
	for i, code := range codes {
		lacking := -uint32(vector.Bit(code >= limit))
		codes[i], groups[i] = code&^lacking, groups[i]|lacking
	}
	return codes
}

// reader returns a view of d with scratch space of its own, whose Intern gives
// absent for a new value and does not add it.
func (f *Finder) reader(d *Dictionary) *Dictionary {
	if f.readers[d] == nil {
		f.readers[d] = &Dictionary{values: d.values, keys: d.keys, slots: d.slots, readOnly: true}
	}
	return f.readers[d]
}
