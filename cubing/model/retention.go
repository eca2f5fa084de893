package model

import (
	"math"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
)

// Retention says how long a cube keeps what it need not keep for good.
type Retention struct {
	// Rejects go when they are this old or, oldest first, when their files take
	// more than RejectBytes.
	Rejects     time.Duration
	RejectBytes int64
}

// defaultRetention outlasts a week's absence, and holds millions of records.
var defaultRetention = Retention{Rejects: 14 * 24 * time.Hour, RejectBytes: 1 << 30}

var durationUnits = map[byte]time.Duration{'s': time.Second, 'm': time.Minute, 'h': time.Hour, 'd': 24 * time.Hour}

func (b *builder) readRetention(root *node) error {
	b.Retention = defaultRetention
	n := root.get("retention")
	if n == nil {
		return nil
	}
	for _, name := range []string{"detail", "minute", "hour", "day", "month", "year"} {
		if key := n.key(name); key != nil {
			return key.notSupported(`the retention of "` + name + `"`)
		}
	}
	err := n.checkKeys("retention", "rejects", "reject_bytes")
	if age := n.get("rejects"); err == nil && age != nil {
		b.Retention.Rejects, err = readDuration(age, "the retention of rejects")
	}
	if size := n.get("reject_bytes"); err == nil && size != nil {
		b.Retention.RejectBytes, err = readSize(size, "reject_bytes")
	}
	return err
}

func readDuration(n *node, what string) (time.Duration, error) {
	text, err := n.scalar(what)
	if err != nil {
		return 0, err
	}
	unit := durationUnits[text[len(text)-1]]
	count, err := strconv.ParseInt(text[:len(text)-1], 10, 64)
	if err != nil || unit == 0 || count <= 0 || count > math.MaxInt64/int64(unit) {
		return 0, n.errorf("%s must be a time such as 7d, 12h or 30m, not %q", what, text)
	}
	return time.Duration(count) * unit, nil
}

func readSize(n *node, what string) (int64, error) {
	text, err := n.scalar(what)
	if err != nil {
		return 0, err
	}
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes == 0 || bytes > math.MaxInt64 {
		return 0, n.errorf("%s must be a size such as 500MiB or 2GB, not %q", what, text)
	}
	return int64(bytes), nil
}
