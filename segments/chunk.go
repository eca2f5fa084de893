package segments

import (
	"context"
	"time"

	"livecube/coord"
	"livecube/cubing/cuboid"
	"livecube/cubing/dict"
	"livecube/cubing/vector"
	"livecube/segments/layout"
)

// Chunk is a batch of records, ready for a table's head or an upload.
type Chunk struct {
	rows, rejects *cuboid.Table // nil where there are none
}

// Reject is a record that gave no row.
type Reject struct {
	Topic     string // empty for an upload
	Partition int32
	// Offset is the line number in an upload.
	Offset  int64
	Reason  string
	Payload []byte
}

// NoPartition is the Partition of a Reject from an upload.
const NoPartition = -1

// Encode copies rows, which has a flat vector for each of the cube's columns,
// and rejects into a chunk. New ids wait for a commit of the catalog. It is safe
// for concurrent use.
func (t *Table) Encode(_ context.Context, rows *vector.Batch, rejects []Reject) (*Chunk, error) {
	chunk := &Chunk{rejects: rejectTable(rejects)}
	if rows.Len == 0 {
		return chunk, nil
	}
	coded := &vector.Batch{Len: rows.Len, Cols: make([]*vector.Vector, len(t.dictionaries))}
	for i, column := range t.Cube().Columns {
		if t.dictionaries[i] == nil {
			coded.Cols[i] = dict.Concat(column.Type, rows.Cols[i])
			continue
		}
		var err error
		if coded.Cols[i], err = t.dictionaries[i].Encode(rows.Cols[i]); err != nil {
			return nil, err
		}
	}
	t.store.fitCache()
	chunk.rows = cuboid.NewDetail(t.Cube(), coded)
	return chunk, nil
}

func rejectTable(rejects []Reject) *cuboid.Table {
	if len(rejects) == 0 {
		return nil
	}
	n, now := len(rejects), time.Now().UnixMicro()
	partitions, offsets, times := vector.New(vector.Int4.Type(), n), vector.New(vector.Int8.Type(), n), vector.New(vector.Timestamptz.Type(), n)
	topics, reasons, payloads := vector.New(vector.Text.Type(), n), vector.New(vector.Text.Type(), n), vector.New(vector.Text.Type(), n)
	for _, reject := range rejects {
		if reject.Partition == NoPartition {
			topics.AppendNull()
			partitions.AppendNull()
		} else {
			topics.AppendString(reject.Topic)
			partitions.AppendInt(int64(reject.Partition))
		}
		offsets.AppendInt(reject.Offset)
		reasons.AppendString(reject.Reason)
		payloads.AppendText(reject.Payload)
		times.AppendInt(now)
	}
	return cuboid.Hold(nil, n, cuboid.Span{First: now, Last: now}, cuboid.Held{
		layout.RejectTopic:     vector.Pack(topics),
		layout.RejectPartition: vector.Pack(partitions),
		layout.RejectOffset:    vector.Pack(offsets),
		layout.RejectReason:    vector.Pack(reasons),
		layout.RejectPayload:   vector.Pack(payloads),
		layout.RejectTime:      vector.Pack(times),
	})
}

// joinRejects makes one table of rejects out of any number; of none, nil.
func (t *Table) joinRejects(ctx context.Context, tables []*cuboid.Table) (*cuboid.Table, error) {
	if len(tables) == 0 {
		return nil, nil
	}
	held, rows, times := cuboid.Held{}, 0, tables[0].Times
	for _, table := range tables {
		times = times.Join(table.Times)
	}
	for _, id := range layout.RejectFields {
		joined := vector.New(t.schema.Field(id).Type, 0)
		for _, table := range tables {
			column, err := table.Columns.Column(ctx, id)
			if err != nil {
				return nil, err
			}
			joined.AppendAll(column.Unpack())
		}
		held[id], rows = vector.Pack(joined), joined.Len
	}
	return cuboid.Hold(nil, rows, times, held), nil
}

// contents is the detail, rejects and offsets of some chunks or pieces.
type contents struct {
	detail, rejects []*cuboid.Table
	ranges          []coord.Range
	rows            int
	memory          int64
}

func (c *contents) addChunk(chunk *Chunk) {
	if chunk.rows != nil {
		c.detail, c.rows, c.memory = append(c.detail, chunk.rows), c.rows+chunk.rows.Rows, c.memory+chunk.rows.Memory
	}
	if chunk.rejects != nil {
		c.rejects, c.memory = append(c.rejects, chunk.rejects), c.memory+chunk.rejects.Memory
	}
}

func (c *contents) addPiece(piece *layout.Piece) {
	for _, table := range piece.Detail {
		c.addChunk(&Chunk{rows: table})
	}
	c.addChunk(&Chunk{rejects: piece.Rejects})
	c.ranges = append(c.ranges, piece.Ranges...)
}
