package infer_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"livecube/cubing/calendar"
	"livecube/cubing/model"
	"livecube/ingest/format"
	"livecube/ingest/infer"
	"livecube/ingest/upload"
	"livecube/loadtest/clicks"
	"livecube/segments/segmentstest"
)

func must(t testing.TB, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}

func cubeFile(t testing.TB, name, body string) (string, error) {
	sample := infer.NewSample(100_000)
	if err := upload.Sample(t.Context(), strings.NewReader(body), upload.Options{}, sample); err != nil {
		return "", err
	}
	file, err := sample.CubeFile(name, nil)
	return string(file), err
}

var padding = regexp.MustCompile(` +#`)

// check infers a cube, loads the sample into it unedited, and looks for lines in it.
func check(t *testing.T, store *segmentstest.Store, name, body string, records int64, lines ...string) {
	t.Helper()
	file, err := cubeFile(t, name, body)
	must(t, err)
	store.Create(file)
	options := upload.Options{CSV: upload.CSVOptions{NoHeader: strings.Contains(file, "--no-header")}}
	if counts, err := upload.Load(t.Context(), store.Get(name), strings.NewReader(body), options); err != nil || counts.Accepted != records {
		t.Errorf("loaded %+v, %v, into\n%s", counts, err, file)
	}
	for _, line := range lines {
		unwanted, absent := strings.CutPrefix(line, "!")
		if strings.Contains(padding.ReplaceAllString(file, " #"), unwanted) == absent {
			t.Errorf("want %q in\n%s", line, file)
		}
	}
}

func TestTypes(t *testing.T) {
	store := segmentstest.Open(t)
	for i, c := range [][3]string{
		{"n", `1, -2, null`, "integer # 33% NULL"},
		{"n", `1, 20000000`, "bigint"},
		{"n", `1, 99999999999999999999`, "decimal(38,0)"},
		{"n", `"1", 2`, "integer"},
		{"n", `1, 2.5`, "double precision"},
		{"n", `1e3, 2`, "double precision"},
		{"n", `1.50, 2.25`, "decimal(18,2)"},
		{"n", `0.123456789012345678901`, "decimal(38,21)"},
		{"n", `1e999`, "text"},
		{"n", `1, 2, "N/A"`, `text # dimension, 3 values; has numbers, but also "N/A"`},
		{"n", `1, ""`, "text"},
		{"n", `1, true`, "text"},
		{"n", `"007", "12"`, `text # dimension, 2 values; a number would lose the zeros of "007"`},
		{"n", `null`, "text # always NULL"},
		{"n", `[1], 2`, "text # JSON text"},
		{"n", `{}, {}`, "text # JSON text"},
		{"price", `10, 9.5`, "decimal(18,2)"},
		{"price", `90071992547409.93, "0.10"`, "decimal(18,2)"},
		{"price", `0.30000000000000004`, "double precision"},
		{"total_items", `3`, "bigint"},
		{"user_id", `1, 2`, "bigint # id, 2 values"},
		{"user_id", `"1", "2"`, "text # id, 2 values"},
		{"user_id", `18446744073709551615`, "text"},
		{"version", `"1.10", "1.1"`, "text"},
		{"ok", `true, "FALSE"`, "boolean"},
		{"is_new", `0, 1`, "boolean"},
		{"country", `"NO"`, "text"},
		{"ts", `1740000000, 1740000000.5`, "timestamptz # counted from 1970"},
		{"createdAt", `"1740000000000"`, "timestamptz"},
		{"size", `1740000000`, "bigint"},
		{"response_time", `12, 1740000000`, "bigint"},
		{"date", `20250301`, "date"},
		{"d", `"2025-03-01"`, "date"},
		{"d", `"2025-03-01", "2025-03-01 00:00"`, "timestamp\n"},
		{"d", `"2025-03-01T10:00:00+01:00", "2025-03-01 10:00:00"`, "timestamptz"},
		{"d", `"1 Mar 2025"`, "date"},
		{"d", `"2025-02-30"`, "text"},
		{"d", `"01/03/2025", "13/03/2025"`, "{type: date, format: DD/MM/YYYY}"},
		{"d", `"3/13/2025 1:05 PM"`, `{type: timestamp, format: "MM/DD/YYYY HH12:MI AM"}`},
		{"d", `"10/Oct/2024:13:55:36 -0700"`, "{type: timestamptz, format:"},
		{"d", `"01/03/2025"`, `text # 1 value; the order in "01/03/2025" is not certain: write {type: date, format: "DD/MM/YYYY"}, or "MM/DD/YYYY"`},
		{"d", `"13.03.25"`, `text # 1 value; the order in`},
		{"d", `"13/03/2025", "03/13/2025"`, "text"},
	} {
		var values []json.RawMessage
		must(t, json.Unmarshal([]byte("["+c[1]+"]"), &values))
		var body strings.Builder
		for _, v := range values {
			fmt.Fprintf(&body, "{%q: %s}\n", c[0], v)
		}
		check(t, store, fmt.Sprint("t", i), body.String(), int64(len(values)), ": "+c[2])
	}
}

