package kafka

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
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
	// fromBeginning is set once the topic has been seen missing: all that it ever
	// holds then comes after the cube.
	fromBeginning := false
	for halted := false; !halted; {
		s.update(func() { s.surveysBegun++ })
		topic, err := s.describe(ctx)
		missing := errors.Is(err, kerr.UnknownTopicOrPartition)
		fromBeginning = fromBeginning || missing
		if err == nil {
			err = s.survey(ctx, topic, fromBeginning)
		}
		if ctx.Err() != nil {
			return
		}
		s.update(func() {
			s.surveysDone++
			s.topicAbsent = missing && len(s.partitions) == 0
			s.reportLocked(&s.surveyProblem, s.surveyProblemOf(err, missing))
			if err == nil && s.replayTo == nil {
				s.replayTo = s.endsLocked()
			}
			halted = s.fatal != nil
		})
		wake(s.probeNow)
		if sleep(ctx, surveyEvery, s.surveyNow) != nil {
			return
		}
	}
}

func (s *Source) surveyProblemOf(err error, missing bool) *fault.Error {
	brokers := strings.Join(s.config.Brokers, ", ")
	_, fromTable := errors.AsType[*fault.Error](err)
	_, fromBroker := errors.AsType[*kerr.Error](err)
	switch {
	case err == nil:
		return nil
	case missing:
		return fault.New(fault.Unavailable, "the topic %q does not exist at %s", s.config.Topic, brokers).
			WithHint("Create it, or correct the cube's source. The cube keeps looking for it.")
	case fromTable:
		return fault.From(err)
	case fromBroker:
		return fault.New(fault.Unavailable, "Kafka at %s cannot serve the topic %q: %w", brokers, s.config.Topic, err)
	case errors.Is(err, context.DeadlineExceeded):
		err = errNoAnswer
	}
	return fault.New(fault.Unavailable, "Kafka at %s is unreachable: %w", brokers, err)
}

// describe asks for the topic's metadata. kadm would answer from a cache, and
// so miss a new partition.
func (s *Source) describe(ctx context.Context) (layout, error) {
	request, wanted := kmsg.NewPtrMetadataRequest(), kmsg.NewMetadataRequestTopic()
	wanted.Topic = &s.config.Topic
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

// survey brings the partitions in line with the topic.
func (s *Source) survey(ctx context.Context, topic layout, fromBeginning bool) error {
	if !s.isSameTopic(topic.id) {
		return nil
	}
	// One partition without a leader must not keep the others from being read.
	s.assign()
	var all, added []int32
	s.mu.Lock()
	first := len(s.partitions) == 0
	for id := range topic.leaders {
		if all = append(all, id); s.partitions[id] == nil {
			added = append(added, id)
		}
	}
	s.mu.Unlock()
	ends, err := s.listOffsets(ctx, all, logEnd)
	if err != nil {
		return err
	}
	if len(added) > 0 {
		if err := s.startPartitions(ctx, topic.id.String(), added, ends, first && !fromBeginning); err != nil {
			return err
		}
	}
	return s.noteEnds(topic, ends)
}

// isSameTopic halts the source if the topic is not the one that it has read.
func (s *Source) isSameTopic(found topicID) bool {
	s.mu.Lock()
	id, known, halted := found.String(), s.knownID, s.fatal != nil
	s.mu.Unlock()
	same := id == known || id == "" || known == ""
	if !same && !halted {
		s.halt(fault.New(fault.WrongState, "the topic %q was deleted and recreated: its id was %s and is now %s", s.config.Topic, known, id).
			WithHint("The rows read so far are kept. To read the new topic, apply a cube with another name."))
	}
	return same
}

// startPartitions records where partitions that are new to the table start. The
// cube's own choice applies only to those that its topic had at first.
func (s *Source) startPartitions(ctx context.Context, knownID string, added []int32, ends map[int32]int64, asChosen bool) error {
	starts, err := ends, error(nil)
	switch {
	case asChosen && s.config.StartLatest:
	case asChosen && !s.config.StartTime.IsZero():
		starts, err = s.listOffsets(ctx, added, max(0, s.config.StartTime.UnixMilli()))
	default:
		starts, err = s.listOffsets(ctx, added, logStart)
	}
	if err != nil {
		return err
	}
	for id, offset := range starts {
		if offset < 0 { // no record is as late as the time
			starts[id] = ends[id]
		}
	}
	if err := s.table.StartPartitions(ctx, s.config.Topic, knownID, starts); err != nil {
		return fault.From(fmt.Errorf("cannot record where reading starts: %w", err))
	}
	// An earlier attempt that seemed to fail may have recorded other offsets.
	s.adoptPositions()
	s.assign()
	return nil
}

// adoptPositions takes over the table's partitions that the source lacks.
func (s *Source) adoptPositions() {
	held := s.table.Positions(s.config.Topic)
	knownID, positions := held.TopicID, held.Partitions
	s.update(func() {
		s.knownID = knownID
		for id, position := range positions {
			if s.partitions[id] == nil {
				s.partitions[id] = newPartition(position)
			}
		}
	})
}

// assign has the consumer fetch every partition that it should and does not.
func (s *Source) assign() {
	offsets := map[int32]kgo.Offset{}
	s.update(func() {
		for id, p := range s.partitions {
			if !p.assigned && !p.stopped {
				p.assigned, p.problem = true, nil
				offsets[id] = kgo.NoResetOffset().At(p.cursor).WithEpoch(p.cursorEpoch)
			}
		}
	})
	s.consumer.AddConsumePartitions(map[string]map[int32]kgo.Offset{s.config.Topic: offsets})
}

func (s *Source) noteEnds(topic layout, ends map[int32]int64) (err error) {
	brokers := map[int32]bool{}
	s.update(func() {
		s.topic = topic
		for id, p := range s.partitions {
			end, listed := ends[id]
			if !listed {
				err = fmt.Errorf("partition %d: %w", id, kerr.UnknownTopicOrPartition)
				continue
			}
			p.end, brokers[topic.leaders[id]] = max(end, p.cursor), true
		}
	})
	s.meter.brokers.Store(int64(len(brokers)))
	return err
}

// listOffsets returns, for each partition, the offset of the first committed
// record from a time on, given in milliseconds or as logStart or logEnd.
func (s *Source) listOffsets(ctx context.Context, partitions []int32, at int64) (map[int32]int64, error) {
	request, topic := kmsg.NewPtrListOffsetsRequest(), kmsg.NewListOffsetsRequestTopic()
	topic.Topic = s.config.Topic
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
