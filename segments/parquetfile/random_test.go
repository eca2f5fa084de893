package parquetfile

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cockroachdb/apd/v3"

	"livecube/cubing/idset"
	"livecube/cubing/vector"
)

// table is the input of Encode.
type table struct {
	fields  []Field
	columns []*vector.Vector
}

func (tb *table) add(field Field, v *vector.Vector) {
	field.ID = uint32(16 + len(tb.fields))
	tb.fields, tb.columns = append(tb.fields, field), append(tb.columns, v)
}

func (tb *table) encode(t testing.TB) (data []byte, footerSum uint64) {
	t.Helper()
	data, footerSum, err := Encode(tb.fields, tb.columns, map[string]string{"table": "test"})
	if err != nil {
		t.Fatal(err)
	}
	return data, footerSum
}

func open(t testing.TB, data []byte, footerSum uint64) *File {
	t.Helper()
	f, err := Open(bytes.NewReader(data), int64(len(data)), footerSum)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// testIDs is an id dictionary whose value for each code is the code.
var testIDs = func() *vector.Vector {
	ids := vector.Null(vector.Int8.Type())
	for code := range int64(1 << 20) {
		ids.AppendInt(code + 1)
	}
	ids.Shared = 1
	return ids
}()

var testFields = []Field{
	{Name: "bool", Type: vector.Bool.Type()},
	{Name: "int2", Type: vector.Int2.Type()},
	{Name: "int4", Type: vector.Int4.Type()},
	{Name: "int8", Type: vector.Int8.Type()},
	{Name: "float8", Type: vector.Float8.Type()},
	{Name: "date", Type: vector.Date.Type()},
	{Name: "timestamp", Type: vector.Timestamp.Type()},
	{Name: "timestamptz", Type: vector.Timestamptz.Type()},
	{Name: "decimal18", Type: vector.Decimal(18, 2)},
	{Name: "decimal38", Type: vector.Decimal(38, 4)},
	{Name: "numeric", Type: vector.Numeric.Type()},
	{Name: "text", Type: vector.Text.Type()},
	{Name: "binary", Type: vector.Text.Type(), Binary: true},
	{Name: "id", Type: testIDs.Type, IDs: testIDs, Bloom: true},
	{Name: "set", Type: vector.Type{Kind: vector.Bitmap, Elem: vector.Int8}, IDs: testIDs},
}

// randomTable has a column of every class, each with its own form, spread of
// values and pattern of NULLs.
func randomTable(seed uint64, rows int) *table {
	r, tb := random{rand.New(rand.NewPCG(seed, uint64(rows)))}, new(table)
	for _, field := range testFields {
		tb.add(field, r.column(field, rows))
	}
	return tb
}

type random struct{ *rand.Rand }

func (r random) column(field Field, rows int) *vector.Vector {
	switch form := r.IntN(8); {
	case field.class() == idCodes:
		codes, next, isNull := make([]uint32, rows), r.integers(1, int64(testIDs.Len-1)), r.nulls()
		for i := range codes {
			if !isNull(i) {
				codes[i] = uint32(next())
			}
		}
		return vector.Coded(testIDs, codes)
	case form == 0:
		return vector.Const(r.flat(field, 1), rows)
	case form <= 3:
		dict, codes := r.flat(field, 1+r.IntN(1<<r.IntN(12))), make([]uint32, rows)
		next := r.integers(0, int64(dict.Len-1))
		for i := range codes {
			codes[i] = uint32(next())
		}
		return vector.Coded(dict, codes)
	}
	return r.flat(field, rows+3).Slice(2, rows+2)
}

func (r random) nulls() func(row int) bool {
	switch run := 1 + r.IntN(100_000); r.IntN(8) {
	case 0:
		return func(int) bool { return true }
	case 1:
		return func(row int) bool { return row/run%2 == 0 }
	case 2, 3, 4:
		share := r.Float64()
		return func(int) bool { return r.Float64() < share }
	}
	return func(int) bool { return false }
}

// integers returns a source of numbers from least to greatest.
func (r random) integers(least, greatest int64) func() int64 {
	span := uint64(greatest - least)
	within := func(x uint64) int64 {
		if span < math.MaxUint64 {
			x %= span + 1
		}
		return least + int64(x)
	}
	base, step := r.Uint64(), uint64(1)<<r.IntN(20)
	switch r.IntN(6) {
	case 0:
		return func() int64 { return within(r.Uint64()) }
	case 1:
		return func() int64 { return within([]uint64{0, span, span / 2, span/2 + 1}[r.IntN(4)]) }
	case 2: // ascending
		return func() int64 { base += r.Uint64N(step); return within(base) }
	case 3: // a cycle
		turn := uint64(0)
		return func() int64 { turn++; return within(base + turn%97*step) }
	}
	return func() int64 { return within(span/2 + 1 + uint64(r.ExpFloat64()*float64(step)/64)) }
}

func (r random) flat(field Field, rows int) *vector.Vector {
	v, isNull := vector.New(field.Type, rows), r.nulls()
	add := r.appender(field, v)
	for i := range rows {
		if isNull(i) {
			v.AppendNull()
		} else {
			add()
		}
	}
	return v
}

var integerRanges = map[string][2]int64{
	"bool": {0, 1}, "int2": {math.MinInt16, math.MaxInt16}, "int4": {math.MinInt32, math.MaxInt32},
	"date": {-719162, 2932896}, "timestamp": {-6e16, 2e17}, "timestamptz": {-6e16, 2e17}, "decimal18": {1 - 1e18, 1e18 - 1},
}

func (r random) appender(field Field, v *vector.Vector) func() {
	next := r.integers(math.MinInt64, math.MaxInt64)
	if limits, ok := integerRanges[field.Name]; ok {
		next = r.integers(limits[0], limits[1])
	}
	odd := r.IntN(2) == 0 // whether to mix in the type's rare values
	rare := func() bool { return odd && r.IntN(16) == 0 }
	switch field.class() {
	case doubles:
		specials := []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 0, math.MaxFloat64, math.SmallestNonzeroFloat64}
		return func() { v.AppendFloat(pick(rare(), specials[r.IntN(len(specials))], float64(next())/7)) }
	case decimals128:
		return r.decimals(v, next, rare, strings.Repeat("9", 34)+".9999", "-"+strings.Repeat("9", 34)+".9999", "922337203685477.5808")
	case numerics:
		return r.decimals(v, next, rare, "NaN", "Infinity", "-Infinity", "0.000", "-1.5", "0."+strings.Repeat("01", 40), strings.Repeat("7", 60))
	case texts:
		specials := []string{"", "żółw 🐢", strings.Repeat("long ", 60), pick(field.Binary, "\xff\x00\xfe", " ")}
		return func() { v.AppendString(pick(rare(), specials[r.IntN(len(specials))], fmt.Sprint("v", next()))) }
	case sets:
		return func() { v.AppendSet(r.set(pick(rare() && r.IntN(64) == 0, 3000, 6))) }
	}
	return func() { v.AppendInt(next()) }
}

