package measure

import (
	"context"

	"livecube/cubing/sketch"
	"livecube/cubing/vector"
)

// sample counts the occurrences of each value in each group, for the aggregates
// that have WITHIN GROUP. It is an Accumulator, less its result.
type sample struct {
	tally
	keyer keyer
	// settings has what each group's first row gave as the argument before WITHIN
	// GROUP, at row settingOf[group]. Row 0 is NULL.
	settings  *vector.Vector
	settingOf []uint32
	// withSetting counts the groups that have one, and settingBytes is their room.
	withSetting, settingBytes int
}

func newSample(arg, setting vector.Type) sample {
	return sample{tally: newTally(), keyer: newKeyer(arg), settings: vector.Null(setting)}
}

func (s *sample) Grow(groups int) {
	s.tally.Grow(groups)
	s.settingOf = grown(s.settingOf, groups)
}

func (s *sample) Size() int {
	return s.tally.Size() + s.keyer.size() + s.settingBytes + 4*cap(s.settingOf)
}

func (s *sample) Add(groups []uint32, in Input) error {
	if len(in.More) > 0 {
		s.noteSettings(groups, in.More[0])
	}
	keys, nulls := s.keyer.keys(in.Values, in.Arena)
	s.addAll(groups, keys, nulls, in.Weights)
	return nil
}

func (s *sample) noteSettings(groups []uint32, settings *vector.Vector) {
	if s.withSetting == len(s.settingOf) {
		return
	}
	copied, size := -1, 0 // a constant is copied once
	for i, group := range groups {
		if s.settingOf[group] != 0 || settings.IsNull(i) {
			continue
		}
		if flat, row := settings.Resolve(i); row != copied {
			s.settings.AppendFrom(flat, row)
			copied, size = row, flat.FlatSize(row, row+1)
		}
		s.settingOf[group] = uint32(s.settings.Len - 1)
		s.withSetting, s.settingBytes = s.withSetting+1, s.settingBytes+size
	}
}

func (s *sample) held() *sample { return s }

func (s *sample) absorb(from Accumulator, groups []uint32) error {
	other := from.(interface{ held() *sample }).held()
	s.noteSettings(groups, vector.Coded(other.settings, other.settingOf))
	s.keyer.adopt(&other.keyer, other.settled())
	s.ledger.absorb(&other.ledger, groups)
	return nil
}

// ordered ends the sample's use, and gives keys that sort as their values do.
func (s *sample) ordered(ctx context.Context) (*sheet, error) {
	if err := s.keyer.renumber(ctx, s.settled()); err != nil {
		return nil, err
	}
	return s.counts(ctx)
}

// State gives a group's setting, and then each value with its count.
func (s *sample) State() (*vector.Vector, error) {
	counts, err := s.ordered(context.Background())
	if err != nil {
		return nil, err
	}
	var keys []int64
	runs := make([][]sketch.Pair, counts.groups())
	for group := range runs {
		runs[group] = folded(counts.of(group), plus)
		for _, run := range runs[group] {
			keys = append(keys, run.Key)
		}
	}
	values, row := s.keyer.values(keys, nil), 0
	return blobs(len(runs), func(dst []byte, group int) []byte {
		dst = appendValue(dst, s.settings, int(s.settingOf[group]))
		for _, run := range runs[group] {
			dst = appendInts(appendValue(dst, values, row), run.Note)
			row++
		}
		return dst
	})
}

func (s *sample) Merge(groups []uint32, states *vector.Vector, arena *vector.Arena) error {
	var owners []uint32
	in, settings := Input{Values: vector.New(s.keyer.typ, 0), Arena: arena}, vector.New(s.settings.Type, len(groups))
	for i, group := range groups {
		flat, row := states.Resolve(i)
		if flat.IsNull(row) {
			settings.AppendNull()
			continue
		}
		rest := unread(flat.Text(row))
		for rest.readValue(settings); len(rest) > 0; owners = append(owners, group) {
			rest.readValue(in.Values)
			in.Weights = append(in.Weights, rest.int())
		}
	}
	s.noteSettings(groups, settings)
	return s.Add(owners, in)
}

func withinGroupFunc(format string, order direction, result func(vector.Type) vector.Type, fresh func(vector.Type) Accumulator) *Func {
	return &Func{
		format:         format + " WITHIN GROUP (ORDER BY %[1]s" + order.String() + ")",
		result:         result,
		state:          blob,
		newAccumulator: fresh,
		storable:       neverStored("it keeps every value; percentile_approx does not"),
	}
}

func init() { defineWithinGroup(defineMode, "mode") }

func defineMode(args arguments) (*Call, error) {
	if len(args.values) != 0 || len(args.order) != 1 {
		return nil, nil
	}
	by := args.order[0]
	f := withinGroupFunc("mode()", by.direction, sameType, func(arg vector.Type) Accumulator {
		return &mode{newSample(arg, vector.Bool.Type()), by.desc}
	})
	return single(Aggregate{Func: f, Arg: by.value}), nil
}

// mode finds the commonest value, and of several the first in order.
type mode struct {
	sample
	desc bool
}

func (m *mode) finish(ctx context.Context) (*vector.Vector, error) {
	counts, err := m.ordered(ctx)
	if err != nil {
		return nil, err
	}
	keys := make([]int64, counts.groups())
	err = counts.spread(ctx, func(from, to int) error {
		for group := from; group < to; group++ {
			most := int64(0)
			for _, run := range folded(counts.of(group), plus) {
				if run.Note > most || run.Note == most && m.desc {
					keys[group], most = run.Key, run.Note
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return m.keyer.values(keys, nullsWhere(len(keys), func(group int) bool { return len(counts.of(group)) == 0 })), nil
}
