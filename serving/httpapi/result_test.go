package httpapi_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/cockroachdb/apd/v3"

	"livecube/cubing/idset"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/serving/api"
	"livecube/serving/client"
	"livecube/serving/httpapi"
)

func decimals(t testing.TB, typ vector.Type, texts ...string) *vector.Vector {
	v := vector.New(typ, len(texts))
	for _, text := range texts {
		d, _, err := apd.NewFromString(text)
		must(t, err)
		v.AppendDecimal(d)
	}
	return v
}

func TestJSONResult(t *testing.T) {
	names := vector.OfText("a\"b")
	names.AppendNull()
	url := serveScripted(t, returning(
		vector.OfInts(vector.Int8.Type(), math.MaxInt64, -1),
		vector.Coded(names, []uint32{1, 0}),
		vector.Const(vector.OfInts(vector.Timestamptz.Type(), 0), 2),
	))
	r := call(t, url, "POST /v1/query", anyQuery)
	want := `{"columns":[{"name":"a","type":"bigint"},{"name":"b","type":"text"},{"name":"c","type":"timestamptz"}],
"rows":[[9223372036854775807,null,"1970-01-01T05:30:00+05:30"],[-1,"a\"b","1970-01-01T05:30:00+05:30"]],
"stats":{"query_id":"q1","elapsed_ms":0,"cuboids":[],"cells":0,"detail_rows":0,"cached":false}}
`
	if r.body != want || r.header.Get("Content-Length") != fmt.Sprint(len(want)) {
		t.Errorf("got %v\n%s", r.header, r.body)
	}
}

func TestCSVResult(t *testing.T) {
	texts := vector.OfText("plain", "", `a,"b"`, "two\nlines", `\.`)
	texts.AppendNull()
	r := call(t, serveScripted(t, returning(texts)), "POST /v1/query", anyQuery, "Accept: text/csv")
	if want := "a\nplain\n\"\"\n\"a,\"\"b\"\"\"\n\"two\nlines\"\n\"\\.\"\n\n"; r.body != want {
		t.Errorf("got %q, want %q", r.body, want)
	}
	if !strings.Contains(r.header.Get(api.StatsHeader), `"query_id":"q1"`) {
		t.Errorf("no stats in %v", r.header)
	}
}

func TestArrowTypesAreExact(t *testing.T) {
	floats, spans := vector.New(vector.Float8.Type(), 1), vector.New(vector.Interval.Type(), 1)
	floats.AppendFloat(0.1)
	spans.AppendSpan(vector.Span{Months: 1, Days: -2, Micros: 3})
	list := vector.New(vector.Type{Kind: vector.Array, Elem: vector.Int4}, 1)
	list.Elems.AppendInt(7)
	list.Elems.AppendNull()
	list.EndArray()
	set := vector.New(vector.Type{Kind: vector.Bitmap, Elem: vector.Text}, 1)
	set.Elems = vector.Null(vector.Text.Type())
	set.Elems.AppendAll(vector.OfText("ann", "bob", "cy"))
	set.AppendSet(idset.Set{Run: []uint32{0, 1, 3}})

	for _, c := range []struct {
		column      *vector.Vector
		typ, values string
	}{
		{vector.OfInts(vector.Bool.Type(), 1, 0), "bool", "true false"},
		{vector.OfInts(vector.Int2.Type(), -32768), "int16", "-32768"},
		{vector.OfInts(vector.Int4.Type(), math.MaxInt32), "int32", "2147483647"},
		{vector.OfInts(vector.Int8.Type(), math.MinInt64), "int64", "-9223372036854775808"},
		{floats, "float64", "0.1"},
		{vector.OfText("é", ""), "utf8", "é "},
		{vector.OfInts(vector.Decimal(18, 2), -1050), "decimal(18, 2)", "-1050"},
		{decimals(t, vector.Decimal(38, 2), "-123456789012345678901234567890123456.78", "1.5"),
			"decimal(38, 2)", "-12345678901234567890123456789012345678 150"},
		{decimals(t, vector.Numeric.Type(), "1.50", "0.333333333333333333333333333333333333333333", "NaN"),
			"utf8", "1.50 0.333333333333333333333333333333333333333333 NaN"},
		{vector.OfInts(vector.Date.Type(), -1), "date32", "1969-12-31"},
		{vector.OfInts(vector.Timestamp.Type(), 1), "timestamp[us]", "1"},
		{vector.OfInts(vector.Timestamptz.Type(), -1), "timestamp[us, tz=Asia/Kolkata]", "-1"},
		{spans, "month_day_nano_interval", `{"months":1,"days":-2,"nanoseconds":3000}`},
		{list, "list<item: int32, nullable>", "[7,null]"},
		{set, "list<item: utf8, nullable>", `["ann","cy"]`},
	} {
		c.column.AppendNull()
		r := call(t, serveScripted(t, returning(c.column)), "POST /v1/query", anyQuery, "Accept: "+api.MediaArrow)
		reader, err := ipc.NewReader(strings.NewReader(r.body))
		if err != nil || !reader.Next() {
			t.Fatalf("%s: %v: %.200q", c.typ, err, r.body)
		}
		field, values := reader.Schema().Field(0), arrowValues(reader.RecordBatch().Column(0))
		sqlType, _ := field.Metadata.GetValue("livecube.type")
		if fmt.Sprint(field.Type) != c.typ || sqlType != c.column.Type.String() || values != c.values+" (null)" {
			t.Errorf("got %s (%s) %s, want %s %s", field.Type, sqlType, values, c.typ, c.values)
		}
	}
}

