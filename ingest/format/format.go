// Package format decodes records into the typed columns of a cube. A record
// that cannot become a row becomes a reject, and never affects its neighbours.
package format

import (
	"context"

	"livecube/cubing/model"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

const (
	// MaxRecordBytes bounds one record. It is eight times the largest message
	// that a Kafka broker takes by default.
	MaxRecordBytes = 8 << 20
	// MaxDepth bounds the nesting of objects and arrays, and with it the
	// decoder's stack. Real events stay below twenty levels.
	MaxDepth = 256
)

// Record is one encoded event and the place it came from.
type Record struct {
	Value []byte
	// Partition and Offset are Kafka's. In a file, Offset is the line on which
	// the record starts.
	Partition int32
	// Filtered is set by Decode if the source's filter leaves the record out. It
	// then gives neither a row nor a reject.
	Filtered bool
	Offset   int64
	// Envelope is nil in a file. The records of one call all have one, or none has.
	Envelope Envelope
}

// Reject is a record that did not become a row. Its Value is cut to
// MaxRecordBytes.
type Reject struct {
	Record
	// Reason gives the cause, and the column if one is to blame.
	Reason string
}

// Decoder turns records into rows. It serves one goroutine.
type Decoder interface {
	// Decode returns one flat vector for each column of the cube, computed ones
	// too, and the rejects. Both keep the order of the records, and are valid
	// until the next call. Only the rejects refer to the records' bytes.
	Decode(records []Record) (*vector.Batch, []Reject)
}

// Preparer is a Decoder that must look things up before it can decode.
type Preparer interface {
	// Prepare comes before each Decode, with the same records. Its error is no
	// record's fault, so the caller may try again.
	Prepare(ctx context.Context, records []Record) error
}

// JSON names the format of records that are each one JSON object.
const JSON = "json"

// NewDecoder returns a decoder of the named format, where "" means JSON.
func NewDecoder(name string, cube *model.Cube) (Decoder, error) {
	if name == CSV {
		return newCSVRecordDecoder(cube)
	}
	if name != JSON && name != "" {
		return nil, fault.New(fault.NotSupported, "the format %q is not supported yet", name)
	}
	rows, err := newBuilder(cube)
	if err != nil {
		return nil, err
	}
	return newJSONDecoder(rows), nil
}
