package history

import (
	"context"
	"fmt"
	"hash/crc32"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"livecube/coord"
	"livecube/cubing/calendar"
	"livecube/cubing/cuboid"
	"livecube/cubing/model"
	"livecube/cubing/vector"
	"livecube/segments/layout"
	"livecube/segments/parquetfile"
)

// Folder is the part of the store that belongs to one cube.
type Folder struct {
	Store  *Store
	Schema *layout.Schema
	Ref    coord.TableRef
}

// Content returns the file for a block of detail or a cuboid.
func (f Folder) Content(table *cuboid.Table) Content {
	cube, folder := f.Schema.Cube, "detail"
	metadata := map[string]string{"livecube.table": cube.Name, "livecube.zone": cube.Zone.Name()}
	if shape := table.Shape; shape != nil {
		metadata["livecube.cuboid"] = cube.ShapeName(*shape)
		names := []string{strings.Split(cube.ShapeName(*shape), "(")[0]}
		for _, id := range shape.By {
			names = append(names, cube.Columns[cube.ColumnByID(id)].Name)
		}
		// Only some segments have a roll-up, so it is kept apart from cuboids, which all have.
		folder = "rollups/"
		if slices.ContainsFunc(cube.Cuboids, shape.Equal) {
			folder = "cuboids/"
		}
		folder += SafeName(names...)
	}
	return f.content(path.Join(folder, f.firstDay(table)), table, f.Schema.Fields(table.Shape), metadata)
}

// Rejects returns the file for a table of rejects.
func (f Folder) Rejects(table *cuboid.Table) Content {
	return f.content("rejects/rejects", table, layout.RejectFields, map[string]string{"livecube.table": f.Ref.Name})
}

func (f Folder) content(name string, table *cuboid.Table, ids []model.FieldID, metadata map[string]string) Content {
	columns := func(ctx context.Context, object string) ([]parquetfile.Field, []*vector.Vector, error) {
		fields, columns := make([]parquetfile.Field, len(ids)), make([]*vector.Vector, len(ids))
		for i, id := range ids {
			packed, err := table.Columns.Column(ctx, id)
			if err != nil {
				return nil, nil, err
			}
			fields[i], columns[i] = f.Schema.Field(id), packed.Unpack()
			if table.Shape == nil {
				fields[i].Bloom = fields[i].IDs != nil
			} else { // queries are about to turn from the old cuboids to these
				f.Store.Cache.Keep(object, id, packed)
			}
		}
		return fields, columns, nil
	}
	return Content{
		Path:     path.Join("tables", fmt.Sprintf("%s-%d", f.Ref.Name, f.Ref.ID), name),
		File:     coord.File{Rows: table.Rows, Memory: table.Memory, Times: table.Times, Shape: table.Shape},
		Metadata: metadata,
		Columns:  columns,
	}
}

// firstDay makes a folder's files list in time order.
func (f Folder) firstDay(table *cuboid.Table) string {
	cube, first := f.Schema.Cube, table.Times.First
	if cube.Time == model.NoTime {
		return "all"
	}
	switch cube.Columns[cube.Time].Type.Kind {
	case vector.Date:
		first *= calendar.Day
	case vector.Timestamptz:
		first = cube.Zone.ToWall(first)
	}
	return time.UnixMicro(first).UTC().Format(time.DateOnly)
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_]`)

// maxName leaves room for an ending within a file system's 255 bytes.
const maxName = 160

// SafeName joins names with dots into one that any store accepts. If that
// changes them, a hash of the originals keeps it distinct.
func SafeName(names ...string) string {
	safe := make([]string, len(names))
	for i, name := range names {
		safe[i] = unsafeInName.ReplaceAllString(name, "_")
	}
	joined := strings.Join(safe, ".")
	if len(joined) <= maxName && slices.Equal(safe, names) {
		return joined
	}
	return fmt.Sprintf("%.*s~%08x", maxName, joined, crc32.ChecksumIEEE([]byte(strings.Join(names, "\x00"))))
}
