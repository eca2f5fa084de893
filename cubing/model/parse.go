package model

import (
	"regexp"

	"livecube/cubing/calendar"
	"livecube/cubing/vector"
)

// reservedName is the schema of the system tables.
const reservedName = "system"

// plainName matches what needs no quotes in SQL, and is safe as a folder's name
// on any file system.
var plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

// builder reads a document into a cube.
type builder struct {
	Cube
	// specs holds what the file says about each column.
	specs []columnSpec
	// shapes holds the keys of the Cuboids.
	shapes   map[string]bool
	lattices int
}

// Parse reads the definition of one cube, in YAML or JSON. defaultZone serves
// if it names no zone. Columns take their field ids in the order of the file,
// and then the states do. Every error starts with "line N: ".
func Parse(file []byte, defaultZone *calendar.Zone) (*Cube, error) {
	parts, err := cut(file)
	if err != nil {
		return nil, err
	}
	if len(parts) > 1 {
		return nil, (&node{line: parts[1].line}).errorf("a second document starts here, where one cube was expected").
			WithHint("Send one table at a time, or give the file to livecube apply.")
	}
	root, err := parts[0].parse()
	if err != nil {
		return nil, err
	}
	b := &builder{Cube: Cube{Time: NoTime, Zone: defaultZone}, shapes: map[string]bool{}}
	if b.Name, err = readName(root); err != nil {
		return nil, err
	}
	for _, step := range []func(root *node) error{
		refuseUnbuilt, b.readZone, b.readSource, b.readColumns, b.readFilter, b.readTime, b.readMeasures, b.readCuboids, b.readRetention,
	} {
		if err := step(root); err != nil {
			return nil, err
		}
	}
	cube := b.Cube // a copy, which lets the file's nodes go
	return &cube, nil
}

// readName checks the top of a document, and returns its cube's name.
func readName(root *node) (string, error) {
	if key := root.key("lookup"); key != nil {
		return "", key.notSupported("a lookup table")
	}
	const what = "a cube file"
	if err := root.checkKeys(what, "cube", "source", "time", "zone", "columns", "joins", "measures", "cuboids", "retention"); err != nil {
		return "", err
	}
	n, err := root.require(what, "cube")
	if err != nil {
		return "", err
	}
	name, err := readPlainName(n, "the cube's name")
	if name == reservedName {
		return "", n.errorf("the name %q is reserved for the system tables", name)
	}
	return name, err
}

func readPlainName(n *node, what string) (string, error) {
	name, err := n.scalar(what)
	if err == nil && (!plainName.MatchString(name) || len(name) > maxNameBytes) {
		return "", n.errorf("%s %q is not valid", what, name).
			WithHint("Use up to %d lower-case letters, digits and underscores, and do not start with a digit.", maxNameBytes)
	}
	return name, err
}

func refuseUnbuilt(root *node) error {
	if n := root.get("joins"); n != nil && (n.kind == scalar || len(n.items) > 0) {
		return root.key("joins").notSupported(`"joins"`)
	}
	return nil
}

func (b *builder) readZone(root *node) error {
	n := root.get("zone")
	if n == nil {
		return nil
	}
	name, err := n.scalar("zone")
	if err != nil {
		return err
	}
	if b.Zone, err = calendar.LoadZone(name); err != nil {
		return n.locate(err)
	}
	return nil
}

func (b *builder) readTime(root *node) (err error) {
	n := root.get("time")
	if n == nil {
		return nil
	}
	if b.Time, err = b.readColumnName(n, "time"); err != nil {
		return err
	}
	if column := b.Columns[b.Time]; !column.Type.Kind.IsTime() {
		return n.errorf("the time column %q has type %s; it must be a timestamptz, a timestamp or a date", column.Name, column.Type).
			WithHint("Declare it as timestamptz: text and epoch numbers are then read as times.")
	}
	return nil
}

// finestGrain returns the finest grain that the time column allows.
func (b *builder) finestGrain() calendar.Grain {
	switch {
	case b.Time == NoTime:
		return calendar.NoGrain
	case b.Columns[b.Time].Type.Kind == vector.Date:
		return calendar.ByDay
	}
	return calendar.ByMinute
}