func (r random) decimals(v *vector.Vector, next func() int64, rare func() bool, specials ...string) func() {
	return func() {
		if !rare() {
			v.AppendScaled(next(), 4)
			return
		}
		x, _, err := apd.NewFromString(specials[r.IntN(len(specials))])
		if err != nil {
			panic(err)
		}
		v.AppendDecimal(x)
	}
}

// set returns about size codes, at times close enough to make a bitmap.
func (r random) set(size int) idset.Set {
	var run []uint32
	for gap, code := uint32(1)<<r.IntN(9), uint32(0); r.IntN(size) > 0 && int(code+gap) < testIDs.Len; code++ {
		code += r.Uint32N(gap)
		run = append(run, code)
	}
	return idset.Set{Run: run}
}

func pick[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// cell returns a row's value as something that == compares exactly.
func cell(v *vector.Vector, i int) any {
	if v.IsNull(i) {
		return nil
	}
	flat, row := v.Resolve(i)
	switch flat.Type.Kind {
	case vector.Numeric:
		return flat.Decimal(row, new(apd.Decimal)).Text('f')
	case vector.Float8:
		return math.Float64bits(flat.Floats[row])
	case vector.Text:
		return flat.Str(row)
	case vector.Bitmap:
		return fmt.Sprint(flat.Sets.At(row).AppendCodes(nil))
	}
	return flat.Ints[row]
}

// difference describes the first way in which got is not want, or returns "".
func difference(got, want *vector.Vector) string {
	if got.Len != want.Len || got.Type != want.Type {
		return fmt.Sprintf("got %d rows of %s, want %d of %s", got.Len, got.Type, want.Len, want.Type)
	}
	for i := range want.Len {
		if g, w := cell(got, i), cell(want, i); g != w {
			return fmt.Sprintf("row %d is %v, want %v", i, g, w)
		}
	}
	return ""
}

func (tb *table) check(t *testing.T, f *File) {
	t.Helper()
	for i, field := range tb.fields {
		got, err := f.Column(field)
		if err != nil {
			t.Fatal(err)
		}
		if diff := difference(got, tb.columns[i]); diff != "" {
			t.Fatalf("column %s: %s", field.Name, diff)
		}
	}
}
