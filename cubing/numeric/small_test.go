package numeric

import (
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/apd/v3"
)

func TestWordArithmeticMatchesBigIntegers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	draw := func() *apd.Decimal {
		x := &apd.Decimal{Exponent: -int32(random.IntN(1 << random.IntN(6)))}
		x.Coeff.SetUint64(random.Uint64() >> random.IntN(1<<random.IntN(7)))
		x.Negative = random.IntN(2) == 0 && !x.IsZero()
		return x
	}
	for range 100_000 {
		x, y := draw(), draw()
		check := func(name string, fast func(dst, x, y *apd.Decimal) error, slow func(dst *apd.Decimal)) {
			var got, want apd.Decimal
			err := fast(&got, x, y)
			if slow(&want); err != nil || settle(&want, nil) != nil || got.Text('f') != want.Text('f') {
				t.Fatalf("%s %s %s: got %s (%v), want %s", x, name, y, &got, err, &want)
			}
		}
		check("+", Add, func(dst *apd.Decimal) { _, _ = exact.Add(dst, x, y) })
		check("-", Sub, func(dst *apd.Decimal) { _, _ = exact.Sub(dst, x, y) })
		check("*", Mul, func(dst *apd.Decimal) { _, _ = exact.Mul(dst, x, y) })
		if !y.IsZero() {
			check("/", Div, func(dst *apd.Decimal) {
				xPlace, xDigit := firstGroup(x)
				yPlace, yDigit := firstGroup(y)
				divide(dst, x, y, quotientScale(x, y, xPlace-yPlace, xDigit <= yDigit), halfUp)
			})
		}
	}
}
