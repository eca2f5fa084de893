package coord

import (
	"encoding/binary"
	"errors"
	"os"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	"livecube/internal/fault"
)

// logStore is raft-boltdb with what bbolt lacks: a checksum on every entry and
// value, and a mark beside the file of how far the log goes. Without the mark,
// damage to bbolt's root page would pass for a torn write and lose a commit.
type logStore struct {
	*raftboltdb.BoltStore
	path    string
	mark    *os.File
	failure atomic.Pointer[error] // of the last write

	mu sync.Mutex
	// unsavedTerm is a term that could not be written, and goes before the next write.
	unsavedTerm []byte
}

// Raft's keys in its StableStore.
const termKey = "CurrentTerm"

var stableKeys = []string{termKey, "LastVoteTerm", "LastVoteCand"}

// entryHeader is what an entry's checksum covers besides its data.
type entryHeader struct {
	Index uint64       `json:"index"`
	Term  uint64       `json:"term"`
	Type  raft.LogType `json:"type"`
}

var errMisplaced = fault.New(fault.Corrupt, "it is damaged: a record is missing or out of place")

func (s *logStore) GetLog(index uint64, log *raft.Log) error {
	if err := s.BoltStore.GetLog(index, log); err != nil {
		return err
	}
	var header entryHeader
	data, err := unframe(log.Data, &header)
	if err == nil && header.Index != index {
		err = errMisplaced
	}
	*log = raft.Log{Index: index, Term: header.Term, Type: header.Type, Data: data}
	return err
}

func (s *logStore) StoreLog(log *raft.Log) error { return s.StoreLogs([]*raft.Log{log}) }

func (s *logStore) StoreLogs(logs []*raft.Log) error {
	framed := make([]*raft.Log, len(logs))
	for i, log := range logs {
		data, err := frame(entryHeader{log.Index, log.Term, log.Type}, log.Data)
		if err != nil {
			return err
		}
		framed[i] = &raft.Log{Index: log.Index, Data: data}
	}
	return s.write(func() error {
		if err := s.BoltStore.StoreLogs(framed); err != nil {
			return err
		}
		_ = s.setMark(logs[len(logs)-1].Index) // one that lags only asks for less
		return nil
	})
}

// DeleteRange first lowers the mark, if the end of the log is to go.
func (s *logStore) DeleteRange(first, last uint64) error {
	return s.write(func() error {
		end, err := s.LastIndex()
		if err == nil && last >= end {
			err = errors.Join(s.setMark(max(first, 1)-1), s.mark.Sync())
		}
		if err != nil {
			return err
		}
		return s.BoltStore.DeleteRange(first, last)
	})
}

// markFor returns a mark, which lies within a sector and so is never torn.
func markFor(index uint64) []byte {
	mark, _ := frame(0, binary.LittleEndian.AppendUint64(nil, index)) // 0 always encodes
	return mark
}

func (s *logStore) setMark(index uint64) error {
	_, err := s.mark.WriteAt(markFor(index), 0)
	return err
}

// write runs one change to the file, and remembers how it went.
func (s *logStore) write(change func() error) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unsavedTerm != nil {
		err = s.put(termKey, s.unsavedTerm)
	}
	if err == nil {
		s.unsavedTerm, err = nil, change()
	}
	err = fileError(err, "writing the catalog's log", s.path)
	s.failure.Store(&err)
	return err
}

func (s *logStore) problem() error {
	if err := s.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (s *logStore) put(key string, value []byte) error {
	data, err := frame(key, value)
	if err != nil {
		return err
	}
	return s.BoltStore.Set([]byte(key), data)
}

func (s *logStore) Set(key, value []byte) error {
	return s.write(func() error { return s.put(string(key), value) })
}

// Get returns nil for a key that has no value.
func (s *logStore) Get(key []byte) ([]byte, error) {
	data, err := s.BoltStore.Get(key)
	if errors.Is(err, raftboltdb.ErrKeyNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var stored string
	if data, err = unframe(data, &stored); err == nil && stored != string(key) {
		err = errMisplaced
	}
	return data, err
}

// SetUint64 hides a failure to write the term, at which Raft would panic. The
// term is then written before the next vote or entry, and neither counts without it.
func (s *logStore) SetUint64(key []byte, value uint64) error {
	data := binary.BigEndian.AppendUint64(nil, value)
	err := s.Set(key, data)
	if err == nil || string(key) != termKey {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsavedTerm = data
	return nil
}

func (s *logStore) GetUint64(key []byte) (uint64, error) {
	value, err := s.Get(key)
	if len(value) != 8 {
		return 0, err
	}
	return binary.BigEndian.Uint64(value), err
}

func (s *logStore) Close() error {
	return errors.Join(s.mark.Sync(), s.mark.Close(), s.BoltStore.Close())
}
