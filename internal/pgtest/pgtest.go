// Package pgtest compares functions with PostgreSQL's: with its recorded
// answers, or with a running server.
package pgtest

import (
	"bytes"
	"encoding/csv"
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"livecube/internal/fault"
)

var (
	rerecord = flag.Bool("rerecord", false, "record PostgreSQL's answers again")
	cases    = flag.Int("cases", 3000, "random cases to try for each expression")
)

// Zone is the session's time zone. It has half hours, summer time and, long ago, odd seconds.
const Zone = "America/St_Johns"

// Functions has the code under test, by the SQL expression that it must equal.
// $1 is args[0].
type Functions map[string]func(args []string) (string, error)

const errorPrefix = "ERROR "

func (f Functions) answer(sql string, args []string) string {
	text, err := f[sql](args)
	if err != nil {
		return errorPrefix + string(fault.From(err).Code)
	}
	return text
}

// Record is one case: an expression, its arguments, and PostgreSQL's answer.
type Record []string

// SQL returns the expression.
func (r Record) SQL() string { return r[0] }

// Args returns the text of the parameters.
func (r Record) Args() []string { return r[1 : len(r)-1] }

// Read returns the records of a tab-separated file.
func Read(t testing.TB, file string) []Record {
	t.Helper()
	data, err := os.ReadFile(file)
	must(t, err)
	reader := csv.NewReader(bytes.NewReader(data))
	reader.Comma, reader.FieldsPerRecord = '\t', -1
	lines, err := reader.ReadAll()
	must(t, err)
	records := make([]Record, len(lines))
	for i, line := range lines {
		records[i] = line
	}
	return records
}

// Check requires the answers and the error codes that a file records.
func (f Functions) Check(t *testing.T, file string) {
	t.Helper()
	for _, r := range Read(t, file) {
		if got, want := f.answer(r.SQL(), r.Args()), r[len(r)-1]; got != want {
			t.Errorf("%s of %q: got %.200q, want %.200q", r.SQL(), r.Args(), got, want)
		}
	}
}

// Server is a session of a running PostgreSQL.
type Server struct{ conn *pgconn.PgConn }

// Open returns a connection that lasts as long as the test. It skips the test
// unless LIVECUBE_TEST_POSTGRES has a server's URL.
func Open(t *testing.T) *pgconn.PgConn {
	t.Helper()
	url := os.Getenv("LIVECUBE_TEST_POSTGRES")
	if url == "" {
		t.Skip("set LIVECUBE_TEST_POSTGRES to the URL of a PostgreSQL server")
	}
	conn, err := pgconn.Connect(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { conn.Conn().Close() })
	return conn
}

// Connect opens a session in Zone.
func Connect(t *testing.T) Server {
	t.Helper()
	conn := Open(t)
	must(t, conn.Exec(t.Context(), "SET TIME ZONE '"+Zone+"'").Close())
	return Server{conn}
}

func (s Server) answer(t *testing.T, sql string, args []string) string {
	params := make([][]byte, len(args))
	for i, arg := range args {
		params[i] = []byte(arg)
	}
	result := s.conn.ExecParams(t.Context(), "SELECT "+sql, params, nil, nil, nil).Read()
	if refusal, ok := errors.AsType[*pgconn.PgError](result.Err); ok {
		return errorPrefix + refusal.Code
	}
	must(t, result.Err)
	return string(result.Rows[0][0])
}

// Confirm checks a file's answers against the server, or with -rerecord replaces them.
func (s Server) Confirm(t *testing.T, file string) {
	t.Helper()
	var data bytes.Buffer
	writer := csv.NewWriter(&data)
	writer.Comma = '\t'
	for _, r := range Read(t, file) {
		answer := s.answer(t, r.SQL(), r.Args())
		if recorded := r[len(r)-1]; answer != recorded && !*rerecord {
			t.Errorf("%s of %q: PostgreSQL gives %.200q, not the recorded %.200q", r.SQL(), r.Args(), answer, recorded)
		}
		r[len(r)-1] = answer
		must(t, writer.Write(r))
	}
	if writer.Flush(); *rerecord {
		must(t, os.WriteFile(file, data.Bytes(), 0o644))
	}
}

// Verdict says whether an answer may stand, given PostgreSQL's.
type Verdict func(got, want string) bool

// Same wants PostgreSQL's answer or error code.
func Same(got, want string) bool { return got == want }

// NeverWrong wants PostgreSQL's answer or any error.
func NeverWrong(got, want string) bool { return got == want || strings.HasPrefix(got, errorPrefix) }

// Compare tries an expression on seeded random arguments.
func (s Server) Compare(t *testing.T, f Functions, sql string, ok Verdict, generate func(*rand.Rand) []string) {
	t.Helper()
	const mostReported = 10
	random, wrong, answered := rand.New(rand.NewPCG(1, 2)), 0, 0
	for i := 0; i < *cases && wrong < mostReported; i++ {
		args := generate(random)
		got, want := f.answer(sql, args), s.answer(t, sql, args)
		if !ok(got, want) {
			t.Errorf("%s of %q: got %.200q, want %.200q", sql, args, got, want)
			wrong++
		}
		if !strings.HasPrefix(got, errorPrefix) {
			answered++
		}
	}
	if answered == 0 {
		t.Errorf("%s: every case was an error", sql)
	}
}

// Pick returns one of the words of a list that is parted by bars.
func Pick(random *rand.Rand, list string) string {
	words := strings.Split(list, "|")
	return words[random.IntN(len(words))]
}

// Digits returns from least to most random digits.
func Digits(random *rand.Rand, least, most int) string {
	digits := make([]byte, least+random.IntN(most-least+1))
	for i := range digits {
		digits[i] = '0' + byte(random.IntN(10))
	}
	return string(digits)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
