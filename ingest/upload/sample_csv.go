package upload

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"

	"livecube/cubing/vector"
	"livecube/ingest/format"
	"livecube/internal/fault"
)

var (
	// A row with a number or a date is no header, unless that is a year.
	numberOrDate = regexp.MustCompile(`^-?\d[\d.,:/ TZ+-]*$`)
	year         = regexp.MustCompile(`^(19|20)\d\d$`)
)

// findTable works out how to read a CSV file with no column names to look for.
// The table is the rows of the commonest width, and its header the first
// that is more than half filled.
func (s *sampler) findTable(sample []byte, last bool) (*rowCutter, error) {
	candidates, err := s.CSV.delimiters()
	if err != nil {
		return nil, err
	}
	mark, err := s.CSV.mark()
	if err != nil {
		return nil, err
	}
	var best guess
	for _, delimiter := range []byte(candidates) {
		blank := rowCutter{dialect: format.Dialect{Delimiter: delimiter}, lineEnd: lineEndOf(sample), line: 1}
		if g := s.guessTable(blank, blank.peek(sample, last, 4*headerRows)); cmp.Or(g.score-best.score, g.fields-best.fields) > 0 {
			best = g
		}
	}
	switch {
	case best.layout == nil:
		return nil, fault.New(fault.BadData, "the sample is neither JSON nor a table: it starts %.60q", sample)
	case best.problem != nil:
		return nil, best.problem
	case len(s.CSV.Columns) > 0 && len(s.CSV.Columns) != best.fields:
		return nil, fault.New(fault.InvalidParameter, "the rows have %d fields, but --columns names %d", best.fields, len(s.CSV.Columns))
	case !isText(best.header):
		return nil, notText(best.headerLine)
	}
	s.into.SetHeader(s.namesOf(&best.rowCutter))
	s.into.Respell = func(values []string) ([]string, bool) { return best.dialect.PlainNumbers(values, mark) }
	return &best.rowCutter, nil
}

func isText(text []byte) bool { return utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 }

func (s *sampler) guessTable(blank rowCutter, rows []format.Record) (g guess) {
	counts, width := map[int]int{}, 0
	// One field is what any wrong delimiter gives, so that counts for little.
	score := func(width int) int { return counts[width] * (1 + 3*vector.Bit(width > 1)) }
	for _, row := range rows {
		n := len(blank.dialect.Fields(row.Value))
		if counts[n]++; n > 0 && cmp.Or(score(n)-score(width), n-width) > 0 || width == 0 {
			width = n
		}
	}
	for _, row := range rows[:min(len(rows), headerRows)] {
		if names := blank.dialect.Fields(row.Value); len(names) == width && isMostlyFilled(names) {
			g = s.asHeader(blank, row)
			g.score = score(width)
			break
		}
	}
	return g
}

// isMostlyFilled excuses an empty first field, as a column of row numbers has no name.
func isMostlyFilled(names []string) bool {
	filled := 0
	for _, name := range names {
		filled += vector.Bit(name != "")
	}
	return filled > 0 && 2*filled > len(names)-vector.Bit(names[0] == "")
}

// namesOf returns the names of the fields, and makes the header a row if it is one.
func (s *sampler) namesOf(rows *rowCutter) []string {
	names := rows.dialect.Fields(rows.header)
	isValue := func(name string) bool { return numberOrDate.MatchString(name) && !year.MatchString(name) }
	if !s.CSV.NoHeader && len(s.CSV.Columns) == 0 && !slices.ContainsFunc(names, isValue) {
		return names
	}
	rows.header, rows.headerLine = nil, 0
	s.into.Note("The file has no header, so load it with --no-header. The columns may be renamed.")
	for i := range names {
		names[i] = fmt.Sprint("column", i+1)
	}
	copy(names, s.CSV.Columns)
	return names
}

func (s *sampler) addRow(rows *rowCutter, r format.Record) error {
	if !isText(r.Value) {
		return notText(r.Offset)
	}
	fields := rows.dialect.Fields(r.Value)
	if len(fields) != rows.layout.Width() {
		s.into.Skip(fmt.Sprintf("line %d does not have %d fields", r.Offset, rows.layout.Width()))
		return nil
	}
	cells := make([][]byte, len(fields))
	for i, text := range fields {
		if text != "" && !slices.Contains(s.CSV.Nulls, text) {
			cells[i] = []byte(text)
		}
	}
	s.into.AddRow(cells)
	return nil
}
