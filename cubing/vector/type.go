package vector

import "fmt"

// Kind is a PostgreSQL type without its modifiers. The numbers are stored.
type Kind uint8

// The kinds, each with the field of a flat Vector that holds its values.
const (
	Unknown     Kind = iota // a literal or parameter that has no type yet; held as Text
	Bool                    // Ints: 0 or 1
	Int2                    // Ints
	Int4                    // Ints
	Int8                    // Ints
	Numeric                 // Ints and Scale, or Wide
	Float8                  // Floats
	Text                    // Offsets and Bytes
	Date                    // Ints: days since 1970-01-01
	Timestamp               // Ints: microseconds since 1970-01-01 00:00 on the wall clock
	Timestamptz             // Ints: microseconds since 1970-01-01 00:00 UTC
	Interval                // Spans
	Array                   // Offsets and Elems; one dimension
	Bitmap                  // Sets, whose codes are rows of Elems
	Blob                    // Offsets and Bytes: the encoded state of an aggregate, never a value that a query shows
)

var kindNames = [...]string{
	Unknown: "unknown", Bool: "boolean", Int2: "smallint", Int4: "integer", Int8: "bigint",
	Numeric: "numeric", Float8: "double precision", Text: "text", Date: "date",
	Timestamp: "timestamp", Timestamptz: "timestamptz", Interval: "interval", Array: "array", Bitmap: "bitmap",
	Blob: "aggregate state",
}

func (k Kind) String() string { return kindNames[k] }

// Type returns the kind's type with no modifiers.
func (k Kind) Type() Type { return Type{Kind: k} }

// IsInteger reports whether k is smallint, integer or bigint.
func (k Kind) IsInteger() bool { return k >= Int2 && k <= Int8 }

// IsTime reports whether k is date, timestamp or timestamptz.
func (k Kind) IsTime() bool { return k >= Date && k <= Timestamptz }

// Limits on the digits of a decimal(p,s).
const (
	NarrowPrecision = 18 // always fits Vector.Ints
	MaxPrecision    = 38 // always fits 128 bits
)

// Type is the SQL type of a column or an expression.
type Type struct {
	Kind Kind
	// Elem is the kind of an Array's or a Bitmap's elements.
	Elem Kind
	// Precision and Scale constrain a Numeric. Precision 0 leaves it free, and
	// then each value has its own scale.
	Precision, Scale uint8
}

// Decimal returns the type decimal(precision, scale).
func Decimal(precision, scale uint8) Type {
	return Type{Kind: Numeric, Precision: precision, Scale: scale}
}

func (t Type) String() string {
	switch {
	case t.Kind == Array:
		return t.Elem.String() + "[]"
	case t.Precision > 0:
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	}
	return t.Kind.String()
}

// HasSpellings reports whether values that are equal can show differently, as
// 1.0 and 1.00 do.
func (t Type) HasSpellings() bool {
	return t.Kind == Numeric && t.Precision == 0 || t.Kind == Float8 || t.Kind == Interval || t.Kind == Array
}

// Span is a PostgreSQL interval.
type Span struct {
	Months, Days int32
	Micros       int64
}

// normal returns the span's length for comparisons, in which a month has 30
// days and a day 24 hours. micros is never negative.
func (s Span) normal() (days, micros int64) {
	const day = 24 * 3600 * 1e6
	days, micros = int64(s.Months)*30+int64(s.Days)+s.Micros/day, s.Micros%day
	if micros < 0 {
		return days - 1, micros + day
	}
	return days, micros
}
