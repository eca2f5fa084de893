package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"

	"livecube/internal/fault"
	"livecube/serving/api"
	"livecube/serving/client"
)

// redrawAfter keeps the progress bar from costing more than the upload.
const redrawAfter = 100 * time.Millisecond

type loadCommand struct {
	Table string   `arg:"" help:"The table to load into."`
	Files []string `arg:"" name:"file" help:"Files of JSON lines, plain, gzip or zstd; - is standard input."`
	serverFlag
	SkipBad bool `help:"Put bad rows in system.rejects. Without it, one bad row fails its whole file."`
}

func (c *loadCommand) Run() error {
	// A mistyped name must not leave the earlier files loaded.
	for _, path := range c.Files {
		if err := checkInput(path); err != nil {
			return err
		}
	}
	server := c.client()
	var total api.Uploaded
	for _, path := range c.Files {
		uploaded, err := c.load(server, path)
		if err != nil {
			return err
		}
		total.Accepted += uploaded.Accepted
		total.Rejected += uploaded.Rejected
	}
	if len(c.Files) > 1 {
		printUploaded("total", total)
	}
	if total.Rejected > 0 {
		fmt.Fprintf(os.Stderr, "to see the rejects: livecube query \"SELECT record_offset, reason, payload "+
			"FROM system.rejects WHERE table_name = '%s'\"\n", printable(c.Table))
	}
	return nil
}

func checkInput(path string) error {
	if path == stdinName {
		return nil
	}
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return fault.New(fault.InvalidParameter, "%s is a folder", path).
			WithHint("name the files in it: %s", filepath.Join(path, "*"))
	}
	return err
}

func (c *loadCommand) load(server *client.Client, path string) (api.Uploaded, error) {
	file, err := openInput(path)
	if err != nil {
		return api.Uploaded{}, err
	}
	defer file.Close()
	bar := newProgressBar(file)
	uploaded, err := server.Upload(context.Background(), c.Table, file, client.UploadOptions{
		ContentType: contentType(path),
		SkipBad:     c.SkipBad,
		Progress:    bar.set,
	})
	bar.remove()
	if err != nil {
		return uploaded, inFile(inputName(file), err)
	}
	printUploaded(inputName(file), uploaded)
	return uploaded, nil
}

func printUploaded(name string, uploaded api.Uploaded) {
	fmt.Printf("%s: %s accepted, %s rejected\n", printable(name), humanize.Comma(uploaded.Accepted), humanize.Comma(uploaded.Rejected))
}

// contentTypes has the extensions of formats other than JSON, the default.
var contentTypes = map[string]string{".csv": api.MediaCSV, ".parquet": api.MediaParquet}

func contentType(path string) string {
	path = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(path), ".gz"), ".zst")
	return contentTypes[filepath.Ext(path)]
}

// progressBar shows how much of a file has been sent, on a terminal only.
type progressBar struct {
	// mutex orders remove after the last drawing: a refused upload's bytes may
	// still be in flight.
	mutex sync.Mutex
	bar   *progressbar.ProgressBar
}

func newProgressBar(file *os.File) *progressBar {
	if !isTerminal(os.Stderr) || isTerminal(file) {
		return &progressBar{}
	}
	size := int64(-1) // unknown, which shows a spinner
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		size = info.Size()
	}
	return &progressBar{bar: progressbar.NewOptions64(size,
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetDescription(printable(filepath.Base(inputName(file)))),
		progressbar.OptionShowBytes(true),
		progressbar.OptionUseIECUnits(true),
		progressbar.OptionShowCount(),
		progressbar.OptionSetWidth(20),
		progressbar.OptionThrottle(redrawAfter),
		progressbar.OptionSetSpinnerChangeInterval(0), // or it draws from a goroutine of its own
	)}
}

func (p *progressBar) set(sent int64) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.bar != nil {
		_ = p.bar.Set64(sent) // a bar that cannot be drawn is no reason to stop
	}
}

func (p *progressBar) remove() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.bar != nil {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
		p.bar = nil
	}
}
