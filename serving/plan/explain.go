package plan

import (
	"fmt"
	"strings"

	"livecube/cubing/expr"
)

// Explain shows a plan as indented lines. notes, which may be nil, gives more
// lines to show under a node.
func Explain(root Node, notes func(Node) []string) []string {
	var lines []string
	var show func(n Node, indent string)
	show = func(n Node, indent string) {
		lines = append(lines, indent+n.String())
		if notes != nil {
			for _, note := range notes(n) {
				lines = append(lines, indent+"  - "+note)
			}
		}
		for _, input := range n.Inputs() {
			show(*input, indent+"  ")
		}
	}
	show(root, "")
	for _, c := range Commons(root) {
		lines = append(lines, "Once, as "+c.Name+":")
		show(c.Root, "  ")
	}
	return lines
}

func list[T fmt.Stringer](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.String()
	}
	return strings.Join(texts, ", ")
}

func clause(word string, e *expr.Expr) string {
	if e == nil {
		return ""
	}
	return " " + word + " " + e.String()
}
