package model

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"livecube/internal/fault"
)

const (
	// MaxFileBytes holds MaxCuboids written out, and fits one entry of the catalog's log.
	MaxFileBytes = 256 << 10
	// maxDocuments bounds the padding that Split adds.
	maxDocuments = 256
)

// Document is one table's part of a file.
type Document struct {
	Name string
	// Text starts with as many empty lines as came before it in the file, so
	// that Parse gives the file's line numbers.
	Text []byte
}

// Split returns the documents of a file, which "---" lines separate. It checks
// only their syntax and their names.
func Split(file []byte) ([]Document, error) {
	parts, err := cut(file)
	if err != nil {
		return nil, err
	}
	documents := make([]Document, len(parts))
	lines := map[string]int{}
	for i, part := range parts {
		root, err := part.parse()
		if err != nil {
			return nil, err
		}
		name, err := readName(root)
		if err != nil {
			return nil, err
		}
		at := root.key("cube")
		if first, repeated := lines[name]; repeated {
			return nil, at.locate(fault.New(fault.DuplicateTable, "cube %q is also defined on line %d", name, first))
		}
		lines[name], documents[i] = at.line, Document{Name: name, Text: []byte(part.padded())}
	}
	return documents, nil
}

// part is a document's text, from its first line that means something.
type part struct {
	line int
	text string
}

func (p part) padded() string { return strings.Repeat("\n", p.line-1) + p.text }

func (p part) parse() (*node, error) { return parseYAML(p.padded()) }

var (
	// YAML allows these markers at the start of a line nowhere but between documents.
	documentMarker = regexp.MustCompile(`^(---|\.\.\.)(\s|$)`)
	// A blank line, a comment or a directive may come before a document.
	preamble = regexp.MustCompile(`^(\s*(#|$)|%)`)
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// cut finds a file's documents, of which there is at least one.
func cut(file []byte) ([]part, error) {
	if len(file) > MaxFileBytes {
		return nil, limitError(1, "the file has %d bytes, and the limit is %d", len(file), MaxFileBytes)
	}
	lines := strings.Split(lineEnds.Replace(strings.TrimPrefix(string(file), "\uFEFF")), "\n")
	var parts []part
	first := -1 // of the open document
	end := func(next int) {
		if first >= 0 {
			parts = append(parts, part{line: first + 1, text: strings.Join(lines[first:next], "\n")})
		}
		first = -1
	}
	for i, line := range lines {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return nil, atLine(i+1, fault.New(fault.InvalidEncoding, "the file is not UTF-8 text"))
		}
		if documentMarker.MatchString(line) {
			end(i)
			lines[i] = "   " + line[3:]
		}
		if first < 0 && !preamble.MatchString(lines[i]) {
			if first = i; len(parts) == maxDocuments {
				return nil, limitError(i+1, "the file has more than %d documents", maxDocuments)
			}
		}
	}
	if end(len(lines)); len(parts) == 0 {
		return nil, atLine(1, fault.New(fault.InvalidDefinition, "the file is empty").WithHint(`A cube file starts with "cube: NAME".`))
	}
	return parts, nil
}
