package infer

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"livecube/cubing/vector"
)

const (
	// maxColumns keeps the file readable, and well within its limit.
	maxColumns = 300
	// maxKeysBytes bounds the paths of all columns, for the same reason.
	maxKeysBytes = 24 << 10
	// An object with more keys than mapKeys, each of them rare, is a map.
	mapKeys = 50
	// maxColumnName leaves room for a suffix in PostgreSQL's 63 bytes.
	maxColumnName = 58
)

// column is a field, and what is made of it.
type column struct {
	*field
	name string
	// words are those of the field's name, in lower case.
	words []string

	typ    vector.Type
	format string
	// remark explains the type, where that needs it.
	remark string
	// eventTime says that every value could be an event's time.
	eventTime bool
	// unreadTime marks times that stay text.
	unreadTime bool
	// fromKafka marks the record's own timestamp.
	fromKafka bool
	role      role
}

// columns returns the fields that become columns, named and typed.
func (s *Sample) columns() []*column {
	fields := s.fields
	if s.flat == nil {
		fields = mergeSpellings(s.leaves())
	}
	var columns []*column
	for _, f := range s.commonest(fields) {
		if f.binary {
			s.Note("The field %s is left out: it holds bytes that are not text.", example(f.key()))
			continue
		}
		c := &column{field: f, words: wordsOf(f.path[len(f.path)-1])}
		s.chooseType(c)
		columns = append(columns, c)
	}
	nameColumns(columns)
	return columns
}

// leaves leaves out the objects whose fields stand for them, and the keys of maps.
func (s *Sample) leaves() (leaves []*field) {
	uses := map[*field]int{}
	for _, f := range s.fields {
		uses[f.parent] += len(f.rows) + f.objects
	}
	whole := map[*field]bool{}
	for _, f := range s.fields {
		if whole[f] = whole[f.parent]; whole[f] {
			continue
		}
		whole[f] = f.children > mapKeys && uses[f] < f.children*f.objects/10
		if whole[f] || f.children == 0 || len(f.values) > 0 {
			leaves = append(leaves, f)
		}
	}
	return leaves
}

// mergeSpellings joins the fields that differ only in case and never come
// together, as one column reads them all.
func mergeSpellings(fields []*field) (merged []*field) {
	spellings := map[string][]*field{}
	for _, f := range fields {
		lower := strings.ToLower(f.key())
		spellings[lower] = append(spellings[lower], f)
	}
	for _, f := range fields {
		switch all := spellings[strings.ToLower(f.key())]; {
		case len(all) == 1:
			merged = append(merged, f)
		case all[0] == f:
			merged = append(merged, joinFields(all)...)
		}
	}
	return merged
}

func joinFields(all []*field) []*field {
	joined, seen := &field{path: all[0].path, index: map[string]int32{}}, map[int32]bool{}
	for _, f := range all {
		for i, row := range f.rows {
			if seen[row] {
				return all
			}
			seen[row] = true
			joined.add(row, []byte(f.values[f.codes[i]]))
		}
		joined.quoted, joined.array, joined.object = joined.quoted || f.quoted, joined.array || f.array, joined.object || f.object
	}
	return []*field{joined}
}

// commonest keeps as many fields as fit, in their order.
func (s *Sample) commonest(fields []*field) []*field {
	ranked := slices.SortedStableFunc(slices.Values(fields), func(a, b *field) int {
		return cmp.Compare(len(b.rows)+b.objects, len(a.rows)+a.objects)
	})
	kept, size := map[*field]bool{}, 0
	for _, f := range ranked[:min(len(ranked), maxColumns)] {
		if size += len(strconv.Quote(f.key())); size <= maxKeysBytes {
			kept[f] = true
		}
	}
	if len(kept) < len(fields) {
		s.Note("Only the commonest %d of %d fields are listed.", len(kept), len(fields))
	}
	return slices.DeleteFunc(slices.Clone(fields), func(f *field) bool { return !kept[f] })
}

var (
	identifier = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)
	wordBreak  = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
)

// wordsOf splits userId, user_id and "User ID" alike.
func wordsOf(name string) []string {
	spaced := strings.ToLower(wordBreak.ReplaceAllString(name, "$1 $2"))
	return strings.FieldsFunc(spaced, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// nameColumns lets a field keep its name if SQL can spell it, and gives the rest
// names of words and underscores.
func nameColumns(columns []*column) {
	var taken []string
	take := func(c *column, name string) bool {
		if slices.ContainsFunc(taken, func(other string) bool { return strings.EqualFold(name, other) }) {
			return false
		}
		c.name, taken = name, append(taken, name)
		return true
	}
	for _, c := range columns {
		if name := c.key(); identifier.MatchString(name) && len(name) <= maxColumnName {
			take(c, name)
		}
	}
	for _, c := range columns {
		base := joinWords(wordsOf(c.key()), "field")
		for n, name := 2, base; c.name == "" && !take(c, name); n++ {
			name = base + "_" + strconv.Itoa(n)
		}
	}
}

// joinWords makes a name, which starts with prefix if the words give it no letter
// to start with.
func joinWords(words []string, prefix string) string {
	name := strings.Join(words, "_")
	if !identifier.MatchString(name) {
		name = strings.TrimSuffix(prefix+"_"+name, "_")
	}
	return strings.ToValidUTF8(name[:min(len(name), maxColumnName)], "")
}

// vocabulary is a set of words that hint at a field's meaning.
type vocabulary []string

func words(list string) vocabulary { return strings.Fields(list) }

// has reports whether a column's name has one of the words.
func (c *column) has(v vocabulary) bool {
	return slices.ContainsFunc(c.words, func(word string) bool { return slices.Contains(v, word) })
}

// endsIn looks only at the last word, which says what a thing is.
func (c *column) endsIn(v vocabulary) bool {
	return len(c.words) > 0 && slices.Contains(v, c.words[len(c.words)-1])
}
