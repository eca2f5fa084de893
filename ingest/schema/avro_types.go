package schema

import (
	"errors"
	"slices"

	"github.com/twmb/avro"
)

var avroPrimitives = map[string]typ{
	"null":    {kind: null},
	"boolean": {kind: boolean, encoding: oneByte},
	"int":     {kind: integer, encoding: zigzag},
	"long":    {kind: integer, encoding: zigzag},
	"float":   {kind: float, encoding: fixed32},
	"double":  {kind: double, encoding: fixed64},
	"bytes":   {kind: blob, encoding: prefixed},
	"string":  {kind: text, encoding: prefixed},
}

// avroTimes has the logical types of times, after the type that each annotates.
// As the specification says, one that is unknown or misplaced is ignored.
var avroTimes = map[string]typ{
	"int date":                    {kind: date},
	"int time-millis":             {kind: clock, scale: 3},
	"long time-micros":            {kind: clock, scale: 6},
	"long timestamp-millis":       {kind: instant, scale: 3},
	"long timestamp-micros":       {kind: instant, scale: 6},
	"long timestamp-nanos":        {kind: instant, scale: 9},
	"long local-timestamp-millis": {kind: wall, scale: 3},
	"long local-timestamp-micros": {kind: wall, scale: 6},
	"long local-timestamp-nanos":  {kind: wall, scale: 9},
}

// avroNames has the named types met so far, by their full names.
type avroNames map[string]*typ

func parseAvro(sources []Source) (*typ, error) {
	var cache avro.SchemaCache
	var root *typ
	names := avroNames{}
	for _, source := range sources {
		parsed, err := cache.Parse(source.Text, avro.WithLaxNames(nil))
		if err != nil {
			return nil, err
		}
		root = names.convert(parsed.Root(), "")
	}
	hasFields := func(m *member) bool { return m.kind == record || m.kind == dictionary }
	if !hasFields(&member{typ: root}) && !slices.ContainsFunc(root.members, hasFields) {
		return nil, errors.New("it does not describe a record")
	}
	return root, nil
}

func fullName(namespace, name string) string {
	if namespace == "" || slices.Contains([]byte(name), '.') {
		return name
	}
	return namespace + "." + name
}

// convert takes a node that the parser has checked, inside the given namespace.
func (names avroNames) convert(n *avro.SchemaNode, namespace string) *typ {
	if t, ok := avroPrimitives[n.Type]; ok {
		return annotate(&t, n)
	}
	t := new(typ)
	switch n.Type {
	case "array":
		t.kind, t.elem = array, names.convert(n.Items, namespace)
	case "map":
		t.kind, t.elem = dictionary, names.convert(n.Values, namespace)
	case "union":
		t.kind = union
		for i := range n.Branches {
			t.members = append(t.members, &member{typ: names.convert(&n.Branches[i], namespace)})
		}
	case "record", "error", "enum", "fixed":
		t = names.named(fullName(n.Namespace, n.Name))
		names.define(t, n)
	default:
		if global := names[n.Type]; global != nil && names[fullName(namespace, n.Type)] == nil {
			return global
		}
		return names.named(fullName(namespace, n.Type))
	}
	return t
}

// named returns the type of a name, whose definition may be yet to come.
func (names avroNames) named(name string) *typ {
	if name[0] == '.' {
		name = name[1:]
	}
	if names[name] == nil {
		names[name] = new(typ)
	}
	return names[name]
}

func (names avroNames) define(t *typ, n *avro.SchemaNode) {
	switch n.Type {
	case "fixed":
		*t = typ{kind: blob, encoding: sized, size: n.Size}
		annotate(t, n)
	case "enum":
		*t = typ{kind: enum, encoding: zigzag, symbols: map[int64][]byte{}}
		for i, symbol := range n.Symbols {
			t.symbols[int64(i)] = []byte(symbol)
		}
	default:
		*t = typ{kind: record}
		for i := range n.Fields {
			t.members = append(t.members, &member{name: n.Fields[i].Name, typ: names.convert(&n.Fields[i].Type, n.Namespace)})
		}
	}
}

// annotate applies a node's logical type.
func annotate(t *typ, n *avro.SchemaNode) *typ {
	switch time, isTime := avroTimes[n.Type+" "+n.LogicalType]; {
	case isTime:
		t.kind, t.scale = time.kind, time.scale
	case t.kind == blob && n.LogicalType == "decimal" && n.Precision > 0:
		t.kind, t.precision, t.scale = decimal, n.Precision, n.Scale
	case t.size == 16 && n.LogicalType == "uuid":
		t.kind = uuid
	}
	return t
}
