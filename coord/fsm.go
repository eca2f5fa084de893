package coord

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"
)

// fsm runs a State for Raft and publishes its catalog.
type fsm struct {
	catalog atomic.Pointer[Catalog]

	mu    sync.Mutex
	state *State
	// broken is why an entry could not be read. No later one is applied.
	broken error
}

func newFSM() *fsm {
	f := &fsm{state: NewState()}
	f.catalog.Store(f.state.Catalog)
	return f
}

// Apply returns the command's error, or nil.
func (f *fsm) Apply(entry *raft.Log) any {
	command, err := decodeCommand(entry.Data)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.broken == nil {
		f.broken = err
	}
	if f.broken != nil {
		return f.broken
	}
	if err = f.state.Apply(entry.Index, command); errors.Is(err, errUnknownCommand) {
		f.broken = err
	}
	f.catalog.Store(f.state.Catalog)
	return err
}

func (f *fsm) Snapshot() (raft.FSMSnapshot, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return snapshot{f.state.clone()}, f.broken
}

func (f *fsm) Restore(source io.ReadCloser) error {
	data, err := io.ReadAll(source)
	if err != nil {
		return err
	}
	state, err := decodeState(data)
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.state = state
	f.catalog.Store(state.Catalog)
	return nil
}

type snapshot struct{ state *State }

func (s snapshot) Persist(sink raft.SnapshotSink) error {
	data, err := frame(s.state, nil)
	if err == nil {
		_, err = sink.Write(data)
	}
	if err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

func (snapshot) Release() {}
