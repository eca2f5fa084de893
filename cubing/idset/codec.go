package idset

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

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
	start, codes, code := len(c.codes), c.codes, uint64(0)
	for data = data[1:]; len(data) > 0; {
		gap, size := shortUvarint(data)
		if size > 4 {
			gap, size = binary.Uvarint(data)
		}
		code += gap
		if size <= 0 || gap > MaxCode || code >= uint64(limit) || gap == 0 && len(codes) > start {
			return errBadSet
		}
		codes, data = append(codes, uint32(code)), data[size:]
	}
	c.codes = codes
	c.endRun(start)
	return nil
}

// shortUvarint decodes a varint of up to 4 bytes without branching on its size,
// which varies at random. For any other it gives a size of 5.
func shortUvarint(data []byte) (x uint64, size int) {
	if len(data) < 4 {
		return 0, 5
	}
	word := binary.LittleEndian.Uint32(data)
	ends := ^word & 0x80808080
	word &= ends ^ (ends - 1)
	return uint64(word&0x7f | word>>1&0x3f80 | word>>2&0x1fc000 | word>>3&0xfe00000), bits.TrailingZeros32(ends)/8 + 1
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
