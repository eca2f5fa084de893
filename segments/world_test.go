package segments

import (
	"bytes"
	"context"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"livecube/coord"
	"livecube/internal/fault"
	"livecube/internal/objstore"
)

// mishap is what goes wrong at one step of I/O.
type mishap int

const (
	nothing     mishap = iota
	refused            // it fails, and the caller knows that it had no effect
	lost               // it has no effect, but the caller cannot know
	unreported         // it takes effect, and is reported to have failed
	delayed            // it is reported to have failed, and takes effect before the next
	crashBefore        // the process dies
	crashAfter
	mishaps
)

// world is all that outlasts a process: the disk, the objects and the catalog.
type world struct {
	mu      sync.Mutex
	random  *rand.Rand
	disk    *vfs.MemFS
	objects map[string][]byte
	state   *coord.State
	index   uint64
	delayed *coord.Command
	// decide is asked at each step of I/O, with mu held. nil lets all succeed.
	decide func(step string) mishap
}

func newWorld(seed uint64) *world {
	return &world{random: rand.New(rand.NewPCG(seed, 1)), disk: vfs.NewCrashableMem(), objects: map[string][]byte{}, state: coord.NewState()}
}

func (w *world) setDecide(decide func(step string) mishap) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.decide = decide
}

// applyLocked runs a command, after the delayed one if there is one.
func (w *world) applyLocked(c *coord.Command) error {
	if late := w.delayed; late != nil {
		w.delayed = nil
		_ = w.applyLocked(late) // nobody is waiting for its outcome
	}
	w.index++
	return w.state.Apply(w.index, c)
}

// process is one run of a node: its catalog, object store and file system. Once
// it is dead, nothing that it does reaches the world.
type process struct {
	*world
	epoch uint64
	dead  bool
	// meanwhile, unless nil, runs before and after each command.
	meanwhile func(coord.Command)
}

func (w *world) start() *process {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.applyLocked(&coord.Command{Node: "a", Time: time.Now(), Join: &coord.Join{Cluster: "c"}}); err != nil {
		panic(err)
	}
	return &process{world: w, epoch: w.state.Catalog.Epochs["a"]}
}

// dieLocked cuts the power. Some of what was not synced survives.
func (p *process) dieLocked() {
	if !p.dead {
		p.dead = true
		p.disk = p.disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * p.random.IntN(3), RNG: p.random})
	}
}

func (p *process) die() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dieLocked()
}

func (p *process) isDead() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.dead
}

func (p *process) mishapLocked(step string) mishap {
	switch {
	case p.dead:
		return lost
	case p.decide == nil:
		return nothing
	}
	return p.decide(step)
}

// stepLocked does something to the world, or suffers a mishap.
func (p *process) stepLocked(m mishap, do func() error) error {
	if m == nothing {
		return do()
	}
	if m == unreported || m == crashAfter {
		_ = do()
	}
	if m == crashBefore || m == crashAfter {
		p.dieLocked()
	}
	if m == refused {
		return fault.New(fault.Conflict, "injected refusal")
	}
	return fault.New(fault.Unavailable, "injected failure")
}

func (p *process) Apply(c coord.Command) error {
	if p.meanwhile != nil {
		p.meanwhile(c)
		defer p.meanwhile(c)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	c.Time, c.Node, c.Epoch = time.Now(), "a", p.epoch
	m := p.mishapLocked("command")
	switch {
	case m == refused && c.Abandon != nil: // only a node that has been replaced is refused that
		m = lost
	case m == delayed && p.delayed == nil:
		p.delayed = &c
	}
	return p.stepLocked(m, func() error { return p.applyLocked(&c) })
}

func (p *process) Catalog() *coord.Catalog {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.state.Catalog
}

func (p *process) Receipt(table uint64, key string) (coord.Counts, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.state.Receipt(table, key, time.Now())
}

func (p *process) Retired() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.state.Retired))
}

func (p *process) Epoch() uint64   { return p.epoch }
func (p *process) Problem() error  { return nil }
func (p *process) Snapshot() error { return nil }

func (p *process) onObjects(step string, do func() error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.stepLocked(p.mishapLocked(step), do); err != nil {
		return fault.New(fault.IO, "%s: %s", step, err.Error())
	}
	return nil
}

func (p *process) Put(_ context.Context, name string, data []byte) error {
	return p.onObjects("put "+name, func() error {
		p.objects[name] = bytes.Clone(data)
		return nil
	})
}

func (p *process) Delete(_ context.Context, name string) error {
	return p.onObjects("delete "+name, func() error {
		delete(p.objects, name)
		return nil
	})
}

type object struct{ *bytes.Reader }

func (object) Close() error { return nil }

func (p *process) Open(_ context.Context, name string) (opened objstore.Object, err error) {
	err = p.onObjects("read "+name, func() error {
		data, ok := p.objects[name]
		if opened = (object{bytes.NewReader(data)}); !ok {
			return fs.ErrNotExist
		}
		return nil
	})
	return opened, err
}

// fs dies at any write, and fails reads and writes of Pebble's tables. A failed
// write of its log or manifest ends a real process, so there it is a crash too.
func (p *process) fs() vfs.FS {
	return errorfs.Wrap(p.disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		p.mu.Lock()
		defer p.mu.Unlock()
		isTable, isWrite := strings.HasSuffix(op.Path, ".sst"), op.Kind.ReadOrWrite() == errorfs.OpIsWrite
		canFail := isTable && (op.Kind == errorfs.OpFileReadAt || op.Kind == errorfs.OpFileWrite)
		if p.dead || !isWrite && !canFail {
			return nil
		}
		switch m := p.mishapLocked("disk"); {
		case m == nothing:
		case canFail && m < crashBefore:
			return errorfs.ErrInjected
		default:
			p.dieLocked()
		}
		return nil
	}))
}
