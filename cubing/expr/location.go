package expr

import (
	"strings"

	"github.com/sqlc-dev/oliphant/ast"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// eachLocation calls visit with every location field under m. It finds them by
// reflection, which is too slow for anything but errors and definitions.
func eachLocation(m protoreflect.Message, visit func(m protoreflect.Message, field protoreflect.FieldDescriptor)) {
	if field := m.Descriptor().Fields().ByName("location"); field != nil && field.Kind() == protoreflect.Int32Kind {
		visit(m, field)
	}
	m.Range(func(field protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		switch {
		case field.Message() == nil:
		case field.IsList():
			for i := range v.List().Len() {
				eachLocation(v.List().Get(i).Message(), visit)
			}
		default:
			eachLocation(v.Message(), visit)
		}
		return true
	})
}

func shiftLocations(node *ast.Node, by int32) {
	shifted := map[any]bool{} // the parser shares some subtrees
	eachLocation(node.ProtoReflect(), func(m protoreflect.Message, field protoreflect.FieldDescriptor) {
		if location := int32(m.Get(field).Int()); location > 0 && !shifted[m.Interface()] {
			shifted[m.Interface()] = true
			m.Set(field, protoreflect.ValueOfInt32(location+by))
		}
	})
}

// Start returns the location of a node's first token, or -1 if it has none.
func Start(node *ast.Node) int32 {
	start := int32(-1)
	eachLocation(node.ProtoReflect(), func(m protoreflect.Message, field protoreflect.FieldDescriptor) {
		if location := int32(m.Get(field).Int()); location >= 0 && (start < 0 || location < start) {
			start = location
		}
	})
	return start
}

// SameTree reports whether two nodes differ only in where they were written.
func SameTree(a, b *ast.Node) bool { return sameMessage(a.ProtoReflect(), b.ProtoReflect()) }

func sameMessage(a, b protoreflect.Message) bool {
	same := true
	b.Range(func(field protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
		same = a.Has(field) || isPlace(field)
		return same
	})
	a.Range(func(field protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		switch other := b.Get(field); {
		case !same || isPlace(field):
		case field.Message() == nil:
			same = v.Equal(other)
		case field.IsList():
			same = v.List().Len() == other.List().Len()
			for i := 0; same && i < v.List().Len(); i++ {
				same = sameMessage(v.List().Get(i).Message(), other.List().Get(i).Message())
			}
		default:
			same = b.Has(field) && sameMessage(v.Message(), other.Message())
		}
		return same
	})
	return same
}

func isPlace(field protoreflect.FieldDescriptor) bool {
	name := string(field.Name())
	return strings.HasSuffix(name, "location") || strings.HasSuffix(name, "list_start") || strings.HasSuffix(name, "list_end")
}

// ColumnName returns the name that PostgreSQL gives an output with no alias.
func ColumnName(node *ast.Node) string {
	if name, _ := nameOf(node); name != "" {
		return name
	}
	return "?column?"
}

// nameOf also reports whether the name is strong enough to survive a cast.
func nameOf(node *ast.Node) (name string, strong bool) {
	switch n := node.GetNode().(type) {
	case *ast.Node_ColumnRef:
		name = lastName(n.ColumnRef.Fields)
	case *ast.Node_AIndirection:
		if name = lastName(n.AIndirection.Indirection); name == "" {
			return nameOf(n.AIndirection.Arg)
		}
	case *ast.Node_FuncCall:
		name = lastName(n.FuncCall.Funcname)
	case *ast.Node_AExpr:
		if n.AExpr.Kind == ast.A_Expr_Kind_AEXPR_NULLIF {
			name = "nullif"
		}
	case *ast.Node_TypeCast:
		if name, strong = nameOf(n.TypeCast.Arg); !strong {
			return lastName(n.TypeCast.TypeName.Names), false
		}
	case *ast.Node_CollateClause:
		return nameOf(n.CollateClause.Arg)
	case *ast.Node_CaseExpr:
		if name, strong = nameOf(n.CaseExpr.Defresult); !strong {
			return "case", false
		}
	case *ast.Node_SubLink:
		name = subqueryName(n.SubLink)
	case *ast.Node_AArrayExpr:
		name = "array"
	case *ast.Node_RowExpr:
		name = "row"
	case *ast.Node_CoalesceExpr:
		name = "coalesce"
	case *ast.Node_GroupingFunc:
		name = "grouping"
	case *ast.Node_MinMaxExpr:
		name = strings.ToLower(strings.TrimPrefix(n.MinMaxExpr.Op.String(), "IS_"))
	case *ast.Node_SqlvalueFunction:
		name = strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(n.SqlvalueFunction.Op.String(), "SVFOP_"), "_N"))
	}
	return name, name != ""
}

func subqueryName(link *ast.SubLink) string {
	switch link.SubLinkType {
	case ast.SubLinkType_EXISTS_SUBLINK:
		return "exists"
	case ast.SubLinkType_ARRAY_SUBLINK:
		return "array"
	case ast.SubLinkType_EXPR_SUBLINK:
		query := link.Subselect.GetSelectStmt()
		for query.GetLarg() != nil {
			query = query.Larg
		}
		if query.GetValuesLists() != nil {
			return "column1"
		}
		if targets := query.GetTargetList(); len(targets) > 0 {
			if target := targets[0].GetResTarget(); target.Name == "" {
				return ColumnName(target.Val)
			}
			return targets[0].GetResTarget().Name
		}
	}
	return ""
}

// lastName returns the last of the nodes that is a name.
func lastName(nodes []*ast.Node) (name string) {
	for _, node := range nodes {
		if s := node.GetString_(); s != nil {
			name = s.Sval
		}
	}
	return name
}

// builtinName returns a name that is bare or in pg_catalog as it is, and any
// other with its schema, which nothing matches.
func builtinName(nodes []*ast.Node) string {
	if len(nodes) == 1 || len(nodes) == 2 && lastName(nodes[:1]) == "pg_catalog" {
		return lastName(nodes)
	}
	return lastName(nodes[:len(nodes)-1]) + "." + lastName(nodes)
}
