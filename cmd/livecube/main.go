// Command livecube is the server and its command-line client.
// docs/commands.md describes every command.
package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/alecthomas/kong"

	"livecube/serving/client"
)

// The exit statuses other than success.
const (
	exitFailure = 1
	exitUsage   = 2
)

type commands struct {
	Demo     demoCommand     `cmd:"" help:"Run a broker, a node, an example cube and live traffic in one process."`
	Serve    serveCommand    `cmd:"" help:"Run a node."`
	Init     initCommand     `cmd:"" help:"Print a cube file inferred from a file or a topic."`
	Apply    applyCommand    `cmd:"" help:"Create the tables that files define."`
	Load     loadCommand     `cmd:"" help:"Load files of JSON lines, plain or compressed, into a table."`
	Query    queryCommand    `cmd:"" help:"Run a SQL query."`
	Status   statusCommand   `cmd:"" help:"Show nodes, tables, lag, rejects, sizes and problems."`
	Rejects  rejectsCommand  `cmd:"" help:"List a cube's rejected records, or export their original bytes."`
	Pause    pauseCommand    `cmd:"" help:"Stop reading a cube's Kafka source."`
	Resume   resumeCommand   `cmd:"" help:"Read a paused or stopped source again."`
	Compact  compactCommand  `cmd:"" help:"Move all of a cube's rows so far into merged Parquet files."`
	Loadtest loadtestCommand `cmd:"" help:"Produce events, run queries, verify the answers, and report rates and latencies."`
	Version  versionCommand  `cmd:"" help:"Print the version."`
}

func main() {
	parser := newParser()
	args := os.Args[1:]
	if len(args) == 0 {
		args = []string{"--help"}
	}
	invocation, err := parser.Parse(args)
	if err != nil {
		printError(os.Stderr, usageError(err))
		os.Exit(exitUsage)
	}
	if err := invocation.Run(); err != nil {
		printError(os.Stderr, err)
		os.Exit(exitFailure)
	}
}

func newParser() *kong.Kong {
	return kong.Must(&commands{},
		kong.Name("livecube"),
		kong.Description("A real-time OLAP cube server: Kafka in, PostgreSQL's answers out."),
		nodeDefaults,
		kong.DefaultEnvars("LIVECUBE"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
	)
}

// serverFlag is part of every command that calls a server.
type serverFlag struct {
	Server string `default:"http://${listen}" placeholder:"URL" help:"The server to call (default: ${default})."`
}

func (f serverFlag) client() *client.Client { return client.New(f.Server) }

type versionCommand struct{}

func (versionCommand) Run() error {
	_, err := fmt.Printf("livecube %s (%s, %s/%s)\n", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}

// version is the module's, which Go derives from the tag or commit it builds.
func version() string {
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}
