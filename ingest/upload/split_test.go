package upload

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"livecube/ingest/format"
)

// cutInPieces offers text to a splitter a few bytes at a time, and returns each
// record as "line:text", and then any error.
func cutInPieces(text string, piece int) []string {
	var found []string
	split := splitter{line: 1}
	for rest := []byte(nil); ; {
		n := min(piece, len(text))
		rest, text = append(slices.Clone(rest), text[:n]...), text[n:]
		records, left, err := split.cut(nil, rest, text == "")
		for _, r := range records {
			found = append(found, fmt.Sprintf("%d:%s", r.Offset, r.Value))
		}
		if err != nil {
			return append(found, err.Error())
		}
		if rest = left; text == "" && len(rest) == 0 {
			return found
		}
	}
}

var splitCases = []struct {
	name, text string
	want       []string
}{
	{"empty", " \n\n", nil},
	{"lines", "{\"a\":1}\n{\"a\":2}\n", []string{`1:{"a":1}`, `2:{"a":2}`}},
	{
		"as editors save them", "\uFEFF{\"a\":1}\r\n\r\n  {\"a\":2} \r\n\uFEFF{\"a\":3}\r\n{\"a\":4}",
		[]string{`1:{"a":1}`, `3:{"a":2}`, `4:{"a":3}`, `5:{"a":4}`},
	},
	{"bad lines", "[3,4]\nlots\n{\"a\":1} x\n{}\n", []string{"1:[3,4]", "2:lots", `3:{"a":1} x`, "4:{}"}},
	{
		"lines cut short", "{\"a\":\n{\"a\":2}\n{\"a\":[\n{\"a\":4}\n{\"a\":\"x\n{\"a\":6}\n{\"a\":\n{\"a\":8}",
		[]string{`1:{"a":`, `2:{"a":2}`, `3:{"a":[`, `4:{"a":4}`, `5:{"a":"x`, `6:{"a":6}`, `7:{"a":`, `8:{"a":8}`},
	},
	{"a line inside another", "{\"a\":1,\n{\"a\":2}\n\"b\":1}\n", []string{`1:{"a":1,`, `2:{"a":2}`, `3:"b":1}`}},
	{
		"objects over lines", "{\n  \"a\": [\n    {\"b\": 1}\n  ]\n}\n\n{\n\"a\":\n{\"b\":2}\n}\n{}",
		[]string{"1:{\n  \"a\": [\n    {\"b\": 1}\n  ]\n}", "7:{\n\"a\":\n{\"b\":2}\n}", "11:{}"},
	},
	{
		"a broken object keeps what is nested in it", "{\n  \"a\" [\n\n    {\"b\": 1}\n  ]\n}\n{\n  \"a\": 2\n}\n",
		[]string{"1:{\n  \"a\" [\n\n    {\"b\": 1}\n  ]\n}", "7:{\n  \"a\": 2\n}"},
	},
	{"array", "\uFEFF [{\"a\":\"]\"},{}, 12 ,\n {\n\"a\":2}\n]\n", []string{`1:{"a":"]"}`, "1:{}", "1:12", "2:{\n\"a\":2}"}},
	{"empty array", "[\n]\n", nil},
	{"open array", "[{},\n{}", []string{"1:{}", "2:{}", "line 2: the array is not closed"}},
	{"two arrays", "[{}]\n[{}]", []string{"1:{}", "line 2: there is more text after the end of the array"}},
	{"no comma", "[{}\n{}]", []string{"1:{}", "line 2: an element of the array is followed by neither a comma nor a bracket"}},
	{
		"broken element", "[{},\n{\"a\":\n,{}]",
		[]string{"1:{}", "line 2: the element of the array that starts here is not valid JSON, or is nested too deeply"},
	},
}

func TestSplitting(t *testing.T) {
	for _, c := range splitCases {
		for piece := 1; piece <= len(c.text); piece++ {
			if got := cutInPieces(c.text, piece); !slices.Equal(got, c.want) {
				t.Fatalf("%s, in pieces of %d:\n got %q\nwant %q", c.name, piece, got, c.want)
			}
		}
	}
}

func TestSplittingPastTheRecordLimit(t *testing.T) {
	long := strings.Repeat("a", format.MaxRecordBytes+3<<20)
	got := cutInPieces("{}\n{\"a\":\""+long+"\"}\n{}\n", 1<<20)
	if len(got) != 3 || len(got[1]) <= format.MaxRecordBytes || len(got[1]) > len(long) || got[2] != "3:{}" {
		t.Errorf("a long line gave %.20q", got)
	}
	for _, text := range []string{"\n{\n\"a\":\"" + long + "\"\n}", "[\n{\"a\":\"" + long + "\"}]"} {
		if got := cutInPieces(text, 1<<20); len(got) != 1 || !strings.HasPrefix(got[0], "line 2: the record that starts here is larger") {
			t.Errorf("%.9q gave %.80q", text, got)
		}
	}
}

// FuzzSplitter checks that records do not depend on where reads end.
func FuzzSplitter(f *testing.F) {
	for i, c := range splitCases {
		f.Add(c.text, uint8(i))
	}
	f.Fuzz(func(t *testing.T, text string, piece uint8) { compareWithWhole(t, text, int(piece)+1) })
}

func compareWithWhole(t *testing.T, text string, piece int) {
	if got, want := cutInPieces(text, piece), cutInPieces(text, len(text)); !slices.Equal(got, want) {
		t.Fatalf("%q\nin pieces of %d: %q\nwhole: %q", text, piece, got, want)
	}
}

func TestRandomTextSplitsAlikeInAnyPieces(t *testing.T) {
	tokens := []string{"{", "}", "[", "]", ",", `"a":`, `"`, "1", "nul", "l", "{}", "\n", "\n", "\r\n", " ", "\uFEFF"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		var text strings.Builder
		for range random.IntN(14) {
			text.WriteString(tokens[random.IntN(len(tokens))])
		}
		compareWithWhole(t, text.String(), 1+random.IntN(4))
	}
}
