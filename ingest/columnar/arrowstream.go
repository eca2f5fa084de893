package columnar

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"livecube/ingest/format"
)

// ArrowStreamMagic starts each message of an Arrow stream.
const ArrowStreamMagic = "\xff\xff\xff\xff"

var errNoMarker = errors.New("a message does not start with its marker")

// ArrowStream is an Arrow IPC stream.
type ArrowStream struct {
	messages messages
	reader   *ipc.Reader
	budget   budget
}

// OpenArrowStream reads the schema.
func OpenArrowStream(r *bufio.Reader) (*ArrowStream, error) {
	a := &ArrowStream{messages: messages{r: r}}
	return a, Guarded(arrowFormat, func() (err error) {
		a.reader, err = ipc.NewReaderFromMessageReader(&a.messages, ipc.WithAllocator(&a.budget))
		return err
	})
}

// Format implements File.
func (*ArrowStream) Format() string { return arrowFormat }

// Schema returns the schema of every batch.
func (a *ArrowStream) Schema() *arrow.Schema { return a.reader.Schema() }

// Batches implements File.
func (a *ArrowStream) Batches([][]int) Batches {
	return batchesOf(arrowFormat, func() (arrow.RecordBatch, error) { return nextBatch(a.reader, &a.budget) })
}

// Closed reports whether the batches ended with the mark that says so. A stream
// may lack it, and then cannot be told from one that was cut between two batches.
func (a *ArrowStream) Closed() bool { return a.messages.closed }

// messages is an ipc.MessageReader that checks each header, and allocates for a
// body only as its bytes arrive.
type messages struct {
	r      *bufio.Reader
	closed bool
}

func (m *messages) Retain()  {}
func (m *messages) Release() {}

func (m *messages) Message() (*ipc.Message, error) {
	if _, err := m.r.Peek(1); err == io.EOF {
		return nil, io.EOF
	}
	prefix, err := m.read(8)
	if err != nil {
		return nil, err
	}
	size := int64(binary.LittleEndian.Uint32(prefix[4:]))
	switch {
	case string(prefix[:4]) != ArrowStreamMagic:
		return nil, errNoMarker
	case size == 0:
		return nil, m.finish()
	case size > maxMetadataBytes:
		return nil, pastLimit("an Arrow header is larger than the limit of %d MiB", maxMetadataBytes>>20)
	}
	header, err := m.read(size)
	if err != nil {
		return nil, err
	}
	if size, err = checkMessage(header); err != nil {
		return nil, err
	}
	if size > format.MaxBatchBytes {
		return nil, batchTooLarge()
	}
	body, err := m.read(size)
	if err != nil {
		return nil, err
	}
	return ipc.NewMessage(memory.NewBufferBytes(header), memory.NewBufferBytes(body)), nil
}

// firstRead is what is allocated on a header's word alone. It holds a usual batch.
const firstRead = 16 << 20

func (m *messages) read(size int64) (data []byte, err error) {
	for int64(len(data)) < size && err == nil {
		have := len(data)
		more := min(int(size)-have, max(firstRead, 3*have))
		data = slices.Grow(data, more)[:have+more]
		_, err = io.ReadFull(m.r, data[have:])
	}
	return slices.Clip(data), cutShort(err)
}

// finish returns io.EOF if nothing follows the end mark.
func (m *messages) finish() error {
	m.closed = true
	if _, err := m.r.Peek(1); err != nil {
		return err
	}
	return errors.New("more bytes follow the end of the stream")
}

// cutShort keeps an early end from passing for the proper one.
func cutShort(err error) error {
	if err == io.EOF { //nolint:errorlint // an error that wraps EOF is already explained
		return io.ErrUnexpectedEOF
	}
	return err
}
