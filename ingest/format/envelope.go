package format

import (
	"bytes"
	"errors"
	"strconv"
	"unicode/utf8"

	"livecube/cubing/calendar"
	"livecube/cubing/model"
	"livecube/cubing/vector"
)

// Envelope is what Kafka holds about a record besides its value and its place.
type Envelope interface {
	TopicName() string
	// KeyBytes and Header return nil for what is missing or null. Of headers with
	// one name, the last counts.
	KeyBytes() []byte
	Header(name string) []byte
	// Millis is the record's timestamp, or negative if it has none.
	Millis() int64
}

// lastMillis ends the year 9999. A producer that sends more has mistaken the unit.
const lastMillis = 253402300799999

// convertParts appends a column that reads a part of each record's envelope.
func (b *builder) convertParts(in input, block []Record, first int) {
	column, out := &b.cube.Columns[in.column], b.columns[in.column].Vector
	for i := range block {
		if err := b.appendPart(out, in, column, &block[i]); err != nil {
			out.AppendNull()
			b.refuseValue(first+i, in.column, err)
		}
	}
}

func (b *builder) appendPart(out *vector.Vector, in input, column *model.Column, record *Record) error {
	var text []byte
	switch column.Part {
	case model.TimestampPart:
		return appendMillis(out, record.Envelope.Millis(), b.cube.Zone)
	case model.TopicPart:
		out.AppendString(record.Envelope.TopicName())
		return nil
	case model.PartitionPart:
		text = strconv.AppendInt(b.digits[:0], int64(record.Partition), 10)
	case model.OffsetPart:
		text = strconv.AppendInt(b.digits[:0], record.Offset, 10)
	case model.KeyPart:
		text = record.Envelope.KeyBytes()
	case model.HeaderPart:
		text = record.Envelope.Header(column.Header)
	}
	switch {
	case text == nil:
		out.AppendNull()
	case len(text) > MaxRecordBytes:
		return errTooLarge
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return errors.New("the record's " + string(column.Part) + " is not UTF-8 text")
	case in.parser == nil:
		out.AppendText(text)
	default:
		return in.parser.Append(out, text)
	}
	return nil
}

func appendMillis(out *vector.Vector, millis int64, zone *calendar.Zone) error {
	switch micros := millis * 1000; {
	case millis < 0:
		out.AppendNull()
	case millis > lastMillis:
		return errors.New("the record's timestamp is after the year 9999")
	case out.Type.Kind == vector.Timestamptz:
		out.AppendInt(micros)
	case out.Type.Kind == vector.Timestamp:
		out.AppendInt(zone.ToWall(micros))
	default:
		out.AppendInt(calendar.FloorDiv(zone.ToWall(micros), calendar.Day))
	}
	return nil
}
