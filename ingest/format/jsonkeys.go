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
	// recentBits sizes the table of recent members, for a few hundred keys.
	recentBits = 10
)

// keyIndex knows which fields each key of a record stands for. Producers write
// their keys the same way again and again, so each spelling is matched against
// the fields once, and is afterwards recognised by comparing a word or two.
type keyIndex struct {
	exact   map[string][]int // fields by path
	folded  map[string][]int // fields by path in lower case
	parents map[string]bool  // the paths, in lower case, that have fields below them

	// met, if not nil, is told the fields of each new spelling of a key.
	met func(fields []int)

	root    *level
	learned int // bytes
	// recent holds members by the hash of their first bytes. It finds one whose
	// place in the record has changed.
	recent [1 << recentBits]*member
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
	// lead is the text from the brace or comma before the key up to the value. It
	// is empty if the member is not remembered.
	lead string
	// words and masks hold the first 16 bytes of lead.
	words, masks [2]uint64
	// next is the member that last followed this one.
	next *member

	in     *level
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
		clear(x.recent[:])
	}
}

// learn matches a key against the fields. Predicted leads are not checked
// again, so only a valid one may be remembered.
func (x *keyIndex) learn(in *level, lead, key []byte, valid bool) *member {
	path := in.prefix + string(key)
	lower := strings.ToLower(path)
	m := &member{in: in}
	if m.fields, m.exact = x.exact[path]; !m.exact {
		m.fields = x.folded[lower]
	}
	if x.met != nil {
		x.met(m.fields)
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

// firstWords returns the first 16 bytes of data. No lead holds the NULs that pad
// a shorter one.
func firstWords(data []byte) (low, high uint64) {
	if len(data) < 16 {
		var padded [16]byte
		copy(padded[:], data)
		data = padded[:]
	}
	return binary.LittleEndian.Uint64(data), binary.LittleEndian.Uint64(data[8:])
}

// starts reports whether data, whose first words are given, starts with m's lead.
func (m *member) starts(data []byte, low, high uint64) bool {
	return (low&m.masks[0]^m.words[0])|(high&m.masks[1]^m.words[1]) == 0 &&
		(len(m.lead) <= 16 || len(m.lead) <= len(data) && string(data[:len(m.lead)]) == m.lead)
}

// slot returns the entry of recent for the lead that has these first words.
func (x *keyIndex) slot(in *level, low, high uint64) **member {
	// What follows the first colon is left out, as it may be the value.
	if colon := matching(low, ':'); colon != 0 {
		low, high = low&(colon^(colon-1)), 0
	} else {
		colon = matching(high, ':')
		high &= colon ^ (colon - 1)
	}
	const spread = 0x9e3779b97f4a7c15
	return &x.recent[(low*spread+high+uint64(len(in.prefix)))*spread>>(64-recentBits)]
}
