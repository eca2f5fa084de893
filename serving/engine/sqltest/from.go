package sqltest

import (
	"fmt"
	"slices"
	"strings"
)

// source is an item of FROM, or a join of them.
type source struct {
	sql   string
	terms []term
	// names are what USING could name.
	names []term
	rows  float64
}

func (w *writer) alias(prefix string) string {
	w.aliases++
	return fmt.Sprint(prefix, w.aliases)
}

// from returns a source that most likely has columns of the wanted kinds.
func (s scope) from(wanted []kind) source {
	all := s.item(wanted)
	joins := pick(s.World, 0, 0, 0, 1, 1, 1, 2)
	if s.audience && s.depth < s.maxDepth {
		joins /= 2
	}
	for range joins {
		if s.queriesLeft > 0 && s.room >= all.rows {
			all = s.join(all)
		}
	}
	return all
}

func (s scope) item(wanted []kind) source {
	ctes := slices.DeleteFunc(slices.Clone(s.ctes), func(r relation) bool { return r.rows > s.room })
	switch n := s.random.IntN(20); {
	case len(ctes) > 0 && n < 12:
		return s.named(pick(s.World, ctes...), "")
	case s.canNest() && (n < 7 || s.cubed && n < 10 || s.audience && s.depth == s.maxDepth && n < 18):
		return s.derived(wanted, "")
	case n == 19 && !s.cubed:
		return s.function()
	}
	return s.table(wanted)
}

// named gives a relation an alias, through which its columns are known.
func (s scope) named(r relation, prefix string) source {
	alias := s.alias("t")
	item := source{sql: prefix + r.sql + " " + alias, rows: r.rows}
	for i, name := range columnNames(r.kinds) {
		item.terms = append(item.terms, term{sql: alias + "." + name, kind: r.kinds[i]})
		item.names = append(item.names, term{sql: name, kind: r.kinds[i]})
		if r.kinds[i] == instant && s.cubed && !s.oneIn(3) {
			item.terms[i] = s.bucket(item.terms[i], pick(s.World, buckets...))
		}
	}
	return item
}

// columnNames names columns after their kinds, so that USING finds pairs.
func columnNames(columns []kind) []string {
	names := make([]string, len(columns))
	for i, k := range columns {
		if names[i] = kinds[k].name; slices.Contains(columns[:i], k) {
			names[i] += fmt.Sprint(i)
		}
	}
	return names
}

// someKinds returns the columns for a subquery: some of those wanted, and others.
func (s scope) someKinds(wanted []kind) []kind {
	columns := slices.DeleteFunc(slices.Clone(wanted), func(k kind) bool { return k == shown || s.oneIn(3) })
	if s.audience || s.cubed && !s.oneIn(5) {
		columns = slices.DeleteFunc(columns, func(k kind) bool { return k == user || k == account })
		columns = append(columns[:min(1, len(columns))], s.favourite)
	}
	for more := s.random.IntN(2); more > 0 || len(columns) == 0; more-- {
		columns = append(columns, s.commonKind())
	}
	return columns
}

func (s scope) derived(wanted []kind, prefix string) source {
	inner := s
	inner.own, inner.special, inner.depth = nil, nil, s.depth-1
	r := inner.query(s.someKinds(wanted))
	r.sql = "(" + r.sql + ")"
	return s.named(r, prefix)
}

func (s scope) table(wanted []kind) source {
	t := s.Tables[len(s.Tables)-1]
	for range 4 {
		next := s.Tables[pick(s.World, 0, 0, 0, 0, 1, 2, 2, 3)]
		if float64(len(next.Rows)) > s.room {
			continue
		}
		if t = next; len(wanted) == 0 || slices.ContainsFunc(t.Columns, func(c Column) bool { return c.kind == wanted[0] }) {
			break
		}
	}
	return s.scan(t)
}

