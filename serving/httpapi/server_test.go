package httpapi_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/serving/api"
	"livecube/serving/client"
	"livecube/serving/httpapi"
)

var one = vector.OfInts(vector.Int8.Type(), 1)

func TestStatusFollowsSQLState(t *testing.T) {
	url := serveScripted(t, func(_ context.Context, q api.Query, w api.ResultWriter) (api.Stats, error) {
		// Rows that are still held back must not reach the caller.
		return api.Stats{}, errors.Join(writeColumns(w, 1, one), fault.New(fault.Code(q.SQL), "as asked"))
	})
	for code, status := range map[fault.Code]int{
		fault.Syntax: 400, fault.DivisionByZero: 400, fault.NotSupported: 400, fault.UndefinedTable: 400,
		fault.Forbidden: 403, fault.DuplicateTable: 409, fault.WrongState: 409,
		fault.Internal: 500, fault.Corrupt: 500, fault.IO: 500,
		fault.Unavailable: 503, fault.Canceled: 504, fault.OutOfMemory: 507,
	} {
		r := call(t, url, "POST /v1/query", fmt.Sprintf(`{"sql": %q}`, code), "Accept: "+api.MediaArrow)
		r.wantError(t, status, code, "as asked")
		if retry := r.header.Get("Retry-After") != ""; retry != (status == 503) {
			t.Errorf("%s: Retry-After is %q", code, r.header.Get("Retry-After"))
		}
	}
}

func TestWrongCalls(t *testing.T) {
	url := serveScripted(t, returning(one))
	call(t, url, "GET /v2/query", "").wantError(t, 404, fault.UndefinedObject, "GET / lists the calls")
	call(t, url, "POST /v1/tables/t/row", "{}").wantError(t, 404, fault.UndefinedObject, "/v1/tables/t/row")
	call(t, url, "GET /v1/query", "").wantError(t, 405, fault.NotSupported, "takes POST, not GET")
	if allow := call(t, url, "PATCH /v1/tables/t", "").header.Get("Allow"); allow != "DELETE, GET, PUT" {
		t.Errorf("Allow is %q", allow)
	}
	call(t, url, "PUT /v1/tables/t?dryrun=true", "").wantError(t, 400, fault.InvalidParameter, `"dry_run"`)
	call(t, url, "PUT /v1/tables/t?dry_run=yes", "").wantError(t, 400, fault.InvalidParameter, "true or false")
	call(t, url, "PUT /v1/tables/t?dry_run=%zz", "").wantError(t, 400, fault.InvalidParameter, "malformed")
	call(t, url, "DELETE /v1/tables/t?dry_run=true", "").wantError(t, 400, fault.InvalidParameter, "takes none")
	call(t, url, "POST /v1/tables/t/rows", "{}", "Idempotency-Key: "+strings.Repeat("k", 256)).
		wantError(t, 400, fault.LimitExceeded, "255 bytes")
	call(t, url, "POST /v1/query", strings.Repeat(" ", 17<<20)).wantError(t, 413, fault.LimitExceeded, "16 MiB")
}

func TestBadQueryRequests(t *testing.T) {
	url := serveScripted(t, returning(one))
	for _, c := range []struct {
		body  string
		code  fault.Code
		words string
	}{
		{``, fault.InvalidText, "not a JSON object"},
		{`SELECT 1`, fault.InvalidText, `{"sql": "SELECT 1"}`},
		{`{"sql": "x"`, fault.InvalidText, "not a JSON object"},
		{`{"sql": "x"} {"sql": "y"}`, fault.InvalidText, "text follows"},
		{`{"sql": "x"} "`, fault.InvalidText, "text follows"},
		{`{"sql": "x"} [`, fault.InvalidText, "text follows"},
		{"{\"sql\": \"\xff\"}", fault.InvalidEncoding, "UTF-8"},
		{`{}`, fault.InvalidParameter, `no "sql"`},
		{`{"sql": 1}`, fault.InvalidParameter, `"sql" must be a string`},
		{`{"sql": "x", "cubiods": false}`, fault.InvalidParameter, `nearest valid one is "cuboids"`},
		{`{"sql": "x", "consistency": "lastest"}`, fault.InvalidParameter, `nearest valid one is "latest"`},
		{`{"sql": "x", "cache": "no"}`, fault.InvalidParameter, "true or false"},
		{`{"sql": "x", "timeout_ms": -1}`, fault.InvalidParameter, "whole number"},
		{`{"sql": "x", "timeout_ms": 1.5}`, fault.InvalidParameter, "whole number"},
		{`{"sql": "x", "timeout_ms": 99999999999999999}`, fault.InvalidParameter, "whole number"},
		{`{"sql": "x", "params": [{}]}`, fault.InvalidParameter, "found object"},
		{`{"sql": "x", "params": [[[1]]]}`, fault.InvalidParameter, "found array"},
	} {
		t.Run(c.body, func(t *testing.T) { call(t, url, "POST /v1/query", c.body).wantError(t, 400, c.code, c.words) })
	}
}

