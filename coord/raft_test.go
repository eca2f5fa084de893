package coord

import (
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/hashicorp/raft"

	"livecube/internal/fault"
)

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openOn(t *testing.T, disk vfs.FS) (*Raft, error) {
	return open(t.Context(), disk, "/catalog", "a", slog.New(slog.DiscardHandler))
}

func createNumbered(r *Raft, n int) error {
	return r.Apply(Command{CreateTable: &CreateTable{Name: fmt.Sprint("t", n)}})
}

func writeFile(t *testing.T, disk vfs.FS, path string, data []byte) {
	file, err := disk.Create(path, vfs.WriteCategoryUnspecified)
	noError(t, err)
	_, err = file.WriteAt(data, 0)
	noError(t, err)
	noError(t, file.Close())
}

// filled returns a disk with a snapshot and with entries after it.
func filled(t *testing.T) *vfs.MemFS {
	disk := vfs.NewMem()
	r, err := openOn(t, disk)
	noError(t, err)
	for n := range 12 {
		if noError(t, createNumbered(r, n)); n == 9 {
			noError(t, r.Snapshot())
		}
	}
	noError(t, r.shutDown())
	return disk
}

func TestEveryFlippedByteIsReported(t *testing.T) {
	disk := filled(t)
	for _, path := range []string{"/catalog/raft.log", "/catalog/snapshot"} {
		file, err := disk.Open(path)
		noError(t, err)
		data, err := io.ReadAll(file)
		noError(t, err)
		for i := range data {
			data[i] ^= 1 << (i % 8)
			writeFile(t, disk, path, data)
			if _, err := openOn(t, disk); !fault.Is(err, fault.Corrupt) || !strings.Contains(err.Error(), path) {
				t.Fatalf("byte %d of %s: %v", i, path, err)
			}
			data[i] ^= 1 << (i % 8)
		}
		writeFile(t, disk, path, data)
	}
	r, err := openOn(t, disk)
	noError(t, err)
	if got := len(r.Catalog().Tables); got != 12 {
		t.Errorf("once mended it has %d tables", got)
	}
	noError(t, r.Close())
}

func TestMissingFileIsReported(t *testing.T) {
	for _, path := range []string{"/catalog/raft.log", "/catalog/snapshot"} {
		disk := filled(t)
		noError(t, disk.Remove(path))
		if _, err := openOn(t, disk); !fault.Is(err, fault.Corrupt) {
			t.Errorf("without %s: %v", path, err)
		}
	}
}

func TestCatalogOutlastsAFullDisk(t *testing.T) {
	var full atomic.Bool
	disk := errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if full.Load() && op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			return syscall.ENOSPC
		}
		return nil
	}))
	r, err := openOn(t, disk)
	noError(t, err)
	noError(t, createNumbered(r, 0))
	full.Store(true)
	for range 5 { // long enough for elections to fail
		if err := createNumbered(r, 1); !fault.Is(err, fault.Unavailable) || !strings.Contains(err.Error(), "raft.log: no space left") {
			t.Fatal(err)
		}
		time.Sleep(electionTimeout)
	}
	full.Store(false)
	for deadline := time.Now().Add(time.Minute); createNumbered(r, 2) != nil; time.Sleep(electionTimeout) {
		if time.Now().After(deadline) {
			t.Fatal("it did not resume")
		}
	}
	noError(t, r.Problem())
	noError(t, r.shutDown())

	full.Store(true)
	if _, err := openOn(t, disk); err == nil || !strings.Contains(err.Error(), "no space left") {
		t.Fatalf("a start on a full disk: %v", err)
	}
	full.Store(false)
	r, err = openOn(t, disk)
	noError(t, err)
	if tables := r.Catalog().Tables; len(tables) != 2 || tables["t2"] == nil {
		t.Errorf("the tables are %v", tables)
	}
	noError(t, r.Close())
}

// Writes fail at random, and before each the power is cut in a copy of the disk.
func TestLogKeepsWhatItAcknowledged(t *testing.T) {
	for seed := range uint64(20) {
		random, disk := rand.New(rand.NewPCG(seed, 0)), vfs.NewCrashableMem()
		var acknowledged []string // by index, less one
		failing := false
		store, err := openLog(errorfs.Wrap(disk, errorfs.InjectorFunc(func(errorfs.Op) error {
			checkLog(t, disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50, RNG: random}), acknowledged)
			if failing && random.IntN(8) == 0 {
				return errorfs.ErrInjected
			}
			return nil
		})), "/catalog", 0)
		noError(t, err)
		failing = true
		for range 40 {
			var logs []*raft.Log
			for i := range 1 + random.IntN(3) {
				data := strings.Repeat(fmt.Sprint(random.IntN(10)), 1000*random.IntN(4))
				logs = append(logs, &raft.Log{Index: uint64(len(acknowledged) + i + 1), Data: []byte(data)})
			}
			if store.StoreLogs(logs) == nil {
				for _, log := range logs {
					acknowledged = append(acknowledged, string(log.Data))
				}
			}
			if len(acknowledged) > 3 && random.IntN(5) == 0 {
				_ = store.DeleteRange(0, uint64(len(acknowledged)-3)) // it may fail
			}
		}
	}
}

// checkLog requires the last three acknowledged entries.
func checkLog(t *testing.T, disk vfs.FS, acknowledged []string) {
	from := max(0, len(acknowledged)-3)
	store, err := openLog(disk, "/catalog", uint64(from))
	noError(t, err)
	for i := from; i < len(acknowledged); i++ {
		var log raft.Log
		if err := store.GetLog(uint64(i+1), &log); err != nil || string(log.Data) != acknowledged[i] {
			t.Fatalf("entry %d is lost: %v", i+1, err)
		}
	}
}