// buckets are the expressions of a time column that cuboids can group by.
var buckets = []term{
	{sql: "@::date", kind: date}, {sql: "@::date", kind: date}, {sql: "date_trunc('[week|month]', @)::date", kind: date},
	{sql: "date_trunc('[minute|hour|day|day|month]', @)::timestamptz", kind: instant}, {sql: "extract([dow|month] FROM @)::int", kind: integer},
}

func (s scope) bucket(time, bucket term) term {
	return term{sql: strings.Replace(s.choose(bucket.sql), "@", time.sql, 1), kind: bucket.kind}
}

func (s scope) scan(t *Table) source {
	alias := s.alias(t.Name[:1])
	item := source{sql: t.Name + " " + alias, rows: float64(len(t.Rows))}
	for _, c := range t.Columns {
		column := term{alias + "." + c.Name, c.kind, c.role}
		item.names = append(item.names, term{c.Name, c.kind, c.role})
		if _, computed, ok := strings.Cut(c.options, "sql: "); ok && s.oneIn(2) {
			column.sql = "(" + alias + "." + computed + ")"
		}
		if s.cubed && column.isID() && c.kind != s.favourite && !s.oneIn(6) {
			column.role = detail
		}
		if item.terms = append(item.terms, column); c.role == eventTime {
			for _, bucket := range s.some(buckets, 2) {
				item.terms = append(item.terms, s.bucket(column, bucket))
			}
		}
	}
	return item
}

// function returns a set-returning function of the columns that can be seen.
func (s scope) function() source {
	k, alias := pick(s.World, integer, s.anyKind()), s.alias("f")
	s.special, s.own, s.outer, s.depth = nil, s.outer, nil, 0
	item := source{sql: s.setFunction(k), terms: []term{{sql: alias + ".v", kind: k}}, rows: 3}
	if s.oneIn(3) {
		item.sql += " WITH ORDINALITY " + alias + "(v, n)"
		item.terms = append(item.terms, term{sql: alias + ".n", kind: integer})
	} else {
		item.sql += " " + alias + "(v)"
	}
	return item
}

func (s scope) setFunction(k kind) string {
	form := "unnest(ARRAY{<same>, <same>[|, <same>]})"
	if k == integer && s.oneIn(2) {
		form = "generate_series([0|1], <shop> % 4)"
	}
	return s.fill(form, k, func(k kind) string { return s.expr(k, 0) })
}

func (s scope) join(left source) source {
	s.queriesLeft--
	kind, operator := s.choose("[|||LEFT |LEFT |RIGHT |FULL ]JOIN"), s.linkOperator()
	if strings.HasPrefix(kind, "FULL") { // PostgreSQL must be able to hash it
		operator = "="
	}
	beside := s
	beside.room = s.room / left.rows
	wanted := kindsOf(s.some(s.usable(left.terms), 2))
	times := where(left.terms, term.isTime)
	var right source
	switch n := s.random.IntN(12); {
	case n < 3 && len(times) > 0:
		return s.joinCalendar(left, pick(s.World, times...))
	case n < 5 && !s.cubed && beside.canNest():
		return beside.joinLateral(left, wanted)
	case n < 6 && (!s.audience || n == 0):
		right = s.scan(s.Tables[len(s.Tables)-1])
	default:
		if operator == "=" {
			beside.room *= 4
		}
		if s.audience { // few rows share an id
			beside.room *= 4
		}
		if right = beside.item(wanted); s.oneIn(10) && s.queriesLeft > 0 && beside.room >= right.rows {
			right = beside.join(right)
			right.sql = "(" + right.sql + ")"
		}
	}
	both := joined(left, kind, right)
	if s.oneIn(4) && s.using(&both, left, right) {
		return both
	}
	on, parts := s.link(left.terms, right.terms, operator)
	if both.rows = max(left.rows, right.rows, both.rows/parts); on == "" {
		both.sql += " ON true"
		return both
	}
	both.sql += " ON " + on + s.moreConditions(left, right, !strings.HasPrefix(kind, "FULL"))
	return both
}

func kindsOf(terms []term) []kind {
	all := make([]kind, len(terms))
	for i, t := range terms {
		all[i] = t.kind
	}
	return all
}

