package cuboid

import (
	"fmt"
	"slices"
	"strings"

	"livecube/cubing/calendar"
	"livecube/cubing/model"
)

// Use is how much a scan reads of one source.
type Use struct {
	// Shape is nil for detail.
	Shape  *model.Shape
	Rows   int64
	Tables int
}

// Uses sums up the scan's reads by source.
func (s *Scan) Uses() []Use {
	var uses []Use
	var previous *Table
	for _, r := range s.reads {
		shape := r.Table.Shape
		i := slices.IndexFunc(uses, func(u Use) bool {
			return u.Shape == shape || u.Shape != nil && shape != nil && u.Shape.Equal(*shape)
		})
		if i < 0 {
			i, uses = len(uses), append(uses, Use{Shape: shape})
		}
		uses[i].Rows += int64(r.To - r.From)
		if r.Table != previous {
			uses[i].Tables++
		}
		previous = r.Table
	}
	return uses
}

// maxExplained keeps a large lattice from burying the plan.
const maxExplained = 12

// Explain says what the scan reads, and why it does not read the other cuboids,
// the nearest misses first.
func (s *Scan) Explain() []string {
	var lines []string
	unused := slices.Clone(s.cube.Cuboids)
	for _, use := range s.Uses() {
		if use.Shape == nil {
			lines = append(lines, fmt.Sprintf("reads detail: %d rows in %d blocks", use.Rows, use.Tables))
			continue
		}
		lines = append(lines, fmt.Sprintf("reads cuboid %s: %d cells in %d segments", s.cube.ShapeName(*use.Shape), use.Rows, use.Tables))
		unused = slices.DeleteFunc(unused, use.Shape.Equal)
	}
	switch {
	case len(s.reads) == 0:
		lines = append(lines, "reads nothing: no segment has rows in the time range")
	case s.query.DetailOnly:
		return append(lines, "no cuboid can serve: cuboids are switched off")
	case s.cells == nil:
		return append(lines, "no cuboid can serve: the query needs the rows themselves")
	}
	if s.cells == nil {
		return lines
	}
	slices.SortStableFunc(unused, func(a, b model.Shape) int { return len(s.lacking(a)) - len(s.lacking(b)) })
	for _, shape := range unused[:min(len(unused), maxExplained)] {
		lines = append(lines, fmt.Sprintf("not %s: %s", s.cube.ShapeName(shape), s.whyNot(shape)))
	}
	if more := len(unused) - maxExplained; more > 0 {
		lines = append(lines, fmt.Sprintf("nor %d other cuboids", more))
	}
	return lines
}

func (s *Scan) lacking(shape model.Shape) []string {
	var names []string
	for _, id := range s.dimensions {
		if !slices.Contains(shape.By, id) {
			names = append(names, s.cube.Columns[s.cube.ColumnByID(id)].Name)
		}
	}
	return names
}

func (s *Scan) whyNot(shape model.Shape) string {
	if names := s.lacking(shape); len(names) > 0 {
		return "it lacks " + strings.Join(names, ", ") + s.missingMeasures(names)
	}
	switch e := s.tooCoarse[shape.Grain]; {
	case e != nil && shape.Grain == calendar.NoGrain:
		return fmt.Sprintf("it has no time grain, and the query needs %s", e)
	case e != nil:
		return fmt.Sprintf("%s varies within one %s", e, shape.Grain)
	case slices.ContainsFunc(s.reads, func(r read) bool { return r.Table.Shape != nil }):
		return "another cuboid has no more cells"
	}
	return "no segment in the time range has it yet"
}

// missingMeasures names the aggregates that need one of the lacking columns
// because the cube has no such measure.
func (s *Scan) missingMeasures(lacking []string) string {
	var names []string
	for _, f := range s.cells.recipe.feeds {
		needs := func(column int) bool { return slices.Contains(lacking, s.cube.Columns[column].Name) }
		if slices.ContainsFunc(f.value.Columns(), needs) {
			names = append(names, s.query.Aggregates[f.into].String())
		}
	}
	if len(names) == 0 {
		return ""
	}
	return " (the cube has no measure " + strings.Join(slices.Compact(names), ", ") + ")"
}
