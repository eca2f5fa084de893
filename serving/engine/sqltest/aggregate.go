package sqltest

import (
	"slices"
	"strings"
)

// aggregates are the calls of each kind. @ marks the place for FILTER and OVER.
var aggregates = map[kind][]string{
	boolean: {
		"bool_[or|or|and](<flag>)@", "bool_[or|and](<flag>)@", "count([*|*|<any>])@ [> 0|= 0|>= 1|> 1]",
		"sum(CASE WHEN <flag> THEN [1|1|-1] [ELSE 0 |]END)@ [> 0|= 0|< 1]",
	},
	integer: {
		"count(*)@", "count(*)@", "count(<any>)@", "count(DISTINCT <any>)@", "count(DISTINCT <user_id>)@", "count(DISTINCT <account>)@",
		"count(DISTINCT CASE WHEN <flag> THEN <user_id> END)@", "sum(<shop>)@::bigint", "sum(CASE WHEN <flag> THEN 1 ELSE 0 END)@",
	},
	money: {"sum(<amount>)@", "sum(<amount>)@", "round(avg(<amount>)@, 2)", "sum(<amount> * <shop>)@"},
	float: {"sum(<score>)@"},
	shown: {"sum(<big>)@", "avg([<shop>|<amount>|<big>|<score>])@", "sum([<shop>|<account>])@", "avg(<flag>::int)@"},
}

// rarerAggregates are those that cuboids do not keep.
var rarerAggregates = map[kind][]string{
	integer: {"bit_[and|or|xor](<shop>)@", "sum(DISTINCT <shop>)@::bigint", "count(DISTINCT (<any>, <any>))@"},
	text:    {"left(string_agg(DISTINCT <kind>, ',')@, 40)"},
	shown: {
		"[stddev|var_pop|variance]([<shop>|<amount>|<big>])@", "array_agg(DISTINCT <any>)@", "avg(DISTINCT <amount>)@",
		"percentile_cont([0|0.5|0.9]) WITHIN GROUP (ORDER BY <shop>)@", "sum(<shop> * interval '1 day 1 second')@",
	},
}

// aggregate returns a call over the scope's own rows. over is its window, if any.
func (s scope) aggregate(k kind, over string) string {
	choices := aggregates[k]
	if k != shown && k != boolean && (len(choices) == 0 || s.oneIn(5)) {
		choices = []string{"[min|max](<same>)@"}
	}
	if !s.cubed && s.oneIn(5) {
		if choices = rarerAggregates[k]; len(choices) == 0 {
			choices = []string{"[mode()|percentile_disc(0.3)] WITHIN GROUP (ORDER BY <same>[| DESC])@"}
		}
	}
	if times := where(s.own, term.isTime); len(times) > 0 && (k == date || k == instant) && s.oneIn(2) {
		choices = []string{"[min|max](" + pick(s.World, times...).sql + ")@::" + kinds[k].sqlType}
	}
	form := pick(s.World, choices...)
	if over != "" && (strings.Contains(form, "DISTINCT") || strings.Contains(form, "WITHIN")) {
		return s.aggregate(k, over)
	}
	// With only outer columns, the call would belong to the outer query.
	rows := s
	rows.outer = nil
	suffix, filter := "", rows
	if s.special != nil { // in a window over groups, FILTER can use only their keys
		filter.special, filter.depth = nil, 0
	}
	if linked, _ := s.link(s.own, s.outer, s.linkOperator()); linked != "" && s.oneIn(10) {
		suffix = " FILTER (WHERE " + linked + ")"
	} else if s.oneIn(4) {
		suffix = " FILTER (WHERE " + filter.condition(0) + ")"
	}
	form = strings.ReplaceAll(form, "<any>", "<"+kinds[s.anyKind()].name+">")
	before, after, _ := strings.Cut(s.fill(strings.Replace(form, "@", "\x00", 1), k, rows.argument), "\x00")
	return "(" + before + suffix + over + after + ")"
}

