package main

import (
	"strings"
	"testing"
	"time"

	"livecube/serving/api"
)

func TestExcerptPutsTheCaretUnderThePosition(t *testing.T) {
	long := strings.Repeat("x", 100)
	for _, c := range []struct {
		sql      string
		position int
		want     string
	}{
		{"nope", 1, "LINE 1: nope\n        ^\n"},
		{"SELECT 1,\r\n\tb\r\nFROM t", 13, "LINE 2:  b\n         ^\n"},
		{"'日本' é b", 8, "LINE 1: '日本' é b\n                 ^\n"},
		{"'\x1b' b", 5, "LINE 1: '\\x1b' b\n               ^\n"},
		{"a +", 4, "LINE 1: a +\n           ^\n"},
		{"a +", 99, "LINE 1: a +\n           ^\n"},
		{long + "!" + long, 101, "LINE 1: ..." + long[:35] + "!" + long[:34] + "...\n" + strings.Repeat(" ", 46) + "^\n"},
	} {
		if got := excerpt(c.sql, c.position); got != c.want {
			t.Errorf("got\n%swant\n%s", got, c.want)
		}
	}
}

func TestPrintableEscapesOnlyControls(t *testing.T) {
	got := printable("\x1b[2J\r\n\t\x7f\u009b\u202e é 日本 \\ ' 👩‍💻")
	if want := `\x1b[2J\r\n\t\x7f\u009b\u202e é 日本 \ ' 👩‍💻`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestStatusShowsLagAndProblems(t *testing.T) {
	now := time.Now()
	var out strings.Builder
	printStatus(&out, api.Status{
		Nodes: []api.Node{{ID: "n1", Role: "leader", Version: "v1", Started: now.Add(-time.Hour), Ready: true, MemoryUsed: 5 << 20, MemoryLimit: 4 << 30}},
		Tables: []api.Table{{
			Name: "t", Kind: "cube", Rows: 12000, Rejects: 3, Cuboids: []string{"day()"},
			Layers: []api.Layer{{Name: "head", Segments: 1, Rows: 2000, Bytes: 1024}, {Name: "sealed", Segments: 2, Rows: 10000, Bytes: 2048}},
			Partitions: []api.Partition{
				{Topic: "in", Partition: 0, State: "reading", Offset: 9000, Lag: 1, Accepted: 8997, Rejected: 3},
				{Topic: "in", Partition: 1, State: "stopped", Offset: 3003, Lag: 1500, Accepted: 3003},
			},
			Problems: []api.Problem{{Message: "partition 1 lost records", Hint: "accept the loss"}},
		}},
	}, now)
	want := ` node | role   | ready | version |     up |             memory
------+--------+-------+---------+--------+--------------------
 n1   | leader | true  | v1      | 1h0m0s | 5.0 MiB of 4.0 GiB

 table | kind |   rows | rejects |   lag | cuboids |    size
-------+------+--------+---------+-------+---------+---------
 t     | cube | 12,000 |       3 | 1,501 |       1 | 3.0 KiB

 table | layer  | segments |   rows |    size
-------+--------+----------+--------+---------
 t     | head   |        1 |  2,000 | 1.0 KiB
 t     | sealed |        2 | 10,000 | 2.0 KiB

 table | topic | partition | state   | offset |   lag | accepted | rejected
-------+-------+-----------+---------+--------+-------+----------+----------
 t     | in    |         0 | reading |   9000 |     1 |    8,997 |        3
 t     | in    |         1 | stopped |   3003 | 1,500 |    3,003 |        0

problem: t: partition 1 lost records
hint: accept the loss
`
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}
