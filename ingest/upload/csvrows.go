package upload

import (
	"bytes"
	"fmt"

	"livecube/cubing/model"
	"livecube/ingest"
	"livecube/ingest/format"
	"livecube/internal/fault"
	"livecube/segments"
)

// rowCutter cuts CSV text into rows, and drops what is not data.
type rowCutter struct {
	dialect format.Dialect
	lineEnd byte
	layout  *format.CSVLayout
	// byOrder says that the fields have no names.
	byOrder bool
	// header is the header's text, and headerLine its line, or 0 if there is none.
	header     []byte
	headerLine int64

	line int64 // of the next byte
	// suspect is how many of the next bytes follow a quote that was never closed
	// properly. Each line that ends in them is a row, so that one stray quote
	// costs one row, and nothing is scanned again and again.
	suspect int

	titles, repeats, empties skipped
}

// skipped counts rows of one kind that were left out.
type skipped struct{ count, firstLine int64 }

func (s *skipped) add(line int64) {
	if s.count++; s.count == 1 {
		s.firstLine = line
	}
}

func (c *rowCutter) cut(dst []format.Record, text []byte, last bool) (records []format.Record, rest []byte, err error) {
	return c.cutRows(dst, text, last, ingest.TaskRecords)
}

func (c *rowCutter) cutRows(dst []format.Record, text []byte, last bool, most int) (records []format.Record, rest []byte, err error) {
	for len(text) > 0 && len(dst) < most {
		end, lines := c.rowEnd(text, last)
		if end < 0 {
			if len(text) > format.MaxRecordBytes+len("\r\n") {
				err = fault.New(fault.LimitExceeded, "line %d: the row that starts here is larger than the limit of %d MiB",
					c.line, format.MaxRecordBytes>>20).WithHint("Nothing was loaded. A quote may be opened there and never closed.")
			}
			break
		}
		if row := trimRow(text[:end]); c.isData(row) {
			dst = append(dst, format.Record{Value: row, Partition: segments.NoPartition, Offset: c.line})
		}
		length := min(end+1, len(text))
		text, c.line, c.suspect = text[length:], c.line+int64(lines), max(0, c.suspect-length)
	}
	return dst, text, err
}

// trimRow drops the rest of a line end, and the mark that each of several joined
// files may start with.
func trimRow(row []byte) []byte {
	for len(row) > 0 && row[len(row)-1] == '\r' {
		row = row[:len(row)-1]
	}
	if len(row) > 0 && row[0] == bom[0] {
		return bytes.TrimPrefix(row, bom)
	}
	return row
}

// rowEnd returns where the first row of text ends, or -1 if more text is needed
// to tell, and how many lines it has.
func (c *rowCutter) rowEnd(text []byte, last bool) (end, lines int) {
	if end = bytes.IndexByte(text, c.lineEnd); end < 0 {
		if last {
			return len(text), 1
		}
		return -1, 0
	}
	if end < c.suspect || bytes.IndexByte(text[:end], '"') < 0 {
		return end, 1
	}
	row := bytes.TrimPrefix(text, bom)
	whole, sound := c.dialect.RecordEnd(row, c.lineEnd)
	switch whole += len(text) - len(row); {
	case whole == len(text) && !last:
		return -1, 0
	case !sound:
		c.suspect = whole
	case whole > end:
		return whole, 1 + bytes.Count(text[:whole], []byte{c.lineEnd})
	}
	return end, 1
}

func (c *rowCutter) isData(row []byte) bool {
	switch {
	case c.isEmpty(row):
		if c.layout != nil && c.line > c.headerLine && 1+bytes.Count(row, []byte{c.dialect.Delimiter}) == c.layout.Width() {
			c.empties.add(c.line)
		}
	case c.line < c.headerLine:
		c.titles.add(c.line)
	case c.line == c.headerLine:
	case len(row) == len(c.header) && c.layout.Width() > 1 && bytes.Equal(row, c.header):
		c.repeats.add(c.line)
	default:
		return true
	}
	return false
}

// endOfFile is what DOS programs write after the last line.
const endOfFile = 0x1a

func (c *rowCutter) isEmpty(row []byte) bool {
	for _, b := range row {
		if b != c.dialect.Delimiter && b != ' ' && b != '\t' && b != endOfFile {
			return false
		}
	}
	return true
}

// warnings lists the rows left out that could have been meant as data.
func (c *rowCutter) warnings(cube *model.Cube) (warnings []string) {
	warn := func(s skipped, what string) {
		if s.count == 1 {
			warnings = append(warnings, fmt.Sprintf("skipped line %d: %s", s.firstLine, what))
		} else if s.count > 1 {
			warnings = append(warnings, fmt.Sprintf("skipped line %d and %d more: %s", s.firstLine, s.count-1, what))
		}
	}
	warn(c.titles, fmt.Sprintf("above the header on line %d", c.headerLine))
	warn(c.repeats, "the header again")
	if cube.Time == model.NoTime { // else a row of NULLs could not be one
		warn(c.empties, "every field is empty")
	}
	return warnings
}

// atHeader adds the header's line to an error about it.
func (c *rowCutter) atHeader(err error) error {
	if c.headerLine == 0 {
		return err
	}
	failure := fault.From(err)
	return fault.New(failure.Code, "line %d: in the header, %s", c.headerLine, failure.Message).WithHint("%s", failure.Hint)
}