func joined(left source, kind string, right source) source {
	return source{left.sql + " " + kind + " " + right.sql, slices.Concat(left.terms, right.terms), slices.Concat(left.names, right.names), left.rows * right.rows}
}

func (s scope) moreConditions(left, right source, mayNest bool) (sql string) {
	others := where(left.terms, func(t term) bool { return !t.isID() })
	if second, _ := s.link(others, right.terms, s.choose(comparison)); second != "" && s.oneIn(2) {
		sql = " AND " + second
	}
	if s.own, s.room = slices.Concat(left.terms, right.terms), s.room/left.rows/right.rows; !mayNest {
		s.depth = 0
	}
	if s.oneIn(3) {
		sql += " AND " + s.condition(s.size())
	}
	return sql
}

// using joins on a name that each side has once, if there is one.
func (s scope) using(both *source, left, right source) bool {
	shared := where(s.usable(left.names), func(name term) bool {
		alike := where(both.names, func(t term) bool { return t.sql == name.sql })
		return len(alike) == 2 && slices.Contains(right.names, alike[1]) && alike[0].kind == alike[1].kind &&
			len(where(left.names, func(t term) bool { return t.sql == name.sql })) == 1
	})
	if len(shared) == 0 {
		return false
	}
	name, alias := pick(s.World, shared...), s.alias("u")
	both.sql += " USING (" + name.sql + ") AS " + alias
	both.names = append(where(both.names, func(t term) bool { return t.sql != name.sql }), name)
	both.terms = append(both.terms, term{sql: alias + "." + name.sql, kind: name.kind})
	both.rows = max(left.rows, right.rows, both.rows/4)
	return true
}

func (s scope) joinLateral(left source, wanted []kind) source {
	s.outer = slices.Concat(left.terms, s.outer)
	right := s.function()
	if !s.oneIn(4) {
		right = s.derived(wanted, "LATERAL ")
	}
	if s.oneIn(2) {
		return joined(left, "CROSS JOIN", right)
	}
	both := joined(left, s.choose("[LEFT |LEFT |]JOIN"), right)
	s.outer = s.outer[len(left.terms):]
	both.sql += " ON true" + s.moreConditions(left, right, true)
	return both
}

// joinCalendar joins a series of days or hours to a time column.
func (s scope) joinCalendar(events source, at term) source {
	alias, step := s.alias("c"), s.choose("interval '[1 day|1 day|6 hours|1 hour]'")
	first := "date_trunc('" + s.choose("[day|day|hour]") + "', '" + s.value(instant) + "'::" + kinds[pick(s.World, instant, at.kind)].sqlType + ")::timestamptz"
	calendar := source{
		sql:   fmt.Sprintf("generate_series(%s, %[1]s + 4 * %s, %[2]s) %s(d)", first, step, alias),
		terms: []term{{sql: alias + ".d", kind: instant}, {sql: alias + ".d::date", kind: date}}, rows: 5,
	}
	if s.oneIn(5) {
		calendar = s.scan(s.Tables[len(s.Tables)-1])
		calendar.terms = slices.Concat(ofKind(calendar.terms, instant), calendar.terms)
	}
	both := joined(events, s.choose("[|LEFT |RIGHT ]JOIN"), calendar)
	if s.oneIn(2) && !strings.Contains(events.sql, "JOIN") {
		both = joined(calendar, s.choose("[|LEFT |LEFT ]JOIN"), events)
	}
	on := s.choose(pick(s.World,
		"@::date = #::date", "@::date BETWEEN #::date - [1|6] AND #::date", "@ [>=|>=|>] # AND @ [<|<|<=] # + "+step,
		"# [<=|<|>|>=] @", "@ > # - interval '2 days' AND @ <= #", "date_trunc('[day|hour]', @) = #"))
	both.sql += " ON " + strings.NewReplacer("@", at.sql, "#", calendar.terms[0].sql).Replace(on)
	if s.oneIn(4) {
		both.sql += s.moreConditions(events, calendar, false)
	}
	return both
}
