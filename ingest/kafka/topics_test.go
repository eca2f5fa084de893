package kafka

import (
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"livecube/coord"
	"livecube/cubing/calendar"
	"livecube/cubing/value"
	"livecube/internal/fault"
)

func TestSeveralTopicsFailApart(t *testing.T) {
	t.Parallel()
	r := newBareRig(t, 1)
	r.define("topics: [web, sales, shop]", "", "")
	r.must(r.cluster.CreateTopic("shop", 1, nil))
	to := func(topic, value string) *kgo.Record { return &kgo.Record{Topic: topic, Value: []byte(value)} }
	r.send(sale(0, 1), to("shop", "bad"), to("shop", `{"amt":2}`))
	r.start()
	r.wantLatest(3)
	topics := r.source.State().Topics
	if rejects := r.store.Rejects("sales"); len(rejects) != 1 || rejects[0].Topic != "shop" || topics[2].Problem == nil ||
		topics[0].Partitions[0].Counts != (coord.Counts{Accepted: 1}) || topics[1].Partitions[0].Counts != (coord.Counts{Accepted: 1, Rejected: 1}) {
		t.Fatalf("rejects %+v; %s", rejects, r.state())
	}

	r.recreate(1)
	r.sell(0, 4)
	r.wantStop("recreated")
	r.send(to("shop", `{"amt":8}`))
	r.eventually("the other topic's row", func() bool { return r.sum() == 11 })
	r.must(r.resume(Consent{RestartTopic: true}))
	r.must(r.cluster.CreateTopic("web", 1, nil))
	r.send(to("web", `{"amt":16}`))
	r.wantLasting(31)
}

func TestSeveralCubesOnOneTopic(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, "earliest")
	table := r.store.Create(fmt.Sprintf("cube: large\nsource: {kafka: {brokers: [%q], topic: sales}, filter: amt > 1}\ncolumns: {amt: bigint}",
		r.cluster.ListenAddrs()[0]))
	other := Start(table, r.secrets, slog.New(slog.DiscardHandler))
	defer other.Close()
	r.must(r.start().Pause(r.ctx()))
	r.sell(0, 1, 2, 4)
	r.must(other.WaitLatest(r.ctx()))
	r.wantSum(0)
	r.must(r.resume(Consent{}))
	r.wantLatest(7)
	if rows := r.store.Column("large", "amt").Len; rows != 2 {
		t.Errorf("the other cube has %d rows", rows)
	}
}

func TestATopicThatFillsWhileTheServerIsDownIsReadInFull(t *testing.T) {
	t.Parallel()
	r := newRig(t, 0, "latest")
	r.wantFault(r.start().WaitStarted(r.ctx()), fault.Unavailable, "does not exist")
	r.crash()
	r.must(r.cluster.CreateTopic(testTopic, 1, nil))
	r.sell(0, 1, 2)
	r.start()
	r.wantLatest(3)
}

func TestABrokerRestarts(t *testing.T) {
	t.Parallel()
	data := kfake.DataDir(t.TempDir())
	r := newRig(t, 2, "earliest", data)
	r.sell(0, 1, 2)
	r.start()
	r.wantLatest(3)
	address, err := net.ResolveTCPAddr("tcp", r.cluster.ListenAddrs()[0])
	r.must(err)
	r.cluster.Close()
	r.startCluster(data, kfake.Ports(address.Port))
	r.send(sale(0, 4), sale(1, 8))
	r.eventually("the rows after the restart", func() bool { return r.sum() == 15 && len(r.source.State().Problems()) == 0 })
	r.wantLatest(15)
}

// texts returns a column's values, in order of their text.
func (r *rig) texts(column string) string {
	values, texts := r.store.Column("sales", column), []string{}
	for i := range values.Len {
		if values.IsNull(i) {
			texts = append(texts, "NULL")
		} else {
			texts = append(texts, string(value.AppendText(nil, values, i, calendar.UTC)))
		}
	}
	return strings.Join(slices.Sorted(slices.Values(texts)), ", ")
}

