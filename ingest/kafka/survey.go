package kafka

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"livecube/internal/fault"
)

const (
	// surveyEvery is how soon a new partition, an outage or its end is noticed.
	surveyEvery = time.Second
	// requestTimeout is how long a broker may take to answer before it counts as
	// unreachable.
	requestTimeout = 3 * time.Second
)

var errNoAnswer = fmt.Errorf("no answer within %v", requestTimeout)

// The times that stand for the ends of a log in a ListOffsets request.
const (
	logEnd   = -1
	logStart = -2
)

// readCommitted is the isolation level under which a log ends at its last
// stable offset.
const readCommitted = 1

// layout is a topic as its metadata describes it.
type layout struct {
	id      topicID
	leaders map[int32]int32 // by partition
}

func (s *Source) surveyLoop(ctx context.Context) {
	for {
		s.update(func() { s.surveysBegun++ })
		var surveys sync.WaitGroup
		for _, t := range s.topics {
			surveys.Go(func() { s.survey(ctx, t) })
		}
		if surveys.Wait(); ctx.Err() != nil {
			return
		}
		s.update(func() {
			s.surveysDone = s.surveysBegun
			brokers := map[int32]bool{}
			for p := range s.partitionsLocked {
				brokers[p.topic.found.leaders[p.id.Partition]] = true
			}
			s.meter.brokers.Store(int64(len(brokers)))
		})
		wake(s.probeNow)
		if sleep(ctx, surveyEvery, s.surveyNow) != nil {
			return
		}
	}
}

// survey brings one topic up to date. What is wrong with it holds up no other.
func (s *Source) survey(ctx context.Context, t *topic) {
	found, err := s.describe(ctx, t.name)
	missing := errors.Is(err, kerr.UnknownTopicOrPartition)
	if missing {
		err = cmp.Or(s.noteMissing(ctx, t), error(fault.New(fault.Unavailable, "the topic %q does not exist at %s", t.name, s.brokers).
			WithHint("Create it, or correct the cube's source. The cube keeps looking for it.")))
	} else if err == nil && s.isSameTopic(t, found.id) {
		err = s.follow(ctx, t, found)
	}
	if ctx.Err() == nil {
		s.update(func() {
			t.absent = missing && len(t.partitions) == 0 && t.incarnation != unrecorded
			s.reportLocked(&t.problem, s.explain(t.name, err))
		})
	}
}

// noteMissing records that a topic was missing before the cube ever read it, so
// that it is read from its beginning even if it fills while the server is down.
func (s *Source) noteMissing(ctx context.Context, t *topic) error {
	if s.table.Positions(t.name).Incarnation != unrecorded {
		return nil
	}
	return s.record(ctx, t, "", nil)
}

// describe asks for the topic's metadata. kadm would answer from a cache, and
// so miss a new partition.
func (s *Source) describe(ctx context.Context, name string) (layout, error) {
	request, wanted := kmsg.NewPtrMetadataRequest(), kmsg.NewMetadataRequestTopic()
	wanted.Topic = &name
	request.Topics = append(request.Topics, wanted)
	response, err := ask[*kmsg.MetadataResponse](ctx, s.admin, request)
	if err != nil {
		return layout{}, err
	}
	if len(response.Topics) != 1 {
		return layout{}, errors.New("the metadata does not describe the topic")
	}
	topic := response.Topics[0]
	found := layout{id: topic.TopicID, leaders: map[int32]int32{}}
	for _, p := range topic.Partitions {
		found.leaders[p.Partition] = p.Leader
	}
	return found, kerr.ErrorForCode(topic.ErrorCode)
}

// topicID tells a topic from an earlier one of the same name. Brokers before
// Kafka 2.8 leave it zero.
type topicID [16]byte

