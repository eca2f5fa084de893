package demo_test

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"os"
	"regexp"
	"testing"
	"time"

	"livecube/loadtest/demo"
	"livecube/serving/api"
	"livecube/serving/client"
)

var (
	queryCommand = regexp.MustCompile(`^  'my bin/livecube' query --server (\S+) "(.*)"$`)
	lastLine     = regexp.MustCompile(`^Ctrl-C`)
)

func TestPrintedQueriesWorkAndRowsArrive(t *testing.T) {
	const history = 5000
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	printed, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		err := demo.Run(ctx, demo.Options{Listen: "127.0.0.1:0", History: history, Out: out, Program: "my bin/livecube"})
		out.Close()
		ended <- err
	}()

	var commands [][]string
	for lines := bufio.NewScanner(printed); lines.Scan() && !lastLine.MatchString(lines.Text()); {
		if command := queryCommand.FindStringSubmatch(lines.Text()); command != nil {
			commands = append(commands, command[1:])
		}
	}
	if len(commands) == 0 {
		stop()
		t.Fatalf("no query was printed: %v", <-ended)
	}
	server := client.New(commands[0][0])
	ask := func(sql string) [][]any {
		result, err := server.Query(ctx, api.Query{SQL: sql})
		if err != nil || len(result.Rows) == 0 {
			t.Fatalf("%s: %v, %v", sql, result, err)
		}
		return result.Rows
	}
	for _, command := range commands {
		ask(command[1])
	}
	for rows := int64(0); rows <= history; time.Sleep(10 * time.Millisecond) {
		rows, _ = ask("SELECT count(*) FROM clicks")[0][0].(json.Number).Int64()
	}

	server.Close()
	stop()
	if err := <-ended; err != nil {
		t.Errorf("stopping: %v", err)
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("the demo left %v behind", left)
	}
}
