package main

import (
	"log/slog"
	"os"

	"livecube/loadtest/demo"
)

type demoCommand struct {
	Listen   string     `default:"${listen}" help:"The HTTP address, on loopback. Port 0 picks a free one."`
	History  int64      `default:"500000" help:"How many events fill the last two weeks."`
	Rate     int        `default:"200" help:"Live events a second."`
	Seed     uint64     `default:"1" help:"The seed of the events."`
	LogLevel slog.Level `default:"warn" help:"debug, info, warn or error."`
}

func (c *demoCommand) Run() error {
	return demo.Run(untilSignal(), demo.Options{
		Listen: c.Listen, History: c.History, Rate: c.Rate, Seed: c.Seed,
		Out: os.Stdout, Program: os.Args[0], Version: version(), Log: newLogger(c.LogLevel, "text"),
	})
}
