package expr

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"livecube/cubing/vector"
)

// awkwardZones change at midnight, by half an hour, or by a whole day.
var awkwardZones = []string{"UTC", "America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu", "America/Sao_Paulo",
	"America/St_Johns", "Pacific/Apia", "America/Havana", "Europe/London"}

// generator makes random, well-typed expressions and rows.
type generator struct {
	*rand.Rand
	grammar, leaves map[string]string
}

var seed = flag.Uint64("seed", 1, "seed of the random expressions")

// newGenerator takes the leaves that own lacks from the general ones.
func newGenerator(seed uint64, grammar, own map[string]string) generator {
	g := generator{rand.New(rand.NewPCG(seed, 0)), grammar, maps.Clone(leaves)}
	maps.Copy(g.leaves, own)
	return g
}

func pick[T any](g generator, from []T) T { return from[g.IntN(len(from))] }

var generatedTypes = []string{"bool", "int", "num", "float", "text", "date", "time", "span", "ints"}

// grammar lists the forms of each type, parted by semicolons. <type> is an
// expression of that type, and <same> one of the type being made.
var grammar = map[string]string{
	"bool": `<int> <op> <int>; <int> <op> <num>; <num> <op> <num>; <float> <op> <num>; <int> <op> <float>; <text> <op> <text>;
		<time> <op> <time>; <date> <op> <time>; <span> <op> <span>; <bool> <op> <bool>; <bool> AND <bool>; <bool> OR <bool>; NOT <bool>;
		<bool> IS NOT TRUE; <num> IS NULL; <int> IS DISTINCT FROM <num>; <int> BETWEEN <int> AND <num>; <time> NOT BETWEEN SYMMETRIC <date> AND <time>;
		<int> IN (1, 2, <int>); <num> NOT IN (2, 12.5, NULL); <text> IN ('o', 'x', <text>); <int> <op> ANY (<ints>); <num> <op> ALL (<ints>);
		<text> LIKE '%o%'; <text> ILIKE '_%A%'; <text> ~ '[a-c].*\w$'; (<int>, <text>) <op> (<int>, <text>); starts_with(<text>, <text>)`,
	"int": `<int> + <int>; <int> - <int>; <int> * <int>; <int> / <int>; <int> % <int>; -<int>; abs(<int>); <int> & <int>; length(<text>);
		<num>::int; <float>::bigint; <int>::smallint; <bool>::int; <date> - <date>; strpos(<text>, <text>); cardinality(<ints>); (<ints>)[<small>]`,
	"num": `<num> + <num>; <num> - <int>; <num> * <num>; <num> / <num>; <int> % <num>; -<num>; abs(<num>); floor(<num>); ceil(<num>); round(<num>);
		round(<num>, <small>); trunc(<num>, <small>); floor(<num> / 300); floor(<num> / <num>); <num>::numeric(9,3); <float>::numeric; <int>::numeric(18,2);
		extract(<field> FROM <time>); extract(<unit> FROM <span>); extract(<daily> FROM <date>); sign(<num>); div(<num>, <num>)`,
	"float": `<float> + <float>; <float> - <int>; <float> * <num>; <float> / <float>; -<float>; round(<float>); ceil(<float>); sqrt(<float>);
		<num>::float8; <int>::float8; date_part('<field>', <time>); date_part('epoch', <span>)`,
	"text": `<text> || <text>; <text> || <num>; <time> || <text>; upper(<text>); initcap(<text>); substring(<text>, <small>, <small>); left(<text>, <small>);
		right(<text>, <small>); lpad(<text>, <small>, <text>); btrim(<text>, <text>); replace(<text>, <text>, <text>); split_part(<text>, <text>, <small>);
		translate(<text>, <text>, <text>); concat_ws(<text>, <bool>, <float>, <span>); <num>::text; <date>::text; <ints>::text; reverse(<text>);
		to_char(<time>, 'YYYY-MM-DD HH24:MI'); regexp_replace(<text>, '[aeo1]*', '<\&>', 'g'); overlay(<text> PLACING <text> FROM <small>)`,
	"date": `<time>::date; <date> + <small>; <date> - <small>; make_date(2024, <small>, 30)`,
	"time": `<time> + <span>; <span> + <time>; <time> - <span>; <date> + <span>; date_trunc('<unit>', <time>); date_trunc('week', <date>); <date>::timestamptz;
		<time>::timestamp; <time>::timestamptz; <time> AT TIME ZONE '<zone>'; date_trunc('<unit>', <time>, '<zone>'); <time>::timestamp(1);
		date_bin('7 minutes', <time>, '1900-01-01')`,
	"span": `<time> - <time>; <span> + <span>; -<span>; <span> * <small>; <span> / 7; <span> * 0.37; age(<time>, <time>); justify_interval(<span>);
		justify_hours(<span>); justify_days(<span>); date_trunc('<unit>', <span>)`,
	"ints": `ARRAY[<small>, <small>]; <ints> || <small>; <ints> || <ints>; (<ints>)[<small>:<small>]; array_remove(<ints>, <small>)`,
}

