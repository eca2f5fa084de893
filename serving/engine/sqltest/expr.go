package sqltest

import (
	"regexp"
	"slices"
	"strings"
)

// kind is a type, narrowed so that expressions do not overflow, equal values
// look alike, and joins find matches.
type kind int

const (
	boolean kind = iota
	integer      // small, of any width
	text
	user
	account
	date
	instant
	timestamp
	money // numeric with two decimals
	huge  // any bigint
	float // a multiple of 1/4, so that sums are exact, or not finite
	// shown is any other value. It may be rounded, or equal one that is spelled
	// otherwise, so it is only ever a column of the result.
	shown
)

// kinds has each kind's type, and the name that its columns and holes take.
var kinds = [...]struct{ sqlType, name string }{
	boolean: {"boolean", "flag"}, integer: {"integer", "shop"}, text: {"text", "kind"}, user: {"text", "user_id"},
	account: {"bigint", "account"}, date: {"date", "day"}, instant: {"timestamptz", "ts"}, timestamp: {"timestamp", "wall"},
	money: {"numeric(30,2)", "amount"}, huge: {"bigint", "big"}, float: {"float8", "score"}, shown: {"numeric", "shown"},
}

// forms are the expressions of each kind. A hole such as <day> takes an
// expression of that kind, and [a|b] is a choice.
var forms = map[kind][]string{
	boolean: {
		"<flag> [AND|OR|OR] <flag>", "NOT <flag>", "<flag> IS [NOT |][TRUE|FALSE|UNKNOWN]", "<kind> [NOT |]LIKE '[c%|%u%|_iew|%é|]'",
		"<kind> ~ '[^b|a.t|^$]'", "<shop> [<|=|>=] <amount>", "<shop> [<|=] <account>", "<day> [<=|=|>] <ts>", "<kind> [<|=] <user_id>",
		"<shop> = ANY (ARRAY{<shop>, <shop>})", "(<shop>, <kind>) [=|<>|<] (<shop>, <kind>)",
	},
	integer: {
		"<shop> [+|-] <shop>", "<shop> [*|/|%] [2|3|-2]", "abs(<shop>)", "length(<kind>)", "<flag>::int", "<day> - <day>",
		"extract([dow|hour|day|month] FROM <ts>)::int", "<shop> / nullif(<shop>, 0)", "(<account> % 3)::smallint",
	},
	text:      {"<kind> || <kind>", "[left|right](<kind>, 2)", "<shop>::text", "<user_id>", "concat(<kind>, <shop>)", "to_char(<ts>, '[YYYY-MM|HH24|Dy]')"},
	user:      {"'u' || <shop>", "nullif(<user_id>, 'u1')"},
	account:   {"<account> / 2", "<shop>::bigint"},
	date:      {"<ts>::date", "<wall>::date", "<day> [+|-] [1|2|7]", "date_trunc('[week|month]', <day>)::date"},
	instant:   {"date_trunc('[minute|hour|day|week|month]', <ts>)", "<ts> [+|-] interval '[1 hour|1 day|90 minutes]'", "<day>::timestamptz", "<wall>::timestamptz"},
	timestamp: {"<ts> AT TIME ZONE '[UTC|Asia/Kathmandu|America/New_York]'", "<ts>::timestamp", "date_trunc('[hour|day]', <wall>)", "<day> + interval '12 hours'"},
	money:     {"<amount> [+|-] <amount>", "<amount> * <shop>", "round(<amount> / 3, 2)", "<shop> * 0.25", "abs(<amount>)"},
	huge:      {"<big> [/|%] 1000", "<account>"},
	float:     {"<score> [+|-] <score>", "abs(<score>)", "<shop>::float8"},
	shown: {
		"<amount> / nullif(<shop>, 0)", "<big>::numeric * <big>", "<score> / 3", "<ts> - <ts>", "ARRAY{<kind>, <user_id>}",
		"extract(epoch FROM <ts>)", "coalesce(<amount>, <shop>)", "<shop>::numeric / 7",
	},
}

// anyForms are expressions of any kind, which <same> has too.
var anyForms = []string{"coalesce(<same>, <same>)", "CASE WHEN <flag> THEN <same> [ELSE <same> |]END", "nullif(<same>, <same>)", "[least|greatest](<same>, <same>)"}

var (
	choicePattern = regexp.MustCompile(`\[[^\]]*\]`)
	holePattern   = regexp.MustCompile(`<[a-z_]+>`)
	arrayBrackets = strings.NewReplacer("{", "[", "}", "]")
)

