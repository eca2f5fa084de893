//go:build interop

package calendar

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"livecube/internal/pgtest"
)

// atTimeZone reads and writes times without a zone, taking an instant as UTC.
func atTimeZone(convert func(*Zone, int64) int64) func([]string) (string, error) {
	return func(args []string) (string, error) {
		z, err := ResolveZone(args[1])
		if err != nil {
			return "", err
		}
		t, err := time.Parse(time.DateTime, args[0])
		return time.UnixMicro(convert(z, t.UnixMicro())).UTC().Format(time.DateTime), err
	}
}

// The server must have the same release of the zone database as Go finds.
func TestAtTimeZoneNearTransitions(t *testing.T) {
	server := pgtest.Connect(t)
	functions := pgtest.Functions{
		"$1::timestamp AT TIME ZONE 'UTC' AT TIME ZONE $2": atTimeZone((*Zone).ToWall),
		"$1::timestamp AT TIME ZONE $2 AT TIME ZONE 'UTC'": atTimeZone((*Zone).ToUTC),
	}
	fixed := append(slices.Sorted(maps.Keys(abbreviations)), "UTC+3", "gmt-2:30", "7", "<+04>-04", "Etc/GMT+3")
	for sql := range functions {
		server.Compare(t, functions, sql, pgtest.Same, func(r *rand.Rand) []string {
			name := awkwardZones[r.IntN(len(awkwardZones))]
			if r.IntN(4) == 0 {
				name = fixed[r.IntN(len(fixed))]
			}
			instant := Days([]int{1850 + r.IntN(200), 2000 + r.IntN(7000)}[r.IntN(2)], 1, 1+r.IntN(365)) * Day
			if offset, first, _ := mustLoad(t, name).Period(instant); first > indexStart {
				instant = first + r.Int64N(2)*offset + (r.Int64N(17)-8)*15*Minute - r.Int64N(2)*Second
			}
			return []string{time.UnixMicro(instant).UTC().Format(time.DateTime), name}
		})
	}
}