const anyTypeForms = `CASE WHEN <bool> THEN <same> ELSE <same> END; CASE <int> WHEN 2 THEN <same> WHEN <int> THEN <same> END;
	coalesce(<same>, <same>); nullif(<same>, <same>); greatest(<same>, <same>); least(<same>, <same>)`

// leaves lists the columns and constants of each type, and other words.
var leaves = map[string]string{
	"bool":  `"b"; "b"; true; false; NULL::bool`,
	"int":   `"s"; "i"; "j"; "l"; "i"; "j"; 2; 0; -7; 3000000000`,
	"num":   `"n"; "w"; "n"; "w"; 2.0; 0.25; -12.5; 1e20`,
	"float": `"f"; "f"; 0.5::float8; 2::float8`,
	"text":  `"t"; "u"; "t"; "u"; 'o'::text; ','::text`,
	"date":  `"d"; "d"; date '2026-03-08'`,
	"time":  `"ts"; "tz"; "tz"; timestamp '2026-03-08 02:30'; timestamptz '2026-03-01 00:00'`,
	"span":  `"iv"; "iv"; interval '1 month'; interval '-1 day 90 minutes'`,
	"ints":  `"a"; "a"; ARRAY[2, 7]`,
	"small": `"j"; "j"; 1; 2; -1; 4`,
	"op":    `=; <>; <; <=; >; >=`,
	"unit":  `milliseconds; second; minute; hour; day; month; year; decade; century`,
	"daily": `day; week; month; quarter; year; dow; isodow; doy; isoyear; epoch; millennium`,
	"field": `second; milliseconds; minute; hour; day; week; month; quarter; year; dow; isodow; doy; isoyear; epoch; century`,
	"zone":  strings.Join(awkwardZones, ";"),
}

var placeholder = regexp.MustCompile(`<[a-z]+>`)

func (g generator) oneOf(forms string) string {
	return strings.TrimSpace(pick(g, strings.Split(forms, ";")))
}

func (g generator) expression(typ string, depth int) string {
	forms, isValue := g.grammar[typ]
	switch {
	case !isValue || depth == 0:
		forms = g.leaves[typ]
	case g.IntN(6) == 0:
		forms = strings.ReplaceAll(anyTypeForms, "<same>", "<"+typ+">")
	}
	sql := placeholder.ReplaceAllStringFunc(g.oneOf(forms), func(name string) string {
		return g.expression(strings.Trim(name, "<>"), g.IntN(max(depth, 1)))
	})
	if isValue || typ == "moment" {
		return "(" + sql + ")"
	}
	return sql
}

// rows mixes the corpus's awkward values with ordinary random ones.
func (g generator) rows(n int) [][]string {
	rows := make([][]string, n)
	for i := range rows {
		for _, column := range columns {
			rows[i] = append(rows[i], g.value(column))
		}
	}
	return rows
}

func (g generator) value(column testColumn) string {
	moment := time.UnixMicro(1.2e15 + g.Int64N(6e14)).UTC()
	switch kind := column.typ.Kind; {
	case g.IntN(2) == 0 || column.name == "j":
	case kind.IsInteger():
		return strconv.Itoa(g.IntN(2000) - 1000)
	case kind == vector.Numeric || kind == vector.Float8:
		return strconv.FormatFloat(g.NormFloat64()*1000, 'f', g.IntN(5), 64)
	case kind == vector.Date:
		return moment.Format(time.DateOnly)
	case kind.IsTime():
		return moment.Format(time.RFC3339Nano)
	case kind == vector.Interval:
		return fmt.Sprintf("%+d mons %+d days %+.3f seconds", g.IntN(30)-15, g.IntN(80)-40, g.NormFloat64()*1e5)
	}
	return pick(g, column.values)
}

func TestRandomExpressionsAgreeInEveryForm(t *testing.T) {
	g := newGenerator(*seed, grammar, leaves)
	for range 10 {
		b, z := batchOf(t, g.rows(10)), zoneOf(t, pick(g, awkwardZones))
		for range 100 {
			sql := g.expression(pick(g, generatedTypes), 1+g.IntN(4))
			if got := answer(t, sql, z, b); strings.HasPrefix(got, "!42") {
				t.Errorf("%s does not bind: %s", sql, got)
			}
		}
	}
}
