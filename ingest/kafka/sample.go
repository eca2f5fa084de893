package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"livecube/cubing/calendar"
	"livecube/cubing/model"
	"livecube/ingest/infer"
	"livecube/ingest/schema"
	"livecube/internal/fault"
	"livecube/internal/secret"
)

// sampleTimeout is how long the brokers may take over each answer.
const sampleTimeout = 10 * time.Second

// Sample adds the newest records of each partition of a source's one topic to a
// sample. If the source has a registry, Sample sets its format.
func Sample(ctx context.Context, source *model.Source, into *infer.Sample) error {
	client, err := kgo.NewClient(append(ClientOptions(source, secret.Reader{}),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxWait(100*time.Millisecond))...)
	if err != nil {
		return err
	}
	defer client.Close()
	s := sampler{source: source, into: into, client: client}
	if err := s.assign(ctx); err != nil {
		return fault.New(fault.Unavailable, "cannot read the topic %q at %s: %w", source.Topics[0], strings.Join(source.Brokers, ","), err)
	}
	for len(s.shares) > 0 {
		if err := s.poll(ctx); err != nil {
			return err
		}
	}
	return nil
}

type sampler struct {
	source *model.Source
	into   *infer.Sample
	client *kgo.Client
	// shares has the partitions that are still being read.
	shares map[int32]*share

	// These serve a source with a registry. catalog is nil until its format is known.
	catalog  *schema.Catalog
	reader   *schema.Reader
	declared *schema.Plan
}

// share is what is left of a partition's part of the sample.
type share struct {
	end   int64
	bytes int
}

func (s *sampler) assign(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, sampleTimeout)
	defer cancel()
	topic, admin := s.source.Topics[0], kadm.NewClient(s.client)
	starts, err := admin.ListStartOffsets(ctx, topic)
	if err != nil {
		return err
	}
	ends, err := admin.ListCommittedOffsets(ctx, topic)
	if err := errors.Join(err, starts.Error()); err != nil {
		return err
	} else if err := ends.Error(); err != nil {
		return err
	}
	from, partitions := map[int32]kgo.Offset{}, max(1, len(ends[topic]))
	s.shares = map[int32]*share{}
	for id, end := range ends[topic] {
		// A transaction's marker takes an offset, so one offset may hold no record.
		start := max(starts[topic][id].Offset, end.Offset-int64(max(2, s.into.Wanted()/partitions)))
		if start < end.Offset {
			from[id], s.shares[id] = kgo.NewOffset().At(start), &share{end: end.Offset, bytes: infer.MaxBytes / partitions}
		}
	}
	s.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{topic: from})
	return nil
}

func (s *sampler) poll(ctx context.Context) error {
	patient, cancel := context.WithTimeout(ctx, sampleTimeout)
	defer cancel()
	fetches := s.client.PollFetches(patient)
	if err := fetches.Err(); errors.Is(err, context.DeadlineExceeded) {
		// Compaction may have removed the last offsets, so that they never come.
		s.into.Note("%d partitions were not read to their ends.", len(s.shares))
		clear(s.shares)
	} else if err != nil {
		return fault.New(fault.Unavailable, "cannot read the topic %q: %w", s.source.Topics[0], err)
	}
	for record := range fetches.RecordsAll() {
		left := s.shares[record.Partition]
		if left == nil {
			continue
		}
		if left.bytes -= len(record.Value); left.bytes <= 0 || record.Offset+1 >= left.end {
			delete(s.shares, record.Partition)
			s.client.PauseFetchPartitions(map[string][]int32{record.Topic: {record.Partition}})
		}
		if record.Value != nil && !record.Attrs.IsControl() {
			if err := s.add(ctx, record); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *sampler) add(ctx context.Context, record *kgo.Record) error {
	place := func() string { return fmt.Sprintf("offset %d of partition %d", record.Offset, record.Partition) }
	_, framed := schemaID(record.Value)
	switch {
	case s.source.Registry == nil && framed:
		s.into.Skip(place() + " looks like Avro or Protobuf, which needs --registry")
	case s.source.Registry == nil:
		s.into.AddJSON(record.Value, place)
	default:
		json, err := s.asJSON(ctx, record.Value)
		if errors.Is(err, errRegistry) {
			return err
		} else if err != nil {
			s.into.Skip("at " + place() + ", " + err.Error())
		} else {
			s.into.AddJSON(json, place)
		}
	}
	return nil
}

func schemaID(record []byte) (id int, ok bool) {
	if len(record) < 5 || record[0] != 0 || binary.BigEndian.Uint32(record[1:]) > math.MaxInt32 {
		return 0, false
	}
	return int(binary.BigEndian.Uint32(record[1:])), true
}

// asJSON returns a record as JSON, until the next call.
func (s *sampler) asJSON(ctx context.Context, record []byte) ([]byte, error) {
	if s.catalog == nil {
		if err := s.learnFormat(ctx, record); err != nil {
			return nil, err
		}
	}
	header, body, err := s.catalog.Split(record)
	if err != nil {
		return nil, err
	}
	plan, err := s.catalog.Plan(ctx, header)
	if err != nil {
		return nil, err
	}
	if plan != s.declared {
		plan.Declare(s.into.Declare)
		s.declared = plan
	}
	s.reader.Release()
	whole := make([][]byte, 1)
	err = s.reader.Read(plan, body, whole)
	return whole[0], err
}

func (s *sampler) learnFormat(ctx context.Context, record []byte) error {
	id, ok := schemaID(record)
	if !ok {
		return errors.New("the record does not start with a zero byte and a schema id")
	}
	registry := newRegistry(s.source.Registry, secret.Reader{})
	format, _, err := registry.Fetch(ctx, id)
	if err != nil {
		return err
	} else if format != schema.Avro && format != schema.Protobuf {
		return fmt.Errorf("schema %d is of type %s, which is not supported", id, format)
	}
	s.source.Format = string(format)
	s.catalog, s.reader = schema.NewCatalog(format, []schema.Field{{}}, registry), schema.NewReader(calendar.UTC)
	return nil
}
