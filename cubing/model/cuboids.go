package model

import (
	"fmt"
	"regexp"
	"slices"

	"livecube/cubing/calendar"
	"livecube/cubing/vector"
)

const (
	// MaxCuboids bounds the work that each event costs. It lets a cube of 90
	// dimensions have every pair of them.
	MaxCuboids = 4096
	// MaxDimensions bounds one cuboid; long before it, cells are single rows.
	MaxDimensions = 128
	// maxDefaultDimensions keeps a wide cube with no cuboids cheap to feed.
	maxDefaultDimensions = 16
)

func (b *builder) readCuboids(root *node) error {
	n := root.get("cuboids")
	if n == nil {
		b.Cuboids = b.defaultCuboids()
		return nil
	}
	items, err := n.list("cuboids")
	for i := 0; i < len(items) && err == nil; i++ {
		err = b.readCuboid(items[i])
	}
	return err
}

func (b *builder) readCuboid(n *node) error {
	if err := n.checkKeys("a cuboid", "grain", "by", "combinations"); err != nil {
		return err
	}
	grain, err := b.readGrain(n.get("grain"))
	if err != nil {
		return err
	}
	by, err := b.readDimensions(n.get("by"), "by")
	if err != nil {
		return err
	}
	if n.key("combinations") == nil {
		return b.addCuboid(n, grain, by)
	}
	l, err := b.readLattice(n, by)
	if err != nil {
		return err
	}
	for by := range l.cuboids() {
		if err := b.addCuboid(n, grain, by); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) readGrain(n *node) (calendar.Grain, error) {
	if n == nil {
		return calendar.NoGrain, nil
	}
	name, err := n.scalar("grain")
	if err != nil {
		return 0, err
	}
	switch grain, err := calendar.ParseGrain(name); {
	case err != nil:
		return 0, n.locate(err)
	case grain >= b.finestGrain():
		return grain, nil
	case b.Time == NoTime:
		return 0, n.errorf("grain %s needs a time column", grain).WithHint(`Name one with "time: COLUMN", or leave the grain out.`)
	default:
		return 0, n.errorf("grain %s is too fine for the time column %q, which is a date", grain, b.Columns[b.Time].Name).
			WithHint("Use day, month or year.")
	}
}

// readDimensions reads a list of distinct columns, named by what, in its order.
func (b *builder) readDimensions(n *node, what string) ([]FieldID, error) {
	items, err := n.list(what)
	if err != nil {
		return nil, err
	}
	var ids []FieldID
	for _, item := range items {
		i, err := b.readColumnName(item, "an element of "+what)
		if err != nil {
			return nil, err
		}
		switch column := b.Columns[i]; {
		case i == b.Time:
			return nil, item.errorf("the time column %q cannot be in %s; use grain to group by time", column.Name, what).
				WithHint("Write {grain: day, by: [...]}.")
		case isUnconstrained(column.Type):
			return nil, item.errorf("column %q is a numeric with no fixed scale, which cannot be a dimension", column.Name).
				WithHint(`Give it a type such as "decimal(18,2)".`)
		case slices.Contains(ids, column.ID):
			return nil, item.errorf("column %q is twice in %s", column.Name, what)
		default:
			ids = append(ids, column.ID)
		}
	}
	return ids, nil
}

// addCuboid adds one of the cuboids that n defines, unless the cube has it.
func (b *builder) addCuboid(n *node, grain calendar.Grain, by []FieldID) error {
	if len(by) > MaxDimensions {
		return limitError(n.line, "a cuboid has %d dimensions, and the limit is %d", len(by), MaxDimensions)
	}
	shape := Shape{Grain: grain, By: slices.Sorted(slices.Values(by))}
	key := fmt.Sprint(shape)
	if b.shapes[key] {
		return nil
	}
	if len(b.Cuboids) == MaxCuboids {
		return limitError(n.line, "with this entry the cube has more than %d cuboids, which is the limit", MaxCuboids).WithHint(pruningHint)
	}
	b.shapes[key], b.Cuboids = true, append(b.Cuboids, shape)
	return nil
}

// defaultCuboids keeps the totals finely and by day, and each likely dimension by day.
func (b *builder) defaultCuboids() []Shape {
	fine := b.finestGrain()
	daily := max(fine, calendar.ByDay)
	shapes := slices.CompactFunc([]Shape{{Grain: fine}, {Grain: daily}}, Shape.Equal)
	limit := len(shapes) + maxDefaultDimensions
	for i, column := range b.Columns {
		if len(shapes) < limit && b.isLikelyDimension(i) {
			shapes = append(shapes, Shape{Grain: daily, By: []FieldID{column.ID}})
		}
	}
	return shapes
}

// idName matches names such as id, user_id, orderId and trace_uuid.
var idName = regexp.MustCompile(`(?i:(^|[^a-z])(id|uuid|guid))$|[a-z](Id|ID)$`)

// isLikelyDimension guesses whether a column has few values and is grouped by.
func (b *builder) isLikelyDimension(i int) bool {
	column := b.Columns[i]
	return slices.Contains([]vector.Kind{vector.Text, vector.Bool, vector.Int2, vector.Date}, column.Type.Kind) &&
		i != b.Time && column.Dictionary == "" && !idName.MatchString(column.Name) &&
		!slices.ContainsFunc(b.States, func(s State) bool { return s.Arg.Uses(i) })
}
