package upload

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	parquetgo "github.com/parquet-go/parquet-go"
)

// column returns batches of one field, x, with the given JSON values.
func column(t arrow.DataType, values ...string) []arrow.RecordBatch {
	lines := `{"x":` + strings.Join(values, "}\n{\"x\":") + "}\n"
	return batchesOf(arrow.NewSchema([]arrow.Field{{Name: "x", Type: t, Nullable: true}}, nil), []byte(lines), 2)
}

func TestArrowTypesConvertExactly(t *testing.T) {
	types, text := arrow.PrimitiveTypes, arrow.BinaryTypes.String
	device := arrow.StructOf(arrow.Field{Name: "OS", Type: text, Nullable: true}, arrow.Field{Name: "v", Type: types.Int64, Nullable: true})
	naive := func(unit arrow.TimeUnit) arrow.DataType { return &arrow.TimestampType{Unit: unit} }
	for _, c := range []struct {
		column string
		from   []arrow.RecordBatch
		want   []string
	}{
		{"bigint", column(types.Int64, `"9007199254740993"`, "null", "-1"), []string{"9007199254740993", "NULL", "-1"}},
		{"smallint", column(types.Int32, "1", "2", "40000"), []string{"1", "2", `bad 3: column "x": value "40000" is out of range for type smallint <{"x":40000}>`}},
		{"bigint", column(types.Uint64, "1", `"18446744073709551615"`), []string{"1", "bad 2: …"}},
		{"bigint", column(types.Float64, "1152921504606846976", "1.5"), []string{"1152921504606846976", "bad 2: …"}},
		{"boolean", column(types.Int8, "1", "0", "2"), []string{"t", "f", "bad 3: …"}},
		{"text", column(arrow.FixedWidthTypes.Boolean, "true"), []string{"true"}},
		{"double precision", column(types.Float32, "0.1"), []string{"0.1"}},
		{"'decimal(18,2)'", column(types.Float64, "19.9", "1e300"), []string{"19.90", "bad 2: …"}},
		{
			"'decimal(18,2)'", column(&arrow.Decimal128Type{Precision: 38, Scale: 3}, `"90071992547409.93"`, `"-0.005"`, `"1e20"`),
			[]string{"90071992547409.93", "-0.01", "bad 3: …"},
		},
		{"text", column(&arrow.Decimal256Type{Precision: 50, Scale: 2}, `"-123456789012345678901234567890.5"`), []string{"-123456789012345678901234567890.50"}},
		{"timestamptz", column(arrow.FixedWidthTypes.Timestamp_ns, `"2025-03-01T10:00:00.0000015Z"`), []string{"2025-03-01 10:00:00.000002+00"}},
		{"timestamptz", column(naive(arrow.Second), `"2025-03-01T10:00:00"`), []string{"2025-03-01 01:00:00+00"}},
		{"timestamp", column(naive(arrow.Microsecond), `"1969-03-01T10:00:00.5"`), []string{"1969-03-01 10:00:00.5"}},
		{"timestamp", column(arrow.FixedWidthTypes.Timestamp_ms, `"2025-03-01T10:00:00Z"`), []string{"2025-03-01 19:00:00"}},
		{"date", column(arrow.FixedWidthTypes.Timestamp_ms, `"2025-03-01T20:00:00Z"`, "9900000000000000"), []string{"2025-03-02", "bad 2: …"}},
		{"timestamptz", column(types.Date32, `"2025-03-01"`), []string{"2025-02-28 15:00:00+00"}},
		{"integer", column(types.Date32, `"2025-03-01"`), []string{"bad 1: …"}},
		{"timestamptz", column(types.Int64, "1740000000000", "5"), []string{"2025-02-19 21:20:00+00", "bad 2: …"}},
		{"{type: date, format: DD/MM/YYYY}", column(text, `"01/02/2024"`), []string{"2024-02-01"}},
		{"text", column(text, `"é"`, `""`, "null", `"a\u0000"`), []string{"é", "", "NULL", "bad 4: …"}},
		{"text", column(arrow.BinaryTypes.Binary, `"YQ=="`, `"/w=="`), []string{"a", `bad 2: column "x": the value is not valid UTF-8…`}},
		{"text", column(&arrow.DictionaryType{IndexType: types.Int8, ValueType: text}, `"a"`, "null"), []string{"a", "NULL"}},
		{"text", column(arrow.ListOf(device), `[{"OS":"a\"","v":"9007199254740993"},null]`), []string{`[{"OS":"a\"","v":9007199254740993},null]`}},
		{"{type: text, field: x.os}", column(device, `{"OS":"ios"}`, "null", "{}"), []string{"ios", "NULL", "NULL"}},
		{
			"{type: integer, field: x.size}", column(arrow.MapOf(text, text), `[{"key":"size","value":"4"},{"key":"sizes","value":"x"}]`, "[]", "null"),
			[]string{"4", "NULL", "NULL"},
		},
	} {
		cube := cubeOf("zone: Asia/Tokyo\ncolumns: {x: " + c.column + "}")
		t.Run(fmt.Sprint(c.from[0].Column(0).DataType(), " as ", c.column), func(t *testing.T) {
			for _, body := range [][]byte{asArrowStream(c.from), asArrowFile(c.from, ipc.WithZstd()), asParquet(c.from)} {
				wantOutcome(t, cube, string(body), Options{SkipBad: true}, c.want...)
			}
		})
	}
}

