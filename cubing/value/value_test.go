package value

import (
	"testing"

	"livecube/cubing/calendar"
	"livecube/cubing/vector"
	"livecube/internal/pgtest"
)

const recorded = "testdata/postgres.tsv"

var sessionZone, _ = calendar.LoadZone(pgtest.Zone)

var typeNames = []string{
	"bool", "int2", "int4", "int8", "float8", "numeric", "numeric(6,2)", "numeric(18,18)", "numeric(38,10)", "text",
	"date", "timestamp", "timestamptz", "interval", "text[]", "int4[]", "timestamp[]",
}

// parse reads text into a new vector.
func parse(typeName string, o Options, text string) (*vector.Vector, error) {
	t, err := ParseType(typeName)
	if err != nil {
		return nil, err
	}
	parser, err := NewParser(t, o)
	if err != nil {
		return nil, err
	}
	v := vector.New(t, 1)
	return v, parser.Append(v, []byte(text))
}

func show(v *vector.Vector, err error) (string, error) {
	if err != nil {
		return "", err
	}
	return string(AppendText(nil, v, 0, sessionZone)), nil
}

func byTemplate(kind vector.Kind) func([]string) (string, error) {
	return func(args []string) (string, error) {
		template, err := ParseTemplate(args[1])
		if err != nil {
			return "", err
		}
		moment, err := template.Parse(args[0])
		if err != nil {
			return "", err
		}
		t, err := moment.As(kind, sessionZone)
		return show(vector.OfInts(kind.Type(), t), err)
	}
}

func toChar(args []string) (string, error) {
	v, err := parse("timestamptz", Options{Zone: sessionZone}, args[0])
	if err != nil {
		return "", err
	}
	template, err := ParseTemplate(args[1])
	if err != nil {
		return "", err
	}
	utc := v.Ints[0]
	offset, _, _ := sessionZone.Period(utc)
	return string(template.Append(nil, utc+offset, offset, sessionZone.Abbreviation(utc))), nil
}

var functions = func() pgtest.Functions {
	all := pgtest.Functions{
		"to_timestamp($1, $2)":         byTemplate(vector.Timestamptz),
		"to_date($1, $2)":              byTemplate(vector.Date),
		"to_char($1::timestamptz, $2)": toChar,
	}
	for _, name := range typeNames {
		all["$1::"+name] = func(args []string) (string, error) { return show(parse(name, Options{Zone: sessionZone}, args[0])) }
	}
	return all
}()

func TestRecordedAnswers(t *testing.T) { functions.Check(t, recorded) }
