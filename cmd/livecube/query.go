package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"livecube/cubing/value"
	"livecube/cubing/vector"
	"livecube/internal/fault"
	"livecube/serving/api"
	"livecube/serving/client"
)

// stdinName stands for standard input in place of a file or a query.
const stdinName = "-"

type queryCommand struct {
	SQL string `arg:"" help:"The query, or - to read it from standard input."`
	serverFlag
	Format      string        `default:"table" enum:"table,csv,json,arrow,parquet" help:"table, csv, json or arrow."`
	Param       []string      `sep:"none" placeholder:"VALUE" help:"The value of the next of $$1, $$2, ..., read as a quoted literal would be."`
	Zone        string        `placeholder:"NAME" help:"The time zone of the query (default: the server's)."`
	Consistency string        `default:"live" enum:"live,latest,available" help:"live, latest (wait for all that is in Kafka) or available (never wait)."`
	NoCache     bool          `help:"Skip the caches of results and partial results."`
	NoCuboids   bool          `help:"Read detail rows only."`
	Timeout     time.Duration `placeholder:"DURATION" help:"Give up sooner than the server would."`
	Stats       bool          `help:"Say on standard error how the query was answered."`
}

// mediaTypes has the formats that the server writes itself.
var mediaTypes = map[string]string{
	"csv": api.MediaCSV, "json": api.MediaJSON, "arrow": api.MediaArrow, "parquet": api.MediaParquet,
}

func (c *queryCommand) Validate() error {
	if c.Timeout < 0 {
		return errors.New("--timeout cannot be negative")
	}
	return nil
}

func (c *queryCommand) Run() error {
	if c.Format == "arrow" && isTerminal(os.Stdout) {
		return fault.New(fault.InvalidParameter, "Arrow is a binary format, and the output is a terminal").
			WithHint("send it to a file or a pipe")
	}
	query, err := c.request()
	if err != nil {
		return err
	}
	if query.SQL == "" {
		return errors.New("the query is empty")
	}
	stats, err := c.printResult(context.Background(), query)
	if err != nil {
		return sqlError{err, query.SQL}
	}
	printBehind(os.Stderr, stats.Behind)
	if c.Stats {
		printStats(os.Stderr, stats)
	}
	return nil
}

func (c *queryCommand) request() (api.Query, error) {
	query := api.Query{
		SQL:         c.SQL,
		Zone:        c.Zone,
		Consistency: api.Consistency(c.Consistency),
		Cache:       new(!c.NoCache),
		Cuboids:     new(!c.NoCuboids),
		TimeoutMS:   (c.Timeout + time.Millisecond - 1).Milliseconds(), // rounded up, since 0 means none
	}
	for _, param := range c.Param {
		query.Params = append(query.Params, param)
	}
	if c.SQL != stdinName {
		return query, nil
	}
	sql, err := io.ReadAll(os.Stdin)
	query.SQL = string(sql)
	return query, err
}

func (c *queryCommand) printResult(ctx context.Context, query api.Query) (api.Stats, error) {
	if media, ok := mediaTypes[c.Format]; ok {
		return c.client().Stream(ctx, query, media, os.Stdout)
	}
	result, err := c.client().Query(ctx, query)
	if err != nil {
		return api.Stats{}, err
	}
	out := bufio.NewWriter(os.Stdout)
	if len(result.Columns) == 1 && result.Columns[0].Name == "QUERY PLAN" {
		for _, row := range result.Rows {
			fmt.Fprintln(out, printable(cellText(row[0])))
		}
	} else {
		printRows(out, result)
	}
	return result.Stats, out.Flush()
}

func printRows(w io.Writer, result *client.Result) {
	var g grid
	for _, column := range result.Columns {
		t, err := value.ParseType(column.Type)
		numeric := err == nil && (t.Kind.IsInteger() || t.Kind == vector.Numeric || t.Kind == vector.Float8)
		g.columns = append(g.columns, gridColumn{column.Name, numeric})
	}
	cells := make([]string, len(result.Columns))
	for _, row := range result.Rows {
		for i, cell := range row {
			cells[i] = cellText(cell)
		}
		g.add(cells...)
	}
	g.print(w)
	fmt.Fprintf(w, "(%s)\n", count(int64(len(result.Rows)), "row"))
}

func cellText(cell any) string {
	switch cell := cell.(type) {
	case nil:
		return "NULL"
	case []any:
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(cell) // it came from JSON
		return strings.TrimSpace(text.String())
	default:
		return fmt.Sprint(cell)
	}
}

// printBehind warns of the events that an answer may lack.
func printBehind(w io.Writer, behind []api.Behind) {
	for _, part := range behind {
		source, missing := part.Table, "records"
		if part.Topic != "" {
			source += ", topic " + part.Topic
		}
		if part.Partition != nil {
			source += fmt.Sprintf(", partition %d", *part.Partition)
		}
		if part.Records > 0 {
			missing = count(part.Records, "record")
		}
		fmt.Fprintln(w, printable(fmt.Sprintf("warning: the answer may lack %s of %s: %s", missing, source, part.Reason)))
	}
}

func printStats(w io.Writer, stats api.Stats) {
	cuboids := "none"
	if len(stats.Cuboids) > 0 {
		cuboids = strings.Join(stats.Cuboids, ", ")
	}
	fmt.Fprintf(w, "query %s: %.2f ms; cuboids: %s; %s; %s; cached: %t\n", stats.QueryID, stats.ElapsedMS,
		printable(cuboids), count(stats.Cells, "cell"), count(stats.DetailRows, "detail row"), stats.Cached)
}
