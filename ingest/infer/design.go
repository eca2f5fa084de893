package infer

import (
	"cmp"
	"regexp"
	"slices"

	"livecube/cubing/calendar"
	"livecube/cubing/vector"
)

// role is what a column is used for. An id with few values is a dimension too.
type role uint8

const (
	id role = 1 << iota
	quantity
	dimension
)

// Every cuboid keeps every measure, so each of these multiplies the others' cost.
const (
	maxIDs, maxQuantities, maxDimensions = 3, 24, 16
	// fewValues make a dimension, however small the sample. Up to manyValues do
	// if they repeat enough.
	fewValues, manyValues = 20, 10_000
	// longestLabel is the most bytes that a dimension's values have on average.
	longestLabel = 100
	// The combinations of values that a cuboid of several dimensions may have.
	hourlyCells, dailyCells = 200, 2000
)

var (
	idWords = words("id uuid guid uid userid sessionid customerid visitorid deviceid")
	// actorWords name an id only if it has many values.
	actorWords = words("user username customer visitor session account email ip buyer author member player")
	// eventIDWords, if its values never repeat, name an event's own id.
	eventIDWords = words("id uuid guid event request trace span message msg row record log transaction txn order")
	// codeWords name numbers that are grouped by, and placeWords those that are not
	// even that. Neither are summed.
	codeWords  = words("code status type kind category class level year month week day hour weekday quarter port version grade tier priority rating zip")
	placeWords = words("lat latitude lon lng longitude offset seq sequence index no number key hash ts timestamp date at")
	// token is the look of an id: one word with a digit in it.
	token = regexp.MustCompile(`^[\w.:@+=-]*\d[\w.:@+=-]*$`)
)

// design is a cube, ready to be written.
type design struct {
	records int
	columns []*column
	time    *column
	cuboids []cuboid
}

type cuboid struct {
	grain calendar.Grain
	by    []*column
}

func (c *column) isNamedID() bool { return c.endsIn(idWords) }

func (c *column) isID() bool {
	distinct, repeats := len(c.values), len(c.values) < len(c.rows)
	switch {
	case c.typ.Kind != vector.Text && !c.typ.Kind.IsInteger() || c.array || c.object || distinct == 0:
		return false
	case c.isNamedID():
		words := wordsOf(c.key())
		return repeats || slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(eventIDWords, word) })
	case c.endsIn(actorWords):
		return distinct > fewValues || 2*distinct > len(c.rows)
	}
	return c.typ.Kind == vector.Text && repeats && distinct > 1000 && 10*distinct > len(c.rows) &&
		!slices.ContainsFunc(c.values, func(v string) bool { return !token.MatchString(v) })
}

func (c *column) isQuantity() bool {
	return (c.typ.Kind.IsInteger() || c.typ.Kind == vector.Numeric || c.typ.Kind == vector.Float8) &&
		!c.isNamedID() && !c.endsIn(codeWords) && !c.endsIn(placeWords) && !c.endsIn(actorWords) && !c.has(labelWords)
}

func (d *design) isDimension(c *column) bool {
	kind, distinct, size := c.typ.Kind, len(c.values), 0
	for _, text := range c.values {
		size += len(text)
	}
	switch {
	case kind != vector.Text && kind != vector.Bool && !kind.IsInteger() || c.array || c.object || c.isQuantity():
		return false
	case distinct == 0 || size > longestLabel*distinct || c.endsIn(placeWords) || c.unreadTime:
		return false
	case c.isNamedID() || c.isID():
		return distinct <= dailyCells/10 && 20*distinct <= len(c.rows) && !c.has(actorWords)
	}
	return distinct <= fewValues || 2*distinct <= len(c.rows) && distinct <= min(manyValues, max(manyValues/10, d.records/10))
}

// assign gives a role to the most important of the columns that can have it.
func (d *design) assign(r role, most int, can func(*column) bool, importance func(*column) int) []*column {
	able := slices.DeleteFunc(slices.Clone(d.columns), func(c *column) bool { return !can(c) })
	slices.SortStableFunc(able, func(a, b *column) int { return cmp.Compare(importance(b), importance(a)) })
	able = able[:min(len(able), most)]
	for _, c := range able {
		c.role |= r
	}
	return able
}

