package expr

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A corpus file has an expression on each line, with PostgreSQL's answer after a
// tab on the next. "zone NAME" sets the zone, and # starts a comment.
type corpusLine struct {
	text   string
	zone   string // empty unless text is an expression
	answer string
}

func corpusFiles(t testing.TB) []string {
	files, err := filepath.Glob("testdata/*.corpus")
	if err != nil || len(files) == 0 {
		t.Fatalf("no corpus: %v", err)
	}
	return files
}

func readCorpus(t testing.TB, file string) (lines []corpusLine) {
	data, err := os.ReadFile(file)
	must(t, err)
	zone := "UTC"
	for text := range strings.SplitSeq(strings.TrimSuffix(string(data), "\n"), "\n") {
		if answer, ok := strings.CutPrefix(text, "\t"); ok {
			lines[len(lines)-1].answer = answer
			continue
		}
		line := corpusLine{text: text}
		if name, ok := strings.CutPrefix(text, "zone "); ok {
			zone = name
		} else if text != "" && text[0] != '#' {
			line.zone = zone
		}
		lines = append(lines, line)
	}
	return lines
}

func TestCorpusGivesRecordedAnswers(t *testing.T) {
	b := batchOf(t, corpusRows())
	for _, file := range corpusFiles(t) {
		for _, line := range readCorpus(t, file) {
			if line.zone == "" {
				continue
			}
			if got := answer(t, line.text, zoneOf(t, line.zone), b); !sameAnswer(got, line.answer) {
				t.Errorf("%s (%s)\n got %s\nwant %s", line.text, line.zone, got, line.answer)
			}
		}
	}
}
