package vector_test

import (
	"bytes"
	"encoding/hex"
	"math/rand/v2"
	"testing"

	"livecube/cubing/vector"
	"livecube/cubing/vector/vectortest"
)

func eachVector(t *testing.T, check func(random *rand.Rand, v *vector.Vector) bool) {
	t.Helper()
	for seed := range uint64(600) {
		random := rand.New(rand.NewPCG(seed, 0))
		typ := vectortest.Types[random.IntN(len(vectortest.Types))]
		if !check(random, vectortest.AnyForm(random, typ, 1+random.IntN(400))) {
			t.Fatalf("seed %d fails, with %s", seed, typ)
		}
	}
}

func TestEveryWayOfCopyingAgrees(t *testing.T) {
	eachVector(t, func(random *rand.Rand, v *vector.Vector) bool {
		lo := random.IntN(v.Len)
		hi := lo + 1 + random.IntN(v.Len-lo)
		rows, want := make([]uint32, random.IntN(50)), vector.New(v.Type, 0)
		for i := range rows {
			rows[i] = uint32(random.IntN(hi - lo))
			want.AppendFrom(v, lo+int(rows[i]))
		}
		arena := new(vector.Arena)
		joined := v.Slice(0, lo).Clone()
		joined.AppendAll(v.Slice(lo, v.Len).Flatten(arena))
		return vectortest.Equal(v.Slice(lo, hi).Take(rows, arena), want) &&
			vectortest.Equal(vector.Pack(v).Read(lo, hi, rows, arena), want) &&
			vectortest.Equal(joined, v)
	})
}

func TestKeysAreEqualForEqualRowsOnly(t *testing.T) {
	eachVector(t, func(_ *rand.Rand, v *vector.Vector) bool {
		for i := 1; i < v.Len; i++ {
			if bytes.Equal(v.AppendKey(nil, i-1), v.AppendKey(nil, i)) != (vector.Compare(v, i-1, v, i) == 0) {
				return false
			}
		}
		return true
	})
}

func TestStoredColumnsRoundTrip(t *testing.T) {
	eachVector(t, func(_ *rand.Rand, v *vector.Vector) bool {
		data, err := vector.Pack(v).AppendBinary(nil)
		if err != nil {
			return false
		}
		decoded, err := vector.Decode(data, v.Type, nil)
		_, cutErr := vector.Decode(data[:len(data)-1], v.Type, nil)
		return err == nil && cutErr != nil && vectortest.Equal(decoded.Unpack(), v)
	})
}

// Sealed segments and the catalog hold these bytes, so they may not drift.
func TestStoredForm(t *testing.T) {
	nullable := vector.OfInts(vector.Decimal(9, 2), 300, 1000)
	nullable.AppendNull()
	for want, v := range map[string]*vector.Vector{
		"000301000001020002" + "2c01e8030000":      nullable,
		"05030001010001" + "0302000102" + "616263": vector.Coded(vector.OfText("a", "bc"), []uint32{1, 0, 1}),
	} {
		if data, _ := vector.Pack(v).AppendBinary(nil); hex.EncodeToString(data) != want {
			t.Errorf("got %x, want %s", data, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	types := append([]vector.Type{{Kind: vector.Bitmap}}, vectortest.Types...)
	random := rand.New(rand.NewPCG(1, 1))
	for i, typ := range vectortest.Types {
		data, _ := vector.Pack(vectortest.AnyForm(random, typ, 9)).AppendBinary(nil)
		f.Add(data, uint8(i+1))
	}
	f.Add([]byte{4, 1, 0, 2, 0, 1}, uint8(0))
	f.Fuzz(func(t *testing.T, data []byte, kind uint8) {
		typ := types[int(kind)%len(types)]
		ids := vector.Null(typ)
		ids.AppendNull()
		if packed, err := vector.Decode(data, typ, ids); err == nil && packed.Unpack().Clone().Len != packed.Len() {
			t.Error("rows were lost")
		}
	})
}
