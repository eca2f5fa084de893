package parquetfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/apd/v3"
	"github.com/zeebo/xxh3"

	"livecube/cubing/vector"
	"livecube/internal/fault"
)

func TestRoundTrip(t *testing.T) {
	for rows, seeds := range map[int]uint64{0: 5, 1: 30, 7: 30, 64: 30, 1000: 30, 9001: 6, pageRows: 1, 2*pageRows + 13: 1} {
		for seed := range seeds {
			t.Run(fmt.Sprintf("%d rows, seed %d", rows, seed), func(t *testing.T) {
				tb := randomTable(seed, rows)
				data, sum := tb.encode(t)
				f := open(t, data, sum)
				if f.Rows() != rows || f.Metadata("table") != "test" {
					t.Errorf("the file has %d rows, of table %q", f.Rows(), f.Metadata("table"))
				}
				tb.check(t, f)
			})
		}
	}
}

func TestConcurrentUse(t *testing.T) {
	tb := randomTable(1, 2000)
	want, sum := tb.encode(t)
	f := open(t, want, sum)
	var workers sync.WaitGroup
	for range 8 {
		workers.Go(func() {
			if got, _, err := Encode(tb.fields, tb.columns, map[string]string{"table": "test"}); err != nil || !bytes.Equal(got, want) {
				t.Errorf("the same table gave another file (%v)", err)
			}
			for i, field := range tb.fields {
				if got, err := f.Column(field); err != nil || difference(got, tb.columns[i]) != "" {
					t.Errorf("column %s differs (%v)", field.Name, err)
				}
			}
		})
	}
	workers.Wait()
}

