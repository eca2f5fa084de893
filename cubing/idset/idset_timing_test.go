package idset

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
)

const timedLimit = 850_000

// timedSets returns n sets whose sizes vary around a mean.
func timedSets(n, mean int) Column {
	random := rand.New(rand.NewPCG(1, 1))
	owners, codes := make([]uint32, 0, n*mean), make([]uint32, 0, n*mean)
	for set := range n {
		for range mean/2 + random.IntN(mean+1) {
			owners, codes = append(owners, uint32(set)), append(codes, uint32(random.IntN(timedLimit)))
		}
	}
	return NewOrdering(codes).Scatter(owners, n)
}

// BenchmarkUnion is why sets are not Roaring objects in memory: it unites cells
// of several sizes into groups both ways. Roaring uses one core.
func BenchmarkUnion(b *testing.B) {
	const total = 8 << 20
	for _, size := range []int{8, 64, 4096, 100_000} {
		column := timedSets(total/size, size)
		for _, groups := range []int{1, 30, 1000} {
			name, owners := fmt.Sprintf("/ids=%d/groups=%d", size, groups), make([]uint32, column.Len())
			for cell := range owners {
				owners[cell] = uint32(cell % groups)
			}
			collect := func() *Collector {
				c := &Collector{groups: groups}
				c.AddSets(owners, &column, nil)
				return c
			}
			b.Run("counts"+name, func(b *testing.B) {
				for b.Loop() {
					_, err := collect().Counts(b.Context())
					check(b, err)
				}
			})
			b.Run("sets"+name, func(b *testing.B) {
				for b.Loop() {
					_, err := collect().Sets(b.Context())
					check(b, err)
				}
			})
			b.Run("roaring"+name, func(b *testing.B) {
				bitmaps := make([][]*roaring.Bitmap, groups)
				for cell, group := range owners {
					bitmaps[group] = append(bitmaps[group], roaring.BitmapOf(column.At(cell).AppendCodes(nil)...))
				}
				for b.Loop() {
					for _, sets := range bitmaps {
						roaring.FastOr(sets...).GetCardinality()
					}
				}
			})
		}
	}
}

func BenchmarkOps(b *testing.B) {
	for _, shape := range []struct{ pairs, size int }{{100, 200_000}, {1000, 5000}, {100_000, 20}} {
		sets := timedSets(shape.pairs+1, shape.size)
		pairs := Pairs{Len: shape.pairs, Limit: timedLimit, At: func(i int) (Set, Set) { return sets.At(i), sets.At(i + 1) }}
		name := fmt.Sprintf("/pairs=%d/ids=%d", shape.pairs, shape.size)
		for opName, op := range map[string]Op{"and": And, "or": Or} {
			b.Run(opName+name, func(b *testing.B) {
				for b.Loop() {
					_, err := op.Apply(b.Context(), pairs)
					check(b, err)
				}
			})
		}
		b.Run("lens"+name, func(b *testing.B) {
			lens := make([]int64, pairs.Len)
			for b.Loop() {
				check(b, And.Lens(b.Context(), pairs, true, lens))
			}
		})
	}
}

func BenchmarkAppendStored(b *testing.B) {
	sets := timedSets(20_000, 64)
	stored := make([][]byte, sets.Len())
	for i := range stored {
		stored[i], _ = sets.At(i).AppendBinary(nil)
	}
	for b.Loop() {
		var c Column
		c.GrowStored(len(stored), func(i int) []byte { return stored[i] })
		for _, data := range stored {
			check(b, c.AppendStored(data, timedLimit))
		}
	}
}
