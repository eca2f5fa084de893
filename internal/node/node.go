// Package node wires the parts of one node together, and shuts them down in order.
package node

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"livecube/coord"
	"livecube/cubing/calendar"
	"livecube/ingest/upload"
	"livecube/internal/fault"
	"livecube/internal/memory"
	"livecube/internal/objstore"
	"livecube/internal/secret"
	"livecube/segments"
	"livecube/serving/engine"
	"livecube/serving/httpapi"
	"livecube/serving/system"
)

// Config configures a node. Zero values take their defaults, but for Data.
type Config struct {
	Data, Listen, Zone string
	// Memory is the limit in bytes; the default is half of the machine's.
	Memory                                int64
	QueryTimeout, SealAfter, CompactAfter time.Duration
	SealRows, CompactRows                 int
	Version                               string
	Log                                   *slog.Logger
	// Secrets lists the variables and folders that cube files may name.
	Secrets secret.Reader
	// Uploads bounds each upload.
	Uploads upload.Limits
}

// Defaults of Config.
const (
	DefaultListen       = "127.0.0.1:7070"
	DefaultQueryTimeout = time.Minute
)

const (
	// name is the node's name in the catalog, of which it is the only voter.
	name = "node-1"
	// drainPatience is how long requests may take to finish when the node stops.
	drainPatience = 10 * time.Second
)

// Node is a running server.
type Node struct {
	url string
	// closers stop what has been started, and run last first.
	closers []func(context.Context) error
}

// Start recovers the data folder and serves it.
func Start(ctx context.Context, config Config) (*Node, error) {
	config.Log = cmp.Or(config.Log, slog.Default())
	n := new(Node)
	if err := n.start(ctx, config); err != nil {
		return nil, errors.Join(err, n.Close(context.WithoutCancel(ctx)))
	}
	return n, nil
}

func (n *Node) start(ctx context.Context, config Config) error {
	b := &backend{version: config.Version, started: time.Now(), sources: newSources(config.Secrets, config.Log)}
	var err error
	if b.zone, err = calendar.LoadZone(cmp.Or(config.Zone, "UTC")); err != nil {
		return err
	}
	if b.budget, err = memory.Limit(config.Memory); err != nil {
		return err
	}
	if err := n.lock(config.Data); err != nil {
		return err
	}
	b.uploadLimits, b.spoolDir = config.Uploads, filepath.Join(config.Data, "spool")
	if err := os.RemoveAll(b.spoolDir); err != nil { // what a crash left
		return err
	}
	listener, err := listen(cmp.Or(config.Listen, DefaultListen))
	if err != nil {
		return err
	}
	n.onClose(func(context.Context) error {
		_ = listener.Close() // the server has closed it, if it got that far
		return nil
	})
	store, err := n.openStore(ctx, config, b.budget)
	if err != nil {
		return err
	}
	b.state = system.Node{Store: store, Source: b.sources.of}
	b.Engine = engine.Engine{Node: b.state, Zone: b.zone, Timeout: cmp.Or(config.QueryTimeout, DefaultQueryTimeout), Memory: b.budget.Queries}
	for _, table := range store.Tables() {
		b.sources.start(table)
	}
	n.onClose(b.sources.close)
	n.serve(listener, httpapi.New(b, httpapi.Options{Log: config.Log, Metrics: newMetrics(b)}), config.Log)
	config.Log.Info("serving", "url", n.url, "data", config.Data, "tables", len(store.Tables()), "memory_limit", b.budget.Limit)
	return nil
}

func (n *Node) onClose(closer func(context.Context) error) { n.closers = append(n.closers, closer) }

// lock keeps a second node out of the data folder.
func (n *Node) lock(dir string) error {
	lock := flock.New(filepath.Join(dir, "lock"))
	locked, err := false, os.MkdirAll(dir, 0o750)
	if err == nil {
		locked, err = lock.TryLock()
	}
	if err != nil {
		return fault.New(fault.IO, "opening the data folder: %w", err)
	}
	if !locked {
		return fault.New(fault.WrongState, "another livecube is using the data folder %s", dir)
	}
	n.onClose(func(context.Context) error { return lock.Unlock() })
	return nil
}

