package coord

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"

	"livecube/internal/fault"
)

// shrinkAbove is the size from which the log file is rewritten at start. It
// keeps the size that its largest burst of new ids gave it.
const shrinkAbove = 1 << 20

func openLog(dir string) (*raftboltdb.BoltStore, error) {
	path := filepath.Join(dir, "raft.db")
	options := &bbolt.Options{Timeout: 200 * time.Millisecond, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType}
	err := os.MkdirAll(dir, 0o750)
	if info, statErr := os.Stat(path); statErr == nil && info.Size() > shrinkAbove {
		err = shrink(path, options)
	}
	var logs *raftboltdb.BoltStore
	if err == nil {
		logs, err = raftboltdb.New(raftboltdb.Options{Path: path, BoltOptions: options})
	}
	if err != nil {
		return nil, fault.New(fault.IO, "opening the catalog's log %s: %w", path, err)
	}
	return logs, nil
}

// shrink replaces the file with a compact copy. Either is whole after a crash.
func shrink(path string, options *bbolt.Options) (err error) {
	old, err := bbolt.Open(path, 0o600, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, old.Close()) }()
	copyPath := path + ".new"
	if err := os.RemoveAll(copyPath); err != nil {
		return err
	}
	compact, err := bbolt.Open(copyPath, 0o600, options)
	if err != nil {
		return err
	}
	if err := errors.Join(bbolt.Compact(compact, old, 0), compact.Close()); err != nil {
		return err
	}
	if err := os.Rename(copyPath, path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
