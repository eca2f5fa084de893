package expr

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"livecube/cubing/calendar"
	"livecube/cubing/value"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// null stands for NULL among the texts of values.
const null = "NULL"

type testColumn struct {
	name   string
	typ    vector.Type
	values []string
}

func arrayOf(k vector.Kind) vector.Type { return vector.Type{Kind: vector.Array, Elem: k} }

// columns is the table that the corpus runs on. Random rows draw from it too.
var columns = []testColumn{
	{"b", vector.Bool.Type(), []string{"t", "f", null, "t", "f", "t", null, "f"}},
	{"s", vector.Int2.Type(), []string{"3", "-2", "0", null, "32767", "-32768", "1", "12"}},
	{"i", vector.Int4.Type(), []string{"7", "0", "-15", "2147483647", null, "2", "-2147483648", "1000"}},
	{"j", vector.Int4.Type(), []string{"2", "5", "0", "-1", "3", null, "-1", "1"}},
	{"l", vector.Int8.Type(), []string{"1772359643", "-3", "9223372036854775807", "0", "9007199254740993", "2", "-9223372036854775808", null}},
	{"n", vector.Decimal(18, 2), []string{"12.50", "-0.50", "0.00", "9999999999999999.99", "2.00", "-1234.56", null, "0.07"}},
	{"w", vector.Numeric.Type(), []string{"1.5", null, "-2.500", "123456789012345678901234567890.123", "0", "NaN", "0.000001", "2"}},
	{"f", vector.Float8.Type(), []string{"2.5", "-0", "1e308", "-1.75", "NaN", "Infinity", "0.1", null}},
	{"t", vector.Text.Type(), []string{"Hello, World", "", "a,b,,c", "żółć Éa", " 12 ", null, "it's 100%_\\", "aXbxc"}},
	{"u", vector.Text.Type(), []string{"o", "x", ",", "ó", null, "day", "", "a%"}},
	{"d", vector.Date.Type(), []string{"2026-03-08", "2024-02-29", "1969-12-31", null, "2026-11-01", "0044-03-15 BC", "2021-01-03", "2000-01-31"}},
	{"ts", vector.Timestamp.Type(), []string{"2026-03-08 02:30:00", "2024-02-29 23:59:59.999999", null, "1969-12-31 12:00:00.5",
		"2026-11-01 01:30:00", "2000-12-31 00:00:00", "0001-01-01 06:07:08 BC", "2026-01-31 10:07:23.456"}},
	{"tz", vector.Timestamptz.Type(), []string{"2026-03-08 07:00:00+00", "2026-11-01 05:30:00+00", "2026-11-01 06:30:15.25+00", "1969-07-20 20:17:40+00",
		"2026-03-01 00:00:00+00", null, "1883-11-18 16:00:00+00", "2026-04-04 15:10:00+00"}},
	{"iv", vector.Interval.Type(), []string{"1 day", "-1 mon 3 days", "36:15:10.5", "1 year 2 mons 40 days -00:00:01", "0", "24 hours", "5 minutes", null}},
	{"a", arrayOf(vector.Int4), []string{"{1,2,7}", "{}", null, "{0,NULL}", "{3,3}", "{2}", "{-1,5,1000}", "{NULL}"}},
	{"ta", arrayOf(vector.Text), []string{"{o,x}", null, "{}", `{"a b",NULL}`, "{a%,%o%}", "{day}", `{""}`, "{x,a%,x}"}},
}

// corpusRows returns the table, as a text for each column of each row.
func corpusRows() [][]string {
	rows := make([][]string, len(columns[0].values))
	for i := range rows {
		for _, column := range columns {
			rows[i] = append(rows[i], column.values[i])
		}
	}
	return rows
}

