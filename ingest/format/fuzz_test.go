package format

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

var fuzzPaths = []string{"a", "a_rather_long_field_name", "d", "d.os", "d.v.n"}

const fuzzCube = `columns:
  c0: {type: text, field: a}
  c1: {type: text, field: a_rather_long_field_name}
  c2: {type: text, field: d}
  c3: {type: text, field: d.os}
  c4: {type: text, field: d.v.n}`

var fuzzSeeds = []string{
	`{"a":"plain text, longer than a word","a_rather_long_field_name":-12.5e+3,"d":{"os":"ios","v":{"n":1}}}`,
	`{"a": null, "A": true, "x": [1, {"y": "\u00e9\n"}, []], "d.os": "Köln \ud83d\ude00", "D": {"V.n": false}}`,
	`{"d":{"os":1,"v":{"n":2},"v":{}},"a_rather_long_field_nam":0,"d":{"OS":"\"\\"},"a":{}}`,
	"{\n  \"a\": [],\n  \"d\": {\n    \"os\": \"\"\n  }\n}",
}

// reference applies the rules to what encoding/json reads.
type reference struct {
	cells map[string]string
	exact map[string]bool
}

func (r reference) read(prefix string, object []byte) {
	var keys []string
	var values []json.RawMessage
	last := map[string]int{}
	d := json.NewDecoder(bytes.NewReader(object))
	for d.Token(); d.More(); { //nolint:errcheck // the object is valid
		key, _ := d.Token()
		var raw json.RawMessage
		_ = d.Decode(&raw)
		last[key.(string)] = len(keys)
		keys, values = append(keys, key.(string)), append(values, raw)
	}
	for i, key := range keys {
		if last[key] != i {
			continue
		}
		text := string(values[i])
		switch text[0] {
		case '{':
			r.read(prefix+key+".", values[i])
		case '"':
			_ = json.Unmarshal(values[i], &text)
		case 'n':
			text = "NULL"
		}
		for _, path := range fuzzPaths {
			if exact := prefix+key == path; exact || strings.ToLower(prefix+key) == path && !r.exact[path] {
				r.cells[path], r.exact[path] = text, exact
			}
		}
	}
}

// unstorable finds the escapes that encoding/json takes and a column may not.
var unstorable = regexp.MustCompile(`\\u(0000|[dD][89a-fA-F])`)

func compareWithEncodingJSON(t *testing.T, d Decoder, record string) {
	got := outcomes(t, d, record)[0]
	_, rejects := d.Decode(recordsOf(record))
	trimmed := strings.TrimLeft(record, " \t\r\n")
	valid := json.Valid([]byte(record))
	switch {
	case strings.Count(record, "{")+strings.Count(record, "[") > MaxDepth:
		return
	case valid && JSONLength([]byte(trimmed), true) != len(strings.TrimRight(trimmed, " \t\r\n")):
		t.Fatalf("%q has the length %d", record, JSONLength([]byte(trimmed), true))
	case !valid || !utf8.ValidString(record) || trimmed[0] != '{':
		if len(rejects) == 0 {
			t.Fatalf("%q was accepted as %s", record, got)
		}
		return
	case strings.HasPrefix(got, "bad: column") && unstorable.MatchString(record):
		return
	}
	r := reference{cells: map[string]string{}, exact: map[string]bool{}}
	for _, path := range fuzzPaths {
		r.cells[path] = "NULL"
	}
	r.read("", []byte(record))
	var want []string
	for _, path := range fuzzPaths {
		want = append(want, r.cells[path])
	}
	if got != strings.Join(want, "|") || len(rejects) > 0 {
		t.Fatalf("%q\n got %s\nwant %s", record, got, strings.Join(want, "|"))
	}
}

// FuzzJSON decodes a record after another, from which keys are predicted.
func FuzzJSON(f *testing.F) {
	for i, seed := range fuzzSeeds {
		f.Add(seed, fuzzSeeds[(i+1)%len(fuzzSeeds)])
	}
	d := newTestDecoder(f, fuzzCube).(*jsonDecoder)
	f.Fuzz(func(t *testing.T, first, second string) {
		d.keys = newKeyIndex(d.rows.fields)
		compareWithEncodingJSON(t, d, first)
		compareWithEncodingJSON(t, d, second)
	})
}

func TestMutatedRecordsAgreeWithEncodingJSON(t *testing.T) {
	const alphabet = "{}[]\",:\\ \n\x00\x1f!#\x7f\x80\xc3\xa9-+.eE019adDuvn"
	random := rand.New(rand.NewPCG(1, 2))
	d := newTestDecoder(t, fuzzCube)
	for range 40_000 {
		record := fuzzSeeds[random.IntN(len(fuzzSeeds))]
		for range random.IntN(3) {
			at, other := random.IntN(len(record)), fuzzSeeds[random.IntN(len(fuzzSeeds))]
			switch letter := alphabet[random.IntN(len(alphabet)):][:1]; random.IntN(3) {
			case 0:
				record = record[:at] + letter + record[at:]
			case 1:
				record = record[:at] + letter + record[at+1:]
			default:
				record = record[:at] + other[random.IntN(len(other)):]
			}
		}
		compareWithEncodingJSON(t, d, record)
	}
}

func TestJSONLengthAsksForMoreOfEveryPrefix(t *testing.T) {
	for _, seed := range fuzzSeeds {
		for n := 1; n < len(seed); n++ {
			if more, last := JSONLength([]byte(seed[:n]), false), JSONLength([]byte(seed[:n]), true); more != -1 || last != 0 {
				t.Fatalf("%q gave %d, and %d at the end of the input", seed[:n], more, last)
			}
		}
	}
}
