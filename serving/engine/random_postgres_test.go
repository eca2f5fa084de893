//go:build interop

package engine_test

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"livecube/internal/fault"
	"livecube/internal/pgtest"
	"livecube/serving/api"
	"livecube/serving/engine/sqltest"
	"livecube/serving/plan"
)

var (
	randomQueries = flag.Uint64("queries", 600, "how many random queries to compare with PostgreSQL")
	firstWorld    = flag.Uint64("world", 0, "the seed of the first random data set")
	rewriteRandom = flag.Bool("rewrite-random", false, "record PostgreSQL's answers in "+recordedAnswers)
)

const (
	// fullRun is how many queries it takes to be sure of meeting every rule.
	fullRun = 5000
	// maxUnanswered is the share of queries that either side may decline.
	maxUnanswered = 0.03
)

// oracle compares answers with those of PostgreSQL.
type oracle struct {
	conn            *pgconn.PgConn
	typeNames       map[string]string
	outcomes, rules tally
	recorded        strings.Builder
}

func TestRandomQueriesAgainstPostgres(t *testing.T) {
	o := newOracle(t)
	for i := range (*randomQueries + queriesPerWorld - 1) / queriesPerWorld {
		t.Run(fmt.Sprint("world=", *firstWorld+i), func(t *testing.T) { o.visit(t, *firstWorld+i) })
	}
	t.Logf("queries:\n%s\nqueries by rule:\n%s", o.outcomes, o.rules)
	if compared := o.outcomes["compared"]; float64(compared) < float64(*randomQueries)*(1-maxUnanswered) {
		t.Errorf("only %d queries were answered by both sides", compared)
	}
	for _, rule := range plan.RuleNames() {
		if o.rules[rule] == 0 && *randomQueries >= fullRun {
			t.Errorf("no query met the rule %q", rule)
		}
	}
	if *rewriteRandom {
		if err := os.WriteFile(recordedAnswers, []byte(o.recorded.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func newOracle(t *testing.T) *oracle {
	conn := pgtest.Open(t)
	o := &oracle{conn: conn, typeNames: map[string]string{}, outcomes: tally{}, rules: tally{}}
	o.exec(t, "SET jit = off; SET statement_timeout = '3s'")
	short := strings.NewReplacer(" with time zone", "tz", " without time zone", "")
	for _, row := range o.exec(t, "SELECT oid, format_type(oid, NULL) FROM pg_type") {
		o.typeNames[string(row[0])] = short.Replace(string(row[1]))
	}
	return o
}

func (o *oracle) exec(t *testing.T, sql string) [][][]byte {
	results, err := o.conn.Exec(t.Context(), sql).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return results[0].Rows
}

func (o *oracle) load(t *testing.T, world *sqltest.World) {
	o.exec(t, "DISCARD TEMP")
	for _, table := range world.Tables {
		var columns []string
		for _, c := range table.Columns {
			columns = append(columns, c.Name+" "+strings.Replace(c.Type, "text", `text COLLATE "C"`, 1))
		}
		o.exec(t, fmt.Sprintf("CREATE TEMP TABLE %s (%s); INSERT INTO %[1]s SELECT * FROM json_populate_recordset(NULL::%[1]s, '%[3]s'); ANALYZE %[1]s",
			table.Name, strings.Join(columns, ", "), toJSON(table.Rows)))
	}
}

func (o *oracle) reply(t *testing.T, q sqltest.Query) (a reply) {
	o.exec(t, "SET TIME ZONE '"+q.Zone+"'")
	reader := o.conn.ExecParams(t.Context(), q.SQL, nil, nil, nil, nil)
	for _, field := range reader.FieldDescriptions() {
		a.names, a.types = append(a.names, field.Name), append(a.types, o.typeNames[fmt.Sprint(field.DataTypeOID)])
	}
	result := reader.Read()
	if known, ok := errors.AsType[*pgconn.PgError](result.Err); ok {
		return reply{failure: fault.New(fault.Code(known.Code), "%s", known.Message)}
	} else if result.Err != nil {
		t.Fatal(q.SQL, result.Err)
	}
	for _, row := range result.Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			if cells[i] = string(cell); cell == nil {
				cells[i] = "NULL"
			}
		}
		a.rows = append(a.rows, cells)
	}
	return a.settled(q.Sorted)
}

// visit asks all of a world's queries.
func (o *oracle) visit(t *testing.T, seed uint64) {
	world, stores := sqltest.New(seed), make([]*harness, len(layers))
	for i, layer := range layers {
		stores[i] = load(t, world, layer)
	}
	o.load(t, world)
	for _, q := range queriesOf(t, world, seed) {
		want := o.reply(t, q)
		outcome := o.compare(t, q, want, stores)
		if o.outcomes[outcome]++; outcome == "compared" {
			o.countRules(t, q, stores[1])
		} else {
			t.Logf("%s\n%s", q.SQL, outcome)
			want.failure = fault.New(fault.NotSupported, "%s", outcome)
		}
		if len(want.rows) > 0 {
			o.outcomes["with rows"]++
		}
		if seed < recordedWorlds {
			fmt.Fprintln(&o.recorded, hashOf(fmt.Sprint(seed, q)), want.hash())
		}
	}
}

// isDataError reports whether an error comes from a value, and so only if the
// plan happens to evaluate that part.
func isDataError(err *fault.Error) bool {
	return strings.HasPrefix(string(err.Code), "22") || err.Code == fault.Cardinality
}

// compare runs a query in every store, with cuboids on and off, and names the outcome.
func (o *oracle) compare(t *testing.T, q sqltest.Query, want reply, stores []*harness) string {
	if want.failure != nil && (want.failure.Code == fault.Canceled || want.failure.Code == fault.NotSupported) {
		return "PostgreSQL declined: " + want.failure.Message
	}
	var cells int64
	for i := range 2 * len(stores) {
		got, stats := stores[i/2].reply(q, i%2 == 0)
		cells += stats.Cells
		var problem string
		switch {
		case got.failure != nil && got.failure.Code == fault.Internal:
			problem = fmt.Sprintf("%+v", got.failure)
		case got.failure != nil && want.failure != nil:
			return "both failed: " + string(want.failure.Code) + ", here " + string(got.failure.Code)
		case got.failure != nil && got.failure.Code == fault.NotSupported:
			return "refused: " + got.failure.Message
		case got.failure != nil && isDataError(got.failure):
			return "only we met: " + got.failure.Message
		case want.failure != nil && isDataError(want.failure):
			return "only PostgreSQL met: " + want.failure.Message
		default:
			problem = difference(got, want)
		}
		if problem != "" {
			t.Errorf("%s\nin %s, from the %s layer, with cuboids %t: %s", q.SQL, q.Zone, layers[i/2], i%2 == 0, problem)
			return "differed"
		}
	}
	if cells > 0 {
		o.outcomes["read cuboids"]++
	}
	return "compared"
}

// difference describes the first way in which two answers differ, if any.
func difference(got, want reply) string {
	switch {
	case got.failure != nil || want.failure != nil:
		return fmt.Sprintf("got the error %v, want %v", got.failure, want.failure)
	case !slices.Equal(got.names, want.names) || !slices.Equal(got.types, want.types):
		return fmt.Sprintf("got the columns %q of %q, want %q of %q", got.names, got.types, want.names, want.types)
	}
	for i := range min(len(got.rows), len(want.rows)) {
		for c, cell := range want.rows[i] {
			if cell != got.rows[i][c] && (want.types[c] != floatType || !near(cell, got.rows[i][c])) {
				return fmt.Sprintf("row %d of %d is %q, want %q of %d", i, len(got.rows), got.rows[i], want.rows[i], len(want.rows))
			}
		}
	}
	if len(got.rows) != len(want.rows) {
		return fmt.Sprintf("got %d rows, want %d", len(got.rows), len(want.rows))
	}
	return ""
}

func near(a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return errX == nil && errY == nil && !math.IsInf(x, 0) && math.Abs(x-y) <= 1e-9*math.Abs(x)
}

func (o *oracle) countRules(t *testing.T, q sqltest.Query, h *harness) {
	r, err := h.try(api.Query{SQL: "EXPLAIN (VERBOSE) " + q.SQL, Zone: q.Zone})
	if err != nil {
		t.Fatalf("EXPLAIN %s: %v", q.SQL, err)
	}
	for _, line := range r.lines() {
		if rules, ok := strings.CutPrefix(line, "Rules: "); ok && rules != "" {
			for rule := range strings.SplitSeq(rules, ", ") {
				o.rules[rule]++
			}
		}
	}
}
