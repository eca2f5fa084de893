package main

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"livecube/loadtest"
)

type loadtestCommand struct {
	serverFlag
	Brokers     []string      `required:"" placeholder:"HOST:PORT" help:"Kafka brokers, which the server must be able to reach too."`
	Cube        string        `default:"loadtest" help:"The cube, created if missing. Nothing else may write to it meanwhile."`
	Topic       string        `placeholder:"NAME" help:"The topic, created if missing (default: the cube's name)."`
	Partitions  int           `default:"4" help:"How many partitions a new topic gets."`
	Compression string        `default:"lz4" enum:"none,gzip,snappy,lz4,zstd" help:"none, gzip, snappy, lz4 or zstd."`
	Seed        uint64        `default:"1" help:"The seed of the events."`
	Rate        int           `placeholder:"N" help:"Events a second (default: flat out)."`
	Events      int64         `placeholder:"N" help:"Stop after this many events."`
	Duration    time.Duration `placeholder:"DURATION" help:"Stop after this long (default: 10s, unless --events is given)."`
	Clients     int           `default:"2" help:"How many clients run the query mix."`
	Pause       time.Duration `default:"50ms" help:"For how long each client rests after an answer."`
	Format      string        `default:"table" enum:"table,json" help:"table or json."`
}

func (c *loadtestCommand) Run() error {
	report, err := loadtest.Run(context.Background(), loadtest.Options{
		Server: c.Server, Brokers: c.Brokers, Cube: c.Cube, Topic: c.Topic, Partitions: c.Partitions,
		Compression: c.Compression, Seed: c.Seed, Rate: c.Rate, Events: c.Events, Duration: c.Duration,
		Clients: c.Clients, Pause: c.Pause, Log: newLogger(slog.LevelInfo, "text"),
	})
	if err != nil {
		return err
	}
	if c.Format == "json" {
		return printJSON(report)
	}
	_, err = fmt.Print(report)
	return err
}
