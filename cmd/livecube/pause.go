package main

import (
	"context"
	"os"

	"livecube/serving/api"
	"livecube/serving/client"
)

type pauseCommand struct {
	Cube string `arg:"" help:"The cube whose source to pause."`
	serverFlag
}

func (c *pauseCommand) Run() error {
	server := c.client()
	if err := server.Pause(context.Background(), c.Cube); err != nil {
		return err
	}
	return printPartitions(server, c.Cube)
}

type resumeCommand struct {
	Cube string `arg:"" help:"The cube whose source to resume."`
	serverFlag
	SkipGap      bool `help:"Go past offsets that expired, were truncated or cannot be read, and record the gap."`
	RestartTopic bool `help:"Read a recreated topic from its beginning, keep the old one's rows, and record that."`
}

func (c *resumeCommand) Run() error {
	server := c.client()
	if err := server.Resume(context.Background(), c.Cube, api.Resume{SkipGap: c.SkipGap, RestartTopic: c.RestartTopic}); err != nil {
		return err
	}
	return printPartitions(server, c.Cube)
}

func printPartitions(server *client.Client, cube string) error {
	table, err := server.Table(context.Background(), cube)
	if err != nil {
		return err
	}
	if len(table.Partitions) > 0 {
		partitionGrid([]api.Table{table}).print(os.Stdout)
	}
	printProblems(os.Stdout, table)
	return nil
}