// String spells the id as Kafka's tools do, and zero as "".
func (id topicID) String() string {
	if id == (topicID{}) {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(id[:])
}

// ask sends one request, with a time limit.
func ask[Response kmsg.Response](ctx context.Context, to kmsg.Requestor, request kmsg.Request) (Response, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := to.Request(ctx, request)
	typed, _ := response.(Response)
	return typed, err
}

// follow brings the partitions in line with what has been found.
func (s *Source) follow(ctx context.Context, t *topic, found layout) error {
	// One partition without a leader must not keep the others from being read.
	s.assign(t)
	all := slices.Collect(maps.Keys(found.leaders))
	s.mu.Lock()
	added := slices.DeleteFunc(slices.Clone(all), func(id int32) bool { return t.partitions[id] != nil })
	s.mu.Unlock()
	ends, err := s.listOffsets(ctx, t.name, all, logEnd)
	if err != nil {
		return err
	}
	if len(added) > 0 {
		if err := s.startPartitions(ctx, t, found.id, added, ends); err != nil {
			return err
		}
	}
	return s.noteEnds(t, found, ends)
}

// startPartitions records where partitions that are new to the table start. The
// cube's own choice applies only to those that a topic had when first looked for.
func (s *Source) startPartitions(ctx context.Context, t *topic, id topicID, added []int32, ends map[int32]int64) (err error) {
	starts := ends
	switch asChosen := s.table.Positions(t.name).Incarnation == unrecorded; {
	case asChosen && s.config.StartLatest:
	case asChosen && !s.config.StartTime.IsZero():
		starts, err = s.listOffsets(ctx, t.name, added, max(0, s.config.StartTime.UnixMilli()))
	default:
		starts, err = s.listOffsets(ctx, t.name, added, logStart)
	}
	if err != nil {
		return err
	}
	for partition, offset := range starts {
		if offset < 0 { // no record is as late as the time
			starts[partition] = ends[partition]
		}
	}
	if err := s.record(ctx, t, id.String(), starts); err != nil {
		return err
	}
	s.assign(t)
	return nil
}

func (s *Source) record(ctx context.Context, t *topic, id string, starts map[int32]int64) error {
	err := s.table.StartPartitions(ctx, t.name, id, starts)
	// An attempt that seemed to fail, now or earlier, may have recorded offsets.
	s.update(func() { t.adopt(s.table.Positions(t.name)) })
	if err != nil {
		return fault.From(fmt.Errorf("cannot record where reading starts: %w", err))
	}
	return nil
}

// assign has the consumer fetch every partition that it should and does not.
func (s *Source) assign(t *topic) {
	offsets := map[int32]kgo.Offset{}
	s.update(func() {
		for id, p := range t.partitions {
			if !p.assigned && p.stop == nil && s.paused == nil {
				p.assigned, p.problem = true, nil
				offsets[id] = kgo.NoResetOffset().At(p.cursor).WithEpoch(p.cursorEpoch)
			}
		}
	})
	if len(offsets) > 0 {
		s.consumer.AddConsumePartitions(map[string]map[int32]kgo.Offset{t.name: offsets})
	}
}

func (s *Source) noteEnds(t *topic, found layout, ends map[int32]int64) (err error) {
	s.update(func() {
		t.found = found
		for id, p := range t.partitions {
			end, listed := ends[id]
			if !listed {
				err = fmt.Errorf("partition %d: %w", id, kerr.UnknownTopicOrPartition)
				continue
			}
			p.end = max(end, p.cursor)
			p.replayTo = min(p.replayTo, p.end)
			if p.assigned && p.lag() > 0 {
				err = cmp.Or(err, s.consumerRefusal(t.name))
			}
		}
	})
	return err
}

// listOffsets returns, for each partition, the offset of the first committed
// record from a time on, given in milliseconds or as logStart or logEnd.
func (s *Source) listOffsets(ctx context.Context, name string, partitions []int32, at int64) (map[int32]int64, error) {
	request, topic := kmsg.NewPtrListOffsetsRequest(), kmsg.NewListOffsetsRequestTopic()
	topic.Topic = name
	for _, id := range partitions {
		p := kmsg.NewListOffsetsRequestTopicPartition()
		p.Partition, p.Timestamp = id, at
		topic.Partitions = append(topic.Partitions, p)
	}
	request.IsolationLevel, request.Topics = readCommitted, append(request.Topics, topic)
	response, err := ask[*kmsg.ListOffsetsResponse](ctx, s.admin, request)
	if err != nil {
		return nil, err
	}
	offsets := make(map[int32]int64, len(partitions))
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return nil, fmt.Errorf("partition %d: %w", p.Partition, err)
			}
			offsets[p.Partition] = p.Offset
		}
	}
	if len(offsets) != len(partitions) {
		return nil, errors.New("the list of offsets lacks a partition")
	}
	return offsets, nil
}
