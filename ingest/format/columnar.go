package format

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"livecube/cubing/model"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// ColumnarLayout says where in an Arrow schema the columns of a cube are.
type ColumnarLayout struct {
	cube   *model.Cube
	places []int // by column, into routes
	routes []route
}

// route leads to a field.
type route struct {
	// fields are positions: in the schema, and then in each struct on the way.
	fields []int
	// key, if not empty, picks an entry of the map that fields leads to.
	key string
}

// NewColumnarLayout finds a cube's columns in a schema. Fields of structs, and
// entries of maps, are named with dots, as in JSON.
func NewColumnarLayout(cube *model.Cube, schema *arrow.Schema) (*ColumnarLayout, error) {
	l := &ColumnarLayout{cube: cube}
	names := l.list(nil, schema.Fields(), "", nil)
	var err error
	l.places, err = locate(cube, names)
	return l, err
}

// list adds a route for each of the fields, and appends its name. It enters only
// those that a column's path enters.
func (l *ColumnarLayout) list(names []string, fields []arrow.Field, prefix string, way []int) []string {
	for i, f := range fields {
		name, here := prefix+f.Name, append(slices.Clip(way), i)
		names, l.routes = append(names, name), append(l.routes, route{fields: here})
		below := l.pathsBelow(name)
		switch t := f.Type.(type) {
		case *arrow.StructType:
			if len(below) > 0 {
				names = l.list(names, t.Fields(), name+".", here)
			}
		case *arrow.MapType:
			for _, key := range below {
				names, l.routes = append(names, name+"."+key), append(l.routes, route{here, key})
			}
		}
	}
	return names
}

// pathsBelow returns the distinct rests of the columns' paths that start with name.
func (l *ColumnarLayout) pathsBelow(name string) (rests []string) {
	name = fold(name)
	for _, column := range l.cube.Columns {
		for i := 1; i < len(column.Path); i++ {
			rest := strings.Join(column.Path[i:], ".")
			if fold(strings.Join(column.Path[:i], ".")) == name && !slices.Contains(rests, rest) {
				rests = append(rests, rest)
			}
		}
	}
	return rests
}

// Presence tells which columns the schema has.
func (l *ColumnarLayout) Presence() *Presence { return presenceOf(l.cube, l.places) }

// Used returns the fields that are read, each as its position in the schema and
// then in each struct on the way to it.
func (l *ColumnarLayout) Used() (fields [][]int) {
	for _, place := range l.places {
		if place != nowhere {
			fields = append(fields, l.routes[place].fields)
		}
	}
	return fields
}

// ColumnarDecoder turns Arrow batches into rows. It serves one goroutine.
type ColumnarDecoder struct {
	*ColumnarLayout
	rows    *builder
	records []Record
	// at has, for each row, where its value is in the array at hand, or null.
	at   []int
	text []byte
}

const null = -1

// NewDecoder returns a decoder of batches that have the layout's schema.
func (l *ColumnarLayout) NewDecoder() (*ColumnarDecoder, error) {
	rows, err := newBuilder(l.cube)
	return &ColumnarDecoder{ColumnarLayout: l, rows: rows}, err
}

// Decode is like Decoder.Decode, for rows lo to hi of a batch. A reject's Offset
// counts rows from first, and its Value is the row in JSON. Decode panics if the
// arrays contradict themselves.
func (d *ColumnarDecoder) Decode(batch arrow.RecordBatch, lo, hi int, first int64) (*vector.Batch, []Reject, error) {
	b := d.rows
	b.begin()
	d.records, d.at = slices.Grow(d.records[:0], hi-lo)[:hi-lo], slices.Grow(d.at[:0], hi-lo)[:hi-lo]
	for i := range d.records {
		d.records[i].Offset = first + int64(i)
	}
	held := 0
	for _, in := range b.inputs {
		out := b.columns[in.column].Vector
		if place := d.places[in.column]; place == nowhere {
			for range d.at {
				out.AppendNull()
			}
		} else if !d.convert(in, d.follow(batch, d.routes[place], lo), MaxBatchBytes-held) {
			return nil, nil, fault.New(fault.LimitExceeded, "row %d: the %d rows from here hold more text than the limit of %d MiB",
				first, hi-lo, MaxBatchBytes>>20)
		}
		held += len(out.Bytes)
	}
	rows, rejects := b.end(d.records)
	room := MaxBatchBytes
	for i := range rejects {
		rejects[i].Value = rowAsJSON(batch, lo+int(rejects[i].Offset-first), min(room, MaxRecordBytes))
		room -= len(rejects[i].Value)
	}
	return rows, rejects, nil
}

// follow returns the array that holds a field's values, and sets at.
func (d *ColumnarDecoder) follow(batch arrow.RecordBatch, r route, lo int) arrow.Array {
	for i := range d.at {
		d.at[i] = lo + i
	}
	values := unwrap(batch.Column(r.fields[0]), d.at)
	for _, field := range r.fields[1:] {
		values = unwrap(values.(*array.Struct).Field(field), d.at)
	}
	if r.key == "" {
		return values
	}
	entries := values.(*array.Map)
	for i, row := range d.at {
		if row != null {
			d.at[i] = d.entry(entries, row, r.key)
		}
	}
	return unwrap(entries.Items(), d.at)
}

// entry finds the last entry with a key in one row of a map.
func (d *ColumnarDecoder) entry(entries *array.Map, row int, key string) int {
	start, end := entries.ValueOffsets(row)
	for i := int(end) - 1; i >= int(start); i-- {
		if d.text = appendText(d.text[:0], entries.Keys(), i, len(key)); string(d.text) == key {
			return i
		}
	}
	return null
}

// unwrap returns the array behind dictionaries, runs and extension types. It
// moves the positions in at to that array, and sets those of NULLs to null.
func unwrap(values arrow.Array, at []int) arrow.Array {
	_, allNull := values.(*array.Null)
	if allNull || values.NullN() != 0 {
		for i, row := range at {
			if row != null && (allNull || values.IsNull(row)) {
				at[i] = null
			}
		}
	}
	switch wrapper := values.(type) {
	case *array.Dictionary:
		if codes, ok := wrapper.Indices().(*array.Int32); ok { // the usual kind, which need not cost a call for each row
			usual := codes.Values()
			return moveTo(wrapper.Dictionary(), at, func(row int) int { return int(usual[row]) })
		}
		return moveTo(wrapper.Dictionary(), at, wrapper.GetValueIndex)
	case *array.RunEndEncoded:
		return moveTo(wrapper.Values(), at, wrapper.GetPhysicalIndex)
	case array.ExtensionArray:
		if wrapper.ExtensionType().ExtensionName() == "arrow.uuid" {
			return values
		}
		return unwrap(wrapper.Storage(), at)
	}
	return values
}

func moveTo(values arrow.Array, at []int, move func(row int) int) arrow.Array {
	length := values.Len()
	for i, row := range at {
		if row == null {
			continue
		}
		if at[i] = move(row); at[i] < 0 || at[i] >= length {
			panic(fmt.Errorf("the index %d is outside its dictionary", at[i]))
		}
	}
	return unwrap(values, at)
}
