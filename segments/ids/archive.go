package ids

import (
	"context"
	"fmt"
	"strings"

	"livecube/coord"
	"livecube/cubing/vector"
	"livecube/segments/history"
	"livecube/segments/parquetfile"
)

// maxPartBytes stops a part from taking in more, since writing it needs several
// times its size in memory.
const maxPartBytes = 16 << 20

var codeField = parquetfile.Field{ID: 1, Name: "code", Type: vector.Int8.Type()}

func (d *Dictionary) valueField() parquetfile.Field {
	return parquetfile.Field{ID: 2, Name: "value", Type: d.typ}
}

// Archive moves the values that are only in the catalog to the object store, if
// they take at least minBytes there, so that Raft's snapshots stay small. The
// new part takes in the earlier ones that are no more than twice its size.
func (d *Dictionary) Archive(ctx context.Context, minBytes int) error {
	d.archiving.Lock()
	defer d.archiving.Unlock()
	entry, err := d.entry()
	if err != nil {
		return err
	}
	// A batch that a failed proposal left is not in memory yet, and waits.
	values, from, to, bytes := d.values.Load(), entry.Archived(), 0, 0
	for _, batch := range entry.Tail {
		if batch.From+batch.Count <= values.Len {
			to, bytes = batch.From+batch.Count, bytes+len(batch.Values)
		}
	}
	if bytes == 0 || bytes < minBytes {
		return nil
	}
	for i := len(entry.Parts) - 1; i >= 0 && entry.Parts[i].Rows < 2*(to-from); i-- {
		if values.FlatSize(from-entry.Parts[i].Rows, to) > maxPartBytes {
			break
		}
		from -= entry.Parts[i].Rows
	}

	change := d.store.NewChange()
	defer change.Abandon()
	files, err := change.Write(ctx, history.Content{
		Path:     fmt.Sprintf("ids/%s-%d/%010d", history.SafeName(strings.Split(d.name, ".")...), d.id, from),
		File:     coord.File{Rows: to - from},
		Metadata: map[string]string{"livecube.dictionary": d.name},
		Columns: func(context.Context, string) ([]parquetfile.Field, []*vector.Vector, error) {
			codes, part := vector.New(codeField.Type, to-from), values.Slice(from, to)
			for code := from; code < to; code++ {
				codes.AppendInt(int64(code))
			}
			part.Nulls = nil
			return []parquetfile.Field{codeField, d.valueField()}, []*vector.Vector{codes, part}, nil
		},
	})
	if err != nil {
		return err
	}
	return change.Commit(coord.Command{ArchiveIDs: &coord.ArchiveIDs{Name: d.name, ID: d.id, From: from, Part: files[0]}})
}
