package system

import (
	"cmp"

	"livecube/cubing/vector"
	"livecube/segments"
)

var sourcesTable = table{
	columns: []column{
		{"topic", vector.Text}, {"partition", vector.Int4}, {"state", vector.Text}, {"next_offset", vector.Int8}, {"lag", vector.Int8},
		{"read", vector.Int8}, {"accepted", vector.Int8}, {"rejected", vector.Int8}, {"tombstones", vector.Int8}, {"problem", vector.Text},
	},
	rows: func(n Node, view *segments.View, add func(...any)) {
		source := n.Source(view.Table)
		if source == nil {
			return
		}
		topic, state := view.Table.Cube().Source.Topic, source.State()
		if len(state.Partitions) == 0 && state.Problem != nil {
			add(topic, nil, "unreachable", nil, nil, 0, 0, 0, 0, state.Problem.Message)
		}
		for _, p := range state.Partitions {
			var problem any
			if cause := cmp.Or(p.Problem, state.Problem); cause != nil {
				problem = cause.Message
			}
			add(topic, int(p.Partition), p.State, p.Offset, p.Lag, p.Accepted+p.Rejected+p.Tombstones, p.Accepted, p.Rejected, p.Tombstones, problem)
		}
	},
}
