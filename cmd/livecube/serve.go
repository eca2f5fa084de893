package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"

	"livecube/ingest/upload"
	"livecube/internal/node"
	"livecube/internal/secret"
	"livecube/segments"
)

// nodeDefaults lets the flags' tags, and so the help, name the real defaults.
var nodeDefaults = kong.Vars{
	"listen":           node.DefaultListen,
	"query_timeout":    node.DefaultQueryTimeout.String(),
	"max_upload":       humanize.IBytes(upload.DefaultBodyLimit),
	"max_decompressed": humanize.IBytes(upload.DefaultDecompressedLimit),
	"max_spool":        humanize.IBytes(upload.DefaultSpoolLimit),
	"seal_after":       segments.DefaultSealAfter.String(),
	"seal_rows":        strconv.Itoa(segments.DefaultSealRows),
	"compact_after":    segments.DefaultCompactAfter.String(),
	"compact_rows":     strconv.Itoa(segments.DefaultCompactRows),
}

type serveCommand struct {
	Data            string        `required:"" placeholder:"DIR" help:"The folder that holds everything; made if missing."`
	Listen          string        `default:"${listen}" help:"The HTTP address, on loopback. Port 0 picks a free one."`
	Zone            string        `default:"UTC" help:"The default time zone of new cubes and of queries."`
	Memory          byteSize      `placeholder:"SIZE" help:"The limit on memory, such as 4GiB (default: half of the machine's)."`
	QueryTimeout    time.Duration `default:"${query_timeout}" help:"The longest that a query may run."`
	SealAfter       time.Duration `default:"${seal_after}" help:"Seal the rows in memory when the oldest has waited this long."`
	SealRows        int           `default:"${seal_rows}" help:"Seal the rows in memory when there are this many."`
	CompactAfter    time.Duration `default:"${compact_after}" help:"Compact sealed rows to Parquet when the oldest has waited this long."`
	CompactRows     int           `default:"${compact_rows}" help:"Compact sealed rows to Parquet when there are this many."`
	MaxUpload       byteSize      `default:"${max_upload}" placeholder:"SIZE" help:"The largest upload, as sent (default: ${default})."`
	MaxDecompressed byteSize      `default:"${max_decompressed}" placeholder:"SIZE" help:"The largest upload once decompressed (default: ${default})."`
	MaxSpool        byteSize      `default:"${max_spool}" placeholder:"SIZE" help:"The largest Parquet or Arrow file, which is kept on disk while it is read (default: ${default})."`
	SecretEnv       []string      `placeholder:"NAME" help:"The variables that cube files may name as secrets."`
	SecretDir       []string      `placeholder:"DIR" help:"The folders whose files cube files may name as secrets."`
	LogLevel        slog.Level    `default:"info" help:"debug, info, warn or error."`
	LogFormat       string        `default:"text" enum:"text,json" help:"text or json. Logs go to standard error."`
	Config          configFile    `placeholder:"FILE" help:"A YAML file of these flags. Flags and variables override it."`
}

func (c *serveCommand) Validate() error {
	if min(c.QueryTimeout, c.SealAfter, c.CompactAfter) <= 0 || min(c.SealRows, c.CompactRows) <= 0 {
		return errors.New("times and row counts must be above 0")
	}
	if min(c.MaxUpload, c.MaxDecompressed, c.MaxSpool) <= 0 {
		return errors.New("the limits on uploads must be above 0")
	}
	return nil
}

func (c *serveCommand) Run() error {
	ctx := untilSignal()
	n, err := node.Start(ctx, node.Config{
		Data: c.Data, Listen: c.Listen, Zone: c.Zone, Memory: int64(c.Memory), QueryTimeout: c.QueryTimeout,
		SealAfter: c.SealAfter, SealRows: c.SealRows, CompactAfter: c.CompactAfter, CompactRows: c.CompactRows,
		Uploads: upload.Limits{Body: int64(c.MaxUpload), Decompressed: int64(c.MaxDecompressed), Spool: int64(c.MaxSpool)},
		Version: version(), Log: newLogger(c.LogLevel, c.LogFormat), Secrets: secret.Reader{Env: c.SecretEnv, Dirs: c.SecretDir},
	})
	if err != nil {
		return err
	}
	fmt.Println("livecube is serving at", n.URL())
	<-ctx.Done()
	return n.Close(context.Background())
}

// untilSignal returns a context that the first SIGINT or SIGTERM ends. The
// second ends the process.
func untilSignal() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel()
		<-signals
		printError(os.Stderr, errors.New("stopped at once by a second signal"))
		os.Exit(exitFailure)
	}()
	return ctx
}

func newLogger(level slog.Level, format string) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if format == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

// byteSize is a flag such as 512MiB or 4GB.
type byteSize int64

func (s *byteSize) UnmarshalText(text []byte) error {
	bytes, err := humanize.ParseBytes(string(text))
	if err != nil || bytes > math.MaxInt64 {
		return fmt.Errorf("%q is not a size such as 512MiB or 4GB", text)
	}
	*s = byteSize(bytes)
	return nil
}
