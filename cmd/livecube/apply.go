package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"livecube/cubing/model"
	"livecube/serving/api"
	"livecube/serving/client"
)

type applyCommand struct {
	Files []string `arg:"" name:"file" help:"Table files, in YAML or JSON; - is standard input."`
	serverFlag
	DryRun bool `help:"Check the files and say what would happen, but change nothing."`
}

// definition is one table of a file.
type definition struct {
	path string
	model.Document
}

func (c *applyCommand) Run() error {
	definitions, err := readDefinitions(c.Files)
	if err != nil {
		return err
	}
	server := c.client()
	// A mistake in a later table must not leave the earlier ones created.
	if !c.DryRun && len(definitions) > 1 {
		for _, d := range definitions {
			if _, err := d.apply(server, true); err != nil {
				return err
			}
		}
	}
	for _, d := range definitions {
		applied, err := d.apply(server, c.DryRun)
		if err != nil {
			return err
		}
		c.print(applied)
	}
	return nil
}

func readDefinitions(paths []string) ([]definition, error) {
	var definitions []definition
	for _, path := range paths {
		file, err := openInput(path)
		if err != nil {
			return nil, err
		}
		text, err := io.ReadAll(file)
		file.Close()
		if err != nil {
			return nil, err
		}
		documents, err := model.Split(text)
		if err != nil {
			return nil, inFile(inputName(file), err)
		}
		for _, document := range documents {
			definitions = append(definitions, definition{inputName(file), document})
		}
	}
	return definitions, nil
}

func (d definition) apply(server *client.Client, dryRun bool) (api.Applied, error) {
	applied, err := server.Apply(context.Background(), d.Name, d.Text, dryRun)
	if err != nil {
		return applied, inFile(d.path, err)
	}
	return applied, nil
}

func (c *applyCommand) print(applied api.Applied) {
	table, result := applied.Table, applied.Result
	if c.DryRun {
		result = "would be " + result
	}
	fmt.Printf("%s %s %s: %s, %s\n", table.Kind, printable(table.Name), result,
		count(int64(len(table.Columns)), "column"), count(int64(len(table.Cuboids)), "cuboid"))
	if c.DryRun {
		for _, cuboid := range table.Cuboids {
			fmt.Println("  " + printable(cuboid))
		}
	}
}

// openInput opens a file that was named on the command line.
func openInput(path string) (*os.File, error) {
	if path == stdinName {
		return os.Stdin, nil
	}
	return os.Open(path)
}

func inputName(file *os.File) string {
	if file == os.Stdin {
		return "stdin"
	}
	return file.Name()
}
