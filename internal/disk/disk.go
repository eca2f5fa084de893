// Package disk refuses large writes before a disk is quite full, so that the
// small ones which record progress and free space can still be made.
package disk

import (
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/dustin/go-humanize"

	"livecube/internal/fault"
)

// The bytes that each kind of write leaves free. Those that lead to space being
// freed go on for longer: a compaction empties Pebble, and then deletes.
const (
	SealReserve   = 64 << 20
	ObjectReserve = 32 << 20
	DeleteReserve = 16 << 20
)

// Require fails unless the disk that holds dir has some bytes free. One that
// cannot tell is taken to have them.
func Require(fs vfs.FS, dir string, bytes int64) error {
	if usage, err := fs.GetDiskUsage(dir); err == nil && usage.AvailBytes < uint64(bytes) {
		return fault.New(fault.IO, "%w: the disk under %s has %s free, and %s are needed", syscall.ENOSPC, dir,
			humanize.IBytes(usage.AvailBytes), humanize.IBytes(uint64(bytes))).
			WithHint("Nothing is lost. Free some space, or drop a table; work goes on by itself when there is room.")
	}
	return nil
}
