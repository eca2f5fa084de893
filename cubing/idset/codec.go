package idset

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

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

// AppendStored decodes what Set.AppendBinary wrote and appends it to c. Every
// code must be below limit. After an error, c is of no use.
func (c *Column) AppendStored(data []byte, limit int) error {
	if len(data) == 0 {
		return errBadSet
	}
	if data[0] != gapsTag {
		return c.appendRoaring(data, limit)
	}
	start, code := len(c.codes), uint64(0)
	for data = data[1:]; len(data) > 0; {
		gap, size := binary.Uvarint(data)
		code += gap
		if size <= 0 || gap > MaxCode || code >= uint64(limit) || gap == 0 && len(c.codes) > start {
			return errBadSet
		}
		c.codes, data = append(c.codes, uint32(code)), data[size:]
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
