package loadtest

import (
	"context"
	"sync"
	"time"

	"livecube/internal/fault"
	"livecube/loadtest/clicks"
	"livecube/loadtest/internal/feed"
	"livecube/serving/api"
)

const (
	// probeEvery is the resolution of freshness: a figure is too high by up to
	// this much, plus the time of a query.
	probeEvery = 2 * time.Millisecond
	// ackResolution joins acknowledgements into runs, under the earliest's time.
	ackResolution = 100 * time.Microsecond
	// stallLimit is how long acknowledged events may stay unseen, with no progress.
	stallLimit = time.Minute

	probeSQL = "SELECT country, count(*) FROM {cube} GROUP BY country"
)

// probe measures the freshness of every event. Each country goes to one
// partition and a partition is read in order, so counts by country give the
// exact prefix of each partition that an answer includes.
type probe struct {
	partitionOf []int
	before      tally
	// polls times the probe's own query. Only watch adds to it.
	polls *latencies

	mu         sync.Mutex
	partitions []progress
	freshness  *latencies
}

// progress counts this run's events in one partition.
type progress struct {
	acked, visible int64
	// unseen covers the events from visible to acked, oldest first.
	unseen []ackRun
}

// ackRun is events acknowledged together, which end at the count upTo.
type ackRun struct {
	upTo int64
	at   time.Time
}

func newProbe(f *feed.Feed, beforeByCountry tally) *probe {
	return &probe{
		partitionOf: f.PartitionOf,
		before:      beforeByCountry,
		polls:       newLatencies(),
		partitions:  make([]progress, f.Partitions),
		freshness:   newLatencies(),
	}
}

func (p *probe) acked(partition int) { p.ackedAt(partition, time.Now()) }

func (p *probe) ackedAt(partition int, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := &p.partitions[partition]
	s.acked++
	last := len(s.unseen) - 1
	switch {
	case s.acked <= s.visible: // the answer overtook the acknowledgement
		p.freshness.add(0, 1)
	case last >= 0 && now.Sub(s.unseen[last].at) < ackResolution:
		s.unseen[last].upTo = s.acked
	default:
		s.unseen = append(s.unseen, ackRun{s.acked, now})
	}
}

// saw takes the events of each partition in an answer that arrived at the given
// time. It returns how many acknowledged events it showed first, and how many
// it lacked.
func (p *probe) saw(visible []int64, arrived time.Time) (shown, lacking int64, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, count := range visible {
		s := &p.partitions[i]
		if count < s.visible {
			return 0, 0, wrong("the events of partition %d went back from %d to %d", i, s.visible, count)
		}
		for len(s.unseen) > 0 && s.visible < count {
			run := s.unseen[0]
			upTo := min(run.upTo, count)
			p.freshness.add(arrived.Sub(run.at), upTo-s.visible)
			shown += upTo - s.visible
			if s.visible = upTo; upTo == run.upTo {
				s.unseen = s.unseen[1:]
			}
		}
		s.visible = count
		lacking += max(s.acked-count, 0)
	}
	return shown, lacking, nil
}

// watch polls until produced is closed and every event has been seen.
func (p *probe) watch(ctx context.Context, c cube, produced <-chan struct{}) error {
	ticker := time.NewTicker(probeEvery)
	defer ticker.Stop()
	for moved := time.Now(); ; <-ticker.C {
		last, asked := closed(produced), time.Now()
		rows, err := c.query(ctx, api.Query{SQL: probeSQL})
		arrived := time.Now()
		if err != nil {
			return err
		}
		p.polls.add(arrived.Sub(asked), 1)
		visible, err := p.byPartition(rows)
		if err != nil {
			return err
		}
		shown, lacking, err := p.saw(visible, arrived)
		switch {
		case err != nil || last && lacking == 0:
			return err
		case shown > 0 || lacking == 0:
			moved = arrived
		case arrived.Sub(moved) > stallLimit:
			return fault.New(fault.WrongState, "cube %q lacks %d acknowledged events, and has gained none for %v", c.name, lacking, stallLimit).
				WithHint("`livecube status` shows rejected rows and stopped partitions")
		}
	}
}

// byPartition turns the probe's answer into this run's events in each partition.
func (p *probe) byPartition(rows [][]any) ([]int64, error) {
	counts := make(map[any]int64, len(rows))
	for _, row := range rows {
		count, err := integer(row[1])
		if err != nil {
			return nil, err
		}
		counts[row[0]] = count
	}
	visible := make([]int64, len(p.partitions))
	for i, country := range clicks.Countries.Values {
		visible[p.partitionOf[i]] += counts[country] - p.before[label(country)].rows
	}
	return visible, nil
}
