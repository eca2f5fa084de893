package value

import (
	"cmp"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"livecube/cubing/calendar"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/internal/pgtest"
)

func TestLenientInput(t *testing.T) {
	const apache = "DD/Mon/YYYY:HH24:MI:SS TZHTZM"
	for _, c := range []struct{ typ, format, text, want, complaint string }{
		{typ: "int8", text: "9007199254740993", want: "9007199254740993"},
		{typ: "int4", text: "-12.00", want: "-12"},
		{typ: "int4", text: "1.5e3", want: "1500"},
		{typ: "int8", text: "-9223372036854775808.0", want: "-9223372036854775808"},
		{typ: "int4", text: "12.5", complaint: `"12.5"`},
		{typ: "int2", text: "1e5", complaint: "out of range"},
		{typ: "int8", text: "1e999999999", complaint: `"1e999999999"`},
		{typ: "decimal(18,2)", text: "90071992547409.93", want: "90071992547409.93"},
		{typ: "decimal(18,2)", text: "NaN", complaint: `"NaN"`},
		{typ: "decimal(4,2)", text: "99.995", complaint: `"99.995"`},
		{typ: "text", text: "1234567\x00", complaint: "NUL"},
		{typ: "text", text: "\xff", complaint: "UTF-8"},
		{typ: "int4", text: strings.Repeat("€", 9000), complaint: `€"...`},

		{typ: "timestamptz", text: "1740000000", want: "2025-02-19T21:20:00Z"},
		{typ: "timestamptz", text: "1740000000123", want: "2025-02-19T21:20:00.123Z"},
		{typ: "timestamptz", text: "1740000000123456", want: "2025-02-19T21:20:00.123456Z"},
		{typ: "timestamptz", text: "1740000000123456789", want: "2025-02-19T21:20:00.123457Z"},
		{typ: "timestamptz", text: "1740000000.12345678901", want: "2025-02-19T21:20:00.123457Z"},
		{typ: "timestamptz", text: "1.74e9", want: "2025-02-19T21:20:00Z"},
		{typ: "timestamptz", text: "0", complaint: "`format`"},
		{typ: "timestamptz", text: "17400000000", complaint: "`format`"},
		{typ: "timestamptz", format: "epoch_seconds", text: "1740000000.5", want: "2025-02-19T21:20:00.5Z"},
		{typ: "timestamptz", format: "epoch_ms", text: "-1", want: "1969-12-31T23:59:59.999Z"},
		{typ: "timestamptz", format: "epoch_seconds", text: "1740000000000000000", complaint: "`format`"},
		{typ: "timestamptz", format: "epoch_us", text: "-9223372036854775808", complaint: "`format`"},
		{typ: "timestamptz", format: "epoch_ms", text: "2025-02-19", complaint: "invalid"},
		{typ: "timestamp", text: "1740000000", want: "2025-02-19T17:50:00"},
		{typ: "timestamptz", text: "2025-02-19 17:50:00", want: "2025-02-19T21:20:00Z"},

		{typ: "date", text: "20250219", want: "2025-02-19"},
		{typ: "date", text: "19 Feb 2025", want: "2025-02-19"},
		{typ: "date", text: "01/02/2024", complaint: "`format`"},
		{typ: "date", text: "19-Feb-25", complaint: "`format`"},
		{typ: "date", format: "DD/MM/YYYY", text: "01/02/2024", want: "2024-02-01"},
		{typ: "date", format: "DD/MM/YYYY", text: "01/02", complaint: "ends before YYYY"},
		{typ: "date", format: "DD/MM/YYYY", text: "01/02/24", complaint: "YYYY"},
		{typ: "date", format: "DD/MM/YYYY", text: "01/01/0000", complaint: "out of range"},
		{typ: "date", format: "DD/MM/YYYY", text: "01/02/2024 10:00", complaint: "left over"},
		{typ: "timestamptz", format: apache, text: "10/Oct/2000:13:55:36 -0700", want: "2000-10-10T20:55:36Z"},
		{typ: "timestamptz", format: apache, text: "10/Oct/2000:13:55:36-0700", want: "2000-10-10T20:55:36Z"},
	} {
		v, err := parse(c.typ, Options{Zone: sessionZone, Lenient: true, Format: c.format}, c.text)
		if err != nil {
			if c.complaint == "" || !strings.Contains(err.Error(), c.complaint) || len(err.Error()) > 300 {
				t.Errorf("%s %.40q: %v", c.typ, c.text, err)
			}
		} else if got := strings.Trim(string(AppendJSON(nil, v, 0, calendar.UTC)), `"`); got != c.want {
			t.Errorf("%s %q: got %s, want %s", c.typ, c.text, got, cmp.Or(c.want, "an error"))
		}
	}
}

func TestFormatsThatCannotWorkAreRefusedAtOnce(t *testing.T) {
	for _, format := range []string{"epoch_minutes", "DD/MM", "%Y-%m-%d", "YYYY-MM-DD TZ", "YYYY-WW", strings.Repeat("YYYY", 300)} {
		if _, err := NewParser(vector.Date.Type(), Options{Lenient: true, Format: format}); err == nil {
			t.Errorf("%.40s is accepted", format)
		}
	}
	if _, err := NewParser(vector.Int4.Type(), Options{Format: "epoch_ms"}); err == nil {
		t.Error("an integer has a format")
	}
}

