// Package infer writes a cube file that suits a sample of events. It does no I/O.
//
// A type is chosen only if the value parser takes every sampled value as that
// type, so the sample loads with no rejects.
package infer

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"livecube/cubing/vector"
)

const (
	// MaxBytes ends a sample of large records, as all its values are kept.
	MaxBytes = 64 << 20
	// maxFields bounds the fields that are tracked, since some keys are values.
	maxFields = 20_000
	// maxNesting is how deep fields become columns. What is below stays JSON.
	maxNesting = 8
	// maxNameBytes is the longest key that is taken for a field's name.
	maxNameBytes = 200
)

// Sample gathers the values of each field.
type Sample struct {
	// Respell, if set, rewrites a CSV column's numbers as the value parser reads
	// them, or fails if it is not certain how.
	Respell func(values []string) ([]string, bool)

	limit, records, bytes int
	// bad counts the records that cannot be loaded; firstBad says why one cannot.
	bad      int
	firstBad string
	notes    []string
	// typed says that the records have a schema, so a string may hold any bytes.
	typed bool

	fields []*field // in order of appearance
	byPath map[string]*field
	// flat has the fields of a table's rows; one that cannot be a column is nil.
	flat []*field
}

// field is a place in the records, and what was found there.
type field struct {
	path   []string
	parent *field
	// declared is the type that the sample's own schema gives, if any.
	declared vector.Type

	// values are distinct and not NULL. Row rows[i] has values[codes[i]].
	values      []string
	index       map[string]int32
	rows, codes []int32
	// Which kinds of JSON value it has had, beside numbers and booleans.
	quoted, array, object bool
	// binary says that it has had a string that no column can hold.
	binary bool
	// objects counts the records in which it is an object, and children its keys.
	objects, children int
}

// NewSample returns a sample that is full with so many records.
func NewSample(records int) *Sample { return &Sample{limit: records, byPath: map[string]*field{}} }

// Wanted is how many more records the sample takes.
func (s *Sample) Wanted() int {
	if s.bytes >= MaxBytes {
		return 0
	}
	return max(0, s.limit-s.records-s.bad)
}

// Note adds a remark to the top of the cube file.
func (s *Sample) Note(format string, args ...any) {
	if len(s.notes) < maxNotes {
		s.notes = append(s.notes, fmt.Sprintf(format, args...))
	}
}

// Skip counts a record that cannot be read.
func (s *Sample) Skip(why string) {
	if s.bad++; s.bad == 1 {
		s.firstBad = why
	}
}

func isName(name string) bool {
	return strings.TrimSpace(name) != "" && len(name) <= maxNameBytes && isText(name)
}

func isText(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }

// child returns nil for a key that cannot be a column.
func (s *Sample) child(parent *field, name string) *field {
	var above []string
	key := name
	if parent != nil {
		above = parent.path
		key = parent.key() + "." + name
	}
	f := s.byPath[key]
	if f == nil && isName(name) && len(s.fields) < maxFields {
		f = &field{path: append(slices.Clip(above), name), parent: parent, index: map[string]int32{}}
		s.fields, s.byPath[key] = append(s.fields, f), f
		if parent != nil {
			parent.children++
		}
	}
	return f
}

func (f *field) key() string { return strings.Join(f.path, ".") }

func (f *field) add(row int32, text []byte) {
	code, known := f.index[string(text)]
	if !known {
		code = int32(len(f.values))
		f.values = append(f.values, string(text))
		f.index[f.values[code]], f.binary = code, f.binary || !isText(f.values[code])
	}
	f.forget(row)
	f.rows, f.codes = append(f.rows, row), append(f.codes, code)
}

// forget drops the value of a key that a record has twice.
func (f *field) forget(row int32) {
	if last := len(f.rows) - 1; last >= 0 && f.rows[last] == row {
		f.rows, f.codes = f.rows[:last], f.codes[:last]
	}
}

// Declare gives the type of a field in the sample's own schema. If several
// schemas differ, the values decide.
func (s *Sample) Declare(path []string, t vector.Type) {
	if t.Precision = min(t.Precision, widestDecimal); t.Scale > t.Precision {
		t = vector.Type{}
	}
	s.typed = true
	var f *field
	for _, name := range path[:min(len(path), maxNesting)] {
		if f = s.child(f, name); f == nil {
			return
		}
	}
	if len(path) <= maxNesting && (len(f.values) == 0 || f.declared == t) {
		f.declared = t
	} else {
		f.declared = vector.Type{}
	}
}

// AddJSON adds a record. place names it, should it be bad.
func (s *Sample) AddJSON(record []byte, place func() string) {
	s.bytes += len(record)
	if d := jx.DecodeBytes(record); d.Next() != jx.Object || !jx.Valid(record) || !s.typed && !utf8.Valid(record) {
		s.Skip(place() + " is not a JSON object")
		return
	}
	s.addObject(nil, record)
	s.records++
}

// addObject takes valid JSON, so decoding it cannot fail.
func (s *Sample) addObject(parent *field, object []byte) {
	_ = jx.DecodeBytes(object).ObjBytes(func(d *jx.Decoder, key []byte) error {
		f, kind := s.child(parent, string(key)), d.Next()
		if f == nil {
			return d.Skip()
		}
		if kind == jx.String {
			text, err := d.StrBytes()
			f.quoted = true
			f.add(int32(s.records), text)
			return err
		}
		raw, err := d.Raw()
		switch f.array = f.array || kind == jx.Array; {
		case kind == jx.Null:
			f.forget(int32(s.records))
		case kind != jx.Object:
			f.add(int32(s.records), raw)
		default:
			if f.object, f.objects = true, f.objects+1; len(f.path) < maxNesting {
				s.addObject(f, raw)
			}
		}
		return err
	})
}

// SetHeader names the fields of a table's rows.
func (s *Sample) SetHeader(names []string) {
	uses := map[string]int{}
	for _, name := range names {
		uses[name]++
	}
	s.flat = make([]*field, len(names))
	for i, name := range names {
		if uses[name] == 1 {
			s.flat[i] = s.child(nil, name)
		}
		if s.flat[i] == nil {
			s.Note("Field %d, %s, is left out: its name is empty, too long or used twice.", i+1, example(name))
		}
	}
}

// AddRow adds a table's row, in which nil is NULL.
func (s *Sample) AddRow(cells [][]byte) {
	for i, cell := range cells {
		if s.bytes += len(cell) + 1; s.flat[i] != nil && cell != nil {
			s.flat[i].add(int32(s.records), cell)
		}
	}
	s.records++
}
