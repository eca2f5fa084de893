package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"

	"livecube/serving/api"
)

type rejectsCommand struct {
	Cube string `arg:"" help:"The cube whose rejects to show."`
	serverFlag
	Limit  int  `default:"20" help:"How many of the newest to list."`
	Export bool `help:"Write the original bytes of all of them to standard output, each ending a line."`
}

func (c *rejectsCommand) Validate() error {
	if c.Limit <= 0 {
		return errors.New("--limit must be above 0")
	}
	return nil
}

func (c *rejectsCommand) Run() error {
	ctx := context.Background()
	table, err := c.client().Table(ctx, c.Cube)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	if c.Export {
		err = c.export(ctx, out)
	} else {
		err = c.list(ctx, out, table.Rejects)
	}
	return errors.Join(err, out.Flush())
}

// query asks for what is held, since a source in trouble is a reason to look.
func (c *rejectsCommand) query(columns, rest string) api.Query {
	return api.Query{
		SQL:    "SELECT " + columns + " FROM system.rejects WHERE table_name = $1 " + rest,
		Params: []any{c.Cube}, Consistency: api.Available,
	}
}

func (c *rejectsCommand) list(ctx context.Context, out io.Writer, held int64) error {
	result, err := c.client().Query(ctx, c.query(
		"date_trunc('second', rejected_at) AS at, topic, partition, record_offset, reason, left(payload, 60) AS payload",
		fmt.Sprint("ORDER BY rejected_at DESC, record_offset DESC LIMIT ", c.Limit)))
	if err != nil {
		return err
	}
	if printRows(out, result); held > int64(c.Limit) {
		fmt.Fprintf(out, "These are the newest of %s.\n", count(held, "reject"))
	}
	return nil
}

func (c *rejectsCommand) export(ctx context.Context, out io.Writer) error {
	lines, sink := io.Pipe()
	defer func() { _ = lines.Close() }() // it cannot fail
	go func() {
		_, err := c.client().Stream(ctx, c.query("payload_base64", ""), api.MediaCSV, sink)
		_ = sink.CloseWithError(err)
	}()
	for in, header := bufio.NewReader(lines), true; ; header = false {
		line, err := in.ReadBytes('\n')
		if errors.Is(err, io.EOF) && len(line) == 0 {
			return nil
		}
		if err != nil {
			return err
		}
		if header {
			continue
		}
		payload, err := base64.StdEncoding.AppendDecode(nil, bytes.Trim(line, "\"\r\n"))
		if err != nil { // the line is the server's error, which the end of the stream reports
			_, failure := io.Copy(io.Discard, in)
			return cmp.Or(failure, err)
		}
		if _, err := out.Write(append(bytes.TrimSuffix(payload, []byte("\n")), '\n')); err != nil {
			return err
		}
	}
}
