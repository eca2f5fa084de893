package expr

import (
	"github.com/sqlc-dev/oliphant/ast"

	"livecube/cubing/expr/builtin"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

func (b *Binder) bindOperator(n *ast.A_Expr) (*Expr, error) {
	switch op := builtinName(n.Name); n.Kind {
	case ast.A_Expr_Kind_AEXPR_OP_ANY, ast.A_Expr_Kind_AEXPR_OP_ALL:
		args, err := b.bindAll(n.Lexpr, n.Rexpr)
		if err != nil {
			return nil, err
		}
		e, err := b.build.quantified(op, n.Kind == ast.A_Expr_Kind_AEXPR_OP_ALL, args[0], args[1])
		return e, b.at(err, n.Location, n.Lexpr, n.Rexpr)
	case ast.A_Expr_Kind_AEXPR_DISTINCT:
		return b.bindDistinct(n)
	case ast.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		return negated(b.bindDistinct(n))
	case ast.A_Expr_Kind_AEXPR_NULLIF:
		return b.bindNullif(n)
	case ast.A_Expr_Kind_AEXPR_IN:
		if op == "<>" {
			return negated(b.bindIn(n))
		}
		return b.bindIn(n)
	case ast.A_Expr_Kind_AEXPR_BETWEEN, ast.A_Expr_Kind_AEXPR_NOT_BETWEEN,
		ast.A_Expr_Kind_AEXPR_BETWEEN_SYM, ast.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		return b.bindBetween(n)
	default:
		if n.Lexpr == nil {
			return b.bindCall(op, n.Location, n.Rexpr)
		}
		operands, err := b.bindOperands(n.Lexpr, n.Rexpr)
		if err != nil {
			return nil, err
		}
		return b.combine(op, n.Location, operands[0], operands[1])
	}
}

func negated(e *Expr, err error) (*Expr, error) {
	if err != nil {
		return nil, err
	}
	return Not(e), nil
}

// operand is a value, or the fields of a row, with the nodes they came from.
type operand struct {
	fields []*Expr
	nodes  []*ast.Node
	isRow  bool
}

func (b *Binder) bindOperands(nodes ...*ast.Node) ([]operand, error) {
	operands := make([]operand, len(nodes))
	for i, node := range nodes {
		o := &operands[i]
		if o.nodes, o.isRow = nodes[i:i+1], node.GetRowExpr() != nil; o.isRow {
			o.nodes = node.GetRowExpr().Args
		}
		var err error
		if o.fields, err = b.bindAll(o.nodes...); err != nil {
			return nil, err
		}
	}
	return operands, nil
}

// pairwise applies an operator to each pair of fields.
func (b *Binder) pairwise(op string, location int32, x, y operand) ([]*Expr, error) {
	switch {
	case x.isRow != y.isRow:
		return nil, b.unsupported(location, "comparing a row with a single value")
	case len(x.fields) != len(y.fields):
		return nil, b.at(fault.New(fault.Syntax, "unequal number of entries in row expressions"), location)
	case len(x.fields) == 0:
		return nil, b.unsupported(location, "comparing rows of zero length")
	}
	pairs := make([]*Expr, len(x.fields))
	for i := range pairs {
		var err error
		if pairs[i], err = b.build.call(op, x.fields[i], y.fields[i]); err != nil {
			return nil, b.at(err, location, x.nodes[i], y.nodes[i])
		}
	}
	return pairs, nil
}

// combine applies a binary operator to two values, or compares two rows.
func (b *Binder) combine(op string, location int32, x, y operand) (*Expr, error) {
	pairs, err := b.pairwise(op, location, x, y)
	switch {
	case err != nil:
		return nil, err
	case !x.isRow:
		return pairs[0], nil
	case op == "=":
		return And(pairs...), nil
	case op == "<>" || op == "is distinct from":
		return Or(pairs...), nil
	case builtin.ComparisonOf(op) == 0:
		return nil, b.at(fault.New(fault.DatatypeMismatch, "operator %s cannot compare rows", op), location)
	}
	// The first pair that is not equal decides.
	ties, err := b.pairwise("=", location, x, y)
	if err != nil {
		return nil, err
	}
	var arms []*Expr
	for i, tie := range ties[:len(ties)-1] {
		arms = append(arms, NotTrue(tie), pairs[i])
	}
	return b.build.choice(append(arms, pairs[len(pairs)-1]))
}

func (b *Binder) bindDistinct(n *ast.A_Expr) (*Expr, error) {
	operands, err := b.bindOperands(n.Lexpr, n.Rexpr)
	if err != nil {
		return nil, err
	}
	return b.combine("is distinct from", n.Location, operands[0], operands[1])
}

func (b *Binder) bindNullif(n *ast.A_Expr) (*Expr, error) {
	args, err := b.bindAll(n.Lexpr, n.Rexpr)
	if err != nil {
		return nil, err
	}
	equal, err := b.build.call("=", args...)
	if err != nil {
		return nil, b.at(err, n.Location, n.Lexpr, n.Rexpr)
	}
	// PostgreSQL compares integers, and times, of different types without a
	// cast, and so the result keeps the first one's type, as it does a modifier.
	x, y := args[0].Type, args[1].Type.Kind
	if x.Kind < y && (x.Kind.IsInteger() && y.IsInteger() || x.Kind.IsTime()) || x.Precision > 0 && y != vector.Float8 {
		return b.build.choice([]*Expr{equal, Null(x), args[0]})
	}
	return b.build.apply("nullif", args...)
}

func (b *Binder) bindIn(n *ast.A_Expr) (*Expr, error) {
	nodes := append([]*ast.Node{n.Lexpr}, n.Rexpr.GetList().GetItems()...)
	if n.Lexpr.GetRowExpr() == nil {
		return b.bindCall("in", n.Location, nodes...)
	}
	rows, err := b.bindOperands(nodes...)
	if err != nil {
		return nil, err
	}
	tests := make([]*Expr, len(rows)-1)
	for i, row := range rows[1:] {
		if tests[i], err = b.combine("=", n.Location, rows[0], row); err != nil {
			return nil, err
		}
	}
	return Or(tests...), nil
}

func (b *Binder) bindBetween(n *ast.A_Expr) (*Expr, error) {
	operands, err := b.bindOperands(append([]*ast.Node{n.Lexpr}, n.Rexpr.GetList().GetItems()...)...)
	if err != nil {
		return nil, err
	}
	lower, upper, both, either := ">=", "<=", And, Or
	if n.Kind == ast.A_Expr_Kind_AEXPR_NOT_BETWEEN || n.Kind == ast.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM {
		lower, upper, both, either = "<", ">", Or, And
	}
	between := func(low, high operand) (*Expr, error) {
		above, err := b.combine(lower, n.Location, operands[0], low)
		if err != nil {
			return nil, err
		}
		below, err := b.combine(upper, n.Location, operands[0], high)
		return both(above, below), err
	}
	e, err := between(operands[1], operands[2])
	if err != nil || n.Kind == ast.A_Expr_Kind_AEXPR_BETWEEN || n.Kind == ast.A_Expr_Kind_AEXPR_NOT_BETWEEN {
		return e, err
	}
	reversed, err := between(operands[2], operands[1])
	return either(e, reversed), err
}

func (b *Binder) bindSubscript(node *ast.Node) (*Expr, error) {
	n := node.GetAIndirection()
	indices := n.Indirection[0].GetAIndices()
	if len(n.Indirection) > 1 || indices == nil {
		return nil, b.unsupported(Start(node), "selecting a field, or more than one subscript,")
	}
	array, err := b.bind(n.Arg)
	if err != nil {
		return nil, err
	}
	if array.Type.Kind != vector.Array {
		return nil, b.at(fault.New(fault.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting",
			builtin.TypeName(array.Type)), Start(node))
	}
	least, greatest := builtin.Limits(vector.Int4)
	upper, err := b.bindIndex(indices.Uidx, greatest)
	if err != nil {
		return nil, err
	}
	if !indices.IsSlice {
		return b.build.apply("array element", array, upper)
	}
	lower, err := b.bindIndex(indices.Lidx, least)
	if err != nil {
		return nil, err
	}
	return b.build.apply("array slice", array, lower, upper)
}

func (b *Binder) bindIndex(node *ast.Node, ifOmitted int64) (*Expr, error) {
	if node == nil {
		return intConst(vector.Int4, ifOmitted), nil
	}
	e, err := b.bind(node)
	if err != nil {
		return nil, err
	}
	if _, ok := builtin.Common(e.Type, vector.Int4.Type()); !ok {
		err = fault.New(fault.DatatypeMismatch, "array subscript must have type integer")
	} else if e, err = b.build.cast(e, vector.Int4.Type()); err == nil {
		return e, nil
	}
	return nil, b.at(err, Start(node))
}