// choose settles the choices in a form, whose braces stand for square brackets.
func (w *World) choose(form string) string {
	return arrayBrackets.Replace(choicePattern.ReplaceAllStringFunc(form, func(choices string) string {
		return pick(w, strings.Split(choices[1:len(choices)-1], "|")...)
	}))
}

// fill completes a form, with an expression from hole for each of its holes.
func (w *World) fill(form string, same kind, hole func(kind) string) string {
	return holePattern.ReplaceAllStringFunc(w.choose(form), func(name string) string {
		for k := range kinds {
			if "<"+kinds[k].name+">" == name {
				return hole(kind(k))
			}
		}
		return hole(same)
	})
}

// term is an expression that needs no brackets.
type term struct {
	sql  string
	kind kind
	role role
}

func sqlOf(terms []term) []string {
	texts := make([]string, len(terms))
	for i, t := range terms {
		texts[i] = t.sql
	}
	return texts
}

func where(terms []term, keep func(term) bool) []term {
	return slices.DeleteFunc(slices.Clone(terms), func(t term) bool { return !keep(t) })
}

func ofKind(terms []term, k kind) []term {
	return where(terms, func(t term) bool { return t.kind == k })
}

// scope is a place in a query: what can be named there, and how much may be put there.
type scope struct {
	*writer
	// own are the columns of the query itself, and outer those of queries around it.
	own, outer []term
	ctes       []relation
	// special, if set, writes an aggregate or a window function of a kind.
	special func(kind) string
	// depth is how many more queries may nest, and room how many rows each may read.
	depth int
	room  float64
}

// usable leaves out, in a query meant for cuboids, the columns that they lack.
func (s scope) usable(terms []term) []term {
	return where(terms, func(t term) bool { return t.role == dimension || !s.cubed })
}

func (s scope) literal(k kind) string {
	if s.oneIn(20) {
		return "NULL::" + kinds[k].sqlType
	}
	value := s.value(k)
	switch k {
	case boolean:
		return value
	case integer, money:
		return "(" + value + ")"
	}
	return "'" + value + "'::" + kinds[k].sqlType
}

// anyKind returns a kind, most often that of a column.
func (s scope) anyKind() kind {
	if columns := s.usable(s.own); len(columns) > 0 && !s.oneIn(8) {
		return pick(s.World, columns...).kind
	}
	return kind(s.random.IntN(int(shown)))
}

// size returns how deep an expression should be.
func (s scope) size() int {
	if s.cubed {
		return pick(s.World, 0, 0, 0, 0, 0, 0, 0, 1)
	}
	return pick(s.World, 0, 0, 0, 1, 1, 2)
}

// expr returns an expression that needs no brackets.
func (s scope) expr(k kind, size int) string {
	columns := ofKind(s.usable(s.own), k)
	if outer := ofKind(s.usable(s.outer), k); len(outer) > 0 && s.oneIn(6) {
		columns = outer
	}
	smaller := func(k kind) string { return s.expr(k, size-1) }
	switch {
	case s.special != nil && (len(columns) == 0 || s.oneIn(2)) && (size <= 0 || s.oneIn(2)):
		return s.special(k)
	case size <= 0 && len(columns) > 0 && (s.cubed || !s.oneIn(8)):
		return pick(s.World, columns...).sql
	case k == shown:
	case size < 0 || size == 0 && s.oneIn(2):
		return s.literal(k)
	case s.canNest() && s.oneIn(6):
		return s.scalarSubquery(k)
	case k == boolean && !s.oneIn(3):
		return s.condition(size - 1)
	case s.oneIn(3):
		return "(" + s.fill(pick(s.World, anyForms...), k, smaller) + ")"
	}
	return "(" + s.fill(pick(s.World, forms[k]...), k, smaller) + ")"
}

const (
	comparison = "[=|=|<>|<|<=|>|>=]"
	sameAs     = "IS NOT DISTINCT FROM"
)

