package httpapi_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"livecube/internal/fault"
	"livecube/internal/node"
	"livecube/serving/api"
	"livecube/serving/client"
)

const cubeFile = `
cube: t
time: ts
columns: {ts: timestamptz, n: bigint, name: text}
cuboids: [{grain: day}]
`

func startNode(t testing.TB) (url string) {
	n, err := node.Start(t.Context(), node.Config{Data: t.TempDir(), Listen: "127.0.0.1:0", Zone: "UTC", Log: slog.New(slog.DiscardHandler)})
	must(t, err)
	t.Cleanup(func() { must(t, n.Close(context.Background())) })
	return n.URL()
}

// startCube starts a node that has the cube t, with the rows of jsonLines.
func startCube(t testing.TB, rows int) (url string, server *client.Client) {
	url = startNode(t)
	server = client.New(url)
	t.Cleanup(server.Close)
	_, err := server.Apply(t.Context(), "t", []byte(cubeFile), false)
	must(t, err)
	_, err = server.Upload(t.Context(), "t", bytes.NewReader(jsonLines(rows)), client.UploadOptions{})
	must(t, err)
	return url, server
}

// jsonLines returns rows a second apart, whose n counts from 0.
func jsonLines(rows int) (lines []byte) {
	for n := range rows {
		lines = fmt.Appendf(lines, `{"ts": %d, "n": %d, "name": "a name that is long enough to fill a buffer"}`+"\n", 1772409600+n, n)
	}
	return lines
}

func wantRows(t *testing.T, server *client.Client, want int) {
	t.Helper()
	result, err := server.Query(t.Context(), api.Query{SQL: "SELECT count(*) FROM t"})
	must(t, err)
	if got := result.Rows[0][0]; got != json.Number(fmt.Sprint(want)) {
		t.Errorf("t has %v rows, want %d", got, want)
	}
}

func TestLifeOfATable(t *testing.T) {
	ctx, url := t.Context(), startNode(t)
	server := client.New(url)
	defer server.Close()
	must(t, server.Ready(ctx))
	for _, step := range []struct {
		dryRun bool
		result string
		tables int
	}{{true, "created", 0}, {false, "created", 1}, {false, "unchanged", 1}} {
		applied, err := server.Apply(ctx, "t", []byte(cubeFile), step.dryRun)
		must(t, err)
		tables, err := server.Tables(ctx)
		if err != nil || applied.Result != step.result || len(tables) != step.tables {
			t.Fatalf("%+v: got %s, %d tables, %v", step, applied.Result, len(tables), err)
		}
	}

	var compressed bytes.Buffer
	zipper := gzip.NewWriter(&compressed)
	_, _ = zipper.Write(append(jsonLines(10), "not JSON\n"...))
	must(t, zipper.Close())
	uploaded, err := server.Upload(ctx, "t", &compressed, client.UploadOptions{SkipBad: true})
	if err != nil || uploaded.Accepted != 10 || uploaded.Rejected != 1 {
		t.Fatalf("got %+v, %v", uploaded, err)
	}
	must(t, server.Seal(ctx, "t"))
	must(t, server.Compact(ctx, "t"))
	wantRows(t, server, 10)
	table, err := server.Table(ctx, "t")
	if err != nil || table.Definition != cubeFile || table.Rejects != 1 || table.Layers[2].Rows != 10 {
		t.Errorf("got %+v, %v", table, err)
	}
	status, err := server.Status(ctx)
	if err != nil || len(status.Nodes) != 1 || len(status.Tables) != 1 || status.Tables[0].Rows != 10 {
		t.Errorf("got %+v, %v", status, err)
	}

	must(t, server.Drop(ctx, "t"))
	for _, request := range []string{"GET /v1/tables/t", "DELETE /v1/tables/t", "POST /v1/tables/t/rows", "POST /v1/tables/t/seal", "POST /v1/tables/t/compact"} {
		call(t, url, request, "").wantError(t, 404, fault.UndefinedTable, `"t"`)
	}
	call(t, url, "POST /v1/query", `{"sql": "SELECT * FROM t"}`).wantError(t, 400, fault.UndefinedTable, `"t"`)
	if metrics := call(t, url, "GET /metrics", "").body; !strings.Contains(metrics, "go_goroutines") {
		t.Error("no metrics of the Go runtime")
	}
}

// sendThenRead uploads as simple clients do: they send all before they read.
func sendThenRead(t *testing.T, url, path string, body []byte) reply {
	connection, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	must(t, err)
	defer connection.Close()
	request, err := http.NewRequest(http.MethodPost, url+path, bytes.NewReader(body))
	must(t, err)
	request.Header.Set("Idempotency-Key", "the same")
	must(t, request.Write(connection))
	response, err := http.ReadResponse(bufio.NewReader(connection), request)
	must(t, err)
	defer response.Body.Close()
	received, err := io.ReadAll(response.Body)
	must(t, err)
	return reply{response.StatusCode, response.Header, string(received)}
}

