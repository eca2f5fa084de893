package expr

import (
	"livecube/cubing/expr/builtin"
	"livecube/cubing/vector"
)

// Eval computes e for every row of b. The result may have any form, may share
// memory with b, and may live in the arena.
func (e *Expr) Eval(b *vector.Batch, arena *vector.Arena) (*vector.Vector, error) {
	if e.Op == OpColumn {
		return b.Cols[e.Index], nil
	}
	return e.frame(b, arena).eval(e)
}

// arenaSteps is the most steps for which an arena, which frees nothing before
// its reset, holds the intermediate results. Beyond it the collector does.
// So it does once other expressions have taken arenaBytes.
const (
	arenaSteps = 200
	arenaBytes = 8 << 20
)

func (e *Expr) frame(b *vector.Batch, arena *vector.Arena) frame {
	env := &builtin.Env{Arena: arena, Rows: b.Len}
	if e.steps > arenaSteps || arena.Lent() > arenaBytes {
		env.Arena = nil
	}
	return frame{env: env, work: arena, cols: b.Cols, len: b.Len}
}

// frame is the rows on which an expression is evaluated. A result has one
// value for each of them.
type frame struct {
	env  *builtin.Env
	work *vector.Arena // says when to stop, even if env does not borrow from it
	cols []*vector.Vector
	rows []uint32 // nil for all
	len  int
}

// narrow returns the frame of the rows at some ascending places in f.
func (f frame) narrow(places []uint32) frame {
	switch {
	case len(places) == f.len:
	case f.rows == nil:
		f.rows = places
	default:
		f.rows = vector.Gather(f.env.Arena.Codes(len(places)), f.rows, places)
	}
	f.len = len(places)
	return f
}

// places returns the numbers from 0 up to f.len.
func (f frame) places() []uint32 {
	places := f.env.Arena.Codes(f.len)
	for i := range places {
		places[i] = uint32(i)
	}
	return places
}

func (f frame) column(index int) *vector.Vector {
	if f.rows == nil {
		return f.cols[index]
	}
	return f.cols[index].Take(f.rows, f.env.Arena)
}

func (f frame) eval(e *Expr) (*vector.Vector, error) {
	if err := f.work.Abandoned(); err != nil {
		return nil, err
	}
	switch {
	case f.len == 0:
		return vector.New(e.Type, 0), nil
	case e.shortcut != nil:
		return f.eval(e.shortcut)
	case e.Op == OpColumn:
		return f.column(e.Index), nil
	case e.Op == OpConst:
		return vector.Const(e.Value, f.len), nil
	case f.fewValues(e) && e.unlabelled().Op != OpColumn:
		values, codes, err := f.perValue(e)
		if err != nil {
			return nil, err
		}
		if values.IsFlat() {
			return vector.Coded(values, codes), nil
		}
		return values.Take(codes, f.env.Arena), nil
	case e.fn != nil:
		return f.call(e)
	case e.Op == OpCase:
		return f.choice(e)
	case e.Op == OpCall:
		return f.coalesce(e)
	}
	return f.junction(e)
}

// unlabelled strips the casts that leave values as they are.
func (e *Expr) unlabelled() *Expr {
	for e.Op == OpCast && e.fn.Relabels {
		e = e.Args[0]
	}
	return e
}

func (f frame) call(e *Expr) (*vector.Vector, error) {
	if !f.env.Affords(8 * len(e.Args) * f.len) { // all the arguments are held at once
		return nil, builtin.ErrAllowance
	}
	args, constant := make([]*vector.Vector, len(e.Args)), true
	for i, arg := range e.Args {
		var err error
		if args[i], err = f.eval(arg); err != nil {
			return nil, err
		}
		constant = constant && args[i].IsConst()
	}
	if !constant || f.len == 1 {
		return e.fn.Apply(args, f.len, f.env)
	}
	for i, arg := range args {
		args[i] = vector.Const(arg.Dict, 1)
	}
	one, err := e.fn.Apply(args, 1, f.env)
	if err != nil {
		return nil, err
	}
	flat, row := one.Resolve(0)
	return vector.Const(flat.Slice(row, row+1), f.len), nil
}

// A dictionary is searched for the values in use if it has at most
// valuesPerRow values for each row. If it has rowsPerValue rows for each
// value, even that search costs more than trying them all.
const (
	valuesPerRow = 4
	rowsPerValue = 32
)

// fewValues reports whether e's only column is coded with a dictionary whose
// size is in keeping with the frame's.
func (f frame) fewValues(e *Expr) bool {
	return e.sole >= 0 && f.cols[e.sole].Codes != nil && f.cols[e.sole].Dict.Len <= valuesPerRow*f.len
}

// perValue evaluates e on the dictionary of its only column. Row i of the
// frame has row codes[i] of values.
func (f frame) perValue(e *Expr) (values *vector.Vector, codes []uint32, err error) {
	column := f.column(e.sole)
	dict := frame{env: f.env, work: f.work, cols: make([]*vector.Vector, e.sole+1), len: column.Dict.Len}
	dict.cols[e.sole] = column.Dict
	if spent := f.env.Spent; dict.len*rowsPerValue <= f.len {
		if values, err = dict.eval(e); err == nil {
			return values, column.Codes, nil
		}
		f.env.Spent = spent // the value that failed may be one that no row uses
	}
	used, codes := compact(column.Codes, dict.len, f.env.Arena)
	values, err = dict.narrow(used).eval(e)
	return values, codes, err
}

