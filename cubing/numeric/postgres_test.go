//go:build interop

package numeric

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"livecube/internal/pgtest"
)

func TestRecordedAnswersArePostgreSQLs(t *testing.T) { pgtest.Connect(t).Confirm(t, recorded) }

func randomNumber(r *rand.Rand, mostWhole int) string {
	sign := pgtest.Pick(r, "|||-")
	switch r.IntN(8) {
	case 0:
		return sign + pgtest.Pick(r, "0|0.00|1|1.0|2|3|10|0.5|0.1|0.9|1.1|2.5|0.0001|9999|10000|Infinity")
	case 1:
		return sign + pgtest.Pick(r, "0.|1.|0.000000|1.000000|0.999999") + pgtest.Digits(r, 1, 8)
	case 2:
		return sign + pgtest.Digits(r, 1, mostWhole)
	case 3:
		return sign + pgtest.Digits(r, 1, mostWhole) + "." + pgtest.Digits(r, 0, 30)
	}
	return pgtest.Pick(r, strings.Repeat(sign+pgtest.Digits(r, 1, min(mostWhole, 5))+"."+pgtest.Digits(r, 0, 4)+"|", 30)+"NaN")
}

func TestRandomArithmetic(t *testing.T) {
	server := pgtest.Connect(t)
	for sql := range functions {
		server.Compare(t, functions, sql, pgtest.Same, func(r *rand.Rand) []string {
			switch {
			case strings.HasPrefix(sql, "exp"):
				return []string{randomNumber(r, 3)}
			case strings.Contains(sql, "^"):
				return []string{randomNumber(r, 6), strings.NewReplacer("9999", "99", "10000", "100").Replace(randomNumber(r, 2))}
			case strings.Contains(sql, "$2::numeric"):
				return []string{randomNumber(r, 40), randomNumber(r, 25)}
			case strings.Contains(sql, "$2"):
				return []string{randomNumber(r, 25), strconv.Itoa(r.IntN(40) - 15)}
			}
			return []string{randomNumber(r, 25)}
		})
	}
}