func TestClicks(t *testing.T) {
	var body bytes.Buffer
	packer, generator := gzip.NewWriter(&body), clicks.New(clicks.Config{Seed: 1, Events: 20_000})
	for range 20_000 {
		event := generator.Next()
		_, _ = packer.Write(append(event.AppendJSON(nil), '\n'))
	}
	must(t, packer.Close())
	check(t, segmentstest.Open(t), "clicks", body.String(), 20_000, "time: ts\n", "amount: decimal(18,2)", "latency_ms: integer",
		"count(distinct user_id)", "sum(amount)", "{grain: minute}", "by: [country]}", "by: [country, city]}", "![user_id")
}

func TestFiles(t *testing.T) {
	store := segmentstest.Open(t)
	check(t, store, "nested", `[
	  {"updated_at": "2025-03-01T10:00:00Z", "created_at": "2025-03-01T09:00:00Z", "event_id": "a", "user": {"id": 1, "Geo": {"lat": 1.5}}, "a.b": 1},
	  {"updated_at": "2025-03-01T10:00:00Z", "Created_At": "2025-03-01T09:00:00Z", "event_id": "b", "user": null, "user_id": 2, "order": 3}
	]`, 2, "time: created_at", "user_id_2: {type: bigint, field: user.id}", "user_geo_lat: {type: double precision, field: user.Geo.lat}",
		`a_b: {type: integer, field: [a.b]}`, `sum("order")`, "!distinct event_id", "!sum(user_geo_lat)", "!Created_At")
	check(t, store, "gaps", `{"ts": "2025-03-01", "born": "1980-01-01", "raw": "\u0000"}`+"\n"+`{"born": "1981-01-01"}`, 2,
		"there is no time column", "{grain: none}", `"raw" is left out`)
	check(t, store, "saved", "\uFEFFSales;;;;\r\n\r\nOrder Date;Unit Price (€);PLZ;;Qty\r\n31.01.2025;1.234,50;10115;x;2\r\n01.02.2025;0,99;80331;;", 2,
		"time: order_date", `unit_price: {type: "decimal(18,2)", field: "Unit Price (€)"}`, "PLZ: text", "sum(Qty)", "Field 4", "!minute")
	check(t, store, "tabs", "a, b\tn\nx, y\t1\nz\t\n", 2, `a_b: {type: text, field: "a, b"}`, `"n": integer`)
	check(t, store, "single", "name\nSmith\nLee\n", 2, "name: text")
	check(t, store, "indexed", ",x\n0,1\n1,2\n", 2, "x: integer")
	check(t, store, "years", "country,2024,2025\nFR,1,2\n", 1, `field_2024: {type: integer, field: "2024"}`)
	check(t, store, "bare", "2025-03-01,a,1\n2025-03-02,b,2\n", 2, "time: column1", "--no-header")
	check(t, store, "marks", "a,b\n\"1,234\",x\n", 1, "decimal mark is not certain")

	var keyed, wide strings.Builder
	for i := range 400 {
		fmt.Fprintf(&keyed, `{"scores": {"u%d": 1}}`+"\n", i)
		fmt.Fprintf(&wide, `{"always": 1, "k%d": "x"}`+"\n", i)
	}
	check(t, store, "keyed", keyed.String(), 400, "scores: text # JSON text")
	check(t, store, "wide", wide.String(), 400, "commonest 300 of 401", "always: integer")
}

