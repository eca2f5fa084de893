package kafka

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"livecube/cubing/model"
	"livecube/ingest/infer"
)

func (r *rig) infer(topic string, registry *model.Registry) (string, error) {
	source, sample := &model.Source{Brokers: r.cluster.ListenAddrs(), Topics: []string{topic}, Registry: registry}, infer.NewSample(30)
	if err := Sample(r.ctx(), source, sample); err != nil {
		return "", err
	}
	file, err := sample.CubeFile(topic, source)
	return string(file), err
}

// wantInferred starts the inferred cube as it is.
func (r *rig) wantInferred(registry *model.Registry, sum int64, parts ...string) {
	r.Helper()
	file, err := r.infer(testTopic, registry)
	r.must(err)
	for _, part := range parts {
		if !strings.Contains(file, part) {
			r.Errorf("want %q in\n%s", part, file)
		}
	}
	r.store.Create(file)
	r.start()
	r.wantLatest(sum)
	r.wantRejected(0)
}

func (r *rig) wantNotInferred(topic string, registry *model.Registry, why string) {
	r.Helper()
	if _, err := r.infer(topic, registry); err == nil || !strings.Contains(err.Error(), why) {
		r.Errorf("got %v, want %q", err, why)
	}
}

func TestSampleReadsEveryPartition(t *testing.T) {
	t.Parallel()
	r := newBareRig(t, 3)
	r.wantNotInferred(testTopic, nil, "has no records")
	r.wantNotInferred("absent", nil, `cannot read the topic "absent"`)
	for i := range 50 {
		r.send(&kgo.Record{Partition: 1, Value: fmt.Appendf(nil, `{"amt":0,"shop":"s%d"}`, i%2)})
	}
	r.send(&kgo.Record{Partition: 2, Value: []byte(`{"amt":1,"rare":true}`)}, &kgo.Record{Partition: 2})
	r.begin("kept", 2)(kgo.TryCommit)
	r.begin("dropped", 100)(kgo.TryAbort)
	r.wantInferred(nil, 300, "from 12 records", "rare: boolean", "{type: timestamptz, kafka: timestamp}", "time: kafka_time")
}

func TestSampleTakesTypesFromTheRegistry(t *testing.T) {
	t.Parallel()
	const rich = `{"type":"record","name":"Sale","fields":[{"name":"amt","type":"long"},{"name":"digits","type":"string"},
		{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}},
		{"name":"rate","type":["null",{"type":"bytes","logicalType":"decimal","precision":9,"scale":3}]}]}`
	fake := newFakeRegistry(t)
	fake.SeedSchema("sales-value", 2, 2, sr.Schema{Schema: rich})
	r, registry := newBareRig(t, 1), &model.Registry{URL: fake.URL()}
	r.send(r.avro(2, rich, map[string]any{"amt": 5, "digits": "12", "at": 1740000000000, "rate": nil}))
	r.wantNotInferred(testTopic, nil, "needs --registry")
	fake.status.Store(503)
	r.wantNotInferred(testTopic, registry, "it answered 503")
	fake.status.Store(0)
	r.wantInferred(registry, 5, "format: avro", "time: at", "amt: bigint", "digits: text", "rate: decimal(9,3)")
}
