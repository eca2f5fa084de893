//go:build interop

package engine_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"livecube/internal/pgtest"
)

var rewriteWindows = flag.Bool("rewrite-windows", false, "record PostgreSQL's answers for window and set-returning functions")

func TestRecordedWindowsArePostgres(t *testing.T) {
	conn := pgtest.Open(t)
	typedLinesOfPostgres(t, conn, "SET TIME ZONE '"+windowZone+"'")
	for _, corpus := range windowCorpora {
		var recorded strings.Builder
		for _, q := range readRecorded(t, corpus) {
			if fmt.Fprintln(&recorded, q.sql); q.isComment() {
				continue
			}
			live := namedLinesOfPostgres(t, conn, withWindowTable(q.sql))
			fmt.Fprintln(&recorded, "\t"+strings.Join(live, "\n\t"))
			if !*rewriteWindows && !slices.Equal(q.answer, live) {
				t.Errorf("%s\nrecorded %q\n    live %q", q.sql, q.answer, live)
			}
		}
		if *rewriteWindows {
			if err := os.WriteFile(corpus, []byte(recorded.String()), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func namedLinesOfPostgres(t *testing.T, conn *pgconn.PgConn, sql string) []string {
	lines := typedLinesOfPostgres(t, conn, sql)
	if strings.HasPrefix(lines[0], "!") {
		return lines
	}
	described, err := conn.Prepare(t.Context(), "", sql, nil)
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, field := range described.Fields {
		names = append(names, field.Name)
	}
	return slices.Insert(lines, 0, strings.Join(names, "|"))
}
