package upload

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"livecube/ingest/format"
	"livecube/internal/fault"
)

var (
	orders = cubeOf("time: day\ncolumns: {day: date, shop_name: text, amt: 'decimal(18,3)'}")
	asText = Options{ContentType: "text/csv"}
)

func withCSV(o CSVOptions) Options { return Options{CSV: o} }

func TestCSVAsPeopleSaveIt(t *testing.T) {
	const clean = "day,shop_name,amt\n2025-03-01,\"Café, \"\"A\"\"\",1234.5\n2025-03-02,,-0.25\n"
	want := []string{`2025-03-01|Café, "A"|1234.500`, "2025-03-02|NULL|-0.250"}
	rows := strings.TrimPrefix(clean, "day,shop_name,amt\n")
	for name, c := range map[string]struct {
		body    string
		options Options
		warning string
	}{
		"clean":             {body: clean},
		"BOM and CRLF":      {body: "\uFEFF\"day\",\"shop_name\",\"amt\"\r\n" + strings.TrimSpace(strings.ReplaceAll(rows, "\n", "\r\n"))},
		"lone CR":           {body: strings.ReplaceAll(clean, "\n", "\r")},
		"header spelling":   {body: " Day ,Shop Name,AMT\n" + rows},
		"empty rows":        {body: "\n,,\n" + strings.ReplaceAll(clean, "\n", "\n \n,,\n") + "\x1a"},
		"title":             {body: "Sales \"Q1\nday\n\n" + clean, warning: "skipped line 1 and 1 more: above the header on line 4"},
		"joined files":      {body: "\uFEFF" + strings.Replace(clean, "5\n2025", "5\n\uFEFFday,shop_name,amt\n2025", 1), warning: "skipped line 3: the header again"},
		"semicolons":        {body: "day;shop_name;amt\n2025-03-01;Café, \"A\";1.234,5\n2025-03-02;;-0,25\n"},
		"tabs":              {body: "amt\tnote\tshop-name\tday\n1 234,5\tx\tCafé, \"A\"\t1 March 2025\n\u22120,25\t\t\tMar 2, 2025\n"},
		"padded":            {body: "day, shop_name, amt\n2025/03/01, \"Café, \"\"A\"\"\" , \"1,234.5\"\n20250302, , -.25\n"},
		"given delimiter":   {body: "day^shop_name^amt\n2025-03-01^Café, \"A\"^1234.5\n2025-03-02^^-0.25", options: withCSV(CSVOptions{Delimiter: "^"})},
		"no header":         {body: rows, options: withCSV(CSVOptions{NoHeader: true})},
		"no header by type": {body: rows, options: Options{ContentType: "text/csv; header=absent"}},
		"named columns": {
			body:    "1;1234,5;2025-03-01;Café, \"A\"\n2;-0,25;2025-03-02;\n",
			options: withCSV(CSVOptions{Columns: []string{"id", "amt", "day", "shop_name"}}),
		},
		"null":         {body: strings.Replace(clean, ",,", `,\N,`, 1), options: withCSV(CSVOptions{Nulls: []string{"NA", `\N`}})},
		"windows-1252": {body: must(charmap.Windows1252.NewEncoder().String(clean)), options: Options{Encoding: "latin1"}},
		"UTF-16":       {body: must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean))},
		"gzip":         {body: gzipped(clean)},
	} {
		t.Run(name, func(t *testing.T) {
			want := slices.Clip(want)
			if c.warning != "" {
				want = append(want, "warning: "+c.warning)
			}
			wantOutcome(t, orders, c.body, c.options, want...)
			if got := outcome(t, orders, iotest.OneByteReader(strings.NewReader(c.body)), c.options); !slices.Equal(got, want) {
				t.Errorf("byte by byte: %q", got)
			}
		})
	}
}

