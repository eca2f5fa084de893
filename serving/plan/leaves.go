package plan

import (
	"context"
	"fmt"
	"slices"

	"livecube/cubing/cuboid"
	"livecube/cubing/expr"
	"livecube/cubing/measure"
	"livecube/cubing/model"
	"livecube/cubing/vector"
)

type leaf struct{}

func (leaf) Inputs() []*Node { return nil }

// Scan reads the rows of a cube that pass a filter. An Aggregate directly above
// it is answered from cuboids where they can give the same result.
type Scan struct {
	leaf
	Cube *model.Cube
	// Base is the number of the cube's first column; the others follow.
	Base   int
	Cols   []*expr.Expr
	Filter *expr.Expr
	// Rows is about how many the cube has.
	Rows int64
}

// NewScan returns a scan of all of a cube, with new columns.
func (q *Query) NewScan(cube *model.Cube, rows int64) *Scan {
	scan := &Scan{Cube: cube, Base: q.Width, Rows: rows}
	for _, column := range cube.Columns {
		scan.Cols = append(scan.Cols, q.NewColumn(column.Name, column.Type))
	}
	return scan
}

// InCube renumbers an expression's columns as the cube does.
func (s *Scan) InCube(e *expr.Expr) *expr.Expr {
	if s.Base == 0 {
		return e
	}
	return e.Rewrite(func(node *expr.Expr) *expr.Expr {
		if node.Op != expr.OpColumn {
			return nil
		}
		return expr.Column(node.Index-s.Base, node.Name, node.Type)
	})
}

// Query returns what an aggregate directly above the scan asks of the cube.
func (s *Scan) Query(a *Aggregate) cuboid.Query {
	query := cuboid.Query{Filter: s.InCube(s.Filter)}
	for _, key := range a.Keys {
		query.Keys = append(query.Keys, s.InCube(key.Expr))
	}
	for _, agg := range a.Aggs {
		query.Aggregates = append(query.Aggregates, agg.Map(s.InCube))
	}
	return query
}

// column returns one of the cube's columns, whether or not it has been pruned.
func (s *Scan) column(i int) *expr.Expr {
	return expr.Column(s.Base+i, s.Cube.Columns[i].Name, s.Cube.Columns[i].Type)
}

// expose is column, but also makes the scan give it.
func (s *Scan) expose(i int) *expr.Expr {
	if !Used(s.Cols...).Has(s.Base + i) {
		s.Cols = append(slices.Clip(s.Cols), s.column(i))
	}
	return s.column(i)
}

// isID reports whether e is a column whose sets the cube's cells keep.
func (s *Scan) isID(e *expr.Expr) bool {
	return e.Op == expr.OpColumn && cuboid.Stores(s.Cube, measure.Aggregate{Func: measure.Distinct, Arg: s.InCube(e)})
}

// Exprs implements Node.
func (s *Scan) Exprs() []**expr.Expr { return []**expr.Expr{&s.Filter} }

// Outputs implements Node.
func (s *Scan) Outputs() []*expr.Expr { return s.Cols }

func (s *Scan) String() string { return "Scan " + s.Cube.Name + clause("where", s.Filter) }

func (s Scan) clone() Node {
	s.Cols = slices.Clone(s.Cols)
	return &s
}

func (s *Scan) defined() []**expr.Expr { return pointers(s.Cols) }

// VirtualTable is a table that the node makes up when it is read.
type VirtualTable struct {
	Name    string
	Columns []string
	Types   []vector.Type
	// Read hands emit batches with a vector for each column that is wanted.
	Read func(ctx context.Context, wanted []bool, emit func(*vector.Batch) error) error
}

// Virtual reads a VirtualTable.
type Virtual struct {
	leaf
	Table *VirtualTable
	// Base is the number of the table's first column; the others follow.
	Base int
	Cols []*expr.Expr
}

// NewVirtual returns a read of all of a table, with new columns.
func (q *Query) NewVirtual(table *VirtualTable) *Virtual {
	v := &Virtual{Table: table, Base: q.Width}
	for i, name := range table.Columns {
		v.Cols = append(v.Cols, q.NewColumn(name, table.Types[i]))
	}
	return v
}

// Exprs implements Node.
func (*Virtual) Exprs() []**expr.Expr { return nil }

// Outputs implements Node.
func (v *Virtual) Outputs() []*expr.Expr { return v.Cols }

func (v *Virtual) String() string { return "Scan " + v.Table.Name }

func (v Virtual) clone() Node {
	v.Cols = slices.Clone(v.Cols)
	return &v
}

func (v *Virtual) defined() []**expr.Expr { return pointers(v.Cols) }

// Literal is rows that the query itself gives.
type Literal struct {
	leaf
	Cols []*expr.Expr
	Rows [][]*expr.Expr
}

// OneRow returns the input of a SELECT with no FROM.
func OneRow() *Literal { return &Literal{Rows: [][]*expr.Expr{nil}} }

// Exprs implements Node.
func (l *Literal) Exprs() []**expr.Expr {
	var exprs []**expr.Expr
	for _, row := range l.Rows {
		exprs = append(exprs, pointers(row)...)
	}
	return exprs
}

// Outputs implements Node.
func (l *Literal) Outputs() []*expr.Expr { return l.Cols }

func (l *Literal) String() string { return fmt.Sprintf("Values: %d rows", len(l.Rows)) }

func (l Literal) clone() Node {
	l.Cols, l.Rows = slices.Clone(l.Cols), cloneRows(l.Rows)
	return &l
}

func cloneRows(rows [][]*expr.Expr) [][]*expr.Expr {
	rows = slices.Clone(rows)
	for i := range rows {
		rows[i] = slices.Clone(rows[i])
	}
	return rows
}

func (l *Literal) defined() []**expr.Expr { return pointers(l.Cols) }
