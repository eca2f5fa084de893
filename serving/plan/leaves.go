package plan

import (
	"context"
	"fmt"

	"livecube/cubing/expr"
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
}

// NewScan returns a scan of all of a cube, with new columns.
func (q *Query) NewScan(cube *model.Cube) *Scan {
	scan := &Scan{Cube: cube, Base: q.Width}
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

// Exprs implements Node.
func (s *Scan) Exprs() []**expr.Expr { return []**expr.Expr{&s.Filter} }

// Outputs implements Node.
func (s *Scan) Outputs() []*expr.Expr { return s.Cols }

func (s *Scan) String() string { return "Scan " + s.Cube.Name + clause("where", s.Filter) }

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

// Exprs implements Node.
func (*Virtual) Exprs() []**expr.Expr { return nil }

// Outputs implements Node.
func (v *Virtual) Outputs() []*expr.Expr { return v.Cols }

func (v *Virtual) String() string { return "Scan " + v.Table.Name }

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
		for i := range row {
			exprs = append(exprs, &row[i])
		}
	}
	return exprs
}

// Outputs implements Node.
func (l *Literal) Outputs() []*expr.Expr { return l.Cols }

func (l *Literal) String() string { return fmt.Sprintf("Values: %d rows", len(l.Rows)) }
