package idset

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// gapsTag starts a set stored as varints. Portable Roaring starts with 0x3A or
// 0x3B, so the first byte tells the two apart.
const gapsTag = 0

// AppendBinary appends the stored form of s: portable Roaring for a bitmap,
// else a zero byte, the first code and the gaps to the next ones as varints.
func (s Set) AppendBinary(dst []byte) ([]byte, error) {
	if len(s.Words) > 0 {
		set := roaring.FromDense(s.Words, false)
		set.RunOptimize()
		out := bytes.NewBuffer(dst)
		_, err := set.WriteTo(out)
		return out.Bytes(), err
	}
	dst = append(dst, gapsTag)
	previous := uint32(0)
	for _, code := range s.Run {
		dst = binary.AppendUvarint(dst, uint64(code-previous))
		previous = code
	}
	return dst, nil
}

var errBadSet = errors.New("an id set is malformed or names an id that its dictionary lacks")

// GrowStored makes room for n stored sets.
func (c *Column) GrowStored(n int, stored func(i int) []byte) {
	codes := 0
	for i := range n {
		if data := stored(i); len(data) > 0 && data[0] == gapsTag {
			codes += countVarints(data[1:])
		} else {
			codes += 2 // a bitmap's mark and index
		}
	}
	c.Grow(n, codes)
}

func countVarints(data []byte) int {
	n := len(data)
	for ; len(data) >= 8; data = data[8:] {
		n -= bits.OnesCount64(binary.LittleEndian.Uint64(data) & 0x8080808080808080)
	}
	for _, b := range data {
		n -= int(b >> 7)
	}
	return n
}

// AppendStored decodes what Set.AppendBinary wrote and appends it to c. Every
// code must be below limit. After an error, c is of no use.
func (c *Column) AppendStored(data []byte, limit int) error {
	if len(data) == 0 {
		return errBadSet
	}
	if data[0] != gapsTag {
		return c.appendRoaring(data, limit)
	}
	return c.appendGaps(data[1:], limit)
}

// maxGapShift is the place of the last 7 bits of a 32-bit varint.
const maxGapShift = 28

func (c *Column) appendGaps(data []byte, limit int) error {
	if len(data) > 0 && data[len(data)-1] >= 0x80 {
		return errBadSet
	}
	start, count := len(c.codes), countVarints(data)
	c.codes = withRoom(c.codes, count)[:start+count]
	// The sizes of the varints vary at random, so no branch depends on them: every
	// byte writes the sum so far, and only a last one moves on.
	run, n, code, shift, widest := c.codes[start:], 0, uint64(0), 0, 0
	for _, b := range data {
		code += uint64(b&0x7f) << (shift & 63)
		run[n], widest = uint32(code), max(widest, shift)
		more := int(b >> 7)
		n, shift = n+1-more, (shift+7)&-more
	}
	if widest > maxGapShift || count > 0 && code >= uint64(limit) || len(slices.Compact(run)) < count {
		return errBadSet
	}
	c.endRun(start)
	return nil
}

func (c *Column) appendRoaring(data []byte, limit int) error {
	set := roaring.New()
	_, err := set.FromBuffer(data) // aliases data, but set dies here
	if err == nil {
		err = set.Validate()
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errBadSet, err)
	}
	if set.IsEmpty() || int(set.Maximum()) >= limit {
		return errBadSet
	}
	c.appendBitmap(set.ToDense())
	return nil
}
