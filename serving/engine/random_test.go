package engine_test

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/segments"
	"livecube/serving/api"
	"livecube/serving/engine/sqltest"
)

const (
	// recordedAnswers has a line for each query of the first recordedWorlds: a hash
	// of the query, and one of PostgreSQL's answer or "-" if it gave none.
	recordedAnswers = "testdata/random.answers"
	recordedWorlds  = 4
	queriesPerWorld = 100
	// chosenQueries has queries that the generator cannot write, or seldom does.
	chosenQueries = "testdata/chosen.sql"
)

var layers = []string{"head", "sealed", "historical", "mixed"}

// load returns a store that holds a world's tables in a layer.
func load(t testing.TB, world *sqltest.World, layer string) *harness {
	h := newHarness(t, func(o *segments.Options) { o.BlockRows = 1000 })
	for _, table := range world.Tables {
		h.Create(table.File())
		records := make([]string, len(table.Rows))
		for i, row := range table.Rows {
			records[i] = toJSON(row)
		}
		if third := len(records) / 3; layer == "mixed" {
			h.upload(table.Name, records[:third]...)
			h.compact(table.Name)
			h.stream(table.Name, 1, records[third:2*third]...)
			h.seal(table.Name)
			records = records[2*third:]
		}
		if h.stream(table.Name, 0, records...); layer == "sealed" || layer == "historical" {
			h.seal(table.Name)
		}
		if layer == "historical" {
			h.compact(table.Name)
		}
	}
	return h
}

// queriesOf returns the queries to ask of a world. The first world gets the chosen ones too.
func queriesOf(t testing.TB, world *sqltest.World, seed uint64) []sqltest.Query {
	var queries []sqltest.Query
	for range queriesPerWorld {
		queries = append(queries, world.Query())
	}
	file, err := os.ReadFile(chosenQueries)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(file)) {
		if line = strings.TrimSpace(line); seed == 0 && line != "" && !strings.HasPrefix(line, "--") {
			queries = append(queries, sqltest.Query{SQL: line, Zone: "America/New_York"})
		}
	}
	return queries
}

// reply is a result in a form that does not depend on who gave it.
type reply struct {
	names, types []string
	rows         [][]string
	// failure is the error, if there was one.
	failure *fault.Error
}

const floatType = "double precision"

func (h *harness) reply(q sqltest.Query, cuboids bool) (reply, api.Stats) {
	r, err := h.try(api.Query{SQL: q.SQL, Zone: q.Zone, Cuboids: &cuboids})
	if err != nil {
		return reply{failure: fault.From(err)}, r.stats
	}
	a := reply{names: r.names, rows: r.rows}
	for _, t := range r.types {
		a.types = append(a.types, vector.Type{Kind: t.Kind, Elem: t.Elem}.String())
	}
	return a.settled(q.Sorted), r.stats
}

// settled sorts each run of rows that are equal in their first few columns.
func (a reply) settled(sorted int) reply {
	for rest := a.rows; len(rest) > 0; {
		n := 1
		for n < len(rest) && slices.Equal(rest[n][:sorted], rest[0][:sorted]) {
			n++
		}
		slices.SortFunc(rest[:n], func(x, y []string) int {
			for i := range x {
				if x[i] != y[i] {
					if order := cmp.Compare(a.rounded(x, i), a.rounded(y, i)); order != 0 {
						return order
					}
				}
			}
			return slices.Compare(x, y)
		})
		rest = rest[n:]
	}
	return a
}

// rounded returns a cell, with a float cut to a few digits. The odd factor keeps
// round numbers, which are common, away from the points where rounding turns.
func (a reply) rounded(row []string, column int) string {
	if a.types[column] == floatType {
		if x, err := strconv.ParseFloat(row[column], 64); err == nil {
			return strconv.FormatFloat(x*math.Pi, 'g', 6, 64)
		}
	}
	return row[column]
}

func (a reply) hash() string {
	if a.failure != nil {
		return "-"
	}
	cells := slices.Concat(a.names, a.types)
	for _, row := range a.rows {
		for i := range row {
			cells = append(cells, a.rounded(row, i))
		}
	}
	return hashOf(cells...)
}

func hashOf(texts ...string) string {
	hash := fnv.New32a()
	hash.Write([]byte(strings.Join(texts, "\x00")))
	return fmt.Sprintf("%08x", hash.Sum32())
}

// tally counts what a run met.
type tally map[string]int

func (counts tally) String() string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		lines = append(lines, fmt.Sprintf("%7d %s", counts[name], name))
	}
	return strings.Join(lines, "\n")
}

func TestRandomQueriesGiveRecordedAnswers(t *testing.T) {
	file, err := os.ReadFile(recordedAnswers)
	if err != nil {
		t.Fatal(err)
	}
	recorded := map[string]string{}
	for line := range strings.Lines(string(file)) {
		query, answer, _ := strings.Cut(strings.TrimSpace(line), " ")
		recorded[query] = answer
	}
	for seed := range uint64(recordedWorlds) {
		layer := layers[(seed+1)%uint64(len(layers))]
		t.Run(layer, func(t *testing.T) {
			world := sqltest.New(seed)
			h := load(t, world, layer)
			for _, q := range queriesOf(t, world, seed) {
				want := recorded[hashOf(fmt.Sprint(seed, q))]
				if want == "" {
					t.Fatalf("no answer is recorded for %s\nRun TestRandomQueriesAgainstPostgres with -rewrite-random.", q.SQL)
				}
				for _, cuboids := range []bool{true, false} {
					if got, _ := h.reply(q, cuboids); want != "-" && got.hash() != want {
						t.Errorf("%s\nin %s, with cuboids %t, differs from PostgreSQL: %d rows, error %v", q.SQL, q.Zone, cuboids, len(got.rows), got.failure)
					}
				}
			}
		})
	}
}