func TestThePartsOfARecordAreColumns(t *testing.T) {
	t.Parallel()
	r := newBareRig(t, 2)
	r.define("topic: sales", "", `key: {type: text, kafka: key}
  tries: {type: integer, header: x-tries}
  at: {type: timestamptz, kafka: timestamp}
  day: {type: date, kafka: timestamp}
  topic: {type: text, kafka: topic}
  part: {type: integer, kafka: partition}
  pos: {type: bigint, kafka: offset}
  inner_key: {type: text, field: key}
time: at
zone: Asia/Tokyo`)
	at := time.Date(2026, time.March, 2, 20, 0, 0, 5e6, time.UTC)
	record := func(key []byte, tries ...string) *kgo.Record {
		record := &kgo.Record{Partition: 1, Key: key, Timestamp: at, Value: []byte(`{"amt":1,"key":"inner","at":"bad"}`)}
		for _, text := range tries {
			record.Headers = append(record.Headers, kgo.RecordHeader{Key: "x-tries", Value: []byte(text)})
		}
		return record
	}
	r.send(record([]byte("k"), "1", "2"), record([]byte{0xff}), record(nil, "many"), record(nil))
	r.start()
	r.wantLatest(2)
	for column, want := range map[string]string{
		"key": "NULL, k", "tries": "2, NULL", "at": "2026-03-02 20:00:00.005+00, 2026-03-02 20:00:00.005+00", "day": "2026-03-03, 2026-03-03",
		"topic": "sales, sales", "part": "1, 1", "pos": "0, 3", "inner_key": "inner, inner",
	} {
		if got := r.texts(column); got != want {
			t.Errorf("%s is %s, want %s", column, got, want)
		}
	}
	if rejects := r.store.Rejects("sales"); len(rejects) != 2 ||
		!strings.Contains(rejects[0].Reason, "key is not UTF-8") || !strings.Contains(rejects[1].Reason, `column "tries"`) {
		t.Errorf("rejects %+v", rejects)
	}
}

func TestEveryRecordIsAccountedFor(t *testing.T) {
	t.Parallel()
	r := newBareRig(t, 2)
	r.define("topic: sales", "filter: wanted", "kind: integer\n  wanted: {sql: 10 / kind = 10}")
	want := coord.Counts{}
	var records []*kgo.Record
	for range 300 {
		for value, counts := range map[string]coord.Counts{
			`{"amt":1,"kind":1}`:        {Accepted: 1},
			`{"amt":100,"kind":2}`:      {Filtered: 1},
			`{"amt":100}`:               {Filtered: 1},
			`{"amt":"lots","kind":2}`:   {Filtered: 1},
			`{"amt":"lots","kind":1}`:   {Rejected: 1},
			`{"amt":"lots","kind":"x"}`: {Rejected: 1},
			`{"amt":100,"kind":"x"}`:    {Rejected: 1},
			`{"amt":100,"kind":0}`:      {Rejected: 1},
			`{"amt":100,"kind":2`:       {Rejected: 1},
		} {
			records = append(records, &kgo.Record{Value: []byte(value)}, &kgo.Record{Partition: 1, Value: []byte(value)})
			want = want.Plus(counts)
		}
	}
	r.send(append(records, &kgo.Record{}, &kgo.Record{Partition: 1})...)
	want.Tombstones++
	r.start()
	r.wantLasting(2 * want.Accepted)
	for _, p := range r.partitions() {
		if p.Counts != want || p.Read() != p.Offset || len(r.store.Rejects("sales")) != int(2*want.Rejected) {
			t.Errorf("want %+v; %s", want, r.state())
		}
	}
}

func TestOffsetsAreCommittedAndNeverReadBack(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, "earliest")
	r.sell(0, 1, 2, 4)
	admin, misleading := kadm.NewClient(r.producer), kadm.Offsets{}
	misleading.AddOffset(testTopic, 0, 2, -1)
	r.must(admin.CommitAllOffsets(r.ctx(), "livecube-sales", misleading))
	r.start()
	r.wantLatest(7)
	r.eventually("the commit", func() bool {
		offsets, err := admin.FetchOffsets(r.ctx(), "livecube-sales")
		return err == nil && offsets[testTopic][0].At == 3
	})
}

func TestAFailedCommitIsHarmless(t *testing.T) {
	t.Parallel()
	r := newBareRig(t, 1)
	r.define("topic: sales, group: watchers", "", "")
	r.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.GroupAuthorizationFailed, Count: -1})
	r.start()
	r.eventually("the warning", func() bool { return strings.Contains(r.log.String(), "group=watchers") })
	r.sell(0, 1)
	r.wantLatest(1)
	if log := r.log.String(); strings.Count(log, "\n") != 1 || len(r.source.State().Problems()) > 0 {
		t.Errorf("%s\n%s", log, r.state())
	}
}