func TestParquetAndArrowKeepTheirTypes(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "at", Type: arrow.FixedWidthTypes.Timestamp_us}, {Name: "x", Type: arrow.PrimitiveTypes.Float64},
		{Name: "digits", Type: arrow.BinaryTypes.String}, {Name: "blob", Type: arrow.BinaryTypes.Binary},
		{Name: "in", Type: arrow.StructOf(arrow.Field{Name: "d", Type: &arrow.Decimal128Type{Precision: 9, Scale: 3}, Nullable: true})},
	}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema,
		strings.NewReader(`[{"at": "2025-03-01T10:00:00Z", "x": 1, "digits": "12", "blob": "/w==", "in": {"d": null}}]`))
	must(t, err)
	var stream, file bytes.Buffer
	parquet, err := pqarrow.NewFileWriter(schema, &file, nil, pqarrow.DefaultWriterProps())
	must(t, err)
	for _, w := range []interface {
		Write(arrow.RecordBatch) error
		io.Closer
	}{ipc.NewWriter(&stream, ipc.WithSchema(schema)), parquet} {
		must(t, w.Write(batch))
		must(t, w.Close())
	}
	store := segmentstest.Open(t)
	for name, body := range map[string]string{"arrow": stream.String(), "parquet": file.String()} {
		check(t, store, name, body, 1, "time: at", "x: double precision", "digits: text", `{type: "decimal(9,3)", field: in.d}`, `"blob" is left out`)
	}
}

func TestUselessSamples(t *testing.T) {
	for body, want := range map[string]string{
		"":              "has no records",
		"a,b\n":         "has no records",
		"{}":            "have no fields",
		"[1, 2]":        "line 1 is not a JSON object",
		"a,b\nx,\xe9\n": "line 2: the row is not UTF-8",
	} {
		if _, err := cubeFile(t, "", body); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", body, err, want)
		}
	}
}

// FuzzNamesAndValuesStayText checks that no text can change the cube's structure.
func FuzzNamesAndValuesStayText(f *testing.F) {
	for _, text := range []string{
		"x\nsource: {}", "a: b #c", `"`, "'", "null", "~", "*a", "&a", "!!int", "<<", "- a", "? a", "---", "%", "1e3", ".", "a.", " a ", `\`,
		"{env: HOME}", "\u2028", "\u0085", "\x7f", "\t", "\r", "名前", "😀", "\U000e0001", "ſ", "İ", "Ⅷ", "ª", "select", "a)--", strings.Repeat("é", 90),
	} {
		f.Add(text, text)
	}
	f.Fuzz(func(t *testing.T, name, text string) {
		name, text = strings.ToValidUTF8(name, "?"), strings.ToValidUTF8(text, "?")
		var lines []string
		for _, v := range []any{1, 2, text} {
			line, _ := json.Marshal(map[string]any{name: 1, "the parent": map[string]any{name: v}, "the value": text, "the rest": 1})
			lines = append(lines, string(line))
		}
		file, err := cubeFile(t, name, strings.Join(lines, "\n"))
		must(t, err)
		cube, err := model.Parse([]byte(file), calendar.UTC)
		must(t, err)
		reads := func(c model.Column) bool { return strings.Join(c.Path, ".") == name }
		usable := strings.TrimSpace(name) != "" && len(name) <= 200 && !strings.Contains(name, "\x00") && !strings.HasPrefix(strings.ToLower(name), "the ")
		if cube.Source != nil || len(cube.Columns) > 4 || usable && !slices.ContainsFunc(cube.Columns, reads) {
			t.Fatal(file)
		}
		decoder, err := format.NewDecoder(format.JSON, cube)
		must(t, err)
		for _, line := range lines {
			if _, rejects := decoder.Decode([]format.Record{{Value: []byte(line)}}); len(rejects) > 0 {
				t.Fatalf("%s\n%s", rejects[0].Reason, file)
			}
		}
	})
}