func TestOnlyLocalCallersAreAnswered(t *testing.T) {
	url := serveScripted(t, returning(one))
	for _, header := range []string{
		"Host: localhost", "Host: LOCALHOST:7070", "Host: 127.0.0.1:1", "Host: [::1]:7070", "Origin: http://localhost:3000",
	} {
		if r := call(t, url, "POST /v1/query", anyQuery, header); r.status != http.StatusOK {
			t.Errorf("%s: %d %s", header, r.status, r.body)
		}
	}
	for _, header := range []string{
		"Host: example.test", "Host: localhost.example.test", "Host: 127.0.0.1.example.test", "Host: 0.0.0.0:7070",
		"Origin: https://example.test", "Origin: null", "Origin: http://localhost@example.test",
	} {
		for _, request := range []string{"POST /v1/query", "GET /metrics", "GET /debug/pprof/heap"} {
			call(t, url, request, anyQuery, header).wantError(t, 403, fault.Forbidden, "is not this machine")
		}
	}
}

func TestPanicIsLoggedAndAnswered(t *testing.T) {
	var log bytes.Buffer
	server := httptest.NewServer(httpapi.New(scripted{query: returning(one)}, httpapi.Options{Log: slog.New(slog.NewTextHandler(&log, nil))}))
	defer server.Close()
	call(t, server.URL, "GET /v1/status", "").wantError(t, 500, fault.Internal, "bug in livecube")
	if r := call(t, server.URL, "POST /v1/query", anyQuery); r.status != http.StatusOK {
		t.Errorf("after the panic: %d %s", r.status, r.body)
	}
	server.Close()
	if !strings.Contains(log.String(), "request panicked") || strings.Contains(log.String(), "/v1/query") {
		t.Errorf("want the panic logged and the good request not, got:\n%s", &log)
	}
}

func TestDisconnectCancelsTheQuery(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	canceled := make(chan struct{})
	url := serveScripted(t, func(ctx context.Context, _ api.Query, _ api.ResultWriter) (api.Stats, error) {
		leave()
		select {
		case <-ctx.Done():
			close(canceled)
		case <-t.Context().Done():
		}
		return api.Stats{}, context.Canceled
	})
	if _, err := client.New(url).Query(ctx, api.Query{SQL: "x"}); !fault.Is(err, fault.Canceled) {
		t.Errorf("got %v", err)
	}
	select {
	case <-canceled:
	case <-time.After(10 * time.Second):
		t.Error("the query went on")
	}
}

func TestQueryCutOffByAShutdownIsWorthRepeating(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(fault.New(fault.Unavailable, "the node is stopping"))
	canceled := func(ctx context.Context, _ api.Query, _ api.ResultWriter) (api.Stats, error) {
		return api.Stats{}, ctx.Err()
	}
	response := httptest.NewRecorder()
	httpapi.New(scripted{query: canceled}, httpapi.Options{}).
		ServeHTTP(response, httptest.NewRequestWithContext(ctx, http.MethodPost, "http://localhost/v1/query", strings.NewReader(anyQuery)))
	reply{response.Code, response.Header(), response.Body.String()}.wantError(t, 503, fault.Unavailable, "stopping")
}

func TestMetricsCountByRoute(t *testing.T) {
	url := serveScripted(t, returning(one))
	call(t, url, "POST /v1/query", anyQuery)
	call(t, url, "POST /v1/query", anyQuery)
	call(t, url, "POST /v1/query", "{")
	call(t, url, "GET /made/up", "")
	metrics := call(t, url, "GET /metrics", "").body
	for _, want := range []string{
		`livecube_http_requests_total{route="POST /v1/query",status="200"} 2`,
		`livecube_http_requests_total{route="POST /v1/query",status="400"} 1`,
		`livecube_http_requests_total{route="other",status="404"} 1`,
		`livecube_http_request_seconds_count{route="POST /v1/query"} 3`,
	} {
		if !strings.Contains(metrics, want) {
			t.Errorf("no %s", want)
		}
	}
}

func TestPages(t *testing.T) {
	url := serveScripted(t, returning(one))
	for path, want := range map[string]string{
		"/": "/v1/query", "/healthz": "ok", "/debug/pprof/": "heap", "/debug/pprof/goroutine?debug=1": "goroutine profile",
	} {
		if r := call(t, url, "GET "+path, ""); r.status != http.StatusOK || !strings.Contains(r.body, want) {
			t.Errorf("%s: %d %.200s", path, r.status, r.body)
		}
	}
}

// BenchmarkSmallQuery times the front end alone, with no network and no engine.
func BenchmarkSmallQuery(b *testing.B) {
	handler := httpapi.New(scripted{query: returning(one)}, httpapi.Options{})
	body := strings.NewReader("")
	request := httptest.NewRequest(http.MethodPost, "http://localhost/v1/query", body)
	request.ContentLength = int64(len(anyQuery))
	b.ReportAllocs()
	for b.Loop() {
		body.Reset(anyQuery)
		handler.ServeHTTP(httptest.NewRecorder(), request)
	}
}
