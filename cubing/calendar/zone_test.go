package calendar

import (
	"archive/zip"
	"go/build"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"livecube/internal/fault"
)

// awkwardZones have shifts of half an hour or a day, changes at or just after
// midnight, offsets with seconds, or summer time that is negative.
var awkwardZones = []string{
	"UTC", "Australia/Lord_Howe", "America/St_Johns", "Asia/Kathmandu", "Pacific/Apia", "America/Sao_Paulo",
	"Europe/Amsterdam", "America/Havana", "America/Juneau", "Asia/Manila", "Africa/Casablanca", "Africa/Monrovia",
	"Europe/Dublin", "Antarctica/Troll", "Antarctica/Casey", "Pacific/Kwajalein", "America/New_York", "Asia/Gaza",
	"America/Nuuk", "America/Santiago", "+05:30", "UTC-100",
}

func mustLoad(t testing.TB, name string) *Zone {
	t.Helper()
	z, err := LoadZone(name)
	if err != nil {
		t.Fatal(err)
	}
	return z
}

func at(t testing.TB, text string) int64 {
	t.Helper()
	parsed, err := time.Parse("2006-01-02 15:04", text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed.UnixMicro()
}

// nearTransitions returns instants around a zone's changes, near and far.
func nearTransitions(z *Zone) []int64 {
	random := rand.New(rand.NewPCG(2, 2))
	instants := []int64{MinTime, 0, cycleEnd - 1, cycleEnd, cycleEnd + cycle, MaxTime - 7*Day}
	for _, years := range [][2]int{{1800, 2045}, {2598, 2603}, {2998, 3002}, {250_000, 250_002}} {
		for utc := Days(years[0], 1, 1) * Day; ; {
			_, _, last := z.Period(utc)
			if last > Days(years[1], 1, 1)*Day {
				break
			}
			utc = last + 1
			instants = append(instants, last, utc)
			for _, reach := range []int64{Minute, Hour, 2 * Hour, Day, 200 * Day} {
				instants = append(instants, utc-random.Int64N(reach), utc+random.Int64N(reach))
			}
		}
	}
	return instants
}

func TestPeriodsAgreeWithGoAndAreMaximal(t *testing.T) {
	for _, name := range awkwardZones {
		z := mustLoad(t, name)
		offsetAt := func(utc int64) int64 {
			_, seconds := time.UnixMicro(utc).In(z.location).Zone()
			return int64(seconds) * Second
		}
		for _, utc := range append(nearTransitions(z), math.MinInt64, math.MaxInt64) {
			offset, first, last := z.Period(utc)
			holds := first <= utc && utc <= last && offset == offsetAt(utc) && offset == offsetAt(first) && offset == offsetAt(last)
			extends := first > math.MinInt64 && offsetAt(first-1) == offset || last < math.MaxInt64 && offsetAt(last+1) == offset
			if !holds || extends {
				t.Fatalf("%s at %v: offset %d from %d to %d", name, time.UnixMicro(utc).UTC(), offset, first, last)
			}
		}
	}
}

func TestToUTCInGapsAndOverlaps(t *testing.T) {
	for _, c := range [][3]string{
		{"America/New_York", "2024-03-10 01:59", "2024-03-10 06:59"},
		{"America/New_York", "2024-03-10 02:30", "2024-03-10 07:30"},
		{"America/New_York", "2024-03-10 03:00", "2024-03-10 07:00"},
		{"America/New_York", "2024-11-03 00:59", "2024-11-03 04:59"},
		{"America/New_York", "2024-11-03 01:00", "2024-11-03 06:00"},
		{"America/New_York", "9000-07-01 00:00", "9000-07-01 04:00"},
		{"Australia/Lord_Howe", "2024-04-07 01:45", "2024-04-06 15:15"},
		{"Pacific/Apia", "2011-12-30 12:00", "2011-12-30 22:00"},
	} {
		if got := mustLoad(t, c[0]).ToUTC(at(t, c[1])); got != at(t, c[2]) {
			t.Errorf("%v: got %v", c, time.UnixMicro(got).UTC())
		}
	}
}

func TestEveryIANANameLoadsInAnyCase(t *testing.T) {
	database, err := zip.OpenReader(filepath.Join(build.Default.GOROOT, "lib", "time", "zoneinfo.zip"))
	if err != nil {
		t.Skipf("this Go installation has no list of zones: %v", err)
	}
	defer database.Close()
	for _, file := range database.File {
		if z := mustLoad(t, strings.ToUpper(file.Name)); z.Name() != file.Name {
			t.Errorf("%s is named %s", file.Name, z.Name())
		}
	}
}

func TestZoneNames(t *testing.T) {
	july := at(t, "2024-07-01 00:00")
	for name, minutes := range map[string]int64{
		"utc": 0, "Z": 0, "EST": -300, "pst": -480, "CET": 120, "+05:30": -330, "UTC+3": -180, "gmt-2": 120, "7": -420,
		"Etc/GMT+3": -180, "<+04>-04": 240, FixedZone(-210 * Minute).Name(): -210,
	} {
		z := mustLoad(t, name)
		for _, z := range []*Zone{z, mustLoad(t, z.Name())} {
			if got := z.ToWall(july) - july; got != minutes*Minute {
				t.Errorf("%s as %s: %d minutes, want %d", name, z.Name(), got/Minute, minutes)
			}
		}
	}
	if z, err := ResolveZone("CET"); err != nil || z.ToWall(july) != july+Hour {
		t.Errorf("the abbreviation CET should have no summer time: %v", err)
	}
	for _, name := range []string{"", "Local", "localtime", "posixrules", "Europe", "Europe/../UTC", "/UTC", "Mars/Base", "UTC+168", "+1:60"} {
		if _, err := LoadZone(name); !fault.Is(err, fault.InvalidZone) {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

func BenchmarkZone(b *testing.B) {
	z, start := mustLoad(b, "America/New_York"), at(b, "2024-01-01 00:00")
	for name, convert := range map[string]func(int64) int64{"ToWall": z.ToWall, "ToUTC": z.ToUTC} {
		b.Run(name, func(b *testing.B) {
			for i := int64(0); b.Loop(); i++ {
				convert(start + i&0xffff*Hour)
			}
		})
	}
}

func FuzzLoadZone(f *testing.F) {
	for _, name := range append([]string{"<+04>-04", "pst", "../UTC"}, awkwardZones...) {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if z, err := LoadZone(name); err == nil && mustLoad(t, z.Name()).ToWall(0) != z.ToWall(0) {
			t.Fatalf("%q is named %q, which is another zone", name, z.Name())
		}
	})
}
