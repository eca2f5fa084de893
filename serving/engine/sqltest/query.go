package sqltest

import (
	"fmt"
	"slices"
	"strings"
)

// Query is a statement and how to read its result.
type Query struct {
	SQL, Zone string
	// Sorted is how many leading columns the rows are sorted by. Rows that are
	// equal in those may come in any order.
	Sorted int
}

// maxRows is about how many rows a query may go through, with each correlated
// subquery run once for every row, as PostgreSQL does.
const maxRows = 60_000

// writer writes one query.
type writer struct {
	*World
	// cubed keeps the query mostly to what cuboids can answer, and favourite is
	// the id that it is about. audience makes it combine sets of that id.
	cubed, audience bool
	favourite       kind
	maxDepth        int
	// queriesLeft counts down the subqueries and joins that may still be written.
	queriesLeft int
	aliases     int
}

// relation is a query, or the name of one.
type relation struct {
	sql   string
	kinds []kind
	rows  float64
}

// Query returns the world's next query.
func (w *World) Query() Query {
	s := scope{depth: pick(w, 1, 2, 2, 3), room: maxRows}
	s.writer = &writer{World: w, maxDepth: s.depth, favourite: pick(w, user, user, account), queriesLeft: pick(w, 3, 5, 5, 9)}
	if s.cubed = w.random.IntN(5) < 3; s.cubed && w.oneIn(2) {
		s.audience, s.queriesLeft = true, s.queriesLeft+2
	}
	query, with := Query{Zone: pick(w, w.zone, w.zone, pick(w, zones...))}, s.with(4)
	columns := make([]kind, 1+w.random.IntN(4))
	for i := range columns {
		columns[i] = pick(w, integer, s.commonKind(), s.commonKind())
	}
	if w.oneIn(3) {
		r := s.unordered(columns)
		if query.SQL = r.sql; w.oneIn(2) {
			query.SQL, query.Sorted = s.limited(r, s.limit()).sql, len(columns)
		}
	} else {
		how := pick(w, plain, windowed, grouped, grouped, grouped, total)
		if s.cubed {
			how = pick(w, grouped, grouped, total)
		}
		query.SQL = s.selection(slices.Concat(columns, slices.Repeat([]kind{shown}, w.random.IntN(2))), how).sql
		if w.oneIn(2) {
			query.SQL, query.Sorted = query.SQL+s.orderByAll(len(columns)), len(columns)
		}
	}
	query.SQL = with + query.SQL
	return query
}

func (s scope) commonKind() kind {
	if s.cubed {
		return pick(s.World, integer, integer, text, text, date, date, date, boolean, boolean, s.favourite, instant, money)
	}
	return pick(s.World, integer, text, user, kind(s.random.IntN(int(shown))), kind(s.random.IntN(int(shown))))
}

// with returns, one time in n, a WITH clause, whose queries the scope then knows.
func (s *scope) with(n int) string {
	var items []string
	for s.canNest() && len(items) < 2 && s.oneIn(n) {
		inner := *s
		inner.depth--
		r, name := inner.query(s.someKinds([]kind{s.commonKind(), s.commonKind()})), s.alias("w")
		items = append(items, name+s.choose(" AS [||MATERIALIZED |NOT MATERIALIZED ](")+r.sql+")")
		r.sql = name
		s.ctes = append(slices.Clip(s.ctes), r)
	}
	if len(items) == 0 {
		return ""
	}
	return "WITH " + strings.Join(items, ", ") + " "
}

// query returns a subquery with columns of some kinds.
func (s scope) query(columns []kind) relation {
	with := s.with(15)
	r := s.unordered(columns)
	if s.oneIn(12) || !s.cubed && s.oneIn(6) {
		r = s.limited(r, s.limit())
	}
	r.sql = with + r.sql
	return r
}

