package ingest

import (
	"sync"

	"livecube/cubing/model"
	"livecube/cubing/vector"
	"livecube/ingest/format"
	"livecube/segments"
)

// Decoders decodes the records of one cube on any number of goroutines.
type Decoders struct {
	format string
	cube   *model.Cube
	idle   sync.Pool // of format.Decoder, whose buffers are thus freed when input pauses
}

// NewDecoders returns the decoders of a format that format.NewDecoder knows.
func NewDecoders(formatName string, cube *model.Cube) *Decoders {
	return &Decoders{format: formatName, cube: cube}
}

// Decode passes the rows and the rejects of the records to use. Both are valid
// only during that call.
func (d *Decoders) Decode(records []format.Record, use func(*vector.Batch, []segments.Reject) error) error {
	decoder, ok := d.idle.Get().(format.Decoder)
	if !ok {
		var err error
		if decoder, err = format.NewDecoder(d.format, d.cube); err != nil {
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
