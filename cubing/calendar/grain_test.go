package calendar

import (
	"testing"
	"time"
)

func TestBucketsTileAndNest(t *testing.T) {
	for _, name := range awkwardZones {
		z := mustLoad(t, name)
		for _, utc := range nearTransitions(z) {
			innerFirst, innerLast := utc, utc
			for g := range NoGrain {
				first, last := g.Bucket(utc, z)
				first1, last1 := g.Bucket(first, z)
				first2, last2 := g.Bucket(last, z)
				_, before := g.Bucket(first-1, z)
				after, _ := g.Bucket(last+1, z)
				nests := first <= innerFirst && innerLast <= last
				agrees := first1 == first && first2 == first && last1 == last && last2 == last
				if !nests || !agrees || before != first-1 || after != last+1 {
					t.Fatalf("%s, %v at %v: from %d to %d", name, g, time.UnixMicro(utc).UTC(), first, last)
				}
				innerFirst, innerLast = first, last
			}
		}
	}
}

func TestBucketBounds(t *testing.T) {
	for _, c := range []struct {
		zone                string
		grain               Grain
		inside, first, next string // in UTC
	}{
		{"UTC", ByMonth, "2024-12-31 23:59", "2024-12-01 00:00", "2025-01-01 00:00"},
		{"Asia/Kathmandu", ByHour, "2024-01-01 00:00", "2023-12-31 23:15", "2024-01-01 00:15"},
		{"Asia/Kathmandu", ByYear, "2023-12-31 18:15", "2023-12-31 18:15", "2024-12-31 18:15"},
		{"America/New_York", ByDay, "2024-11-03 12:00", "2024-11-03 04:00", "2024-11-04 05:00"},
		{"Australia/Lord_Howe", ByHour, "2024-04-06 15:10", "2024-04-06 15:00", "2024-04-06 15:30"},
		{"America/Sao_Paulo", ByDay, "2017-10-15 12:00", "2017-10-15 03:00", "2017-10-16 02:00"},
		{"America/Havana", ByDay, "2023-11-05 05:30", "2023-11-05 04:00", "2023-11-06 05:00"},
		{"America/St_Johns", ByDay, "2010-11-07 03:00", "2010-11-07 02:30", "2010-11-08 03:30"},
		{"Pacific/Apia", ByDay, "2011-12-30 10:00", "2011-12-30 10:00", "2011-12-31 10:00"},
	} {
		first, last := c.grain.Bucket(at(t, c.inside), mustLoad(t, c.zone))
		if first != at(t, c.first) || last+1 != at(t, c.next) {
			t.Errorf("%v: got %v to %v", c, time.UnixMicro(first).UTC(), time.UnixMicro(last).UTC())
		}
	}
}

func TestGrainNames(t *testing.T) {
	for g := range NoGrain + 1 {
		var read Grain
		if text, _ := g.MarshalText(); read.UnmarshalText(text) != nil || read != g {
			t.Errorf("%v came back as %v", g, read)
		}
	}
	if _, err := ParseGrain("week"); err == nil {
		t.Error("week is not a grain")
	}
}
