package upload

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"livecube/cubing/vector"
	"livecube/ingest"
	"livecube/ingest/columnar"
	"livecube/ingest/format"
	"livecube/internal/fault"
	"livecube/segments"
)

// openColumnar passes a Parquet or Arrow body to read.
func (l *loader) openColumnar(c content, k kind, read func(columnar.File) error) error {
	use := func(file columnar.File, err error) error {
		if err != nil {
			return err
		}
		return read(file)
	}
	switch {
	case k == parquetKind:
		return l.spool(c, func(source *io.SectionReader) error {
			return use(columnar.OpenParquet(source, ingest.TaskRecords, ingest.TaskBytes()))
		})
	case c.startsWith(columnar.ArrowFileMagic):
		return l.spool(c, func(source *io.SectionReader) error { return use(columnar.OpenArrowFile(source)) })
	}
	stream, err := columnar.OpenArrowStream(c.Reader)
	if err = use(stream, err); err == nil && !stream.Closed() {
		l.warnings = append(l.warnings, "the Arrow stream has no end mark, so it may have been cut short between two batches")
	}
	return err
}

func (l *loader) readColumnar(ctx context.Context, file columnar.File) error {
	layout, err := format.NewColumnarLayout(l.cube, file.Schema())
	if err != nil {
		return err
	}
	if err := l.checkColumns(layout.Presence()); err != nil {
		return err
	}
	return l.readBatches(ctx, file.Format(), file.Batches(layout.Used()))
}

// spool keeps a body on disk during read, for a format that is read from its end.
func (l *loader) spool(c content, read func(*io.SectionReader) error) error {
	if err := l.Limits.spool().check(l.Size); err != nil {
		return err
	}
	file, err := newSpool(l.SpoolDir)
	if err != nil {
		return cannotSpool(err)
	}
	defer os.Remove(file.Name())
	defer file.Close()
	size, err := io.Copy(file, &limited{r: c, limit: l.Limits.spool()})
	if _, explained := errors.AsType[*fault.Error](err); explained {
		return err
	} else if err != nil {
		return cannotSpool(err)
	}
	return read(io.NewSectionReader(file, 0, size))
}

func newSpool(dir string) (*os.File, error) {
	dir = cmp.Or(dir, os.TempDir())
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return os.CreateTemp(dir, "upload-*")
}

func cannotSpool(err error) error {
	return fault.New(fault.IO, "cannot keep the file on disk while it is read: %w", err).WithHint("Nothing was loaded.")
}

// slice is a task of the pipeline: some rows of a batch.
type slice struct {
	batch  arrow.RecordBatch // nil once the chunk is made
	lo, hi int
	first  int64 // the number of row lo in the file, from 1

	chunk *segments.Chunk
	bytes int // of the decoded rows
}

// readBatches decodes batches of one schema on all cores.
func (l *loader) readBatches(ctx context.Context, formatName string, batches columnar.Batches) error {
	var decoders sync.Pool
	var decoded int64
	return ingest.Pipeline[*slice]{
		Produce: func(_ context.Context, submit func(*slice) error) error { return cutBatches(batches, submit) },
		Work:    func(ctx context.Context, s *slice) error { return l.encodeSlice(ctx, formatName, s, &decoders) },
		Finish: func(ctx context.Context, s *slice) error {
			decoded += int64(s.bytes)
			if err := l.Limits.decompressed().check(decoded); err != nil {
				return err
			}
			return l.add(ctx, s.chunk)
		},
	}.Run(ctx)
}

func cutBatches(batches columnar.Batches, submit func(*slice) error) error {
	first := int64(1)
	for batch, err := range batches {
		if err != nil {
			return err
		}
		for lo, rows := 0, int(batch.NumRows()); lo < rows; lo += ingest.TaskRecords {
			if err := submit(&slice{batch: batch, lo: lo, hi: min(rows, lo+ingest.TaskRecords), first: first + int64(lo)}); err != nil {
				return err
			}
		}
		first += batch.NumRows()
	}
	return nil
}

func (l *loader) encodeSlice(ctx context.Context, formatName string, s *slice, idle *sync.Pool) error {
	decoder, ok := idle.Get().(*format.ColumnarDecoder)
	if !ok {
		// A batch may have fewer fields than its file, and so other positions.
		layout, err := format.NewColumnarLayout(l.cube, s.batch.Schema())
		if err != nil {
			return err
		}
		if decoder, err = layout.NewDecoder(); err != nil {
			return err
		}
	}
	var rows *vector.Batch
	var refused []format.Reject
	err := columnar.Guarded(formatName, func() (err error) {
		rows, refused, err = decoder.Decode(s.batch, s.lo, s.hi, s.first)
		return err
	})
	if err != nil {
		return err
	}
	defer idle.Put(decoder)
	rejects := make([]segments.Reject, len(refused))
	for i, r := range refused {
		rejects[i] = segments.Reject{Partition: segments.NoPartition, Offset: r.Offset, Reason: r.Reason, Payload: r.Value}
		s.bytes += len(r.Value) + len(r.Reason)
	}
	for _, column := range rows.Cols {
		s.bytes += len(column.Bytes) + 4*column.Len
	}
	s.batch = nil
	s.chunk, err = l.chunk(ctx, rows, rejects, "row")
	return err
}
