package loadtest

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"livecube/internal/fault"
	"livecube/loadtest/clicks"
	"livecube/loadtest/internal/feed"
	"livecube/serving/api"
	"livecube/serving/client"
)

const (
	// flatOutPace, in events a second, stamps the events of a run that has no
	// rate. It is above what one producer can send, so none lies in the future.
	flatOutPace = 5_000_000
	// flatOutGuess, in events a second, sizes the population of such a run.
	flatOutGuess = 500_000
)

// run is one load test.
type run struct {
	Options
	cube   cube
	feed   *feed.Feed
	before tallies
	start  time.Time
}

// Run carries out a load test. An answer that goes backwards, or differs from
// the test's own count, is an error.
func Run(ctx context.Context, o Options) (*Report, error) {
	o, err := o.withDefaults()
	if err != nil {
		return nil, err
	}
	server := client.New(o.Server)
	defer server.Close()
	r := &run{Options: o, cube: cube{server, o.Cube}}
	r.feed, err = feed.Open(ctx, server, feed.Config{
		Brokers: o.Brokers, Cube: o.Cube, Topic: o.Topic, Partitions: o.Partitions, Compression: o.Compression,
	})
	if err != nil {
		return nil, err
	}
	defer r.feed.Close()
	if err := r.readBaseline(ctx); err != nil {
		return nil, err
	}

	o.Log.Info("producing", "topic", o.Topic, "partitions", r.feed.Partitions, "rows_before", r.before.rows())
	r.start = time.Now()
	report, err := r.measure(ctx)
	if err != nil {
		return nil, err
	}
	o.Log.Info("verifying", "events", report.Events)
	if report.VerifiedGroups, err = r.verify(ctx, report.Events); err != nil {
		return nil, err
	}
	return report, nil
}

// readBaseline notes what the cube holds already, and that this is at rest.
func (r *run) readBaseline(ctx context.Context) error {
	for _, g := range groupings {
		held, err := r.cube.tally(ctx, g)
		if err != nil {
			return err
		}
		r.before = append(r.before, held)
	}
	again, err := r.cube.tally(ctx, groupings[0])
	if err != nil {
		return err
	}
	if again.rows() != r.before.rows() {
		return fault.New(fault.WrongState, "cube %q is getting rows from elsewhere, so its answers cannot be checked", r.Cube).
			WithHint("name a new cube, or stop the other writer")
	}
	return nil
}

// events returns the run's stream from its start. Times follow the schedule
// rather than the clock, so that the stream can be made again to count it.
func (r *run) events() func() clicks.Event {
	expected := int64(r.Duration.Seconds() * float64(cmp.Or(r.Rate, flatOutGuess)))
	generator := clicks.New(clicks.Config{
		Seed:   r.Seed,
		Events: cmp.Or(r.Events, expected),
		// New users for each run, so that distinct counts add to the baseline's.
		Cohort: uint32(r.before.rows()),
	})
	start, pace, made := r.start.UnixMilli(), int64(cmp.Or(r.Rate, flatOutPace)), int64(0)
	return func() clicks.Event {
		made++
		return generator.At(start + made*1000/pace)
	}
}

// measure runs the producer, the freshness probe and the query mix together,
// until every event is visible.
func (r *run) measure(ctx context.Context) (*Report, error) {
	report := &Report{Rate: r.Rate, Partitions: r.feed.Partitions, Compression: r.Compression, Clients: r.Clients}
	group, ctx := errgroup.WithContext(ctx)
	produced := make(chan struct{})
	probe := newProbe(r.feed, r.before[byCountry])
	mix := newMix(r.cube, r.Pause)

	group.Go(func() error {
		defer close(produced)
		sent, err := r.feed.Produce(ctx, feed.Traffic{
			Next: r.events(), Rate: r.Rate, Events: r.Events, Duration: r.Duration, Acked: probe.acked,
		})
		report.Events, report.Bytes, report.Seconds = sent.Events, sent.Bytes, time.Since(r.start).Seconds()
		return err
	})
	group.Go(func() error {
		err := probe.watch(ctx, r.cube, produced)
		report.VisibleSeconds = time.Since(r.start).Seconds()
		return err
	})
	for i := range r.Clients {
		group.Go(func() error { return mix.runClient(ctx, i, produced) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	report.EventsPerSecond = float64(report.Events) / report.Seconds
	report.Freshness, report.Probe = probe.freshness.summary(), probe.polls.summary()
	report.Queries = mix.summary()
	for _, q := range report.Queries {
		report.QueriesPerSecond += float64(q.Count) / report.Seconds
	}
	return report, nil
}

// cube is the table under test.
type cube struct {
	server *client.Client
	name   string
}

// query runs SQL in which {cube} stands for the table.
func (c cube) query(ctx context.Context, q api.Query) ([][]any, error) {
	q.SQL = strings.ReplaceAll(q.SQL, "{cube}", `"`+strings.ReplaceAll(c.name, `"`, `""`)+`"`)
	result, err := c.server.Query(ctx, q)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", q.SQL, err)
	}
	return result.Rows, nil
}

// wrong reports an answer that breaks the server's promises.
func wrong(format string, args ...any) error {
	return fault.New(fault.Internal, "wrong answer: "+format, args...).
		WithHint("unless something else changed the cube during the run, this is a bug in the server")
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
