package engine_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"livecube/serving/api"
)

var fence = regexp.MustCompile("(?s)```(\\w+)\n(.*?)\n```")

func TestCookbook(t *testing.T) {
	page, err := os.ReadFile("../../docs/cookbook.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := fence.FindAllStringSubmatch(string(page), -1)
	cube, rows, examples := blocks[0][2], blocks[1][2], blocks[2:]
	for layout := range layouts {
		h := newHarness(t)
		h.Create(cube)
		h.fill(layout, "events", strings.Split(rows, "\n"))
		for i := 0; i < len(examples); i += 2 {
			sql, want := examples[i][2], examples[i+1][2]
			for _, cuboids := range []bool{true, false} {
				r, err := h.try(api.Query{SQL: sql, Cuboids: &cuboids})
				if got := strings.Join(append([]string{strings.Join(r.names, "|")}, r.lines()...), "\n"); err != nil || got != want {
					t.Errorf("%s\n%s, cuboids %v: error %v, got\n%s", sql, layout, cuboids, err, got)
				}
				if layout == "compacted" && cuboids && strings.HasPrefix(sql, "-- cuboids") != (r.stats.DetailRows == 0) {
					t.Errorf("%s\nread %d rows of detail", sql, r.stats.DetailRows)
				}
			}
		}
	}
}
