package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/twmb/franz-go/pkg/kfake"
)

// TestMain puts this test binary on the PATH as livecube.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"livecube": main})
}

// TestScripts runs testdata/*.txtar. Beside testscript's commands they have:
//
//	start ARGS...   runs `livecube ARGS...` until it serves, and sets LIVECUBE_SERVER
//	signal NAME     sends it INT, TERM or KILL, and prints its output; ! expects a failure
//	broker          starts a Kafka broker, and sets BROKER
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Values[serverKey{}] = &server{}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"start": startCommand, "signal": signalCommand, "broker": brokerCommand,
		},
	})
}

type serverKey struct{}

// server is a livecube process that serves.
type server struct {
	process *exec.Cmd
	stdout  *bufio.Reader
	stderr  strings.Builder
}

var serving = regexp.MustCompile(`serving at (http://[\d.]+:\d+)`)

// start returns the URL that the process announces.
func (s *server) start(dir string, env, args []string) (url string, err error) {
	*s = server{process: exec.Command("livecube", args...)}
	s.process.Dir, s.process.Env, s.process.Stderr = dir, env, &s.stderr
	stdout, err := s.process.StdoutPipe()
	if err == nil {
		err = s.process.Start()
	}
	if err != nil {
		return "", err
	}
	s.stdout = bufio.NewReader(stdout)
	line, _ := s.stdout.ReadString('\n')
	if match := serving.FindStringSubmatch(line); match != nil {
		return match[1], nil
	}
	_, err = s.stop(syscall.SIGKILL)
	return "", fmt.Errorf("no server: %w\n%s%s", err, line, &s.stderr)
}

func (s *server) stop(signal os.Signal) (stdout []byte, err error) {
	_ = s.process.Process.Signal(signal) // Wait reports on a process that has ended
	stdout, err = io.ReadAll(s.stdout)
	return stdout, errors.Join(err, s.process.Wait())
}

func startCommand(ts *testscript.TestScript, _ bool, args []string) {
	env := []string{"LIVECUBE_LISTEN=127.0.0.1:0"}
	for _, name := range []string{"TMPDIR", "GOCOVERDIR", "LIVECUBE_CONFIG", "LIVECUBE_ZONE"} {
		if value := ts.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	s := ts.Value(serverKey{}).(*server)
	url, err := s.start(ts.MkAbs("."), env, args)
	ts.Check(err)
	ts.Defer(func() { _, _ = s.stop(syscall.SIGKILL) })
	ts.Setenv("LIVECUBE_SERVER", url)
}

func signalCommand(ts *testscript.TestScript, wantFailure bool, args []string) {
	signals := map[string]os.Signal{"INT": syscall.SIGINT, "TERM": syscall.SIGTERM, "KILL": syscall.SIGKILL}
	s := ts.Value(serverKey{}).(*server)
	stdout, err := s.stop(signals[args[0]])
	fmt.Fprintf(ts.Stdout(), "%s", stdout)
	fmt.Fprint(ts.Stderr(), &s.stderr)
	if (err != nil) != wantFailure {
		ts.Fatalf("the server ended with: %v", err)
	}
}

func brokerCommand(ts *testscript.TestScript, _ bool, _ []string) {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1))
	ts.Check(err)
	ts.Defer(broker.Close)
	ts.Setenv("BROKER", broker.ListenAddrs()[0])
}
