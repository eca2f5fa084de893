package columnar

import (
	"errors"

	flatbuffers "github.com/google/flatbuffers/go"
)

// The positions of the fields that are checked, from Arrow's Message.fbs and Schema.fbs.
const (
	messageKind, messageHeader, messageBodyLength, messageMetadata = 1, 2, 3, 4
	schemaFields, schemaMetadata                                   = 1, 2
	fieldName, fieldKind, fieldType, fieldChildren, fieldMetadata  = 0, 2, 3, 5, 6
	dictionaryData, batchBuffers, batchVariadicCounts              = 1, 2, 4
	pairKey, pairValue                                             = 0, 1
	timestampZone, unionTypeIDs                                    = 1, 1

	schemaMessage, dictionaryMessage, batchMessage = 1, 2, 3
	timestampType, unionType                       = 10, 14
)

// table is a FlatBuffers table. Reading outside its bytes panics.
type table struct{ flatbuffers.Table }

func slot(field int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*field) }

func (t table) offset(field int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(slot(field)))
}

func (t table) at(position flatbuffers.UOffsetT) table {
	return table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(position)}}
}

func (t table) child(field int) table {
	if t.offset(field) == 0 {
		panic(errors.New("a header lacks a part"))
	}
	return t.at(t.Pos + t.offset(field))
}

// vector returns where a field's elements start, and how many there are.
func (t table) vector(field, elementBytes int) (start flatbuffers.UOffsetT, length int) {
	offset := t.offset(field)
	if offset == 0 {
		return 0, 0
	}
	if length = t.VectorLen(offset); length < 0 || length > len(t.Bytes)/elementBytes {
		panic(errors.New("a list in a header is longer than the header"))
	}
	return t.Vector(offset), length
}

// headerCheck walks a header. Its parts may point at each other, so what they
// would cost to unpack is added up.
type headerCheck struct{ fields, bytes int }

// checkMessage returns the length of a message's body, if its header is safe to unpack.
func checkMessage(header []byte) (bodyLength int64, err error) {
	err = Guarded(arrowFormat, func() error {
		var c headerCheck
		message := table{flatbuffers.Table{Bytes: header}}.at(0)
		c.metadata(message, messageMetadata)
		switch content := message.child(messageHeader); message.GetByteSlot(slot(messageKind), 0) {
		case schemaMessage:
			c.schema(content)
		case dictionaryMessage:
			checkBatch(content.child(dictionaryData))
		case batchMessage:
			checkBatch(content)
		default:
			return errors.New("a message is neither a schema nor a batch")
		}
		if bodyLength = message.GetInt64Slot(slot(messageBodyLength), 0); bodyLength < 0 {
			return errors.New("a message has a negative length")
		}
		return nil
	})
	return bodyLength, err
}

func (c *headerCheck) schema(schema table) {
	c.metadata(schema, schemaMetadata)
	c.children(schema, schemaFields, 0)
}

func (c *headerCheck) count(t table, field, elementBytes int) {
	_, length := t.vector(field, elementBytes)
	const overhead = 16
	if c.bytes += length*elementBytes + overhead; c.bytes > maxMetadataBytes {
		panic(schemaTooLarge())
	}
}

func (c *headerCheck) metadata(t table, field int) {
	start, length := t.vector(field, 4)
	for i := range flatbuffers.UOffsetT(length) {
		pair := t.at(start + 4*i)
		c.count(pair, pairKey, 1)
		c.count(pair, pairValue, 1)
	}
}

func (c *headerCheck) children(parent table, field, depth int) {
	start, length := parent.vector(field, 4)
	if c.fields += length; c.fields > maxFields || depth > maxDepth {
		panic(schemaTooLarge())
	}
	for i := range flatbuffers.UOffsetT(length) {
		child := parent.at(start + 4*i)
		c.count(child, fieldName, 1)
		c.metadata(child, fieldMetadata)
		switch child.GetByteSlot(slot(fieldKind), 0) {
		case timestampType:
			c.count(child.child(fieldType), timestampZone, 1)
		case unionType:
			c.count(child.child(fieldType), unionTypeIDs, 4)
		}
		c.children(child, fieldChildren, depth+1)
	}
}

func checkBatch(batch table) {
	_, buffers := batch.vector(batchBuffers, 16)
	start, length := batch.vector(batchVariadicCounts, 8)
	for i := range flatbuffers.UOffsetT(length) {
		if batch.GetUint64(start+8*i) > uint64(buffers) {
			panic(errors.New("a column claims more buffers than its batch has"))
		}
	}
}
