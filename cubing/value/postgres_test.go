//go:build interop

package value

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"livecube/internal/pgtest"
)

var pick, digits = pgtest.Pick, pgtest.Digits

func TestRecordedAnswersArePostgreSQLs(t *testing.T) { pgtest.Connect(t).Confirm(t, recorded) }

// damage changes a character or two, as a slip of the hand would.
func damage(r *rand.Rand, text string) string {
	for range 1 + r.IntN(2) {
		at := r.IntN(len(text) + 1)
		text = text[:at] + pick(r, `||||| | |0|1|9|-|+|.|:|,|/|T|e|x|"|\|{|}`) + text[min(len(text), at+r.IntN(2)):]
	}
	return text
}

func randomInteger(r *rand.Rand) string {
	return pick(r, "||| ") + pick(r, "||-|+") + digits(r, 1, 1+r.IntN(21)) + pick(r, "||| ")
}

func randomNumber(r *rand.Rand) string {
	return pick(r, "||-|+") + digits(r, 0, r.IntN(30)) + pick(r, "|.|.|.") + digits(r, 1, 1+r.IntN(20)) +
		pick(r, "|||||e"+pick(r, "|-|+")+digits(r, 1, 2))
}

func randomFloat(r *rand.Rand) string {
	if r.IntN(2) == 0 {
		return randomNumber(r)
	}
	return strconv.FormatFloat(math.Float64frombits(r.Uint64()), 'g', 1+r.IntN(18), 64)
}

func randomTime(r *rand.Rand) time.Time {
	year := []int{1 + r.IntN(9999), 1850 + r.IntN(200), 2000 + r.IntN(40)}[r.IntN(3)]
	return time.Date(year, 1, 1+r.IntN(366), r.IntN(24), r.IntN(60), r.IntN(60), r.IntN(1e9), time.UTC)
}

const zoneNames = "UTC|EST|pdt|CET|Europe/Amsterdam|australia/lord_howe|America/Sao_Paulo|Pacific/Apia|Japan|UTC+3|Etc/GMT-2"

func randomMoment(r *rand.Rand) string {
	t := randomTime(r)
	date := pick(r, "2006-01-02|2006-01-02|2006-1-2|2006/01/02|20060102|01/02/2006|1/2/06|Jan 2, 2006|2 January 2006|02-Jan-2006|2006-Jan-02|Mon, 02 Jan 2006")
	clock := pick(r, "| 15:04| 15:04:05| 15:04:05.000| 15:04:05.000000| 15:04:05.0000000| 15:04:05.000000000| 3:04 PM| 3:04:05pm")
	if strings.HasPrefix(date, "2006-01") && r.IntN(2) == 0 {
		clock = strings.Replace(clock, " 15", "T15", 1)
	}
	zone := pick(r, "|| "+pick(r, zoneNames)+"| +02| -0330")
	if clock != "" && !strings.Contains(clock, " 3") {
		zone = pick(r, zone+"|Z|+05:30|-08|+0100|-00:25:21|+16:00")
	}
	return t.Format(date+clock) + zone + pick(r, "||||||||| BC")
}

func randomInterval(r *rand.Rand) string {
	quantity := func() string { return pick(r, "|||-") + digits(r, 1, 3) + pick(r, "|||."+digits(r, 1, 7)) }
	var text strings.Builder
	some := func(format string, units ...string) {
		for _, unit := range units {
			if r.IntN(3) == 0 {
				fmt.Fprintf(&text, format, quantity(), pick(r, unit))
			}
		}
	}
	if r.IntN(4) == 0 {
		text.WriteString("P" + quantity() + "Y")
		some("%s%s", "M", "W", "D")
		text.WriteString("T")
		some("%s%s", "H", "M", "S")
		return text.String()
	}
	some("%s %s ", "century|decades|year|y", "mon|months", "weeks", "day|d")
	if r.IntN(2) == 0 {
		some("%s%s ", "h| hours", "m| min", "s| seconds", "ms|us")
	} else {
		fmt.Fprintf(&text, "%s%d:%02d%s", pick(r, "|-|+"), r.IntN(100), r.IntN(60), pick(r, "|:07|:59."+digits(r, 1, 8)))
	}
	return pick(r, "||||@ ") + text.String() + pick(r, "|||| ago")
}

