package system

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"unicode/utf8"

	"livecube/cubing/vector"
	"livecube/segments"
	"livecube/segments/layout"
)

// The columns are those of layout.RejectFields, in order, and then the payload
// again in a form that loses nothing.
var rejectsTable = table{
	columns: []column{
		{"topic", vector.Text}, {"partition", vector.Int4}, {"record_offset", vector.Int8}, {"reason", vector.Text},
		{"payload", vector.Text}, {"rejected_at", vector.Timestamptz}, {"payload_base64", vector.Text},
	},
	read: readRejects,
}

func readRejects(ctx context.Context, view *segments.View, wanted []bool, emit func(*vector.Batch) error) error {
	for _, stored := range view.Rejects() {
		batch := &vector.Batch{Len: stored.Rows, Cols: make([]*vector.Vector, len(wanted))}
		for i, id := range append(slices.Clip(layout.RejectFields), layout.RejectPayload) {
			if !wanted[i] {
				continue
			}
			packed, err := stored.Columns.Column(ctx, id)
			if err != nil {
				return err
			}
			if batch.Cols[i] = packed.Unpack(); i == len(layout.RejectFields) {
				batch.Cols[i] = asBase64(batch.Cols[i].Flatten(nil))
			} else if id == layout.RejectPayload {
				batch.Cols[i] = asText(batch.Cols[i].Flatten(nil))
			}
		}
		if err := emit(batch); err != nil {
			return err
		}
	}
	return nil
}

func asBase64(payloads *vector.Vector) *vector.Vector {
	texts := vector.New(vector.Text.Type(), payloads.Len)
	for i := range payloads.Len {
		texts.Bytes = base64.StdEncoding.AppendEncode(texts.Bytes, payloads.Text(i))
		texts.EndText()
	}
	return texts
}

// asText spells the bytes that text cannot hold as \xNN.
func asText(payloads *vector.Vector) *vector.Vector {
	texts := vector.New(vector.Text.Type(), payloads.Len)
	for i := range payloads.Len {
		for rest := payloads.Text(i); len(rest) > 0; {
			r, size := utf8.DecodeRune(rest)
			if r == 0 || r == utf8.RuneError && size == 1 {
				texts.Bytes = fmt.Appendf(texts.Bytes, `\x%02x`, rest[0])
			} else {
				texts.Bytes = append(texts.Bytes, rest[:size]...)
			}
			rest = rest[size:]
		}
		texts.EndText()
	}
	return texts
}