func TestCSVThatIsAmbiguousOrWrongSaysWhere(t *testing.T) {
	const header = "day,shop_name,amt\n"
	for body, want := range map[string]string{
		header + "2025-03-01,a,\"1,234\"":         `line 2: column "amt": "1,234" could be 1234 or 1.234: say which…`,
		"day;amt\n2025-03-01;1.234":               `line 2: column "amt": "1.234" could be 1.234 or 1234…`,
		header + "01/02/2024,a,1":                 `line 2: column "day": the order of day, month and year in "01/02/2024" is not certain…`,
		header + "2025-03-01,\"a\nb\",1\n\nx,,":   `line 5: column "day": invalid input syntax…`,
		header + "2025-03-01,a,1,5":               `line 2: the row should have 3 fields separated by ',', and has 4`,
		header + "2025-03-01,a":                   `line 2: the row should have 3 fields separated by ',', and has 2`,
		header + "2025-03-01,\"a,1\n":             `line 2: column "shop_name": a quote is opened and never closed`,
		header + "2025-03-01,\"a\"b,1\n":          `line 2: column "shop_name": text follows the closing quote…`,
		header + "2025-03-01,Caf\xe9,1\n":         `line 2: column "shop_name": "Caf\xe9" is not valid UTF-8…`,
		header + "2025-03-01,a,NULL\n":            `line 2: column "amt": invalid input syntax for type numeric: "NULL"`,
		header + "2025-03-01,a,$5\n":              `line 2: column "amt": invalid input syntax…`,
		header + "2025-03-01,a,\"12,34,5\"\n":     `line 2: column "amt": invalid input syntax…`,
		"shop_name,amt\na,1\n":                    `line 1: in the header, the time column "day" never appears`,
		"day,Amt,AMT\n":                           `line 1: in the header, column "amt" could be field 2, "Amt", or field 3, "AMT"`,
		"2025-03-01,a,1\n":                        `no header names any of the cube's columns, day, shop_name, amt; the file starts "2025-03-01,a,1"`,
		"day" + strings.Repeat(",x", 20_000):      `line 1: in the header, there are more fields than the limit of 16384`,
		header + strings.Repeat("x", 20<<20):      `line 2: the row that starts here is larger than the limit of 8 MiB`,
		strings.Repeat("x", 2*sampleBytes) + "\n": `line 1: the first row is larger than the limit of 1 MiB`,
	} {
		wantOutcome(t, orders, body, asText, "error: "+want)
	}
	wantOutcome(t, orders, header, withCSV(CSVOptions{NoHeader: true}), "error: line 1: this is a header…")
	wantOutcome(t, orders, header, withCSV(CSVOptions{Delimiter: "::"}), "error: the delimiter must be…")
	wantOutcome(t, orders, header, Options{Encoding: "klingon"}, `error: unknown encoding "klingon"`)
	wantOutcome(t, orders, header+"2025-03-01,\x81\x20,1", Options{Encoding: "shift_jis"}, `error: line 2: column "shop_name": …`)
	wantOutcome(t, orders, "{}", Options{ContentType: "application/json", CSV: CSVOptions{NoHeader: true}}, "error: the upload is application/json…")
}

func TestTheDecimalMarkComesFromTheFileOrTheOption(t *testing.T) {
	cube := cubeOf("columns: {a: double precision, b: double precision, raw: {type: text, field: a}}")
	wantOutcome(t, cube, "a;b\n1,234;1.000\n2,5;7", asText, "1.234|1000|1,234", "2.5|7|2,5")
	wantOutcome(t, cube, "a;b\n1.234;1,234\n2.5;2,5", asText, "1.234|1.234|1.234", "2.5|2.5|2.5")
	wantOutcome(t, cube, "a,b\n1.234,\"1,234\"\n1,\"12,34,567.5\"", asText, "1.234|1234|1.234", "1|1234567.5|1")
	wantOutcome(t, cube, "a;b\n1,5E+3;0,123\n1'000;1\u00A0000", asText, "1500|0.123|1,5E+3", "1000|1000|1'000")
	wantOutcome(t, cube, "a;b\n1,234;1.234", withCSV(CSVOptions{DecimalMark: "comma"}), "1.234|1234|1,234")
	wantOutcome(t, cube, "a;b\n1,234;1.234", withCSV(CSVOptions{DecimalMark: "point"}), "1234|1.234|1,234")
	wantOutcome(t, cube, "a;b\n1.5;1\n1,5;1\n1,234;1", asText, `error: line 4: column "a": "1,234" could be…`)
	// What the first rows suggested must not be undone in silence by later ones.
	late := "a\tb\n" + strings.Repeat("1.234\t1\n", sampleRows) + "1.234,5\t1\n"
	wantOutcome(t, cube, late, asText, `error: line 2002: column "a": "1.234,5" is not a number with a decimal point…`)
}