// The files in testdata come from other writers; testdata/write.py makes them.
func TestFilesOfOtherWriters(t *testing.T) {
	cube := cubeOf(`time: ts
columns: {ts: timestamptz, id: bigint, shop: text, amt: 'decimal(18,2)', ratio: double precision, ok: boolean,
  os: {type: text, field: device.os}, tags: text}`)
	paths := must(filepath.Glob("testdata/*-*"))
	if len(paths) == 0 {
		t.Fatal("no files")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			wantOutcome(t, cube, string(must(os.ReadFile(path))), Options{},
				`2025-03-01 10:00:00.123+00|9007199254740993|a shop with a long café name|90071992547409.93|0.1|t|ios|["x","y"]`,
				`2025-03-02 00:00:00+00|NULL|NULL|NULL|NULL|NULL|NULL|NULL`,
				`1969-12-31 23:59:59+00|-5||-0.02|-2.5|f|NULL|[]`)
		})
	}
}

func TestRareArrowTypes(t *testing.T) {
	cube := cubeOf(`columns: {nothing: integer, nothings: text, runs: text, either: text, uuid: text, clock: text, span: text,
  pair: text, small: text, large: text}`)
	wantOutcome(t, cube, string(must(os.ReadFile("testdata/rare.arrow"))), Options{},
		`NULL|[null]|run|"b"|00000000-0000-0000-0000-0000000000ff|09:30:00.000000|2000000us|[1,2]|-0.50|l`)
}

func TestAColumnarFileSaysWhatItLacks(t *testing.T) {
	batches := column(arrow.PrimitiveTypes.Int32, "1", "2", "40000")
	for _, body := range []string{string(asParquet(batches)), string(asArrowStream(batches))} {
		wantOutcome(t, cubeOf("columns: {x: integer, y: text}"), body, Options{}, "1|NULL", "2|NULL", "40000|NULL", `warning: column "y" never appears…`)
		wantOutcome(t, cubeOf("time: y\ncolumns: {x: integer, y: date}"), body, Options{}, `error: the time column "y" never appears`)
		wantOutcome(t, cubeOf("columns: {x: smallint}"), body, Options{}, `error: row 3: column "x": …`)
		wantOutcome(t, cubeOf("columns: {x: integer}"), body, Options{Limits: Limits{Decompressed: 8}}, "error: the decompressed upload is larger…")
	}
	cube, stream, file := cubeOf("columns: {x: integer}"), string(asArrowStream(batches)), string(asArrowFile(batches))
	wantOutcome(t, cube, stream[:len(stream)-8], Options{}, "1", "2", "40000", "warning: the Arrow stream has no end mark…")
	for _, body := range []string{stream + stream, stream[:len(stream)-9], file + file, file[:len(file)-1]} {
		wantOutcome(t, cube, body, Options{SkipBad: true}, "error: the Arrow data is cut short or damaged…")
	}
	wantOutcome(t, cube, "x\n1\n2\n3\n4\n", Options{ContentType: "application/vnd.apache.parquet"}, "error: the Parquet data is cut short or damaged…")
}

