package format

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/avro"

	"livecube/cubing/calendar"
	"livecube/cubing/model"
	"livecube/cubing/vector"
	"livecube/ingest/schema"
)

// fixedRegistry has schemas by id. Each may refer to those before it.
type fixedRegistry struct {
	format schema.Format
	texts  []string
}

func (r fixedRegistry) Fetch(_ context.Context, id int) (schema.Format, []schema.Source, error) {
	if id >= len(r.texts) {
		return "", nil, &schema.Unusable{Reason: "no such schema"}
	}
	var sources []schema.Source
	for i, text := range r.texts[:id+1] {
		if name := fmt.Sprint("ref", i); i == id || strings.Contains(r.texts[id], name) {
			sources = append(sources, schema.Source{Name: name, Text: text})
		}
	}
	return r.format, sources, nil
}

// prepared prepares before each Decode.
type prepared struct {
	Decoder
	t testing.TB
}

func (p prepared) Decode(records []Record) (*vector.Batch, []Reject) {
	must(p.t, p.Decoder.(Preparer).Prepare(context.Background(), records))
	return p.Decoder.Decode(records)
}

func must(t testing.TB, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}

func newRegistered(t testing.TB, format schema.Format, definition string, schemas ...string) Decoder {
	t.Helper()
	source := fmt.Sprintf("cube: events\nsource: {kafka: {brokers: [b], topic: t}, format: %s, registry: {url: 'http://r'}}\n", format)
	cube, err := model.Parse([]byte(source+definition), calendar.UTC)
	must(t, err)
	create, err := Registered(cube, fixedRegistry{format, schemas})
	must(t, err)
	d, err := create()
	must(t, err)
	return prepared{d, t}
}

func frame(id int, body string) string {
	return string(binary.BigEndian.AppendUint32([]byte{0}, uint32(id))) + body
}

// expect takes pairs of a record and its outcome. A reject's need only be part of it.
func expect(t *testing.T, d Decoder, pairs ...string) {
	t.Helper()
	var records []string
	for i := 0; i < len(pairs); i += 2 {
		records = append(records, pairs[i])
	}
	for i, got := range outcomes(t, d, records...) {
		want := pairs[2*i+1]
		reason, bad := strings.CutPrefix(want, "bad: ")
		if matches := got == want || bad && strings.HasPrefix(got, "bad: ") && strings.Contains(got, reason); !matches {
			t.Errorf("record %d:\n got %.300s\nwant %s", i, got, want)
		}
	}
}

type fields = map[string]any

// avroRecord is the schema of a record, from pairs of a name and a type.
func avroRecord(name string, pairs ...string) string {
	var members []string
	for i := 0; i < len(pairs); i += 2 {
		members = append(members, fmt.Sprintf(`{"name":%q,"type":%s}`, pairs[i], pairs[i+1]))
	}
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(members, ","))
}

func logical(base, name string) string {
	return fmt.Sprintf(`{"type":%q,"logicalType":%q}`, base, name)
}

func encodeAvro(t testing.TB, id int, schema string, v any) string {
	t.Helper()
	body, err := avro.MustParse(schema).Encode(v)
	must(t, err)
	return frame(id, string(body))
}

func rat(text string) *big.Rat {
	x, _ := new(big.Rat).SetString(text)
	return x
}

