package coord

import (
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"

	"livecube/internal/fault"
	"livecube/internal/objstore"
)

// The files in the catalog's folder.
const (
	logName      = "raft.db"
	markName     = "raft.mark"
	snapshotName = "snapshot"
)

// logContents is all that a log holds. It is cut at every snapshot, so that is little.
type logContents struct {
	entries []*raft.Log
	values  map[string][]byte
}

// openLog checks the log that follows the snapshot at an index, 0 for none, and
// copies it to a new file. So nothing is ever written through pages that were not
// checked, and the file does not keep the size of its largest burst of ids.
func openLog(ctx context.Context, folder *objstore.Dir, dir string, snapshot uint64) (*logStore, error) {
	path, markPath := filepath.Join(dir, logName), filepath.Join(dir, markName)
	mark, err := readMark(markPath)
	if errors.Is(err, fs.ErrNotExist) && snapshot == 0 && !exists(path) {
		err = folder.Put(ctx, markName, markFor(0))
	}
	if err != nil {
		return nil, fileError(err, "opening the mark of the catalog's log", markPath)
	}
	var contents logContents
	if mark > 0 || snapshot > 0 || exists(path) {
		contents, err = readLog(path, snapshot, mark)
	}
	var s *logStore
	if err == nil {
		s, err = writeLog(path, markPath, contents)
	}
	return s, fileError(err, "opening the catalog's log", path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func readMark(path string) (uint64, error) {
	data, err := os.ReadFile(path)
	if err == nil {
		data, err = unframe(data, new(int))
	}
	if err != nil {
		return 0, err
	}
	return binary.LittleEndian.Uint64(data), nil
}

func openBolt(path string, readOnly bool) (*raftboltdb.BoltStore, error) {
	options := &bbolt.Options{Timeout: time.Second, ReadOnly: readOnly, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType}
	return raftboltdb.New(raftboltdb.Options{Path: path, BoltOptions: options})
}

// readLog requires every entry from the snapshot to the mark. bbolt trusts its
// pages, so damage may show as a panic or as a fault in its memory map.
func readLog(path string, snapshot, mark uint64) (contents logContents, err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if problem := recover(); problem != nil {
			err = fault.New(fault.Corrupt, "it is damaged: %v", problem)
		} else if _, unreadable := errors.AsType[*fs.PathError](err); err != nil && !unreadable && !fault.Is(err, fault.Corrupt) {
			err = fault.New(fault.Corrupt, "it is damaged: %w", err)
		}
	}()
	if err := checkTrees(path); err != nil {
		return contents, err
	}
	s := new(logStore)
	if s.BoltStore, err = openBolt(path, true); err != nil {
		return contents, err
	}
	defer func() { err = errors.Join(err, s.BoltStore.Close()) }()
	contents.values = map[string][]byte{}
	for _, key := range stableKeys {
		if contents.values[key], err = s.Get([]byte(key)); err != nil {
			return contents, err
		}
	}
	term, _ := s.GetUint64([]byte(termKey)) // it has just been read
	for index := snapshot + 1; ; index++ {
		entry := new(raft.Log)
		switch err := s.GetLog(index, entry); {
		case errors.Is(err, raft.ErrLogNotFound) && index > mark && (term > 0 || index == 1):
			return contents, nil
		case errors.Is(err, raft.ErrLogNotFound) || err == nil && entry.Term > term:
			return contents, errMisplaced
		case err != nil:
			return contents, err
		}
		contents.entries = append(contents.entries, entry)
	}
}

// checkTrees refuses a file in which a page is its own ancestor. bbolt would
// descend until the stack overflows, from which a program cannot recover.
func checkTrees(path string) (err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	db, err := bbolt.Open(path, 0, &bbolt.Options{Timeout: time.Second, ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	seen := map[uint64]bool{}
	var isTree func(id uint64) bool
	isTree = func(id uint64) bool {
		const branch, itemSize = 1, 16 // a page's header is as long as an item, which ends in a page's id
		page := data[id*uint64(db.Info().PageSize):]
		ok := !seen[id]
		seen[id] = true
		for i := 1; ok && binary.NativeEndian.Uint16(page[8:]) == branch && i <= int(binary.NativeEndian.Uint16(page[10:])); i++ {
			ok = isTree(binary.NativeEndian.Uint64(page[i*itemSize+8:]))
		}
		return ok
	}
	return db.View(func(tx *bbolt.Tx) error {
		if !isTree(uint64(tx.Cursor().Bucket().Root())) {
			return errMisplaced
		}
		return tx.ForEach(func(_ []byte, bucket *bbolt.Bucket) error {
			if root := uint64(bucket.Root()); root != 0 && !isTree(root) { // 0 is a bucket inside its parent's page
				return errMisplaced
			}
			return nil
		})
	})
}

// writeLog replaces the log's file, all or nothing, and leaves it open.
func writeLog(path, markPath string, contents logContents) (_ *logStore, err error) {
	s, staged := &logStore{path: path}, path+".new"
	if err := os.RemoveAll(staged); err != nil {
		return nil, err
	}
	if s.mark, err = os.OpenFile(markPath, os.O_WRONLY, 0); err != nil {
		return nil, err
	}
	if s.BoltStore, err = openBolt(staged, false); err != nil {
		return nil, errors.Join(err, s.mark.Close())
	}
	for key, value := range contents.values {
		if value != nil && err == nil {
			err = s.put(key, value)
		}
	}
	if len(contents.entries) > 0 && err == nil {
		err = s.StoreLogs(contents.entries)
	}
	if err == nil {
		err = os.Rename(staged, path)
	}
	if err == nil {
		err = objstore.Sync(filepath.Dir(path))
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// fileError names the file in an error.
func fileError(err error, doing, path string) error {
	switch {
	case err == nil:
		return nil
	case fault.Is(err, fault.Corrupt) || errors.Is(err, fs.ErrNotExist):
		return fault.New(fault.Corrupt, "%s %s: %w", doing, path, err).
			WithHint("Nothing has been changed. Restore the data folder from a copy.")
	}
	return fault.New(fault.IO, "%s %s: %w", doing, path, err)
}
