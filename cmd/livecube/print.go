package main

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/term"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// printable escapes the characters with which data could move the cursor,
// command the terminal or reorder the text around it.
func printable(s string) string {
	var out strings.Builder
	for _, c := range s {
		if unicode.In(c, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(c), "'"))
		} else {
			out.WriteRune(c)
		}
	}
	return out.String()
}

// count words a number of things: "1 row", "12,000 rows".
func count(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(n), noun, "")
}

// grid is a table of text for people to read.
type grid struct {
	columns []gridColumn
	rows    []table.Row
}

type gridColumn struct {
	name string
	// numeric aligns the column on the right.
	numeric bool
}

func (g *grid) add(cells ...string) {
	row := make(table.Row, len(cells))
	for i, cell := range cells {
		row[i] = printable(cell)
	}
	g.rows = append(g.rows, row)
}

// print draws the grid as psql does.
func (g *grid) print(w io.Writer) {
	t := table.NewWriter()
	t.Style().Format.Header = text.FormatDefault
	t.Style().Options.DrawBorder = false
	t.SuppressTrailingSpaces()
	var header table.Row
	var configs []table.ColumnConfig
	for i, column := range g.columns {
		header = append(header, printable(column.name))
		if column.numeric {
			configs = append(configs, table.ColumnConfig{Number: i + 1, Align: text.AlignRight, AlignHeader: text.AlignRight})
		}
	}
	t.SetColumnConfigs(configs)
	t.AppendHeader(header)
	t.AppendRows(g.rows)
	fmt.Fprintln(w, t.Render())
}