// listen refuses any address but loopback, since there are no credentials.
func listen(address string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fault.New(fault.InvalidParameter, "cannot listen on %q: %w", address, err).WithHint("Give --listen as HOST:PORT.")
	}
	if !resolved.IP.IsLoopback() {
		return nil, fault.New(fault.Forbidden, "will not listen on %s: with no credentials, a node listens on loopback only", address).
			WithHint("Use an address such as %s.", DefaultListen)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fault.New(fault.IO, "%w", err).WithHint("Choose another address with --listen.")
	}
	return listener, nil
}

// requireCatalog refuses a folder that has had a node and has lost its catalog,
// which would otherwise start empty and drop its sealed segments.
func requireCatalog(dir string) error {
	used, _ := os.ReadDir(filepath.Join(dir, "sealed")) // it is made after the catalog
	if files, _ := os.ReadDir(filepath.Join(dir, "catalog")); len(used) == 0 || slices.ContainsFunc(files, func(f os.DirEntry) bool { return !f.IsDir() }) {
		return nil
	}
	return fault.New(fault.Corrupt, "the data folder %s has segments, but its catalog is missing", dir).
		WithHint("Restore the folder from a copy, or start in an empty one.")
}

func (n *Node) openStore(ctx context.Context, config Config, budget *memory.Budget) (*segments.Store, error) {
	if err := requireCatalog(config.Data); err != nil {
		return nil, err
	}
	objects, err := objstore.OpenDir(filepath.Join(config.Data, "history"))
	if err != nil {
		return nil, err
	}
	catalog, err := coord.Open(ctx, filepath.Join(config.Data, "catalog"), name, config.Log)
	if err != nil {
		return nil, err
	}
	n.onClose(func(context.Context) error { return catalog.Close() })
	store, err := segments.Open(ctx, segments.Options{
		Dir: config.Data, Catalog: catalog, Objects: objects, Budget: budget, Log: config.Log,
		SealRows: config.SealRows, SealAfter: config.SealAfter, CompactRows: config.CompactRows, CompactAfter: config.CompactAfter,
	})
	if err != nil {
		return nil, err
	}
	n.onClose(func(ctx context.Context) error { return store.Close(context.WithoutCancel(ctx)) })
	return store, nil
}

// serve answers requests until the node closes. It then lets those in hand
// finish, cancels the slow ones, and waits until no handler is left.
func (n *Node) serve(listener net.Listener, handler http.Handler, log *slog.Logger) {
	requests, cancel := context.WithCancelCause(context.Background())
	var handling sync.RWMutex
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !handling.TryRLock() {
				panic(http.ErrAbortHandler)
			}
			defer handling.RUnlock()
			handler.ServeHTTP(w, r)
		}),
		BaseContext:       func(net.Listener) context.Context { return requests },
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       5 * time.Minute,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	n.url = "http://" + listener.Addr().String()
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the HTTP server has stopped", "error", err)
		}
	}()
	n.onClose(func(ctx context.Context) error {
		log.Info("stopping")
		ctx, done := context.WithTimeout(ctx, drainPatience)
		defer done()
		_ = server.Shutdown(ctx) // what it leaves is cut off next
		cancel(fault.New(fault.Unavailable, "the node is stopping"))
		err := server.Close()
		handling.Lock()
		return err
	})
}

// URL returns the address of the HTTP API.
func (n *Node) URL() string { return n.url }

// Close stops taking requests, stops the sources, seals the heads, and closes
// the catalog. The end of ctx cuts requests short, but not the rest.
func (n *Node) Close(ctx context.Context) error {
	var errs []error
	for _, closer := range slices.Backward(n.closers) {
		errs = append(errs, closer(ctx))
	}
	n.closers = nil
	return errors.Join(errs...)
}
