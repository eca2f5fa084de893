package infer

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"livecube/cubing/calendar"
	"livecube/cubing/expr"
	"livecube/cubing/model"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

const (
	maxNotes = 10
	// exampleRunes is how much of a value a comment shows.
	exampleRunes = 30
	// commentColumn is the furthest that comments are aligned to.
	commentColumn = 56
)

// CubeFile returns the cube's definition. name is made valid if it is not, and
// source is nil unless the sample is of a topic. It ends the use of the sample.
func (s *Sample) CubeFile(name string, source *model.Source) ([]byte, error) {
	d := &design{records: s.records, columns: s.columns()}
	switch {
	case s.records == 0 && s.bad > 0:
		return nil, fault.New(fault.BadData, "no record of the sample can be read: %s", s.firstBad)
	case s.records == 0:
		return nil, fault.New(fault.BadData, "the sample has no records")
	case len(d.columns) == 0:
		return nil, fault.New(fault.BadData, "the sample's records have no fields")
	}
	d.time = s.chooseTime(d.columns)
	dimensions := d.assignRoles()
	if d.time == nil && source != nil {
		d.addKafkaTime()
	}
	d.chooseCuboids(dimensions)

	var w writer
	s.writeNotes(&w)
	w.line("cube: %s", scalar(cubeName(name)))
	w.source(source)
	w.design(d)
	if _, err := model.Parse(w.Bytes(), calendar.UTC); err != nil {
		return nil, fmt.Errorf("the inferred cube is not valid: %w", err)
	}
	return w.Bytes(), nil
}

func (d *design) addKafkaTime() {
	d.time = &column{field: &field{path: []string{"kafka_time"}}, typ: vector.Timestamptz.Type(), fromKafka: true}
	d.time.remark = "no field has a time in every record"
	d.columns = append(d.columns, d.time)
	for _, c := range d.columns {
		c.name = ""
	}
	nameColumns(d.columns)
}

func cubeName(name string) string {
	parts := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '_' })
	if name = joinWords(parts, "events"); name == "system" {
		return "system_events"
	}
	return name
}

func (s *Sample) writeNotes(w *writer) {
	w.line("# Inferred from %s. Counts of values are the sample's.", plural(s.records, "record"))
	if s.Wanted() == 0 {
		w.line("# The sample was full, so later records may not fit these types.")
	}
	if s.bad > 0 {
		w.line("# %s cannot be read and would be rejected: %s.", plural(s.bad, "record"), strings.Map(printable, s.firstBad))
	}
	for _, note := range s.notes {
		w.line("# %s", strings.Map(printable, note))
	}
}

func printable(r rune) rune {
	if !unicode.IsPrint(r) {
		return ' '
	}
	return r
}

func plural(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + noun + strings.Repeat("s", vector.Bit(n != 1))
}

type writer struct{ bytes.Buffer }

func (w *writer) line(format string, args ...any) { fmt.Fprintf(w, format+"\n", args...) }

func (w *writer) source(source *model.Source) {
	if source == nil {
		return
	}
	w.line("source:\n  kafka: {brokers: %s, topic: %s}", list(source.Brokers), scalar(source.Topics[0]))
	if source.Registry != nil {
		w.line("  format: %s\n  registry: {url: %s}", source.Format, scalar(source.Registry.URL))
	}
}

func (w *writer) design(d *design) {
	if d.time == nil {
		w.line("# No field has a certain time in every record, so there is no time column.")
	} else {
		w.line("time: %s", scalar(d.time.name))
	}
	w.columns(d)
	w.line("measures:\n  - count(*)")
	for _, c := range d.columns {
		if c.role&id != 0 {
			w.line("  - count(distinct %s)", sqlName(c.name))
		} else if c.role&quantity != 0 {
			w.line("  - sum(%s)", sqlName(c.name))
		}
	}
	w.line("cuboids:")
	for _, cuboid := range d.cuboids {
		var names []string
		for _, c := range cuboid.by {
			names = append(names, c.name)
		}
		if len(names) == 0 {
			w.line("  - {grain: %s}", cuboid.grain)
		} else {
			w.line("  - {grain: %s, by: %s}", cuboid.grain, list(names))
		}
	}
}

func (w *writer) columns(d *design) {
	entries, width := make([]string, len(d.columns)), 0
	for i, c := range d.columns {
		entries[i] = "  " + scalar(c.name) + ": " + c.options()
		if n := utf8.RuneCountInString(entries[i]); n <= commentColumn {
			width = max(width, n)
		}
	}
	w.line("columns:")
	for i, c := range d.columns {
		if comment := c.comment(d.records); comment != "" {
			w.line("%-*s  # %s", width, entries[i], comment)
		} else {
			w.line("%s", entries[i])
		}
	}
}

func (c *column) options() string {
	typ := c.typ.Kind.String()
	switch c.typ.Kind {
	case vector.Timestamp:
		typ = "timestamp"
	case vector.Timestamptz:
		typ = "timestamptz"
	case vector.Numeric:
		typ = fmt.Sprintf("decimal(%d,%d)", c.typ.Precision, c.typ.Scale)
	}
	var options string
	switch {
	case c.fromKafka:
		options = ", kafka: timestamp"
	case c.name == c.key():
	case strings.Count(c.key(), ".") == len(c.path)-1:
		options = ", field: " + scalar(c.key())
	default:
		options = ", field: " + list(c.path)
	}
	if c.format != "" {
		options += ", format: " + scalar(c.format)
	}
	if options == "" {
		return typ
	}
	return "{type: " + scalar(typ) + options + "}"
}

func (c *column) comment(records int) string {
	var parts []string
	count := plural(len(c.values), "value")
	switch {
	case c.role&dimension != 0:
		parts = append(parts, "dimension, "+count)
	case c.role&id != 0:
		parts = append(parts, "id, "+count)
	case len(c.values) > 0 && !c.array && !c.object && (c.typ.Kind == vector.Text || c.isNamedID()):
		parts = append(parts, count)
	}
	if missing := records - len(c.rows) - c.objects; missing > 0 && len(c.rows) > 0 {
		parts = append(parts, fmt.Sprintf("%d%% NULL", min(99, max(1, 100*missing/records))))
	}
	if c.remark != "" {
		parts = append(parts, c.remark)
	}
	if quoted := sqlName(c.name); quoted != c.name {
		parts = append(parts, "write "+quoted+" in SQL")
	}
	return strings.Join(parts, "; ")
}

// sqlName quotes a name unless SQL takes it for a column as it is.
func sqlName(name string) string {
	if tree, err := expr.ParseExpression(name); err == nil && tree.GetColumnRef() != nil {
		return name
	}
	return `"` + name + `"`
}

var (
	plainScalar = regexp.MustCompile(`^[\pL_][\pL\pN_./-]*$|^double precision$`)
	// yamlWords mean something else to one YAML parser or another.
	yamlWords = words("null true false yes no on off y n nan inf")
)

// scalar writes any text so that YAML reads it as that text. Go's escapes are
// among YAML's.
func scalar(text string) string {
	if plainScalar.MatchString(text) && !slices.Contains(yamlWords, strings.ToLower(text)) {
		return text
	}
	return strconv.Quote(text)
}

func list(texts []string) string {
	items := make([]string, len(texts))
	for i, text := range texts {
		items[i] = scalar(text)
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// example shows a value in a comment, on one line.
func example(text string) string { return fmt.Sprintf("%.*q", exampleRunes, text) }
