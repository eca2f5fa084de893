package system

import (
	"cmp"

	"livecube/cubing/model"
	"livecube/internal/fault"
	"livecube/segments"
	"livecube/serving/api"
)

// DescribeCube returns what a definition alone says of a table.
func DescribeCube(cube *model.Cube, definition string) api.Table {
	table := api.Table{Name: cube.Name, Kind: "cube", Definition: definition, Zone: cube.Zone.Name(), Cuboids: []string{}}
	for _, c := range cube.Columns {
		table.Columns = append(table.Columns, api.Column{Name: c.Name, Type: c.Type.String()})
	}
	for _, shape := range cube.Cuboids {
		table.Cuboids = append(table.Cuboids, cube.ShapeName(shape))
	}
	for _, name := range layerNames {
		table.Layers = append(table.Layers, api.Layer{Name: name})
	}
	return table
}

// Describe returns a table's definition and state.
func (n Node) Describe(view *segments.View) api.Table {
	table := DescribeCube(view.Table.Cube(), view.Entry.Definition)
	table.Created = view.Entry.Created
	for _, p := range placedSegments(view) {
		layer := &table.Layers[p.layer]
		layer.Segments, layer.Rows, layer.Bytes = layer.Segments+1, layer.Rows+int64(p.Rows()), layer.Bytes+p.bytes()
		table.Rows += int64(p.Rows())
	}
	for _, rejects := range view.Rejects() {
		table.Rejects += int64(rejects.Rows)
	}
	report := func(problem *fault.Error) {
		if problem != nil {
			table.Problems = append(table.Problems, api.Problem{Message: problem.Message, Hint: problem.Hint})
		}
	}
	for _, err := range view.Table.Problems() {
		problem := fault.From(err)
		problem.Hint = cmp.Or(problem.Hint, "The work is tried again every few seconds. Check the disk under --data.")
		report(problem)
	}
	for _, warning := range view.Warnings() {
		report(warning)
	}
	if source := n.Source(view.Table); source != nil {
		state := source.State()
		for _, problem := range state.Problems() {
			report(problem)
		}
		for _, topic := range state.Topics {
			for _, p := range topic.Partitions {
				table.Partitions = append(table.Partitions, api.Partition{
					Topic: topic.Name, Partition: p.Partition, State: p.State, Offset: p.Offset, Lag: p.Lag,
					Accepted: p.Accepted, Rejected: p.Rejected, Filtered: p.Filtered, Tombstones: p.Tombstones,
				})
			}
		}
	}
	return table
}
