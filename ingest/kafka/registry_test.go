package kafka

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"livecube/internal/fault"
)

const saleSchema = `{"type":"record","name":"Sale","fields":[{"name":"amt","type":"long"}]}`

// fakeRegistry counts its requests, and answers them with status unless that is 0.
type fakeRegistry struct {
	*srfake.Registry
	status, requests atomic.Int32
}

func newFakeRegistry(t testing.TB, options ...srfake.Option) *fakeRegistry {
	f := &fakeRegistry{Registry: srfake.New(options...)}
	t.Cleanup(f.Close)
	f.SeedSchema("sales-value", 1, 1, sr.Schema{Schema: saleSchema})
	f.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		f.requests.Add(1)
		status := int(f.status.Load())
		if status != 0 {
			http.Error(w, "private words", status)
		}
		return status != 0
	})
	return f
}

func framed(id uint32, body ...byte) *kgo.Record {
	return &kgo.Record{Value: append(binary.BigEndian.AppendUint32([]byte{0}, id), body...)}
}

func (r *rig) avro(id uint32, schema string, fields map[string]any) *kgo.Record {
	body, err := avro.MustParse(schema).Encode(fields)
	r.must(err)
	return framed(id, body...)
}

func (r *rig) avroSale(id uint32, amount int) *kgo.Record {
	return r.avro(id, saleSchema, map[string]any{"amt": amount})
}

func newRegistryRig(t testing.TB, format, registry string) *rig {
	r := newBareRig(t, 1)
	r.define("topic: sales", fmt.Sprintf("format: %s\n  registry: {%s}", format, registry), "")
	return r
}

func (r *rig) wantRejected(n int64) {
	r.Helper()
	if got := r.partitions()[0].Rejected; got != n {
		r.Fatalf("%d rejects, want %d", got, n)
	}
}

func (r *rig) wantRegistryProblem(text string) {
	r.Helper()
	r.eventually(text, func() bool {
		problem := r.source.State().Problem
		return problem != nil && strings.Contains(problem.Message, text)
	})
	if state := r.state() + r.log.String(); r.source.State().Topics[0].State != Retrying || strings.Contains(state, "private") {
		r.Fatal(state)
	}
}

func (r *rig) wantRegistryBack(sum int64) {
	r.Helper()
	r.eventually("recovery", func() bool { return r.source.State().Problem == nil })
	r.wantLatest(sum)
}

func TestRegistryOutageWaitsAndRejectsNothing(t *testing.T) {
	t.Parallel()
	registry := newFakeRegistry(t)
	r := newRegistryRig(t, "avro", "url: "+registry.URL())
	r.send(r.avroSale(1, 1), &kgo.Record{Value: []byte{0xca, 0xfe}}, r.avroSale(99, 100), r.avroSale(1, 2))
	r.start()
	r.wantLatest(3)
	r.wantRejected(2)

	const evolved = `{"type":"record","name":"Sale","fields":[{"name":"shop","type":"string"},{"name":"amt","type":"double"}]}`
	registry.SeedSchema("sales-value", 2, 2, sr.Schema{Schema: evolved})
	registry.status.Store(http.StatusServiceUnavailable)
	r.send(r.avro(2, evolved, map[string]any{"shop": "north", "amt": 4.0}))
	for _, status := range []int32{503, 404, 401, 302} {
		registry.status.Store(status)
		r.wantRegistryProblem(fmt.Sprint("it answered ", status))
	}
	r.wantFault(r.source.WaitLatest(r.ctx()), fault.Unavailable, "cannot use the schema registry")
	r.wantSum(3)
	registry.status.Store(0)
	r.wantRegistryBack(7)
	r.wantRejected(2)
}

func TestAnUnknownIDIsAskedForOnceABatchAndWorksOnceRegistered(t *testing.T) {
	t.Parallel()
	registry := newFakeRegistry(t)
	r := newRegistryRig(t, "avro", "url: "+registry.URL())
	r.start()
	for range 5 {
		flood := make([]*kgo.Record, 200)
		for i := range flood {
			flood[i] = r.avroSale(2, 1)
		}
		r.send(flood...)
		r.wantLatest(0)
	}
	if r.wantRejected(1000); registry.requests.Load() > 50 {
		t.Fatalf("%d requests", registry.requests.Load())
	}
	registry.SeedSchema("sales-value", 2, 2, sr.Schema{Schema: saleSchema})
	r.send(r.avroSale(2, 1))
	r.wantLatest(1)
}

func TestProtobufWithReferences(t *testing.T) {
	t.Parallel()
	registry := newFakeRegistry(t)
	seed := func(subject string, id int, text string, references ...sr.SchemaReference) {
		registry.SeedSchema(subject, 1, id, sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3";` + text, References: references})
	}
	seed("shop", 2, `message Shop { string name = 1; }`)
	seed("sale", 3, `import "a/shop.proto"; message Other {} message Sale { Shop shop = 1; int64 amt = 2; }`,
		sr.SchemaReference{Name: "a/shop.proto", Subject: "shop", Version: 1})
	r := newRegistryRig(t, "protobuf", "url: "+registry.URL())
	r.send(framed(3, 2, 2, 2<<3, 5), framed(1, 0, 2), framed(3, 2, 4), framed(3, 2, 2, 2<<3, 7))
	r.start()
	r.wantLatest(12)
	r.wantRejected(2)
}

func TestRegistryOverTLSWithARotatedPassword(t *testing.T) {
	registry := newFakeRegistry(t, srfake.WithAuth("Basic "+base64.StdEncoding.EncodeToString([]byte("me:private right"))))
	plain, _ := url.Parse(registry.URL())
	front := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(plain))
	front.Config.ErrorLog = log.New(io.Discard, "", 0)
	front.StartTLS()
	defer front.Close()
	t.Setenv("REGISTRY_CA", "private nonsense")
	t.Setenv("REGISTRY_PASSWORD", "private wrong")
	r := newRegistryRig(t, "avro", "url: "+front.URL+", user: me, password: {env: REGISTRY_PASSWORD}, tls: {ca: {env: REGISTRY_CA}}")
	r.secrets.Env = []string{"REGISTRY_CA", "REGISTRY_PASSWORD"}
	r.send(r.avroSale(1, 5))
	r.start()
	r.wantRegistryProblem("holds no certificate")
	t.Setenv("REGISTRY_CA", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})))
	r.wantRegistryProblem("it answered 403")
	t.Setenv("REGISTRY_PASSWORD", "private right")
	r.wantRegistryBack(5)
	r.wantRejected(0)
}
