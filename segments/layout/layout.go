// Package layout says which columns a cube's stored tables have, in every layer.
package layout

import (
	"fmt"
	"strings"

	"livecube/cubing/calendar"
	"livecube/cubing/measure"
	"livecube/cubing/model"
	"livecube/cubing/vector"
	"livecube/segments/parquetfile"
)

// The fields of a table of rejects, from the ids that cubes leave free.
const (
	RejectPartition model.FieldID = iota + model.BucketLast + 1
	RejectOffset
	RejectReason
	RejectPayload
	RejectTime
	RejectTopic
)

// RejectFields lists them.
var RejectFields = []model.FieldID{RejectTopic, RejectPartition, RejectOffset, RejectReason, RejectPayload, RejectTime}

// Schema describes the stored fields of one cube.
type Schema struct {
	Cube   *model.Cube
	fields map[model.FieldID]field
	ids    func(column int) *vector.Vector
}

type field struct {
	parquetfile.Field
	// idColumn is the column whose id dictionary codes the field, or -1.
	idColumn int
}

// New returns a cube's schema. ids gives the present values of the id
// dictionary of a column that has one.
func New(cube *model.Cube, ids func(column int) *vector.Vector) *Schema {
	s := &Schema{Cube: cube, fields: map[model.FieldID]field{}, ids: ids}
	taken := map[string]bool{}
	add := func(id model.FieldID, name string, t vector.Type, idColumn int) {
		if taken[strings.ToLower(name)] {
			name = fmt.Sprintf("%s_%d", name, id)
		}
		taken[strings.ToLower(name)] = true
		s.fields[id] = field{parquetfile.Field{ID: uint32(id), Name: name, Type: t, Binary: id == RejectPayload}, idColumn}
	}
	for i, column := range cube.Columns {
		if column.Dictionary == "" {
			i = -1
		}
		add(column.ID, column.Name, column.Type, i)
	}
	for _, state := range cube.States {
		idColumn := -1
		if state.Func == measure.Distinct {
			idColumn = state.Arg.Index
		}
		add(state.ID, state.Name, state.StateType(), idColumn)
	}
	if cube.Time != model.NoTime {
		add(model.BucketFirst, "bucket_first", cube.Columns[cube.Time].Type, -1)
		add(model.BucketLast, "bucket_last", cube.Columns[cube.Time].Type, -1)
	}
	clear(taken) // rejects have files of their own
	add(RejectTopic, "topic", vector.Text.Type(), -1)
	add(RejectPartition, "partition", vector.Int4.Type(), -1)
	add(RejectOffset, "record_offset", vector.Int8.Type(), -1)
	add(RejectReason, "reason", vector.Text.Type(), -1)
	add(RejectPayload, "payload", vector.Text.Type(), -1)
	add(RejectTime, "rejected_at", vector.Timestamptz.Type(), -1)
	return s
}

// Field describes a field, with its id dictionary as it now is. Codes are
// durable before they are used, so that covers all stored ones.
func (s *Schema) Field(id model.FieldID) parquetfile.Field {
	f := s.fields[id]
	if f.idColumn >= 0 {
		f.IDs = s.ids(f.idColumn)
	}
	return f.Field
}

// Fields lists the fields of a cuboid, or of detail if shape is nil.
func (s *Schema) Fields(shape *model.Shape) []model.FieldID {
	var ids []model.FieldID
	if shape == nil {
		for _, column := range s.Cube.Columns {
			ids = append(ids, column.ID)
		}
		return ids
	}
	if shape.Grain != calendar.NoGrain {
		ids = append(ids, model.BucketFirst, model.BucketLast)
	}
	ids = append(ids, shape.By...)
	for _, state := range s.Cube.States {
		ids = append(ids, state.ID)
	}
	return ids
}
