package engine_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"livecube/internal/fault"
	"livecube/serving/api"
	"livecube/serving/plan"
)

// layouts place each third of a table's rows, once it has been appended.
var layouts = map[string]func(h *harness, table string, part int){
	"head":      func(*harness, string, int) {},
	"sealed":    func(h *harness, table string, _ int) { h.seal(table) },
	"compacted": func(h *harness, table string, _ int) { h.compact(table) },
	"mixed": func(h *harness, table string, part int) {
		switch part {
		case 0:
			h.compact(table)
		case 1:
			h.seal(table)
		}
	},
}

func (h *harness) fill(layout, table string, rows []string) {
	for part := range 3 {
		h.stream(table, int32(part), rows[len(rows)*part/3:len(rows)*(part+1)/3]...)
		layouts[layout](h, table, part)
	}
}

// TestScripts runs testdata/scripts. `cube` creates one, and `rows` fills it in
// every layout. `query` must give one result in all, with cuboids on and off;
// with the argument `cuboids` it may read no detail once compacted. `plan` is
// EXPLAIN of the compacted cube.
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata/scripts", func(t *testing.T, path string) {
		stores := map[string]*harness{}
		for name := range layouts {
			stores[name] = newHarness(t)
		}
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			switch d.Cmd {
			case "cube":
				for _, h := range stores {
					h.Create(d.Input)
				}
			case "rows":
				for layout, h := range stores {
					h.fill(layout, d.CmdArgs[0].Key, strings.Split(d.Input, "\n"))
				}
			case "query":
				return sameEverywhere(t, d, stores)
			case "plan":
				return answer(stores["compacted"], api.Query{SQL: "EXPLAIN (VERBOSE) " + d.Input}).text
			default:
				d.Fatalf(t, "unknown command %s", d.Cmd)
			}
			return ""
		})
	})
}

type shown struct {
	text       string
	detailRows int64
}

func answer(h *harness, query api.Query) shown {
	r, err := h.try(query)
	if err != nil {
		e := fault.From(err)
		return shown{text: strings.TrimSpace(fmt.Sprintf("error %s at %d: %s\n%s", e.Code, e.Position, e.Message, e.Hint))}
	}
	return shown{strings.Join(r.lines(), "\n"), r.stats.DetailRows}
}

func sameEverywhere(t *testing.T, d *datadriven.TestData, stores map[string]*harness) string {
	query := api.Query{SQL: d.Input}
	d.MaybeScanArgs(t, "zone", &query.Zone)
	want := answer(stores["compacted"], query)
	if d.HasArg("cuboids") && want.detailRows > 0 {
		d.Fatalf(t, "read %d rows of detail", want.detailRows)
	}
	for name, h := range stores {
		for _, cuboids := range []bool{true, false} {
			if query.Cuboids = &cuboids; answer(h, query).text != want.text {
				d.Fatalf(t, "%s with cuboids %v gives\n%s\nand compacted gives\n%s", name, cuboids, answer(h, query).text, want.text)
			}
		}
	}
	return want.text
}

func TestEveryRuleHasAGoldenPlan(t *testing.T) {
	script, err := os.ReadFile("testdata/scripts/rules")
	if err != nil {
		t.Fatal(err)
	}
	var shown []string
	for line := range strings.Lines(string(script)) {
		if rules, found := strings.CutPrefix(strings.TrimSpace(line), "Rules: "); found {
			shown = append(shown, strings.Split(rules, ", ")...)
		}
	}
	for _, rule := range plan.RuleNames() {
		if !slices.Contains(shown, rule) {
			t.Errorf("no plan shows the rule %q", rule)
		}
	}
}
