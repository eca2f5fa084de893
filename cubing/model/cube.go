// Package model reads cube files and describes the cubes that they define.
package model

import (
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
}

// Source is the stream that feeds a cube.
type Source struct {
	Brokers []string
	Topic   string
	// A cube starts to read at the end of its topic if StartLatest is set, at
	// StartTime if that is not zero, and else at the beginning.
	StartLatest bool
	StartTime   time.Time
	Format      string
}

// Column is one column of a cube's detail.
type Column struct {
	ID   FieldID
	Name string
	Type vector.Type
	// Path leads to the value in a record: one name for each level of nesting.
	// It is nil for a computed column.
	Path []string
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