// arrowValues shows decimals and timestamps as the integers that hold them.
func arrowValues(column arrow.Array) string {
	var values []string
	for i := range column.Len() {
		text := column.ValueStr(i)
		if typed, ok := column.(*array.Decimal128); ok && column.IsValid(i) {
			text = typed.Value(i).BigInt().String()
		}
		if typed, ok := column.(*array.Timestamp); ok && column.IsValid(i) {
			text = fmt.Sprint(typed.Value(i))
		}
		values = append(values, text)
	}
	return strings.Join(values, " ")
}

func TestArrowRefusesWhatItCannotHold(t *testing.T) {
	spans := vector.New(vector.Interval.Type(), 1)
	spans.AppendSpan(vector.Span{Micros: math.MaxInt64})
	for _, column := range []*vector.Vector{spans, decimals(t, vector.Decimal(10, 2), "NaN")} {
		call(t, serveScripted(t, returning(column)), "POST /v1/query", anyQuery, "Accept: "+api.MediaArrow).
			wantError(t, 400, fault.NumericOutOfRange, "cast the column to text")
	}
}

func TestAcceptSelectsTheFormat(t *testing.T) {
	url := serveScripted(t, returning(one))
	for accept, want := range map[string]string{
		"*/*":                                   api.MediaJSON,
		"text/html, */*;q=0.8":                  api.MediaJSON,
		"TEXT/CSV; charset=utf-8":               api.MediaCSV,
		"*/*, text/csv":                         api.MediaCSV,
		"application/json, text/csv":            api.MediaJSON,
		"application/json;q=0.5, text/csv":      api.MediaCSV,
		api.MediaParquet + "," + api.MediaArrow: api.MediaArrow,
	} {
		if got := call(t, url, "POST /v1/query", anyQuery, "Accept: "+accept).header.Get("Content-Type"); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s", accept, got)
		}
	}
	for accept, words := range map[string]string{
		api.MediaParquet: "Parquet is not supported yet", "text/html": "no result format", "text/csv;q=0": "no result format",
	} {
		call(t, url, "POST /v1/query", anyQuery, "Accept: "+accept).wantError(t, 406, fault.NotSupported, words)
	}
}

// countRows has an independent reader of each format.
var countRows = map[string]func(data []byte) (int, error){
	api.MediaJSON: func(data []byte) (int, error) {
		var result client.Result
		err := json.Unmarshal(data, &result)
		return len(result.Rows), err
	},
	api.MediaCSV: func(data []byte) (int, error) {
		records, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
		return len(records) - 1, err
	},
	api.MediaArrow: func(data []byte) (rows int, err error) {
		reader, err := ipc.NewReader(bytes.NewReader(data))
		if err != nil {
			return 0, err
		}
		for reader.Next() {
			rows += int(reader.RecordBatch().NumRows())
		}
		return rows, reader.Err()
	},
}

const largeRows = 40 * 1000

// large returns about 4 MB of rows, and then ends as the SQL says.
func large(_ context.Context, q api.Query, w api.ResultWriter) (api.Stats, error) {
	if err := writeColumns(w, 40, vector.Const(vector.OfText(strings.Repeat("x", 100)), 1000)); err != nil {
		return api.Stats{}, err
	}
	switch q.SQL {
	case "fail":
		return api.Stats{}, fault.New(fault.DivisionByZero, "division by zero")
	case "panic":
		panic("as asked")
	}
	behind := make([]api.Behind, 200) // more than a trailer holds by default
	return api.Stats{QueryID: "q1", Behind: behind}, nil
}

func TestLargeResultsStream(t *testing.T) {
	server := client.New(serveScripted(t, large))
	for media, count := range countRows {
		var out bytes.Buffer
		stats, err := server.Stream(t.Context(), api.Query{SQL: "succeed"}, media, &out)
		must(t, err)
		if rows, err := count(out.Bytes()); err != nil || rows != largeRows || len(stats.Behind) != 200 {
			t.Errorf("%s: %d rows, %d behind, %v", media, rows, len(stats.Behind), err)
		}
	}
}

func TestFailureWhileStreamingCannotPassForAResult(t *testing.T) {
	url := serveScripted(t, large)
	server := client.New(url)
	for sql, code := range map[string]fault.Code{"fail": fault.DivisionByZero, "panic": fault.Internal} {
		if result, err := server.Query(t.Context(), api.Query{SQL: sql}); result != nil || !fault.Is(err, code) {
			t.Errorf("%s: got %v", sql, err)
		}
		for media, count := range countRows {
			var out bytes.Buffer
			if _, err := server.Stream(t.Context(), api.Query{SQL: sql}, media, &out); !fault.Is(err, code) {
				t.Errorf("%s, %s: got %v", sql, media, err)
			}
			if rows, err := count(out.Bytes()); err == nil {
				t.Errorf("%s, %s: what was sent reads as %d rows", sql, media, rows)
			}
		}
	}
	response, err := http.Post(url+"/v1/query", api.MediaJSON, strings.NewReader(`{"sql": "fail"}`))
	must(t, err)
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err == nil {
		t.Error("a plain HTTP client saw a clean end")
	}
}

func TestHTTP10IsNotStreamedTo(t *testing.T) {
	request := httptest.NewRequest(http.MethodPost, "http://localhost/v1/query", strings.NewReader(anyQuery))
	request.ProtoMinor = 0
	response := httptest.NewRecorder()
	httpapi.New(scripted{query: large}, httpapi.Options{}).ServeHTTP(response, request)
	reply{response.Code, response.Header(), response.Body.String()}.wantError(t, 505, fault.NotSupported, "HTTP/1.1")
}
