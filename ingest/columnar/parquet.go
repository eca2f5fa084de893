package columnar

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// ParquetMagic starts and ends a Parquet file.
const ParquetMagic = "PAR1"

// Parquet is a Parquet file.
type Parquet struct {
	source *io.SectionReader
	reader *pqarrow.FileReader
	schema *arrow.Schema
	budget budget

	batchRows, batchBytes int64
}

// OpenParquet reads the footer. A batch will have at most batchRows rows, and fewer
// if they would hold much more than batchBytes.
func OpenParquet(source *io.SectionReader, batchRows, batchBytes int) (*Parquet, error) {
	p := &Parquet{source: source, batchRows: int64(batchRows), batchBytes: int64(batchBytes)}
	return p, Guarded(parquetFormat, func() error {
		if err := checkFooter(source); err != nil {
			return err
		}
		properties := parquet.NewReaderProperties(&p.budget)
		properties.BufferedStreamEnabled = true // or a whole column chunk is read at once
		properties.MaxCompressedPageSize, properties.MaxUncompressedPageSize = maxPageBytes, maxPageBytes
		f, err := file.NewParquetReader(source, file.WithReadProps(properties))
		if err != nil {
			return err
		}
		// This may hold an Arrow schema, which is not checked. Parquet's own types say enough.
		f.MetaData().FileMetaData.KeyValueMetadata = nil
		if p.reader, err = pqarrow.NewFileReader(f, pqarrow.ArrowReadProperties{}, &p.budget); err != nil {
			return err
		}
		p.schema, err = p.reader.Schema()
		return err
	})
}

// Format implements File.
func (*Parquet) Format() string { return parquetFormat }

// Schema returns the whole file's schema.
func (p *Parquet) Schema() *arrow.Schema { return p.schema }

// Batches implements File. It reads only the given fields.
func (p *Parquet) Batches(fields [][]int) Batches {
	c := cursor{Parquet: p}
	for _, way := range fields {
		field := p.reader.Manifest.Fields[way[0]]
		for _, i := range way[1:] {
			field = field.Children[i]
		}
		c.leaves = appendLeaves(c.leaves, field)
	}
	slices.Sort(c.leaves)
	c.leaves = slices.Compact(c.leaves)
	return batchesOf(parquetFormat, c.next)
}

func appendLeaves(leaves []int, field pqarrow.SchemaField) []int {
	if field.IsLeaf() {
		return append(leaves, field.ColIndex)
	}
	for _, child := range field.Children {
		leaves = appendLeaves(leaves, child)
	}
	return leaves
}

// cursor reads a file a row group at a time, so that a damaged one cannot shift
// the rows of the next.
type cursor struct {
	*Parquet
	leaves []int

	opened  int // row groups
	records array.RecordReader
	// left is how many rows the open row group still owes, and total how many all have.
	left, total int64
	page        []byte
}

func (c *cursor) next() (arrow.RecordBatch, error) {
	f := c.reader.ParquetReader()
	for {
		if c.records != nil {
			batch, err := nextBatch(c.records, &c.budget)
			if err != nil && !errors.Is(err, io.EOF) {
				return nil, err
			}
			if batch != nil {
				if c.left -= batch.NumRows(); c.left >= 0 {
					return batch, nil
				}
			}
			if c.left != 0 {
				return nil, fmt.Errorf("row group %d does not have the number of rows that it states", c.opened)
			}
			c.records.Release()
			c.records = nil
		}
		if c.opened == f.NumRowGroups() {
			if c.total != f.NumRows() {
				return nil, fmt.Errorf("the footer states %d rows, and the row groups have %d", f.NumRows(), c.total)
			}
			return nil, nil
		}
		if err := c.open(); err != nil {
			return nil, err
		}
	}
}

// open checks the next row group and starts to read it.
func (c *cursor) open() error {
	group := c.reader.ParquetReader().MetaData().RowGroup(c.opened)
	c.opened++
	c.left, c.total = group.NumRows(), c.total+group.NumRows()
	if c.left <= 0 {
		return nil
	}
	var bytes int64
	var properties pqarrow.ArrowReadProperties
	for _, leaf := range c.leaves {
		chunk, err := group.ColumnChunk(leaf)
		if err != nil {
			return err
		}
		found, err := c.checkPages(chunk, group.Schema.Column(leaf))
		if err != nil {
			return fmt.Errorf("row group %d, column %s: %w", c.opened, chunk.PathInSchema(), err)
		}
		bytes += found.bytes
		properties.SetReadDict(leaf, found.keepCoded)
	}
	c.budget.used = 0
	properties.BatchSize = max(1, min(c.batchRows, c.batchBytes/(bytes/c.left+1)))
	reader, err := pqarrow.NewFileReader(c.reader.ParquetReader(), properties, &c.budget)
	if err != nil {
		return err
	}
	c.records, err = reader.GetRecordReader(context.Background(), c.leaves, []int{c.opened - 1})
	return err
}
