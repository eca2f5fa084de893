package expr

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"livecube/cubing/calendar"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

func micros(t testing.TB, text string) int64 {
	parsed, err := time.Parse(time.DateTime, text)
	must(t, err)
	return parsed.UnixMicro()
}

// buckets returns n buckets in a row, from the one that holds start.
func buckets(g calendar.Grain, z *calendar.Zone, start int64, n int) (firsts, lasts []int64) {
	for range n {
		first, last := g.Bucket(start, z)
		firsts, lasts, start = append(firsts, first), append(lasts, last), last+1
	}
	return firsts, lasts
}

func TestSteadyFindsTheCoarsestGrain(t *testing.T) {
	z := zoneOf(t, "America/New_York")
	for want, expressions := range map[calendar.Grain][]string{
		calendar.ByYear: {
			"i + 1", "date_trunc('year', tz)", "extract(year FROM tz)", "to_char(tz, 'YYYY')", "tz IS NOT NULL", "tz >= '2026-01-01'",
			"tz <> '1999-05-05 10:00'", "tz::date NOT IN ('1999-01-01', '1999-02-02')", "extract(month FROM tz) <= 12", "tz < '1990-02-03' AND tz > ts",
			"extract(epoch FROM tz) > l OR tz > '1990-02-03'", "CASE WHEN tz < '2000-01-01' THEN tz END", "now() - tz < interval '100 years'",
		},
		calendar.ByMonth: {
			"date_trunc('month', tz)", "date_trunc('quarter', tz::date)", "extract(month FROM tz)", "to_char(tz, 'Mon YYYY')",
			"tz BETWEEN '2026-03-01' AND '2026-10-31 23:59:59.999999'", "extract(quarter FROM tz) * i", "tz::date >= date '2026-03-31' - 30",
		},
		calendar.ByDay: {
			"tz::date", "date_trunc('day', tz)", "date_trunc('week', tz)", "CAST(CAST(tz AS date) AS timestamptz)", "tz::date - d", "(tz::date - date '2026-01-01') % 7",
			"date_trunc('week', tz + interval '1 day') - interval '1 day'", "extract(dow FROM tz)", "date_part('doy', tz)", "to_char(tz, 'YYYY-MM-DD')",
			"tz::date IN ('2026-03-08', '2026-11-01')", "tz >= date_trunc('day', now() + interval '-30 day')", "(tz + interval '1 month')::date",
			"tz >= to_timestamp('2026-03-09 00:00:00.000000', 'YYYY-MM-DD HH24:MI:SS.US')", "(tz AT TIME ZONE 'America/Toronto')::date",
			"CASE WHEN extract(isodow FROM tz) < 6 THEN t ELSE 'weekend' END", "time_bucket('1 day', tz, 'America/New_York')", "coalesce(tz::date, d)",
		},
		calendar.ByHour: {
			"date_trunc('hour', tz)", "CAST(extract(hour FROM tz) AS integer)", "(tz AT TIME ZONE 'UTC')::date", "date_trunc('day', tz, 'Asia/Tokyo')",
			"floor(extract(epoch FROM tz) / 3600) * 3600", "time_bucket('1 day', tz)", "(tz - interval '4 hours')::date", "extract(hour FROM tz) BETWEEN 9 AND 17",
			"floor(date_part('epoch', tz) / 7200)", "to_char(tz, 'HH24')", "floor(extract(epoch FROM tz))::bigint / 3600",
		},
		calendar.ByMinute: {
			"floor(extract(epoch FROM tz) / 300) * 300", "date_trunc('hour', tz) + interval '5 minutes' * floor(extract(minute FROM tz) / 5)",
			"time_bucket('60.000s', tz)", "date_bin('15 minutes', tz, '2001-01-01')", "(tz AT TIME ZONE 'Asia/Kathmandu')::date",
			"to_timestamp(floor(extract(epoch FROM tz) / 60) * 60)", "tz >= '2026-03-08 10:07'", "trunc(extract(epoch FROM tz) / 600)",
		},
	} {
		for _, sql := range expressions {
			e := mustBind(t, sql, z)
			for _, g := range []calendar.Grain{calendar.ByMinute, calendar.ByHour, calendar.ByDay, calendar.ByMonth, calendar.ByYear} {
				// These cross both of the year's changes of offset.
				n := []int{1500, 50, 400, 24, 3}[g]
				first, last := buckets(g, z, micros(t, "2026-03-08 00:00:00")-int64(g/calendar.ByDay)*20*calendar.Day, n)
				moreFirst, moreLast := buckets(g, z, micros(t, "2026-10-31 18:00:00"), n)
				steady := e.Steady(columnIndex("tz"), append(first, moreFirst...), append(last, moreLast...))
				if all := !slices.Contains(steady, false); all != (g <= want) {
					t.Errorf("%s: steady by %s is %v, but its grain is %s", sql, g, all, want)
				}
			}
		}
	}
}

