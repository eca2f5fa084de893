//go:build interop

package engine_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"livecube/internal/pgtest"
)

var rewriteAggregates = flag.Bool("rewrite-aggregates", false, "record PostgreSQL's answers in "+aggregateCorpus)

func TestRecordedAggregatesArePostgres(t *testing.T) {
	conn := pgtest.Open(t)
	var columns []string
	for _, column := range sampleColumns {
		columns = append(columns, column[0]+" "+column[1])
	}
	load := fmt.Sprintf("SET TIME ZONE 'UTC'; CREATE TEMPORARY TABLE t (%s); INSERT INTO t SELECT * FROM json_populate_recordset(NULL::t, '%s')",
		strings.Join(columns, ", "), toJSON(sampleRows()))
	if _, err := conn.Exec(t.Context(), load).ReadAll(); err != nil {
		t.Fatal(err)
	}
	var recorded strings.Builder
	for _, q := range readRecorded(t, aggregateCorpus) {
		if fmt.Fprintln(&recorded, q.sql); q.isComment() {
			continue
		}
		live := typedLinesOfPostgres(t, conn, q.sql)
		fmt.Fprintln(&recorded, "\t"+strings.Join(live, "\n\t"))
		if !*rewriteAggregates && !sameTypedLines(q.answer, live) {
			t.Errorf("%s\nrecorded %q\n    live %q", q.sql, q.answer, live)
		}
	}
	if *rewriteAggregates {
		if err := os.WriteFile(aggregateCorpus, []byte(recorded.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func typedLinesOfPostgres(t *testing.T, conn *pgconn.PgConn, sql string) []string {
	reader := conn.ExecParams(t.Context(), sql, nil, nil, nil, nil)
	fields := slices.Clone(reader.FieldDescriptions()) // a result without rows has none
	answer := reader.Read()
	if known, ok := errors.AsType[*pgconn.PgError](answer.Err); ok {
		return []string{"! " + known.Code}
	} else if answer.Err != nil {
		t.Fatal(answer.Err)
	}
	var types []string
	for _, field := range fields {
		name := conn.ExecParams(t.Context(), fmt.Sprintf("SELECT format_type(%d, NULL)", field.DataTypeOID), nil, nil, nil, nil).Read()
		types = append(types, strings.NewReplacer(" with time zone", "tz", " without time zone", "").Replace(string(name.Rows[0][0])))
	}
	lines := []string{strings.Join(types, "|")}
	for _, row := range answer.Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			if cells[i] = string(cell); cell == nil {
				cells[i] = "NULL"
			}
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return lines
}