// condition returns a test that some rows are likely to pass, and others not.
func (s scope) condition(size int) string {
	k := s.anyKind()
	literal := func(kind) string { return s.literal(k) }
	times := where(s.own, term.isTime)
	switch n := s.random.IntN(14); {
	case n < 4 && s.canNest():
		return s.subqueryTest()
	case n < 6 && len(times) > 0:
		at := pick(s.World, times...)
		k = pick(s.World, at.kind, date)
		return "(" + at.sql + s.fill(" [<|<=|>|>=|>=] <same>", k, literal) + ")"
	case n < 7 && size >= 0:
		return "(" + s.condition(size-1) + s.choose(" [AND|OR|OR|AND NOT] ") + s.condition(size-1) + ")"
	case n < 9:
		return "(" + s.expr(k, size) + s.choose(" IS [NOT |NOT |]NULL)")
	case n < 10:
		return "(" + s.expr(k, size) + s.choose(" "+pick(s.World, comparison, comparison, "IS [NOT |]DISTINCT FROM")+" ") + s.expr(k, size) + ")"
	}
	form := pick(s.World, comparison+" <same>", comparison+" <same>", "[NOT |]IN (<same>, <same>, <same>)", "[NOT |]BETWEEN <same> AND <same>")
	return "(" + s.expr(k, max(size, 0)) + " " + s.fill(form, k, literal) + ")"
}

// link returns a comparison of a column from each of two lists, or "" if they
// have no kind in common. It favours ids, and says how many rows it parts.
func (s scope) link(left, right []term, operator string) (sql string, parts float64) {
	left, right = s.usable(left), s.usable(right)
	left = where(left, func(t term) bool { return len(ofKind(right, t.kind)) > 0 })
	if ids := where(left, term.isID); len(ids) > 0 && (s.audience && operator == sameAs || operator == "=") && (s.audience || !s.oneIn(5)) {
		left = ids
	}
	if len(left) == 0 {
		return "", 1
	}
	a := pick(s.World, left...)
	b := pick(s.World, ofKind(right, a.kind)...)
	if parts = 1; operator == "=" {
		parts = 4
	}
	if a.kind == date && s.oneIn(3) {
		b.sql += s.choose(" [+|-] [1|1|7]")
	}
	if s.oneIn(2) {
		a, b = b, a
	}
	return a.sql + " " + operator + " " + b.sql, parts
}

func (t term) isID() bool { return t.kind == user || t.kind == account }

func (t term) isTime() bool { return t.role == eventTime }

// linkOperator is mostly equality.
func (s scope) linkOperator() string {
	if s.audience || !s.oneIn(4) {
		return pick(s.World, "=", "=", "=", "=", "=", "=", "=", sameAs)
	}
	return pick(s.World, "<", ">=", "<>")
}

func (s scope) canNest() bool { return s.depth > 0 && s.room >= 5 && s.queriesLeft > 0 }

// inner returns the scope around a subquery, which may see the columns here.
func (s scope) inner(correlated bool) scope {
	inner := scope{writer: s.writer, ctes: s.ctes, depth: s.depth - 1, room: maxRows / 10}
	if correlated {
		// Of a grouped query's keys, a subquery can name only plain columns.
		visible := where(s.own, func(t term) bool { return s.special == nil || !strings.ContainsAny(t.sql, "(:") })
		inner.outer, inner.room = slices.Concat(visible, s.outer), s.room
	}
	return inner
}

func (s scope) scalarSubquery(k kind) string {
	inner := s.inner(!s.oneIn(4))
	switch s.random.IntN(8) {
	case 0, 1:
		return "(" + inner.limited(inner.unordered([]kind{k}), " LIMIT 1").sql + ")"
	case 2:
		return "((ARRAY(" + inner.limited(inner.unordered([]kind{k}), "").sql + "))[2])"
	}
	return "(" + inner.selection([]kind{k}, total).sql + ")"
}

func (s scope) subqueryTest() string {
	k := s.anyKind()
	if ids := where(s.own, term.isID); len(ids) > 0 && (s.cubed || s.oneIn(3)) {
		k = pick(s.World, ids...).kind
	}
	switch s.random.IntN(9) {
	case 0, 1, 2, 3:
		return s.choose("([NOT |]EXISTS (") + s.inner(!s.oneIn(10)).query([]kind{k}).sql + "))"
	case 4:
		return "(" + s.expr(k, 0) + s.choose(" "+comparison+" [ANY|ALL] (") + s.inner(s.oneIn(3)).query([]kind{k}).sql + "))"
	case 5:
		second := s.anyKind()
		return "((" + s.expr(k, 0) + ", " + s.expr(second, 0) + s.choose(") [NOT |]IN (") + s.inner(s.oneIn(4)).query([]kind{k, second}).sql + "))"
	}
	return "(" + s.expr(k, 0) + s.choose(" [NOT ||]IN (") + s.inner(s.oneIn(4)).query([]kind{k}).sql + "))"
}
