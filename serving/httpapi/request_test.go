package httpapi

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"

	"livecube/internal/fault"
	"livecube/serving/api"
)

const fullRequest = ` {"sql": "SELECT '\u00e9\n'", "zone": "Asia/Tokyo", "consistency": "latest", "cache": false, "cuboids": null,
	"timeout_ms": 250, "params": [null, true, "x", 12345678901234567890.10, [ -1e3 , null], []]} `

func TestParseQuery(t *testing.T) {
	want := api.Query{
		SQL: "SELECT 'é\n'", Zone: "Asia/Tokyo", Consistency: api.Latest, Cache: new(false), TimeoutMS: 250,
		Params: []any{nil, true, "x", json.Number("12345678901234567890.10"), []any{json.Number("-1e3"), nil}, []any{}},
	}
	body := []byte(fullRequest)
	got, err := parseQuery(body)
	clear(body) // as the reply overwrites it
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v", got, err)
	}
}

// FuzzParseQuery holds what is accepted to the standard library's reading.
func FuzzParseQuery(f *testing.F) {
	f.Add([]byte(fullRequest))
	f.Add([]byte(`{"sql": "\ud83d\ude00 \ud83d", "timeout_ms": 0}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		got, err := parseQuery(body)
		if err != nil {
			if fault.From(err).Code == fault.Internal {
				t.Fatalf("error without a code: %v", err)
			}
			return
		}
		var want api.Query
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.UseNumber()
		if err := decoder.Decode(&want); err != nil || !json.Valid(body) || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %#v, want %#v, %v", got, want, err)
		}
	})
}
