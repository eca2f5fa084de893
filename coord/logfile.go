package coord

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"

	"livecube/internal/fault"
)

const (
	// logHeader is the version, a checksum, and the length known to be synced. It
	// lies within one sector, so it is never torn.
	logHeader = 1 + 4 + 8
	// recordHeader is a checksum and the lengths of the JSON and of the data.
	recordHeader = 4 + 4 + 4
)

// logFile is a file of records in which damage cannot pass for a torn write: its
// header says how much had been synced, and all of that must be there. Each
// checksum continues the one before, so what a failed write left is never read
// as the sequel of a later one.
type logFile struct {
	file vfs.File
	size int64
	sum  uint32
}

// extent is where a record's data lies.
type extent struct {
	offset int64
	size   int
}

// record is a document and raw data.
type record struct {
	document any
	data     []byte
}

// openLogFile checks the whole file, and calls visit for each record.
func openLogFile(disk vfs.FS, path string, visit func(document []byte, data extent) error) (*logFile, error) {
	if _, err := disk.Stat(path); err != nil {
		return nil, err
	}
	file, err := disk.OpenReadWrite(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	f := &logFile{file: file, size: logHeader}
	if err := f.scan(visit); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return f, nil
}

func (f *logFile) scan(visit func(document []byte, data extent) error) error {
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	if info.Size() < logHeader {
		return fault.New(fault.Corrupt, "it is damaged: its header is cut short")
	}
	in, header := bufio.NewReader(io.NewSectionReader(f.file, 0, info.Size())), make([]byte, logHeader)
	if _, err := io.ReadFull(in, header); err != nil {
		return err
	}
	if err := checkFrame(header); err != nil {
		return err
	}
	synced := int64(binary.LittleEndian.Uint64(header[5:]))
	for head := header[:recordHeader]; f.size+recordHeader <= info.Size(); {
		if _, err := io.ReadFull(in, head); err != nil {
			return err
		}
		text, data := int64(binary.LittleEndian.Uint32(head[4:])), int64(binary.LittleEndian.Uint32(head[8:]))
		end := f.size + recordHeader + text + data
		if text == 0 || end > info.Size() {
			break
		}
		body := make([]byte, text+data)
		if _, err := io.ReadFull(in, body); err != nil {
			return err
		}
		sum := crc32.Update(crc32.Update(f.sum, castagnoli, head[4:]), castagnoli, body)
		if sum != binary.LittleEndian.Uint32(head) {
			break
		}
		if err := visit(body[:text], extent{end - data, int(data)}); err != nil {
			return err
		}
		f.size, f.sum = end, sum
	}
	if f.size < synced {
		return fault.New(fault.Corrupt, "it is damaged: the record at byte %d does not match its checksum", f.size)
	}
	return nil
}

// write adds records, which are not durable yet.
func (f *logFile) write(records ...record) ([]extent, error) {
	var out []byte
	extents := make([]extent, len(records))
	for i, r := range records {
		text, err := json.Marshal(r.document)
		if err != nil {
			return nil, err
		}
		start := len(out)
		out = binary.LittleEndian.AppendUint32(append(out, 0, 0, 0, 0), uint32(len(text)))
		out = append(binary.LittleEndian.AppendUint32(out, uint32(len(r.data))), text...)
		extents[i], out = extent{f.size + int64(len(out)), len(r.data)}, append(out, r.data...)
		f.sum = crc32.Update(f.sum, castagnoli, out[start+4:])
		binary.LittleEndian.PutUint32(out[start:], f.sum)
	}
	_, err := f.file.WriteAt(out, f.size)
	f.size += int64(len(out))
	return extents, err
}

// append adds records durably. After an error, the next ones take their place.
func (f *logFile) append(records ...record) ([]extent, error) {
	next := *f
	extents, err := next.write(records...)
	if err == nil {
		err = next.file.SyncData()
	}
	if err != nil {
		return nil, err
	}
	*f = next
	// The header goes to disk with the next sync. One that lags loses nothing,
	// since whole records past it are read too.
	_ = f.writeHeader()
	return extents, nil
}

func (f *logFile) writeHeader() error {
	header := binary.LittleEndian.AppendUint64(make([]byte, 5, logHeader), uint64(f.size))
	sealFrame(header)
	_, err := f.file.WriteAt(header, 0)
	return err
}

func (f *logFile) read(at extent) ([]byte, error) {
	data := make([]byte, at.size)
	_, err := io.ReadFull(io.NewSectionReader(f.file, at.offset, int64(at.size)), data)
	return data, err
}

// replaceLogFile gives path the records that fill writes, all or nothing. The
// change is durable once the folder has been synced.
func replaceLogFile(disk vfs.FS, path string, fill func(*logFile) error) (*logFile, error) {
	staged := path + ".new"
	file, err := disk.Create(staged, vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	f := &logFile{file: file, size: logHeader}
	for _, step := range []func() error{
		func() error { return fill(f) }, f.writeHeader, f.file.Sync, func() error { return disk.Rename(staged, path) },
	} {
		if err := step(); err != nil {
			_, _ = f.file.Close(), disk.Remove(staged) // failing that, the next attempt replaces it
			return nil, err
		}
	}
	return f, nil
}

// syncFolderOf makes a file's name durable.
func syncFolderOf(disk vfs.FS, path string) error {
	folder, err := disk.OpenDir(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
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
