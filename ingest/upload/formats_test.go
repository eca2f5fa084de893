package upload

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"livecube/configs"
	"livecube/cubing/calendar"
	"livecube/cubing/model"
	"livecube/cubing/value"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/loadtest/clicks"
	"livecube/segments"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func cubeOf(definition string) *model.Cube {
	return must(model.Parse([]byte("cube: events\n"+definition), calendar.UTC))
}

// outcome shows what a body gives: each row as its values between bars, then
// each reject and each warning; or else only the error.
func outcome(t testing.TB, cube *model.Cube, body io.Reader, o Options) []string {
	t.Helper()
	var shown, rejected []string
	var pending sync.Map
	l := loader{Options: o, cube: cube}
	l.encode = func(_ context.Context, rows *vector.Batch, rejects []segments.Reject) (*segments.Chunk, error) {
		var lines [2][]string
		for row := range rows.Len {
			lines[0] = append(lines[0], showRow(rows, row))
		}
		for _, r := range rejects {
			lines[1] = append(lines[1], fmt.Sprintf("bad %d: %s <%.200s>", r.Offset, r.Reason, r.Payload))
		}
		chunk := new(segments.Chunk)
		pending.Store(chunk, lines)
		return chunk, nil
	}
	l.add = func(_ context.Context, chunk *segments.Chunk) error {
		lines, _ := pending.LoadAndDelete(chunk)
		shown, rejected = append(shown, lines.([2][]string)[0]...), append(rejected, lines.([2][]string)[1]...)
		return nil
	}
	k, err := l.declaredKind()
	if err == nil {
		err = l.read(t.Context(), body, k)
	}
	if fault.Is(err, fault.Internal) {
		t.Fatal(err)
	} else if err != nil {
		return []string{"error: " + err.Error()}
	}
	for _, warning := range l.warnings {
		rejected = append(rejected, "warning: "+warning)
	}
	return append(shown, rejected...)
}

func showRow(rows *vector.Batch, row int) string {
	cells := make([]string, len(rows.Cols))
	for i, column := range rows.Cols {
		if cells[i] = "NULL"; !column.IsNull(row) {
			cells[i] = string(value.AppendText(nil, column, row, calendar.UTC))
		}
	}
	return strings.Join(cells, "|")
}

// wantOutcome compares a body's outcome with lines in which … matches the rest.
func wantOutcome(t *testing.T, cube *model.Cube, body string, o Options, want ...string) {
	t.Helper()
	got := outcome(t, cube, strings.NewReader(body), o)
	if !slices.EqualFunc(got, want, func(got, want string) bool {
		start, open := strings.CutSuffix(want, "…")
		return got == want || open && strings.HasPrefix(got, start)
	}) {
		t.Errorf("%.200q\n got %.300q\nwant %.300q", body, got[:min(len(got), 20)], want[:min(len(want), 20)])
	}
}

// batchesOf reads JSON lines with the Arrow library.
func batchesOf(schema *arrow.Schema, lines []byte, rows int) (batches []arrow.RecordBatch) {
	reader := array.NewJSONReader(bytes.NewReader(lines), schema, array.WithChunk(rows))
	for reader.Next() {
		reader.RecordBatch().Retain()
		batches = append(batches, reader.RecordBatch())
	}
	return must(batches, reader.Err())
}

type batchWriter interface {
	Write(arrow.RecordBatch) error
	Close() error
}

func written(out *bytes.Buffer, w batchWriter, batches []arrow.RecordBatch) []byte {
	var err error
	for _, batch := range batches {
		err = cmp.Or(err, w.Write(batch))
	}
	err = cmp.Or(err, w.Close())
	return must(out.Bytes(), err)
}

func asArrowStream(batches []arrow.RecordBatch, options ...ipc.Option) []byte {
	out := new(bytes.Buffer)
	return written(out, ipc.NewWriter(out, append(options, ipc.WithSchema(batches[0].Schema()))...), batches)
}

func asArrowFile(batches []arrow.RecordBatch, options ...ipc.Option) []byte {
	out := new(bytes.Buffer)
	return written(out, must(ipc.NewFileWriter(out, append(options, ipc.WithSchema(batches[0].Schema()))...)), batches)
}

// asParquet writes a row group for each batch.
func asParquet(batches []arrow.RecordBatch, options ...parquet.WriterProperty) []byte {
	out := new(bytes.Buffer)
	w := must(pqarrow.NewFileWriter(batches[0].Schema(), out, parquet.NewWriterProperties(options...), pqarrow.DefaultWriterProps()))
	return written(out, w, batches)
}

func asCSV(batches []arrow.RecordBatch, comma rune) []byte {
	var out bytes.Buffer
	w := csv.NewWriter(&out)
	w.Comma = comma
	fields := make([]string, batches[0].NumCols())
	for i := range fields {
		fields[i] = batches[0].ColumnName(i)
	}
	_ = w.Write(fields)
	for _, batch := range batches {
		for row := range int(batch.NumRows()) {
			for i, column := range batch.Columns() {
				if fields[i] = ""; column.IsValid(row) {
					fields[i] = column.ValueStr(row)
				}
			}
			_ = w.Write(fields)
		}
	}
	w.Flush()
	return out.Bytes()
}

type namedFile struct {
	name string
	body []byte
}

// clicksFiles returns the same events in every format, JSON first.
func clicksFiles(t testing.TB, events int) (*model.Cube, []namedFile) {
	cube := must(model.Parse(must(configs.FS.ReadFile("clicks.yaml")), calendar.UTC))
	var lines bytes.Buffer
	if err := clicks.New(clicks.Config{Seed: 1, Events: 10_000_000}).WriteLines(&lines, int64(events)); err != nil {
		t.Fatal(err)
	}
	types := map[vector.Kind]arrow.DataType{
		vector.Timestamptz: arrow.FixedWidthTypes.Timestamp_ms, vector.Text: arrow.BinaryTypes.String,
		vector.Numeric: &arrow.Decimal128Type{Precision: 18, Scale: 2}, vector.Int4: arrow.PrimitiveTypes.Int32,
	}
	var fields []arrow.Field
	for _, column := range cube.Columns {
		fields = append(fields, arrow.Field{Name: column.Name, Type: types[column.Type.Kind], Nullable: true})
	}
	batches := batchesOf(arrow.NewSchema(fields, nil), lines.Bytes(), 64<<10)
	return cube, []namedFile{
		{"json", lines.Bytes()},
		{"csv", asCSV(batches, ',')},
		{"tsv", asCSV(batches, '\t')},
		{"parquet-snappy", asParquet(batches, parquet.WithCompression(compress.Codecs.Snappy))},
		{"parquet-zstd", asParquet(batches, parquet.WithCompression(compress.Codecs.Zstd))},
		{"arrow-stream", asArrowStream(batches)},
		{"arrow-file-lz4", asArrowFile(batches, ipc.WithLZ4())},
	}
}

func TestEveryFormatGivesTheRowsThatJSONDoes(t *testing.T) {
	const events = 20_000
	cube, files := clicksFiles(t, events)
	want := outcome(t, cube, bytes.NewReader(files[0].body), Options{})
	if len(want) != events {
		t.Fatal(want[0])
	}
	for _, file := range files[1:] {
		t.Run(file.name, func(t *testing.T) {
			wantOutcome(t, cube, string(file.body), Options{}, want...)
			wantOutcome(t, cube, zstdPacked(string(file.body)), Options{}, want...)
		})
	}
}