func TestAvroValues(t *testing.T) {
	const money = `{"type":"bytes","logicalType":"decimal","precision":18,"scale":2}`
	const wide = `{"type":"fixed","name":"W","size":16,"logicalType":"decimal","precision":38,"scale":4}`
	at := time.Date(2025, 3, 1, 23, 30, 0, 123456000, time.UTC)
	for _, c := range []struct {
		avro, column string
		value        any
		want         string
	}{
		{`"boolean"`, "boolean", true, "t"},
		{`"long"`, "bigint", int64(math.MinInt64), "-9223372036854775808"},
		{`"long"`, "integer", int64(1 << 40), `bad: column "v": value "1099511627776" is out of range`},
		{`"long"`, "timestamptz", int64(1740000000), "2025-02-19 21:20:00+00"},
		{`"int"`, "text", -7, "-7"},
		{`"float"`, "double precision", float32(0.1), "0.1"},
		{`"double"`, `"decimal(9,2)"`, 19.99, "19.99"},
		{`"double"`, "double precision", math.Inf(-1), "-Infinity"},
		{`"double"`, "double precision", 5e-324, "5e-324"},
		{`"string"`, "text", "", ""},
		{`"string"`, "text", "Zürich, a city by a lake", "Zürich, a city by a lake"},
		{`"string"`, "text", "a\x00", `bad: column "v": text must be valid UTF-8`},
		{`"string"`, "integer", "12", "12"},
		{`"bytes"`, "text", []byte{0xff, 0}, "/wA="},
		{`["null","string"]`, "text", nil, "NULL"},
		{`["long","null","string"]`, "text", "x", "x"},
		{`{"type":"enum","name":"E","symbols":["A","B"]}`, "text", "B", "B"},
		{money, `"decimal(18,2)"`, rat("90071992547409.93"), "90071992547409.93"},
		{money, `"decimal(18,2)"`, rat("0.10"), "0.10"},
		{money, `"decimal(18,2)"`, rat("-0.02"), "-0.02"},
		{wide, "text", rat("-1.5"), "-1.5000"},
		{wide, `"decimal(38,4)"`, rat("-1234567890123456789012345678901234.5678"), "-1234567890123456789012345678901234.5678"},
		{wide, "text", rat("922337203685477.5808"), "922337203685477.5808"},
		{logical("int", "date"), "date", at, "2025-03-01"},
		{logical("int", "date"), "timestamptz", -1, "1969-12-30 15:00:00+00"},
		{logical("int", "date"), "{type: date, format: epoch_ms}", at, "2025-03-01"},
		{logical("int", "time-millis"), "text", 3723500, "01:02:03.5"},
		{logical("long", "timestamp-millis"), "timestamptz", at, "2025-03-01 23:30:00.123+00"},
		{logical("long", "timestamp-millis"), "timestamptz", int64(-1), "1969-12-31 23:59:59.999+00"},
		{logical("long", "timestamp-millis"), "timestamptz", int64(math.MaxInt64), "bad: out of range for a timestamp"},
		{logical("long", "timestamp-millis"), "bigint", at, "1740871800123"},
		{logical("long", "timestamp-millis"), "date", at, "2025-03-02"},
		{logical("long", "timestamp-micros"), "timestamp", at, "2025-03-02 08:30:00.123456"},
		{logical("long", "timestamp-micros"), "text", at, "2025-03-02T08:30:00.123456+09:00"},
		{logical("long", "timestamp-micros"), "{type: timestamptz, format: epoch_ms}", at, "2025-03-01 23:30:00.123456+00"},
		{logical("long", "timestamp-nanos"), "timestamptz", at.Add(789), "2025-03-01 23:30:00.123457+00"},
		{logical("long", "local-timestamp-millis"), "timestamp", at, "2025-03-01 23:30:00.123"},
		{logical("long", "local-timestamp-micros"), "timestamptz", at, "2025-03-01 14:30:00.123456+00"},
		{logical("long", "local-timestamp-nanos"), "timestamp", at, "2025-03-01 23:30:00.123456"},
		{logical("long", "someone-elses"), "bigint", 5, "5"},
		{`{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}`, "text", [16]byte{0: 0xab, 15: 1}, "ab000000-0000-0000-0000-000000000001"},
		{`{"type":"array","items":["null","string","double"]}`, "text", []any{`"`, nil, math.NaN(), 1.5}, `["\"",null,"NaN",1.5]`},
		{avroRecord("In", "m", `{"type":"map","values":`+money+`}`, "d", logical("int", "date")), "text",
			fields{"m": fields{"{": rat("1")}, "d": at}, `{"m":{"{":1.00},"d":"2025-03-01"}`},
	} {
		// The field comes twice, so it is skipped as well as read.
		twin := strings.NewReplacer(`"name":"W"`, `"name":"W2"`, `"name":"E"`, `"name":"E2"`, `"name":"U"`, `"name":"U2"`, `"name":"In"`, `"name":"In2"`)
		text := avroRecord("R", "skipped", twin.Replace(c.avro), "v", c.avro)
		d := newRegistered(t, schema.Avro, "zone: Asia/Tokyo\ncolumns:\n  v: "+c.column, text)
		expect(t, d, encodeAvro(t, 0, text, fields{"skipped": c.value, "v": c.value}), c.want)
	}
}

