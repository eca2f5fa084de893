package loadtest_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"livecube/internal/fault"
	"livecube/internal/node"
	"livecube/loadtest"
	"livecube/serving/api"
	"livecube/serving/client"
)

// start runs a broker and a node that often moves its rows between layers.
func start(t *testing.T) loadtest.Options {
	t.Helper()
	broker, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Close)
	n, err := node.Start(t.Context(), node.Config{
		Data: t.TempDir(), Listen: "127.0.0.1:0", Zone: "UTC", SealRows: 4000, CompactRows: 10_000,
		Log: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := n.Close(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return loadtest.Options{Server: n.URL(), Brokers: broker.ListenAddrs(), Seed: 1, Clients: 2, Pause: time.Millisecond}
}

func TestRunsAddUpOnOneCube(t *testing.T) {
	o := start(t)
	o.Events = 20_000
	flatOut, err := loadtest.Run(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	if flatOut.Events != o.Events || flatOut.Freshness.Count != o.Events || flatOut.VerifiedGroups < 1000 {
		t.Errorf("flat out:\n%v", flatOut)
	}

	o.Events, o.Rate, o.Duration = 0, 10_000, time.Second
	paced, err := loadtest.Run(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	if paced.Events > 10_000 || paced.Events < 5000 || paced.Freshness.Count != paced.Events || len(paced.Queries) != 8 {
		t.Errorf("at a rate:\n%v", paced)
	}

	o.Topic = "another"
	if _, err := loadtest.Run(t.Context(), o); !fault.Is(err, fault.WrongState) {
		t.Errorf("with a topic that the cube does not read: %v", err)
	}
}

// tamper passes calls on to a server, and lets change edit the rows of each answer.
func tamper(t *testing.T, server string, change func(sql string, rows [][]any)) string {
	t.Helper()
	target, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	mux, upstream := http.NewServeMux(), client.New(server)
	mux.Handle("/", httputil.NewSingleHostReverseProxy(target))
	mux.HandleFunc("/v1/query", func(w http.ResponseWriter, r *http.Request) {
		var query api.Query
		_ = json.NewDecoder(r.Body).Decode(&query)
		result, err := upstream.Query(r.Context(), query)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		change(query.SQL, result.Rows)
		_ = json.NewEncoder(w).Encode(result)
	})
	proxy := httptest.NewServer(mux)
	t.Cleanup(proxy.Close)
	return proxy.URL
}

func TestWrongAnswersAreErrors(t *testing.T) {
	var answers atomic.Int64
	for _, c := range []struct {
		name, sql string
		column    int
		value     func() string
		want      string
	}{
		{"users", "GROUP BY category, page", 2, func() string { return "999999" }, "999999 users"},
		{"sum", "GROUP BY event, campaign", 1, func() string { return "0.01" }, " 1 cents"},
		{"backwards", "SELECT count(*), event", 0, func() string { return strconv.FormatInt(1e9-1e6*answers.Add(1), 10) }, "went back"},
	} {
		t.Run(c.name, func(t *testing.T) {
			o := start(t)
			o.Rate, o.Duration = 2000, 500*time.Millisecond
			if c.name == "backwards" {
				o.Duration = time.Minute // the first wrong answer ends it
			}
			o.Server = tamper(t, o.Server, func(sql string, rows [][]any) {
				if strings.Contains(sql, c.sql) && len(rows) > 0 {
					rows[0][c.column] = json.Number(c.value())
				}
			})
			if _, err := loadtest.Run(t.Context(), o); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want an error with %q", err, c.want)
			}
		})
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	good := start(t)
	for name, spoil := range map[string]func(*loadtest.Options){
		"no brokers":    func(o *loadtest.Options) { o.Brokers = nil },
		"negative rate": func(o *loadtest.Options) { o.Rate = -1 },
		"unknown codec": func(o *loadtest.Options) { o.Compression = "zip" },
	} {
		o := good
		spoil(&o)
		if _, err := loadtest.Run(t.Context(), o); !fault.Is(err, fault.InvalidParameter) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
