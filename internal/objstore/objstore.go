// Package objstore keeps immutable, named objects: the files of history.
package objstore

import (
	"context"
	"io"
)

// Store is a place for objects, safe for concurrent use. A name is a relative
// path with slashes, of which no part starts with a dot. Failures are fault.IO,
// and also match fs.ErrNotExist where the object is missing.
type Store interface {
	// Put stores data under name, all or nothing. It is durable on return.
	Put(ctx context.Context, name string, data []byte) error
	// Open returns the named object, which the caller closes.
	Open(ctx context.Context, name string) (Object, error)
	// Delete removes the named object. A missing one is no error.
	Delete(ctx context.Context, name string) error
}

// Object is an open object, safe for concurrent reads.
type Object interface {
	io.ReaderAt
	io.Closer
	Size() int64
}
