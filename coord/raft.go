package coord

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"livecube/internal/fault"
	"livecube/internal/objstore"
)

// Raft is a node's copy of the catalog, and its way to change it.
type Raft struct {
	node  string
	epoch uint64
	fsm   *fsm
	raft  *raft.Raft
	logs  *logStore
}

const (
	// electionTimeout is short, as a lone voter waits this long before it starts.
	electionTimeout = 40 * time.Millisecond
	// Entries hold id batches, so the log is cut well before Raft's default.
	snapshotEntries  = 1024
	snapshotInterval = 20 * time.Second
	trailingEntries  = 8
)

// Open starts a cluster of one voter whose files are in dir, and returns once
// its log is replayed and the node has a new epoch.
func Open(ctx context.Context, dir, node string, log *slog.Logger) (*Raft, error) {
	folder, err := objstore.OpenDir(dir)
	if err != nil {
		return nil, err
	}
	snapshots, err := openSnapshots(folder, filepath.Join(dir, snapshotName))
	if err != nil {
		return nil, err
	}
	logs, err := openLog(ctx, folder, dir, snapshots.index())
	if err != nil {
		return nil, err
	}
	r := &Raft{node: node, fsm: newFSM(), logs: logs}
	if err := r.start(snapshots, log); err != nil {
		return nil, errors.Join(fault.New(fault.IO, "starting the catalog in %s: %w", dir, err), logs.Close())
	}
	if err := r.join(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("opening the catalog in %s: %w", dir, err), r.shutDown())
	}
	return r, nil
}

func (r *Raft) start(snapshots *snapshotStore, log *slog.Logger) (err error) {
	config := raft.DefaultConfig()
	config.LocalID = raft.ServerID(r.node)
	config.HeartbeatTimeout, config.ElectionTimeout, config.LeaderLeaseTimeout = electionTimeout, electionTimeout, electionTimeout
	config.SnapshotThreshold, config.SnapshotInterval, config.TrailingLogs = snapshotEntries, snapshotInterval, trailingEntries
	config.BatchApplyCh = true
	config.Logger = hclog.FromStandardLogger(slog.NewLogLogger(log.Handler(), slog.LevelError), &hclog.LoggerOptions{
		Name: "raft", Level: hclog.Error,
		// On a full disk this would come with every election. Problem reports it.
		Exclude: hclog.ExcludeByPrefix("failed to persist vote").Exclude,
	})

	address, transport := raft.NewInmemTransport(raft.ServerAddress(r.node))
	if r.raft, err = raft.NewRaft(config, r.fsm, r.logs, r.logs, snapshots, transport); err != nil {
		return err
	}
	voters := raft.Configuration{Servers: []raft.Server{{ID: config.LocalID, Address: address}}}
	if err := r.raft.BootstrapCluster(voters).Error(); err != nil && !errors.Is(err, raft.ErrCantBootstrap) {
		return errors.Join(err, r.raft.Shutdown().Error())
	}
	return nil
}

func (r *Raft) join(ctx context.Context) error {
	for r.raft.State() != raft.Leader {
		if err := r.Problem(); err != nil {
			return err
		}
		select {
		case <-r.raft.LeaderCh():
		case <-time.After(electionTimeout):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	if err := r.Apply(Command{Join: &Join{Cluster: NewID()}}); err != nil {
		return err
	}
	r.epoch = r.Catalog().Epochs[r.node]
	return nil
}

// NewID returns a name that will not recur.
func NewID() string { return strings.ToLower(rand.Text()[:16]) }

// Catalog returns the present version.
func (r *Raft) Catalog() *Catalog { return r.fsm.catalog.Load() }

// Epoch counts the node's starts.
func (r *Raft) Epoch() uint64 { return r.epoch }

// Problem returns why the catalog cannot be written, while it cannot.
func (r *Raft) Problem() error { return r.logs.problem() }

// Apply makes a command durable and runs it. After fault.Unavailable its
// outcome is unknown; any other error is a refusal.
func (r *Raft) Apply(c Command) error {
	c.Time, c.Node, c.Epoch = time.Now().UTC(), r.node, r.epoch
	data, err := c.encode()
	if err != nil {
		return err
	}
	future := r.raft.Apply(data, 0)
	if err := future.Error(); err != nil {
		return fault.New(fault.Unavailable, "the catalog cannot be written: %w", cmp.Or(r.Problem(), err))
	}
	refusal, _ := future.Response().(error)
	return refusal
}

// Receipt returns the reply to the upload that had an idempotency key.
func (r *Raft) Receipt(table uint64, key string) (Counts, bool) {
	r.fsm.mu.Lock()
	defer r.fsm.mu.Unlock()
	return r.fsm.state.Receipt(table, key, time.Now())
}

// Retired lists the objects that no version from the present one on uses.
func (r *Raft) Retired() []string {
	r.fsm.mu.Lock()
	defer r.fsm.mu.Unlock()
	return slices.Collect(maps.Keys(r.fsm.state.Retired))
}

// Snapshot writes the state out and cuts the log, which makes the next start quick.
func (r *Raft) Snapshot() error {
	if err := r.raft.Snapshot().Error(); err != nil && !errors.Is(err, raft.ErrNothingNewToSnapshot) {
		return fault.New(fault.IO, "writing a snapshot of the catalog: %w", err)
	}
	return nil
}

// Close takes a snapshot and stops.
func (r *Raft) Close() error { return errors.Join(r.Snapshot(), r.shutDown()) }

func (r *Raft) shutDown() error { return errors.Join(r.raft.Shutdown().Error(), r.logs.Close()) }
