package model

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"livecube/cubing/calendar"
	"livecube/internal/fault"
)

// TestErrors compares the messages for bad files with testdata/errors, which
// the flag -rewrite updates. After "extend", the input follows eight valid
// lines, and a "columns:" at its top continues theirs.
func TestErrors(t *testing.T) {
	const start = "cube: t\ntime: ts\ncolumns:\n  ts: timestamptz\n  user: text\n  country: text\n  city: text\n  amount: decimal(18,2)\n"
	datadriven.RunTest(t, "testdata/errors", func(_ *testing.T, d *datadriven.TestData) string {
		file := d.Input
		if d.Cmd == "extend" {
			file = start + strings.TrimPrefix(file, "columns:\n")
		}
		_, err := Parse([]byte(file), calendar.UTC)
		if err == nil {
			return "accepted"
		}
		e := fault.From(err)
		return strings.TrimSpace(fmt.Sprintf("%s %s\n%s", e.Code, e.Message, e.Hint))
	})
}

// numbered repeats a format, with the numbers of this turn and the next.
func numbered(times int, format string) string {
	var text strings.Builder
	for i := range times {
		text.WriteString(strings.NewReplacer("$this", fmt.Sprint(i), "$next", fmt.Sprint(i+1)).Replace(format))
	}
	return text.String()
}

func TestLimits(t *testing.T) {
	const start = "cube: t\ncolumns:\n  c0: bigint\n"
	for _, c := range []struct{ file, want string }{
		{start + strings.Repeat("#", MaxFileBytes), "line 1: the file has 262174 bytes"},
		{start + "  " + strings.Repeat("n", 64) + ": text", "line 4: the name"},
		{start + "cuboids: " + strings.Repeat("[", 100_000), "line 4: values are nested"},
		{start + "cuboids:\n" + strings.Repeat("- ", 100_000), "line 5: values are nested"},
		{numbered(20_000, "k$this:\n"), "line 16385: the file has more than 16384 keys"},
		{"a: {" + strings.Repeat("a,", 100_000) + "}", "line 1: the file has more than 16384 keys"},
		{"a: " + strings.Repeat("&a ", 50_000) + "b", "line 1: the file has more than 256 anchors"},
		{"a: &a " + strings.Repeat("x", 100_000) + "\nb:\n" + strings.Repeat("- *a\n", 100), "line 12: the file has more than 1048576 bytes"},
		{"a0: &a0 [x, x]\n" + numbered(60, "a$next: &a$next [*a$this, *a$this]\n"), "once its aliases are expanded"},
		{start + numbered(MaxColumns, "  c$next: text\n"), "line 1003: the cube has 1001 columns"},
		{start + numbered(60, "  c$next: {sql: c$this * c$this}\n"), `line 16: column "c13" has more than 10000 terms`},
		{start + "  x: {type: text, field: " + strings.Repeat("a.", maxDepth) + "a}", "line 4: the field"},
		{start + "measures:\n" + numbered(MaxStates, "- max(c0 + $next)\n"), "line 516: the measures need more than 512 states"},
		{start + "cuboids:\n" + numbered(maxLattices+1, "- combinations: {}\n"), "line 69: the cube has more than 64 lattices"},
		{wideCube(200) + "cuboids: [{by: " + dimensions(upTo(200)...) + "}]", "line 3: a cuboid has 200 dimensions"},
		{wideLattice(MaxColumns, ""), "line 4: this lattice has 10,715,086,071,862,673,"},
	} {
		if _, err := Parse([]byte(c.file), calendar.UTC); !fault.Is(err, fault.LimitExceeded) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %.200v, want %s", err, c.want)
		}
	}
	for _, file := range []string{"cube: t\n# caf\xe9", "cube: t\n\x00"} {
		if _, err := Parse([]byte(file), calendar.UTC); err == nil || err.Error() != "line 2: the file is not UTF-8 text" {
			t.Errorf("got %v", err)
		}
	}
}
