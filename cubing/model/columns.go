package model

import (
	"slices"
	"strings"
	"unicode"

	"livecube/cubing/value"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// MaxColumns is near PostgreSQL's own limit, and far above any cube in use.
const MaxColumns = 1000

const typesHint = "The types are text, boolean, smallint, integer, bigint, double precision, decimal(p,s), date, timestamp and timestamptz."

// columnSpec is a column's entry in the file.
type columnSpec struct {
	name, options *node
	// binding is set while the columns that a computed column uses are bound.
	binding bool
}

func (b *builder) readColumns(root *node) error {
	n, err := root.require("a cube file", "columns")
	switch {
	case err != nil:
		return err
	case n.kind != mapping || len(n.keys) == 0:
		return n.errorf("columns must map each column's name to its type").WithHint(`Write one "name: type" a line, with no dash.`)
	case len(n.keys) > MaxColumns:
		return limitError(n.keys[MaxColumns].line, "the cube has %d columns, and the limit is %d", len(n.keys), MaxColumns)
	}
	for i, name := range n.keys {
		if err := b.addColumn(name, n.items[i]); err != nil {
			return err
		}
	}
	for i := range b.Columns {
		if err := b.bindComputed(i); err != nil {
			return err
		}
		if err := b.readDictionary(i); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) addColumn(name, options *node) (err error) {
	if strings.TrimSpace(name.text) == "" || strings.ContainsFunc(name.text, unicode.IsControl) {
		return name.errorf("%q is not a valid column name", name.text)
	}
	if twin, ok := b.Column(name.text); ok {
		return name.errorf("columns %q and %q differ only in letter case", b.Columns[twin].Name, name.text).
			WithHint("Give one of them another name, and {field: %s} to read it.", name.text)
	}
	if options.kind != mapping {
		options = &node{kind: mapping, line: name.line, keys: []*node{{line: name.line, text: "type"}}, items: []*node{options}}
	}
	column := Column{ID: FirstFreeField + FieldID(len(b.Columns)), Name: name.text}
	if err := checkOptions(column.Name, options); err != nil {
		return err
	}
	if n := options.get("type"); n != nil {
		if column.Type, err = readType(n, options.get("sql") != nil); err != nil {
			return err
		}
	}
	if options.get("sql") == nil {
		if column.Path, err = readPath(column.Name, options.get("field")); err != nil {
			return err
		}
		if column.Format, err = b.readTimeFormat(column.Type, options.get("format")); err != nil {
			return err
		}
	}
	if err := b.readPart(&column, options); err != nil {
		return err
	}
	b.Columns, b.specs = append(b.Columns, column), append(b.specs, columnSpec{name: name, options: options})
	return nil
}

// checkOptions checks which keys a column has.
func checkOptions(name string, options *node) error {
	if err := options.checkKeys("column "+name, "type", "field", "kafka", "header", "format", "sql", "dictionary", "renamed_from"); err != nil {
		return err
	}
	if key := options.key("renamed_from"); key != nil {
		return key.notSupported(`"renamed_from"`)
	}
	if options.get("sql") == nil {
		if options.get("type") == nil {
			return options.errorf("column %q needs a type, or sql to compute it", name).WithHint(typesHint)
		}
		return nil
	}
	for _, input := range []string{"field", "format"} {
		if key := options.key(input); key != nil {
			return key.errorf("column %q is computed by its sql, so it cannot have a %s", name, input)
		}
	}
	return nil
}

func readType(n *node, computed bool) (vector.Type, error) {
	name, err := n.scalar("a column's type")
	if err != nil {
		return vector.Type{}, err
	}
	t, err := value.ParseType(name)
	switch {
	case err != nil:
		return t, n.locate(err).WithHint(typesHint)
	case !isStorable(t):
		return t, n.errorf("a column cannot have type %s", t).WithHint(typesHint)
	case isUnconstrained(t) && !computed:
		return t, n.errorf("%s needs a precision and a scale here, as in decimal(18,2)", name)
	}
	return t, nil
}

func isStorable(t vector.Type) bool {
	return t.Kind.IsInteger() || t.Kind.IsTime() ||
		slices.Contains([]vector.Kind{vector.Text, vector.Bool, vector.Float8, vector.Numeric}, t.Kind)
}

// isUnconstrained reports whether t is a numeric whose values each have their own scale.
func isUnconstrained(t vector.Type) bool { return t.Kind == vector.Numeric && t.Precision == 0 }

// readPath reads a field: names joined by dots, or a list of names as they are.
func readPath(column string, field *node) ([]string, error) {
	if field == nil {
		return []string{column}, nil
	}
	path, err := field.scalars("field")
	if err != nil {
		return nil, err
	}
	if field.kind == scalar {
		path = strings.Split(field.text, ".")
	}
	switch {
	case len(path) == 0 || slices.Contains(path, ""):
		return nil, field.errorf("the field of column %q has an empty name in its path", column).
			WithHint(`Write a name that has dots of its own in a list, as in ["a.b"].`)
	case len(path) > maxDepth:
		return nil, limitError(field.line, "the field of column %q is nested more than %d deep", column, maxDepth)
	}
	return path, nil
}

func (b *builder) readTimeFormat(t vector.Type, n *node) (string, error) {
	if n == nil {
		return "", nil
	}
	if !t.Kind.IsTime() {
		return "", n.errorf("format is for a date, a timestamp or a timestamptz, not for %s", t)
	}
	format, err := n.scalar("format")
	if err != nil {
		return "", err
	}
	if _, err := value.NewParser(t, value.Options{Zone: b.Zone, Lenient: true, Format: format}); err != nil {
		return "", n.locate(err)
	}
	return format, nil
}

// readDictionary reads the name of a column's shared id dictionary. It has no
// dot, so it cannot clash with a column's own.
func (b *builder) readDictionary(i int) error {
	column, n := &b.Columns[i], b.specs[i].options.get("dictionary")
	if n == nil {
		return nil
	}
	name, err := readPlainName(n, "the dictionary's name")
	if err != nil {
		return err
	}
	isText := column.Type.Kind == vector.Text
	if !isText && !column.Type.Kind.IsInteger() {
		return n.errorf("column %q has type %s, and only text and integers can have a dictionary", column.Name, column.Type)
	}
	for _, other := range b.Columns[:i] {
		if other.Dictionary == name && isText != (other.Type.Kind == vector.Text) {
			return n.errorf("dictionary %q cannot hold both %s, for column %q, and %s", name, other.Type, other.Name, column.Type)
		}
	}
	column.Dictionary = name
	return nil
}

// readColumnName returns the index of the column that n, named by what, refers to.
func (b *builder) readColumnName(n *node, what string) (int, error) {
	name, err := n.scalar(what)
	if err != nil {
		return 0, err
	}
	i, err := b.findColumn(name)
	if err != nil {
		return 0, n.locate(err)
	}
	return i, nil
}

func (b *builder) findColumn(name string) (int, error) {
	if i, ok := b.Column(name); ok {
		return i, nil
	}
	names := make([]string, len(b.Columns))
	for i, column := range b.Columns {
		names[i] = column.Name
	}
	nearest, _ := fault.Nearest(name, names)
	return 0, fault.New(fault.UndefinedColumn, "column %q does not exist; the nearest is %q", name, nearest)
}
