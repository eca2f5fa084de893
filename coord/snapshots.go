package coord

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
)

// snapshotStore keeps Raft's latest snapshot as a logFile of one record. Unlike
// in Raft's own store, the checksum covers the index that it stands for.
type snapshotStore struct {
	disk   vfs.FS
	path   string
	latest atomic.Pointer[raft.SnapshotMeta]
}

func openSnapshots(disk vfs.FS, dir string) (*snapshotStore, error) {
	s := &snapshotStore{disk: disk, path: filepath.Join(dir, "snapshot")}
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
	var at extent
	var state []byte
	f, err := openLogFile(s.disk, s.path, func(document []byte, data extent) error {
		at = data
		return json.Unmarshal(document, &meta)
	})
	if err == nil {
		state, err = f.read(at)
		err = errors.Join(err, f.file.Close())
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
	f, err := replaceLogFile(s.store.disk, s.store.path, func(f *logFile) error {
		_, err := f.write(record{s.meta, s.Bytes()})
		return err
	})
	if err == nil {
		s.store.latest.Store(new(s.meta))
		err = errors.Join(f.file.Close(), syncFolderOf(s.store.disk, s.store.path))
	}
	return fileError(err, "writing the catalog's snapshot", s.store.path)
}
