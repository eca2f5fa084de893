package upload

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode"

	"livecube/ingest/format"
	"livecube/internal/fault"
)

const (
	// delimiters are those that are found by themselves, the likeliest first.
	delimiters = ",;\t|"
	// headerRows is how many rows may come before the header, empty ones aside.
	headerRows = 50
	// sampleRows is how many rows are searched for decimal marks.
	sampleRows = 2000
)

// guess is one way to read the start of a file.
type guess struct {
	rowCutter
	// The greater score wins, and then the greater count of fields.
	score, fields int
	problem       error
}

// layOut works out how to read a CSV file from its first bytes. It returns nil
// if they hold no header.
func (l *loader) layOut(sample []byte, last bool) (*rowCutter, error) {
	candidates, err := l.CSV.delimiters()
	if err != nil {
		return nil, err
	}
	mark, err := l.CSV.mark()
	if err != nil {
		return nil, err
	}
	var best guess
	for _, delimiter := range []byte(candidates) {
		blank := rowCutter{dialect: format.Dialect{Delimiter: delimiter}, lineEnd: lineEndOf(sample), line: 1}
		for _, g := range l.guesses(blank, sample, last) {
			if cmp.Or(g.score-best.score, g.fields-best.fields) > 0 && g.score > 0 {
				best = g
			}
		}
	}
	if best.layout == nil || best.problem != nil {
		return nil, best.problem
	}
	rows := best.peek(sample, last, sampleRows)
	if best.layout.Nulls = l.CSV.Nulls; mark != format.EitherMark {
		best.layout.SetMark(mark)
	} else {
		best.layout.LearnMarks(rows)
	}
	if best.layout.HidesNulls(rows) {
		l.warnings = append(l.warnings, `every field is quoted, and "" was loaded as empty text; --null '' would make it NULL`)
	}
	return &best.rowCutter, nil
}

// mark returns EitherMark if none is given.
func (o CSVOptions) mark() (format.Mark, error) {
	mark, known := map[string]format.Mark{"": format.EitherMark, "point": format.PointMark, "comma": format.CommaMark}[o.DecimalMark]
	if !known {
		return mark, fault.New(fault.InvalidParameter, "the decimal mark must be point or comma, not %.20q", o.DecimalMark)
	}
	return mark, nil
}

func (o CSVOptions) delimiters() (string, error) {
	switch d := o.Delimiter; {
	case d == "":
		return delimiters, nil
	case d == "tab" || d == `\t`:
		return "\t", nil
	case len(d) > 1 || d[0] > unicode.MaxASCII || strings.ContainsAny(d, "\"\r\n\x00"):
		return "", fault.New(fault.InvalidParameter, "the delimiter must be tab, or one ASCII character but a quote or a line end, not %.20q", d)
	}
	return o.Delimiter, nil
}

// lineEndOf returns the byte that ends lines: a lone CR in files of old Macs.
func lineEndOf(sample []byte) byte {
	var d format.Dialect
	for _, d.Delimiter = range []byte(delimiters) {
		if end, sound := d.RecordEnd(sample, '\r'); !sound || end+1 >= len(sample) || sample[end+1] == '\n' || sample[end+1] == '\r' {
			continue
		} else if bytes.IndexByte(sample[:end], '\n') < 0 {
			return '\r'
		}
	}
	return '\n'
}

// peek returns the first rows of a text. It works on a copy of the cutter.
func (c rowCutter) peek(text []byte, last bool, most int) []format.Record {
	rows, _, _ := c.cutRows(nil, text, last, most) // an error shows again when the rows are read
	return rows
}

// guesses returns the ways to read a file with one delimiter.
func (l *loader) guesses(blank rowCutter, sample []byte, last bool) (guesses []guess) {
	rows := blank.peek(sample, last, headerRows)
	if len(rows) > 0 && (l.CSV.NoHeader || len(l.CSV.Columns) > 0) {
		return []guess{l.withoutHeader(blank, rows)}
	}
	for _, row := range rows {
		if row.Value[0] == '{' { // JSON can hold a list of column names
			break
		}
		guesses = append(guesses, l.asHeader(blank, row))
	}
	return guesses
}

// asHeader scores a row by how many of the cube's columns it names.
func (l *loader) asHeader(blank rowCutter, row format.Record) guess {
	g := guess{rowCutter: blank}
	g.header, g.headerLine = slices.Clone(row.Value), row.Offset
	// A space after every delimiter is a style, which the rows will have too.
	delimiter := g.dialect.Delimiter
	count := bytes.Count(row.Value, []byte{delimiter})
	g.dialect.Padded = count > 0 && delimiter != ' ' && count == bytes.Count(row.Value, []byte{delimiter, ' '})
	names := g.dialect.Fields(row.Value)
	g.layout, g.problem = format.NewCSVLayout(l.cube, g.dialect, names)
	if g.score, g.fields = g.layout.Found(), len(names); len(names) > format.MaxFields {
		g.problem = fault.New(fault.LimitExceeded, "there are more fields than the limit of %d", format.MaxFields)
	}
	if g.problem != nil {
		g.problem = g.atHeader(g.problem)
	}
	return g
}

// withoutHeader scores a delimiter by how many rows it gives the right width.
func (l *loader) withoutHeader(blank rowCutter, rows []format.Record) guess {
	g := guess{rowCutter: blank, score: 1}
	if g.byOrder = len(l.CSV.Columns) == 0; g.byOrder {
		g.layout = format.OrderedCSVLayout(l.cube, g.dialect)
	} else {
		g.layout, g.problem = format.NewCSVLayout(l.cube, g.dialect, l.CSV.Columns)
	}
	for _, row := range rows {
		if len(g.dialect.Fields(row.Value)) == g.layout.Width() {
			g.score++
		}
	}
	first := l.asHeader(blank, rows[0])
	if g.fields = first.fields; first.score > 1 && first.score >= g.layout.Found() {
		g.problem = fault.New(fault.BadData, "line %d: this is a header, but the file is said to have none", rows[0].Offset).
			WithHint("Nothing was loaded. Leave out --no-header and --columns.")
	}
	return g
}

func (l *loader) noHeader(sample []byte) error {
	if bytes.IndexByte(sample, lineEndOf(sample)) < 0 && len(sample) >= sampleBytes {
		return fault.New(fault.LimitExceeded, "line 1: the first row is larger than the limit of %d MiB", sampleBytes>>20)
	}
	first, _ := firstLine(bytes.TrimLeft(sample, space+string(bom)))
	var names []string
	for _, column := range l.cube.Columns {
		if column.Computed == nil {
			names = append(names, column.Name)
		}
	}
	return fault.New(fault.BadData, "no header names any of the cube's columns, %.200s; the file starts %.100q",
		strings.Join(names, ", "), trimEnd(first)).
		WithHint("Nothing was loaded. If the file has no header, use --no-header or --columns; if it has an unusual separator, --delimiter.")
}
