package model

import (
	"slices"
	"strings"

	"livecube/cubing/expr"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// Part names a part of a Kafka record other than its value.
type Part string

// The parts that a column can read.
const (
	KeyPart       Part = "key"
	HeaderPart    Part = "header"
	TimestampPart Part = "timestamp"
	TopicPart     Part = "topic"
	PartitionPart Part = "partition"
	OffsetPart    Part = "offset"
)

// readPart reads a column's options kafka and header.
func (b *builder) readPart(column *Column, options *node) (err error) {
	key := options.key("kafka")
	if header := options.key("header"); key != nil && header != nil {
		return header.errorf("column %q has both kafka and header", column.Name)
	} else if header != nil {
		key = header
	}
	switch {
	case key == nil:
		return nil
	case options.get("sql") != nil:
		return key.errorf("column %q is computed by its sql, so it cannot have a %s", column.Name, key.text)
	case options.key("field") != nil:
		return key.errorf("column %q has both field and %s", column.Name, key.text)
	case b.Source == nil:
		return key.errorf("column %q reads from a Kafka record, but the cube has no source", column.Name)
	}
	n, err := options.require("column "+column.Name, key.text)
	if err != nil {
		return err
	}
	text, err := n.scalar(key.text)
	if key.text == "header" || err != nil {
		column.Part, column.Header = HeaderPart, text
		return err
	}
	column.Part = Part(text)
	return checkPart(n, column)
}

func checkPart(n *node, column *Column) error {
	parts := []string{string(KeyPart), string(TimestampPart), string(TopicPart), string(PartitionPart), string(OffsetPart)}
	if !slices.Contains(parts, n.text) {
		nearest, _ := fault.Nearest(n.text, parts)
		return n.errorf("a Kafka record has no part %q; the nearest is %q", n.text, nearest).
			WithHint("The parts are %s. For a header, write {header: NAME}.", strings.Join(parts, ", "))
	}
	var want string
	switch kind := column.Type.Kind; {
	case column.Part == TimestampPart && !kind.IsTime():
		want = "timestamptz"
	case column.Part == TopicPart && kind != vector.Text:
		want = "text"
	case (column.Part == PartitionPart || column.Part == OffsetPart) && !kind.IsInteger():
		want = "bigint"
	default:
		return nil
	}
	return n.errorf("column %q has type %s, which cannot hold a record's %s", column.Name, column.Type, column.Part).
		WithHint("Declare it as %s.", want)
}

// readFilter binds the source's filter, with computed columns written out.
func (b *builder) readFilter(root *node) error {
	if b.Source == nil || root.get("source").get("filter") == nil {
		return nil
	}
	n := root.get("source").get("filter")
	sql, err := n.scalar("filter")
	if err != nil {
		return err
	}
	tree, err := expr.ParseExpression(sql)
	if err == nil {
		b.Source.Filter, err = b.binder(sql, func(i int) (*expr.Expr, error) {
			if computed := b.Columns[i].Computed; computed != nil {
				return computed, nil
			}
			return b.storedColumn(i)
		}).BindBool(tree, "filter")
	}
	if err != nil {
		return b.sqlError(n, "filter", err)
	}
	if hasTooManyTerms(b.Source.Filter) {
		return limitError(n.line, "the filter has more than %d terms once the columns that it uses are written out", maxTerms)
	}
	return nil
}
