package format

import (
	"context"
	"errors"
	"math"
	"slices"

	"livecube/cubing/model"
	"livecube/cubing/vector"
	"livecube/ingest/schema"
)

// Registered returns a maker of decoders for a cube whose source is in Avro or
// Protobuf. They are Preparers, and share the plans of the writers' schemas.
func Registered(cube *model.Cube, registry schema.Registry) (func() (Decoder, error), error) {
	rows, err := newBuilder(cube)
	if err != nil {
		return nil, err
	}
	fields := make([]schema.Field, len(rows.fields))
	for _, in := range rows.inputs {
		column, f := cube.Columns[in.column], &fields[in.field]
		if f.Path == "" {
			*f = schema.Field{Path: rows.fields[in.field].path, Style: styleOf(column), Direct: column.Type}
		} else if f.Direct != column.Type {
			f.Direct = vector.Type{}
		}
	}
	catalog := schema.NewCatalog(schema.Format(cube.Source.Format), fields, registry)
	return func() (Decoder, error) {
		rows, err := newBuilder(cube)
		if err != nil {
			return nil, err
		}
		rows.direct = true
		return &registeredDecoder{rows: rows, catalog: catalog, reader: schema.NewReader(cube.Zone), plans: map[string]planned{}}, nil
	}, nil
}

// appendDirect appends a cell if it is direct.
func appendDirect(column *vector.Vector, cell []byte) bool {
	bits, ok := schema.Direct(cell)
	switch {
	case !ok:
	case column.Type.Kind == vector.Float8:
		column.AppendFloat(math.Float64frombits(bits))
	case column.Type.Kind == vector.Numeric:
		column.AppendScaled(int64(bits), column.Type.Scale)
	default:
		column.AppendInt(int64(bits))
	}
	return ok
}

// styleOf keeps a column working when a writer gives a plain number a logical type.
func styleOf(column model.Column) schema.Style {
	if i := slices.Index([]string{"epoch_seconds", "epoch_ms", "epoch_us", "epoch_ns"}, column.Format); i >= 0 {
		return schema.EpochSeconds + schema.Style(i)
	}
	if column.Type.Kind.IsInteger() {
		return schema.Stored
	}
	return schema.Plain
}

// registeredDecoder reads records whose headers name their schemas.
type registeredDecoder struct {
	rows    *builder
	catalog *schema.Catalog
	reader  *schema.Reader
	// plans has the headers of the prepared records; last is the one last used.
	plans map[string]planned
	last  planned
}

// planned is a header, with its plan or the reason why it has none.
type planned struct {
	header string
	plan   *schema.Plan
	err    error
}

// starts relies on no header being the start of another.
func (p *planned) starts(record []byte) bool {
	return p.header != "" && len(record) >= len(p.header) && string(record[:len(p.header)]) == p.header
}

func (d *registeredDecoder) Prepare(ctx context.Context, records []Record) error {
	clear(d.plans)
	d.last = planned{}
	for i := range records {
		if d.last.starts(records[i].Value) {
			continue
		}
		header, _, err := d.catalog.Split(records[i].Value)
		if d.last = d.plans[string(header)]; err != nil || d.last.header != "" {
			continue
		}
		plan, err := d.catalog.Plan(ctx, header)
		if _, unusable := errors.AsType[*schema.Unusable](err); err != nil && !unusable {
			return err
		}
		d.last = planned{string(header), plan, err}
		d.plans[d.last.header] = d.last
	}
	return nil
}

func (d *registeredDecoder) Decode(records []Record) (*vector.Batch, []Reject) {
	return d.rows.decode(records, d)
}

func (d *registeredDecoder) release() { d.reader.Release() }

func (d *registeredDecoder) split(record []byte, cells [][]byte) error {
	if !d.last.starts(record) {
		header, _, err := d.catalog.Split(record)
		if err != nil {
			return err
		}
		d.last = d.plans[string(header)]
	}
	if d.last.err != nil {
		return d.last.err
	}
	err := d.reader.Read(d.last.plan, record[len(d.last.header):], cells)
	if flaw, ok := errors.AsType[*schema.ValueError](err); ok {
		return inColumn(d.rows.fields[flaw.Field].column, flaw)
	}
	return err
}
