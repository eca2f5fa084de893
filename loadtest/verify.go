package loadtest

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"livecube/loadtest/clicks"
	"livecube/serving/api"
)

// dimension is something to group by, both in SQL and in the test's own count.
type dimension struct {
	sql   string
	code  func(*clicks.Event) int32
	value func(code int32) any
}

func column(name string, values []string, index func(*clicks.Event) int16) dimension {
	return dimension{
		sql:  name,
		code: func(e *clicks.Event) int32 { return int32(index(e)) },
		value: func(code int32) any {
			if code < 0 {
				return nil
			}
			return values[code]
		},
	}
}

var (
	event      = column("event", clicks.Kinds.Values, func(e *clicks.Event) int16 { return e.Kind })
	platform   = column("platform", clicks.Platforms.Values, func(e *clicks.Event) int16 { return e.Platform })
	country    = column("country", clicks.Countries.Values, func(e *clicks.Event) int16 { return e.Country })
	city       = column("city", clicks.Cities, func(e *clicks.Event) int16 { return e.City })
	channel    = column("channel", clicks.Channels.Values, func(e *clicks.Event) int16 { return e.Channel })
	appVersion = column("app_version", clicks.AppVersions.Values, func(e *clicks.Event) int16 { return e.AppVersion })
	category   = column("category", clicks.Categories.Values, func(e *clicks.Event) int16 { return e.Category })
	page       = column("page", clicks.Pages.Values, func(e *clicks.Event) int16 { return e.Page })
	campaign   = column("campaign", clicks.Campaigns.Values, func(e *clicks.Event) int16 { return e.Campaign })
	hour       = dimension{
		sql:   "floor(extract(epoch FROM ts) / 3600)::bigint",
		code:  func(e *clicks.Event) int32 { return int32(e.Time / time.Hour.Milliseconds()) },
		value: func(code int32) any { return code },
	}
)

// grouping has at most maxDimensions dimensions.
type grouping []dimension

const maxDimensions = 3

// byCountry indexes groupings.
const byCountry = 1

// groupings are what the test checks. No cuboid covers the last.
var groupings = []grouping{
	{},
	byCountry: {country},
	{hour, event},
	{country, city},
	{platform, channel, appVersion},
	{category, page},
	{event, campaign},
	{channel, page},
}

func (g grouping) sql() string {
	const measures = "SELECT count(*), coalesce(sum(amount), 0.00), count(DISTINCT user_id)"
	if len(g) == 0 {
		return measures + " FROM {cube}"
	}
	var keys []string
	for _, d := range g {
		keys = append(keys, d.sql)
	}
	return fmt.Sprintf("%s, %s FROM {cube} GROUP BY %[2]s", measures, strings.Join(keys, ", "))
}

// totals are the measures of one group.
type totals struct{ rows, cents, users int64 }

func (t totals) String() string {
	return fmt.Sprintf("%d rows, %d cents and %d users", t.rows, t.cents, t.users)
}

// tally holds the groups of one grouping by their labels.
type tally map[string]totals

func (t tally) rows() (rows int64) {
	for _, group := range t {
		rows += group.rows
	}
	return rows
}

// tallies has a tally for each of the groupings.
type tallies []tally

func (t tallies) rows() int64 { return t[0].rows() }

// label names a group by its keys, as SQL would write them.
func label(keys ...any) string {
	texts := make([]string, len(keys))
	for i, key := range keys {
		switch key := key.(type) {
		case nil:
			texts[i] = "NULL"
		case string:
			texts[i] = "'" + strings.ReplaceAll(key, "'", "''") + "'"
		default:
			texts[i] = fmt.Sprint(key)
		}
	}
	return "(" + strings.Join(texts, ", ") + ")"
}

// integer reads a count, or an amount with two decimal places as cents.
func integer(cell any) (int64, error) {
	number, _ := cell.(json.Number)
	n, err := strconv.ParseInt(strings.Replace(string(number), ".", "", 1), 10, 64)
	if err != nil {
		return 0, wrong("%v is not a count or an amount", cell)
	}
	return n, nil
}

// tally asks the server for a grouping, over all that Kafka holds.
func (c cube) tally(ctx context.Context, g grouping) (tally, error) {
	rows, err := c.query(ctx, api.Query{SQL: g.sql(), Consistency: api.Latest})
	if err != nil {
		return nil, err
	}
	groups := make(tally, len(rows))
	for _, row := range rows {
		var t totals
		measures := []*int64{&t.rows, &t.cents, &t.users}
		for i, measure := range measures {
			if *measure, err = integer(row[i]); err != nil {
				return nil, err
			}
		}
		name := label(row[len(measures):]...)
		if _, twice := groups[name]; twice {
			return nil, wrong("%s returned the group %s twice", g.sql(), name)
		}
		groups[name] = t
	}
	return groups, nil
}

// add counts n events into the tally. Their users must be new to it.
func (t tally) add(g grouping, next func() clicks.Event, n int64) {
	type group struct {
		rows, cents int64
		users       roaring.Bitmap
	}
	groups := map[[maxDimensions]int32]*group{}
	var e clicks.Event
	for range n {
		e = next()
		var key [maxDimensions]int32
		for i, d := range g {
			key[i] = d.code(&e)
		}
		own := groups[key]
		if own == nil {
			own = new(group)
			groups[key] = own
		}
		own.rows++
		own.cents += int64(e.Cents)
		own.users.Add(e.Number)
	}
	keys := make([]any, len(g))
	for key, own := range groups {
		for i, d := range g {
			keys[i] = d.value(key[i])
		}
		name := label(keys...)
		old := t[name]
		t[name] = totals{old.rows + own.rows, old.cents + own.cents, old.users + int64(own.users.GetCardinality())}
	}
}

// verify compares the server's answers with the baseline plus the run's own
// events, which it makes again so that counting does not slow the producer.
func (r *run) verify(ctx context.Context, events int64) (groups int, err error) {
	for i, g := range groupings {
		want := maps.Clone(r.before[i])
		want.add(g, r.events(), events)
		got, err := r.cube.tally(ctx, g)
		if err != nil {
			return 0, err
		}
		for _, side := range []tally{want, got} {
			for name := range side {
				if got[name] != want[name] {
					return 0, wrong("%s gives the group %s %v, not %v", g.sql(), name, got[name], want[name])
				}
			}
		}
		groups += len(want)
	}
	return groups, nil
}
