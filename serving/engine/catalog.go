package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"livecube/cubing/model"
	"livecube/ingest/kafka"
	"livecube/internal/fault"
	"livecube/segments"
	"livecube/serving/api"
	"livecube/serving/plan"
	"livecube/serving/system"
)

// catalog finds a statement's tables, and remembers which they are.
type catalog struct {
	node  system.Node
	cubes []*segments.Table
	// rejects and others say which system tables are read. They show all cubes.
	rejects, others bool
}

func (c *catalog) Cube(name string) (*model.Cube, int64, error) {
	table, err := c.node.Store.Table(name)
	if err != nil {
		return nil, 0, err
	}
	if !slices.Contains(c.cubes, table) {
		c.cubes = append(c.cubes, table)
	}
	return table.Cube(), table.ApproximateRows(), nil
}

func (c *catalog) System(name string) (*plan.VirtualTable, error) {
	c.rejects, c.others = c.rejects || name == system.Rejects, c.others || name != system.Rejects
	return c.node.Table(name)
}

func (c *catalog) index(cube *model.Cube) int {
	return slices.IndexFunc(c.cubes, func(t *segments.Table) bool { return t.Cube() == cube })
}

// await returns when the sources of the tables are as far on as the level
// demands, with what the answer will lack even so. The state of the node can be
// read at any time, unless the level is latest.
func (c *catalog) await(ctx context.Context, level api.Consistency) (behind []api.Behind, err error) {
	if level != "" && level != api.Live && level != api.Latest && level != api.Available {
		return nil, fault.New(fault.InvalidParameter, "consistency is %q, %q or %q, not %q", api.Live, api.Latest, api.Available, level)
	}
	tables := c.cubes
	if c.rejects || c.others && level == api.Latest {
		tables = c.node.Store.Tables()
	}
	for _, table := range tables {
		source := c.node.Source(table)
		if source == nil {
			continue
		}
		switch level {
		case api.Available:
		case api.Latest:
			err = source.WaitLatest(ctx)
		default:
			err = awaitReplay(ctx, source)
		}
		if err != nil {
			return nil, err
		}
		if level == api.Available || source.Stopped() {
			behind = append(behind, missing(table.Cube().Name, source, level == api.Available)...)
		}
	}
	return behind, nil
}

const (
	// replayPatience covers the replay of a head, so that few clients see a 503.
	replayPatience = 2 * time.Second
	replayPoll     = 10 * time.Millisecond
)

func awaitReplay(ctx context.Context, source *kafka.Source) error {
	err := source.Ready()
	for waited := time.Duration(0); err != nil && waited < replayPatience; waited += replayPoll {
		select {
		case <-ctx.Done():
			return err
		case <-time.After(replayPoll):
			err = source.Ready()
		}
	}
	return err
}

// missing lists a source's problems, and if lag is set its unread records too.
func missing(table string, source *kafka.Source, lag bool) []api.Behind {
	var behind []api.Behind
	state := source.State()
	if state.Problem != nil {
		behind = append(behind, api.Behind{Table: table, Reason: state.Problem.Message})
	} else if err := source.Ready(); err != nil {
		behind = append(behind, api.Behind{Table: table, Reason: err.Error()})
	}
	for _, topic := range state.Topics {
		if topic.Problem != nil {
			behind = append(behind, api.Behind{Table: table, Topic: topic.Name, Reason: topic.Problem.Message})
		}
		for _, p := range topic.Partitions {
			item := api.Behind{Table: table, Topic: topic.Name, Partition: &p.Partition, Records: p.Lag}
			switch {
			case p.Problem != nil:
				item.Reason = p.Problem.Message
			case lag && p.Lag > 0:
				item.Reason = fmt.Sprintf("offsets %d to %d have not been read yet", p.Offset, p.End-1)
			default:
				continue
			}
			behind = append(behind, item)
		}
	}
	return behind
}
