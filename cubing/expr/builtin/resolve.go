package builtin

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"livecube/cubing/calendar"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// The kinds of polymorphic parameters.
const (
	anyKind    vector.Kind = 100 + iota // any type; an untyped literal is text
	scalarKind                          // any type but an array
	commonKind                          // the common type of all such parameters and array elements
)

// category is a PostgreSQL type category.
type category uint8

const (
	noCategory category = iota
	booleans
	numbers
	strs
	datetimes
	timespans
	arrays
	bitmaps
)

func categoryOf(k vector.Kind) category {
	switch {
	case k == vector.Bool:
		return booleans
	case k >= vector.Int2 && k <= vector.Float8:
		return numbers
	case k == vector.Text:
		return strs
	case k.IsTime():
		return datetimes
	case k == vector.Interval:
		return timespans
	case k == vector.Array:
		return arrays
	case k == vector.Bitmap:
		return bitmaps
	}
	return noCategory
}

func preferred(k vector.Kind) bool {
	return k == vector.Bool || k == vector.Float8 || k == vector.Text || k == vector.Timestamptz || k == vector.Interval
}

// widens reports whether from is to, or has an implicit cast to it. Within a
// category, the kinds are numbered in the order of those casts.
func widens(from, to vector.Kind) bool {
	return from == vector.Unknown || from <= to && categoryOf(from) == categoryOf(to)
}

// Common returns the type to which a and b both convert implicitly.
func Common(a, b vector.Type) (vector.Type, bool) {
	switch {
	case a == b || b.Kind == vector.Unknown:
		return a, true
	case a.Kind == vector.Unknown:
		return b, true
	}
	return vector.Type{Kind: max(a.Kind, b.Kind), Elem: max(a.Elem, b.Elem)},
		categoryOf(a.Kind) == categoryOf(b.Kind) && categoryOf(a.Elem) == categoryOf(b.Elem)
}

// IsOperator reports whether name is made of symbols.
func IsOperator(name string) bool {
	return name != "" && strings.IndexByte("+-*/<>=~!@#%^&|`?", name[0]) >= 0
}

// ParamNames returns the names by which a function's arguments may be given.
func ParamNames(name string) []string {
	if all := overloads(name); len(all) == 1 {
		return all[0].ParamNames
	}
	return nil
}

// Resolve picks the overload for the types of a call's arguments, and returns
// the types to which they must first be cast.
func Resolve(name string, z *calendar.Zone, args []vector.Type) (*Instance, []vector.Type, error) {
	f, err := choose(name, args)
	if err != nil {
		return nil, nil, err
	}
	common, _ := f.accepts(args)
	params := make([]vector.Type, len(args))
	for i, arg := range args {
		if params[i] = f.param(i); params[i].Kind == anyKind || params[i].Kind == scalarKind {
			params[i] = vector.Type{Kind: arg.Kind, Elem: arg.Elem}
		}
		params[i] = concrete(params[i], common)
	}
	result := concrete(f.Result, common)
	if f.Result.Kind == commonKind && len(slices.Compact(slices.Clone(args))) == 1 {
		result.Precision, result.Scale = args[0].Precision, args[0].Scale
	}
	return f.instantiate(result, z, params...), params, nil
}

func concrete(t, common vector.Type) vector.Type {
	if t.Kind == commonKind {
		t = common
	}
	if t.Elem == commonKind {
		t.Elem = concrete(common, common).Kind
	}
	if t.Kind == vector.Unknown {
		return vector.Text.Type()
	}
	return t
}

func (f *Func) param(i int) vector.Type { return f.Params[min(i, len(f.Params)-1)] }

// accepts reports whether args convert implicitly to f's parameters, and
// returns the type that commonKind then stands for.
func (f *Func) accepts(args []vector.Type) (common vector.Type, ok bool) {
	if len(args) != len(f.Params) && (!f.repeats || len(args) < len(f.Params)) {
		return common, false
	}
	inArray := f.Result.Elem == commonKind
	for i, arg := range args {
		switch p := f.param(i); {
		case p.Elem == commonKind:
			common, ok = Common(common, arg.Elem.Type())
			ok, inArray = ok && widens(arg.Kind, p.Kind), true
		case p.Kind == commonKind:
			common, ok = Common(common, vector.Type{Kind: arg.Kind, Elem: arg.Elem})
		case p.Kind == scalarKind:
			ok = arg.Kind != vector.Array
		default:
			ok = p.Kind == anyKind || widens(arg.Kind, p.Kind) && widens(arg.Elem, p.Elem)
		}
		if !ok {
			return common, false
		}
	}
	return common, common.Kind != vector.Bitmap && (!inArray || common.Kind != vector.Array)
}

// choose follows the "Type Conversion" chapter of PostgreSQL's manual.
func choose(name string, args []vector.Type) (*Func, error) {
	if f := exactMatch(name, args); f != nil {
		return f, nil
	}
	var candidates []*Func
	for _, f := range overloads(name) {
		if _, ok := f.accepts(args); ok {
			candidates = append(candidates, f)
		}
	}
	if len(candidates) == 0 {
		return nil, undefined(name, args)
	}
	candidates = keepBest(candidates, args, func(p, arg vector.Type) bool { return p.Kind == arg.Kind && p.Elem == arg.Elem })
	candidates = keepBest(candidates, args, func(p, arg vector.Type) bool {
		return p.Kind == arg.Kind && p.Elem == arg.Elem || preferred(p.Kind) && categoryOf(p.Kind) == categoryOf(arg.Kind)
	})
	if candidates = byUnknowns(candidates, args); len(candidates) > 1 {
		candidates = asKnown(candidates, args)
	}
	if len(candidates) == 1 {
		return candidates[0], nil
	}
	message := "function %s is not unique"
	if IsOperator(name) {
		message = "operator is not unique: %s"
	}
	return nil, fault.New(fault.AmbiguousFunction, message, signature(name, args)).WithHint("Add explicit type casts.")
}