// batchOf parses rows into flat vectors, with rubbish under their NULLs.
func batchOf(t testing.TB, rows [][]string) *vector.Batch {
	b := &vector.Batch{Len: len(rows)}
	for c, column := range columns {
		parser, err := value.NewParser(column.typ, value.Options{Zone: calendar.UTC})
		must(t, err)
		v := vector.New(column.typ, len(rows))
		for i, row := range rows {
			if row[c] != null {
				must(t, parser.Append(v, []byte(row[c])))
				continue
			}
			switch v.AppendNull(); v.Holder() {
			case vector.InInts:
				v.Ints[i] = []int64{math.MinInt64, 0, math.MaxInt64}[(i+c)%3]
			case vector.InFloats:
				v.Floats[i] = -math.MaxFloat64
			}
		}
		b.Cols = append(b.Cols, v)
	}
	return b
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func zoneOf(t testing.TB, name string) *calendar.Zone {
	z, err := calendar.LoadZone(name)
	must(t, err)
	return z
}

func columnIndex(name string) int {
	return slices.IndexFunc(columns, func(c testColumn) bool { return c.name == name })
}

// testNow is 2026-03-10 10:22:23.456789 UTC.
const testNow = 1773138143456789

func testBinder(sql string, z *calendar.Zone) *Binder {
	return &Binder{SQL: sql, Zone: z, Now: testNow, Column: func(names []string, _ int32) (*Expr, error) {
		if i := columnIndex(names[0]); i >= 0 {
			return Column(i, names[0], columns[i].typ), nil
		}
		return nil, fault.New(fault.UndefinedColumn, "column %q does not exist", names[0])
	}}
}

func bindText(sql string, z *calendar.Zone) (*Expr, error) {
	node, err := ParseExpression(sql)
	if err != nil {
		return nil, err
	}
	return testBinder(sql, z).Bind(node)
}

func mustBind(t testing.TB, sql string, z *calendar.Zone) *Expr {
	t.Helper()
	e, err := bindText(sql, z)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return e
}

func textOf(v *vector.Vector, row int, z *calendar.Zone) string {
	if v.IsNull(row) {
		return null
	}
	return quoted(string(value.AppendText(nil, v, row, z)))
}

// quoted keeps a value's text apart from NULL, errors and separators.
func quoted(text string) string {
	if text == "" || text == null || strings.ContainsAny(text, "!|\"\n\t\\") || strings.TrimSpace(text) != text {
		return strings.ReplaceAll(strconv.Quote(text), "|", `\x7c`)
	}
	return text
}

// An answer is a type and then each row's value or !SQLSTATE, parted by bars.
// Rows that are all alike are shown once. If all but the NULLs fail alike, the
// answer is just that failure: the binder may raise it sooner than PostgreSQL.
func answerOf(typ string, cells []string) string {
	outcomes := slices.Compact(slices.DeleteFunc(slices.Clone(cells), func(cell string) bool { return cell == null }))
	if len(outcomes) == 1 && outcomes[0][0] == '!' {
		return outcomes[0]
	}
	if len(slices.Compact(slices.Clone(cells))) == 1 {
		cells = cells[:1]
	}
	return typ + " | " + strings.Join(cells, " | ")
}

func failureAt(code string, position int) string {
	if position == 0 {
		return "!" + code
	}
	return fmt.Sprintf("!%s at %d", code, position)
}

// sameAnswer lets floats differ in their last digits, as maths libraries do.
func sameAnswer(got, want string) bool {
	if !strings.HasPrefix(want, "double precision |") {
		return got == want
	}
	return slices.EqualFunc(strings.Split(got, " | "), strings.Split(want, " | "), func(a, b string) bool {
		x, errX := strconv.ParseFloat(a, 64)
		y, errY := strconv.ParseFloat(b, 64)
		return a == b || errX == nil && errY == nil && x != 0 && math.Abs(x-y) <= 1e-15*math.Abs(y)
	})
}

// answer evaluates sql on each row alone. It also checks that every form of
// batch gives the same values.
func answer(t *testing.T, sql string, z *calendar.Zone, b *vector.Batch) string {
	t.Helper()
	e, err := bindText(sql, z)
	if err != nil {
		return failureAt(string(fault.From(err).Code), fault.From(err).Position)
	}
	e = Resolved(e)
	cells := make([]string, b.Len)
	var good []uint32
	for row := range cells {
		v, err := e.Eval(b.Slice(row, row+1), nil)
		if err != nil {
			cells[row] = "!" + string(fault.From(err).Code)
			continue
		}
		cells[row], good = textOf(v, 0, z), append(good, uint32(row))
	}
	if good != nil {
		checkForms(t, e, z, b, good, cells)
	}
	return answerOf(e.Type.String(), cells)
}

func checkForms(t *testing.T, e *Expr, z *calendar.Zone, b *vector.Batch, good []uint32, cells []string) {
	t.Helper()
	flat := func(v *vector.Vector, rows []uint32) *vector.Vector { return v.Take(rows, nil).Flatten(nil) }
	constant := func(v *vector.Vector, rows []uint32) *vector.Vector {
		return vector.Const(v.Slice(int(rows[0]), int(rows[0])+1), len(rows))
	}
	sameRow := slices.Repeat(good[len(good)-1:], 3)
	for name, form := range map[string]struct {
		rows []uint32
		make func(*vector.Vector, []uint32) *vector.Vector
	}{
		"flat":             {good, flat},
		"runs":             {slices.Sorted(slices.Values(slices.Repeat(good, 16))), flat},
		"coded":            {good, vector.Coded},
		"small dictionary": {slices.Repeat(good, rowsPerValue*b.Len/len(good)+1), vector.Coded},
		"large dictionary": {good[:1], vector.Coded},
		"constant":         {sameRow, constant},
		"mixed": {sameRow, func(v *vector.Vector, rows []uint32) *vector.Vector {
			return []func(*vector.Vector, []uint32) *vector.Vector{flat, constant, vector.Coded}[v.Type.Kind%3](v, rows)
		}},
	} {
		batch := &vector.Batch{Len: len(form.rows), Cols: make([]*vector.Vector, len(b.Cols))}
		for _, c := range e.Columns() {
			batch.Cols[c] = form.make(b.Cols[c], form.rows)
		}
		v, err := e.Eval(batch, dirtyArena())
		if err != nil || v.Len != batch.Len || v.Type != e.Type {
			t.Errorf("%s, %s: got %+v, %v", e, name, v, err)
			continue
		}
		for i, row := range form.rows {
			if got := textOf(v, i, z); got != cells[row] {
				t.Errorf("%s, %s: row %d is %s, but alone it is %s", e, name, row, got, cells[row])
				break
			}
		}
		if e.Type == boolType {
			checkSelect(t, e, batch, nil, func(i uint32) bool { return cells[form.rows[i]] == "t" })
		}
	}
	if e.Type == boolType {
		checkSelect(t, e, b, good, func(row uint32) bool { return cells[row] == "t" })
	}
}

func checkSelect(t *testing.T, e *Expr, b *vector.Batch, rows []uint32, chosen func(uint32) bool) {
	t.Helper()
	before, want := slices.Clone(rows), slices.Clone(rows)
	if rows == nil {
		for row := range uint32(b.Len) {
			want = append(want, row)
		}
	}
	want = slices.DeleteFunc(want, func(row uint32) bool { return !chosen(row) })
	if got, err := e.Select(b, rows, dirtyArena()); err != nil || got == nil || !slices.Equal(got, want) || !slices.Equal(rows, before) {
		t.Errorf("%s: Select(%v) = %v, %v; want %v", e, before, got, err, want)
	}
}

// dirtyArena lends memory that is not zero.
func dirtyArena() *vector.Arena {
	const size = 256
	arena := new(vector.Arena)
	ints, codes, bools := arena.Ints(size), arena.Codes(size), arena.Bools(size)
	for i := range size {
		ints[i], codes[i], bools[i] = math.MinInt64+int64(i), math.MaxUint32, true
	}
	arena.Reset()
	return arena
}
