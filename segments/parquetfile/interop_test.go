//go:build interop

package parquetfile

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"livecube/cubing/vector"
)

// TestOtherReadersAgree has DuckDB and pyarrow read random files. PYTHON may name
// another interpreter than the one that `make interop` installs.
func TestOtherReadersAgree(t *testing.T) {
	folder := t.TempDir()
	for rows, seeds := range map[int]uint64{0: 1, 1: 4, 13: 4, 300: 12, 9001: 8, 2*pageRows + 13: 3} {
		for seed := range seeds {
			randomTable(seed, rows).export(t, filepath.Join(folder, fmt.Sprintf("random-%d-%d", rows, seed)))
		}
	}
	events, codes := clickEvents()
	clicksDetail(events[:100_000], codes).export(t, filepath.Join(folder, "detail"))
	clicksCuboid(events[:300_000], codes).export(t, filepath.Join(folder, "cuboid"))

	python := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("PYTHON"), "../../.tools/venv/bin/python"), "testdata/read.py", folder)
	output, err := python.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Logf("%s", output)
}

// export writes the table as a Parquet file, and as JSON for comparison.
func (tb *table) export(t *testing.T, path string) {
	want := map[string]any{}
	for i, field := range tb.fields {
		v := tb.columns[i]
		cells := make([]any, v.Len)
		for row := range cells {
			if cells[row] = cell(v, row); cells[row] != nil && field.Type.Kind == vector.Text && field.Binary {
				cells[row] = hex.EncodeToString([]byte(v.Str(row)))
			}
		}
		want[field.Name] = map[string]any{"id": field.ID, "set": field.class() == sets, "cells": cells}
	}
	text, err := json.Marshal(want)
	if err != nil {
		t.Fatal(err)
	}
	data, _ := tb.encode(t)
	for suffix, content := range map[string][]byte{".parquet": data, ".json": text} {
		if err := os.WriteFile(path+suffix, content, 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
