// Package fault defines the errors that users see. Each has a PostgreSQL
// SQLSTATE, from which every front end derives its own status.
package fault

import (
	"context"
	"errors"
	"fmt"
)

// Code is a PostgreSQL SQLSTATE.
type Code string

// The codes in use, under their PostgreSQL names where those are clear.
const (
	NotSupported           Code = "0A000"
	Cardinality            Code = "21000"
	BadData                Code = "22000"
	NumericOutOfRange      Code = "22003"
	InvalidDatetime        Code = "22007"
	DatetimeOverflow       Code = "22008"
	InvalidZone            Code = "22009"
	SubstringError         Code = "22011"
	DivisionByZero         Code = "22012"
	IntervalOverflow       Code = "22015"
	InvalidRegex           Code = "2201B"
	InvalidLogarithm       Code = "2201E"
	InvalidPower           Code = "2201F"
	InvalidLimit           Code = "2201W"
	InvalidOffset          Code = "2201X"
	InvalidEncoding        Code = "22021"
	InvalidParameter       Code = "22023"
	InvalidEscape          Code = "22025"
	InvalidText            Code = "22P02"
	ReadOnly               Code = "25006"
	Conflict               Code = "40001"
	Forbidden              Code = "42501"
	Syntax                 Code = "42601"
	AmbiguousColumn        Code = "42702"
	UndefinedColumn        Code = "42703"
	UndefinedObject        Code = "42704"
	AmbiguousFunction      Code = "42725"
	Grouping               Code = "42803"
	DatatypeMismatch       Code = "42804"
	WrongObjectType        Code = "42809"
	CannotCoerce           Code = "42846"
	UndefinedFunction      Code = "42883"
	UndefinedTable         Code = "42P01"
	UndefinedParameter     Code = "42P02"
	DuplicateTable         Code = "42P07"
	InvalidColumnReference Code = "42P10"
	InvalidDefinition      Code = "42P16"
	IndeterminateType      Code = "42P18"
	OutOfMemory            Code = "53200"
	LimitExceeded          Code = "54000"
	TooComplex             Code = "54001"
	WrongState             Code = "55000"
	Canceled               Code = "57014"
	Unavailable            Code = "57P03" // temporary: the same request may succeed later
	IO                     Code = "58030"
	Internal               Code = "XX000"
	Corrupt                Code = "XX001"
)

// Error is a failure worded for the user.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
	// Position counts characters of the SQL text from 1; 0 means none.
	Position int `json:"position,omitempty"`

	cause error
}

// New formats an error. A %w verb keeps its operand as the cause.
func New(code Code, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: err.Error(), cause: errors.Unwrap(err)}
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.cause }

// WithHint returns a copy that also says what to do about the error.
func (e *Error) WithHint(format string, args ...any) *Error {
	hinted := *e
	hinted.Hint = fmt.Sprintf(format, args...)
	return &hinted
}

// At returns a copy that points at a position, unless the error has one.
func (e *Error) At(position int) *Error {
	if e.Position != 0 {
		return e
	}
	placed := *e
	placed.Position = position
	return &placed
}

// From describes any non-nil error as an Error, keeping the context that
// wrapping added to its message.
func From(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		wrapped := *known
		wrapped.Message = err.Error()
		return &wrapped
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return New(Canceled, "%w", err)
	}
	return New(Internal, "%w", err)
}

// Is reports whether err carries the code.
func Is(err error, code Code) bool {
	known, ok := errors.AsType[*Error](err)
	return ok && known.Code == code
}
