package model

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"livecube/configs"
	"livecube/cubing/calendar"
	"livecube/cubing/vector"
)

func mustParse(t *testing.T, file string) *Cube {
	t.Helper()
	cube, err := Parse([]byte(file), calendar.UTC)
	if err != nil {
		t.Fatalf("%v, in:\n%.2000s", err, file)
	}
	return cube
}

func example(t testing.TB, name string) string {
	t.Helper()
	file, err := fs.ReadFile(configs.FS, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(file)
}

func wantList(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

func stateNames(c *Cube) (names []string) {
	for _, state := range c.States {
		names = append(names, fmt.Sprint(state.ID, " ", state.Name))
	}
	return names
}

func TestClicks(t *testing.T) {
	c := mustParse(t, example(t, "clicks.yaml"))
	if c.Name != "clicks" || c.Time != 0 || c.Source.Topics[0] != "clicks" || c.Columns[1].Dictionary != "clicks.user_id" {
		t.Errorf("got %+v", c)
	}
	wantList(t, c.Source.Brokers, "localhost:9092")
	wantList(t, stateNames(c), "29 count(*)", "30 sum(amount)", "31 count(amount)", "32 count(DISTINCT user_id)")
	wantList(t, c.shapeNames(), "day()", "day(category, page)", "day(country)", "day(country, city)", "day(event)",
		"day(event, campaign)", "day(platform, channel, app_version)", "hour(event, platform, country)", "minute(event)")
}

func TestOrders(t *testing.T) {
	c := mustParse(t, example(t, "orders.yaml"))
	var got []string
	for _, name := range []string{"order_id", "paid_at", "customer_id", "born", "weight_kg", "net", "size"} {
		i, _ := c.Column(name)
		column := c.Columns[i]
		got = append(got, fmt.Sprintf("%d %s %q %q %q %v", column.ID, column.Type, column.Path, column.Format, column.Dictionary, column.Computed.Columns()))
	}
	wantList(t, got,
		`16 bigint ["id"] "" "" []`,
		`18 timestamptz ["paid_ms"] "epoch_ms" "" []`,
		`21 bigint ["customer" "id"] "" "customers" []`,
		`22 date ["customer" "born"] "DD/MM/YYYY" "" []`,
		`31 double precision ["weight.kg"] "" "" []`,
		`32 numeric(12,2) [] "" "" [13 14]`,
		`33 text [] "" "" [13 14]`)
	if c.Zone.Name() != "Europe/Berlin" || len(c.Cuboids) != 13 || c.ShapeName(c.Cuboids[2]) != "all(born)" {
		t.Errorf("got zone %s and the cuboids %q", c.Zone.Name(), c.shapeNames())
	}
}

// examples returns the files in configs and the YAML in the reference.
func examples(t testing.TB) (files []string) {
	t.Helper()
	names, _ := fs.Glob(configs.FS, "*.yaml")
	for _, name := range names {
		files = append(files, example(t, name))
	}
	reference, err := os.ReadFile("../../docs/cubes.md")
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(reference), -1)
	if len(names) == 0 || len(blocks) == 0 {
		t.Fatalf("found no examples (%v)", err)
	}
	for _, block := range blocks {
		files = append(files, block[1])
	}
	return files
}

func TestEveryExampleParsesHoweverItIsSaved(t *testing.T) {
	for _, file := range examples(t) {
		windows := "\uFEFF" + strings.ReplaceAll(file, "\n", "\r\n")
		if c := mustParse(t, file); !c.Equal(mustParse(t, windows)) || !c.Equal(mustParse(t, "%YAML 1.2\n---\n"+file+"...\n")) {
			t.Errorf("cube %s depends on how its file is saved", c.Name)
		}
	}
}

func TestNamesKeepTheirCase(t *testing.T) {
	c := mustParse(t, `
cube: t
columns: {cityName: text, 007: text, true: integer, with space: text}
measures: [count(distinct cityname), 'max(t."with space")', 'min("true")']
cuboids: [{by: [007, CITYNAME]}]`)
	wantList(t, c.shapeNames(), "all(cityName, 007)")
	if i, ok := c.Column("CityName"); !ok || c.Columns[i].Dictionary != "t.cityName" || c.ColumnByID(c.Columns[i].ID) != i {
		t.Errorf("got %+v", c.Columns)
	}
	if _, ok := c.Column("city"); ok || c.ColumnByID(c.States[0].ID) != -1 {
		t.Error("found a column that does not exist")
	}
}

func TestStatesAreKeptOnce(t *testing.T) {
	c := mustParse(t, `
cube: t
columns: {a: integer, b: boolean}
measures:
  - avg(a)
  - SUM( a )
  - count(a)
  - count(1)
  - sum(a) filter (where b)
  - sum(case when b then a end)`)
	wantList(t, stateNames(c), "18 count(*)", "19 sum(a)", "20 count(a)", "21 sum(a) FILTER (WHERE b)", "22 count(a) FILTER (WHERE b)")
}

func TestCastsInsideBrackets(t *testing.T) {
	block := mustParse(t, "cube: t\ncolumns:\n  a: text\nmeasures:\n  - max(a::int::bigint + 1)")
	if flow := mustParse(t, "{cube: t, columns: {a: text}, measures: [max(a::int::bigint + 1)]}"); !flow.Equal(block) {
		t.Errorf("got %q, want %q", stateNames(flow), stateNames(block))
	}
}

func TestComputedColumnsAreInlined(t *testing.T) {
	c := mustParse(t, `
cube: t
time: day
zone: asia/tokyo
columns:
  day: {sql: ts::date + shift}
  shift: {sql: n * 2, type: integer}
  ts: timestamptz
  n: bigint
  label: {sql: "'x'"}
measures: [sum(shift), count(distinct label)]`)
	ts := time.Date(1970, 1, 1, 20, 0, 0, 0, time.UTC).UnixMicro() // January 2 in Tokyo
	row := &vector.Batch{Len: 1, Cols: []*vector.Vector{2: vector.OfInts(vector.Timestamptz.Type(), ts), 3: vector.OfInts(vector.Int8.Type(), 5)}}
	day, err := c.Columns[0].Computed.Eval(row, nil)
	if err != nil || day.Int(0) != 11 || c.Columns[0].Type.Kind != vector.Date || c.Columns[4].Type.Kind != vector.Text {
		t.Errorf("got %+v (%v) and the columns %+v", day, err, c.Columns)
	}
	if got := c.States[1].Arg.Columns(); !slices.Equal(got, []int{1}) {
		t.Errorf("a measure of a computed column reads the columns %v", got)
	}
}

func TestSource(t *testing.T) {
	source := func(kafka string) *Source {
		return mustParse(t, "{cube: t, zone: Asia/Tokyo, columns: {a: text}, source: {kafka: {topic: 12, "+kafka+"}}}").Source
	}
	s := source(`brokers: "a:1, b,[::1]:9092", start: 2026-03-02 09:00`)
	wantList(t, s.Brokers, "a:1", "b", "[::1]:9092")
	if s.Topics[0] != "12" || s.Format != "json" || s.StartLatest || !s.StartTime.Equal(time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)) {
		t.Errorf("got %+v", s)
	}
	if s := source("brokers: [a:1,10.0.0.1:2], start: latest"); !slices.Equal(s.Brokers, []string{"a:1", "10.0.0.1:2"}) || !s.StartLatest || !s.StartTime.IsZero() {
		t.Errorf("got %+v", s)
	}
}

