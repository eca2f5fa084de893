package system

import (
	"fmt"
	"slices"

	"livecube/coord"
	"livecube/cubing/calendar"
	"livecube/cubing/cuboid"
	"livecube/cubing/model"
	"livecube/cubing/vector"
	"livecube/segments"
)

// layerNames lists the layers from the newest down.
var layerNames = []string{"head", "sealed", "historical"}

// placed is a segment with events, and where it is.
type placed struct {
	*cuboid.Segment
	layer int // in layerNames
	name  string
	files int
}

func placedSegments(view *segments.View) []placed {
	var all []placed
	for i, piece := range view.Head {
		all = append(all, placed{Segment: &piece.Segment, layer: 0, name: fmt.Sprint("head-", i+1)})
	}
	for _, piece := range view.Sealed {
		all = append(all, placed{Segment: &piece.Segment, layer: 1, name: fmt.Sprint("sealed-", piece.Seq)})
	}
	for i, segment := range view.Historical() {
		all = append(all, placed{Segment: segment, layer: 2, name: view.Entry.Segments[i].ID, files: len(segment.Tables())})
	}
	return slices.DeleteFunc(all, func(p placed) bool { return len(p.Detail) == 0 })
}

func (p placed) bytes() int64 {
	var bytes int64
	for _, table := range p.Tables() {
		bytes += table.Bytes
	}
	return bytes
}

var segmentsTable = table{
	columns: []column{
		{"segment", vector.Text}, {"layer", vector.Text}, {"period", vector.Text}, {"rows", vector.Int8}, {"bytes", vector.Int8},
		{"min_time", vector.Timestamptz}, {"max_time", vector.Timestamptz}, {"files", vector.Int4},
	},
	rows: func(_ Node, view *segments.View, add func(...any)) {
		cube := view.Table.Cube()
		for _, p := range placedSegments(view) {
			var period, first, last any
			if times := p.Times(); cube.Time != model.NoTime {
				first, last = instant(cube, times.First), instant(cube, times.Last)
				for grain := calendar.ByYear; p.files > 0 && grain >= calendar.ByDay && times.Last <= cuboid.Bucket(cube, grain, times.First).Last; grain-- {
					period = grain.String()
				}
			}
			add(p.name, layerNames[p.layer], period, p.Rows(), p.bytes(), first, last, p.files)
		}
	},
}

// instant reads a value of a cube's time column as a timestamptz.
func instant(cube *model.Cube, t int64) int64 {
	switch cube.Columns[cube.Time].Type.Kind {
	case vector.Date:
		return cube.Zone.ToUTC(t * calendar.Day)
	case vector.Timestamp:
		return cube.Zone.ToUTC(t)
	}
	return t
}

var cuboidsTable = table{
	columns: []column{{"cuboid", vector.Text}, {"segments", vector.Int4}, {"cells", vector.Int8}, {"bytes", vector.Int8}},
	rows: func(_ Node, view *segments.View, add func(...any)) {
		type total struct{ segments, cells, bytes int64 }
		cube := view.Table.Cube()
		totals := make([]total, len(cube.Cuboids))
		for _, segment := range view.Segments() {
			for i, table := range segment.Cuboids[:min(len(segment.Cuboids), len(totals))] { // roll-ups follow
				totals[i] = total{totals[i].segments + 1, totals[i].cells + int64(table.Rows), totals[i].bytes + table.Bytes}
			}
		}
		for i, t := range totals {
			add(cube.ShapeName(cube.Cuboids[i]), t.segments, t.cells, t.bytes)
		}
	},
}

var filesTable = table{
	columns: []column{{"content", vector.Text}, {"segment", vector.Text}, {"object", vector.Text}, {"rows", vector.Int8}, {"bytes", vector.Int8}},
	rows: func(_ Node, view *segments.View, add func(...any)) {
		list := func(content string, segment any, files []coord.File) {
			for _, file := range files {
				if file.Shape != nil {
					content = view.Table.Cube().ShapeName(*file.Shape)
				}
				add(content, segment, file.Object, file.Rows, file.Bytes)
			}
		}
		for _, segment := range view.Entry.Segments {
			list("detail", segment.ID, segment.Detail)
			list("", segment.ID, segment.Cuboids)
		}
		list("rejects", nil, view.Entry.Rejects)
		for _, name := range view.Entry.Dictionaries {
			list("ids "+name, nil, view.Catalog.Dictionaries[name].Parts)
		}
	},
}