// compact returns the distinct codes in order, and each code's place among them.
func compact(codes []uint32, limit int, arena *vector.Arena) (used, places []uint32) {
	placeOf := arena.Codes(limit)
	clear(placeOf)
	for _, code := range codes {
		placeOf[code] = 1
	}
	used, n := arena.Codes(limit), uint32(0)
	for code, seen := range placeOf {
		used[n], placeOf[code] = uint32(code), n
		n += seen
	}
	if int(n) == limit {
		return used, codes
	}
	return used[:n], vector.Gather(arena.Codes(len(codes)), placeOf, codes)
}

// truths returns, for each row of a boolean vector, whether it is the given value.
func truths(v *vector.Vector, wanted bool, arena *vector.Arena) []bool {
	out := arena.Bools(v.Len)
	if v.Codes != nil && v.Dict.Len <= v.Len {
		return vector.Gather(out, truths(v.Dict, wanted, arena), v.Codes)
	}
	v = v.Flatten(arena)
	bit := int64(vector.Bit(wanted))
	for i, x := range v.Ints {
		out[i] = x == bit
	}
	for i, null := range v.Nulls {
		out[i] = vector.Bit(out[i])&^vector.Bit(null) != 0
	}
	return out
}

// split divides places by their marks.
func split(places []uint32, marks []bool, arena *vector.Arena) (marked, others []uint32) {
	n := 0
	for _, mark := range marks {
		n += vector.Bit(mark)
	}
	// Each has a spare slot, so that the loop can store without a branch.
	marked, others, n = arena.Codes(n+1), arena.Codes(len(places)-n+1), 0
	for i, mark := range marks {
		marked[n], others[i-n] = places[i], places[i]
		n += vector.Bit(mark)
	}
	return marked[:n], others[:len(places)-n]
}

func (f frame) choice(e *Expr) (*vector.Vector, error) {
	arena := f.env.Arena
	var parts []builtin.Part
	for args, open := e.Args, f.places(); len(open) > 0; args = args[1:] {
		taken := open
		if open = nil; len(args) > 1 {
			condition, err := f.narrow(taken).eval(args[0])
			if err != nil {
				return nil, err
			}
			taken, open = split(taken, truths(condition, true, arena), arena)
			args = args[1:]
		}
		if len(taken) > 0 {
			result, err := f.narrow(taken).eval(args[0])
			if err != nil {
				return nil, err
			}
			parts = append(parts, builtin.Part{Rows: taken, Values: result})
		}
	}
	return builtin.Merge(e.Type, f.len, parts, arena), nil
}

func (f frame) coalesce(e *Expr) (*vector.Vector, error) {
	arena := f.env.Arena
	var parts []builtin.Part
	for args, open := e.Args, f.places(); len(open) > 0; args = args[1:] {
		reached := f.narrow(open)
		v, err := reached.eval(args[0])
		if err != nil {
			return nil, err
		}
		nulls := v.NullRows(arena)
		if nulls == nil || len(args) == 1 {
			parts = append(parts, builtin.Part{Rows: open, Values: v})
			break
		}
		missing, present := split(reached.places(), nulls, arena)
		if len(present) > 0 {
			parts = append(parts, builtin.Part{Rows: vector.Gather(arena.Codes(len(present)), open, present), Values: v.Take(present, arena)})
		}
		open = vector.Gather(missing, open, missing)
	}
	return builtin.Merge(e.Type, f.len, parts, arena), nil
}

// junction evaluates each arm of an AND or an OR on the rows still undecided.
func (f frame) junction(e *Expr) (*vector.Vector, error) {
	arena, decisive := f.env.Arena, e.Op == OpOr
	var unknown []bool // some arm was NULL
	open := f.places()
	for _, arg := range e.Args {
		v, err := f.narrow(open).eval(arg)
		if err != nil {
			return nil, err
		}
		for i, null := range v.NullRows(arena) {
			if unknown == nil {
				unknown = arena.Bools(f.len)
				clear(unknown)
			}
			unknown[open[i]] = vector.Bit(unknown[open[i]])|vector.Bit(null) != 0
		}
		open = keep(open, open, truths(v, decisive, arena), false)
	}
	out := &vector.Vector{Type: boolType, Len: f.len, Ints: arena.Ints(f.len)}
	for i := range out.Ints {
		out.Ints[i] = int64(vector.Bit(decisive))
	}
	for _, place := range open {
		out.Ints[place] ^= 1
	}
	if unknown != nil {
		out.Nulls = arena.Bools(f.len)
		clear(out.Nulls)
		for _, place := range open {
			out.Nulls[place] = unknown[place]
		}
	}
	return out, nil
}

// keep writes to dst, which may be rows, the rows whose mark is as wanted.
func keep(dst, rows []uint32, marks []bool, wanted bool) []uint32 {
	n := 0
	for i, mark := range marks {
		dst[n] = rows[i]
		n += vector.Bit(mark == wanted)
	}
	return dst[:n]
}
