package schema

import (
	"slices"
	"strings"

	"livecube/cubing/vector"
)

// maxSteps bounds a plan. Unions within unions can multiply the ways to a field;
// real plans have a few steps for each column.
const maxSteps = 100_000

// Style says how a field wants a date or a timestamp.
type Style uint8

// The styles. Other values are written the same way in all.
const (
	// Plain is RFC 3339.
	Plain Style = iota
	// Stored is the number that the record holds.
	Stored
	asJSON
	// EpochSeconds and the next three count from 1970, whatever the writer's unit.
	EpochSeconds
	EpochMillis
	EpochMicros
	EpochNanos
)

// Field is a place in a record that a plan reads.
type Field struct {
	// Path has names and map keys, joined by dots. Each matches exactly, else
	// ignoring case. The empty path is the whole record.
	Path  string
	Style Style
	// Direct is the type in which the field takes direct cells, if it does.
	Direct vector.Type
}

// Plan reads some fields from the records of one writer's schema. It is immutable.
type Plan struct {
	format Format
	id     int
	root   *step
}

// step reads one value.
type step struct {
	*typ
	// onlyText is the one field that takes a string, or -1. It is the usual step.
	onlyText int
	// outputs take the whole value.
	outputs []output
	// inner has a step for each member, or none if no field lies in one.
	inner []*step
	// keys are those under which fields lie in a dictionary.
	keys []key
	// wanted finds the members of a Protobuf message in which fields lie.
	wanted *layout
}

type output struct {
	field  int
	style  Style
	direct vector.Type
}

// key leads from a dictionary to one field.
type key struct {
	name []byte
	*step
}

// want is a field, and what is left of its path.
type want struct {
	output
	rest string
}

// planner counts the steps of a plan.
type planner int

func newPlan(format Format, id int, root *typ, fields []Field) (*Plan, error) {
	wants := make([]want, len(fields))
	for i, f := range fields {
		wants[i] = want{output{i, f.Style, f.Direct}, f.Path}
	}
	var steps planner
	p := &Plan{format: format, id: id, root: steps.plan(root, wants)}
	if steps > maxSteps {
		return nil, unusable("schema %d has more than %d ways to the cube's fields", id, maxSteps)
	}
	return p, nil
}

func (p *planner) plan(t *typ, wants []want) *step {
	s := &step{typ: t, onlyText: -1}
	if *p++; *p > maxSteps || len(wants) == 0 {
		return s
	}
	if t.kind == union || t.kind == wrapper {
		for _, m := range t.members {
			s.inner = append(s.inner, p.plan(m.typ, wants))
		}
		return s
	}
	below := make([][]want, len(t.members))
	for _, w := range wants {
		name, rest, _ := strings.Cut(w.rest, ".")
		if w.rest == "" {
			s.outputs = append(s.outputs, w.output)
		} else if t.kind == dictionary {
			s.keys = append(s.keys, p.keys(t.elem, w)...)
		} else if i := findMember(t, name); i >= 0 {
			below[i] = append(below[i], want{w.output, rest})
		}
	}
	if t.kind == text && len(s.outputs) == 1 {
		s.onlyText = s.outputs[0].field
	}
	if slices.ContainsFunc(below, func(wants []want) bool { return len(wants) > 0 }) {
		for i, m := range t.members {
			s.inner = append(s.inner, p.plan(m.typ, below[i]))
		}
		if t.layout != nil {
			s.wanted = newLayout(t.members, func(i int) bool { return len(below[i]) > 0 })
		}
	}
	return s
}

func findMember(t *typ, name string) int {
	if t.kind != record {
		return -1
	}
	if i := slices.IndexFunc(t.members, func(m *member) bool { return m.name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(t.members, func(m *member) bool { return strings.EqualFold(m.name, name) })
}

// keys splits a path at each dot, as a key may hold dots too.
func (p *planner) keys(elem *typ, w want) []key {
	var keys []key
	for end, c := range w.rest + "." {
		if c == '.' {
			rest := strings.TrimPrefix(w.rest[end:], ".")
			keys = append(keys, key{[]byte(w.rest[:end]), p.plan(elem, []want{{w.output, rest}})})
		}
	}
	return keys
}

// setJSON gives the text written from start on to the fields that a step serves.
func (r *Reader) setJSON(s *step, start int) {
	r.spend(0)
	for _, out := range s.outputs {
		r.cells[out.field] = r.text[start:]
		r.blame(out.field)
	}
}
