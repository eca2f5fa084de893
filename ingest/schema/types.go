// Package schema reads Avro and Protobuf records that are framed as a
// Confluent-style schema registry prescribes.
//
// Libraries parse a writer's schema, which becomes one tree of types for both
// formats. A Plan, compiled from that tree and the wanted fields, then turns each
// record into the text of those fields. Text is what the value parser takes, so
// a value means the same here as in JSON.
package schema

// kind is what a value means.
type kind uint8

const (
	null kind = iota
	boolean
	integer
	unsigned
	float
	double
	text
	blob
	enum
	decimal // a big-endian two's complement number, over 10^scale
	uuid    // as 16 bytes
	date    // days since 1970
	clock   // 10^-scale seconds since midnight
	instant // 10^-scale seconds since 1970 in UTC
	wall    // the same on a clock of no known zone
	record
	array
	dictionary
	union
	// wrapper is a message that stands for the one of its members that is set.
	wrapper
)

// encoding is how a value is written.
type encoding uint8

const (
	composite encoding = iota // by its parts, or not at all
	oneByte
	varint
	varint32 // of which only the low 32 bits count
	zigzag
	fixed32
	fixed64
	prefixed // bytes after their length
	sized    // as many bytes as the type's size
	group    // fields up to an end tag
)

// typ is a type of a writer's schema. A recursive schema gives a cycle.
type typ struct {
	kind     kind
	encoding encoding
	size     int
	// precision is that of a decimal; scale is that of a decimal or a time.
	precision, scale int
	symbols          map[int64][]byte
	// members are a record's fields or a union's branches.
	members []*member
	// elem is the type of an array's elements or a dictionary's values.
	elem *typ
	// layout finds all the members of a Protobuf message or map entry.
	layout *layout
}

// member is a field of a record, or a branch of a union.
type member struct {
	name string
	*typ

	// The rest is for Protobuf.
	number int32
	// oneof numbers the member's oneof from 1, if it has one.
	oneof int
	// implicit says that an absent member has its zero value, not NULL.
	implicit bool
}

// raw is a scalar as it was written: a number's bits, or bytes of the record.
type raw struct {
	bits  uint64
	bytes []byte
}
