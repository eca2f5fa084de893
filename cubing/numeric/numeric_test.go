package numeric

import (
	"testing"

	"github.com/cockroachdb/apd/v3"

	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/internal/pgtest"
)

const recorded = "testdata/postgres.tsv"

// ofTwo computes into its first argument, since a result may alias one.
func ofTwo(f func(dst, x, y *apd.Decimal) error) func([]string) (string, error) {
	return func(args []string) (string, error) {
		var operands [2]apd.Decimal
		for i, arg := range args {
			if ok, err := Parse(&operands[i], arg); err != nil {
				return "", err
			} else if !ok {
				return "", fault.New(fault.InvalidText, "not a number")
			}
		}
		err := f(&operands[0], &operands[0], &operands[1])
		return operands[0].Text('f'), err
	}
}

func unary(f func(dst, x *apd.Decimal) error) func([]string) (string, error) {
	return ofTwo(func(dst, x, _ *apd.Decimal) error { return f(dst, x) })
}

func atScale(f func(dst, x *apd.Decimal, scale int)) func([]string) (string, error) {
	return ofTwo(func(dst, x, y *apd.Decimal) error {
		scale, err := y.Int64()
		f(dst, x, int(scale))
		return err
	})
}

var functions = pgtest.Functions{
	"$1::numeric":                   unary(func(_, _ *apd.Decimal) error { return nil }),
	"$1::numeric + $2::numeric":     ofTwo(Add),
	"$1::numeric - $2::numeric":     ofTwo(Sub),
	"$1::numeric * $2::numeric":     ofTwo(Mul),
	"$1::numeric / $2::numeric":     ofTwo(Div),
	"$1::numeric % $2::numeric":     ofTwo(Mod),
	"$1::numeric ^ $2::numeric":     ofTwo(Pow),
	"div($1::numeric, $2::numeric)": ofTwo(Quo),
	"log($1::numeric, $2::numeric)": ofTwo(Log),
	"sqrt($1::numeric)":             unary(Sqrt),
	"exp($1::numeric)":              unary(Exp),
	"ln($1::numeric)":               unary(Ln),
	"round($1::numeric, $2)":        atScale(Round),
	"trunc($1::numeric, $2)":        atScale(Trunc),
	"ceil($1::numeric)":             unary(func(dst, x *apd.Decimal) error { Ceil(dst, x); return nil }),
	"floor($1::numeric)":            unary(func(dst, x *apd.Decimal) error { Floor(dst, x); return nil }),
	"$1::numeric(6,2)":              unary(func(dst, x *apd.Decimal) error { return Fit(dst, x, vector.Decimal(6, 2)) }),
	"$1::numeric::int8": unary(func(dst, x *apd.Decimal) error {
		n, err := ToInt(x, vector.Int8)
		dst.SetInt64(n)
		return err
	}),
	"$1::numeric::float8::numeric": unary(func(dst, x *apd.Decimal) error {
		f, err := ToFloat(x)
		FromFloat(dst, f)
		return err
	}),
}

func TestRecordedAnswers(t *testing.T) { functions.Check(t, recorded) }

func FuzzParse(f *testing.F) {
	for _, r := range pgtest.Read(f, recorded) {
		if r.SQL() == "$1::numeric" {
			f.Add(r.Args()[0])
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		var x, again apd.Decimal
		if ok, err := Parse(&x, text); !ok || err != nil {
			return
		}
		shown := x.Text('f')
		if ok, err := Parse(&again, shown); !ok || err != nil || again.CmpTotal(&x) != 0 || x.Exponent > 0 {
			t.Fatalf("%q shows as %.100s, which reads as %v, %v", text, shown, &again, err)
		}
	})
}

func BenchmarkFunctions(b *testing.B) {
	x, y := apd.New(12345, -2), apd.New(25, -1)
	for name, f := range map[string]func(dst *apd.Decimal) error{
		"add":  func(dst *apd.Decimal) error { return Add(dst, x, y) },
		"div":  func(dst *apd.Decimal) error { return Div(dst, x, y) },
		"sqrt": func(dst *apd.Decimal) error { return Sqrt(dst, x) },
		"ln":   func(dst *apd.Decimal) error { return Ln(dst, x) },
		"exp":  func(dst *apd.Decimal) error { return Exp(dst, y) },
		"pow":  func(dst *apd.Decimal) error { return Pow(dst, x, y) },
	} {
		b.Run(name, func(b *testing.B) {
			var dst apd.Decimal
			for b.Loop() {
				if err := f(&dst); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
