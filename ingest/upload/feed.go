package upload

import (
	"context"
	"io"
	"time"

	"livecube/internal/fault"
	"livecube/internal/parallel"
)

// patience is how long text that has arrived may wait for more before it is
// decoded, so that a bad record on an idle pipe is reported.
const patience = 500 * time.Millisecond

// feed fills blocks from a reader that may block for ever. It reads on other
// goroutines, so that it can stop waiting.
type feed struct {
	r io.Reader
	// patient makes fill wait until its block is full.
	patient bool
	// ended says that all the text has been delivered.
	ended bool

	// pending is not nil while a read is in progress.
	pending chan reading
	// ready is what has been read and not delivered.
	ready reading
}

type reading struct {
	text []byte
	err  error
}

// paused reports whether the last fill gave up waiting.
func (f *feed) paused() bool { return f.pending != nil }

// fill reads until b holds size bytes, the text ends, or b has grown and
// patience has run out.
func (f *feed) fill(ctx context.Context, b *block, size int) error {
	var timeout <-chan time.Time
	for !f.ended && len(b.text) < size {
		room := b.text[len(b.text):size]
		switch {
		case len(f.ready.text) > 0:
			n := min(len(room), len(f.ready.text))
			if &room[0] != &f.ready.text[0] { // the read began in an earlier block
				copy(room, f.ready.text)
			}
			b.text, f.ready.text = b.text[:len(b.text)+n], f.ready.text[n:]
			if timeout == nil && !f.patient {
				timeout = time.After(patience)
			}
			continue
		case f.ready.err == io.EOF: //nolint:errorlint // an error that wraps EOF is a failure
			f.ended = true
			continue
		case f.ready.err != nil:
			return f.ready.err
		case f.pending == nil:
			f.pending = startReading(f.r, room)
		}
		select {
		case f.ready = <-f.pending:
			f.pending = nil
		case <-timeout:
			b.lent = true
			return nil
		case <-ctx.Done():
			b.lent = true
			return f.abandon(ctx)
		}
	}
	return nil
}

// abandon gives up on the pending read. A lost connection both ends ctx and fails
// the read, whose error says more, so that gets a moment to arrive.
func (f *feed) abandon(ctx context.Context) error {
	select {
	case r := <-f.pending:
		if fault.Is(r.err, fault.BadData) {
			return r.err
		}
	case <-time.After(patience / 10):
	}
	return context.Cause(ctx)
}

func startReading(r io.Reader, room []byte) chan reading {
	done := make(chan reading, 1)
	go func() {
		var n int
		err := parallel.Guarded(func() (err error) {
			n, err = r.Read(room)
			return err
		})
		done <- reading{room[:n], err}
	}()
	return done
}