func (s scope) unordered(columns []kind) relation {
	switch n := s.random.IntN(20); {
	case s.canNest() && (n < 4 || s.audience && n < 7):
		return s.setOperation(columns)
	case n == 4 && !s.cubed:
		return s.values(columns)
	case s.cubed:
		return s.selection(columns, pick(s.World, plain, plain, distinct, distinct, distinct, grouped, grouped, grouped))
	}
	return s.selection(columns, pick(s.World, plain, plain, plain, distinct, distinctOn, windowed, windowed, grouped, grouped, total))
}

func (s scope) limit() string {
	return s.choose("[|| LIMIT 1| LIMIT 3| LIMIT 20| LIMIT 4 OFFSET 2| OFFSET 3| FETCH FIRST 2 ROWS WITH TIES]")
}

func (s scope) orderByAll(columns int) string {
	positions := make([]string, columns)
	for i := range positions {
		positions[i] = fmt.Sprint(i + 1)
	}
	return " ORDER BY " + s.sortKeys(positions)
}

// limited sorts by every column, so that a limit leaves no choice.
func (s scope) limited(r relation, limit string) relation {
	r.sql += s.orderByAll(len(r.kinds)) + limit
	return r
}

func (s scope) setOperation(columns []kind) relation {
	s.queriesLeft--
	left, right := s.query(columns), s.query(columns)
	operator := s.choose("[UNION|UNION ALL|UNION ALL|INTERSECT|EXCEPT|INTERSECT|EXCEPT|INTERSECT ALL|EXCEPT ALL]")
	return relation{"(" + left.sql + ") " + operator + " (" + right.sql + ")", columns, left.rows + right.rows}
}

func (s scope) values(columns []kind) relation {
	rows := make([]string, 1+s.random.IntN(4))
	for i := range rows {
		row := make([]string, len(columns))
		for c, k := range columns {
			row[c] = s.expr(k, 0)
		}
		rows[i] = "(" + strings.Join(row, ", ") + ")"
	}
	sql := fmt.Sprintf("SELECT * FROM (VALUES %s) %s(%s)", strings.Join(rows, ", "), s.alias("v"), strings.Join(columnNames(columns), ", "))
	return relation{sql, columns, float64(len(rows))}
}

// style is what a SELECT does with its rows.
type style int

const (
	plain style = iota
	distinct
	distinctOn
	windowed
	grouped
	total // aggregates them into one
)

func (s scope) selection(columns []kind, how style) relation {
	s.queriesLeft--
	from := s.from(columns)
	s.own, s.room = from.terms, s.room/from.rows
	r, clauses := relation{kinds: columns, rows: from.rows}, " FROM "+from.sql+s.whereClause()
	out, head, sets := s, "SELECT ", how == grouped && s.oneIn(6)
	switch how {
	case distinct:
		head += "DISTINCT "
	case windowed:
		out.special = s.windows(true)
	case grouped, total:
		var grouping string
		out, grouping = s.group(columns, how == total, sets)
		if clauses += grouping; how == total {
			r.rows = 1
		}
	}
	targets := make([]string, len(columns))
	for i, name := range columnNames(columns) {
		targets[i] = out.target(columns, i, how) + " AS " + name
	}
	if r.sql = head + strings.Join(targets, ", ") + clauses; how == distinctOn {
		r.sql = fmt.Sprintf("SELECT * FROM (SELECT DISTINCT ON (1) %s%s) %s", strings.TrimPrefix(r.sql, head), s.orderByAll(len(columns)), s.alias("d"))
	}
	if sets { // PostgreSQL before 18 does not sort by a key that WHERE equates, though sets make it NULL
		r.sql = "SELECT * FROM (" + r.sql + ") " + s.alias("g")
	}
	return r
}

