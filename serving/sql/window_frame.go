package sql

import (
	"math"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"livecube/cubing/expr"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/serving/plan"
)

// The bits of ast.WindowDef.FrameOptions. Those about a frame's end are one place
// above those about its start.
const (
	frameWritten      = 1 << 0
	frameRows         = 1 << 2
	frameGroups       = 1 << 3
	frameFromFirst    = 1 << 5
	frameToLast       = 1 << 7
	framePreceding    = 1 << 11
	frameFollowing    = 1 << 13
	frameExcludeRow   = 1 << 15
	frameExcludeGroup = 1 << 16
	frameExcludeTies  = 1 << 17
)

const (
	nullOffset     fault.Code = "22004"
	negativeOffset fault.Code = "22013"
)

var (
	frameUnits = map[int32]plan.FrameUnit{0: plan.FrameRange, frameRows: plan.FrameRows, frameGroups: plan.FrameGroups}
	exclusions = map[int32]plan.Exclusion{frameExcludeRow: plan.ExcludeRow, frameExcludeGroup: plan.ExcludeGroup, frameExcludeTies: plan.ExcludeTies}
)

func (k *block) frame(def *ast.WindowDef, order []plan.SortKey) (*plan.Frame, error) {
	options := def.FrameOptions
	f := &plan.Frame{
		Unit:    frameUnits[options&(frameRows|frameGroups)],
		Exclude: exclusions[options&(frameExcludeRow|frameExcludeGroup|frameExcludeTies)],
	}
	if f.Unit == plan.FrameGroups && len(order) == 0 {
		return nil, fault.New(windowingError, "GROUPS mode requires an ORDER BY clause")
	}
	var err error
	if f.Start, err = k.bound(f.Unit, order, def.StartOffset, options, false); err != nil {
		return nil, err
	}
	f.End, err = k.bound(f.Unit, order, def.EndOffset, options>>1, true)
	return f, err
}

func (k *block) bound(unit plan.FrameUnit, order []plan.SortKey, node *ast.Node, options int32, isEnd bool) (plan.Bound, error) {
	switch {
	case options&frameFromFirst != 0:
		return plan.Bound{Offset: -plan.Unbounded}, nil
	case options&frameToLast != 0:
		return plan.Bound{Offset: plan.Unbounded}, nil
	case options&(framePreceding|frameFollowing) == 0:
		return plan.Bound{}, nil
	case unit == plan.FrameRange && len(order) != 1:
		return plan.Bound{}, fault.New(windowingError, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column")
	}
	word, preceding := strings.ToUpper(string(unit)), options&framePreceding != 0
	offset, err := k.in(clause{name: "window " + word}).Bind(node)
	if err != nil {
		return plan.Bound{}, err
	}
	if len(offset.Columns()) > 0 {
		return plan.Bound{}, fault.New(fault.InvalidColumnReference, "argument of %s must not contain variables", word)
	}
	if unit == plan.FrameRange {
		value, err := k.rangeBound(order[0].Expr.Type, offset, preceding != order[0].Desc, isEnd != order[0].Desc)
		return plan.Bound{Value: value}, err
	}
	if !converts([]*expr.Expr{offset}, vector.Float8.Type()) {
		return plan.Bound{}, fault.New(fault.DatatypeMismatch, "argument of %s must be type bigint, not type %s", word, offset.Type.Kind)
	}
	count, err := k.frameOffset(offset, vector.Int8)
	if err != nil {
		return plan.Bound{}, err
	}
	distance := min(count.Int(0), plan.Unbounded)
	if preceding {
		distance = -distance
	}
	return plan.Bound{Offset: distance}, nil
}

// frameOffset evaluates an offset as a value of some kind, and checks it.
func (k *block) frameOffset(offset *expr.Expr, kind vector.Kind) (*vector.Vector, error) {
	args := []*expr.Expr{offset, expr.Literal("0")}
	if err := k.convert(args, kind.Type(), kind.Type()); err != nil {
		return nil, err
	}
	values, err := expr.EvalAll(args, &vector.Batch{Len: 1}, nil)
	switch {
	case err != nil:
		return nil, err
	case values[0].IsNull(0):
		return nil, fault.New(nullOffset, "frame offset must not be null")
	case vector.Compare(values[0], 0, values[1], 0) < 0:
		return nil, fault.New(negativeOffset, "frame offset must not be negative")
	}
	return values[0].Flatten(nil), nil
}

// rangeKinds returns the kind of the offsets from a sort key, and the kind in
// which they are added to it. Sums of integers are numeric, so cannot overflow.
func rangeKinds(key, offset vector.Kind) (offsets, sums vector.Kind) {
	switch {
	case key.IsInteger() && offset.IsInteger():
		return offset, vector.Numeric
	case key.IsInteger():
		return key, vector.Numeric
	case key == vector.Numeric || key == vector.Float8:
		return key, key
	case key.IsTime() || key == vector.Interval:
		return vector.Interval, max(key, vector.Timestamp)
	}
	return vector.Unknown, vector.Unknown
}

// rangeBound returns the plan.Bound.Value that is an offset below or above a sort
// key. upper says that the frame's values are at most the bound.
func (k *block) rangeBound(key vector.Type, offset *expr.Expr, below, upper bool) (*expr.Expr, error) {
	offsets, sums := rangeKinds(key.Kind, offset.Type.Kind)
	if offsets == vector.Unknown || !converts([]*expr.Expr{offset}, offsets.Type()) {
		return nil, fault.New(fault.NotSupported,
			"RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s and offset type %s", key.Kind, offset.Type.Kind)
	}
	distance, err := k.frameOffset(offset, offsets)
	if err != nil {
		return nil, err
	}
	current, err := expr.Cast(k.base.Zone, expr.Column(0, "current", key), sums.Type())
	if err != nil {
		return nil, err
	}
	operator, farthest, opposite := "+", "Infinity", "-Infinity"
	if below {
		operator, farthest, opposite = "-", opposite, farthest
	}
	value, err := expr.Call(k.base.Zone, operator, current, expr.Const(distance))
	if err != nil || offsets != vector.Numeric && offsets != vector.Float8 {
		return value, err
	}
	switch size := k.magnitude(distance); {
	case math.IsNaN(size):
		return nil, fault.New(negativeOffset, "frame offset must not be NaN")
	case !math.IsInf(size, 0):
		return value, nil
	}
	// Infinity minus infinity has no value. PostgreSQL lets such a bound hold all numbers.
	undefined, err := expr.Call(k.base.Zone, "=", current, expr.Literal(opposite))
	if err != nil {
		return nil, err
	}
	if upper == below {
		farthest = opposite
	}
	return expr.Case(k.base.Zone, undefined, expr.Literal(farthest), value)
}

// magnitude returns a number as a float, or 0 if it is too large for one.
func (b *binder) magnitude(number *vector.Vector) float64 {
	float, err := expr.Cast(b.base.Zone, expr.Const(number), vector.Float8.Type())
	if err != nil || float.Op != expr.OpConst {
		return 0
	}
	return float.Value.Floats[0]
}