func TestTheSpoolIsLimitedAndRemoved(t *testing.T) {
	cube, body := cubeOf("columns: {x: integer}"), string(asParquet(column(arrow.PrimitiveTypes.Int32, "1")))
	o := Options{SpoolDir: filepath.Join(t.TempDir(), "spool"), Limits: Limits{Spool: int64(len(body))}}
	wantOutcome(t, cube, body, o, "1")
	wantOutcome(t, cube, body[:len(body)-1], o, "error: the Parquet data is cut short…")
	wantOutcome(t, cube, body+" ", o, "error: the Parquet or Arrow file is larger than the limit…")
	if left := must(os.ReadDir(o.SpoolDir)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestAParquetChecksumIsChecked(t *testing.T) {
	type row struct {
		X string `parquet:"x,plain"`
	}
	var out bytes.Buffer
	if err := parquetgo.Write(&out, []row{{"a"}, {"middle"}, {"z"}}); err != nil {
		t.Fatal(err)
	}
	cube := cubeOf("columns: {x: text}")
	wantOutcome(t, cube, out.String(), Options{}, "a", "middle", "z")
	wantOutcome(t, cube, strings.Replace(out.String(), "middle", "muddle", 1), Options{},
		"error: the Parquet data is cut short or damaged: row group 1, column x: a page does not match its checksum")
}

func TestADictionaryMayRepeatAnEntry(t *testing.T) {
	batches := column(arrow.BinaryTypes.String, `"left"`, `"lift"`)
	body := string(asParquet(batches, parquet.WithStats(false)))
	wantOutcome(t, cubeOf("columns: {x: text}"), strings.Replace(body, "lift", "left", 1), Options{}, "left", "left")
}

func arrayOf(t arrow.DataType, values string) arrow.Array {
	a, _, err := array.FromJSON(memory.DefaultAllocator, t, strings.NewReader("["+values+"]"))
	return must(a, err)
}

func TestSmallFilesThatDecodeToTooMuchAreRefused(t *testing.T) {
	const rows = 2000
	values := arrayOf(arrow.BinaryTypes.String, `"`+strings.Repeat("x", 1<<20)+`"`)
	codes := arrayOf(arrow.PrimitiveTypes.Int32, "0"+strings.Repeat(",0", rows-1))
	coded := &arrow.DictionaryType{IndexType: codes.DataType(), ValueType: values.DataType()}
	streamOf := func(x arrow.Array) string {
		schema := arrow.NewSchema([]arrow.Field{{Name: "x", Type: x.DataType(), Nullable: true}}, nil)
		return string(asArrowStream([]arrow.RecordBatch{array.NewRecordBatch(schema, []arrow.Array{x}, int64(x.Len()))}))
	}
	cube := cubeOf("columns: {x: boolean}")
	wantOutcome(t, cube, streamOf(array.NewDictionaryArray(coded, codes, values)), Options{SkipBad: true},
		"error: row 1: the 2000 rows from here hold more text than the limit of 512 MiB")
	wantOutcome(t, cube, streamOf(array.NewNull(1<<30)), Options{Limits: Limits{Decompressed: 1 << 20}}, "error: the decompressed upload is larger…")
}

var mixedCube = cubeOf("columns: {s: text, n: integer, t: timestamptz, l: text, os: {type: text, field: d.os}, e: 'decimal(9,2)'}")

// mixedFiles are small files with many kinds of structure.
func mixedFiles() [][]byte {
	text := arrow.BinaryTypes.String
	var fields []arrow.Field
	for _, f := range []arrow.Field{
		{Name: "s", Type: text},
		{Name: "n", Type: arrow.PrimitiveTypes.Int64},
		{Name: "t", Type: arrow.FixedWidthTypes.Timestamp_ms},
		{Name: "l", Type: arrow.ListOf(text)},
		{Name: "d", Type: arrow.StructOf(arrow.Field{Name: "os", Type: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: text}, Nullable: true})},
		{Name: "e", Type: &arrow.Decimal128Type{Precision: 20, Scale: 2}},
	} {
		f.Nullable = true
		fields = append(fields, f)
	}
	const lines = `{"s":"ab","n":1,"t":"2025-03-01T00:00:00Z","l":["x"],"d":{"os":"ios"},"e":"1.5"}` + "\n{}\n" + `{"s":"abc","n":7,"l":[]}`
	batches := batchesOf(arrow.NewSchema(fields, nil), []byte(lines), 3)
	return [][]byte{
		asArrowStream(batches),
		asArrowFile(batches, ipc.WithLZ4()),
		asParquet(batches, parquet.WithStats(false), parquet.WithCompression(compress.Codecs.Snappy)),
		asParquet(batches, parquet.WithStats(false), parquet.WithDictionaryFor("s", false), parquet.WithDictionaryFor("n", false),
			parquet.WithEncodingFor("s", parquet.Encodings.DeltaByteArray), parquet.WithEncodingFor("n", parquet.Encodings.DeltaBinaryPacked)),
	}
}

// survive loads a file that may be damaged, and checks that it takes no more
// memory than the limit on a batch allows.
func survive(t *testing.T, body []byte) []string {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got := outcome(t, mixedCube, bytes.NewReader(body), Options{SkipBad: true})
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 1<<30 {
		t.Fatalf("%d bytes were allocated for %q", after.TotalAlloc-before.TotalAlloc, body)
	}
	return got
}

func TestDamagedFilesDoNoHarm(t *testing.T) {
	for _, file := range mixedFiles() {
		if got := survive(t, file); len(got) != 3 {
			t.Fatal(got)
		}
		for i := 8; i < len(file); i++ {
			damaged := bytes.Clone(file)
			copy(damaged[i:], [][]byte{{0x7f}, {0xff, 0xff, 0xff, 0xff, 0x07}, {file[i] ^ 2}}[i%3])
			survive(t, damaged)
		}
	}
}

func FuzzColumnar(f *testing.F) {
	for _, file := range mixedFiles() {
		f.Add(file)
	}
	for _, path := range must(filepath.Glob("testdata/*-*")) {
		f.Add(must(os.ReadFile(path)))
	}
	f.Fuzz(func(t *testing.T, body []byte) { survive(t, body) })
}
