package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"livecube/internal/fault"
	"livecube/serving/api"
	"livecube/serving/client"
)

// These tests cover servers that misbehave. Those of package httpapi run the
// client against a real node.

func serve(t *testing.T, handle http.HandlerFunc, options ...client.Option) *client.Client {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return client.New(server.URL, options...)
}

func unavailable(w http.ResponseWriter, _ *http.Request) {
	w.WriteHeader(http.StatusServiceUnavailable)
	_, _ = io.WriteString(w, `{"error": {"code": "57P03", "message": "replaying"}}`)
}

func wantError(t *testing.T, err error, code fault.Code, words string) {
	t.Helper()
	failure, ok := err.(*fault.Error) //nolint:errorlint // the promise is of this very type
	if !ok || failure.Code != code || !strings.Contains(failure.Message+"; "+failure.Hint, words) {
		t.Errorf("got %#v, want %s and %q", err, code, words)
	}
}

func TestQueryIsRetriedAndKeepsDigits(t *testing.T) {
	var tries atomic.Int32
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); string(body) != `{"sql":"x"}` {
			t.Errorf("got %s", body)
		}
		if tries.Add(1) < 3 {
			unavailable(w, r)
			return
		}
		_, _ = io.WriteString(w, `{"rows": [[9007199254740993, 1.10]]}`)
	})
	result, err := c.Query(t.Context(), api.Query{SQL: "x"})
	if err != nil || !slices.Equal(result.Rows[0], []any{json.Number("9007199254740993"), json.Number("1.10")}) {
		t.Errorf("got %v, %v", result, err)
	}
}

func TestPatienceEnds(t *testing.T) {
	wantError(t, serve(t, unavailable, client.WithPatience(100*time.Millisecond)).Ready(t.Context()), fault.Unavailable, "replaying")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	wantError(t, serve(t, unavailable).Ready(ctx), fault.Canceled, "deadline")
}

func TestOnlyUnavailableIsRetried(t *testing.T) {
	var tries atomic.Int32
	c := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		tries.Add(1)
		w.WriteHeader(http.StatusGatewayTimeout)
		_, _ = io.WriteString(w, `{"error": {"code": "57014", "message": "too slow", "hint": "ask for less"}}`)
	})
	_, err := c.Query(t.Context(), api.Query{SQL: "x"})
	wantError(t, err, fault.Canceled, "too slow; ask for less")
	if tries.Load() != 1 {
		t.Errorf("%d tries", tries.Load())
	}
}

func TestUploadIsReplayedUnderOneKey(t *testing.T) {
	keys := make(chan string, 2)
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); string(body) != "rows" {
			t.Errorf("got %q", body)
		}
		if keys <- r.Header.Get("Idempotency-Key"); len(keys) == 1 {
			unavailable(w, r)
			return
		}
		_, _ = io.WriteString(w, `{"accepted": 2, "rejected": 1}`)
	})
	body := strings.NewReader("read,rows")
	_, _ = body.Seek(5, io.SeekStart)
	uploaded, err := c.Upload(t.Context(), "t", body, client.UploadOptions{})
	if err != nil || uploaded.Accepted != 2 || uploaded.Rejected != 1 {
		t.Fatalf("got %v, %v", uploaded, err)
	}
	if first, second := <-keys, <-keys; first == "" || first != second {
		t.Errorf("keys %q and %q", first, second)
	}
}

func TestStreamedUploadWaitsAndIsSentOnce(t *testing.T) {
	var mutex sync.Mutex
	var paths []string
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		if paths = append(paths, r.URL.Path); len(paths) != 2 {
			unavailable(w, r)
		}
	})
	_, err := c.Upload(t.Context(), "t", iotest.OneByteReader(strings.NewReader("rows")), client.UploadOptions{})
	wantError(t, err, fault.Unavailable, "replaying")
	mutex.Lock()
	defer mutex.Unlock()
	if !slices.Equal(paths, []string{"/readyz", "/readyz", "/v1/tables/t/rows"}) {
		t.Errorf("got %v", paths)
	}
}

func TestUnreadableUploadIsNotBlamedOnTheServer(t *testing.T) {
	c := serve(t, func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) })
	body := io.MultiReader(strings.NewReader("rows"), iotest.ErrReader(errors.New("bad sector")))
	_, err := c.Upload(t.Context(), "t", body, client.UploadOptions{})
	wantError(t, err, fault.IO, "bad sector")
}

func TestNoServer(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	_, err := client.New(server.Listener.Addr().String()).Status(t.Context())
	wantError(t, err, client.Unreachable, "livecube serve --data")
}

func TestSomeOtherServer(t *testing.T) {
	_, err := serve(t, http.NotFound).Status(t.Context())
	wantError(t, err, client.BadReply, "404")
	_, err = serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") }).Tables(t.Context())
	wantError(t, err, client.BadReply, "not a livecube server")
}

func TestServerDiesInAResult(t *testing.T) {
	c := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "a\n1\n")
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	})
	_, err := c.Stream(t.Context(), api.Query{SQL: "x"}, api.MediaCSV, io.Discard)
	wantError(t, err, client.Disconnected, "incomplete")
}

func TestConcurrentCallersKeepTheirConnections(t *testing.T) {
	const callers = 48
	var peers sync.Map
	var together sync.WaitGroup
	c := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		peers.Store(r.RemoteAddr, true)
		together.Done()
		together.Wait()
	})
	for range 3 {
		var round sync.WaitGroup
		together.Add(callers)
		for range callers {
			round.Go(func() {
				if err := c.Ready(t.Context()); err != nil {
					t.Error(err)
					together.Done()
				}
			})
		}
		round.Wait()
	}
	connections := 0
	for range peers.Range {
		connections++
	}
	if connections != callers {
		t.Errorf("%d connections for %d callers", connections, callers)
	}
}
