package format

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"livecube/cubing/calendar"
	"livecube/cubing/model"
	"livecube/cubing/value"
	"livecube/cubing/vector"
)

func newTestDecoder(t testing.TB, definition string) Decoder {
	t.Helper()
	cube, err := model.Parse([]byte("cube: events\n"+definition), calendar.UTC)
	if err != nil {
		t.Fatal(err)
	}
	d, err := NewDecoder(JSON, cube)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func recordsOf(values ...string) []Record {
	records := make([]Record, len(values))
	for i, v := range values {
		records[i] = Record{Value: []byte(v), Offset: int64(i)}
	}
	return records
}

// outcomes shows each record as its values between bars, or as "bad: reason".
func outcomes(t testing.TB, d Decoder, values ...string) []string {
	t.Helper()
	rows, rejects := d.Decode(recordsOf(values...))
	for _, column := range rows.Cols {
		if !column.IsFlat() || column.Len != rows.Len || rows.Len+len(rejects) != len(values) {
			t.Fatalf("%d records gave %d rejects, %d rows and a column of %d", len(values), len(rejects), rows.Len, column.Len)
		}
	}
	var shown []string
	for row := 0; len(shown) < len(values); {
		if len(rejects) == 0 || rejects[0].Offset != int64(len(shown)) {
			shown, row = append(shown, showRow(rows, row)), row+1
			continue
		}
		if record := values[len(shown)]; string(rejects[0].Value) != record[:min(len(record), MaxRecordBytes)] {
			t.Fatalf("the reject of record %d has other bytes", len(shown))
		}
		shown, rejects = append(shown, "bad: "+rejects[0].Reason), rejects[1:]
	}
	return shown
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

// check takes pairs of a record and its outcome, of which a reject's may be cut
// short. They are decoded twice, as keys are recognised otherwise the second time.
func check(t *testing.T, definition string, pairs ...string) {
	t.Helper()
	var records, wants []string
	for pair := range slices.Chunk(pairs, 2) {
		records, wants = append(records, pair[0]), append(wants, pair[1])
	}
	d := newTestDecoder(t, definition)
	for range 2 {
		for i, got := range outcomes(t, d, records...) {
			if want := wants[i]; got != want && (!strings.HasPrefix(want, "bad: ") || !strings.HasPrefix(got, want)) {
				t.Errorf("%.200q\n got %s\nwant %s", records[i], got, want)
			}
		}
	}
}

func TestFieldsMatchExactlyElseIgnoringCase(t *testing.T) {
	check(t, "columns: {id: text, n: integer}",
		`{"id":"a","n":1}`, "a|1",
		` { "n" : 1 ,"id":	"a" } `+"\r\n", "a|1",
		`{}`, "NULL|NULL",
		`{"id":null,"other":{"id":"x","deep":[1,{"n":2}]}}`, "NULL|NULL",
		`{"ID":"a","N":1}`, "a|1",
		`{"ID":"a","id":"b"}`, "b|NULL",
		`{"id":"b","ID":"a"}`, "b|NULL",
		`{"id":null,"ID":"a"}`, "NULL|NULL",
		`{"Id":"a","ID":"b"}`, "b|NULL",
		`{"n":"lots","n":2,"id":"a","id":null}`, "NULL|2",
		`{"\u0069d":"a"}`, "a|NULL",
	)
	check(t, "columns: {lower: {type: text, field: id}, upper: {type: text, field: ID}}",
		`{"id":"a"}`, "a|NULL",
		`{"Id":"a"}`, "a|a",
	)
}

func TestNestedFields(t *testing.T) {
	check(t, `columns:
  os: {type: text, field: device.os}
  major: {type: integer, field: device.version.major}
  major_text: {type: text, field: device.version.major}
  version: {type: text, field: device.version}`,
		`{"device":{"os":"ios","version":{"major": 17}}}`, `ios|17|17|{"major": 17}`,
		`{"device.os":"ios","device":{"version.major":17}}`, "ios|17|17|NULL",
		`{"Device":{"os":"a"},"device":{"os":"b"},"DEVICE":{"OS":"c"}}`, "b|NULL|NULL|NULL",
		`{"device":"phone","os":"ios"}`, "NULL|NULL|NULL|NULL",
		`{"device":[{"os":"ios"}]}`, "NULL|NULL|NULL|NULL",
		`{"device":{"os":"a"},"device":{"version":3}}`, "NULL|NULL|NULL|3",
		`{"device":{"os":"a"},"device":null}`, "NULL|NULL|NULL|NULL",
	)
}

func TestValues(t *testing.T) {
	check(t, "columns: {v: text}",
		`{"v":""}`, "",
		`{"v":1.50e+3}`, "1.50e+3",
		`{"v":false}`, "false",
		`{"v":[1, {"a":"\u0000"}]}`, `[1, {"a":"\u0000"}]`,
		`{"v":"a\"b\\c\/\n\u00e9\ud83d\ude00 Köln \ufffd"}`, "a\"b\\c/\né😀 Köln \uFFFD",
		`{"v":"a\u0000"}`, `bad: column "v": text cannot hold the character \u0000`,
		`{"v":"a\uD83D"}`, `bad: column "v": \uD83D is half of a surrogate pair`,
		`{"v":"a","ignored":"\u0000\ud83d"}`, "a",
	)
	check(t, "columns: {n: bigint, small: smallint, ok: boolean, price: 'decimal(18,2)', x: double precision}",
		`{"n":9007199254740993,"ok":true,"price":90071992547409.93,"x":1e-3}`, "9007199254740993|NULL|t|90071992547409.93|0.001",
		`{"n":"12","ok":"false","price":"0.1","x":"2"}`, "12|NULL|f|0.10|2",
		`{"n":1e3,"small":12.0}`, "1000|12|NULL|NULL|NULL",
		`{"n":1.5}`, `bad: column "n": `,
		`{"n":"lots"}`, `bad: column "n": `,
		`{"n":[3,4]}`, `bad: column "n": `,
		`{"n":1,"small":40000}`, `bad: column "small": `,
		`{"price":1e17}`, `bad: column "price": `,
	)
}

func TestMalformedRecords(t *testing.T) {
	nested := func(depth int) string {
		return `{"x":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
	}
	sized := func(bytes int) string { return `{"x":"` + strings.Repeat("a", bytes-8) + `"}` }
	check(t, "columns: {v: text}",
		`{"v":"a"}`, "a",
		`{"v":"a`, "bad: invalid JSON at byte 7: unexpected end",
		`{"v":"a"} x`, "bad: invalid JSON at byte 11",
		`{"v":"a"}{"v":"b"}`, "bad: invalid JSON",
		`{"v":"a",}`, "bad: invalid JSON",
		`{"v":"a","x":01}`, "bad: invalid JSON",
		`{"v":"a","x":[1,]}`, "bad: invalid JSON",
		`{"v":"a","x":NaN}`, "bad: invalid JSON",
		`{"v":"a","x":"\q"}`, "bad: invalid JSON",
		"{\"v\":\"a\x00\"}", "bad: invalid JSON",
		"{\"v\":\"a\xff\"}", "bad: the record is not valid UTF-8",
		"{\"\xc3\":1}", "bad: the record is not valid UTF-8",
		"{\"x\":[\"\xed\xa0\x80\"]}", "bad: the record is not valid UTF-8",
		`[3,4]`, "bad: the record is not a JSON object",
		`"lots"`, "bad: the record is not a JSON object",
		` `, "bad: the record is empty",
		nested(MaxDepth), "NULL",
		nested(MaxDepth+1), "bad: the record is nested deeper than the limit of 256 levels",
		sized(MaxRecordBytes), "NULL",
		sized(MaxRecordBytes+1), "bad: the record is larger than the limit of 8 MiB",
		`{"v":"b"}`, "b",
	)
}

func TestEventTimes(t *testing.T) {
	check(t, "time: ts\nzone: Asia/Tokyo\ncolumns: {ts: timestamptz, born: {type: date, format: DD/MM/YYYY}}",
		`{"ts":"2025-02-19T21:20:00.5Z","born":"02/03/1850"}`, "2025-02-19 21:20:00.5+00|1850-03-02",
		`{"ts":"2025-02-19 09:00:00"}`, "2025-02-19 00:00:00+00|NULL",
		`{"ts":1740000000000}`, "2025-02-19 21:20:00+00|NULL",
		`{"ts":"1900-01-01T00:00:00Z"}`, "1900-01-01 00:00:00+00|NULL",
		`{"ts":"2200-12-31T23:59:59Z"}`, "2200-12-31 23:59:59+00|NULL",
		`{"ts":"1899-12-31T23:59:59Z"}`, `bad: column "ts": the event time`,
		`{"ts":"2201-01-01T00:00:00Z"}`, `bad: column "ts": the event time 2201-01-01 09:00:00+09 is outside the years 1900 to 2200`,
		`{"ts":"infinity"}`, `bad: column "ts": `,
		`{"ts":null}`, `bad: column "ts": the event time is missing`,
		`{}`, `bad: column "ts": the event time is missing`,
	)
	check(t, "time: ts\ncolumns: {ts: {type: timestamptz, format: epoch_seconds}}",
		`{"ts":1740000000}`, "2025-02-19 21:20:00+00",
		`{"ts":1740000000.5}`, "2025-02-19 21:20:00.5+00",
		`{"ts":1740000000000}`, `bad: column "ts": `,
		`{"ts":1740000000000000000}`, `bad: column "ts": `,
	)
	check(t, "time: day\ncolumns: {day: date}",
		`{"day":"2025-02-19"}`, "2025-02-19",
		`{"day":"2201-01-01"}`, `bad: column "day": the event time`,
	)
}

func TestAFailingComputedColumnRejectsOnlyItsRows(t *testing.T) {
	const definition = "columns: {share: {sql: 100 / n}, n: integer, label: {sql: \"'n' || n\"}, one: {sql: '1'}}"
	for _, failEvery := range []int{1, 2, 700, 5000} {
		var pairs []string
		for i := 1; i <= 3000; i++ {
			switch {
			case i%failEvery == 0:
				pairs = append(pairs, `{"n":0}`, `bad: column "share": division by zero`)
			case i%11 == 0:
				pairs = append(pairs, `{"n":"x"}`, `bad: column "n": `)
			case i%13 == 0:
				pairs = append(pairs, `{}`, "NULL|NULL|NULL|1")
			default:
				pairs = append(pairs, fmt.Sprintf(`{"n":%d}`, i), fmt.Sprintf("%d|%d|n%d|1", 100/i, i, i))
			}
		}
		check(t, definition, pairs...)
	}
}

func TestAWideDecimalDoesNotOutliveItsBatch(t *testing.T) {
	d := newTestDecoder(t, "columns: {v: 'decimal(38,2)'}")
	got := outcomes(t, d, `{"v":1}`, `{"v":"x"}`, `{"v":1e30}`, `{}`)
	if got[0] != "1.00" || got[2] != "1"+strings.Repeat("0", 30)+".00" || got[3] != "NULL" {
		t.Errorf("got %q", got)
	}
	rows, _ := d.Decode(recordsOf(`{"v":2}`))
	if v := rows.Cols[0]; v.Wide != nil || v.Nulls != nil || showRow(rows, 0) != "2.00" {
		t.Errorf("got %+v", v)
	}
}

func TestAReasonStaysShort(t *testing.T) {
	got := outcomes(t, newTestDecoder(t, "columns: {n: integer}"), `{"n":"`+strings.Repeat("é", 5000)+`"}`)[0]
	if len(got) > 2*maxReasonBytes || !strings.HasPrefix(got, `bad: column "n"`) || strings.ToValidUTF8(got, "?") != got {
		t.Errorf("got %s", got)
	}
}

func TestEverChangingKeysCostBoundedMemory(t *testing.T) {
	d := newTestDecoder(t, "columns: {v: text}")
	var records []string
	for i := range 30_000 {
		records = append(records, fmt.Sprintf(`{"key%d":1,"v":"%d"}`, i, i))
	}
	for i, got := range outcomes(t, d, records...) {
		if got != fmt.Sprint(i) {
			t.Fatalf("record %d gave %s", i, got)
		}
	}
	if kept := len(d.(*jsonDecoder).keys.root.members); kept > maxLearnedBytes/memberBytes+1 {
		t.Errorf("%d keys are remembered", kept)
	}
}