func (d *design) assignRoles() (dimensions []*column) {
	filled := func(c *column) int { return 10 * len(c.rows) / d.records }
	dimensions = d.assign(dimension, maxDimensions, d.isDimension, func(c *column) int {
		return filled(c) * vector.Bit(len(c.values) > 1)
	})
	d.assign(quantity, maxQuantities, (*column).isQuantity, filled)
	d.assign(id, maxIDs, func(c *column) bool { return c.isID() && c.role == 0 }, func(c *column) int {
		return filled(c) + 10*vector.Bit(slices.ContainsFunc(wordsOf(c.key()), func(w string) bool { return slices.Contains(actorWords, w) }))
	})
	slices.SortStableFunc(dimensions, func(a, b *column) int { return len(a.values) - len(b.values) })
	return dimensions
}

// chooseCuboids keeps the totals finely, the smallest dimensions together, and each
// dimension by day along with those that it determines, which cost nothing more.
func (d *design) chooseCuboids(dimensions []*column) {
	fine, hourly, daily := calendar.ByMinute, calendar.ByHour, calendar.ByDay
	if d.time == nil {
		fine, hourly, daily = calendar.NoGrain, calendar.NoGrain, calendar.NoGrain
	} else if d.time.typ.Kind == vector.Date {
		fine, hourly = daily, daily
	}
	d.keep(fine, nil)
	d.keep(daily, nil)
	common := slices.DeleteFunc(slices.Clone(dimensions), func(c *column) bool { return 2*len(c.rows) < d.records })
	d.keep(hourly, d.pack(nil, common, hourlyCells))
	d.keep(daily, d.pack(nil, common, dailyCells))
	labels := slices.DeleteFunc(slices.Clone(dimensions), func(c *column) bool { return len(c.values) <= 2 })
	for _, c := range dimensions {
		by := []*column{c}
		if cells := len(c.values) + vector.Bit(len(c.rows) < d.records); len(c.values) > fewValues {
			by = d.pack(by, labels, cells+cells/10)
		}
		d.keep(daily, by)
	}
}

func (d *design) keep(grain calendar.Grain, by []*column) {
	by = slices.DeleteFunc(slices.Clone(d.columns), func(c *column) bool { return !slices.Contains(by, c) })
	repeats := func(other cuboid) bool {
		return slices.Equal(other.by, by) && (other.grain == grain || grain == calendar.ByHour)
	}
	if !slices.ContainsFunc(d.cuboids, repeats) {
		d.cuboids = append(d.cuboids, cuboid{grain, by})
	}
}

// pack adds dimensions to by for as long as their combinations stay few.
func (d *design) pack(by, dimensions []*column, most int) []*column {
	cells := combinations{of: make([]int32, d.records), estimate: 1}
	for _, c := range by {
		cells = cells.with(c)
	}
	for _, c := range dimensions {
		if more := cells.with(c); more.estimate <= most && !slices.Contains(by, c) {
			by, cells = append(by, c), more
		}
	}
	return by
}

// combinations numbers each record's combination of values.
type combinations struct {
	of []int32
	// estimate is their count, unless the sample is too small to have shown most.
	estimate int
}

func (before combinations) with(c *column) combinations {
	after := combinations{of: make([]int32, len(before.of))}
	for i, row := range c.rows {
		after.of[row] = c.codes[i] + 1
	}
	numbers := map[[2]int32]int32{}
	for row, code := range after.of {
		pair := [2]int32{before.of[row], code}
		if _, known := numbers[pair]; !known {
			numbers[pair] = int32(len(numbers))
		}
		after.of[row] = numbers[pair]
	}
	if after.estimate = len(numbers); 10*len(numbers) > len(after.of) {
		after.estimate = max(len(numbers), before.estimate*len(c.values))
	}
	return after
}