// target returns one of the columns of a select list.
func (s scope) target(columns []kind, i int, how style) string {
	k := columns[i]
	earlier := len(slices.DeleteFunc(slices.Clone(columns[:i]), func(other kind) bool { return other != k }))
	switch keys := ofKind(s.own, k); {
	case how == grouped && earlier < len(keys) && !s.oneIn(6):
		return keys[earlier].sql
	case how == plain && k != shown && !s.cubed && s.oneIn(15):
		return s.setFunction(k)
	case how == total && i == 0: // without it, there would be a row for each row
		return s.special(k)
	}
	return s.expr(k, s.size())
}

func (s scope) whereClause() string {
	var conditions []string
	if linked, _ := s.link(s.own, s.outer, s.linkOperator()); linked != "" && !s.oneIn(6) {
		conditions = append(conditions, linked)
		others := where(s.own, func(t term) bool { return !t.isID() })
		if second, _ := s.link(others, s.outer, s.choose(comparison)); second != "" && s.oneIn(3) {
			conditions = append(conditions, second)
		}
	}
	for range pick(s.World, 0, 0, 0, 1, 1, 1, 2) {
		conditions = append(conditions, s.condition(s.size()))
	}
	if len(conditions) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(conditions, s.choose(" [AND|AND|AND|AND|AND|OR] "))
}

// group returns GROUP BY and HAVING, and the scope of the groups.
func (s scope) group(columns []kind, total, sets bool) (groups scope, sql string) {
	groups = s
	groups.own = nil
	if !total {
		groups.own = s.keys(columns, sets)
	}
	keys := sqlOf(groups.own)
	groups.special = func(k kind) string {
		if sets && k == integer && len(keys) > 0 && s.oneIn(3) {
			return "GROUPING(" + strings.Join(sqlOf(s.some(groups.own, 2)), ", ") + ")"
		}
		return s.aggregate(k, "")
	}
	switch all := strings.Join(keys, ", "); {
	case total:
	case len(keys) == 0:
		sql = " GROUP BY ()"
	case sets:
		sql = " GROUP BY " + pick(s.World, "ROLLUP ("+all+")", "CUBE ("+all+")", keys[0]+", ROLLUP ("+all+")", "DISTINCT "+keys[0]+", CUBE ("+all+")",
			"GROUPING SETS (("+all+"), ("+keys[0]+"))", "GROUPING SETS ("+all+", ())")
	default:
		sql = " GROUP BY " + all
	}
	if s.oneIn(5) && !total || s.oneIn(20) {
		sql += " HAVING " + groups.condition(s.size())
	}
	if aggregate, window := groups.special, groups.windows(!sets); !total && s.oneIn(8) {
		groups.special = func(k kind) string { return pick(s.World, aggregate, window)(k) }
	}
	return groups, sql
}

// keys returns distinct keys, mostly of the kinds that are to be selected. Those
// of grouping sets are plain, as PostgreSQL before 18 confuses a key with an
// equal part of another.
func (s scope) keys(columns []kind, plain bool) (keys []term) {
	candidates, wanted := s.usable(s.own), append(slices.Clone(columns), s.anyKind())
	if s.audience && slices.Contains(columns, s.favourite) {
		wanted = slices.Insert(slices.DeleteFunc(wanted, func(k kind) bool { return k == s.favourite }), 0, s.favourite)
	}
	for _, k := range wanted {
		matching := ofKind(candidates, k)
		if len(matching) == 0 || len(keys) == 3 || len(keys) > 0 && s.oneIn(2) {
			continue
		}
		key := pick(s.World, matching...)
		column, _, _ := strings.Cut(strings.TrimLeft(key.sql, "("), ":")
		candidates = where(candidates, func(t term) bool { return t.sql != key.sql && (!plain || !strings.Contains(t.sql, column)) })
		if !plain && s.size() > 0 {
			key.sql = "coalesce(" + key.sql + ", " + s.local().expr(k, 1) + ")"
		}
		keys = append(keys, term{sql: key.sql, kind: k})
	}
	return keys
}

// local returns the scope with only its own columns, and no room for subqueries.
func (s scope) local() scope {
	s.outer, s.depth = nil, 0
	return s
}