// exactMatch takes an operator's untyped operand to be like its other one.
func exactMatch(name string, args []vector.Type) *Func {
	mirror := len(args) == 2 && IsOperator(name)
next:
	for _, f := range overloads(name) {
		if len(f.Params) != len(args) {
			continue
		}
		for i, arg := range args {
			if mirror && arg.Kind == vector.Unknown {
				arg = args[1-i]
			}
			if f.Params[i].Kind != arg.Kind || f.Params[i].Elem != arg.Elem {
				continue next
			}
		}
		return f
	}
	return nil
}

// keepBest keeps the candidates with the most parameters that suit their arguments.
func keepBest(candidates []*Func, args []vector.Type, suits func(param, arg vector.Type) bool) []*Func {
	kept, best := candidates[:0], 0
	for _, f := range candidates {
		score := 0
		for i, arg := range args {
			score += vector.Bit(suits(f.param(i), arg))
		}
		if score > best {
			kept, best = kept[:0], score
		}
		if score == best {
			kept = append(kept, f)
		}
	}
	return kept
}

// byUnknowns reads each untyped argument as text if any candidate takes that,
// or else as the one category that they all take.
func byUnknowns(candidates []*Func, args []vector.Type) []*Func {
	kept := slices.Clone(candidates)
	for i, arg := range args {
		if arg.Kind != vector.Unknown {
			continue
		}
		chosen := categoryOf(candidates[0].param(i).Kind)
		if slices.ContainsFunc(candidates, func(f *Func) bool { return f.param(i).Kind == vector.Text }) {
			chosen = strs
		} else if slices.ContainsFunc(candidates, func(f *Func) bool { return categoryOf(f.param(i).Kind) != chosen }) {
			return candidates
		}
		fits := func(f *Func) bool { return categoryOf(f.param(i).Kind) == chosen }
		best := func(f *Func) bool { return fits(f) && preferred(f.param(i).Kind) }
		if slices.ContainsFunc(candidates, best) {
			fits = func(f *Func) bool { return categoryOf(f.param(i).Kind) == chosen && preferred(f.param(i).Kind) }
		}
		kept = slices.DeleteFunc(kept, func(f *Func) bool { return !fits(f) })
	}
	if len(kept) == 0 {
		return candidates
	}
	return kept
}

// asKnown takes the untyped arguments to be of the type of all the others.
func asKnown(candidates []*Func, args []vector.Type) []*Func {
	var known vector.Type
	for _, arg := range args {
		if arg.Kind == vector.Unknown {
			continue
		}
		if known.Kind != vector.Unknown && known.Kind != arg.Kind {
			return candidates
		}
		known = arg
	}
	assumed := slices.Repeat([]vector.Type{known}, len(args))
	return slices.DeleteFunc(candidates, func(f *Func) bool { _, ok := f.accepts(assumed); return !ok })
}

func undefined(name string, args []vector.Type) error {
	if IsOperator(name) {
		return fault.New(fault.UndefinedFunction, "operator does not exist: %s", signature(name, args)).
			WithHint("You might need to add explicit type casts.")
	}
	if slices.Contains(volatile, name) {
		return fault.New(fault.NotSupported, "function %s is not supported, because its result is not repeatable", name)
	}
	err := fault.New(fault.UndefinedFunction, "function %s does not exist", signature(name, args))
	if overloads(name) != nil {
		return err.WithHint("No function matches the given name and argument types. You might need to add explicit type casts.")
	}
	if nearest, likely := fault.Nearest(name, Names()); likely {
		return err.WithHint("Did you mean %s?", nearest)
	}
	return err
}

var volatile = []string{"random", "random_normal", "gen_random_uuid", "clock_timestamp", "timeofday", "nextval", "pg_sleep"}

// Names returns the names by which SQL can call functions, in order.
func Names() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(registry)), maps.Keys(synonyms))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return IsOperator(name) || strings.ContainsFunc(name, unicode.IsSpace)
	})
}

func signature(name string, args []vector.Type) string {
	names := make([]string, len(args))
	for i, arg := range args {
		names[i] = TypeName(arg)
	}
	switch {
	case IsOperator(name) && len(args) == 1:
		return name + " " + names[0]
	case IsOperator(name):
		return strings.Join(names, " "+name+" ")
	}
	return name + "(" + strings.Join(names, ", ") + ")"
}

// TypeName names a type without its modifiers, as messages do.
func TypeName(t vector.Type) string {
	if t.Kind == vector.Bitmap {
		return "bitmap of " + t.Elem.String()
	}
	return vector.Type{Kind: t.Kind, Elem: t.Elem}.String()
}

// StandardName names a type as pg_typeof does, with the types of times spelled out.
func StandardName(t vector.Type) string {
	return strings.NewReplacer("timestamptz", "timestamp with time zone", "timestamp", "timestamp without time zone").
		Replace(vector.Type{Kind: t.Kind, Elem: t.Elem}.String())
}
