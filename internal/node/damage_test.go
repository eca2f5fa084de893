package node_test

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"livecube/internal/fault"
	"livecube/internal/node"
	"livecube/serving/api"
	"livecube/serving/client"
)

var flips = flag.Int("flips", 4, "how many bytes to flip in each stored file")

const salesFile = `
cube: sales
source: {kafka: {brokers: [%q], topic: sales}}
time: ts
columns: {ts: timestamptz, user_id: text, amt: bigint}
measures: [sum(amt), count(distinct user_id)]
cuboids: [{grain: day}]
`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// withNode runs a node for as long as use takes.
func withNode(t *testing.T, dir string, use func(*client.Client) error) error {
	n, err := node.Start(t.Context(), node.Config{Data: dir, Listen: "127.0.0.1:0", Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	server := client.New(n.URL())
	defer func() {
		server.Close()
		_ = n.Close(context.Background()) // the damage may show here too
	}()
	return use(server)
}

// answers reads every column of every kind of file.
func answers(ctx context.Context, server *client.Client) (all string, err error) {
	for _, query := range []api.Query{
		{SQL: "SELECT ts, user_id, amt FROM sales ORDER BY amt"},
		{SQL: "SELECT ts::date, count(*), sum(amt), count(DISTINCT user_id) FROM sales GROUP BY 1 ORDER BY 1"},
		{SQL: "SELECT * FROM system.rejects ORDER BY record_offset"},
	} {
		result, err := server.Query(ctx, query)
		if err != nil {
			return "", err
		}
		all += fmt.Sprintln(result.Rows)
	}
	return all, nil
}

// fill gives a data folder every kind of file. It returns the answers, and a
// copy of the folder as a kill would have left it.
func fill(t *testing.T, dir string) (want, killed string) {
	ctx, sent := t.Context(), 0
	cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "sales"))
	t.Cleanup(cluster.Close)
	producer, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("sales"))
	must(t, err)
	defer producer.Close()
	sale := func() string {
		sent++
		return fmt.Sprintf(`{"ts": %d, "user_id": "u%d", "amt": %d}`, 1772409600+sent*5000, sent/2, sent)
	}
	produce := func() {
		var records []*kgo.Record
		for range 30 {
			records = append(records, kgo.StringRecord(sale()))
		}
		must(t, producer.ProduceSync(ctx, records...).FirstErr())
	}
	upload := func(server *client.Client) {
		_, err := server.Upload(ctx, "sales", strings.NewReader(sale()+"\nbad "+sale()), client.UploadOptions{SkipBad: true})
		must(t, err)
	}
	must(t, withNode(t, dir, func(server *client.Client) error {
		_, err := server.Apply(ctx, "sales", fmt.Appendf(nil, salesFile, cluster.ListenAddrs()[0]), false)
		must(t, err)
		produce()
		must(t, server.Compact(ctx, "sales"))
		produce()
		return server.Seal(ctx, "sales")
	}))
	// A start moves Pebble's log to a table.
	killed = t.TempDir()
	must(t, withNode(t, dir, func(server *client.Client) (err error) {
		for range 2 {
			produce()
			must(t, server.Seal(ctx, "sales"))
		}
		upload(server) // the last entry of Raft's log
		must(t, os.CopyFS(killed, os.DirFS(dir)))
		want, err = answers(ctx, server)
		return err
	}))
	return want, killed
}

func TestAFlippedByteGivesTheRightAnswerOrNamesTheFile(t *testing.T) {
	stopped := t.TempDir()
	want, killed := fill(t, stopped)
	random, kinds := rand.New(rand.NewPCG(1, 1)), map[string]bool{}
	for state, dir := range map[string]string{"stopped": stopped, "killed": killed} {
		must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
			data, _ := os.ReadFile(filepath.Join(dir, path)) // nothing for a folder
			if len(data) == 0 || state == "stopped" && strings.HasPrefix(path, "history") {
				return err
			}
			kinds[strings.Trim(filepath.Base(path), "-0123456789")] = true
			for flip := range *flips {
				at, bit := random.IntN(len(data)), byte(1)<<random.IntN(8)
				if flip == 0 { // where damage looks most like a torn write
					at = len(data) - min(len(data), 15)
				}
				t.Run(fmt.Sprintf("%s %s at %d", state, filepath.Base(path), at), func(t *testing.T) {
					t.Parallel()
					damaged := t.TempDir()
					must(t, os.CopyFS(damaged, os.DirFS(dir)))
					flipped := append([]byte(nil), data...)
					flipped[at] ^= bit
					must(t, os.WriteFile(filepath.Join(damaged, path), flipped, 0o600))
					checkDamaged(t, damaged, path, want)
				})
			}
			return err
		}))
	}
	for _, kind := range []string{"raft.db", "raft.mark", "snapshot", ".sst", ".log", "MANIFEST", "OPTIONS"} {
		if !kinds[kind] {
			t.Errorf("there was no %s among %v", kind, kinds)
		}
	}
}

func checkDamaged(t *testing.T, dir, path, want string) {
	ask := func(server *client.Client) error {
		for range 2 {
			got, err := answers(t.Context(), server)
			if err == nil && got != want {
				t.Fatalf("got\n%swant\n%s", got, want)
			}
			if err == nil {
				err = server.Compact(t.Context(), "sales")
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	err := withNode(t, dir, ask)
	if err == nil {
		return
	}
	t.Log(err)
	folder, name, _ := strings.Cut(path, "/")
	if folder != "sealed" {
		if !strings.Contains(err.Error(), name) {
			t.Errorf("the error does not name %s", name)
		}
		return
	}
	// The way out that the error gives must work.
	sealed := filepath.Join(dir, folder)
	if !strings.Contains(fault.From(err).Hint, "remove the folder "+sealed) || strings.HasSuffix(name, ".sst") && !strings.Contains(err.Error(), strings.TrimSuffix(name, ".sst")) {
		t.Errorf("the error does not name %s and the way out", name)
	}
	must(t, os.RemoveAll(sealed))
	must(t, withNode(t, dir, ask))
}