func randomArray(r *rand.Rand) string {
	elements := make([]string, r.IntN(4))
	for i := range elements {
		elements[i] = pick(r, `1|-20| 3 |NULL|null|"NULL"|""|"4"|a b|"a,b"|"\""|x\,y|" "`)
	}
	return "{" + strings.Join(elements, ",") + "}"
}

func TestRandomInput(t *testing.T) {
	server := pgtest.Connect(t)
	for names, generate := range map[string]func(*rand.Rand) string{
		"bool":           func(r *rand.Rand) string { return pick(r, "t|TRUE|fal|Yes|n|on|off|1|0") },
		"int2 int4 int8": randomInteger,
		"float8":         randomFloat,
		"numeric numeric(6,2) numeric(18,18) numeric(38,10)": randomNumber,
		"date timestamp timestamptz":                         randomMoment,
		"interval":                                           randomInterval,
		"text[] int4[]":                                      randomArray,
	} {
		for name := range strings.FieldsSeq(names) {
			server.Compare(t, functions, "$1::"+name, pgtest.Same, func(r *rand.Rand) []string { return []string{generate(r)} })
			server.Compare(t, functions, "$1::"+name, pgtest.NeverWrong, func(r *rand.Rand) []string { return []string{damage(r, generate(r))} })
		}
	}
}

func randomTemplate(r *rand.Rand) string {
	var text strings.Builder
	for range 1 + r.IntN(5) {
		name := patterns[r.IntN(len(patterns))].name
		text.WriteString(pick(r, "||||||FM|TM") + pick(r, name+"|"+name+"|"+strings.ToLower(name)+"|"+title(name)) + pick(r, "||||||TH|th"))
		text.WriteString(pick(r, `| | |-|/|:|, |"at"|"\""|T`))
	}
	return text.String()
}

func usualTemplate(r *rand.Rand) string {
	return pick(r, `YYYY-MM-DD|DD/MM/YYYY|YYYYMMDD|MM/DD/YY|YYMMDD|FMDD FMMonth YYYY|Dy, DD Mon YYYY|Month DDth, YYYY|YYYY-DDD|IYYY-IW-ID|IYYY-"W"IW|YYYY-MM|J |DD.MM.YYYY BC`) +
		pick(r, `|| HH24:MI| HH24:MI:SS|"T"HH24:MI:SS.US| HH24:MI:SS.MS|HH24MISS| HH12:MI AM| HH24:MI:SSTZH:TZM| HH24:MI TZH| SSSS`)
}

func TestRandomTemplates(t *testing.T) {
	server := pgtest.Connect(t)
	instant := func(r *rand.Rand) string {
		return randomTime(r).Format("2006-01-02 15:04:05.000000") + pick(r, "|||||||| BC")
	}
	server.Compare(t, functions, "to_char($1::timestamptz, $2)", pgtest.Same, func(r *rand.Rand) []string {
		return []string{instant(r), randomTemplate(r)}
	})
	written := func(r *rand.Rand, template string) []string {
		text, err := toChar([]string{instant(r), template})
		if err != nil {
			text = "1"
		}
		return []string{text, template}
	}
	for _, sql := range []string{"to_timestamp($1, $2)", "to_date($1, $2)"} {
		server.Compare(t, functions, sql, pgtest.Same, func(r *rand.Rand) []string { return written(r, usualTemplate(r)) })
		server.Compare(t, functions, sql, pgtest.NeverWrong, func(r *rand.Rand) []string { return written(r, randomTemplate(r)) })
		server.Compare(t, functions, sql, pgtest.NeverWrong, func(r *rand.Rand) []string {
			args := written(r, usualTemplate(r))
			return []string{damage(r, args[0]), args[1]}
		})
	}
}
