package format

import (
	"slices"
	"strings"
	"sync/atomic"
	"unicode"

	"livecube/cubing/model"
	"livecube/internal/fault"
)

// nowhere is the place of a column that a file does not have.
const nowhere = -1

// fold drops what varies when people write a name: case, spaces, underscores
// and hyphens.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' || r == '\uFEFF' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

func pathOf(column model.Column) string { return strings.Join(column.Path, ".") }

// locate finds each column of the cube among the names that a file gives its
// own. A column's field is tried before its name, and an exact spelling before
// a loose one; a later try never takes what an earlier one gave away.
func locate(cube *model.Cube, names []string) (places []int, err error) {
	places = slices.Repeat([]int{nowhere}, len(cube.Columns))
	taken := map[int]bool{}
	nameOf, asIs := func(c model.Column) string { return c.Name }, func(s string) string { return s }
	for _, try := range []struct {
		wanted func(model.Column) string
		spell  func(string) string
	}{{pathOf, asIs}, {pathOf, fold}, {nameOf, fold}} {
		free := map[string][]int{}
		for i, name := range names {
			if key := try.spell(name); !taken[i] && key != "" {
				free[key] = append(free[key], i)
			}
		}
		for i, column := range cube.Columns {
			found := free[try.spell(try.wanted(column))]
			if column.Computed != nil || places[i] != nowhere || len(found) == 0 {
				continue
			}
			if places[i], taken[found[0]] = found[0], true; len(found) > 1 && err == nil {
				err = fault.New(fault.AmbiguousColumn, "column %q could be field %d, %.64q, or field %d, %.64q",
					column.Name, found[0]+1, names[found[0]], found[1]+1, names[found[1]]).WithHint("Rename one of them.")
			}
		}
	}
	return places, err
}

// Presence records which columns of a cube a file has shown. It is safe for
// concurrent use.
type Presence struct {
	cube *model.Cube
	seen []atomic.Bool
}

// NewPresence returns the record of a file that has shown no column yet.
func NewPresence(cube *model.Cube) *Presence {
	return &Presence{cube: cube, seen: make([]atomic.Bool, len(cube.Columns))}
}

func presenceOf(cube *model.Cube, places []int) *Presence {
	p := NewPresence(cube)
	for i, place := range places {
		p.seen[i].Store(place != nowhere)
	}
	return p
}

// Check returns a warning for each column that never appeared. It fails if that
// is the time column or all of them, since the file must then be the wrong one.
func (p *Presence) Check() (warnings []string, err error) {
	var absent []string
	read := 0
	for i, column := range p.cube.Columns {
		if column.Computed != nil {
			continue
		}
		if read++; !p.seen[i].Load() {
			absent = append(absent, pathOf(column))
			warnings = append(warnings, describe(column)+" never appears, so it is NULL in every row")
		}
	}
	const hint = "Nothing was loaded. A column that the file calls something else needs a `field` in the cube file."
	switch time := p.cube.Time; {
	case len(absent) == read:
		return nil, fault.New(fault.BadData, "none of the cube's columns appears: %.200s", strings.Join(absent, ", ")).WithHint(hint)
	case time != model.NoTime && p.cube.Columns[time].Computed == nil && !p.seen[time].Load():
		return nil, fault.New(fault.BadData, "the time %s never appears", describe(p.cube.Columns[time])).WithHint(hint)
	}
	return warnings, nil
}

func describe(column model.Column) string {
	if path := pathOf(column); path != column.Name {
		return `column "` + column.Name + `" (the field "` + path + `")`
	}
	return `column "` + column.Name + `"`
}

// JSONDecoder returns a decoder of JSON that reports to p the keys it meets.
func (p *Presence) JSONDecoder() (Decoder, error) {
	rows, err := newBuilder(p.cube)
	if err != nil {
		return nil, err
	}
	d := newJSONDecoder(rows)
	d.keys.met = func(fields []int) {
		for _, in := range rows.inputs {
			if slices.Contains(fields, in.field) {
				p.seen[in.column].Store(true)
			}
		}
	}
	return d, nil
}