func TestEarlyReplyReachesAClientThatIsStillSending(t *testing.T) {
	url, server := startCube(t, 0)
	more := bytes.Repeat(jsonLines(1), 400_000) // far more than sockets buffer
	bad := append([]byte("not JSON\n"), more...)

	sendThenRead(t, url, "/v1/tables/nope/rows", more).wantError(t, 404, fault.UndefinedTable, "nope")
	sendThenRead(t, url, "/v1/tables/t/rows", bad).wantError(t, 400, fault.BadData, "line 1:")
	if _, err := server.Upload(t.Context(), "t", bytes.NewReader(bad), client.UploadOptions{}); !fault.Is(err, fault.BadData) {
		t.Errorf("got %v", err)
	}
	for _, body := range [][]byte{jsonLines(2), more} { // the second repeats the key
		if r := sendThenRead(t, url, "/v1/tables/t/rows", body); r.body != `{"accepted":2,"rejected":0}`+"\n" {
			t.Errorf("got %d %s", r.status, r.body)
		}
	}
	wantRows(t, server, 2)
}

func TestRefusalDoesNotWaitForAnIdlePipe(t *testing.T) {
	_, server := startCube(t, 0)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	body, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.Close() })
	if _, err := server.Upload(ctx, "nope", io.MultiReader(bytes.NewReader(jsonLines(1)), body), client.UploadOptions{}); !fault.Is(err, fault.UndefinedTable) {
		t.Errorf("got %v", err)
	}
}

func TestABadLineOnAnIdlePipeIsReported(t *testing.T) {
	_, server := startCube(t, 0)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	body, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.Close() })
	_, err := server.Upload(ctx, "t", io.MultiReader(strings.NewReader("bad\n"), body), client.UploadOptions{})
	if !fault.Is(err, fault.BadData) || !strings.HasPrefix(err.Error(), "line 1: ") {
		t.Errorf("got %v", err)
	}
}

func TestAnUploadPastTheLimitIsRefusedBeforeItIsSent(t *testing.T) {
	url, _ := startCube(t, 0)
	connection, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	must(t, err)
	defer connection.Close()
	_, err = fmt.Fprintf(connection, "POST /v1/tables/t/rows HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n", int64(1)<<50)
	must(t, err)
	var protocol, status string
	if _, err := fmt.Fscan(connection, &protocol, &status); status != "413" {
		t.Errorf("got the status %s and the error %v", status, err)
	}
}

func TestUploadThatIsCutShortLoadsNothing(t *testing.T) {
	url, server := startCube(t, 0)
	connection, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	must(t, err)
	defer connection.Close()
	lines := jsonLines(100)
	_, err = fmt.Fprintf(connection, "POST /v1/tables/t/rows HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", 2*len(lines), lines)
	must(t, err)
	must(t, connection.(*net.TCPConn).CloseWrite())
	if response, _ := io.ReadAll(connection); !strings.Contains(string(response), "body is incomplete") {
		t.Errorf("got %s", response)
	}
	wantRows(t, server, 0)
}

func TestRealResultsInEveryFormat(t *testing.T) {
	const rows = 60_000
	_, server := startCube(t, rows)
	for media, count := range countRows {
		var out bytes.Buffer
		stats, err := server.Stream(t.Context(), api.Query{SQL: "SELECT * FROM t"}, media, &out)
		must(t, err)
		if got, err := count(out.Bytes()); err != nil || got != rows || stats.DetailRows != rows {
			t.Errorf("%s: %d rows, %+v, %v", media, got, stats, err)
		}
		failing := api.Query{SQL: "SELECT name, 1 / (n - $1) FROM t", Params: []any{rows - 1}}
		if _, err := server.Stream(t.Context(), failing, media, io.Discard); !fault.Is(err, fault.DivisionByZero) {
			t.Errorf("%s: got %v", media, err)
		}
	}
}

var httpBlock = regexp.MustCompile("(?s)```http\n(.*?\n)\nHTTP/1.1 (.*?)\n\n(.*?)```")

// TestManualExamples sends the manual's requests in order to one node.
func TestManualExamples(t *testing.T) {
	manual, err := os.ReadFile("../../docs/http.md")
	must(t, err)
	examples := httpBlock.FindAllStringSubmatch(string(manual), -1)
	if len(examples) == 0 || len(examples) != strings.Count(string(manual), "```http") {
		t.Fatalf("could read only %d examples", len(examples))
	}
	url := startNode(t)
	for _, example := range examples {
		head, body, _ := strings.Cut(example[1], "\n\n")
		request := strings.Split(strings.TrimSpace(head), "\n")
		r := call(t, url, request[0], body, request[1:]...)
		got := fmt.Sprint(r.status, " ", http.StatusText(r.status))
		for _, header := range strings.Split(example[2], "\n")[1:] {
			name, _, _ := strings.Cut(header, ":")
			got += "\n" + name + ": " + r.header.Get(name)
		}
		got += "\n\n" + r.body
		want := example[2] + "\n\n" + example[3]
		if !regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*") + "$").MatchString(got) {
			t.Errorf("%s\ngot %s\nwant %s", example[1], got, want)
		}
	}
}

// BenchmarkRoundTrip times a small query from the client to a node and back.
func BenchmarkRoundTrip(b *testing.B) {
	_, server := startCube(b, 1000)
	b.ReportAllocs()
	for b.Loop() {
		_, err := server.Query(b.Context(), api.Query{SQL: "SELECT count(*) FROM t"})
		must(b, err)
	}
}