func TestJSON(t *testing.T) {
	for _, c := range [][3]string{
		{"bool", "t", `true`},
		{"numeric", "123456789012345678901234.50", `123456789012345678901234.50`},
		{"numeric", "nan", `"NaN"`},
		{"float8", "-inf", `"-Infinity"`},
		{"text", "a\"\n", `"a\"\n"`},
		{"timestamptz", "2024-07-01 00:00Z", `"2024-06-30T21:30:00-02:30"`},
		{"timestamptz", "1880-01-01 00:00Z", `"1880-01-01T00:00:00Z"`},
		{"interval", "36 h", `"36:00:00"`},
		{"int4[]", "{1,NULL}", `[1,null]`},
	} {
		v, err := parse(c[0], Options{}, c[1])
		if err != nil {
			t.Fatal(err)
		}
		if got := string(AppendJSON(nil, vector.Const(v, 3), 2, sessionZone)); got != c[2] {
			t.Errorf("%s %q: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestParseType(t *testing.T) {
	for name, want := range map[string]string{
		"DECIMAL( 18 , 2 )": "numeric(18,2)", "numeric(5)": "numeric(5,0)", "timestamp  with time zone": "timestamptz", "int8[]": "bigint[]",
		"decimal(39,0)": string(fault.InvalidParameter), "decimal(2,3)": string(fault.InvalidParameter), "string": string(fault.UndefinedObject),
	} {
		typ, err := ParseType(name)
		got := typ.String()
		if err != nil {
			got = string(fault.From(err).Code)
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

// usualFields are the spellings that ingest meets on every row.
var usualFields = []struct{ typ, format, text string }{
	{"int4", "", "1234"}, {"int8", "", "1234567890123456789"}, {"decimal(18,2)", "", "123.45"}, {"decimal(18,2)", "", "123.456"},
	{"float8", "", "123.456"}, {"float8", "", "0.12345678901234567"}, {"bool", "", "false"}, {"text", "", "add_to_cart"},
	{"date", "", "2025-02-19"}, {"date", "DD/MM/YYYY", "19/02/2025"},
	{"timestamptz", "", "2025-02-19T21:20:00.123Z"}, {"timestamptz", "", "2025-02-19T21:20:00.123456789+0100"},
	{"timestamptz", "", "2025-02-19 21:20:00"}, {"timestamptz", "", "1740000000123"}, {"timestamptz", "", "1740000000123456789"},
}

// appender returns a function that parses a field into a vector that never grows.
func appender(t testing.TB, typeName, format, text string) func() {
	typ, _ := ParseType(typeName)
	parser, err := NewParser(typ, Options{Zone: sessionZone, Lenient: true, Format: format})
	if err != nil {
		t.Fatal(err)
	}
	v, field := vector.New(typ, 1), []byte(text)
	return func() {
		if err := parser.Append(v, field); err != nil {
			t.Fatal(err)
		}
		v.Len, v.Ints, v.Floats, v.Bytes, v.Offsets = 0, v.Ints[:0], v.Floats[:0], v.Bytes[:0], v.Offsets[:min(len(v.Offsets), 1)]
	}
}

func TestUsualFieldsAllocateNothing(t *testing.T) {
	for _, f := range usualFields {
		if n := testing.AllocsPerRun(10, appender(t, f.typ, f.format, f.text)); n > 0 {
			t.Errorf("%v allocates %v times", f, n)
		}
	}
}

func BenchmarkAppend(b *testing.B) {
	for _, f := range usualFields {
		b.Run(f.typ+"="+f.text, func(b *testing.B) {
			appendField := appender(b, f.typ, f.format, f.text)
			for b.Loop() {
				appendField()
			}
		})
	}
}

// FuzzAppend checks that what is read can be written and read again, and that
// the fast ways agree with the general ones, which a leading space forces.
func FuzzAppend(f *testing.F) {
	for _, r := range pgtest.Read(f, recorded) {
		f.Add(r.Args()[0], false)
	}
	for _, field := range usualFields {
		f.Add(field.text, true)
	}
	f.Fuzz(func(t *testing.T, text string, lenient bool) {
		o := Options{Zone: sessionZone, Lenient: lenient}
		for _, name := range typeNames {
			v, err := parse(name, o, text)
			shown, _ := show(v, err)
			if spaced, _ := show(parse(name, o, " "+text)); spaced != shown && name != "text" && name != "interval" && len(text) < longestMoment {
				t.Fatalf("%s %q is %q, but %q after a space", name, text, shown, spaced)
			}
			if err != nil {
				if v.Len != 0 || v.Elems != nil && v.Elems.Len != 0 || fault.From(err).Code == fault.Internal || !utf8.ValidString(err.Error()) {
					t.Fatalf("%s %q leaves %d rows and the error %v", name, text, v.Len, err)
				}
				continue
			}
			if again, err := show(parse(name, o, shown)); again != shown || !json.Valid(AppendJSON(nil, v, 0, sessionZone)) {
				t.Fatalf("%s %q shows as %q, which reads as %q, %v", name, text, shown, again, err)
			}
		}
	})
}

func FuzzTemplate(f *testing.F) {
	for _, r := range pgtest.Read(f, recorded) {
		if args := r.Args(); len(args) == 2 {
			f.Add(args[0], args[1])
		}
	}
	f.Fuzz(func(t *testing.T, text, template string) {
		_, _ = toChar([]string{"2024-02-29 12:00", template}) // must not panic
		shown, err := byTemplate(vector.Timestamp)([]string{text, template})
		if err != nil {
			if fault.From(err).Code == fault.Internal {
				t.Fatal(err)
			}
		} else if again, err := show(parse("timestamp", Options{}, shown)); again != shown {
			t.Fatalf("%q by %q is %q, which reads as %q, %v", text, template, shown, again, err)
		}
	})
}
