package columnar

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"

	"livecube/ingest/format"
	"livecube/internal/fault"
)

// ArrowFileMagic starts and ends an Arrow file.
const ArrowFileMagic = "ARROW1"

// ArrowFile is an Arrow IPC file, also known as Feather. It should hold a whole
// stream, but as Polars writes it only its footer tells how to read it.
type ArrowFile struct {
	reader *ipc.FileReader
	budget budget
}

// OpenArrowFile reads the footer and the dictionaries.
func OpenArrowFile(source *io.SectionReader) (*ArrowFile, error) {
	f := new(ArrowFile)
	return f, Guarded(arrowFormat, func() (err error) {
		if err := checkArrowFile(source); err != nil {
			return err
		}
		f.reader, err = ipc.NewFileReader(source, ipc.WithAllocator(&f.budget), ipc.WithBodySizeLimit(format.MaxBatchBytes))
		return err
	})
}

// Format implements File.
func (*ArrowFile) Format() string { return arrowFormat }

// Schema returns the schema of every batch.
func (f *ArrowFile) Schema() *arrow.Schema { return f.reader.Schema() }

// Batches implements File.
func (f *ArrowFile) Batches([][]int) Batches {
	read := 0
	return batchesOf(arrowFormat, func() (arrow.RecordBatch, error) {
		if f.budget.used = 0; read == f.reader.NumRecords() {
			return nil, nil
		}
		batch, err := f.reader.RecordBatchAt(read)
		if read++; err != nil {
			return nil, err
		}
		return batch, validate(batch)
	})
}

// The layout of a footer, from Arrow's File.fbs.
const (
	footerArrowSchema, footerDictionaries, footerBatches, footerMetadata = 1, 2, 3, 4
	blockBytes                                                           = 24
	// mostPadding may come between the last batch and the footer. Two files that
	// were joined have more.
	mostPadding = 128
)

// checkArrowFile checks the footer, and the header of every message that it lists.
func checkArrowFile(source *io.SectionReader) error {
	text, start, err := readFooter(source, ArrowFileMagic)
	if err != nil {
		return err
	}
	var c headerCheck
	footer := table{flatbuffers.Table{Bytes: text}}.at(0)
	c.metadata(footer, footerMetadata)
	c.schema(footer.child(footerArrowSchema))
	var end, listed int64
	for _, field := range []int{footerDictionaries, footerBatches} {
		first, blocks := footer.vector(field, blockBytes)
		for i := range flatbuffers.UOffsetT(blocks) {
			block := first + i*blockBytes
			offset, size, body := footer.GetInt64(block), int64(footer.GetUint32(block+8)), footer.GetInt64(block+16)
			if listed += size; size > maxMetadataBytes || listed > start {
				return errors.New("the footer lists more than the file holds")
			}
			if body > format.MaxBatchBytes {
				return batchTooLarge()
			}
			header := make([]byte, size)
			if _, err := source.ReadAt(header, offset); err != nil {
				return err
			}
			if !bytes.HasPrefix(header, []byte(ArrowStreamMagic)) {
				return errNoMarker
			}
			if _, err := checkMessage(header[8:]); err != nil {
				return err
			}
			end = max(end, offset+size+body)
		}
	}
	if end > 0 && start-end > mostPadding {
		return errors.New("the footer does not list all that the file holds")
	}
	return nil
}

// readFooter returns the footer of a file that ends with its length and a magic,
// as those of Arrow and Parquet do, and where it starts.
func readFooter(file *io.SectionReader, magic string) (footer []byte, start int64, err error) {
	tail := make([]byte, 4+len(magic))
	end := file.Size() - int64(len(tail))
	if _, err := file.ReadAt(tail, max(end, 0)); err != nil && !errors.Is(err, io.EOF) {
		return nil, 0, err
	}
	size := int64(binary.LittleEndian.Uint32(tail))
	switch {
	case string(tail[4:]) == "PARE":
		return nil, 0, fault.New(fault.NotSupported, "encrypted Parquet files are not supported")
	case string(tail[4:]) != magic || size > end:
		return nil, 0, errors.New("it does not end with a footer")
	case size > maxMetadataBytes:
		return nil, 0, pastLimit("the footer is larger than the limit of %d MiB", maxMetadataBytes>>20)
	}
	footer = make([]byte, size)
	_, err = file.ReadAt(footer, end-size)
	return footer, end - size, err
}
