//go:build unix

package coord

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"livecube/internal/fault"
)

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openIn(t *testing.T, dir string) (*Raft, error) {
	return Open(t.Context(), dir, "a", slog.New(slog.DiscardHandler))
}

func createNumbered(r *Raft, n int) error {
	return r.Apply(Command{CreateTable: &CreateTable{Name: fmt.Sprint("t", n), Definition: strings.Repeat("x", 700)}})
}

// filled returns a folder with a snapshot and with entries after it.
func filled(t *testing.T) string {
	dir := t.TempDir()
	r, err := openIn(t, dir)
	noError(t, err)
	for n := range 12 {
		if noError(t, createNumbered(r, n)); n == 1 {
			noError(t, r.Snapshot())
		}
	}
	noError(t, r.shutDown())
	return dir
}

// flipping calls check with each of some bytes of a file changed in turn.
func flipping(t *testing.T, path string, chosen func(offset int) bool, check func(offset int)) {
	data, err := os.ReadFile(path)
	noError(t, err)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	noError(t, err)
	for i, b := range data {
		if chosen(i) {
			_, err := file.WriteAt([]byte{b ^ 1<<(i%8)}, int64(i))
			noError(t, err)
			check(i)
			_, err = file.WriteAt([]byte{b}, int64(i))
			noError(t, err)
		}
	}
	noError(t, file.Close())
}

func TestAFlippedByteIsReportedOrHarmless(t *testing.T) {
	dir, random := filled(t), rand.New(rand.NewPCG(1, 1))
	for _, name := range []string{markName, snapshotName} {
		path := filepath.Join(dir, name)
		flipping(t, path, func(i int) bool { return i < 20 || random.IntN(40) == 0 }, func(i int) {
			if _, err := openIn(t, dir); !fault.Is(err, fault.Corrupt) || !strings.Contains(err.Error(), path) {
				t.Fatalf("byte %d of %s: %v", i, path, err)
			}
		})
	}

	path, reported := filepath.Join(dir, logName), 0
	mark, err := readMark(filepath.Join(dir, markName))
	noError(t, err)
	want, err := readLog(path, 0, mark)
	noError(t, err)
	// A page starts with what bbolt follows blindly.
	flipping(t, path, func(i int) bool { return i%os.Getpagesize() < 160 || random.IntN(40) == 0 }, func(i int) {
		got, err := readLog(path, 0, mark)
		if fault.Is(err, fault.Corrupt) {
			reported++
		} else if err != nil || !reflect.DeepEqual(got.entries, want.entries) {
			t.Fatalf("byte %d of the log: %d of %d entries, and %v", i, len(got.entries), len(want.entries), err)
		}
	})
	r, err := openIn(t, dir)
	noError(t, err)
	if got := len(r.Catalog().Tables); got != 12 || reported == 0 {
		t.Errorf("once mended it has %d tables, and %d flips were reported", got, reported)
	}
	noError(t, r.Close())
}

func TestMissingFileIsReported(t *testing.T) {
	for _, name := range []string{logName, markName, snapshotName} {
		dir := filled(t)
		r, err := openIn(t, dir) // which drops the entries that the snapshot covers
		noError(t, err)
		noError(t, r.shutDown())
		noError(t, os.Remove(filepath.Join(dir, name)))
		if _, err := openIn(t, dir); !fault.Is(err, fault.Corrupt) {
			t.Errorf("without %s: %v", name, err)
		}
	}
}

// withNoRoom makes every write to a file fail while it runs.
func withNoRoom(t *testing.T, run func()) {
	var usual syscall.Rlimit
	noError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	noError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Max: usual.Max}))
	defer func() { noError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual)) }()
	run()
}

func TestCatalogOutlastsAFullDisk(t *testing.T) {
	dir := t.TempDir()
	r, err := openIn(t, dir)
	noError(t, err)
	noError(t, createNumbered(r, 0))
	withNoRoom(t, func() {
		for range 5 { // long enough for elections to fail
			if err := createNumbered(r, 1); !fault.Is(err, fault.Unavailable) || !strings.Contains(err.Error(), logName) {
				t.Fatal(err)
			}
			time.Sleep(electionTimeout)
		}
	})
	for deadline := time.Now().Add(time.Minute); createNumbered(r, 2) != nil; time.Sleep(electionTimeout) {
		if time.Now().After(deadline) {
			t.Fatal("it did not resume")
		}
	}
	noError(t, r.Problem())
	noError(t, r.shutDown())

	withNoRoom(t, func() {
		if _, err := openIn(t, dir); !fault.Is(err, fault.IO) {
			t.Fatalf("a start on a full disk: %v", err)
		}
	})
	r, err = openIn(t, dir)
	noError(t, err)
	if tables := r.Catalog().Tables; len(tables) != 2 || tables["t2"] == nil {
		t.Errorf("the tables are %v", tables)
	}
	noError(t, r.Close())
}
