package schema

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// Format is avro or protobuf.
type Format string

// The formats, as cube files name them.
const (
	Avro     Format = "avro"
	Protobuf Format = "protobuf"
)

func (f Format) title() string { return strings.ToUpper(string(f[:1])) + string(f[1:]) }

const (
	// idEnd ends the magic byte and the schema id.
	idEnd = 5
	// maxIndexes bounds the nesting of message declarations. protoc stops at 32.
	maxIndexes = 32
	// maxSchemas bounds a catalog, which starts afresh when it is full.
	maxSchemas = 4096
)

// Source is the text of a schema, and the name by which others refer to it.
type Source struct{ Name, Text string }

// Registry finds writers' schemas.
type Registry interface {
	// Fetch returns a schema after all that it refers to, each of which follows its
	// own references. Only an Unusable error says that trying again is no use.
	Fetch(ctx context.Context, id int) (Format, []Source, error)
}

// Unusable is the reason why no record with some header can be read.
type Unusable struct{ Reason string }

func (u *Unusable) Error() string { return u.Reason }

func unusable(format string, args ...any) error { return &Unusable{fmt.Sprintf(format, args...)} }

// Catalog compiles each writer's schema once. It is goroutine-safe.
type Catalog struct {
	format   Format
	fields   []Field
	registry Registry

	// mu is held while a schema is fetched, so that the registry is asked once.
	mu      sync.Mutex
	schemas map[int]*writer
}

// writer is what is known about a schema id.
type writer struct {
	avro  *typ
	file  protoreflect.FileDescriptor
	plans map[protoreflect.FullName]*Plan

	err error
}

// NewCatalog returns a catalog of plans that read the fields.
func NewCatalog(format Format, fields []Field, registry Registry) *Catalog {
	return &Catalog{format: format, fields: fields, registry: registry, schemas: map[int]*writer{}}
}

// Split parts a record into its header, which says how to read it, and its body.
func (c *Catalog) Split(record []byte) (header, body []byte, err error) {
	if len(record) < idEnd || record[0] != 0 {
		return nil, nil, fmt.Errorf("the record does not start with a zero byte and a schema id, as %s records must", c.format.title())
	}
	end := idEnd
	if c.format == Protobuf {
		count, size := binary.Varint(record[end:])
		for ; size > 0 && count > 0 && count <= maxIndexes; count-- {
			end += size
			_, size = binary.Varint(record[end:])
		}
		if end += size; size <= 0 || count != 0 {
			return nil, nil, errors.New("the record has no valid message indexes after its schema id")
		}
	}
	return record[:end], record[end:], nil
}

// Plan returns the plan for a header that Split gave. An error that is not
// Unusable is the registry's, and may pass. That the registry lacks an id is not
// remembered, as the next schema to be registered may get it.
func (c *Catalog) Plan(ctx context.Context, header []byte) (*Plan, error) {
	id := binary.BigEndian.Uint32(header[1:])
	if id > math.MaxInt32 {
		return nil, unusable("%d is not a valid schema id", int32(id))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	w := c.schemas[int(id)]
	if w == nil {
		var err error
		if w, err = c.load(ctx, int(id)); err != nil {
			return nil, err
		}
		if len(c.schemas) == maxSchemas {
			clear(c.schemas)
		}
		c.schemas[int(id)] = w
	}
	return c.planOf(w, int(id), header[idEnd:])
}

func (c *Catalog) load(ctx context.Context, id int) (*writer, error) {
	format, sources, err := c.registry.Fetch(ctx, id)
	if err != nil {
		return nil, err
	}
	w := &writer{plans: map[protoreflect.FullName]*Plan{}}
	switch {
	case format != c.format:
		err = fmt.Errorf("it is of type %s, and the source's format is %s", format, c.format)
	case format == Avro:
		w.avro, err = parseAvro(sources)
	default:
		w.file, err = parseProtobuf(ctx, sources)
	}
	if err != nil {
		w.err = unusable("schema %d cannot be used: %s", id, err)
	}
	return w, ctx.Err()
}

func (c *Catalog) planOf(w *writer, id int, indexes []byte) (p *Plan, err error) {
	if w.err != nil {
		return nil, w.err
	}
	var message protoreflect.MessageDescriptor
	var name protoreflect.FullName
	if c.format == Protobuf {
		if message = findMessage(w.file, indexes); message == nil {
			return nil, unusable("schema %d has no message at the record's indexes", id)
		}
		name = message.FullName()
	}
	if p = w.plans[name]; p == nil {
		root := w.avro
		if message != nil {
			root = protoMessages{}.message(message, prefixed)
		}
		if p, w.err = newPlan(c.format, id, root, c.fields); p != nil {
			w.plans[name] = p
		}
	}
	return p, w.err
}

// findMessage follows a count and that many indexes. A count of 0 is itself the
// index of the first message.
func findMessage(file protoreflect.FileDescriptor, indexes []byte) (message protoreflect.MessageDescriptor) {
	if count, size := binary.Varint(indexes); count > 0 {
		indexes = indexes[size:]
	}
	for messages := file.Messages(); len(indexes) > 0; messages = message.Messages() {
		i, size := binary.Varint(indexes)
		if i < 0 || i >= int64(messages.Len()) {
			return nil
		}
		message, indexes = messages.Get(int(i)), indexes[size:]
	}
	return message
}
