package columnar

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/parquet-go/parquet-go/encoding/delta"

	"livecube/internal/fault"
)

func deltas(t *testing.T, values []int32) []byte {
	page, err := new(delta.BinaryPackedEncoding).EncodeInt32(nil, values)
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func TestSkipDeltasFindsTheEndOfARun(t *testing.T) {
	var values []int32
	for n := range int32(300) {
		if rest, err := skipDeltas(append(deltas(t, values), "rest"...)); string(rest) != "rest" {
			t.Fatalf("%d values left %q and the error %v", n, rest, err)
		}
		values = append(values, n*n*7919%1000)
	}
}

func TestDeltaPagesThatWouldTakeGigabytesAreRefused(t *testing.T) {
	hugeBlock := append(binary.AppendUvarint(nil, 1<<31), 1, 2, 0, 0, 0)
	if err := checkDelta(hugeBlock, parquet.Encodings.DeltaBinaryPacked); err == nil {
		t.Error("a block of 2^31 values passed")
	}
	prefixes, suffixes := deltas(t, slices.Repeat([]int32{1 << 20}, 4000)), deltas(t, make([]int32, 4000))
	if err := checkDelta(append(prefixes, suffixes...), parquet.Encodings.DeltaByteArray); !fault.Is(err, fault.LimitExceeded) {
		t.Errorf("4,000 prefixes of 1 MiB gave %v", err)
	}
}
