// Package feed sets up a clicks cube with its Kafka topic, and produces events
// to it at a chosen rate.
package feed

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"livecube/configs"
	"livecube/internal/fault"
	"livecube/loadtest/clicks"
	"livecube/serving/client"
)

const (
	// patience bounds the wait for a broker, and for a cube to find its topic.
	patience = 30 * time.Second
	// bufferedRecords keeps a broker busy through a pause, in about 50 MB.
	bufferedRecords = 100_000
	linger          = 5 * time.Millisecond
)

var codecs = map[string]kgo.CompressionCodec{
	"none":   kgo.NoCompression(),
	"gzip":   kgo.GzipCompression(),
	"snappy": kgo.SnappyCompression(),
	"lz4":    kgo.Lz4Compression(),
	"zstd":   kgo.ZstdCompression(),
}

// Config names a cube and its topic.
type Config struct {
	Brokers     []string
	Cube, Topic string
	Compression string
	// Partitions and TopicConfig apply only when the topic is created.
	Partitions  int
	TopicConfig map[string]*string
}

// Feed produces to one topic, which one cube reads.
type Feed struct {
	// Partitions is how many the topic has.
	Partitions int
	// PartitionOf gives the partition of each country. As a partition is read
	// in order, counts by country say exactly which events a cube holds.
	PartitionOf []int

	kafka *kgo.Client
}

// Open creates the topic and the cube where they are missing, and returns once
// the cube reads the topic.
func Open(ctx context.Context, server *client.Client, c Config) (*Feed, error) {
	codec, ok := codecs[c.Compression]
	if !ok {
		return nil, fault.New(fault.InvalidParameter, "unknown compression %q", c.Compression).
			WithHint("use none, gzip, snappy, lz4 or zstd")
	}
	kafka, err := kgo.NewClient(
		kgo.SeedBrokers(c.Brokers...),
		kgo.DefaultProduceTopic(c.Topic),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(codec),
		kgo.ProducerLinger(linger),
		kgo.MaxBufferedRecords(bufferedRecords),
		kgo.RecordDeliveryTimeout(patience),
	)
	if err != nil {
		return nil, fault.New(fault.InvalidParameter, "the Kafka brokers %v cannot be used: %w", c.Brokers, err)
	}
	f := &Feed{kafka: kafka}
	if err := f.prepare(ctx, server, c); err != nil {
		f.Close()
		return nil, err
	}
	f.PartitionOf = spreadCountries(f.Partitions)
	return f, nil
}

// Close drops the connections, and any events not yet sent.
func (f *Feed) Close() { f.kafka.Close() }

func (f *Feed) prepare(ctx context.Context, server *client.Client, c Config) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := server.Table(ctx, c.Cube)
	missing := fault.Is(err, fault.UndefinedTable)
	if err != nil && !missing {
		return err
	}
	if err := f.ensureTopic(ctx, c); err != nil {
		return fault.New(fault.Unavailable, "topic %q cannot be set up at %v: %w", c.Topic, c.Brokers, err)
	}
	if missing {
		if err := apply(ctx, server, c); err != nil {
			return err
		}
	}
	return awaitReader(ctx, server, c)
}

func (f *Feed) ensureTopic(ctx context.Context, c Config) error {
	const brokersDefault = -1
	admin := kadm.NewClient(f.kafka)
	// Look first: an account may be allowed to write but not to create.
	topics, err := admin.ListTopics(ctx, c.Topic)
	if err != nil {
		return err
	}
	if topic := topics[c.Topic]; !errors.Is(topic.Err, kerr.UnknownTopicOrPartition) {
		f.Partitions = len(topic.Partitions)
		return topic.Err
	}
	f.Partitions = c.Partitions
	_, err = admin.CreateTopic(ctx, int32(c.Partitions), brokersDefault, c.TopicConfig, c.Topic)
	return err
}

// apply creates the example cube under the configured name and source.
func apply(ctx context.Context, server *client.Client, c Config) error {
	file, err := configs.FS.ReadFile("clicks.yaml")
	if err != nil {
		return err
	}
	var cube yaml.MapSlice
	if err := yaml.UnmarshalWithOptions(file, &cube, yaml.UseOrderedMap()); err != nil {
		return err
	}
	for i, item := range cube {
		switch item.Key {
		case "cube":
			cube[i].Value = c.Cube
		case "source":
			cube[i].Value = map[string]any{"kafka": map[string]any{"brokers": c.Brokers, "topic": c.Topic}}
		}
	}
	if file, err = yaml.Marshal(cube); err != nil {
		return err
	}
	_, err = server.Apply(ctx, c.Cube, file, false)
	return err
}

func awaitReader(ctx context.Context, server *client.Client, c Config) error {
	const poll = 20 * time.Millisecond
	for {
		table, err := server.Table(ctx, c.Cube)
		switch {
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			return fault.New(fault.WrongState, "cube %q does not read topic %q", c.Cube, c.Topic).
				WithHint("`livecube status` shows whether the server can reach %v; or name a new cube", c.Brokers)
		case err != nil:
			return err
		case len(table.Partitions) == 0:
			time.Sleep(poll)
		case table.Partitions[0].Topic != c.Topic:
			return fault.New(fault.WrongState, "cube %q reads topic %q, not %q", c.Cube, table.Partitions[0].Topic, c.Topic)
		default:
			return nil
		}
	}
}

// spreadCountries gives each country, the busiest first, to the partition with
// the least traffic so far.
func spreadCountries(partitions int) []int {
	load := make([]float64, partitions)
	partitionOf := make([]int, len(clicks.Countries.Values))
	for country := range partitionOf {
		lightest := slices.Index(load, slices.Min(load))
		partitionOf[country] = lightest
		load[lightest] += 1 / float64(country+1)
	}
	return partitionOf
}
