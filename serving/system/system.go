// Package system shows the state of a node, as the tables of the schema
// `system` and as the descriptions that the HTTP API returns.
package system

import (
	"context"
	"maps"
	"slices"
	"strings"

	"livecube/cubing/vector"
	"livecube/ingest/kafka"
	"livecube/internal/fault"
	"livecube/segments"
	"livecube/serving/plan"
)

// Node is the parts of a node that have state to show.
type Node struct {
	Store *segments.Store
	// Source returns nil for a table that has none.
	Source func(*segments.Table) *kafka.Source
}

// table is a system table. Its first column is always table_name.
type table struct {
	columns []column
	// rows lists one cube's part of the table; read does if it is too large for that.
	rows func(n Node, view *segments.View, add func(values ...any))
	read func(ctx context.Context, view *segments.View, wanted []bool, emit func(*vector.Batch) error) error
}

type column struct {
	name string
	kind vector.Kind
}

// Rejects names the table of rejected records.
const Rejects = "rejects"

var tables = map[string]table{
	Rejects:    rejectsTable,
	"sources":  sourcesTable,
	"gaps":     gapsTable,
	"segments": segmentsTable,
	"cuboids":  cuboidsTable,
	"files":    filesTable,
}

// Table returns a system table by name.
func (n Node) Table(name string) (*plan.VirtualTable, error) {
	t, ok := tables[name]
	if !ok {
		return nil, fault.New(fault.UndefinedTable, "relation \"system.%s\" does not exist", name).
			WithHint("The system tables are %s.", strings.Join(slices.Sorted(maps.Keys(tables)), ", "))
	}
	virtual := &plan.VirtualTable{Name: "system." + name, Columns: []string{"table_name"}, Types: []vector.Type{vector.Text.Type()}}
	for _, c := range t.columns {
		virtual.Columns, virtual.Types = append(virtual.Columns, c.name), append(virtual.Types, c.kind.Type())
	}
	virtual.Read = func(ctx context.Context, wanted []bool, emit func(*vector.Batch) error) error {
		return n.EachView(func(view *segments.View) error {
			named := func(batch *vector.Batch) error {
				name := vector.Const(vector.OfText(view.Entry.Name), batch.Len)
				return emit(&vector.Batch{Len: batch.Len, Cols: append([]*vector.Vector{name}, batch.Cols...)})
			}
			if t.read != nil {
				return t.read(ctx, view, wanted[1:], named)
			}
			return named(t.list(n, view))
		})
	}
	return virtual, nil
}

// EachView visits every table in a snapshot of its own, by name.
func (n Node) EachView(visit func(*segments.View) error) error {
	for _, table := range n.Store.Tables() {
		if err := n.View(table, visit); err != nil && !fault.Is(err, fault.UndefinedTable) { // dropped meanwhile
			return err
		}
	}
	return nil
}

// View visits one table in a snapshot.
func (n Node) View(table *segments.Table, visit func(*segments.View) error) error {
	snapshot, err := n.Store.Snapshot(table)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	return visit(snapshot.Views[0])
}

// list collects rows whose values are nil, strings or integers.
func (t table) list(n Node, view *segments.View) *vector.Batch {
	batch := &vector.Batch{}
	for _, c := range t.columns {
		batch.Cols = append(batch.Cols, vector.New(c.kind.Type(), 0))
	}
	t.rows(n, view, func(values ...any) {
		for i, value := range values {
			switch column := batch.Cols[i]; value := value.(type) {
			case nil:
				column.AppendNull()
			case string:
				column.AppendString(value)
			case int:
				column.AppendInt(int64(value))
			default:
				column.AppendInt(value.(int64))
			}
		}
		batch.Len++
	})
	return batch
}
