package main

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"livecube/internal/inputs"
	"livecube/serving/api"
	"livecube/serving/client"
)

type loadCommand struct {
	Table string   `arg:"" help:"The table to load into."`
	Files []string `arg:"" name:"file" help:"Files, globs or s3:// paths, plain, gzip or zstd; - is standard input."`
	serverFlag
	SkipBad bool `help:"Put bad rows in system.rejects. Without it, one bad row fails its whole file."`
	fileFlags
}

// fileFlags say how to read a file.
type fileFlags struct {
	Format      string   `default:"auto" enum:"auto,json,csv,tsv,parquet,arrow" env:"-" help:"json, csv, tsv, parquet or arrow; auto goes by each file's name or first bytes."`
	Encoding    string   `placeholder:"NAME" help:"The character set of JSON or CSV, such as windows-1252 (default: UTF-8)."`
	Delimiter   string   `placeholder:"CHAR" help:"CSV: the separator, or tab (default: the one that the file shows)."`
	DecimalMark string   `placeholder:"MARK" help:"CSV: point or comma (default: the one that the file shows)."`
	NoHeader    bool     `help:"CSV: there is no header, and the fields are in the order of the cube's columns."`
	Columns     []string `placeholder:"NAME" help:"CSV: there is no header, and the fields have these names."`
	Null        []string `placeholder:"TEXT" sep:"none" help:"CSV: a spelling of NULL besides the empty field; may be repeated."`
	S3Endpoint  string   `name:"s3-endpoint" env:"LIVECUBE_S3_ENDPOINT" placeholder:"URL" help:"The store of s3:// paths (default: AWS_ENDPOINT_URL, or Amazon's)."`
}

func (c *loadCommand) Run() error {
	ctx := context.Background()
	// A mistyped name must not leave the earlier files loaded.
	files, err := inputs.Finder{S3Endpoint: c.S3Endpoint}.Find(ctx, c.Files)
	if err != nil {
		return err
	}
	server := c.client()
	var total api.Uploaded
	for i, file := range files {
		uploaded, err := c.load(ctx, server, file)
		if err != nil {
			printStop(files, i)
			return err
		}
		total.Accepted += uploaded.Accepted
		total.Rejected += uploaded.Rejected
	}
	if len(files) > 1 {
		printUploaded("total", total)
	}
	if total.Rejected > 0 {
		fmt.Fprintf(os.Stderr, "to see the rejects: livecube rejects %s\n", printable(c.Table))
	}
	return nil
}

// printStop says how far a load of several files got, as running it again would
// load the first ones twice.
func printStop(files []inputs.Input, failed int) {
	switch {
	case failed > 0:
		fmt.Fprintf(os.Stderr, "loaded %d of %d files, up to and including %s; leave them out when you try again\n",
			failed, len(files), printable(files[failed-1].Name))
	case len(files) > 1:
		fmt.Fprintf(os.Stderr, "loaded 0 of %d files\n", len(files))
	}
}

func (c *loadCommand) load(ctx context.Context, server *client.Client, file inputs.Input) (api.Uploaded, error) {
	body, err := file.Open(ctx)
	if err != nil {
		return api.Uploaded{}, err
	}
	defer body.Close()
	bar := newProgressBar(file)
	uploaded, err := server.Upload(ctx, c.Table, body, client.UploadOptions{
		ContentType: c.contentType(file.Name),
		Parameters:  c.parameters(),
		SkipBad:     c.SkipBad,
		Progress:    bar.set,
	})
	bar.remove()
	if err != nil {
		return uploaded, inFile(file.Name, err)
	}
	printUploaded(file.Name, uploaded)
	return uploaded, nil
}

func (c *loadCommand) parameters() url.Values {
	parameters := url.Values{"columns": c.Columns, "null": c.Null}
	for name, value := range map[string]string{"encoding": c.Encoding, "delimiter": c.Delimiter, "decimal_mark": c.DecimalMark} {
		if value != "" {
			parameters.Set(name, value)
		}
	}
	if c.NoHeader {
		parameters.Set("no_header", "true")
	}
	return parameters
}

func printUploaded(name string, uploaded api.Uploaded) {
	fmt.Printf("%s: %s accepted, %s rejected\n", printable(name), humanize.Comma(uploaded.Accepted), humanize.Comma(uploaded.Rejected))
	for _, warning := range uploaded.Warnings {
		fmt.Fprintf(os.Stderr, "warning: %s: %s\n", printable(name), printable(warning))
	}
}

// contentTypes has the values of --format, and the extensions that name a format.
var contentTypes = map[string]string{
	"json": api.MediaJSONLines, "jsonl": api.MediaJSONLines, "ndjson": api.MediaJSONLines,
	"csv": api.MediaCSV, "tsv": api.MediaTSV, "parquet": api.MediaParquet, "arrow": api.MediaArrow,
}

func (c *fileFlags) contentType(path string) string {
	path = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(path), ".gz"), ".zst")
	return cmp.Or(contentTypes[c.Format], contentTypes[strings.TrimPrefix(filepath.Ext(path), ".")], api.MediaUnknown)
}
