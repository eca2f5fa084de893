// Package sealed keeps sealed segments in Pebble, one value for each column.
// docs/formats.md gives the keys and values.
package sealed

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"livecube/internal/fault"
	"livecube/segments/cache"
)

// FormatVersion is the value of versionKey.
const FormatVersion = 1

var versionKey = []byte("version")

// tableKey starts all keys of a table. Alone, it marks a clean stop.
func tableKey(table uint64) []byte { return binary.BigEndian.AppendUint64([]byte{'t'}, table) }

// pieceKey starts all keys of a piece. Alone, it holds the piece's manifest.
func pieceKey(table, seq uint64) []byte { return binary.BigEndian.AppendUint64(tableKey(table), seq) }

// Store is a node's sealed segments.
type Store struct {
	db    *pebble.DB
	cache *cache.Cache
}

// Open opens or creates the store in dir. fs is nil but for tests of crashes.
func Open(dir string, fs vfs.FS, columns *cache.Cache, log *slog.Logger) (*Store, error) {
	options := &pebble.Options{FS: fs, FormatMajorVersion: pebble.FormatTableFormatV6, Logger: logger{log}}
	// Columns are packed already, and live here for minutes.
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	options.EventListener = &pebble.EventListener{
		// By default this ends the process. The read fails in any case.
		DataCorruption: func(info pebble.DataCorruptionInfo) { log.Error("a sealed segment is damaged", "file", info.Path) },
	}
	db, err := pebble.Open(dir, options)
	if err != nil {
		return nil, failure(err, "opening the sealed segments in %s", dir)
	}
	s := &Store{db: db, cache: columns}
	if err := s.checkVersion(); err != nil {
		return nil, errors.Join(failure(err, "opening the sealed segments in %s", dir), db.Close())
	}
	return s, nil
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

func failure(err error, doing string, args ...any) error {
	if err == nil {
		return nil
	}
	code := fault.IO
	if pebble.IsCorruptionError(err) {
		code = fault.Corrupt
	}
	return fault.New(code, "%s: %w", fmt.Sprintf(doing, args...), err)
}

// Close closes the store, which must no longer be in use.
func (s *Store) Close() error { return failure(s.db.Close(), "closing the sealed segments") }

// MarkCleanStop records that no answer has shown more of a table than is stored.
func (s *Store) MarkCleanStop(table uint64) error {
	return failure(s.db.Set(tableKey(table), nil, pebble.Sync), "recording a clean stop")
}

// TakeCleanStop reports whether a table has that mark, and removes it.
func (s *Store) TakeCleanStop(table uint64) (bool, error) {
	err := s.get(tableKey(table), func([]byte) error { return s.db.Delete(tableKey(table), pebble.Sync) })
	if errors.Is(err, pebble.ErrNotFound) {
		return false, nil
	}
	return err == nil, failure(err, "reading the mark of a clean stop")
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
		return failure(err, "deleting sealed segments")
	}
	if found := iter.First(); iter.Close() == nil && !found {
		return nil
	}
	s.cache.Drop(func(name string) bool {
		key, ours := strings.CutPrefix(name, cachePrefix)
		return ours && key >= string(start) && key < string(end)
	})
	return failure(s.db.Excise(ctx, pebble.KeyRange{Start: start, End: end}), "deleting sealed segments")
}

type logger struct{ log *slog.Logger }

func (l logger) Infof(format string, args ...any) { l.log.Debug(fmt.Sprintf(format, args...)) }

func (l logger) Errorf(format string, args ...any) { l.log.Error(fmt.Sprintf(format, args...)) }

// Fatalf must not return: Pebble calls it when a commit is half done.
func (l logger) Fatalf(format string, args ...any) {
	l.log.Error("the sealed segments cannot be written; their events are still in Kafka", "cause", fmt.Sprintf(format, args...))
	os.Exit(1)
}
