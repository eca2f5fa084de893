package builtin

import (
	"math"

	"github.com/cockroachdb/apd/v3"

	"livecube/cubing/calendar"
	"livecube/cubing/numeric"
	"livecube/cubing/value"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// Cast returns the explicit cast between two types.
func Cast(z *calendar.Zone, from, to vector.Type) (*Instance, error) {
	if relabels(from, to) {
		in := newCast(func(c *call) *vector.Vector { return Relabel(c.args[0], c.result) }).total().trending(monotone).instantiate(to, z)
		in.Relabels = true
		return in, nil
	}
	f := castBetween(from, to)
	if f == nil {
		return nil, fault.New(fault.CannotCoerce, "cannot cast type %s to %s", TypeName(from), TypeName(to))
	}
	return f.zoned().instantiate(to, z, from), nil
}

func relabels(from, to vector.Type) bool {
	if to.Kind == vector.Numeric && from.Kind == vector.Numeric {
		return to.Precision == 0 || from.Precision != 0 && from.Precision <= to.Precision && from.Scale == to.Scale
	}
	return from == to || from.Kind.IsInteger() && from.Kind <= to.Kind && to.Kind <= vector.Numeric && to.Precision == 0 ||
		from.Kind == vector.Unknown && to.Kind == vector.Text
}

func newCast(run kernel) *Func { return &Func{Name: "cast", behaviour: behaviour{run: run}} }

func castBetween(from, to vector.Type) *Func {
	switch f, t := from.Kind, to.Kind; {
	case t == vector.Text:
		return newCast(lift1(anything, text, func(c *call, x cell) []byte { return c.castText(c.buf, x) })).total()
	case (f == vector.Text || f == vector.Unknown) && t != vector.Bitmap:
		return newCast(parseText)
	case f == vector.Array && t == vector.Array:
		return arrayCast(from.Elem.Type(), to.Elem.Type())
	case f == vector.Bitmap && t == vector.Array:
		return bitmapCast(from, to)
	case f == vector.Bool && t == vector.Int4:
		return newCast(lift1(bigint, bigint, func(_ *call, x int64) int64 { return x })).total().trending(monotone)
	case f == vector.Int4 && t == vector.Bool:
		return newCast(lift1(bigint, bigint, func(_ *call, x int64) int64 { return int64(vector.Bit(x != 0)) })).total()
	case f.IsTime() && t.IsTime():
		return timeCast(f, t)
	case categoryOf(f) == numbers && categoryOf(t) == numbers:
		return numberCast(f, to)
	}
	return nil
}

// output appends a value as results show it.
func (c *call) output(dst []byte, x cell) []byte {
	return c.keep(value.AppendText(dst, x.Vector, x.row, c.zone))
}

func parseText(c *call) *vector.Vector {
	parser, err := value.NewParser(c.result, value.Options{Zone: c.zone})
	if !c.ok(err) {
		return nil
	}
	out := vector.New(c.result, c.rows)
	for row := range c.rows {
		if c.isNull(row) {
			out.AppendNull()
		} else if !c.ok(parser.Append(out, c.text(0, row))) {
			return nil
		}
	}
	return out
}

func arrayCast(from, to vector.Type) *Func {
	if _, err := Cast(calendar.UTC, from, to); err != nil {
		return nil
	}
	return newCast(func(c *call) *vector.Vector {
		out := c.args[0].Clone() // leaves out the elements that no row uses
		each, err := Cast(c.zone, from, to)
		if !c.ok(err) {
			return nil
		}
		elems, err := each.Apply([]*vector.Vector{out.Elems}, out.Elems.Len, c.Env)
		if !c.ok(err) {
			return nil
		}
		out.Type, out.Elems = c.result, elems.Clone()
		return out
	})
}

func numberCast(from vector.Kind, to vector.Type) *Func {
	switch {
	case to.Kind == vector.Float8:
		return newCast(lift1(decimal, float8, (*call).decimalToFloat)).trying(narrowToFloat).trending(monotone)
	case from == vector.Float8 && to.Precision > 0:
		return newCast(lift1(float8, decimal, (*call).floatToDecimal)).trending(monotone)
	case from == vector.Float8 && to.Kind == vector.Numeric:
		return newCast(lift1(float8, decimal, (*call).floatToDecimal)).total()
	case from == vector.Float8:
		return newCast(lift1(float8, bigint, (*call).floatToInt)).trending(monotone)
	case to.Kind == vector.Numeric:
		return newCast(lift1(decimal, decimal, (*call).fit)).trying(narrowFit).trending(monotone)
	}
	return newCast(lift1(decimal, bigint, (*call).decimalToInt)).trying(toWhole(roundDiv)).trending(monotone)
}

func (c *call) decimalToFloat(x *apd.Decimal) float64 {
	y, err := numeric.ToFloat(x)
	c.ok(err)
	return y
}

// narrowToFloat divides, which rounds correctly if both operands are exact.
func narrowToFloat(c *call) *vector.Vector {
	const exactDigits, exactPower = 1 << 53, 22
	scale := c.scale(0)
	if scale > exactPower {
		return nil
	}
	xs, unit := bigint.operand(c, 0), math.Pow10(int(scale))
	out, values := c.lendFloats()
	for i := range values {
		x := xs.at(i)
		if values[i] = float64(x) / unit; scale != 0 && (x > exactDigits || x < -exactDigits) && !c.isNull(i) {
			return nil
		}
	}
	return out
}

func (c *call) floatToDecimal(x float64) *apd.Decimal {
	numeric.FromFloat(&c.decimals[0], x)
	return c.fit(&c.decimals[0])
}

func (c *call) floatToInt(x float64) int64 {
	x = math.RoundToEven(x)
	return c.checked(int64(x), x >= math.MinInt64 && x < -math.MinInt64)
}

func (c *call) fit(x *apd.Decimal) *apd.Decimal {
	c.ok(numeric.Fit(c.decimalResult(), x, c.result))
	return c.decimalResult()
}

func narrowFit(c *call) *vector.Vector {
	out := c.rescale(c.result.Scale, roundDiv)
	if out == nil || c.result.Precision > vector.NarrowPrecision {
		return out
	}
	limit := numeric.Pow10[c.result.Precision]
	for i, x := range out.Ints {
		if (x >= limit || x <= -limit) && !c.isNull(i) {
			return nil
		}
	}
	return out
}

func (c *call) decimalToInt(x *apd.Decimal) int64 {
	y, err := numeric.ToInt(x, c.result.Kind)
	c.ok(err)
	return y
}
