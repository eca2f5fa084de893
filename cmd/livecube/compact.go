package main

import (
	"context"
	"os"

	"livecube/serving/api"
)

type compactCommand struct {
	Cube string `arg:"" help:"The cube to compact."`
	serverFlag
	SealOnly bool `help:"Only move the rows in memory to the sealed layer."`
}

func (c *compactCommand) Run() error {
	ctx, server := context.Background(), c.client()
	move := server.Compact
	if c.SealOnly {
		move = server.Seal
	}
	if err := move(ctx, c.Cube); err != nil {
		return err
	}
	table, err := server.Table(ctx, c.Cube)
	if err != nil {
		return err
	}
	layerGrid([]api.Table{table}).print(os.Stdout)
	return nil
}
