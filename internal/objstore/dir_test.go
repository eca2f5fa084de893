package objstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"livecube/internal/fault"
)

func openDir(t *testing.T, root string) *Dir {
	t.Helper()
	d, err := OpenDir(root)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func put(t *testing.T, s Store, name, content string) {
	t.Helper()
	if err := s.Put(t.Context(), name, []byte(content)); err != nil {
		t.Fatal(err)
	}
}

func get(ctx context.Context, s Store, name string) ([]byte, error) {
	object, err := s.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	return io.ReadAll(io.NewSectionReader(object, 0, object.Size()))
}

func wantTree(t *testing.T, root string, want ...string) {
	t.Helper()
	var got []string
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, _ fs.DirEntry, err error) error {
		got = append(got, path)
		return err
	})
	if want = append([]string{".", stagingName}, want...); err != nil || !slices.Equal(got, want) {
		t.Fatalf("the store holds %q (%v), want %q", got, err, want)
	}
}

func TestObjectsSurviveReopeningAndLeftoversDoNot(t *testing.T) {
	root := filepath.Join(t.TempDir(), "new", "store")
	d := openDir(t, root)
	put(t, d, "a/b/one.parquet", "old")
	put(t, d, "a/b/one.parquet", "new")
	put(t, d, "empty", "")
	if err := os.WriteFile(filepath.Join(root, stagingName, "torn"), []byte("half"), fileMode); err != nil {
		t.Fatal(err)
	}

	d = openDir(t, root)
	wantTree(t, root, "a", "a/b", "a/b/one.parquet", "empty")
	for name, want := range map[string]string{"a/b/one.parquet": "new", "empty": ""} {
		if got, err := get(t.Context(), d, name); err != nil || string(got) != want {
			t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
		}
	}
}

func TestDeleteRemovesOnlyFoldersLeftEmpty(t *testing.T) {
	root := t.TempDir()
	d := openDir(t, root)
	put(t, d, "a/b/c/one", "1")
	put(t, d, "a/two", "2")
	open, err := d.Open(t.Context(), "a/b/c/one")
	if err != nil {
		t.Fatal(err)
	}
	defer open.Close()

	for range 2 {
		if err := d.Delete(t.Context(), "a/b/c/one"); err != nil {
			t.Fatal(err)
		}
		wantTree(t, root, "a", "a/two")
	}
	content := make([]byte, 2)
	if n, err := open.ReadAt(content, 0); n != 1 || content[0] != '1' || !errors.Is(err, io.EOF) {
		t.Errorf("an open object reads as %q (%v) after its deletion", content[:n], err)
	}
}

func TestFailuresAreIOFaults(t *testing.T) {
	root := t.TempDir()
	d := openDir(t, root)
	put(t, d, "folder/file", "x")
	for _, name := range []string{"missing", "folder"} {
		if _, err := d.Open(t.Context(), name); !fault.Is(err, fault.IO) || !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("opening %q gave %v", name, err)
		}
	}
	for _, name := range []string{"", ".", "/a", "a/", "a//b", "../a", "a/../b", ".staging/a", "folder", "folder/file/below"} {
		if err := d.Put(t.Context(), name, nil); !fault.Is(err, fault.IO) {
			t.Errorf("writing %q gave %v", name, err)
		}
	}
	if _, err := OpenDir(filepath.Join(root, "folder", "file")); !fault.Is(err, fault.IO) {
		t.Errorf("opening a file as a store gave %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := d.Put(ctx, "late", nil); !errors.Is(err, context.Canceled) {
		t.Errorf("writing after cancellation gave %v", err)
	}
	wantTree(t, root, "folder", "folder/file")
}

func TestDeleteNeverTakesAFolderFromUnderPut(t *testing.T) {
	root := t.TempDir()
	d := openDir(t, root)
	var workers sync.WaitGroup
	for worker := range 4 {
		workers.Go(func() {
			for i := range 40 {
				name := fmt.Sprintf("shared/folder/%d-%d", worker, i)
				err := d.Put(t.Context(), name, []byte(name))
				got, readErr := get(t.Context(), d, name)
				if err = errors.Join(err, readErr, d.Delete(t.Context(), name)); err != nil || !bytes.Equal(got, []byte(name)) {
					t.Errorf("%s holds %q: %v", name, got, err)
				}
			}
		})
	}
	workers.Wait()
	wantTree(t, root)
}
