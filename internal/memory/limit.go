package memory

import (
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"

	"livecube/internal/fault"
)

const (
	// MinLimit leaves room for the buffers that do not shrink with the limit.
	MinLimit = 256 << 20
	// By default a node takes 1/defaultShare of the machine or its container.
	defaultShare = 2
	// gcPercent is below Go's default because the heap is mostly columns with no
	// pointers in them: collections are cheap, and spare heap is not.
	gcPercent = 40
)

// Limit sets the process's memory limit, to the default if bytes is 0, and
// returns the budget that divides it.
func Limit(bytes int64) (*Budget, error) {
	if bytes == 0 {
		total, err := memlimit.FromSystem()
		if err != nil {
			return nil, fault.New(fault.IO, "cannot tell how much memory there is: %w", err).WithHint("Give --memory.")
		}
		if container, err := memlimit.FromCgroup(); err == nil {
			total = min(total, container)
		}
		bytes = max(MinLimit, int64(total/defaultShare))
	}
	if bytes < MinLimit {
		return nil, fault.New(fault.InvalidParameter, "--memory must be at least %s", humanize.IBytes(MinLimit))
	}
	// The runtime's limit leaves out the program's own pages.
	debug.SetMemoryLimit(bytes - bytes/16)
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	return NewBudget(bytes), nil
}
