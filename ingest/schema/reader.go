package schema

import (
	"encoding/binary"
	"errors"
	"fmt"

	"livecube/cubing/calendar"
	"livecube/cubing/vector"
)

const (
	// maxDepth bounds the nesting of values, and with it the stack. It is that of
	// JSON records.
	maxDepth = 256
	// A few bytes can stand for any number of nulls or long names. So the values
	// visited and the text made are bounded by a record's size, far above real use.
	baseWork, workPerByte = 4096, 32
	baseText, textPerByte = 16 << 10, 100
	// maxText is the size of the largest record.
	maxText = 8 << 20
)

var (
	errShort   = errors.New("it is cut short, or a length in it is wrong")
	errVarint  = errors.New("a number in it is cut short or too long")
	errDeep    = fmt.Errorf("it is nested deeper than the limit of %d levels", maxDepth)
	errExpands = errors.New("it expands to far more than its size")
)

// Reader runs plans. It serves one goroutine, and allocates only as its buffers
// grow.
type Reader struct {
	zone *calendar.Zone
	// text holds the cells that are not part of a record.
	text  []byte
	cells [][]byte

	// The state of one record. After the first failure, nothing read counts.
	err       error
	depth     int
	work      int // left
	textLimit int

	slots   []slot   // a stack, for Protobuf messages
	key     [20]byte // a map's key that is a number
	decimal typ      // the type of a decimal that carries its own scale
	time    *vector.Vector
}

// NewReader returns a reader that writes instants as the clocks of zone show them.
func NewReader(zone *calendar.Zone) *Reader {
	return &Reader{zone: zone, text: []byte{}, time: &vector.Vector{Len: 1, Ints: make([]int64, 1)}}
}

// Read sets cells[i], which must be nil, to the text of the plan's field i, unless
// that is NULL. The text is UTF-8 without NUL, or a direct cell, and is valid until
// Release. body is what follows the record's header.
func (r *Reader) Read(p *Plan, body []byte, cells [][]byte) error {
	r.cells, r.err, r.depth = cells, nil, 0
	r.work = baseWork + workPerByte*len(body)
	r.textLimit = len(r.text) + min(baseText+textPerByte*len(body), maxText)
	if p.format == Protobuf {
		r.readProto(p.root, &slot{raw: raw{bytes: body}})
	} else if rest := r.readAvro(p.root, body); len(rest) > 0 {
		r.fail(fmt.Errorf("%d bytes are left after its last field", len(rest)))
	}
	if r.err == nil {
		return nil
	}
	if _, ok := errors.AsType[*ValueError](r.err); ok {
		return r.err
	}
	return fmt.Errorf("the record cannot be read with %s schema %d: %w", p.format.title(), p.id, r.err)
}

// Release says that the cells read so far are no longer in use.
func (r *Reader) Release() {
	r.text = r.text[:0]
	clear(r.slots[:cap(r.slots)]) // they would pin the records
}

// ValueError blames one field of a record that is otherwise sound.
type ValueError struct {
	Field int
	error
}

// blame attributes a failure to the field that was being written.
func (r *Reader) blame(field int) {
	if flaw, ok := r.err.(*ValueError); ok && flaw.Field < 0 { //nolint:errorlint // never wrapped
		flaw.Field = field
	}
}

func (r *Reader) refuse(format string, args ...any) {
	r.fail(&ValueError{Field: -1, error: fmt.Errorf(format, args...)})
}

// fail returns no data, which ends whatever was reading.
func (r *Reader) fail(err error) []byte {
	if r.err == nil {
		r.err = err
	}
	return nil
}

// spend charges work to the record, and reports whether reading may go on.
func (r *Reader) spend(work int) bool {
	if r.work -= work; r.work < 0 || len(r.text) > r.textLimit {
		r.fail(errExpands)
	}
	return r.err == nil
}

// descend enters a nested value. If it succeeds, ascend must follow.
func (r *Reader) descend(work int) bool {
	if r.depth == maxDepth {
		r.fail(errDeep)
	}
	ok := r.spend(work)
	r.depth += vector.Bit(ok)
	return ok
}

func (r *Reader) ascend() { r.depth-- }

func (r *Reader) varint(data []byte) (uint64, []byte) {
	if len(data) > 0 && data[0] < 0x80 {
		return uint64(data[0]), data[1:]
	}
	n, size := binary.Uvarint(data)
	if size <= 0 {
		return 0, r.fail(errVarint)
	}
	return n, data[size:]
}

func unzigzag(n uint64) int64 { return int64(n>>1) ^ -int64(n&1) }

func (r *Reader) take(data []byte, n uint64) (taken, rest []byte) {
	if n > uint64(len(data)) {
		return nil, r.fail(errShort)
	}
	return data[:n], data[n:]
}

// littleEndian reads a number of one, four or eight bytes.
func (r *Reader) littleEndian(data []byte, size int) (uint64, []byte) {
	switch {
	case len(data) < size:
		return 0, r.fail(errShort)
	case size == 1:
		return uint64(data[0]), data[1:]
	case size == 4:
		return uint64(binary.LittleEndian.Uint32(data)), data[4:]
	}
	return binary.LittleEndian.Uint64(data), data[8:]
}
