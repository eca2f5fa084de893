package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"livecube/serving/api"
)

type statusCommand struct {
	serverFlag
	Format string `default:"table" enum:"table,json" help:"table or json."`
}

func (c *statusCommand) Run() error {
	status, err := c.client().Status(context.Background())
	if err != nil {
		return err
	}
	if c.Format == "json" {
		return printJSON(status)
	}
	out := bufio.NewWriter(os.Stdout)
	printStatus(out, status, time.Now())
	return out.Flush()
}

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func printStatus(w io.Writer, status api.Status, now time.Time) {
	nodeGrid(status.Nodes, now).print(w)
	if len(status.Tables) == 0 {
		fmt.Fprintln(w, "\nThere are no tables yet. Create one with `livecube apply FILE`.")
	}
	for _, g := range []*grid{tableGrid(status.Tables), layerGrid(status.Tables), partitionGrid(status.Tables)} {
		if len(g.rows) > 0 {
			fmt.Fprintln(w)
			g.print(w)
		}
	}
	for _, table := range status.Tables {
		printProblems(w, table)
	}
}

func printProblems(w io.Writer, table api.Table) {
	for _, problem := range table.Problems {
		fmt.Fprintf(w, "\nproblem: %s: %s\n", printable(table.Name), printable(problem.Message))
		if problem.Hint != "" {
			fmt.Fprintf(w, "hint: %s\n", printable(problem.Hint))
		}
	}
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

func nodeGrid(nodes []api.Node, now time.Time) *grid {
	g := &grid{columns: []gridColumn{{"node", false}, {"role", false}, {"ready", false}, {"version", false}, {"up", true}, {"memory", true}}}
	for _, node := range nodes {
		g.add(node.ID, node.Role, strconv.FormatBool(node.Ready), node.Version,
			now.Sub(node.Started).Round(time.Second).String(), size(node.MemoryUsed)+" of "+size(node.MemoryLimit))
	}
	return g
}

func tableGrid(tables []api.Table) *grid {
	g := &grid{columns: []gridColumn{{"table", false}, {"kind", false}, {"rows", true}, {"rejects", true}, {"lag", true}, {"cuboids", true}, {"size", true}}}
	for _, table := range tables {
		var lag, bytes int64
		for _, partition := range table.Partitions {
			lag += partition.Lag
		}
		for _, layer := range table.Layers {
			bytes += layer.Bytes
		}
		g.add(table.Name, table.Kind, humanize.Comma(table.Rows), humanize.Comma(table.Rejects), humanize.Comma(lag),
			strconv.Itoa(len(table.Cuboids)), size(bytes))
	}
	return g
}

func layerGrid(tables []api.Table) *grid {
	g := &grid{columns: []gridColumn{{"table", false}, {"layer", false}, {"segments", true}, {"rows", true}, {"size", true}}}
	for _, table := range tables {
		for _, layer := range table.Layers {
			g.add(table.Name, layer.Name, strconv.Itoa(layer.Segments), humanize.Comma(layer.Rows), size(layer.Bytes))
		}
	}
	return g
}

func partitionGrid(tables []api.Table) *grid {
	g := &grid{columns: []gridColumn{
		{"table", false}, {"topic", false}, {"partition", true}, {"state", false},
		{"offset", true}, {"lag", true}, {"accepted", true}, {"rejected", true},
	}}
	for _, table := range tables {
		for _, p := range table.Partitions {
			g.add(table.Name, p.Topic, strconv.Itoa(int(p.Partition)), p.State,
				strconv.FormatInt(p.Offset, 10), humanize.Comma(p.Lag), humanize.Comma(p.Accepted), humanize.Comma(p.Rejected))
		}
	}
	return g
}
