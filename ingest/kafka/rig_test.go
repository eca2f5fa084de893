package kafka

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"livecube/internal/fault"
	"livecube/internal/secret"
	"livecube/segments/segmentstest"
)

const (
	testTopic = "sales"
	// patience is how long a test waits for what should take a second at most.
	patience = 20 * time.Second
)

// rig is a broker, a store with the cube "sales", and the source between them.
type rig struct {
	testing.TB
	cluster  *kfake.Cluster
	store    *segmentstest.Store
	source   *Source
	producer *kgo.Client
	// login is what the test's own clients need to be let in.
	login   []kgo.Opt
	secrets secret.Reader
	log     logBuffer
	// wrap, if set, stands between the source and its table.
	wrap func(Table) Table
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// newRig makes the topic unless partitions is 0. start is the cube's choice.
func newRig(t testing.TB, partitions int32, start string, options ...kfake.Opt) *rig {
	r := newBareRig(t, partitions, options...)
	r.define("topic: sales, start: "+start, "", "")
	return r
}

// newBareRig is newRig with no cube yet.
func newBareRig(t testing.TB, partitions int32, options ...kfake.Opt) *rig {
	r := &rig{TB: t, store: segmentstest.Open(t)}
	r.startCluster(options...)
	if partitions > 0 {
		r.must(r.cluster.CreateTopic(testTopic, partitions, nil))
	}
	return r
}

// define creates the cube, with more keys for kafka, for source and for columns.
func (r *rig) define(kafka, source, columns string) {
	r.Helper()
	r.store.Create(fmt.Sprintf("cube: sales\nsource:\n  kafka: {brokers: [%q], %s}\n  %s\ncolumns:\n  amt: bigint\n  %s",
		r.cluster.ListenAddrs()[0], kafka, source, columns))
}

func (r *rig) startCluster(options ...kfake.Opt) {
	var err error
	r.cluster, err = kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1)}, options...)...)
	r.must(err)
	r.Cleanup(r.cluster.Close)
	r.producer = r.client()
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(r.cluster.ListenAddrs()...), kgo.DefaultProduceTopic(testTopic), kgo.ProducerLinger(0),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(10 * time.Millisecond), kgo.DisableClientMetrics(),
	}, slices.Concat(r.login, options)...)...)
	r.must(err)
	r.Cleanup(client.Close)
	return client
}

func (r *rig) ctx() context.Context {
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	r.Cleanup(cancel)
	return ctx
}

func (r *rig) start() *Source {
	var table Table = r.store.Get("sales")
	if r.wrap != nil {
		table = r.wrap(table)
	}
	r.source = Start(table, r.secrets, slog.New(slog.NewTextHandler(&r.log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	r.Cleanup(r.source.Close)
	return r.source
}

// shutDown stops the source and seals what it has read.
func (r *rig) shutDown() {
	r.source.Close()
	r.store.Restart()
}

// crash stops the source and loses what has not been sealed.
func (r *rig) crash() {
	r.source.Close()
	r.store.Crash()
}

func sale(partition int32, amount int) *kgo.Record {
	return &kgo.Record{Partition: partition, Value: fmt.Appendf(nil, `{"amt":%d}`, amount)}
}

func (r *rig) send(records ...*kgo.Record) {
	r.Helper()
	r.must(r.producer.ProduceSync(r.ctx(), records...).FirstErr())
}

// sell sends each amount as a batch of its own.
func (r *rig) sell(partition int32, amounts ...int) {
	r.Helper()
	for _, amount := range amounts {
		r.send(sale(partition, amount))
	}
}

// begin sends amounts to partition 0 in a transaction, and returns what ends it.
func (r *rig) begin(id string, amounts ...int) (end func(kgo.TransactionEndTry)) {
	client := r.client(kgo.TransactionalID(id))
	r.must(client.BeginTransaction())
	for _, amount := range amounts {
		r.must(client.ProduceSync(r.ctx(), sale(0, amount)).FirstErr())
	}
	return func(how kgo.TransactionEndTry) { r.must(client.EndTransaction(r.ctx(), how)) }
}

func (r *rig) sum() (sum int64) {
	amounts := r.store.Column("sales", "amt")
	for i := range amounts.Len {
		sum += amounts.Int(i)
	}
	return sum
}

func (r *rig) wantSum(want int64) {
	r.Helper()
	if got := r.sum(); got != want {
		r.Fatalf("the sum is %d, want %d; %s", got, want, r.state())
	}
}

// wantLatest checks the sum after WaitLatest, and that all is well.
func (r *rig) wantLatest(sum int64) {
	r.Helper()
	r.must(r.source.WaitLatest(r.ctx()))
	r.wantSum(sum)
	r.must(r.source.Ready())
	for _, topic := range r.source.State().Topics {
		positions := r.store.Get("sales").Positions(topic.Name).Partitions
		for _, p := range topic.Partitions {
			if p.Lag != 0 || p.State != Reading || p.Problem != nil || p.Position != positions[p.Partition] || r.source.Stopped() {
				r.Fatalf("%s; the table is at %+v", r.state(), positions)
			}
		}
	}
}

// partitions returns those of the first topic.
func (r *rig) partitions() []PartitionState { return r.source.State().Topics[0].Partitions }

func (r *rig) state() string { return fmt.Sprintf("%+v", r.source.State()) }

// wantHint checks the way out of the one problem that the source has.
func (r *rig) wantHint(command string) {
	r.Helper()
	if problems := r.source.State().Problems(); len(problems) != 1 || !strings.Contains(problems[0].Hint, "`"+command+"`") {
		r.Fatalf("want one problem with the way out %q; %s", command, r.state())
	}
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("never saw %s; %s", what, r.state())
		}
	}
}

func (r *rig) wantFault(err error, code fault.Code, text string) {
	r.Helper()
	if !fault.Is(err, code) || !strings.Contains(err.Error(), text) {
		r.Fatalf("got the error %v, want %s with %q", err, code, text)
	}
}

// wantStop waits for partition 0 to stop, and checks all that shows it.
func (r *rig) wantStop(cause string) {
	r.Helper()
	r.eventually("a stop", r.source.Stopped)
	p := r.partitions()[0]
	if p.State != Stopped || !strings.Contains(p.Problem.Message, cause) {
		r.Fatalf("want a stop for %q; %s", cause, r.state())
	}
	r.wantFault(r.source.WaitLatest(r.ctx()), p.Problem.Code, cause)
	r.eventually("readiness", func() bool { return r.source.Ready() == nil })
}
