package httpapi_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"livecube/cubing/calendar"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/serving/api"
	"livecube/serving/httpapi"
)

type queryFunc func(context.Context, api.Query, api.ResultWriter) (api.Stats, error)

// scripted is a backend for what a real node cannot be made to do on cue. Every
// call but Query panics.
type scripted struct {
	httpapi.Backend
	query queryFunc
}

func (s scripted) Query(ctx context.Context, q api.Query, w api.ResultWriter) (api.Stats, error) {
	return s.query(ctx, q, w)
}

func serveScripted(t testing.TB, query queryFunc) string {
	server := httptest.NewServer(httpapi.New(scripted{query: query}, httpapi.Options{}))
	t.Cleanup(server.Close)
	return server.URL
}

// writeColumns sends a result whose columns are named a, b, c and so on.
func writeColumns(w api.ResultWriter, batches int, columns ...*vector.Vector) error {
	var names []string
	var types []vector.Type
	for i, column := range columns {
		names, types = append(names, string(rune('a'+i))), append(types, column.Type)
	}
	zone, err := calendar.LoadZone("Asia/Kolkata")
	if err == nil {
		err = w.Begin(names, types, zone)
	}
	for i := 0; i < batches && err == nil; i++ {
		err = w.Write(&vector.Batch{Len: columns[0].Len, Cols: columns})
	}
	return err
}

func returning(columns ...*vector.Vector) queryFunc {
	return func(_ context.Context, _ api.Query, w api.ResultWriter) (api.Stats, error) {
		return api.Stats{QueryID: "q1"}, writeColumns(w, 1, columns...)
	}
}

const anyQuery = `{"sql": "SELECT 1"}`

type reply struct {
	status int
	header http.Header
	body   string
}

// call sends a request, such as "GET /healthz", with headers such as "Accept: text/csv".
func call(t testing.TB, url, request, body string, headers ...string) reply {
	t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(t.Context(), method, url+path, strings.NewReader(body))
	must(t, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Add(name, value)
	}
	r.Host = r.Header.Get("Host")
	response, err := http.DefaultClient.Do(r)
	must(t, err)
	defer response.Body.Close()
	received, err := io.ReadAll(response.Body)
	must(t, err)
	return reply{response.StatusCode, response.Header, string(received)}
}

// wantError checks that a reply is the error object, with words in its message or hint.
func (r reply) wantError(t testing.TB, status int, code fault.Code, words string) {
	t.Helper()
	var object struct{ Error fault.Error }
	if err := json.Unmarshal([]byte(r.body), &object); err != nil || r.header.Get("Content-Type") != api.MediaJSON {
		t.Fatalf("not the error object: %d %.200q", r.status, r.body)
	}
	if r.status != status || object.Error.Code != code || !strings.Contains(object.Error.Message+"; "+object.Error.Hint, words) {
		t.Errorf("got %d %swant %d, %s and %q", r.status, r.body, status, code, words)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
