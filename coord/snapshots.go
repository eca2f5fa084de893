package coord

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"livecube/internal/objstore"
)

// snapshotStore keeps Raft's latest snapshot in one frame. Unlike in Raft's own
// store, the checksum covers the index that it stands for.
type snapshotStore struct {
	folder *objstore.Dir
	path   string
	latest atomic.Pointer[raft.SnapshotMeta]
}

func openSnapshots(folder *objstore.Dir, path string) (*snapshotStore, error) {
	s := &snapshotStore{folder: folder, path: path}
	meta, _, err := s.Open("")
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	s.latest.Store(meta)
	return s, err
}

// index returns the last entry that the snapshot covers, or 0.
func (s *snapshotStore) index() uint64 {
	if meta := s.latest.Load(); meta != nil {
		return meta.Index
	}
	return 0
}

func (s *snapshotStore) List() ([]*raft.SnapshotMeta, error) {
	if meta := s.latest.Load(); meta != nil {
		return []*raft.SnapshotMeta{meta}, nil
	}
	return nil, nil
}

func (s *snapshotStore) Open(string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	var meta raft.SnapshotMeta
	state, err := os.ReadFile(s.path)
	if err == nil {
		state, err = unframe(state, &meta)
	}
	return &meta, io.NopCloser(bytes.NewReader(state)), fileError(err, "reading the catalog's snapshot", s.path)
}

func (s *snapshotStore) Create(version raft.SnapshotVersion, index, term uint64, configuration raft.Configuration,
	configurationIndex uint64, _ raft.Transport,
) (raft.SnapshotSink, error) {
	return &snapshotSink{store: s, meta: raft.SnapshotMeta{
		Version: version, ID: fmt.Sprintf("%d-%d", term, index), Index: index, Term: term,
		Configuration: configuration, ConfigurationIndex: configurationIndex,
	}}, nil
}

type snapshotSink struct {
	bytes.Buffer
	store  *snapshotStore
	meta   raft.SnapshotMeta
	closed bool
}

func (s *snapshotSink) ID() string { return s.meta.ID }

func (s *snapshotSink) Cancel() error {
	s.closed = true
	return nil
}

// Close writes the snapshot. Raft calls it a second time.
func (s *snapshotSink) Close() error {
	if s.closed {
		return nil
	}
	s.closed, s.meta.Size = true, int64(s.Len())
	data, err := frame(s.meta, s.Bytes())
	if err == nil {
		err = s.store.folder.Put(context.Background(), snapshotName, data)
	}
	if err == nil {
		s.store.latest.Store(new(s.meta))
	}
	return fileError(err, "writing the catalog's snapshot", s.store.path)
}