func TestSteadyLeavesOnlyRaggedEnds(t *testing.T) {
	e := mustBind(t, "tz BETWEEN '2026-03-10T10:07:23.456Z' AND '2026-03-10T10:10:23.456Z'", calendar.UTC)
	first, last := buckets(calendar.ByMinute, calendar.UTC, micros(t, "2026-03-10 10:06:00"), 6)
	got := e.Steady(columnIndex("tz"), append(first, math.MinInt64), append(last, math.MaxInt64))
	if want := []bool{true, false, true, true, false, true, false}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSteadyMindsErrors(t *testing.T) {
	first, last := buckets(calendar.ByDay, calendar.UTC, micros(t, "2026-03-10 00:00:00"), 2)
	for sql, want := range map[string][]bool{
		"1 / (extract(hour FROM tz)::int - 5) > 0 AND tz < '2000-01-01'": {false, false},
		"tz < '2000-01-01' AND 1 / (extract(hour FROM tz)::int - 5) > 0": {true, true},
		"tz > ts AND 1 / j > 0 AND tz < '2000-01-01'":                    {false, false},
		"1 / (extract(day FROM tz)::int - 10) > 0 OR tz > ts":            {false, true},
	} {
		if got := mustBind(t, sql, calendar.UTC).Steady(columnIndex("tz"), first, last); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", sql, got, want)
		}
	}
}

// timeGrammar dwells on the functions that declare trends. @ is a moment near the spans.
var timeGrammar = map[string]string{
	"bool": `<time> <op> <moment>; <date> <op> <moment>; <num> <op> <small>; <int> <op> <small>; <span> <op> <step>; <text> <op> '1'; <time> <op> <time>;
		<bool> AND <bool>; <bool> OR <bool>; NOT <bool>; <bool> IS NOT TRUE; <int> IN (1, 3, 23); <time> IS DISTINCT FROM <moment>; <float> <op> <small>; <time> IS NULL`,
	"time": `<time> + <step>; <step> + <time>; <time> - <step>; date_trunc('<unit>', <time>); date_trunc('<unit>', <time>, '<zone>'); <time>::timestamp;
		<time>::timestamptz; <time> AT TIME ZONE '<zone>'; <date>::timestamptz; <date> + <step>; time_bucket('40 minutes', <time>::timestamptz, '<zone>');
		time_bucket('1 month', <time>); date_bin('7 hours', <time>, '2001-01-01'); <time>::timestamp(0); to_timestamp(<float>); greatest(<time>, <moment>)`,
	"date": `<time>::date; <date> + <small>; time_bucket('2 days', <date>)`,
	"num": `extract(<field> FROM <time>); extract(<daily> FROM <date>); extract(epoch FROM <span>); floor(<num> / 3600); <num> / 7; round(<num>, -3); ceil(<num>);
		<num> * -2; <small> - <num>; abs(<num>); <float>::numeric; <num>::numeric(4,0); extract(timezone FROM <time>::timestamptz); sign(<num>)`,
	"int":   `<num>::bigint; <int> / 6; <int> % 7; <int> - 3; 12 / <int>; <date> - (<moment>)::date; abs(<int>); <bool>::int; <int> * <int>; width_bucket(<num>, 0, 20, 3)`,
	"float": `date_part('<field>', <time>); <num>::float8; floor(<float> / 900); <float> - 5; ceil(<float> * -0.01); 1 / <float>`,
	"span":  `<time> - <moment>; <moment> - <time>`,
	"text":  `to_char(<time>, 'HH24'); to_char(<time>, 'MM-DD'); to_char(<time>, 'YYYY OF'); <date>::text`,
}

var timeLeaves = map[string]string{
	"bool": `"b"; "tz" > <moment>`, "time": `"tz"`, "date": `"tz"::date`, "num": `extract(<field> FROM "tz")`, "int": `extract(<field> FROM "tz")::bigint`,
	"float": `date_part('<field>', "tz")`, "span": `"tz" - <moment>`, "text": `to_char("tz", 'DD')`, "small": `0; 1; 2; 5; -1; 23; 30; "j"`,
	"step":   `interval '1 day'; interval '-1 month'; interval '1 month -2 days 30 minutes'; interval '-90 minutes'; interval '24 hours'`,
	"moment": `timestamptz '@'; timestamp '@'; timestamptz '@' + <step>; date '@'`,
}

