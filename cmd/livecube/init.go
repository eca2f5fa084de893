package main

import (
	"cmp"
	"context"
	"os"
	"path"
	"strings"

	"livecube/cubing/model"
	"livecube/ingest/infer"
	"livecube/ingest/kafka"
	"livecube/ingest/upload"
	"livecube/internal/fault"
	"livecube/internal/inputs"
)

const topicScheme = "kafka://"

type initCommand struct {
	Sample   string `arg:"" help:"A file as load takes them, - for standard input, or kafka://HOST:PORT/TOPIC."`
	Name     string `placeholder:"NAME" help:"The cube's name (default: that of the file or the topic)."`
	Records  int    `default:"100000" placeholder:"N" help:"The most records to read (default: ${default})."`
	Registry string `placeholder:"URL" help:"The schema registry of a topic in Avro or Protobuf."`
	fileFlags
}

func (c *initCommand) Run() error {
	if c.Records < 1 {
		return fault.New(fault.InvalidParameter, "--records must be at least 1")
	}
	ctx, sample := context.Background(), infer.NewSample(c.Records)
	var name string
	var source *model.Source
	var err error
	if address, ok := strings.CutPrefix(c.Sample, topicScheme); ok {
		if source, err = c.source(address); err == nil {
			name, err = source.Topics[0], kafka.Sample(ctx, source, sample)
		}
	} else {
		name, err = c.sampleFile(ctx, sample)
	}
	if err != nil {
		return err
	}
	file, err := sample.CubeFile(cmp.Or(c.Name, name), source)
	if err == nil {
		_, err = os.Stdout.Write(file)
	}
	return err
}

func (c *initCommand) source(address string) (*model.Source, error) {
	brokers, topic, _ := strings.Cut(address, "/")
	if brokers == "" || topic == "" {
		return nil, fault.New(fault.InvalidParameter, "a topic must be given as %sHOST:PORT/TOPIC", topicScheme)
	}
	source := &model.Source{Brokers: strings.Split(brokers, ","), Topics: []string{topic}}
	if c.Registry == "" {
		return source, nil
	}
	source.Registry = &model.Registry{URL: strings.TrimRight(c.Registry, "/")}
	return source, model.CheckRegistryURL(source.Registry.URL)
}

// sampleFile reads the first file that the argument names, and returns that
// file's name without its extensions.
func (c *initCommand) sampleFile(ctx context.Context, sample *infer.Sample) (name string, err error) {
	files, err := inputs.Finder{S3Endpoint: c.S3Endpoint}.Find(ctx, []string{c.Sample})
	if err != nil {
		return "", err
	}
	body, err := files[0].Open(ctx)
	if err != nil {
		return "", err
	}
	defer body.Close()
	if c.Encoding != "" || c.Delimiter != "" || c.DecimalMark != "" || len(c.Null) > 0 {
		sample.Note("Load it with the same options for the file as init had.")
	}
	options := upload.Options{ContentType: c.contentType(files[0].Name), Encoding: c.Encoding, CSV: upload.CSVOptions{
		Delimiter: c.Delimiter, DecimalMark: c.DecimalMark, NoHeader: c.NoHeader, Columns: c.Columns, Nulls: c.Null,
	}}
	if err := upload.Sample(ctx, body, options, sample); err != nil {
		return "", inFile(files[0].Name, err)
	}
	if c.Sample != "-" {
		name, _, _ = strings.Cut(path.Base(files[0].Name), ".")
	}
	return name, nil
}
