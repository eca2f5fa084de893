// Package demo runs a broker, a node, an example cube and live traffic in one
// process.
package demo

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"livecube/internal/fault"
	"livecube/internal/node"
	"livecube/loadtest/clicks"
	"livecube/loadtest/internal/feed"
	"livecube/serving/client"
)

const (
	cubeName   = "clicks"
	partitions = 2

	defaultListen  = "127.0.0.1:7070"
	defaultHistory = 500_000
	defaultRate    = 200
	// memory is ample for the demo and modest for a laptop.
	memory = 1 << 30
	// stopLimit bounds the node's shutdown.
	stopLimit = 30 * time.Second
)

// The embedded broker keeps its log in memory, so it keeps only the end.
var (
	topicConfig  = map[string]*string{"retention.bytes": new("33554432"), "segment.bytes": new("1048576")}
	brokerConfig = map[string]string{"log.cleaner.backoff.ms": "10000"}
)

// Options shape the demo. Only Out is required.
type Options struct {
	// Listen is the node's HTTP address, by default 127.0.0.1:7070.
	Listen string
	// History is how many events fill the last two weeks, by default 500,000.
	History int64
	// Rate is the live traffic in events a second, by default 200.
	Rate int
	Seed uint64

	// Out gets the instructions, which call the command Program (default "livecube").
	Out     io.Writer
	Program string
	// Version and Log are the node's. A nil Log is silent.
	Version string
	Log     *slog.Logger
}

// Run serves until ctx ends, then removes all its data and returns nil.
func Run(ctx context.Context, o Options) (err error) {
	if o.History < 0 || o.Rate < 0 {
		return fault.New(fault.InvalidParameter, "history and rate cannot be negative")
	}
	data, err := os.MkdirTemp("", "livecube-demo-")
	if err != nil {
		return fault.New(fault.IO, "making the demo's data folder: %w", err)
	}
	defer os.RemoveAll(data)

	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.BrokerConfigs(brokerConfig))
	if err != nil {
		return fault.New(fault.IO, "starting the embedded broker: %w", err)
	}
	defer broker.Close()

	n, err := node.Start(ctx, node.Config{
		Data: data, Listen: cmp.Or(o.Listen, defaultListen), Zone: "UTC", Memory: memory,
		Version: o.Version, Log: cmp.Or(o.Log, slog.New(slog.DiscardHandler)),
	})
	if err == nil {
		defer func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopLimit)
			defer cancel()
			err = errors.Join(err, n.Close(ctx))
		}()
		err = feedCube(ctx, o, n.URL(), broker.ListenAddrs())
	}
	if ctx.Err() != nil {
		return nil // being stopped is how a demo ends
	}
	return err
}

// feedCube creates the cube, loads its history, and sends traffic until ctx ends.
func feedCube(ctx context.Context, o Options, url string, brokers []string) error {
	server := client.New(url)
	defer server.Close()
	f, err := feed.Open(ctx, server, feed.Config{
		Brokers: brokers, Cube: cubeName, Topic: cubeName, Compression: "lz4",
		Partitions: partitions, TopicConfig: topicConfig,
	})
	if err != nil {
		return err
	}
	defer f.Close()

	history, rate := cmp.Or(o.History, defaultHistory), cmp.Or(o.Rate, defaultRate)
	// Live traffic comes from the same users, so the id dictionary stops growing.
	generator := clicks.New(clicks.Config{Seed: o.Seed, Events: history, Start: time.Now().Add(-clicks.DefaultSpan)})
	if err := upload(ctx, server, generator, history); err != nil {
		return err
	}
	if err := printGuide(o.Out, guide{
		Program: cmp.Or(o.Program, "livecube"), URL: url, Broker: brokers[0], History: history, Rate: rate,
	}); err != nil {
		return err
	}
	_, err = f.Produce(ctx, feed.Traffic{
		Next: func() clicks.Event { return generator.At(time.Now().UnixMilli()) },
		Rate: rate,
	})
	return err
}

func upload(ctx context.Context, server *client.Client, generator *clicks.Generator, events int64) error {
	body, lines := io.Pipe()
	defer body.Close()
	go func() { lines.CloseWithError(generator.WriteLines(lines, events)) }()
	_, err := server.Upload(ctx, cubeName, body, client.UploadOptions{})
	return err
}
