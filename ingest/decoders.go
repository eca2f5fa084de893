package ingest

import (
	"context"
	"sync"

	"livecube/cubing/model"
	"livecube/cubing/vector"
	"livecube/ingest/format"
	"livecube/segments"
)

// Decoders decodes the records of one cube on any number of goroutines.
type Decoders struct {
	create func() (format.Decoder, error)
	idle   sync.Pool // of format.Decoder, whose buffers are thus freed when input pauses
}

// NewDecoders returns the decoders of a format that format.NewDecoder knows.
func NewDecoders(formatName string, cube *model.Cube) *Decoders {
	return DecodersOf(func() (format.Decoder, error) { return format.NewDecoder(formatName, cube) })
}

// DecodersOf returns the decoders that create makes.
func DecodersOf(create func() (format.Decoder, error)) *Decoders { return &Decoders{create: create} }

// Decode passes the rows and the rejects of the records to use. Both are valid
// only during that call.
func (d *Decoders) Decode(ctx context.Context, records []format.Record, use func(*vector.Batch, []segments.Reject) error) error {
	decoder, ok := d.idle.Get().(format.Decoder)
	if !ok {
		var err error
		if decoder, err = d.create(); err != nil {
			return err
		}
	}
	if preparer, ok := decoder.(format.Preparer); ok {
		if err := preparer.Prepare(ctx, records); err != nil {
			return err
		}
	}
	rows, refused := decoder.Decode(records)
	rejects := make([]segments.Reject, len(refused))
	for i, r := range refused {
		rejects[i] = segments.Reject{Partition: r.Partition, Offset: r.Offset, Reason: r.Reason, Payload: r.Value}
		if r.Envelope != nil {
			rejects[i].Topic = r.Envelope.TopicName()
		}
	}
	err := use(rows, rejects)
	d.idle.Put(decoder)
	return err
}