func (s scope) argument(k kind) string {
	if kept := ofKind(where(s.own, func(t term) bool { return t.role == measured }), k); len(kept) > 0 && (s.cubed || s.oneIn(2)) {
		return pick(s.World, kept...).sql
	}
	if k == boolean {
		return s.condition(0)
	}
	return s.expr(k, s.size())
}

// sortKeys gives each of some expressions a direction.
func (s scope) sortKeys(exprs []string) string {
	keys := make([]string, len(exprs))
	for i, e := range exprs {
		keys[i] = e + s.choose("[||| DESC| DESC| NULLS FIRST| DESC NULLS LAST]")
	}
	return strings.Join(keys, ", ")
}

// some returns up to n of terms, in any order.
func (s scope) some(terms []term, n int) []term {
	terms = slices.Clone(terms)
	s.random.Shuffle(len(terms), func(i, j int) { terms[i], terms[j] = terms[j], terms[i] })
	return terms[:min(n, len(terms))]
}

func (s scope) partition() string {
	if keys := s.some(s.own, s.random.IntN(3)); len(keys) > 0 {
		return "PARTITION BY " + strings.Join(sqlOf(keys), ", ") + " "
	}
	return ""
}

func (s scope) frame(unit, offset string) string {
	bounds := []string{"UNBOUNDED PRECEDING", offset + " PRECEDING", "CURRENT ROW", offset + " FOLLOWING", "UNBOUNDED FOLLOWING"}
	from := s.random.IntN(4)
	to := max(1, from+s.random.IntN(5-from))
	return s.choose(" " + unit + " BETWEEN " + bounds[from] + " AND " + bounds[to] + s.maybe(4, " EXCLUDE [CURRENT ROW|GROUP|TIES]"))
}

// rangeOffsets are the distances of a RANGE frame, for the kinds that have them.
var rangeOffsets = map[kind]string{integer: "[0|1|2]", money: "[0.5|3]", date: "interval '[1|6] days'", instant: "interval '[1 day|90 minutes]'"}

// windows returns a writer of window functions. If the scope's own columns tell
// all its rows apart, or all that differ, some calls may depend on their order.
// Those share one window, so that they number equal rows alike.
func (s scope) windows(identified bool) func(kind) string {
	ordered := ""
	if identified && len(s.own) > 0 {
		ordered = " OVER (" + s.partition() + "ORDER BY " + s.sortKeys(sqlOf(s.some(s.own, len(s.own)))) + s.maybe(2, s.frame("ROWS", "[0|1|3]")) + ")"
	}
	argument := func(k kind) string { return s.expr(k, s.size()) }
	return func(k kind) string {
		if ordered == "" || s.oneIn(2) {
			return s.peerFunction(k)
		}
		switch {
		case k == integer && s.oneIn(2):
			return s.choose("([row_number()|row_number()|ntile(3)]") + ordered + ")"
		case k == shown || s.oneIn(3):
			return s.aggregate(k, ordered)
		}
		form := pick(s.World, "[lag|lead](<same>[||, 2|, 1, <same>])", "[first_value|last_value](<same>)", "nth_value(<same>, 2)")
		return "(" + s.fill(form, k, argument) + ordered + ")"
	}
}

// peerFunction returns a window function that treats tied rows alike.
func (s scope) peerFunction(k kind) string {
	window := s.partition()
	if keys := s.some(s.own, s.random.IntN(3)); len(keys) > 0 {
		window += "ORDER BY " + s.sortKeys(sqlOf(keys))
		if offset := rangeOffsets[keys[0].kind]; len(keys) == 1 && offset != "" && s.oneIn(2) {
			window += s.frame("RANGE", offset)
		} else {
			window += s.maybe(3, s.frame("GROUPS", "[0|1|2]"))
		}
	}
	switch window = " OVER (" + window + ")"; {
	case k == integer && s.oneIn(2):
		return s.choose("([rank|dense_rank]()") + window + ")"
	case k == shown && s.oneIn(3):
		return s.choose("([percent_rank|cume_dist]()") + window + ")"
	}
	return s.aggregate(k, window)
}
