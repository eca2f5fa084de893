package demo

import (
	"io"
	"regexp"
	"strings"
	"text/template"

	"github.com/dustin/go-humanize"
)

// guide is what the instructions need to know.
type guide struct {
	Program, URL, Broker string
	History              int64
	Rate                 int
}

var guideText = template.Must(template.New("").Funcs(template.FuncMap{"comma": humanize.Comma}).Parse(
	`livecube is serving at {{.URL}}.
The cube "clicks" has {{comma .History}} events from the last two weeks, and gains {{.Rate}} a second
from the topic "clicks" of an embedded Kafka broker at {{.Broker}}.

In another terminal, watch the counts grow:
  {{.Command "query"}} "SELECT event, count(*), count(DISTINCT user_id) AS users FROM clicks GROUP BY 1 ORDER BY 2 DESC"

Count each day's users exactly, and see which cuboid answers:
  {{.Command "query"}} "SELECT ts::date AS day, count(DISTINCT user_id) AS users, sum(amount) AS revenue FROM clicks GROUP BY 1 ORDER BY 1"
  {{.Command "query"}} "EXPLAIN SELECT country, count(DISTINCT user_id) FROM clicks GROUP BY 1"

See where the rows are:
  {{.Command "status"}}

Ask over HTTP:
  curl {{.URL}}/v1/query -H 'Content-Type: application/json' -d '{"sql": "SELECT count(*), max(ts) FROM clicks"}'

Ctrl-C stops the demo and removes its data.
`))

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

// Command is the start of a shell command that reaches the demo's node.
func (g guide) Command(name string) string {
	program := g.Program
	if !plainWord.MatchString(program) {
		program = "'" + strings.ReplaceAll(program, "'", `'\''`) + "'"
	}
	if g.URL != "http://"+defaultListen {
		name += " --server " + g.URL
	}
	return program + " " + name
}

func printGuide(w io.Writer, g guide) error { return guideText.Execute(w, g) }
