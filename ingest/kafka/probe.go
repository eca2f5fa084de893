package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A log can end in offsets that deliver nothing: aborted records whose marker
// lies behind another producer's open transaction, or a batch that compaction
// has emptied. The consumer passes such a void in silence, so the partition
// would seem to lag until its next record came. The prober fetches from where a
// partition has stalled, and sees for itself that nothing is there.

const (
	// probeAfter is how long a lagging partition must stand still to be probed.
	// It is above the time that records take to be polled.
	probeAfter = 20 * time.Millisecond
	// probeBytes is small, because a probe that finds records wastes them.
	probeBytes = 128 << 10
)

// stall is a partition that lags although nothing of it is in the pipeline.
type stall struct {
	topicID  topicID
	leader   int32
	from, to int64
}

// probeLoop looks for voids whenever a partition may have begun to stall.
func (s *Source) probeLoop(ctx context.Context) {
	for sleep(ctx, surveyEvery, s.probeNow) == nil {
		before := s.stalls()
		if len(before) == 0 || sleep(ctx, probeAfter, nil) != nil {
			continue
		}
		for p, now := range s.stalls() {
			// Real records mean that the consumer is merely behind. The order of the
			// partitions is random, so none is passed over for long.
			if then, ok := before[p]; ok && then.from == now.from && !s.crossVoid(ctx, p, now) {
				break
			}
		}
	}
}

func (s *Source) stalls() map[*partition]stall {
	s.mu.Lock()
	defer s.mu.Unlock()
	stalls := map[*partition]stall{}
	for p := range s.partitionsLocked {
		if p.assigned && p.lag() > 0 && p.cursor == p.appended.Offset {
			stalls[p] = stall{topicID: p.topic.found.id, leader: p.topic.found.leaders[p.id.Partition], from: p.reached(), to: p.end}
		}
	}
	return stalls
}

// crossVoid records how far a stalled partition has nothing to deliver, and
// reports whether that is all the way.
func (s *Source) crossVoid(ctx context.Context, p *partition, at stall) bool {
	for offset := at.from; offset < at.to; {
		next := s.probe(ctx, p, at, offset)
		if next <= offset {
			return false
		}
		s.update(func() {
			if p.reached() == offset {
				p.voidFrom, p.voidTo = p.appended.Offset, next
			}
		})
		offset = next
	}
	return true
}

// probe returns the end of the void that one fetch from offset shows. Errors are
// the consumer's and the surveyor's to report.
func (s *Source) probe(ctx context.Context, stalled *partition, at stall, offset int64) int64 {
	request, topic, p := kmsg.NewPtrFetchRequest(), kmsg.NewFetchRequestTopic(), kmsg.NewFetchRequestTopicPartition()
	p.Partition, p.FetchOffset, p.PartitionMaxBytes = stalled.id.Partition, offset, probeBytes
	topic.Topic, topic.TopicID, topic.Partitions = stalled.topic.name, at.topicID, append(topic.Partitions, p)
	request.IsolationLevel, request.Topics = readCommitted, append(request.Topics, topic)
	response, err := ask[*kmsg.FetchResponse](ctx, s.admin.Broker(int(at.leader)), request)
	if err != nil || len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return offset
	}
	budget := &meter{Decompressor: s.meter.Decompressor, pools: s.meter.pools}
	options := kgo.ProcessFetchPartitionOpts{Offset: offset, IsolationLevel: kgo.ReadCommitted(), KeepControlRecords: true}
	fetched, next := kgo.ProcessFetchPartition(options, &response.Topics[0].Partitions[0], budget, budget.count)
	if len(fetched.Records) > 0 || fetched.Err != nil && !errors.Is(fetched.Err, errOverBudget) {
		return offset
	}
	return next
}
