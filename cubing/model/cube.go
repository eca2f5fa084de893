// Package model reads cube files and describes the cubes that they define.
package model

import (
	"slices"
	"strings"
	"time"

	"livecube/cubing/calendar"
	"livecube/cubing/expr"
	"livecube/cubing/measure"
	"livecube/cubing/vector"
)

// FieldID names a stored column for good, whatever it is called later. One
// series covers a cube's columns and its measures' states.
type FieldID uint32

// Fields that every cuboid with a grain has: the first and the last value of
// the time column that fall into a cell's bucket.
const (
	BucketFirst FieldID = 1
	BucketLast  FieldID = 2
	// FirstFreeField leaves room for more such fields.
	FirstFreeField FieldID = 16
)

// NoTime is Cube.Time for a cube without a time column.
const NoTime = -1

// Cube is a checked, bound and immutable cube definition. In its expressions,
// column i is Columns[i].
type Cube struct {
	Name    string
	Source  *Source // nil if rows come from uploads alone
	Time    int     // index in Columns, or NoTime
	Zone    *calendar.Zone
	Columns []Column
	// States are what each cell keeps for the measures. The first is count(*).
	States []State
	// Cuboids lists the explicit cuboids and the expanded lattices, once each.
	Cuboids []Shape
	// Retention has its defaults where the file is silent.
	Retention Retention
	// Secrets lists all that the file names.
	Secrets []Secret
}

// Source is the stream that feeds a cube.
type Source struct {
	Brokers []string
	Topics  []string // in order of name
	// Group is the consumer group that is told the offsets, or empty.
	Group string
	// TLS and SASL are nil if unused.
	TLS  *TLS
	SASL *SASL
	// Filter says which records to keep, in terms of columns that are not
	// computed. It is nil to keep all.
	Filter *expr.Expr
	// A cube starts to read at the end of a topic if StartLatest is set, at
	// StartTime if that is not zero, and else at the beginning.
	StartLatest bool
	StartTime   time.Time
	Format      string
	// Registry is set for the formats avro and protobuf.
	Registry *Registry
}

// Column is one column of a cube's detail.
type Column struct {
	ID   FieldID
	Name string
	Type vector.Type
	// Path leads to the value in a record: one name for each level of nesting.
	// It is nil for a computed column.
	Path []string
	// Part is set if, in a record from Kafka, the value is outside the record's
	// own. Header is the name of a HeaderPart. Uploads use Path even so.
	Part   Part
	Header string
	// Format says how a time is written in a record; empty means the usual ways.
	Format string
	// Computed gives the value of a computed column, from columns that are
	// not computed.
	Computed *expr.Expr
	// Dictionary names the id dictionary that codes the column; it is empty
	// unless the column is counted or the file names one.
	Dictionary string
}

// State is one mergeable aggregate kept in every cell.
type State struct {
	ID FieldID
	// Name is its SQL, such as "sum(amount)".
	Name string
	measure.Aggregate
}

// Shape identifies a cuboid.
type Shape struct {
	Grain calendar.Grain `json:"grain"`
	// By lists the dimensions in ascending order. The time column is never one.
	By []FieldID `json:"by"`
}

// Column finds a column by its exact name, else ignoring letter case. No two
// columns differ only in case.
func (c *Cube) Column(name string) (index int, ok bool) {
	index = slices.IndexFunc(c.Columns, func(column Column) bool { return strings.EqualFold(column.Name, name) })
	return index, index >= 0
}

// ColumnByID returns the index of the column that has the id, or -1.
func (c *Cube) ColumnByID(id FieldID) int {
	return slices.IndexFunc(c.Columns, func(column Column) bool { return column.ID == id })
}

// ShapeName names a cuboid by its grain and its dimensions in column order,
// as in "hour(event, country)" or, with no grain, "all(event)".
func (c *Cube) ShapeName(s Shape) string {
	var names []string
	for _, column := range c.Columns {
		if slices.Contains(s.By, column.ID) {
			names = append(names, column.Name)
		}
	}
	grain := "all"
	if s.Grain != calendar.NoGrain {
		grain = s.Grain.String()
	}
	return grain + "(" + strings.Join(names, ", ") + ")"
}

// Equal reports whether two cubes mean the same. The order of columns matters,
// as SELECT * shows it. That of brokers, measures and cuboids does not, so
// equal cubes may number their states differently: data written for one must
// be read with that one.
func (c *Cube) Equal(other *Cube) bool {
	return c.Name == other.Name && c.Time == other.Time && c.Zone.Name() == other.Zone.Name() && c.Retention == other.Retention &&
		c.Source.equal(other.Source) && slices.EqualFunc(c.Columns, other.Columns, Column.equal) &&
		len(c.States) == len(other.States) &&
		!slices.ContainsFunc(c.States, func(s State) bool { return !other.hasState(s.Aggregate) }) &&
		slices.Equal(c.shapeNames(), other.shapeNames())
}

func (c *Cube) shapeNames() []string {
	names := make([]string, len(c.Cuboids))
	for i, shape := range c.Cuboids {
		names[i] = c.ShapeName(shape)
	}
	slices.Sort(names)
	return names
}

func (s *Source) equal(o *Source) bool {
	if s == nil || o == nil {
		return s == o
	}
	return slices.Equal(s.Topics, o.Topics) && s.Group == o.Group && s.TLS.equal(o.TLS) && s.SASL.equal(o.SASL) && expr.Equal(s.Filter, o.Filter) &&
		s.Format == o.Format && s.Registry.equal(o.Registry) && s.StartLatest == o.StartLatest && s.StartTime.Equal(o.StartTime) &&
		slices.Equal(slices.Sorted(slices.Values(s.Brokers)), slices.Sorted(slices.Values(o.Brokers)))
}

func (c Column) equal(o Column) bool {
	return c.Name == o.Name && c.Type == o.Type && slices.Equal(c.Path, o.Path) && c.Format == o.Format &&
		c.Part == o.Part && c.Header == o.Header && c.Dictionary == o.Dictionary && expr.Equal(c.Computed, o.Computed)
}

// Equal reports whether s and o are the same cuboid.
func (s Shape) Equal(o Shape) bool { return s.Grain == o.Grain && slices.Equal(s.By, o.By) }

// Covers reports whether o can be rolled up from s.
func (s Shape) Covers(o Shape) bool {
	return s.Grain <= o.Grain && !slices.ContainsFunc(o.By, func(id FieldID) bool { return !slices.Contains(s.By, id) })
}
