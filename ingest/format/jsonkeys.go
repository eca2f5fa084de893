package format

import (
	"encoding/binary"
	"strings"
)

const (
	// maxLearnedBytes bounds what a decoder remembers about keys, since some
	// producers use values as keys. It is enough for thousands of real fields.
	maxLearnedBytes = 1 << 20
	// memberBytes estimates the memory of a member, apart from its lead.
	memberBytes = 200
	// guesses is how many successors of a member are remembered. It covers runs
	// of optional fields, and a few kinds of event on one topic.
	guesses = 4
)

// keyIndex knows which fields each key of a record stands for. Producers write
// their keys the same way again and again, so each spelling is matched against
// the fields once, and is afterwards recognised by comparing a word or two.
type keyIndex struct {
	exact   map[string][]int // fields by path
	folded  map[string][]int // fields by path in lower case
	parents map[string]bool  // the paths, in lower case, that have fields below them

	root    *level
	learned int // bytes
}

// level is an object that holds fields: the record, or one nested in it.
type level struct {
	prefix  string             // the path to it as the record spells it, and a dot
	members map[string]*member // by lead
	inner   map[string]*level  // by key
	opening member             // predicts the first member

	// Where the level's key last had its value, and in which pass.
	at     int
	seenIn uint64
}

// member is one spelling of a key in a level.
type member struct {
	// lead is the text from the brace or comma before the key to the colon after it.
	lead string
	// words and masks hold the first bytes of lead.
	words, masks [2]uint64
	// next lists the members that have followed this one, the latest first.
	next [guesses]*member

	fields []int // the fields that take its value
	exact  bool  // whether the key spells their path exactly
	inner  *level
}

func newKeyIndex(fields []field) keyIndex {
	x := keyIndex{exact: map[string][]int{}, folded: map[string][]int{}, parents: map[string]bool{}, root: newLevel("")}
	for i, f := range fields {
		lower := strings.ToLower(f.path)
		x.exact[f.path] = []int{i}
		x.folded[lower] = append(x.folded[lower], i)
		for end, c := range lower {
			if c == '.' {
				x.parents[lower[:end]] = true
			}
		}
	}
	return x
}

func newLevel(prefix string) *level {
	return &level{prefix: prefix, members: map[string]*member{}, inner: map[string]*level{}}
}

func (x *keyIndex) forgetIfFull() {
	if x.learned > maxLearnedBytes {
		x.root, x.learned = newLevel(""), 0
	}
}

// learn matches a key against the fields. Predicted leads are not checked
// again, so only a valid one may be remembered.
func (x *keyIndex) learn(in *level, lead, key []byte, valid bool) *member {
	path := in.prefix + string(key)
	lower := strings.ToLower(path)
	m := &member{}
	if m.fields, m.exact = x.exact[path]; !m.exact {
		m.fields = x.folded[lower]
	}
	if x.parents[lower] {
		if m.inner = in.inner[string(key)]; m.inner == nil {
			m.inner = newLevel(path + ".")
			in.inner[string(key)] = m.inner
			x.learned += memberBytes
		}
	}
	if valid && x.learned <= maxLearnedBytes {
		m.setLead(string(lead))
		in.members[m.lead] = m
		x.learned += memberBytes + len(lead)
	}
	return m
}

func (m *member) setLead(lead string) {
	m.lead = lead
	for i := range min(len(lead), 16) {
		m.words[i/8] |= uint64(lead[i]) << (i % 8 * 8)
		m.masks[i/8] |= 0xff << (i % 8 * 8)
	}
}

// predict returns the successor of m with whose lead data starts, or nil.
func (m *member) predict(data []byte) *member {
	var low, high uint64
	if len(data) >= 16 {
		low, high = binary.LittleEndian.Uint64(data), binary.LittleEndian.Uint64(data[8:])
	} else {
		var padded [16]byte // no lead holds a NUL
		copy(padded[:], data)
		low, high = binary.LittleEndian.Uint64(padded[:]), binary.LittleEndian.Uint64(padded[8:])
	}
	for _, next := range &m.next {
		if next == nil {
			break
		}
		if low&next.masks[0] == next.words[0] && high&next.masks[1] == next.words[1] &&
			(len(next.lead) <= 16 || len(next.lead) <= len(data) && string(data[16:len(next.lead)]) == next.lead[16:]) {
			return next
		}
	}
	return nil
}

// expect makes next the first guess for the member after m, if it is remembered.
func (m *member) expect(next *member) {
	if next.lead != "" {
		copy(m.next[1:], m.next[:])
		m.next[0] = next
	}
}
