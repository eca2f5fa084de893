// Package sealed keeps sealed segments in Pebble, one value for each column.
// docs/formats.md gives the keys and values.
package sealed

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"livecube/internal/disk"
	"livecube/internal/fault"
	"livecube/internal/parallel"
	"livecube/segments/cache"
)

// FormatVersion is the value of versionKey.
const FormatVersion = 1

var versionKey = []byte("version")

// tableKey starts all keys of a table. Alone, it holds a CleanStop.
func tableKey(table uint64) []byte { return binary.BigEndian.AppendUint64([]byte{'t'}, table) }

// pieceKey starts all keys of a piece. Alone, it holds the piece's manifest.
func pieceKey(table, seq uint64) []byte { return binary.BigEndian.AppendUint64(tableKey(table), seq) }

// Store is a node's sealed segments. Pebble cannot go on after a write to its
// log has failed, so room is checked before each.
type Store struct {
	db    *pebble.DB
	fs    vfs.FS
	dir   string
	cache *cache.Cache
}

// fullPause keeps Pebble from repeating a failed flush as fast as it can.
const fullPause = time.Second

// Open opens or creates the store in dir. fs is nil but for tests of crashes.
func Open(dir string, fs vfs.FS, columns *cache.Cache, log *slog.Logger) (*Store, error) {
	fs = orderedFS{cmp.Or(fs, vfs.Default)}
	options := &pebble.Options{FS: fs, FormatMajorVersion: pebble.FormatTableFormatV6, Logger: logger{log}}
	// Columns are packed already, and live here for minutes.
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	options.EventListener = &pebble.EventListener{
		// By default this ends the process. The read fails in any case.
		DataCorruption: func(info pebble.DataCorruptionInfo) { log.Error("a sealed segment is damaged", "file", info.Path) },
		BackgroundError: func(err error) {
			log.Error("Pebble's background work failed", "error", err)
			if errors.Is(err, syscall.ENOSPC) || pebble.IsCorruptionError(err) {
				time.Sleep(fullPause)
			}
		},
	}
	s := &Store{fs: fs, dir: dir, cache: columns}
	if err := disk.Require(s.fs, filepath.Dir(dir), disk.DeleteReserve); err != nil {
		return nil, err
	}
	// Pebble panics at some damage to the files that have no checksum.
	err := parallel.Guarded(func() (err error) {
		s.db, err = pebble.Open(dir, options)
		return err
	})
	if err == nil {
		if err = s.checkVersion(); err != nil {
			err = errors.Join(err, s.db.Close())
		}
	}
	return s, s.readFailure(err, "opening the sealed segments")
}

func (s *Store) checkVersion() error {
	err := s.get(versionKey, func(version []byte) error {
		if !bytes.Equal(version, []byte{FormatVersion}) {
			return fmt.Errorf("their format version is %d, and this livecube reads version %d", version, FormatVersion)
		}
		return nil
	})
	if errors.Is(err, pebble.ErrNotFound) {
		return s.db.Set(versionKey, []byte{FormatVersion}, pebble.Sync)
	}
	return err
}

// get calls use with a value that lives until it returns.
func (s *Store) get(key []byte, use func(value []byte) error) error {
	value, closer, err := s.db.Get(key)
	if err != nil {
		return err
	}
	return errors.Join(use(value), closer.Close())
}

func (s *Store) failure(err error, doing string, args ...any) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.IO, "%s in %s: %w", fmt.Sprintf(doing, args...), s.dir, err)
}

// readFailure also names a damaged file, and gives the way out.
func (s *Store) readFailure(err error, doing string, args ...any) error {
	if err == nil {
		return nil
	}
	code, place := fault.IO, s.dir
	if pebble.IsCorruptionError(err) || errors.Is(err, pebble.ErrNotFound) {
		code = fault.Corrupt
	}
	if damage := pebble.ExtractDataCorruptionInfo(err); damage != nil {
		place = damage.Path
	}
	return fault.New(code, "%s in %s: %w", fmt.Sprintf(doing, args...), place, err).
		WithHint("If this lasts, stop the node and remove the folder %s. Its events are then read from Kafka again.", s.dir)
}

// Close closes the store, which must no longer be in use.
func (s *Store) Close() error { return s.failure(s.db.Close(), "closing the sealed segments") }

// CleanStop says that no answer had shown more of a table than was stored when
// the node stopped. Pebble takes damage at the end of a log for a torn write and
// drops it, so the mark says which stop it is of, and what was stored.
type CleanStop struct {
	Epoch uint64
	// Reach is the sum of the partitions' offsets.
	Reach int64
}

func (c CleanStop) encode() []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, c.Epoch), uint64(c.Reach))
}

// MarkCleanStop replaces a table's mark.
func (s *Store) MarkCleanStop(table uint64, stop CleanStop) error {
	if err := disk.Require(s.fs, s.dir, disk.DeleteReserve); err != nil {
		return err
	}
	return s.failure(s.db.Set(tableKey(table), stop.encode(), pebble.Sync), "recording a clean stop")
}

// HasCleanStop reports whether a table has that very mark.
func (s *Store) HasCleanStop(table uint64, stop CleanStop) (has bool, err error) {
	err = s.get(tableKey(table), func(mark []byte) error {
		has = bytes.Equal(mark, stop.encode())
		return nil
	})
	if errors.Is(err, pebble.ErrNotFound) {
		return false, nil
	}
	return has, s.readFailure(err, "reading the mark of a clean stop")
}

// DeletePieces removes a table's pieces from one number up to another, exclusive.
func (s *Store) DeletePieces(ctx context.Context, table, from, to uint64) error {
	return s.delete(ctx, pieceKey(table, from), pieceKey(table, to))
}

// DeleteTables removes the tables from one id up to another, exclusive.
func (s *Store) DeleteTables(ctx context.Context, from, to uint64) error {
	return s.delete(ctx, tableKey(from), tableKey(to))
}

// delete frees the space at once, where a range tombstone would wait for a compaction.
func (s *Store) delete(ctx context.Context, start, end []byte) error {
	iter, err := s.db.NewIter(&pebble.IterOptions{LowerBound: start, UpperBound: end})
	if err != nil {
		return s.readFailure(err, "deleting sealed segments")
	}
	if found := iter.First(); iter.Close() == nil && !found {
		return nil
	}
	if err := disk.Require(s.fs, s.dir, disk.DeleteReserve); err != nil {
		return err
	}
	s.cache.Drop(func(name string) bool {
		key, ours := strings.CutPrefix(name, cachePrefix)
		return ours && key >= string(start) && key < string(end)
	})
	return s.failure(s.db.Excise(ctx, pebble.KeyRange{Start: start, End: end}), "deleting sealed segments")
}

type logger struct{ log *slog.Logger }

func (l logger) Infof(format string, args ...any) { l.log.Debug(fmt.Sprintf(format, args...)) }

func (l logger) Errorf(format string, args ...any) { l.log.Error(fmt.Sprintf(format, args...)) }

// Fatalf must not return: Pebble calls it when a commit is half done.
func (l logger) Fatalf(format string, args ...any) {
	l.log.Error("the sealed segments cannot be written; their events are still in Kafka", "cause", fmt.Sprintf(format, args...))
	os.Exit(1)
}
