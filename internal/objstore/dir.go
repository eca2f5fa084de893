package objstore

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"

	"livecube/internal/disk"
	"livecube/internal/fault"
)

// stagingName is the folder of files still being written. It lies under the
// root because a rename is atomic only within one file system.
const stagingName = ".staging"

const (
	folderMode = 0o755
	fileMode   = 0o644
)

// Dir is a Store in a local folder, which one process uses at a time.
type Dir struct {
	root string
	// folders is read-locked while a Put needs its folders to exist, and
	// locked to remove empty ones.
	folders sync.RWMutex
}

// OpenDir creates root if need be, and removes what a crash left half written.
func OpenDir(root string) (*Dir, error) {
	root, err := filepath.Abs(root)
	if err == nil {
		err = prepare(root)
	}
	if err != nil {
		return nil, fault.New(fault.IO, "cannot open the object store: %w", err)
	}
	return &Dir{root: root}, nil
}

func prepare(root string) error {
	existing := nearestExisting(root)
	staging := filepath.Join(root, stagingName)
	if err := os.RemoveAll(staging); err != nil {
		return err
	}
	if err := os.MkdirAll(staging, folderMode); err != nil {
		return err
	}
	return syncFolders(root, existing)
}

// nearestExisting returns path, or else the closest of its parents that exists.
func nearestExisting(path string) string {
	if _, err := os.Stat(path); err == nil || path == filepath.Dir(path) {
		return path
	}
	return nearestExisting(filepath.Dir(path))
}

// Put implements Store.
func (d *Dir) Put(ctx context.Context, name string, data []byte) error {
	path, err := d.path(ctx, name)
	if err != nil {
		return err
	}
	staged := filepath.Join(d.root, stagingName, rand.Text())
	if err = disk.Require(vfs.Default, d.root, int64(len(data))+disk.ObjectReserve); err != nil {
		return err
	}
	if err = writeSynced(staged, data); err == nil {
		err = d.publish(staged, path)
	}
	if err != nil {
		_ = os.Remove(staged) // failing that, the next OpenDir removes it
		return fault.New(fault.IO, "cannot write object %s: %w", name, err)
	}
	return nil
}

// publish moves a staged file into place. It syncs every folder up to the
// root: one that exists may be the work of a Put that has not synced it yet.
func (d *Dir) publish(staged, path string) error {
	d.folders.RLock()
	defer d.folders.RUnlock()
	if err := os.MkdirAll(filepath.Dir(path), folderMode); err != nil {
		return err
	}
	if err := os.Rename(staged, path); err != nil {
		return err
	}
	return syncFolders(filepath.Dir(path), d.root)
}

// Open implements Store. An open object stays readable after its Delete.
func (d *Dir) Open(ctx context.Context, name string) (Object, error) {
	path, err := d.path(ctx, name)
	if err != nil {
		return nil, err
	}
	object, err := openFile(path)
	if err != nil {
		return nil, fault.New(fault.IO, "cannot open object %s: %w", name, err)
	}
	return object, nil
}

// Delete implements Store, and removes the folders that it leaves empty. The
// removal is synced, or a crash could bring back an object that nothing names.
func (d *Dir) Delete(ctx context.Context, name string) error {
	path, err := d.path(ctx, name)
	if err != nil {
		return err
	}
	if err = os.Remove(path); err == nil {
		err = Sync(d.prune(filepath.Dir(path)))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fault.New(fault.IO, "cannot delete object %s: %w", name, err)
	}
	return nil
}

// prune removes folder and its parents while they are empty, and returns the
// first that remains.
func (d *Dir) prune(folder string) string {
	d.folders.Lock()
	defer d.folders.Unlock()
	for folder != d.root && os.Remove(folder) == nil {
		folder = filepath.Dir(folder)
	}
	return folder
}

// path starts an operation: it checks ctx and name, and locates the object.
func (d *Dir) path(ctx context.Context, name string) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	local, err := filepath.Localize(name)
	if err != nil || strings.Contains("/"+name, "/.") {
		return "", fault.New(fault.IO, "%q is not a valid object name", name)
	}
	return filepath.Join(d.root, local), nil
}

func writeSynced(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

// syncFolders syncs folder and its parents, up to and including top.
func syncFolders(folder, top string) error {
	for ; ; folder = filepath.Dir(folder) {
		if err := Sync(folder); err != nil || folder == top {
			return err
		}
	}
}

// Sync makes a file durable, or the names in a folder.
func Sync(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// file is an Object in a Dir.
type file struct {
	*os.File
	size int64
}

func openFile(path string) (*file, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err == nil && info.IsDir() {
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &file{File: f, size: info.Size()}, nil
}

func (f *file) Size() int64 { return f.size }

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return n, fault.New(fault.IO, "cannot read an object: %w", err)
	}
	return n, err
}