func TestAvroEvolutionAndPaths(t *testing.T) {
	schemas := []string{
		avroRecord("shop.ref0", "os", `"string"`),
		avroRecord("Sale", "n", `"int"`, "gone", `"string"`),
		avroRecord("Sale", "Device", `["null",`+avroRecord("D", "os", `"string"`)+`]`, "N", `"long"`, "n", `"double"`),
		avroRecord("Sale", "tags", `{"type":"map","values":"string"}`),
		avroRecord("shop.Sale", "device", `"ref0"`),
		`["null",` + avroRecord("A", "n", `"int"`) + "," + avroRecord("B", "x", `"int"`, "n", `"int"`) + `]`,
		`"string"`,
		`{"type":`,
	}
	d := newRegistered(t, schema.Avro, `
columns: {n: bigint, os: {type: text, field: device.os}, device: text, app: {type: text, field: tags.k8s.app}}`, schemas...)
	expect(t, d,
		encodeAvro(t, 1, schemas[1], fields{"n": 1, "gone": "x"}), "1|NULL|NULL|NULL",
		encodeAvro(t, 2, schemas[2], fields{"Device": fields{"os": "ios"}, "N": 9, "n": 2.0}), `2|ios|{"os":"ios"}|NULL`,
		encodeAvro(t, 2, schemas[2], fields{"Device": nil, "N": 9, "n": 3.0}), "3|NULL|NULL|NULL",
		encodeAvro(t, 3, schemas[3], fields{"tags": fields{"K8s.app": "a", "k8s.app": "b", "K8S.APP": "c", "k8s": "d"}}), "NULL|NULL|NULL|b",
		frame(3, "\x01\x14\x0eK8S.app\x02z\x00"), "NULL|NULL|NULL|z", // a block with its size
		frame(4, "\x02x"), `NULL|x|{"os":"x"}|NULL`,
		frame(5, "\x04\x02\x08"), "4|NULL|NULL|NULL",
		frame(5, "\x06"), "bad: a union has no branch 3",
		frame(6, "\x00"), "bad: schema 6 cannot be used: it does not describe a record",
		frame(7, ""), "bad: schema 7 cannot be used",
		frame(8, ""), "bad: no such schema",
		frame(-1, ""), "bad: -1 is not a valid schema id",
		frame(1, "\x02\x00\x00\x00"), "bad: Avro schema 1: 2 bytes are left",
		frame(1, "\x02\x7e"), "bad: cut short",
		frame(1, "\x02\x01"), "bad: cut short",
		`{"n":1}`, "bad: does not start with a zero byte",
		"", "bad: does not start with a zero byte",
	)
}

func TestAvroIsBounded(t *testing.T) {
	empties := avroRecord("E0")
	for i := 1; i < 60; i++ {
		empties = avroRecord(fmt.Sprint("E", i), "a", empties, "b", fmt.Sprintf(`"E%d"`, i-1))
	}
	for _, columns := range []string{"columns: {v: text}", "columns: {other: text}"} {
		d := newRegistered(t, schema.Avro, columns,
			avroRecord("R", "v", `{"type":"array","items":"null"}`),
			avroRecord("R", "v", `["null","R"]`),
			avroRecord("R", "v", empties))
		expect(t, d,
			frame(0, string(binary.AppendVarint(nil, math.MaxInt64))+"\x00"), "bad: expands to far more",
			frame(1, strings.Repeat("\x02", 100_000)+"\x00"), "bad: nested deeper than the limit of 256",
			frame(2, ""), "bad: expands to far more")
	}
}

// Numbers mostly bypass the value parser, which must make no difference.
func TestAvroNumbersGiveWhatJSONDoes(t *testing.T) {
	text := avroRecord("R", "v", `["long","double",{"type":"bytes","logicalType":"decimal","precision":30,"scale":2}]`)
	random := rand.New(rand.NewPCG(3, 4))
	var asAvro, asJSON []string
	for range 1000 {
		n := random.Int64() >> random.IntN(64) * int64(1-2*random.IntN(2))
		x, cents := float64(n)/math.Pow10(random.IntN(5)), big.NewRat(n, 100)
		asAvro = append(asAvro, frame(0, "\x00"+string(binary.AppendVarint(nil, n))),
			encodeAvro(t, 0, text, fields{"v": fields{"double": x}}), encodeAvro(t, 0, text, fields{"v": cents}))
		for _, number := range []string{fmt.Sprint(n), strconv.FormatFloat(x, 'f', -1, 64), cents.FloatString(2)} {
			asJSON = append(asJSON, `{"v":`+number+`}`)
		}
	}
	for _, typ := range []string{"smallint", "bigint", "double precision", "decimal(9,2)", "decimal(18,2)", "decimal(38,2)", "decimal(18,0)", "text"} {
		columns := "columns:\n  v: " + typ
		want := outcomes(t, newTestDecoder(t, columns), asJSON...)
		for i, got := range outcomes(t, newRegistered(t, schema.Avro, columns, text), asAvro...) {
			if got != want[i] {
				t.Fatalf("%s as %s: got %s, want %s", asJSON[i], typ, got, want[i])
			}
		}
	}
}