func TestAQuotedEmptyFieldIsEmptyText(t *testing.T) {
	cube := cubeOf("columns: {s: text, n: integer}")
	wantOutcome(t, cube, "s,n\n\"\",\"\"\n,1\n\"NA\",NA\nNA,2\n a ,3\n,\n", withCSV(CSVOptions{Nulls: []string{"NA"}}),
		"|NULL", "NULL|1", "NULL|NULL", "NULL|2", " a |3", "warning: skipped line 7: every field is empty")
	const allQuoted = "s,n\n\"\",\"1\"\n"
	wantOutcome(t, cube, allQuoted, asText, "|1", "warning: every field is quoted…")
	wantOutcome(t, cube, allQuoted, withCSV(CSVOptions{Nulls: []string{""}}), "NULL|1")
}

func TestAStrayQuoteCostsOneRow(t *testing.T) {
	cube := cubeOf("columns: {s: text, n: integer}")
	wantOutcome(t, cube, "s,n\n\"a,1\nb,2\n\"c\nd\",3\n\"e,4\nf,5", Options{SkipBad: true}, "b|2", "c\nd|3", "f|5",
		`bad 2: column "s": a quote is opened and never closed <"a,1>`, "bad 6: …")
	start := time.Now()
	got := outcome(t, cube, strings.NewReader("s,n\n"+strings.Repeat("a\",\"1\n", 100_000)), Options{SkipBad: true})
	if len(got) != 100_000 || time.Since(start) > 20*time.Second {
		t.Errorf("%d outcomes in %v", len(got), time.Since(start))
	}
}

func TestQuotedLineBreaksCrossBlocks(t *testing.T) {
	var body strings.Builder
	var want []string
	body.WriteString("s,n\r\n")
	for i := range manyRows {
		text := strings.Repeat("x\r\n\"", i%50)
		fmt.Fprintf(&body, "\"%s\",%d\r\n", strings.ReplaceAll(text, `"`, `""`), i)
		want = append(want, fmt.Sprintf("%s|%d", text, i))
	}
	wantOutcome(t, cubeOf("columns: {s: text, n: integer}"), body.String(), Options{}, want...)
}

func TestAColumnThatNeverAppearsIsNamed(t *testing.T) {
	const warning = `warning: column "shop_name" never appears, so it is NULL in every row`
	wantOutcome(t, orders, "day,shop,amt\n2025-03-01,a,1", Options{}, "2025-03-01|NULL|1.000", warning)
	wantOutcome(t, orders, `{"day":"2025-03-01"}`+"\n"+`{"DAY":"2025-03-02","Amt":null}`, Options{},
		"2025-03-01|NULL|NULL", "2025-03-02|NULL|NULL", warning)
	wantOutcome(t, orders, `{"amt":1}`, Options{SkipBad: true}, `error: the time column "day" never appears`)
	wantOutcome(t, cubeOf("columns: {a: text, b: text}"), `{"c":1}`, Options{}, "error: none of the cube's columns appears: a, b")
}

func TestABadRecordOnAnIdlePipeIsReported(t *testing.T) {
	for _, text := range []string{"bad\n", "{\"day\":1}\n", "day,amt\nx,1\n"} {
		r, w := io.Pipe()
		go func() { _, _ = io.WriteString(w, text) }()
		late := time.AfterFunc(20*time.Second, func() { w.CloseWithError(errors.New("the wait was too long")) })
		if got := outcome(t, orders, r, Options{}); !late.Stop() || !strings.HasPrefix(got[0], "error: line ") {
			t.Errorf("%q gave %q", text, got)
		}
		w.Close()
	}
}

