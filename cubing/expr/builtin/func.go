// Package builtin is the library of SQL functions, operators and casts. It
// picks overloads as PostgreSQL does, and runs them on vectors.
//
// A function is defined in an init function by fn1 to fn4, which lift a Go
// function of one row into a kernel, or by define, which takes a kernel.
package builtin

import (
	"slices"

	"livecube/cubing/calendar"
	"livecube/cubing/vector"
)

// Func is one overload of a function or an operator.
type Func struct {
	Name   string
	Params []vector.Type
	Result vector.Type
	// ParamNames, if set, lets arguments be named. One left out is 0.
	ParamNames []string
	// TakesNulls is false if a NULL argument makes the result NULL.
	TakesNulls bool
	// Total is true if no argument can make the function fail.
	Total bool

	behaviour
	repeats  bool // the last parameter may be given many times
	readZone bool // a timestamptz argument or result is taken in the query's zone
	// prepare, if set, gives the behaviour for particular values of the
	// arguments listed in settings, such as a pattern or a unit.
	prepare  preparer
	settings []int
}

// behaviour is what a function computes, and how that varies with time.
type behaviour struct {
	run   kernel
	trend trend
}

// A kernel computes a whole vector, or else calls fail.
type kernel func(c *call) *vector.Vector

// A preparer reads the settings from row 0 of c's arguments.
type preparer func(c *call) behaviour

var registry = map[string][]*Func{}

// define registers an overload.
func define(name string, run kernel, result typed, params ...typed) *Func {
	f := &Func{Name: name, Result: result.sqlType(), behaviour: behaviour{run: run}}
	for _, p := range params {
		f.Params = append(f.Params, p.sqlType())
	}
	registry[name] = append(registry[name], f)
	return f
}

// definePrepared registers an overload that is specialised on its settings.
func definePrepared(name string, settings []int, prepare preparer, result typed, params ...typed) *Func {
	f := define(name, nil, result, params...)
	f.settings, f.prepare = settings, prepare
	return f
}

// synonyms maps names to others whose overloads they also have.
var synonyms = map[string]string{
	"^": "power", "pow": "power", "@": "abs", "|/": "sqrt", "||/": "cbrt", "mod": "%", "ceiling": "ceil", "log": "log10",
	"char_length": "length", "character_length": "length", "substr": "substring", "position": "strpos", "^@": "starts_with",
}

func overloads(name string) []*Func {
	if other, ok := synonyms[name]; ok {
		return slices.Concat(registry[name], registry[other])
	}
	return registry[name]
}

func (f *Func) takingNulls() *Func { f.TakesNulls = true; return f }

func (f *Func) total() *Func { f.Total = true; return f }

func (f *Func) variadic() *Func { f.repeats = true; return f }

func (f *Func) zoned() *Func { f.readZone = true; return f }

func (f *Func) trending(t trend) *Func { f.trend = t; return f }

// Instance is an overload fitted to the types of one call. It is immutable.
type Instance struct {
	*Func
	Type vector.Type
	// Zone is nil unless the result depends on the query's zone.
	Zone *calendar.Zone
	// Relabels is true for a cast that leaves every value's bits alone.
	Relabels bool

	fitted behaviour
}

// instantiate fits f to a result type and to the types of its arguments.
func (f *Func) instantiate(result vector.Type, z *calendar.Zone, args ...vector.Type) *Instance {
	in := &Instance{Func: f, Type: result, fitted: f.behaviour}
	if f.readZone {
		zoned := hasZone(result)
		for _, t := range args {
			zoned = zoned || hasZone(t)
		}
		if zoned {
			in.Zone = z
		}
	}
	return in
}

func hasZone(t vector.Type) bool {
	return t.Kind == vector.Timestamptz || t.Elem == vector.Timestamptz
}

// Specialise prepares the function once, if its settings are constants.
// constant returns an argument's value, or nil if it is not a constant.
func (in *Instance) Specialise(env *Env, constant func(arg int) *vector.Vector) (*Instance, error) {
	if in.prepare == nil {
		return in, nil
	}
	in = &Instance{Func: in.Func, Type: in.Type, Zone: in.Zone}
	args := make([]*vector.Vector, len(in.Params))
	for _, arg := range in.settings {
		if args[arg] = constant(arg); args[arg] == nil || args[arg].IsNull(0) {
			return in, nil
		}
	}
	c := in.newCall(args, 1, env)
	if fitted := in.prepare(c); c.err == nil {
		in.fitted = fitted
	}
	return in, c.err
}
