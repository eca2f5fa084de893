package node

import (
	"context"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
)

func newMetrics(b *backend) *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		stateCollector{b},
	)
	return registry
}

// stateCollector reads the node's state when it is scraped.
type stateCollector struct{ *backend }

type metric struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func gauge(name, help string, labels ...string) metric {
	return metric{prometheus.NewDesc("livecube_"+name, help, labels, nil), prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) metric {
	return metric{prometheus.NewDesc("livecube_"+name+"_total", help, labels, nil), prometheus.CounterValue}
}

var (
	rowsMetric     = gauge("rows", "Events held, by layer.", "table", "layer")
	bytesMetric    = gauge("bytes", "Size of the segments, by layer.", "table", "layer")
	segmentsMetric = gauge("segments", "Segments, by layer.", "table", "layer")
	rejectsMetric  = gauge("rejects", "Rejected records held.", "table")
	problemsMetric = gauge("problems", "Things that have stopped or are failing; `livecube status` names them.", "table")
	lagMetric      = gauge("source_lag", "Committed Kafka offsets not read yet.", "table", "topic", "partition")
	recordsMetric  = counter("source_records", "Kafka records read, by what became of them.", "table", "topic", "partition", "outcome")
	memoryMetric   = gauge("memory_bytes", "Memory in use, by share of the budget.", "use")
	limitMetric    = gauge("memory_limit_bytes", "The node's memory limit.")
	cacheMetric    = counter("cache_lookups", "Lookups in the cache of decoded columns.", "outcome")
	jobsMetric     = counter("jobs", "Finished background work.", "kind")
)

// Describe says nothing, since tables come and go.
func (stateCollector) Describe(chan<- *prometheus.Desc) {}

func (c stateCollector) Collect(out chan<- prometheus.Metric) {
	put := func(m metric, value int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(m.desc, m.kind, float64(value), labels...)
	}
	cached, hits, misses := c.state.Store.Cache().Stats()
	put(limitMetric, c.budget.Limit)
	put(memoryMetric, cached, "cache")
	put(memoryMetric, c.budget.IDs.Used(), "ids")
	put(memoryMetric, c.budget.Heads.Used(), "heads")
	put(memoryMetric, c.budget.Queries.Used(), "queries")
	put(cacheMetric, int64(hits), "hit")
	put(cacheMetric, int64(misses), "miss")
	jobs := c.state.Store.Jobs()
	put(jobsMetric, jobs.Seals.Load(), "seal")
	put(jobsMetric, jobs.Compactions.Load(), "compaction")
	put(jobsMetric, jobs.Merges.Load(), "merge")
	put(jobsMetric, jobs.Failures.Load(), "failure")

	tables, err := c.Tables(context.Background())
	if err != nil {
		out <- prometheus.NewInvalidMetric(rowsMetric.desc, err)
	}
	for _, table := range tables {
		put(rejectsMetric, table.Rejects, table.Name)
		put(problemsMetric, int64(len(table.Problems)), table.Name)
		for _, layer := range table.Layers {
			put(rowsMetric, layer.Rows, table.Name, layer.Name)
			put(bytesMetric, layer.Bytes, table.Name, layer.Name)
			put(segmentsMetric, int64(layer.Segments), table.Name, layer.Name)
		}
		for _, p := range table.Partitions {
			partition := strconv.Itoa(int(p.Partition))
			put(lagMetric, p.Lag, table.Name, p.Topic, partition)
			put(recordsMetric, p.Accepted, table.Name, p.Topic, partition, "accepted")
			put(recordsMetric, p.Rejected, table.Name, p.Topic, partition, "rejected")
			put(recordsMetric, p.Filtered, table.Name, p.Topic, partition, "filtered")
			put(recordsMetric, p.Tombstones, table.Name, p.Topic, partition, "tombstone")
		}
	}
}
