// Package httpapi is livecube's HTTP front end. docs/http.md describes the calls.
package httpapi

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/pprof"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"livecube/ingest/upload"
	"livecube/internal/fault"
	"livecube/serving/api"
)

// Backend does the work behind the calls.
type Backend interface {
	Query(ctx context.Context, query api.Query, result api.ResultWriter) (api.Stats, error)
	Tables(ctx context.Context) ([]api.Table, error)
	Table(ctx context.Context, name string) (api.Table, error)
	Status(ctx context.Context) (api.Status, error)
	Apply(ctx context.Context, name string, file []byte, dryRun bool) (api.Applied, error)
	Drop(ctx context.Context, name string) error
	Upload(ctx context.Context, name string, body io.Reader, o upload.Options) (api.Uploaded, error)
	Seal(ctx context.Context, name string) error
	Compact(ctx context.Context, name string) error
	Pause(ctx context.Context, name string) error
	Resume(ctx context.Context, name string, accepted api.Resume) error
	// Ready returns nil if queries can be answered now.
	Ready() error
}

// Options are the optional parts of a handler.
type Options struct {
	// Log gets failures of the server, and every request at the debug level.
	Log *slog.Logger
	// Metrics is served at /metrics, with the request metrics added to it.
	Metrics *prometheus.Registry
}

type server struct {
	backend   Backend
	log       *slog.Logger
	requests  *prometheus.CounterVec
	latencies *prometheus.HistogramVec
}

// A handler either replies or returns an error.
type handler func(x *exchange) error

// New returns the handler of every call, for a listener on a loopback address.
func New(backend Backend, o Options) http.Handler {
	s := &server{
		backend: backend,
		log:     cmp.Or(o.Log, slog.New(slog.DiscardHandler)),
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "livecube_http_requests_total",
			Help: "HTTP requests answered, by route and status.",
		}, []string{"route", "status"}),
		latencies: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "livecube_http_request_seconds",
			Help:    "Time taken to answer HTTP requests, by route.",
			Buckets: prometheus.ExponentialBuckets(25e-6, 2, 22),
		}, []string{"route"}),
	}
	registry := cmp.Or(o.Metrics, prometheus.NewRegistry())
	registry.MustRegister(s.requests, s.latencies)
	return s.route(map[string]handler{
		"POST /v1/query":                 withSwitches(s.query),
		"GET /v1/status":                 withSwitches(s.status),
		"GET /v1/tables":                 withSwitches(s.tables),
		"GET /v1/tables/{name}":          withSwitches(s.table),
		"PUT /v1/tables/{name}":          withSwitches(s.apply, dryRun),
		"DELETE /v1/tables/{name}":       withSwitches(action(backend.Drop, "dropped")),
		"POST /v1/tables/{name}/rows":    withParameters(s.upload, uploadParameters, []string{skipBad, noHeader}),
		"POST /v1/tables/{name}/seal":    withSwitches(action(backend.Seal, "sealed")),
		"POST /v1/tables/{name}/compact": withSwitches(action(backend.Compact, "compacted")),
		"POST /v1/tables/{name}/pause":   withSwitches(action(backend.Pause, "paused")),
		"POST /v1/tables/{name}/resume":  withSwitches(s.resume, skipGap, restartTopic),
		"GET /{$}":                       plain(index),
		"GET /healthz":                   plain("ok\n"),
		"GET /readyz":                    s.ready,
		"GET /metrics":                   delegate(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP),
		"GET /debug/pprof/":              delegate(pprof.Index),
		"GET /debug/pprof/profile":       delegate(pprof.Profile),
		"GET /debug/pprof/trace":         delegate(pprof.Trace),
	})
}

// route registers the handlers, and fallbacks so that a wrong path or method
// gets the JSON error object too.
func (s *server) route(handlers map[string]handler) http.Handler {
	mux := http.NewServeMux()
	methodsOf := map[string][]string{}
	for _, pattern := range slices.Sorted(maps.Keys(handlers)) {
		mux.Handle(pattern, s.serve(pattern, handlers[pattern]))
		method, path, _ := strings.Cut(pattern, " ")
		methodsOf[path] = append(methodsOf[path], method)
	}
	for path, methods := range methodsOf {
		if !strings.HasPrefix(path, "/debug/pprof/") { // these would overlap their subtree's pattern
			mux.Handle(path, s.serve("other", wrongMethod(strings.Join(methods, ", "))))
		}
	}
	mux.Handle("/", s.serve("other", wrongPath))
	return mux
}

// serve surrounds a handler with what every call needs.
func (s *server) serve(route string, handle handler) http.HandlerFunc {
	latency := s.latencies.WithLabelValues(route)
	return func(w http.ResponseWriter, r *http.Request) {
		start := time.Now()
		x := newExchange(w, r)
		defer x.release()
		err := s.guarded(x, handle)
		if err != nil {
			s.fail(x, err)
		}
		elapsed := time.Since(start)
		latency.Observe(elapsed.Seconds())
		s.requests.WithLabelValues(route, strconv.Itoa(x.status)).Inc()
		s.log.LogAttrs(r.Context(), slog.LevelDebug, "request", slog.String("method", r.Method),
			slog.String("path", r.URL.Path), slog.Int("status", x.status), slog.Duration("elapsed", elapsed))
		if err != nil && x.streaming {
			panic(http.ErrAbortHandler) // net/http's way to drop the connection without a last chunk
		}
	}
}

// guarded runs a handler if the caller is local, and turns a panic into an error.
func (s *server) guarded(x *exchange, handle handler) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.log.Error("request panicked", "path", x.request.URL.Path, "panic", cause, "stack", string(debug.Stack()))
			err = fault.New(fault.Internal, "internal error: %v", cause).
				WithHint("this is a bug in livecube; the server's log has the stack")
		}
	}()
	if err := checkLocal(x.request); err != nil {
		return err
	}
	return handle(x)
}

func (s *server) ready(x *exchange) error {
	if err := s.backend.Ready(); err != nil {
		return err
	}
	return plain("ready\n")(x)
}

func plain(text string) handler {
	return func(x *exchange) error {
		x.out = append(x.out, text...)
		x.reply(http.StatusOK, "text/plain; charset=utf-8")
		return nil
	}
}

// delegate adapts a library's handler.
func delegate(handle http.HandlerFunc) handler {
	return func(x *exchange) error {
		handle(x.response, x.request)
		return nil
	}
}

const index = `livecube

POST   /v1/query                 {"sql": "SELECT ..."}; Accept selects JSON, CSV or Arrow
GET    /v1/status                nodes, tables, lag and problems
GET    /v1/tables                every table
GET    /v1/tables/NAME           a table's definition and state
PUT    /v1/tables/NAME           create a table from YAML or JSON; ?dry_run=true
DELETE /v1/tables/NAME           drop a table and its rows
POST   /v1/tables/NAME/rows      upload JSON lines; ?skip_bad=true
POST   /v1/tables/NAME/seal      move the rows in memory to disk
POST   /v1/tables/NAME/compact   move all rows to Parquet
GET    /healthz, /readyz         liveness, readiness
GET    /metrics                  Prometheus metrics
GET    /debug/pprof/             Go profiles
`
