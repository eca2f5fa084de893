package history

import (
	"context"
	"path"

	"livecube/coord"
	"livecube/cubing/vector"
	"livecube/internal/parallel"
	"livecube/segments/parquetfile"
)

// Change writes objects that one catalog command then commits together. It
// serves one goroutine, and must end with Commit or Abandon.
type Change struct {
	store      *Store
	registered []string
}

// NewChange begins a change.
func (s *Store) NewChange() *Change { return &Change{store: s} }

// Content is what goes into one file.
type Content struct {
	// Path is the object's name under the cluster's, less its unique ending.
	Path string
	// File has what the catalog is to say of the content; Write adds the rest.
	File     coord.File
	Metadata map[string]string
	// Columns is called when the file's turn comes, so that few are unpacked at once.
	Columns func(ctx context.Context, object string) ([]parquetfile.Field, []*vector.Vector, error)
}

// Write registers files and then uploads them.
func (c *Change) Write(ctx context.Context, contents ...Content) ([]coord.File, error) {
	names := make([]string, len(contents))
	for i, content := range contents {
		names[i] = path.Join(c.store.Catalog.Catalog().Cluster, content.Path+"-"+coord.NewID()+".parquet")
	}
	c.registered = append(c.registered, names...)
	if err := c.store.Catalog.Apply(coord.Command{Register: &coord.Objects{Names: names}}); err != nil {
		return nil, err
	}
	files := make([]coord.File, len(contents))
	return files, parallel.Each(ctx, len(contents), ioWorkers(), func(_, i int) error {
		fields, columns, err := contents[i].Columns(ctx, names[i])
		if err != nil {
			return err
		}
		data, checksum, err := parquetfile.Encode(fields, columns, contents[i].Metadata)
		if err != nil {
			return err
		}
		files[i] = contents[i].File
		files[i].Object, files[i].Bytes, files[i].Checksum = names[i], int64(len(data)), checksum
		return c.store.Objects.Put(ctx, names[i], data)
	})
}

// Commit applies the command that takes the files into the catalog.
func (c *Change) Commit(command coord.Command) error {
	err := c.store.Catalog.Apply(command)
	if err == nil {
		c.registered = nil
	}
	return err
}

// Abandon retires the files, unless they were committed. The catalog decides,
// since a commit that returned an error may have happened. If it cannot be
// told, RetireStrays or the node's next start retires them.
func (c *Change) Abandon() {
	_ = c.store.abandon(c.registered)
	c.registered = nil
}
