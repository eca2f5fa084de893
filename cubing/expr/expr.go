// Package expr is the one expression engine: it binds PostgreSQL expressions,
// evaluates them on vectors, and reasons about how they vary with time.
package expr

import (
	"livecube/cubing/vector"
)

// Op is the kind of an expression node.
type Op uint8

// The operators that planners look into. Everything else is an OpCall.
const (
	OpColumn Op = iota // column Index of the batch
	OpConst            // Value
	OpAnd              // two or more Args
	OpOr               // two or more Args
	OpNot              // Args[0]
	OpCase             // Args are condition, result, condition, result, ..., else
	OpCast             // Args[0] as Type
	OpCall             // the function or operator Name, on Args
)

// Expr is an immutable, typed expression.
type Expr struct {
	Op   Op
	Type vector.Type
	Args []*Expr
	// Index is an OpColumn's place in vector.Batch.Cols.
	Index int
	// Name is an OpCall's function or operator, or an OpColumn's name for display.
	Name string
	// Value is an OpConst's value: a flat vector of one row.
	Value *vector.Vector
}
