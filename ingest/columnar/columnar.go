// Package columnar reads Parquet and Arrow files from any writer as Arrow batches.
//
// The Arrow library does the decoding, but believes the counts that a file
// states, and Go cannot recover from a huge allocation or an endless recursion.
// So this package checks those counts before the library sees them.
package columnar

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"livecube/ingest/format"
	"livecube/internal/fault"
)

const (
	// maxMetadataBytes bounds a Parquet footer or an Arrow header. It has room
	// for a thousand row groups of five hundred columns.
	maxMetadataBytes = 64 << 20
	// maxFields bounds the fields of a schema, nested ones included.
	maxFields = format.MaxFields
	// maxDepth bounds their nesting, as the Arrow library does for arrays.
	maxDepth = 64
)

// File is a file whose schema has been read.
type File interface {
	// Format names the format for messages.
	Format() string
	Schema() *arrow.Schema
	// Batches reads the rows, once. They have at least the given fields, each named
	// by its position in the schema and then in each struct on the way to it.
	Batches(fields [][]int) Batches
}

const arrowFormat, parquetFormat = "Arrow", "Parquet"

// Batches yields the batches of a file, which stay valid. An error ends them.
type Batches = iter.Seq2[arrow.RecordBatch, error]

// Guarded runs code that reads a file of the named format. Any failure that is
// not already explained, a panic included, is blamed on the file.
func Guarded(formatName string, read func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			if err, _ = cause.(error); err == nil {
				err = fmt.Errorf("%v", cause)
			}
		}
		if failure, explained := errors.AsType[*fault.Error](err); explained {
			err = failure
		} else if err != nil {
			err = fault.New(fault.BadData, "the %s data is cut short or damaged: %.300s", formatName, err).WithHint("Nothing was loaded.")
		}
	}()
	return read()
}

func pastLimit(what string, args ...any) *fault.Error {
	return fault.New(fault.LimitExceeded, what, args...).WithHint("Nothing was loaded.")
}

func batchTooLarge() error {
	return pastLimit("a batch of rows needs more memory than the limit of %d MiB", format.MaxBatchBytes>>20).
		WithHint("Nothing was loaded. Write the file in smaller batches or row groups.")
}

func schemaTooLarge() error {
	return pastLimit("the schema passes the limit of %d fields, or of %d levels", maxFields, maxDepth)
}

// budget is an allocator that refuses more than one batch may take. The garbage
// collector frees what it gives.
type budget struct{ used int }

var _ memory.Allocator = (*budget)(nil)

func (b *budget) take(size int) {
	if size < 0 || size > format.MaxBatchBytes-b.used {
		panic(batchTooLarge()) // an allocator has no other way to fail
	}
	b.used += size
}

func (b *budget) Allocate(size int) []byte {
	b.take(size)
	return make([]byte, size)
}

func (b *budget) Reallocate(size int, old []byte) []byte {
	if size <= cap(old) {
		return old[:size]
	}
	b.used -= min(b.used, len(old))
	grown := b.Allocate(size)
	copy(grown, old)
	return grown
}

func (b *budget) Free([]byte) {}

// nextBatch returns a reader's next batch, or nil at its end.
func nextBatch(reader array.RecordReader, b *budget) (arrow.RecordBatch, error) {
	if b.used = 0; !reader.Next() {
		return nil, reader.Err()
	}
	batch := reader.RecordBatch()
	batch.Retain()
	return batch, validate(batch)
}

// validate checks the lengths of a batch's arrays and buffers. Their contents are
// checked as they are read.
func validate(batch arrow.RecordBatch) error {
	for i, column := range batch.Columns() {
		if int64(column.Len()) != batch.NumRows() {
			return fmt.Errorf("%q has %d values for %d rows", batch.ColumnName(i), column.Len(), batch.NumRows())
		}
		if hasNullType(column.DataType()) {
			continue // the library finds fault with such arrays as it has read itself
		}
		if err := array.Validate(column); err != nil {
			return fmt.Errorf("%q: %w", batch.ColumnName(i), err)
		}
	}
	return nil
}

func hasNullType(t arrow.DataType) bool {
	switch t := t.(type) {
	case *arrow.DictionaryType:
		return hasNullType(t.ValueType)
	case arrow.NestedType:
		return slices.ContainsFunc(t.Fields(), func(f arrow.Field) bool { return hasNullType(f.Type) })
	}
	return t.ID() == arrow.NULL
}

// batchesOf yields what next returns, until that is nil.
func batchesOf(formatName string, next func() (arrow.RecordBatch, error)) Batches {
	return func(yield func(arrow.RecordBatch, error) bool) {
		for {
			var batch arrow.RecordBatch
			err := Guarded(formatName, func() (err error) {
				batch, err = next()
				return err
			})
			if batch == nil && err == nil || !yield(batch, err) || err != nil {
				return
			}
		}
	}
}
