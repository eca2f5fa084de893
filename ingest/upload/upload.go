package upload

import (
	"context"
	"io"

	"livecube/coord"
	"livecube/cubing/model"
	"livecube/cubing/vector"
	"livecube/ingest/columnar"
	"livecube/ingest/format"
	"livecube/internal/fault"
	"livecube/segments"
)

// Load reads records from body into the table, in bounded memory. When it
// succeeds all its rows are durable and visible; until then none is. When it
// fails, it does not wait for a Read of body that is in progress.
func Load(ctx context.Context, table *segments.Table, body io.Reader, o Options) (coord.Counts, error) {
	declared, err := o.declaredKind()
	if err != nil {
		return coord.Counts{}, err
	}
	if o.IdempotencyKey != "" {
		if counts, ok := table.Receipt(o.IdempotencyKey); ok {
			return counts, nil
		}
	}
	upload := table.NewUpload()
	defer upload.Abort()
	l := loader{Options: o, cube: table.Cube(), encode: table.Encode, add: upload.Add}
	if err := l.read(ctx, body, declared); err != nil {
		return coord.Counts{}, err
	}
	counts, err := upload.Commit(ctx, o.IdempotencyKey)
	if err == nil && o.Warn != nil {
		for _, warning := range l.warnings {
			o.Warn(warning)
		}
	}
	return counts, err
}

// loader turns one body into chunks.
type loader struct {
	Options
	cube   *model.Cube
	encode func(context.Context, *vector.Batch, []segments.Reject) (*segments.Chunk, error)
	add    func(context.Context, *segments.Chunk) error

	warnings []string
}

func (l *loader) read(ctx context.Context, body io.Reader, declared kind) error {
	if err := l.Limits.body().check(l.Size); err != nil {
		return err
	}
	content, err := decompress(body, l.Limits)
	if err != nil {
		return err
	}
	switch k, err := content.kind(declared); {
	case err != nil:
		return err
	case k == parquetKind || k == arrowKind:
		return l.openColumnar(content, k, func(file columnar.File) error { return l.readColumnar(ctx, file) })
	default:
		return l.readText(ctx, content, k)
	}
}

// chunk encodes decoded rows. unit is what a reject's offset counts.
func (l *loader) chunk(ctx context.Context, rows *vector.Batch, rejects []segments.Reject, unit string) (*segments.Chunk, error) {
	if len(rejects) > 0 && !l.SkipBad {
		return nil, fault.New(fault.BadData, "%s %d: %s", unit, rejects[0].Offset, rejects[0].Reason).
			WithHint("Nothing was loaded. To load the good records and list the bad ones in system.rejects, " +
				"use --skip-bad, or skip_bad=true over HTTP.")
	}
	return l.encode(ctx, rows, rejects)
}

// checkColumns fails or warns for the columns that the file does not have.
func (l *loader) checkColumns(presence *format.Presence) error {
	warnings, err := presence.Check()
	l.warnings = append(l.warnings, warnings...)
	return err
}
