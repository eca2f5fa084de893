package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"livecube/internal/inputs"
)

// redrawAfter keeps the progress bar from costing more than the upload.
const redrawAfter = 100 * time.Millisecond

// progressBar shows how much of a file has been sent, on a terminal only.
type progressBar struct {
	// mutex orders remove after the last drawing: a refused upload's bytes may
	// still be in flight.
	mutex sync.Mutex
	bar   *progressbar.ProgressBar
}

func newProgressBar(in inputs.Input) *progressBar {
	if !isTerminal(os.Stderr) || in.Name == inputs.Stdin && isTerminal(os.Stdin) {
		return &progressBar{}
	}
	size := cmp.Or(in.Size, -1) // unknown, which shows a spinner
	return &progressBar{bar: progressbar.NewOptions64(size,
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetDescription(printable(filepath.Base(in.Name))),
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
