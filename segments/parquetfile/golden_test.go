package parquetfile

import (
	"flag"
	"fmt"
	"math"
	"os"
	"testing"

	"github.com/cockroachdb/apd/v3"

	"livecube/cubing/idset"
	"livecube/cubing/vector"
)

var rewrite = flag.Bool("rewrite", false, "rewrite the golden file")

const goldenPath = "testdata/version1.parquet"

// goldenTable is what the golden file holds: every class, in every encoding.
func goldenTable() *table {
	const rows = 300
	tb := new(table)
	for _, field := range testFields {
		v, codes := vector.New(field.Type, rows), make([]uint32, rows)
		for i := range int64(rows) {
			if i%7 == 3 {
				v.AppendNull()
				continue
			}
			appendGolden(v, field, i)
			codes[i] = uint32(1 + i*i*i%1000)
		}
		tb.add(field, pick(field.class() == idCodes, vector.Coded(testIDs, codes), v))
	}
	return tb
}

func appendGolden(v *vector.Vector, field Field, i int64) {
	switch field.Name {
	case "bool":
		v.AppendInt(i / 3 % 2)
	case "int2":
		v.AppendInt(i * i * i % 101 % 3 * 100)
	case "float8":
		v.AppendFloat(1000 + math.Sqrt(float64(i)))
	case "decimal38":
		x := apd.New(i-150, -4)
		x.Coeff.Lsh(&x.Coeff, 80)
		v.AppendDecimal(x)
	case "numeric":
		v.AppendScaled(i-150, uint8(i%5))
	case "text":
		v.AppendString([]string{"", "ios", "żółw"}[i%3])
	case "binary":
		v.AppendString(fmt.Sprint("\xff", i))
	case "set":
		run := make([]uint32, pick(i == 0, 1000, i%4))
		for k := range run {
			run[k] = uint32(k * int(i+2))
		}
		v.AppendSet(idset.Set{Run: run})
	default:
		v.AppendInt(i*i - 5000)
	}
}

func TestGoldenFileStaysReadable(t *testing.T) {
	tb := goldenTable()
	if *rewrite {
		data, _ := tb.encode(t)
		if err := os.WriteFile(goldenPath, data, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	data, err := os.ReadFile(goldenPath)
	if err != nil {
		t.Fatal(err)
	}
	tb.check(t, open(t, data, footerSumOf(t, data)))
}
