package coord

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"

	"livecube/internal/fault"
)

// logStore is Raft's LogStore and StableStore in one logFile. Raft's usual store,
// bbolt, has no checksums on its pages, and answers a damaged one with a panic
// or by silently forgetting commits.
type logStore struct {
	disk    vfs.FS
	path    string
	failure atomic.Pointer[error] // of the last write

	mu      sync.Mutex
	file    *logFile
	entries []storedEntry // consecutive
	values  map[string][]byte
	// unsaved says that values have changed since they were written, and renamed
	// that the file's name is not durable yet.
	unsaved, renamed bool
}

// logRecord is the document of a record: an entry, or else all of the values.
type logRecord struct {
	Index  uint64            `json:"index,omitempty"`
	Term   uint64            `json:"term,omitempty"`
	Type   raft.LogType      `json:"type,omitempty"`
	Values map[string][]byte `json:"values,omitempty"`
}

type storedEntry struct {
	logRecord
	data extent
}

// openLog opens the log that follows the snapshot at an index, 0 for none.
func openLog(disk vfs.FS, dir string, snapshot uint64) (*logStore, error) {
	s := &logStore{disk: disk, path: filepath.Join(dir, "raft.log"), values: map[string][]byte{}, renamed: true}
	var err error
	s.file, err = openLogFile(disk, s.path, func(document []byte, data extent) error {
		entry := storedEntry{data: data}
		err := json.Unmarshal(document, &entry.logRecord)
		if maps.Copy(s.values, entry.Values); entry.Index > 0 {
			s.add(entry)
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) && snapshot == 0 {
		err = s.create(dir)
	}
	if err == nil && len(s.entries) > 0 && s.entries[0].Index > snapshot+1 {
		err = errors.Join(fault.New(fault.Corrupt, "it starts at entry %d, and the snapshot of those before is missing", s.entries[0].Index), s.Close())
	}
	return s, fileError(err, "opening the catalog's log", s.path)
}

func (s *logStore) create(dir string) error {
	if err := s.disk.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	if err := syncFolderOf(s.disk, dir); err != nil {
		return err
	}
	return s.rewrite(nil)
}

// add puts an entry in the place of any from its index on.
func (s *logStore) add(entry storedEntry) {
	for len(s.entries) > 0 && s.entries[len(s.entries)-1].Index+1 != entry.Index {
		s.entries = s.entries[:len(s.entries)-1]
	}
	s.entries = append(s.entries, entry)
}

func (s *logStore) Close() error { return s.file.file.Close() }

func (s *logStore) problem() error {
	if err := s.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (s *logStore) FirstIndex() (uint64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.entries) == 0 {
		return 0, nil
	}
	return s.entries[0].Index, nil
}

func (s *logStore) LastIndex() (uint64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.entries) == 0 {
		return 0, nil
	}
	return s.entries[len(s.entries)-1].Index, nil
}

func (s *logStore) GetLog(index uint64, log *raft.Log) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.entries) == 0 || index-s.entries[0].Index >= uint64(len(s.entries)) {
		return raft.ErrLogNotFound
	}
	entry := s.entries[index-s.entries[0].Index]
	data, err := s.file.read(entry.data)
	*log = raft.Log{Index: entry.Index, Term: entry.Term, Type: entry.Type, Data: data}
	return fileError(err, "reading the catalog's log", s.path)
}

func (s *logStore) StoreLog(log *raft.Log) error { return s.StoreLogs([]*raft.Log{log}) }

// StoreLogs also writes the values, if they have changed.
func (s *logStore) StoreLogs(logs []*raft.Log) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer func() {
		failure := fileError(err, "writing the catalog's log", s.path)
		s.failure.Store(&failure)
		err = failure
	}()
	if s.renamed {
		if err := syncFolderOf(s.disk, s.path); err != nil {
			return err
		}
		s.renamed = false
	}
	var records []record
	if s.unsaved {
		records = append(records, record{document: logRecord{Values: s.values}})
	}
	for _, log := range logs {
		records = append(records, record{logRecord{Index: log.Index, Term: log.Term, Type: log.Type}, log.Data})
	}
	extents, err := s.file.append(records...)
	if err != nil {
		return err
	}
	s.unsaved = false
	for i := len(records) - len(logs); i < len(records); i++ {
		s.add(storedEntry{records[i].document.(logRecord), extents[i]})
	}
	return nil
}

// DeleteRange copies the other entries to a new file. They are few.
func (s *logStore) DeleteRange(first, last uint64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := slices.DeleteFunc(slices.Clone(s.entries), func(e storedEntry) bool { return e.Index >= first && e.Index <= last })
	return fileError(s.rewrite(kept), "cutting the catalog's log", s.path)
}

func (s *logStore) rewrite(entries []storedEntry) error {
	file, err := replaceLogFile(s.disk, s.path, func(file *logFile) error {
		for i, entry := range entries {
			data, err := s.file.read(entry.data)
			if err != nil {
				return err
			}
			extents, err := file.write(record{entry.logRecord, data})
			if err != nil {
				return err
			}
			entries[i].data = extents[0]
		}
		_, err := file.write(record{document: logRecord{Values: s.values}})
		return err
	})
	if err != nil {
		return err
	}
	if s.file != nil {
		_ = s.Close() // all that it holds has been synced and copied
	}
	s.file, s.entries, s.renamed = file, entries, true
	return nil
}

func (s *logStore) Set(key, value []byte) error {
	s.mu.Lock()
	s.values[string(key)], s.unsaved = value, true
	s.mu.Unlock()
	return s.StoreLogs(nil)
}

func (s *logStore) Get(key []byte) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.values[string(key)], nil
}

// SetUint64 hides a failure to write the term, at which Raft would panic. The
// term is then written with the next vote or entry, and neither counts without it.
func (s *logStore) SetUint64(key []byte, value uint64) error {
	if err := s.Set(key, binary.BigEndian.AppendUint64(nil, value)); string(key) != "CurrentTerm" {
		return err
	}
	return nil
}

func (s *logStore) GetUint64(key []byte) (uint64, error) {
	value, err := s.Get(key)
	if len(value) == 0 {
		return 0, err
	}
	return binary.BigEndian.Uint64(value), err
}
