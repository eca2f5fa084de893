//go:build interop

package expr

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"livecube/cubing/vector"
	"livecube/internal/pgtest"
)

var (
	rewrite = flag.Bool("rewrite", false, "record PostgreSQL's answers in testdata")
	rounds  = flag.Int("rounds", 20, "tables of random rows to try")
)

// postgres holds the test table in a real server, whose locale is C.UTF-8.
type postgres struct {
	*testing.T
	conn *pgconn.PgConn
	rows int
}

func connect(t *testing.T) *postgres {
	conn := pgtest.Open(t)
	p := &postgres{T: t, conn: conn}
	definitions := []string{"id integer"}
	for _, column := range columns {
		definitions = append(definitions, column.name+" "+column.typ.String())
	}
	p.exec("CREATE TEMPORARY TABLE r (" + strings.Join(definitions, ", ") + ")")
	return p
}

func (p *postgres) exec(sql string) {
	_, err := p.conn.Exec(p.Context(), sql).ReadAll()
	must(p.T, err)
}

func (p *postgres) load(rows [][]string) {
	p.exec("TRUNCATE r")
	for id, row := range rows {
		values := []string{strconv.Itoa(id)}
		for _, text := range row {
			if text != null {
				text = "$$" + text + "$$"
			}
			values = append(values, text)
		}
		p.exec("INSERT INTO r VALUES (" + strings.Join(values, ", ") + ")")
	}
	p.rows = len(rows)
}

var typesByOID = map[uint32]vector.Type{1043: vector.Text.Type(), 1015: arrayOf(vector.Text)}

func init() {
	for kind, oids := range map[vector.Kind][2]uint32{
		vector.Bool: {16, 1000}, vector.Int2: {21, 1005}, vector.Int4: {23, 1007}, vector.Int8: {20, 1016}, vector.Numeric: {1700, 1231},
		vector.Float8: {701, 1022}, vector.Text: {25, 1009}, vector.Date: {1082, 1182}, vector.Timestamp: {1114, 1115},
		vector.Timestamptz: {1184, 1185}, vector.Interval: {1186, 1187},
	} {
		typesByOID[oids[0]], typesByOID[oids[1]] = kind.Type(), arrayOf(kind)
	}
}

func (p *postgres) failure(err error, offset int) string {
	known, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		p.Fatal(err)
	}
	return failureAt(known.Code, max(0, int(known.Position)-offset))
}

func (p *postgres) answer(sql, zone string) string {
	const prefix = "SELECT "
	p.exec("SET TIME ZONE '" + zone + "'")
	described, err := p.conn.Prepare(p.Context(), "", prefix+sql+" FROM r WHERE id = $1", nil)
	if err != nil {
		return p.failure(err, len(prefix))
	}
	field := described.Fields[0]
	typ := typesByOID[field.DataTypeOID]
	if modifier := field.TypeModifier - 4; typ.Kind == vector.Numeric && modifier > 0 {
		typ = vector.Decimal(uint8(modifier>>16), uint8(modifier))
	}
	cells := make([]string, p.rows)
	for id := range cells {
		switch result := p.conn.ExecPrepared(p.Context(), "", [][]byte{[]byte(strconv.Itoa(id))}, nil, nil).Read(); {
		case result.Err != nil:
			cells[id] = p.failure(result.Err, len(prefix))
		case result.Rows[0][0] == nil:
			cells[id] = null
		default:
			cells[id] = quoted(string(result.Rows[0][0]))
		}
	}
	return answerOf(typ.String(), cells)
}

func TestRecordedAnswersArePostgres(t *testing.T) {
	p := connect(t)
	p.load(corpusRows())
	for _, file := range corpusFiles(t) {
		var recorded strings.Builder
		for _, line := range readCorpus(t, file) {
			fmt.Fprintln(&recorded, line.text)
			if line.zone == "" {
				continue
			}
			want := p.answer(line.text, line.zone)
			fmt.Fprintln(&recorded, "\t"+want)
			if !*rewrite && !sameAnswer(line.answer, want) {
				t.Errorf("%s (%s)\nrecorded %s\n    live %s", line.text, line.zone, line.answer, want)
			}
		}
		if *rewrite {
			must(t, os.WriteFile(file, []byte(recorded.String()), 0o644))
		}
	}
}

func TestRandomExpressionsMatchPostgres(t *testing.T) {
	p := connect(t)
	g := newGenerator(*seed, grammar, leaves)
	const perRound = 200
	failures := 0
	for range *rounds {
		rows, zone := g.rows(10), pick(g, awkwardZones)
		p.load(rows)
		b := batchOf(t, rows)
		for range perRound {
			sql := g.expression(pick(g, generatedTypes), 1+g.IntN(3))
			got, want := answer(t, sql, zoneOf(t, zone), b), p.answer(sql, zone)
			if !sameAnswer(got, want) {
				t.Errorf("%s (%s)\n%s", sql, zone, firstDifference(sql, got, want, rows))
			}
			failures += vector.Bit(want[0] == '!')
		}
	}
	if t.Logf("%d of %d expressions only fail", failures, *rounds*perRound); failures > *rounds*perRound/10 {
		t.Error("too few of the expressions have values to compare")
	}
}

func firstDifference(sql, got, want string, rows [][]string) string {
	gots, wants := strings.Split(got, " | "), strings.Split(want, " | ")
	for i := 1; len(gots) == len(wants) && i < len(gots); i++ {
		if gots[i] == wants[i] {
			continue
		}
		text := fmt.Sprintf("got %s, want %s, where", gots[i], wants[i])
		for c, column := range columns {
			if strings.Contains(sql, `"`+column.name+`"`) {
				text += fmt.Sprintf(" %s=%q", column.name, rows[i-1][c])
			}
		}
		return text
	}
	return " got " + got + "\nwant " + want
}