func TestSteadyIsSound(t *testing.T) {
	g := newGenerator(*seed, timeGrammar, timeLeaves)
	table, proved := batchOf(t, corpusRows()), 0
	for range 3000 {
		zone := pick(g, awkwardZones)
		z := zoneOf(t, zone)
		_, _, change := z.Period(1.29e15 + g.Int64N(6e13))
		if change > 2e15 {
			change = 1.3015296e15 // the end of a long month
		}
		sql := g.expression(g.oneOf("bool; bool; time; date; num; int; float; text"), 1+g.IntN(4))
		sql = strings.NewReplacer("@", time.UnixMicro(change+g.Int64N(5)*calendar.Hour/2).UTC().Format(time.RFC3339), "Europe/London", zone).Replace(sql)
		e, err := bindText(sql, z)
		if err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
		first, last := g.spansAround(change, z)
		for i, steady := range e.Steady(columnIndex("tz"), first, last) {
			if steady && e.Uses(columnIndex("tz")) {
				proved++
				row := g.IntN(table.Len)
				checkSteady(t, e, z, table.Slice(row, row+1), g.points(first[i], last[i], change))
			}
		}
	}
	if proved < 5000 {
		t.Errorf("only %d spans were found steady", proved)
	}
}

func (g generator) spansAround(change int64, z *calendar.Zone) (first, last []int64) {
	for range 8 {
		width := pick(g, []int64{calendar.Minute, calendar.Hour, 3 * calendar.Hour, calendar.Day, 40 * calendar.Day})
		start := change - g.Int64N(2*width) + pick(g, []int64{0, 0, calendar.Day, -calendar.Day, 31 * calendar.Day})
		end := start + g.Int64N(2*width)
		if g.IntN(2) == 0 {
			start, end = calendar.Grain(g.IntN(int(calendar.NoGrain))).Bucket(end, z)
		}
		first, last = append(first, start), append(last, end)
	}
	return first, last
}

// points favours the ends, and both sides of the half hours near a change of offset.
func (g generator) points(first, last, change int64) []int64 {
	points := []int64{first, last}
	for i := range int64(12) {
		near := change + (i-6)*calendar.Hour/2
		points = append(points, first+g.Int64N(last-first+1), near, near+1)
	}
	return slices.DeleteFunc(points, func(t int64) bool { return t < first || t > last })
}

func checkSteady(t *testing.T, e *Expr, z *calendar.Zone, row *vector.Batch, points []int64) {
	at := func(point int64) string {
		row.Cols[columnIndex("tz")] = vector.OfInts(vector.Timestamptz.Type(), point)
		v, err := e.Eval(row, nil)
		if err != nil {
			return string(fault.From(err).Code)
		}
		return textOf(v, 0, z)
	}
	want := at(points[0])
	for _, point := range points[1:] {
		if got := at(point); got != want {
			t.Errorf("%s in %s is called steady, but is %s at %s and %s at %s", e, z.Name(), want, time.UnixMicro(points[0]).UTC(), got, time.UnixMicro(point).UTC())
			return
		}
	}
}

func TestSteadyOnDatesAndWallClocks(t *testing.T) {
	z, march := zoneOf(t, "America/New_York"), calendar.Days(2026, 3, 1)
	check := func(sql, column string, first, last int64, want bool) {
		if got := mustBind(t, sql, z).Steady(columnIndex(column), []int64{first}, []int64{last})[0]; got != want {
			t.Errorf("%s: got %v", sql, got)
		}
	}
	check("date_trunc('month', d)", "d", march, march+30, true)
	check("date_trunc('month', d)", "d", march, march+31, false)
	check("extract(month FROM d)", "d", march, march+30, true)
	check("extract(dow FROM d)", "d", march, march+7, false)
	check("ts::timestamptz::date", "ts", (march+7)*calendar.Day, (march+8)*calendar.Day-1, true)
	// 02:59 is skipped, and read as 03:59, which is after both ends.
	check("ts < timestamptz '2026-03-08 03:30'", "ts", micros(t, "2026-03-08 01:00:00"), micros(t, "2026-03-08 03:10:00"), false)
}