// reread stores one column and reads it back.
func reread(t *testing.T, field Field, v *vector.Vector) *vector.Vector {
	t.Helper()
	tb := &table{[]Field{field}, []*vector.Vector{v}}
	data, sum := tb.encode(t)
	got, err := open(t, data, sum).Column(field)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func decimalsOf(t *testing.T, texts ...string) *vector.Vector {
	t.Helper()
	v := &vector.Vector{Type: vector.Numeric.Type(), Len: len(texts), Wide: make([]apd.Decimal, len(texts))}
	for i, text := range texts {
		if _, _, err := v.Wide[i].SetString(text); err != nil {
			t.Fatal(err)
		}
	}
	return v
}

func TestFormsThatComeBack(t *testing.T) {
	dict := vector.OfText("unused", "b", "a", "b")
	dict.AppendNull()
	text := reread(t, Field{Type: dict.Type}, vector.Coded(dict, []uint32{2, 1, 3, 4, 1, 2}))
	if !text.Dict.IsNull(0) || text.Dict.Len != 3 || !slices.Equal(text.Codes, []uint32{2, 1, 1, 0, 1, 2}) {
		t.Errorf("coded text came back as %v on %+v", text.Codes, text.Dict)
	}
	for _, typ := range []vector.Type{vector.Decimal(9, 2), vector.Decimal(38, 2)} {
		if got := reread(t, Field{Type: typ}, decimalsOf(t, "1.5", "-7", "0.2500")); got.Scale != 2 || !slices.Equal(got.Ints, []int64{150, -700, 25}) {
			t.Errorf("%s came back as %+v", typ, got)
		}
	}
	if got := reread(t, Field{Type: vector.Numeric.Type()}, decimalsOf(t, "1.50", "-7.00")); got.Scale != 2 || !slices.Equal(got.Ints, []int64{150, -700}) {
		t.Errorf("numbers of one scale came back as %+v", got)
	}
	ids := reread(t, Field{Type: testIDs.Type, IDs: testIDs, Bloom: true}, vector.Const(vector.Null(testIDs.Type), 2))
	if ids.Dict != testIDs || !slices.Equal(ids.Codes, []uint32{0, 0}) {
		t.Errorf("NULL ids came back as %v", ids.Codes)
	}
}

func TestLongValuesAndLongFooters(t *testing.T) {
	long := vector.OfText("short", strings.Repeat("0123456789", pageBytes/2), "", strings.Repeat("x", 3*maxBlockSize))
	if diff := difference(reread(t, Field{Type: long.Type}, long), long); diff != "" {
		t.Errorf("%.100s", diff)
	}
	var wide table
	for i := range int64(300) {
		wide.add(Field{Name: fmt.Sprint("c", i), Type: vector.Int8.Type()}, vector.OfInts(vector.Int8.Type(), i))
	}
	data, sum := wide.encode(t)
	wide.check(t, open(t, data, sum))
}

func TestEncodeRefusesWhatItCannotKeep(t *testing.T) {
	int4, one := Field{Type: vector.Int4.Type()}, vector.OfInts(vector.Int4.Type(), 1)
	single := func(field Field, v *vector.Vector) table { return table{[]Field{field}, []*vector.Vector{v}} }
	money := Field{Type: vector.Decimal(4, 2)}
	for name, c := range map[string]struct {
		table
		want fault.Code
	}{
		"no columns":      {table{}, fault.Internal},
		"a repeated id":   {table{[]Field{int4, int4}, []*vector.Vector{one, one}}, fault.Internal},
		"unequal lengths": {table{[]Field{int4, {ID: 1, Type: int4.Type}}, []*vector.Vector{one, vector.Const(one, 2)}}, fault.Internal},
		"another type":    {single(int4, vector.OfText("1")), fault.Internal},
		"a wide integer":  {single(int4, vector.OfInts(int4.Type, math.MaxInt32+1)), fault.NumericOutOfRange},
		"a lost digit":    {single(money, decimalsOf(t, "1.005")), fault.NumericOutOfRange},
		"a long decimal":  {single(money, decimalsOf(t, "100")), fault.NumericOutOfRange},
		"a decimal NaN":   {single(money, decimalsOf(t, "NaN")), fault.NumericOutOfRange},
		"uncoded ids":     {single(Field{Type: testIDs.Type, IDs: testIDs}, vector.OfInts(testIDs.Type, 5)), fault.Internal},
		"foreign codes":   {single(Field{Type: testIDs.Type, IDs: testIDs}, vector.Coded(testIDs.Slice(0, 9), []uint32{5})), fault.Internal},
		"an unknown id":   {single(Field{Type: testIDs.Type, IDs: &vector.Vector{Len: 5, Shared: testIDs.Shared}}, vector.Coded(testIDs, []uint32{5})), fault.Internal},
		"an interval":     {single(Field{Type: vector.Interval.Type()}, vector.Null(vector.Interval.Type())), fault.NotSupported},
	} {
		if _, _, err := Encode(c.fields, c.columns, nil); !fault.Is(err, c.want) {
			t.Errorf("%s gave %v, want code %s", name, err, c.want)
		}
	}
}

func TestColumnRefusesAFieldThatDoesNotMatch(t *testing.T) {
	tb := goldenTable()
	data, sum := tb.encode(t)
	f := open(t, data, sum)
	for _, field := range tb.fields {
		for _, other := range tb.fields {
			other.ID = field.ID
			sameInParquet := physicalTypes[field.class()] == physicalTypes[texts]
			if _, err := f.Column(other); other.Name != field.Name && !sameInParquet && !fault.Is(err, fault.Corrupt) {
				t.Errorf("reading %s as %s gave %v", field.Name, other.Name, err)
			}
		}
		if field.IDs != nil {
			field.IDs = testIDs.Slice(0, 2)
			if _, err := f.Column(field); !fault.Is(err, fault.Corrupt) {
				t.Errorf("reading %s with too short a dictionary gave %v", field.Name, err)
			}
		}
	}
	if _, err := f.Column(Field{ID: 999, Type: vector.Int4.Type()}); !fault.Is(err, fault.Corrupt) || f.Has(999) || !f.Has(tb.fields[0].ID) {
		t.Errorf("reading a missing column gave %v", err)
	}
}

func TestBloomFilter(t *testing.T) {
	const ids = 5000
	codes := make([]uint32, 3*ids)
	for i := range codes {
		codes[i] = uint32(i%ids+1) * 2
	}
	var tb table
	tb.add(Field{Type: testIDs.Type, IDs: testIDs, Bloom: true}, vector.Coded(testIDs, codes))
	tb.add(Field{Type: testIDs.Type, IDs: testIDs}, vector.Coded(testIDs, codes))
	data, sum := tb.encode(t)
	f := open(t, data, sum)
	mayContain := func(field Field, code uint32) bool {
		may, err := f.MayContain(field, code)
		if err != nil {
			t.Fatal(err)
		}
		return may
	}
	mistakes := 0
	for _, code := range codes[:ids] {
		if !mayContain(tb.fields[0], code) {
			t.Fatalf("the filter lacks code %d", code)
		}
		mistakes += vector.Bit(mayContain(tb.fields[0], code+1))
	}
	if mistakes > ids/40 {
		t.Errorf("the filter has %d of %d absent codes", mistakes, ids)
	}
	if mayContain(tb.fields[0], 0) || !mayContain(tb.fields[1], 1) {
		t.Error("NULL must be absent, and a column with no filter may hold anything")
	}
}

// checkDamaged requires of a changed file the table's values or fault.Corrupt,
// and reports whether the change was noticed.
func (tb *table) checkDamaged(t *testing.T, data []byte, footerSum uint64) (noticed bool) {
	t.Helper()
	failed := func(err error) bool {
		if err != nil && !fault.Is(err, fault.Corrupt) {
			t.Fatalf("damage gave %v", err)
		}
		noticed = noticed || err != nil
		return err != nil
	}
	f, err := Open(bytes.NewReader(data), int64(len(data)), footerSum)
	if failed(err) {
		return true
	}
	for i, field := range tb.fields {
		if got, err := f.Column(field); !failed(err) && difference(got, tb.columns[i]) != "" {
			t.Fatalf("damage changed column %s", field.Name)
		}
		if field.Bloom {
			if may, err := f.MayContain(field, slices.Max(tb.columns[i].Codes)); !failed(err) && !may {
				t.Fatal("damage changed the bloom filter")
			}
		}
	}
	return noticed
}

func TestEveryFlippedByteAndEveryCutIsNoticed(t *testing.T) {
	tb := randomTable(3, 12)
	data, sum := tb.encode(t)
	for i := range data {
		flipped := slices.Clone(data)
		flipped[i] ^= 1 << (i % 8)
		// Nothing reads the magic at the start.
		if !tb.checkDamaged(t, flipped, sum) && i >= len(magic) {
			t.Errorf("a flip in byte %d of %d went unnoticed", i, len(data))
		}
		if _, err := Open(bytes.NewReader(data[:i]), int64(len(data)), sum); !fault.Is(err, fault.Corrupt) || !tb.checkDamaged(t, data[:i], sum) {
			t.Errorf("a cut at byte %d went unnoticed", i)
		}
	}
}

type brokenDisk struct{}

func (brokenDisk) ReadAt([]byte, int64) (int, error) { return 0, io.ErrClosedPipe }

func TestAFailedReadIsNotDamage(t *testing.T) {
	if _, err := Open(brokenDisk{}, 100, 0); !fault.Is(err, fault.IO) || !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

// footerSumOf does what the catalog spares a reader: it trusts the file.
func footerSumOf(t testing.TB, data []byte) uint64 {
	t.Helper()
	footer, err := (&File{r: bytes.NewReader(data), size: int64(len(data))}).readFooter()
	if err != nil {
		t.Fatal(err)
	}
	return xxh3.Hash(footer)
}

func TestALaterVersionIsRefused(t *testing.T) {
	data, _ := randomTable(0, 1).encode(t)
	data[bytes.Index(data, []byte(versionKey))+len(versionKey)+2]++
	if _, err := Open(bytes.NewReader(data), int64(len(data)), footerSumOf(t, data)); !fault.Is(err, fault.NotSupported) {
		t.Errorf("got %v", err)
	}
}

func FuzzRoundTrip(f *testing.F) {
	f.Add(uint64(0), uint16(500))
	f.Fuzz(func(t *testing.T, seed uint64, rows uint16) {
		tb := randomTable(seed, int(rows%4096))
		data, sum := tb.encode(t)
		tb.check(t, open(t, data, sum))
	})
}

func FuzzDamage(f *testing.F) {
	tb := randomTable(3, 12)
	data, sum := tb.encode(f)
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) { tb.checkDamaged(t, data, sum) })
}

func FuzzCompress(f *testing.F) {
	f.Add([]byte("levels"), bytes.Repeat([]byte("aaaabbc"), 30), uint16(900))
	f.Add([]byte{}, []byte{7}, uint16(500))
	f.Add([]byte{}, []byte{}, uint16(0))
	var c compressor
	f.Fuzz(func(t *testing.T, levels, values []byte, repeats uint16) {
		values = bytes.Repeat(values, int(repeats%1000))
		frame, err := c.compress(entropyOnly, levels, values)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := codec.Decode(nil, frame); err != nil || !bytes.Equal(got, slices.Concat(levels, values)) {
			t.Fatalf("the frame decodes to %d bytes of %d (%v)", len(got), len(levels)+len(values), err)
		}
	})
}
