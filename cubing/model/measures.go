package model

import (
	"slices"

	"livecube/cubing/expr"
	"livecube/cubing/measure"
	"livecube/internal/fault"
)

// MaxStates bounds the width of a cell, which every cuboid pays for.
const MaxStates = 512

func (b *builder) readMeasures(root *node) error {
	items, err := root.get("measures").list("measures")
	if err != nil {
		return err
	}
	b.addState(measure.Aggregate{Func: measure.Count})
	for _, n := range items {
		sql, err := n.scalar("a measure")
		if err != nil {
			return err
		}
		if err := b.addMeasure(sql); err != nil {
			return b.sqlError(n, "measure "+sql, err)
		}
		if len(b.States) > MaxStates {
			return limitError(n.line, "the measures need more than %d states in each cell", MaxStates)
		}
	}
	return nil
}

func (b *builder) addMeasure(sql string) error {
	tree, err := expr.ParseExpression(sql)
	if err != nil {
		return err
	}
	if call := tree.GetFuncCall(); call == nil || call.Over != nil || !measure.IsAggregate(call) {
		return b.notAnAggregate(sql)
	}
	call, err := measure.Bind(b.binder(sql, b.storedColumn), tree.GetFuncCall())
	if err != nil {
		return err
	}
	for _, part := range call.Parts {
		if err := part.Storable(); err != nil {
			return err
		}
		if part.Func == measure.IDs {
			part.Func = measure.Distinct
		}
		b.addState(part)
		switch part.Func {
		case measure.Sum: // with its count, a sum also answers avg
			b.addState(measure.Aggregate{Func: measure.Count, Arg: part.Arg, Filter: part.Filter})
		case measure.Distinct:
			if column := &b.Columns[part.Arg.Index]; column.Dictionary == "" {
				column.Dictionary = b.Name + "." + column.Name
			}
		}
	}
	return nil
}

// notAnAggregate explains what is wrong with an expression given as a measure.
func (b *builder) notAnAggregate(sql string) error {
	_, err := b.bindExpression(sql, b.storedColumn)
	if fault.Is(err, fault.UndefinedFunction) || fault.Is(err, fault.NotSupported) {
		return err
	}
	return fault.New(fault.InvalidDefinition, "a measure must be one call of an aggregate, such as count, sum or max").
		WithHint("List each aggregate by itself; queries can then combine them, as in sum(a) / sum(b).")
}

func (b *builder) addState(a measure.Aggregate) {
	if !b.hasState(a) {
		id := FirstFreeField + FieldID(len(b.Columns)+len(b.States))
		b.States = append(b.States, State{ID: id, Name: a.String(), Aggregate: a})
	}
}

func (c *Cube) hasState(a measure.Aggregate) bool {
	return slices.ContainsFunc(c.States, func(s State) bool { return s.Equal(a) })
}
