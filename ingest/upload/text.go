package upload

import (
	"bytes"
	"context"
	"slices"

	"livecube/cubing/vector"
	"livecube/ingest"
	"livecube/ingest/format"
	"livecube/internal/fault"
	"livecube/segments"
)

// sampleBytes is how much of a file is searched for a header and for decimal marks.
const sampleBytes = 1 << 20

// openText returns a text in UTF-8, and a block that has its start.
func (l *loader) openText(ctx context.Context, c content) (*feed, *block, error) {
	decoded, err := c.inUTF8(l.Encoding)
	if err != nil {
		return nil, nil, err
	}
	text, b := &feed{r: decoded, patient: l.SkipBad}, newBlock(nil, firstBlockBytes)
	if err := text.fill(ctx, b, firstBlockBytes); err != nil {
		return nil, nil, err
	}
	if len(b.text) >= 4 && (b.text[0] == 0 && b.text[2] == 0 || b.text[1] == 0 && b.text[3] == 0) {
		return nil, nil, fault.New(fault.InvalidEncoding, "the upload is not UTF-8, and may be UTF-16").
			WithHint("Name its encoding, as in --encoding utf-16le.")
	}
	return text, b, nil
}

// isJSON reports whether a text is declared as JSON, or else starts like it.
func (k kind) isJSON(text []byte) bool {
	start := bytes.TrimLeft(bytes.TrimPrefix(text, bom), space)
	return k == jsonKind || k == unknownKind && len(start) > 0 && (start[0] == '{' || start[0] == '[')
}

// readText loads JSON or CSV.
func (l *loader) readText(ctx context.Context, c content, k kind) error {
	text, b, err := l.openText(ctx, c)
	if err != nil {
		return err
	}
	if k.isJSON(b.text) {
		return l.readJSON(ctx, b, text)
	}
	for waited := text.paused(); ; waited = false {
		if !waited && !text.ended {
			b = newBlock(b.text, sampleBytes)
			if err := text.fill(ctx, b, sampleBytes); err != nil {
				return err
			}
		}
		switch rows, err := l.layOut(b.text, text.ended); {
		case err != nil:
			return err
		case rows != nil:
			return l.readCSV(ctx, b, text, rows)
		case k == unknownKind || text.ended && len(bytes.Trim(b.text, space+string(bom))) == 0:
			return l.readJSON(ctx, b, text)
		case !text.paused():
			return l.noHeader(b.text)
		}
	}
}

func (l *loader) readJSON(ctx context.Context, first *block, text *feed) error {
	presence := format.NewPresence(l.cube)
	looksLikeCSV := !slices.Contains(first.text, '{') && bytes.ContainsAny(first.text, delimiters)
	records, err := l.readRecords(ctx, first, text, &splitter{line: 1}, presence.JSONDecoder)
	if err == nil && records > 0 {
		err = l.checkColumns(presence)
	}
	if looksLikeCSV && fault.Is(err, fault.BadData) {
		return fault.From(err).WithHint("Nothing was loaded. The file was read as JSON; if it is CSV, use --format csv, or the type text/csv.")
	}
	return err
}

func (l *loader) readCSV(ctx context.Context, first *block, text *feed, rows *rowCutter) error {
	if err := l.checkColumns(rows.layout.Presence()); err != nil && !rows.byOrder {
		return rows.atHeader(err)
	}
	_, err := l.readRecords(ctx, first, text, rows, rows.layout.NewDecoder)
	l.warnings = append(l.warnings, rows.warnings(l.cube)...)
	return err
}

// readRecords decodes the records of a text on all cores, and counts them.
func (l *loader) readRecords(ctx context.Context, first *block, text *feed, split cutter,
	newDecoder func() (format.Decoder, error),
) (records int, err error) {
	decoders := ingest.DecodersOf(newDecoder)
	err = ingest.Pipeline[*block]{
		Produce: func(ctx context.Context, submit func(*block) error) error {
			return readBlocks(ctx, first, text, split, func(b *block) error {
				records += len(b.records)
				return submit(b)
			})
		},
		Work: func(ctx context.Context, b *block) error {
			defer b.release()
			return decoders.Decode(ctx, b.records, func(rows *vector.Batch, rejects []segments.Reject) (err error) {
				b.chunk, err = l.chunk(ctx, rows, rejects, "line")
				return err
			})
		},
		Finish: func(ctx context.Context, b *block) error { return l.add(ctx, b.chunk) },
	}.Run(ctx)
	return records, err
}
