package upload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"livecube/cubing/model"
	"livecube/ingest/columnar"
	"livecube/ingest/format"
	"livecube/ingest/infer"
	"livecube/internal/fault"
)

// errSampled ends the reading of a file once the sample is full.
var errSampled = errors.New("the sample is full")

// sampler reads a file as a loader would, but has no cube.
type sampler struct {
	loader
	into *infer.Sample
}

// Sample adds the first records of anything that Load takes to a sample.
func Sample(ctx context.Context, body io.Reader, o Options, into *infer.Sample) error {
	declared, err := o.declaredKind()
	if err != nil {
		return err
	}
	content, err := decompress(body, o.Limits)
	if err != nil {
		return err
	}
	k, err := content.kind(declared)
	if err != nil {
		return err
	}
	o.SkipBad = true // so a slow pipe is waited for
	s := sampler{loader{Options: o, cube: new(model.Cube)}, into}
	switch k {
	case parquetKind, arrowKind:
		err = s.openColumnar(content, k, s.sampleColumnar)
	default:
		err = s.sampleText(ctx, content, k)
	}
	if errors.Is(err, errSampled) {
		return nil
	}
	return err
}

func (s *sampler) sampleText(ctx context.Context, c content, k kind) error {
	text, b, err := s.openText(ctx, c)
	if err != nil {
		return err
	}
	if k.isJSON(b.text) {
		return s.sampleRecords(ctx, b, text, &splitter{line: 1}, func(r format.Record) error {
			s.into.AddJSON(r.Value, func() string { return fmt.Sprint("line ", r.Offset) })
			return nil
		})
	}
	b = newBlock(b.text, sampleBytes)
	if err := text.fill(ctx, b, sampleBytes); err != nil || len(bytes.Trim(b.text, space+string(bom))) == 0 {
		return err
	}
	rows, err := s.findTable(b.text, text.ended)
	if err != nil {
		return err
	}
	return s.sampleRecords(ctx, b, text, rows, func(r format.Record) error { return s.addRow(rows, r) })
}

func (s *sampler) sampleRecords(ctx context.Context, first *block, text *feed, split cutter, add func(format.Record) error) error {
	return readBlocks(ctx, first, text, split, func(b *block) error {
		defer b.release()
		for _, record := range b.records {
			if s.into.Wanted() == 0 {
				return errSampled
			} else if err := add(record); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *sampler) sampleColumnar(file columnar.File) error {
	fields := make([][]int, file.Schema().NumFields())
	for i := range fields {
		fields[i] = []int{i}
	}
	return s.sampleBatches(file.Format(), file.Schema(), file.Batches(fields))
}

func (s *sampler) sampleBatches(formatName string, schema *arrow.Schema, batches columnar.Batches) error {
	format.DeclareColumnar(schema.Fields(), nil, s.into.Declare)
	number := 0
	for batch, err := range batches {
		if err != nil {
			return err
		}
		for row := range int(batch.NumRows()) {
			if number++; s.into.Wanted() == 0 {
				return nil
			}
			var json []byte
			if err := columnar.Guarded(formatName, func() error { json = format.RowAsJSON(batch, row); return nil }); err != nil {
				return err
			}
			s.into.AddJSON(json, func() string { return fmt.Sprint("row ", number) })
		}
	}
	return nil
}

func notText(line int64) error {
	return fault.New(fault.InvalidEncoding, "line %d: the row is not UTF-8 text", line).
		WithHint("If the file is CSV, name its encoding, as in --encoding windows-1252.")
}
