package system

import (
	"cmp"

	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/segments"
)

var sourcesTable = table{
	columns: []column{
		{"topic", vector.Text}, {"partition", vector.Int4}, {"state", vector.Text}, {"next_offset", vector.Int8}, {"lag", vector.Int8},
		{"read", vector.Int8}, {"accepted", vector.Int8}, {"rejected", vector.Int8}, {"filtered", vector.Int8}, {"tombstones", vector.Int8},
		{"problem", vector.Text}, {"hint", vector.Text},
	},
	rows: func(n Node, view *segments.View, add func(...any)) {
		source := n.Source(view.Table)
		if source == nil {
			return
		}
		state := source.State()
		for _, topic := range state.Topics {
			shared := cmp.Or(topic.Problem, state.Problem)
			if len(topic.Partitions) == 0 {
				problem, hint := problemCells(shared)
				add(topic.Name, nil, topic.State, nil, nil, 0, 0, 0, 0, 0, problem, hint)
			}
			for _, p := range topic.Partitions {
				problem, hint := problemCells(cmp.Or(p.Problem, shared))
				add(topic.Name, int(p.Partition), p.State, p.Offset, p.Lag, p.Read(), p.Accepted, p.Rejected, p.Filtered, p.Tombstones, problem, hint)
			}
		}
	},
}

func problemCells(problem *fault.Error) (message, hint any) {
	switch {
	case problem == nil:
		return nil, nil
	case problem.Hint == "":
		return problem.Message, nil
	}
	return problem.Message, problem.Hint
}

var gapsTable = table{
	columns: []column{
		{"topic", vector.Text}, {"partition", vector.Int4}, {"cause", vector.Text}, {"from_offset", vector.Int8}, {"to_offset", vector.Int8},
		{"reason", vector.Text}, {"accepted_at", vector.Timestamptz},
	},
	rows: func(_ Node, view *segments.View, add func(...any)) {
		for _, gap := range view.Entry.Gaps {
			add(gap.Topic, int(gap.Partition), string(gap.Cause), gap.From, gap.To, gap.Reason, gap.Time.UnixMicro())
		}
	},
}
