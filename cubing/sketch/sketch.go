// Package sketch defines the stored summaries of many values: what they keep of
// a value, their bytes, and the estimates that they give. docs/formats.md has
// the layouts.
//
// A sketch is a function of the values in it alone, so neither its bytes nor its
// estimates depend on the order in which they were added or merged.
package sketch

import (
	"encoding/binary"

	"livecube/internal/fault"
)

// Format is the first byte of a state. A new version of a layout takes a new number.
type Format byte

// The formats.
const (
	Buckets Format = iota + 1
	SparseRegisters
	DenseRegisters
	Moments
	CoMoments
)

// ErrMalformed reports a state that this version cannot have written.
var ErrMalformed = fault.New(fault.Corrupt, "the stored state of a measure is malformed, or is from a later version")

// Body returns what follows the first byte of a state in format f.
func (f Format) Body(state []byte) ([]byte, error) {
	if len(state) == 0 || Format(state[0]) != f {
		return nil, ErrMalformed
	}
	return state[1:], nil
}

// Pair is a key and what is known of it, such as how often it occurs.
type Pair struct{ Key, Note int64 }

// AppendPairs encodes pairs, which take little room if their keys ascend.
func AppendPairs(dst []byte, pairs []Pair) []byte {
	previous := int64(0)
	for _, p := range pairs {
		dst = binary.AppendUvarint(binary.AppendVarint(dst, p.Key-previous), uint64(p.Note))
		previous = p.Key
	}
	return dst
}

// ReadPairs appends to dst the pairs that make up data.
func ReadPairs(dst []Pair, data []byte) ([]Pair, error) {
	for key := int64(0); len(data) > 0; {
		step, stepSize := binary.Varint(data)
		note, noteSize := binary.Uvarint(data[max(stepSize, 0):])
		if stepSize <= 0 || noteSize <= 0 {
			return nil, ErrMalformed
		}
		key, data = key+step, data[stepSize+noteSize:]
		dst = append(dst, Pair{key, int64(note)})
	}
	return dst, nil
}

// read decodes a state of pairs into scratch. Its keys must ascend between
// minKey and maxKey, and its notes be from 1 to maxNote.
func (f Format) read(scratch []Pair, state []byte, minKey, maxKey, maxNote int64) ([]Pair, error) {
	body, err := f.Body(state)
	if err != nil {
		return nil, err
	}
	pairs, err := ReadPairs(scratch[:0], body)
	for _, p := range pairs {
		if p.Key < minKey || p.Key > maxKey || p.Note < 1 || p.Note > maxNote {
			return nil, ErrMalformed
		}
		minKey = p.Key + 1
	}
	return pairs, err
}