func TestDefaultCuboids(t *testing.T) {
	const columns = `
cube: t
measures: [count(distinct visitor), sum(items)]
columns: {ts: timestamp, day: date, visitor: text, items: smallint, order_id: text, traceId: text, paid: boolean, n: bigint, os: text}
`
	wantList(t, mustParse(t, columns+"time: ts").shapeNames(), "day()", "day(day)", "day(os)", "day(paid)", "minute()")
	wantList(t, mustParse(t, columns+"time: day").shapeNames(), "day()", "day(os)", "day(paid)")
	wantList(t, mustParse(t, columns).shapeNames(), "all()", "all(day)", "all(os)", "all(paid)")
	wantList(t, mustParse(t, columns+"cuboids: []").shapeNames())
	if got := len(mustParse(t, wideCube(60)).Cuboids); got != 1+maxDefaultDimensions {
		t.Errorf("a wide cube has %d cuboids", got)
	}
}

func TestEqualGoesByMeaning(t *testing.T) {
	const file = `
cube: t
source: {kafka: {brokers: [x, y], topic: t}}
time: ts
columns: {ts: timestamptz, at: timestamptz, a: text, b: integer, c: {sql: b + 1}}
measures: [sum(b), max(c)]
cuboids: [{grain: day, by: &both [a, b]}, {by: *both}]`
	c := mustParse(t, file)
	same := mustParse(t, `{
	"cube":"t", "zone":"UTC", "time":"TS", "joins":[], "retention":null,
	"columns":{"ts":"timestamp with time zone", "at":"timestamptz", "a":{"type":"varchar", "field":"a"}, "b":"int4", "c":{"sql":"(b+1)"}},
	"source":{"format":"json", "kafka":{"topic":"t", "brokers":["y","x"], "start":"earliest"}},
	"measures":["max(c)", "avg(b)", "count(*)"],
	"cuboids":[{"grain":"none", "by":["b","a"]}, {"grain":"day", "by":["a","b"]}, {"by":["a","b"]}]
}`)
	if !c.Equal(same) || !same.Equal(c) {
		t.Error("two spellings of one cube differ")
	}
	for _, change := range [][2]string{
		{"cube: t", "cube: u"}, {"[x, y]", "[x]"}, {"topic: t", "topic: u"}, {"topic: t", "topic: t, start: latest"},
		{"source:", "#"}, {"time: ts", "time: at"}, {"time: ts", "time: ts\nzone: Asia/Tokyo"}, {"b: integer", "b: smallint"},
		{"a: text", "a: {type: text, field: z}"}, {"a: text", "a: {type: text, dictionary: d}"}, {"at: timestamptz", "at: {type: timestamptz, format: epoch_ms}"},
		{"b + 1", "b + 2"}, {"max(c)", "min(c)"}, {"max(c)", "max(c), min(c)"}, {"day", "hour"}, {"*both", "[a]"},
	} {
		if other := mustParse(t, strings.Replace(file, change[0], change[1], 1)); c.Equal(other) || other.Equal(c) {
			t.Errorf("changing %q to %q gives an equal cube", change[0], change[1])
		}
	}
}

