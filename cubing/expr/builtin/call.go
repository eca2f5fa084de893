package builtin

import (
	"math"

	"github.com/cockroachdb/apd/v3"

	"livecube/cubing/calendar"
	"livecube/cubing/numeric"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// Env is what the calls of one evaluation share.
type Env struct {
	Arena *vector.Arena
	Rows  int // of the whole batch
	// Spent counts the bytes of text made, and work of a like cost.
	Spent int
}

// An evaluation may spend baseAllowance, and rowAllowance for each row of its
// batch. That is far above real use, yet it stops repeat, replace or
// a pattern from exhausting memory or holding a core for long.
const (
	baseAllowance = 64 << 20
	rowAllowance  = 1 << 10
	maxAllowance  = math.MaxInt32 // text offsets have 32 bits
)

// ErrAllowance reports that an evaluation has spent its allowance.
var ErrAllowance = fault.New(fault.LimitExceeded,
	"expression makes or searches too much data: the limit is %d MiB, plus %d bytes a row", baseAllowance>>20, rowAllowance)

// Keep gives up all but n of the base allowance.
func (env *Env) Keep(n int) { env.Spent = baseAllowance - n }

// Affords reports whether the allowance has n left.
func (env *Env) Affords(n int) bool {
	return env.Spent+n <= min(baseAllowance+rowAllowance*env.Rows, maxAllowance)
}

// call is the state of one run of a kernel.
type call struct {
	*Env
	result vector.Type
	zone   *calendar.Zone
	args   []*vector.Vector // in any form
	rows   int
	nulls  []bool // the rows that a NULL argument makes NULL; nil if none
	err    error

	out      *vector.Vector // what eachRow has built so far
	charged  int            // the weight of out when the current row began
	gaveNull bool           // set to make the current row NULL; not where all types have a fixed width
	buf      []byte         // scratch for a row's text
	decimals [4]apd.Decimal // scratch for each argument, and last the result
}

func (in *Instance) newCall(args []*vector.Vector, rows int, env *Env) *call {
	c := &call{Env: env, result: in.Type, zone: in.Zone, args: args, rows: rows}
	if c.zone == nil {
		c.zone = calendar.UTC
	}
	return c
}

// Apply runs the function on arguments of any form, each of the given length.
func (in *Instance) Apply(args []*vector.Vector, rows int, env *Env) (*vector.Vector, error) {
	c := in.newCall(args, rows, env)
	if !in.TakesNulls && !in.Relabels {
		for _, arg := range args {
			if arg.IsConst() && arg.IsNull(0) {
				return vector.Const(vector.Null(in.Type), rows), nil
			}
			c.addNulls(arg.NullRows(c.Arena))
		}
	}
	var out *vector.Vector
	if in.fitted.run != nil {
		out = in.fitted.run(c)
	} else {
		out = in.runBySettings(c)
	}
	if c.err == nil && !in.Total {
		c.checkRange(flatUnder(out))
	}
	return out, c.err
}

// runBySettings prepares the function for each distinct value of its settings.
func (in *Instance) runBySettings(c *call) *vector.Vector {
	var groups [][]uint32
	var key []byte
	found := map[string]int{}
	for row := range c.rows {
		key = key[:0]
		for _, arg := range in.settings {
			key = appendIdentity(key, c.args[arg], row)
		}
		if c.isNull(row) {
			key = key[:0]
		}
		group, ok := found[string(key)]
		if !ok {
			group, groups = len(groups), append(groups, nil)
			found[string(key)] = group
		}
		groups[group] = append(groups[group], uint32(row))
	}
	parts := make([]Part, len(groups))
	for i, rows := range groups {
		parts[i] = Part{rows, vector.Const(vector.Null(in.Type), len(rows))}
		if c.isNull(int(rows[0])) {
			continue
		}
		args := (&vector.Batch{Cols: c.args}).Take(rows, c.Arena).Cols
		special, err := in.Specialise(c.Env, func(arg int) *vector.Vector { return args[arg] })
		if !c.ok(err) {
			return nil
		}
		if parts[i].Values, err = special.Apply(args, len(rows), c.Env); !c.ok(err) {
			return nil
		}
	}
	return Merge(in.Type, c.rows, parts, c.Arena)
}

func fill[T any](dst []T, x T) []T {
	for i := range dst {
		dst[i] = x
	}
	return dst
}

func (c *call) addNulls(nulls []bool) {
	if c.nulls == nil || nulls == nil {
		if nulls != nil {
			c.nulls = nulls
		}
		return
	}
	union := c.Arena.Bools(c.rows)
	for i, null := range nulls {
		union[i] = vector.Bit(null)|vector.Bit(c.nulls[i]) != 0
	}
	c.nulls = union
}

func (c *call) isNull(row int) bool { return c.nulls != nil && c.nulls[row] }

// ok records err as the call's failure if it is the first, and reports whether
// it is nil. After a failure, whatever the kernel returns is ignored.
func (c *call) ok(err error) bool {
	if c.err == nil {
		c.err = err
	}
	return err == nil
}

func (c *call) fail(code fault.Code, format string, args ...any) {
	if c.err == nil {
		c.err = fault.New(code, format, args...)
	}
}

// affords reports whether the allowance has n left, and fails if not.
func (c *call) affords(n int) bool { return c.Affords(n) || c.ok(ErrAllowance) }

// spend takes n from the allowance, and reports whether it was there.
func (c *call) spend(n int) bool {
	c.Spent += n
	return c.affords(0)
}

// Limits returns the inclusive range of a kind that is held in Ints.
func Limits(k vector.Kind) (lo, hi int64) {
	switch k {
	case vector.Int2, vector.Int4:
		return numeric.IntRange(k)
	case vector.Date:
		return calendar.MinDate, calendar.MaxDate
	case vector.Timestamp, vector.Timestamptz:
		return calendar.MinTime, calendar.MaxTime
	}
	return math.MinInt64, math.MaxInt64
}

// checkRange fails if a value does not fit the result's type, so that kernels
// need only keep within 64 bits.
func (c *call) checkRange(out *vector.Vector) {
	lo, hi := Limits(c.result.Kind)
	if lo == math.MinInt64 || !anyOutside(out.Ints, lo, hi) {
		return
	}
	for i, x := range out.Ints {
		if uint64(x-lo) > uint64(hi-lo) && !out.IsNull(i) {
			c.overflow()
			return
		}
	}
}

func anyOutside(values []int64, lo, hi int64) bool {
	var farthest uint64
	for _, x := range values {
		farthest = max(farthest, uint64(x-lo))
	}
	return farthest > uint64(hi-lo)
}

// overflow fails because the result does not fit its type.
func (c *call) overflow() {
	switch k := c.result.Kind; k {
	case vector.Timestamptz:
		c.fail(fault.DatetimeOverflow, "timestamp out of range")
	case vector.Date, vector.Timestamp, vector.Interval:
		c.fail(fault.DatetimeOverflow, "%s out of range", k)
	case vector.Float8:
		c.fail(fault.NumericOutOfRange, "value out of range: overflow")
	default:
		c.fail(fault.NumericOutOfRange, "%s out of range", k)
	}
}

func (c *call) divisionByZero() { c.ok(numeric.ErrDivisionByZero) }
