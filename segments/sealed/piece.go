package sealed

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"livecube/coord"
	"livecube/cubing/cuboid"
	"livecube/cubing/model"
	"livecube/cubing/vector"
	"livecube/internal/disk"
	"livecube/segments/layout"
)

// cachePrefix keeps keys apart from the names of objects in the cache.
const cachePrefix = "sealed:"

// manifest describes a piece. A table's number in it is part of its columns' keys.
type manifest struct {
	Ranges []coord.Range `json:"ranges"`
	Born   time.Time     `json:"born"`
	Tables []tableEntry  `json:"tables"`
}

type tableEntry struct {
	Rejects bool         `json:"rejects,omitempty"`
	Shape   *model.Shape `json:"shape,omitempty"`
	Rows    int          `json:"rows"`
	Times   cuboid.Span  `json:"times,omitzero"`
	Bytes   int64        `json:"bytes"`
	Memory  int64        `json:"memory"`
}

func partKey(piece []byte, number int) []byte {
	return binary.BigEndian.AppendUint32(slices.Clip(piece), uint32(number))
}

func columnKey(part []byte, id model.FieldID) []byte {
	return binary.BigEndian.AppendUint32(slices.Clip(part), uint32(id))
}

// CheckRoom fails unless the disk has room for a piece in the log, in a table,
// and in the table that a compaction makes of that.
func (s *Store) CheckRoom(bytes int64) error {
	return disk.Require(s.fs, s.dir, 3*bytes+disk.SealReserve)
}

// Put writes a piece's rows, cuboids, rejects and offsets in one synced batch,
// and returns the piece as stored.
func (s *Store) Put(ctx context.Context, schema *layout.Schema, table, seq uint64, piece *layout.Piece) (*layout.Piece, error) {
	if err := s.CheckRoom(piece.Bytes()); err != nil {
		return nil, err
	}
	key := pieceKey(table, seq)
	batch := s.db.NewBatchWithSize(int(piece.Bytes()))
	defer func() { _ = batch.Close() }() // it fails only if closed twice
	m := manifest{Ranges: piece.Ranges, Born: piece.Born}
	var value []byte
	for number, t := range piece.Stored() {
		entry := tableEntry{Rejects: t == piece.Rejects, Shape: t.Shape, Rows: t.Rows, Times: t.Times, Memory: t.Memory}
		fields, part := schema.Fields(t.Shape), partKey(key, number)
		if entry.Rejects {
			fields = layout.RejectFields
		}
		for _, id := range fields {
			column, err := t.Columns.Column(ctx, id)
			if err == nil {
				value, err = column.AppendBinary(value[:0])
			}
			if err == nil {
				err = batch.Set(columnKey(part, id), value, nil)
			}
			if err != nil {
				return nil, err
			}
			entry.Bytes += int64(len(value))
			s.cache.Keep(cachePrefix+string(part), id, column)
		}
		m.Tables = append(m.Tables, entry)
	}
	value, err := json.Marshal(m)
	if err == nil {
		err = batch.Set(key, value, nil)
	}
	if err == nil {
		err = batch.Commit(pebble.Sync)
	}
	if err != nil {
		return nil, s.failure(err, "sealing a segment")
	}
	return s.piece(schema, table, seq, m), nil
}

// Pieces lists a table's pieces in order.
func (s *Store) Pieces(schema *layout.Schema, table uint64) ([]*layout.Piece, error) {
	iter, err := s.db.NewIter(&pebble.IterOptions{LowerBound: pieceKey(table, 0), UpperBound: tableKey(table + 1)})
	if err != nil {
		return nil, s.readFailure(err, "listing sealed segments")
	}
	var pieces []*layout.Piece
	for found := iter.First(); found && err == nil; {
		seq := binary.BigEndian.Uint64(iter.Key()[len(tableKey(table)):])
		var m manifest
		var value []byte
		if value, err = iter.ValueAndErr(); err == nil {
			err = json.Unmarshal(value, &m)
		}
		pieces = append(pieces, s.piece(schema, table, seq, m))
		found = iter.SeekGE(pieceKey(table, seq+1))
	}
	return pieces, s.readFailure(errors.Join(err, iter.Close()), "listing sealed segments")
}

func (s *Store) piece(schema *layout.Schema, table, seq uint64, m manifest) *layout.Piece {
	piece := &layout.Piece{Ranges: m.Ranges, Born: m.Born, Seq: seq}
	for number, entry := range m.Tables {
		part := partKey(pieceKey(table, seq), number)
		t := &cuboid.Table{Shape: entry.Shape, Rows: entry.Rows, Times: entry.Times, Bytes: entry.Bytes, Memory: entry.Memory}
		t.Columns = s.cache.Columns(cachePrefix+string(part), func(_ context.Context, id model.FieldID) (column *vector.Packed, err error) {
			field := schema.Field(id)
			err = s.get(columnKey(part, id), func(value []byte) (err error) {
				column, err = vector.Decode(value, field.Type, field.IDs)
				return err
			})
			return column, s.readFailure(err, "reading column %s of sealed segment %d of %s", field.Name, seq, schema.Cube.Name)
		})
		switch {
		case entry.Rejects:
			piece.Rejects = t
		case entry.Shape == nil:
			piece.Detail = append(piece.Detail, t)
		default:
			piece.Cuboids = append(piece.Cuboids, t)
		}
	}
	return piece
}
