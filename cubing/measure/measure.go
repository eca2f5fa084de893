// Package measure defines the aggregate functions. Each is made of mergeable
// states, which are ordinary vectors and so can be stored, sent and merged
// again. A new aggregate is one file that calls define.
package measure

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"livecube/cubing/expr"
	"livecube/cubing/idset"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// Accumulator holds one state for each of some numbered groups. It keeps no
// part of its input that an arena may own.
type Accumulator interface {
	// Grow sets the number of groups, which never falls.
	Grow(groups int)
	// Add folds raw row i of in into groups[i].
	Add(groups []uint32, in Input) error
	// Merge folds row i of states, as State gave them, into groups[i].
	Merge(groups []uint32, states *vector.Vector, arena *vector.Arena) error
	// State returns the state of each group. It ends the accumulator's use.
	State() (*vector.Vector, error)
	// Size estimates the bytes held.
	Size() int
}

// Input is a batch of raw rows for an accumulator.
type Input struct {
	// Values is nil for count(*).
	Values *vector.Vector
	// More has the values of Aggregate.More.
	More []*vector.Vector
	// Weights, if not nil, says how many times each row occurs.
	Weights []int64
	// Ordering, if not nil, has the codes of Values, an id column, sorted.
	Ordering *idset.Ordering
	Arena    *vector.Arena
}

func (in *Input) weight(row int) int64 {
	if in.Weights == nil {
		return 1
	}
	return in.Weights[row]
}

// finisher is an Accumulator whose result is not its state.
type finisher interface {
	finish(ctx context.Context) (*vector.Vector, error)
}

// absorber is an Accumulator that can take over another of its kind more
// cheaply than through its state.
type absorber interface {
	absorb(other Accumulator, groups []uint32) error
}

// Result returns the aggregate's value for each group.
func Result(ctx context.Context, a Accumulator) (*vector.Vector, error) {
	if f, ok := a.(finisher); ok {
		return f.finish(ctx)
	}
	return a.State()
}

// Absorb folds group i of src into group groups[i] of dst, and uses src up.
func Absorb(dst, src Accumulator, groups []uint32) error {
	if a, ok := dst.(absorber); ok {
		return a.absorb(src, groups)
	}
	states, err := src.State()
	if err != nil {
		return err
	}
	return dst.Merge(groups, states, nil)
}

// Func is one kind of state.
type Func struct {
	// format shows a call, given its list of arguments, or each of them if its
	// verbs have indexes. Funcs that have the same format are the same.
	format string
	// IgnoresRepeats says that a row counts the same however often it occurs.
	IgnoresRepeats bool
	// NeedsRows says that the accumulator takes no Weights, or that NULL inputs or
	// the order of rows matter to it. It is then fed raw rows only, as they come.
	NeedsRows bool
	// Stored, if not nil, is another Func whose states the accumulator can merge.
	Stored *Func
	// result gives the type of the result; state that of the state, if it differs.
	result, state  func(arg vector.Type) vector.Type
	newAccumulator func(arg vector.Type) Accumulator
	// storable, if not nil, limits the arguments that a cube's measure may have.
	storable func(arg *expr.Expr) error
}

// Aggregate is a Func applied to the rows that pass a filter.
type Aggregate struct {
	Func   *Func
	Arg    *expr.Expr   // nil for count(*)
	More   []*expr.Expr // any further arguments
	Filter *expr.Expr   // nil for all rows
}

func (a Aggregate) argType() vector.Type {
	if a.Arg == nil {
		return vector.Type{}
	}
	return a.Arg.Type
}

// NewAccumulator returns an accumulator with no groups.
func (a Aggregate) NewAccumulator() Accumulator { return a.Func.newAccumulator(a.argType()) }

// Type returns the type of the result.
func (a Aggregate) Type() vector.Type { return a.Func.result(a.argType()) }

// StateType returns the type of the state.
func (a Aggregate) StateType() vector.Type {
	if a.Func.state != nil {
		return a.Func.state(a.argType())
	}
	// A cast can make a NaN, which no stored column has and Parquet's decimals lack.
	if a.argType().Kind == vector.Numeric && a.Arg.Op != expr.OpColumn && a.Type().Kind == vector.Numeric {
		return vector.Numeric.Type()
	}
	return a.Type()
}

// Storable says why a cannot be a cube's measure, if it cannot.
func (a Aggregate) Storable() error {
	if a.Func.storable != nil {
		return a.Func.storable(a.Arg)
	}
	if kind := a.StateType().Kind; kind == vector.Interval || kind == vector.Array {
		return fault.New(fault.NotSupported, "%s cannot be a measure: a cube cannot store values of type %s", a, a.StateType())
	}
	return nil
}

func neverStored(reason string) func(*expr.Expr) error {
	return func(*expr.Expr) error {
		return fault.New(fault.InvalidDefinition, "this aggregate cannot be a measure, because %s", reason)
	}
}

// Exprs points to the expressions in a. Some may be nil.
func (a *Aggregate) Exprs() []**expr.Expr {
	exprs := []**expr.Expr{&a.Arg, &a.Filter}
	for i := range a.More {
		exprs = append(exprs, &a.More[i])
	}
	return exprs
}

// Map returns a with f applied to each expression, which may be nil.
func (a Aggregate) Map(f func(*expr.Expr) *expr.Expr) Aggregate {
	a.More = slices.Clone(a.More)
	for _, e := range a.Exprs() {
		*e = f(*e)
	}
	return a
}

// String returns a as SQL.
func (a Aggregate) String() string { return a.show((*expr.Expr).String) }

// Equal reports whether two aggregates are the same.
func (a Aggregate) Equal(b Aggregate) bool {
	return a.Func.format == b.Func.format && expr.Equal(a.Arg, b.Arg) && expr.Equal(a.Filter, b.Filter) && slices.EqualFunc(a.More, b.More, expr.Equal)
}

// Key is equal for aggregates that are the same.
func (a Aggregate) Key() string { return a.show((*expr.Expr).Key) }

func (a Aggregate) show(text func(*expr.Expr) string) string {
	list := "*"
	if a.Arg != nil {
		list = text(a.Arg)
	}
	args := []any{list}
	for _, more := range a.More {
		list, args = list+", "+text(more), append(args, text(more))
	}
	if !strings.Contains(a.Func.format, "%[") {
		args = []any{list}
	}
	call := fmt.Sprintf(a.Func.format, args...)
	if a.Filter != nil {
		call += " FILTER (WHERE " + text(a.Filter) + ")"
	}
	return call
}

// OverNoRows returns a's value for a group that has no rows.
func (a Aggregate) OverNoRows() (*vector.Vector, error) {
	accumulator := a.NewAccumulator()
	accumulator.Grow(1)
	return Result(context.Background(), accumulator)
}

func sameType(arg vector.Type) vector.Type { return arg }

func bigint(vector.Type) vector.Type { return vector.Int8.Type() }

// grown returns values with zeros appended up to length n.
func grown[T any](values []T, n int) []T { return append(values, make([]T, n-len(values))...) }

// unseen returns the Nulls of a vector whose row i has a value if seen[i].
func unseen(seen []bool) []bool {
	return nullsWhere(len(seen), func(i int) bool { return !seen[i] })
}

// nullsWhere returns the Nulls of a vector of n rows.
func nullsWhere(n int, isNull func(i int) bool) []bool {
	var nulls []bool
	for i := range n {
		if isNull(i) {
			if nulls == nil {
				nulls = make([]bool, n)
			}
			nulls[i] = true
		}
	}
	return nulls
}
