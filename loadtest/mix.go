package loadtest

import (
	"context"
	"sync"
	"time"

	"livecube/serving/api"
)

// mixQuery is one question of a dashboard.
type mixQuery struct {
	name, sql string
	// countsRows says that the first column adds up to all the cube's rows.
	countsRows bool
}

var mixQueries = []mixQuery{
	{name: "all users", sql: "SELECT count(DISTINCT user_id) FROM {cube}"},
	{name: "users by day", sql: "SELECT ts::date, count(DISTINCT user_id) FROM {cube} GROUP BY 1 ORDER BY 1"},
	{name: "users by country", sql: "SELECT country, count(DISTINCT user_id) FROM {cube} GROUP BY 1 ORDER BY 1"},
	{name: "top cities", sql: "SELECT country, city, count(DISTINCT user_id) FROM {cube} GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 10"},
	{name: "buyers by platform", sql: "SELECT platform, count(DISTINCT user_id), sum(amount) FROM {cube} WHERE event = 'purchase' GROUP BY 1 ORDER BY 1"},
	{name: "users by hour", sql: "SELECT date_trunc('hour', ts), count(DISTINCT user_id) FROM {cube} " +
		"WHERE ts >= date_trunc('hour', now()) - interval '48 hours' GROUP BY 1 ORDER BY 1"},
	{name: "top categories", sql: "SELECT category, count(DISTINCT user_id) FROM {cube} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10"},
	{name: "revenue by event", sql: "SELECT count(*), event, sum(amount) FROM {cube} GROUP BY 2 ORDER BY 2", countsRows: true},
}

// mix is the clients that go round mixQueries, with caches off.
type mix struct {
	cube  cube
	pause time.Duration

	mu        sync.Mutex
	latencies []*latencies
	// rows is the most that any client has been told the cube holds.
	rows int64
}

func newMix(c cube, pause time.Duration) *mix {
	m := &mix{cube: c, pause: pause}
	for range mixQueries {
		m.latencies = append(m.latencies, newLatencies())
	}
	return m
}

// runClient asks one query after another, from the given one on, until stop is closed.
func (m *mix) runClient(ctx context.Context, first int, stop <-chan struct{}) error {
	for i := first; !closed(stop); i++ {
		if err := m.ask(ctx, i%len(mixQueries)); err != nil {
			return err
		}
		select {
		case <-stop:
		case <-time.After(m.pause):
		}
	}
	return nil
}

func (m *mix) ask(ctx context.Context, index int) error {
	m.mu.Lock()
	floor := m.rows
	m.mu.Unlock()

	q, start := mixQueries[index], time.Now()
	answer, err := m.cube.query(ctx, api.Query{SQL: q.sql, Cache: new(false)})
	if err != nil {
		return err
	}
	took := time.Since(start)

	m.mu.Lock()
	defer m.mu.Unlock()
	m.latencies[index].add(took, 1)
	if !q.countsRows {
		return nil
	}
	var rows int64
	for _, row := range answer {
		count, err := integer(row[0])
		if err != nil {
			return err
		}
		rows += count
	}
	if rows < floor {
		return wrong("the count of rows went back from %d to %d", floor, rows)
	}
	m.rows = max(m.rows, rows)
	return nil
}

// summary lists the queries that were asked. The clients must have stopped.
func (m *mix) summary() []QueryLatency {
	queries := []QueryLatency{}
	for i, q := range mixQueries {
		if summary := m.latencies[i].summary(); summary.Count > 0 {
			queries = append(queries, QueryLatency{q.name, summary})
		}
	}
	return queries
}