func TestAPauseLosesNothing(t *testing.T) {
	r, w := io.Pipe()
	go func() {
		for _, piece := range []string{"day,shop_name,amt\n2025-03-01,\"a\n", "b\",1\n2025-03-02,c,2", "3\n"} {
			_, _ = io.WriteString(w, piece)
			time.Sleep(patience + patience/5)
		}
		w.Close()
	}()
	if got, want := outcome(t, orders, r, Options{}), []string{"2025-03-01|a\nb|1.000", "2025-03-02|c|23.000"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestLimitsRefuseAndLoadNothing(t *testing.T) {
	s, text := newSales(t), strings.Join(manyLines(), "\n")
	s.wantRefused(iotest.ErrReader(errors.New("the body was read")), Options{Size: 1001, Limits: Limits{Body: 1000}}, fault.LimitExceeded, "the upload is larger")
	s.wantRefused(strings.NewReader(text), Options{Limits: Limits{Body: int64(len(text)) - 1}}, fault.LimitExceeded, "the upload is larger")
	for _, packed := range []string{gzipped(text), zstdPacked(text)} {
		_, err := s.load(strings.NewReader(packed), Options{Limits: Limits{Decompressed: 5 << 20}})
		if !errors.Is(err, ErrTooLarge) || err.Error() != "the decompressed upload is larger than the limit of 5.0 MiB" {
			t.Errorf("got %v", err)
		}
	}
	s.wantSum(0)
}

// FuzzCSV checks that no input does harm, and that what encoding/csv can read
// gives the same values here.
func FuzzCSV(f *testing.F) {
	for _, seed := range []string{"1,2,3\n", "\"a\nb\",\"\"\"\",\r\n,x,\"\"", "\"a\"b,\"\n1;2,5;\xff\n", "x,y,z\n\n\"\",,\n"} {
		f.Add(seed)
	}
	f.Fuzz(checkRows)
}

func TestRandomRows(t *testing.T) {
	pieces := []string{"a", "1", ",", ",", ",", `"`, `""`, `","`, "\n", " ", ";", ".", "é", "x,y,z\n"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		var rows string
		for range random.IntN(12) {
			rows += pieces[random.IntN(len(pieces))]
		}
		checkRows(t, rows)
	}
}

var texts, numbers = cubeOf("columns: {col1: text, col2: text, col3: text}"), cubeOf("columns: {a: integer, b: 'decimal(9,2)', c: date}")

func checkRows(t *testing.T, rows string) {
	outcome(t, numbers, strings.NewReader("a;b;c\n"+rows), Options{SkipBad: true})
	outcome(t, numbers, strings.NewReader(rows), Options{SkipBad: true, CSV: CSVOptions{NoHeader: true}})
	got := outcome(t, texts, strings.NewReader("col1,col2,col3\n"+rows), Options{SkipBad: true})

	reader := csv.NewReader(strings.NewReader(rows))
	reader.FieldsPerRecord = 3
	records, err := reader.ReadAll()
	// encoding/csv changes CRs, and gives no meaning to these.
	if err != nil || !utf8.ValidString(rows) || strings.ContainsAny(rows, "\r\x00\x1a\uFEFF") ||
		strings.Contains(rows, "col1") || strings.Contains(rows, "NULL") || len(rows) > format.MaxRecordBytes {
		return
	}
	blank := func(row string) bool { return strings.Trim(row, "| \t") == "" || strings.HasPrefix(row, "warning: ") }
	var want []string
	for _, record := range records {
		want = append(want, strings.Join(record, "|"))
	}
	for i := range got {
		got[i] = strings.ReplaceAll(got[i], "NULL", "")
	}
	if got, want = slices.DeleteFunc(got, blank), slices.DeleteFunc(want, blank); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