func TestCovers(t *testing.T) {
	s := Shape{calendar.ByHour, []FieldID{17, 19}}
	for _, c := range []struct {
		other Shape
		want  bool
	}{
		{s, true},
		{Shape{calendar.ByDay, []FieldID{19}}, true},
		{Shape{Grain: calendar.NoGrain}, true},
		{Shape{Grain: calendar.ByMinute}, false},
		{Shape{calendar.ByHour, []FieldID{17, 18}}, false},
	} {
		if s.Covers(c.other) != c.want {
			t.Errorf("%v covers %v: want %v", s, c.other, c.want)
		}
	}
}

func TestSplitKeepsLineNumbers(t *testing.T) {
	documents, err := Split([]byte("# two cubes\n---\ncube: a\ncolumns: {x: text}\n---\n# none here\n--- # b\ncube: b\ncolumns:\n  x: texts\n---\n"))
	if err != nil || len(documents) != 2 || documents[0].Name != "a" || documents[1].Name != "b" {
		t.Fatalf("got %q (%v)", documents, err)
	}
	mustParse(t, string(documents[0].Text))
	if _, err := Parse(documents[1].Text, calendar.UTC); err == nil || !strings.HasPrefix(err.Error(), "line 10: ") {
		t.Errorf("got %v", err)
	}
	for file, want := range map[string]string{
		"cube: a\n---\ncube: a":                    `line 3: cube "a" is also defined on line 1`,
		"cube: a\n---\ntime: ts":                   `line 3: a cube file needs the key "cube"`,
		"cube: a\n---\nlookup: b":                  `line 3: a lookup table is not supported yet`,
		strings.Repeat("a\n---\n", maxDocuments+1): `line 513: the file has more than 256 documents`,
	} {
		if _, err := Split([]byte(file)); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, file := range examples(f) {
		f.Add([]byte(file))
	}
	located := regexp.MustCompile(`^line [1-9]\d*: `)
	f.Fuzz(func(t *testing.T, file []byte) {
		c, err := Parse(file, calendar.UTC)
		if err != nil {
			if !located.MatchString(err.Error()) {
				t.Fatalf("the error has no line: %v", err)
			}
			return
		}
		documents, err := Split(file)
		if err != nil || len(documents) != 1 || documents[0].Name != c.Name || !c.Equal(mustParse(t, string(documents[0].Text))) {
			t.Fatalf("Split gives another cube: %q (%v)", documents, err)
		}
	})
}
