package upload

import (
	"context"
	"io"

	"livecube/coord"
	"livecube/cubing/vector"
	"livecube/ingest"
	"livecube/ingest/format"
	"livecube/internal/fault"
	"livecube/segments"
)

// Load reads JSON records from body into the table, in bounded memory. When it
// succeeds all its rows are durable and visible; until then none is.
func Load(ctx context.Context, table *segments.Table, body io.Reader, o Options) (coord.Counts, error) {
	if err := checkContentType(o.ContentType); err != nil {
		return coord.Counts{}, err
	}
	if o.IdempotencyKey != "" {
		if counts, ok := table.Receipt(o.IdempotencyKey); ok {
			return counts, nil
		}
	}
	l := loader{table: table, decoders: ingest.NewDecoders(format.JSON, table.Cube()), skipBad: o.SkipBad}
	upload := table.NewUpload()
	defer upload.Abort()
	err := ingest.Pipeline[*block]{
		Produce: func(_ context.Context, submit func(*block) error) error { return readBlocks(body, submit) },
		Work:    l.encode,
		Finish:  func(ctx context.Context, b *block) error { return upload.Add(ctx, b.chunk) },
	}.Run(ctx)
	if err != nil {
		return coord.Counts{}, err
	}
	return upload.Commit(ctx, o.IdempotencyKey)
}

type loader struct {
	table    *segments.Table
	decoders *ingest.Decoders
	skipBad  bool
}

func (l *loader) encode(ctx context.Context, b *block) error {
	defer b.release()
	return l.decoders.Decode(b.records, func(rows *vector.Batch, rejects []segments.Reject) (err error) {
		if len(rejects) > 0 && !l.skipBad {
			return fault.New(fault.BadData, "line %d: %s", rejects[0].Offset, rejects[0].Reason).
				WithHint("Nothing was loaded. To load the good records and list the bad ones in system.rejects, " +
					"use --skip-bad, or skip_bad=true over HTTP.")
		}
		b.chunk, err = l.table.Encode(ctx, rows, rejects)
		return err
	})
}
